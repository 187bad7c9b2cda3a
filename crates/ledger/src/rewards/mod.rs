//! The `rewards` section.

mod accounts;
mod mining_pool;
mod rule;

use std::collections::BTreeMap;
use std::sync::Arc;

use chainsim_engine::Span;
use chainsim_model::Roster;
use chainsim_settings::{Amount, Duration, Result, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::Money;
pub use accounts::Accounts;
use mining_pool::{MiningPool, PoolSettings};
pub use rule::{PaidBlock, PaidUncle, Payroll, RewardRule, RewardRules};

/// Far below what `Money` can add up.
const MAX_BLOCK_REWARD: f64 = 1e15;

/// What blocks of the final main chain earn.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(inline)]
struct RewardSettings {
    /// New coins for a block, at the start of the run.
    block: Amount,
    /// When that halves. By default, never.
    halving: Option<Halving>,
    /// Who gets those coins and the fees. By default, `standard`.
    rule: Json,
    /// Mining pools, each under the name of the node that runs it.
    pools: Option<BTreeMap<String, PoolSettings>>,
    /// Each node's income is also given for periods of this length. With pools, by default `1d`.
    period: Option<Duration>,
}

impl Default for RewardSettings {
    fn default() -> Self {
        Self { block: Amount(1.0), halving: None, rule: Json::Null, pools: None, period: None }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(inline)]
struct Halving {
    /// The reward halves at each block whose number is a multiple of this.
    every: u64,
    /// The number of the run's genesis.
    #[serde(default)]
    first_block: u64,
}

/// A checked `rewards` section.
pub struct Rewards {
    settings: RewardSettings,
    block: Money,
    rule: Arc<dyn RewardRule>,
    pools: Vec<MiningPool>,
    /// The default with pools.
    usual_period: Span,
}

impl Rewards {
    /// Reads the section. `block_interval` is the shortest period that makes sense.
    pub fn read(
        tree: &Value,
        rules: &RewardRules,
        roster: &Roster,
        block_interval: Span,
    ) -> Result<Self> {
        let mut settings: RewardSettings = tree.parse_at("rewards")?;
        if settings.block.0 > MAX_BLOCK_REWARD {
            return Err(
                tree.error_at("rewards.block", format!("passes the limit of {MAX_BLOCK_REWARD:e}"))
            );
        } else if settings.halving.is_some_and(|halving| halving.every == 0) {
            return Err(tree.error_at("rewards.halving.every", "must be above zero"));
        } else if settings.period.is_some_and(|period| period.0 < block_interval) {
            return Err(tree.error_at("rewards.period", "must be at least the block interval"));
        }
        let rule;
        (rule, settings.rule) = rules.0.build(tree, "rewards.rule", "standard", &())?;
        let pools = MiningPool::resolve_all(settings.pools.iter().flatten(), roster)
            .map_err(|(name, cause)| tree.error_at(&format!("rewards.pools.{name}"), cause))?;
        let usual_period = Span::from_secs(86_400).max(block_interval);
        if !pools.is_empty() {
            settings.period.get_or_insert(Duration(usual_period));
        }
        Ok(Self { block: Money::from_coins(settings.block.0), settings, rule, pools, usual_period })
    }

    /// The section with defaults filled in.
    pub fn resolved(&self) -> Json {
        json!(self.settings)
    }

    /// The schema of the section.
    pub fn schema(rules: &RewardRules, generator: &mut SchemaGenerator) -> Schema {
        let mut schema = generator.subschema_for::<RewardSettings>();
        rules.0.describe(&mut schema, "rule", generator);
        schema
    }

    /// The keys that have no effect in a run that ends by that time and height, each with the reason.
    pub fn idle_keys(
        &self,
        time: Option<Span>,
        height: Option<u64>,
    ) -> Vec<(&'static str, &'static str)> {
        let RewardSettings { halving, period, .. } = self.settings;
        let mut keys = Vec::new();
        if halving.is_some() && self.block == Money::ZERO {
            keys.push(("rewards.halving", "`rewards.block` is 0"));
        } else if halving.is_some() && height.is_some_and(|last| self.subsidy(last) == self.block) {
            keys.push(("rewards.halving", "the run stops before the first halving"));
        }
        let is_usual = |period: Duration| self.has_pools() && period.0 == self.usual_period;
        if period.is_some_and(|period| !is_usual(period) && time.is_some_and(|end| end < period.0))
        {
            keys.push(("rewards.period", "the run stops before the first period is over"));
        }
        keys
    }

    /// Whether any miners share their rewards.
    pub fn has_pools(&self) -> bool {
        !self.pools.is_empty()
    }

    /// What every block with no fees and no uncles earns its maker, if it is as simple as that.
    pub fn flat(&self) -> Option<Money> {
        let RewardSettings { halving, period, .. } = &self.settings;
        (halving.is_none() && period.is_none() && self.is_standard()).then_some(self.block)
    }

    /// Whether the rule is the built-in one.
    pub fn is_standard(&self) -> bool {
        self.settings.rule == "standard"
    }

    fn subsidy(&self, height: u64) -> Money {
        let halvings =
            |Halving { every, first_block }| (first_block % every).saturating_add(height) / every;
        self.block.halved(self.settings.halving.map_or(0, halvings))
    }
}
