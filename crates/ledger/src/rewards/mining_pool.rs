//! Miners who share their rewards.

use chainsim_engine::NodeId;
use chainsim_model::{Roster, Selector};
use chainsim_settings::Fraction;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Payout {
    /// What the pool earns is split by the work done since it last earned anything.
    #[default]
    Proportional,
    /// Work is paid at once with the subsidy that it is expected to earn. The operator keeps what
    /// the pool earns, and bears the risk.
    PayPerShare,
}

/// A mining pool.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PoolSettings {
    /// The miners whose rewards go to the pool.
    members: Selector,
    /// How they are paid.
    #[serde(default)]
    payout: Payout,
    /// The share of each payment that the operator keeps.
    #[serde(default)]
    fee: Fraction,
}

pub(super) struct MiningPool {
    pub(super) operator: NodeId,
    /// Sorted.
    pub(super) members: Vec<NodeId>,
    pub(super) payout: Payout,
    pub(super) fee: f64,
}

impl MiningPool {
    /// An error comes with the name of its pool.
    pub(super) fn resolve_all<'a>(
        pools: impl Iterator<Item = (&'a String, &'a PoolSettings)>,
        roster: &Roster,
    ) -> Result<Vec<Self>, (&'a String, String)> {
        let mut is_pooled = vec![false; roster.len()];
        let mut resolve = |name: &str, settings: &PoolSettings| {
            let named = roster
                .select(name)
                .map_err(|cause| format!("a pool is named for the node that runs it: {cause}"))?;
            let [operator] = named.collect::<Vec<_>>()[..] else {
                return Err("a pool is run by one node, and this is a group".to_owned());
            };
            let members = settings.members.resolve(roster, chainsim_engine::Seed::new(0, 0))?;
            match members.iter().find(|node| std::mem::replace(&mut is_pooled[node.index()], true))
            {
                Some(&node) => Err(format!("`{}` is in two pools", roster.name(node))),
                None => {
                    Ok(Self { operator, members, payout: settings.payout, fee: settings.fee.0 })
                }
            }
        };
        pools
            .map(|(name, settings)| resolve(name, settings).map_err(|cause| (name, cause)))
            .collect()
    }
}
