//! The two attacks on Linear Leios.

use chainsim_node::engine::{NodeId, Span, Time};
use chainsim_node::model::Roster;
use chainsim_node::settings::{Duration, Fraction, Result, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::law::LawKeys;
use super::numbers::Millis;
use super::{Law, TxParameters};

pub(super) const LATE_EB: &str = "late-eb-attack";
pub(super) const LATE_TX: &str = "late-tx-attack";

#[derive(Clone, Debug)]
pub(crate) struct LateEb {
    /// Sorted.
    pub(crate) attackers: Vec<NodeId>,
    pub(crate) delay: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct LateTx {
    /// Sorted.
    pub(crate) attackers: Vec<NodeId>,
    pub(crate) probability: f64,
    pub(crate) count: Law,
    pub(crate) start: Time,
    pub(crate) stop: Time,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Attackers {
    /// By name.
    Nodes(Vec<String>),
    /// The largest pools, until they hold this share of all stake.
    StakeFraction(Fraction),
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "LateEbAttack")]
pub(super) struct LateEbKeys {
    /// They share each new EB at once.
    attackers: Attackers,
    /// How long they keep it from everyone else.
    propagation_delay_ms: Millis,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "LateTxAttack")]
pub(super) struct LateTxKeys {
    /// Their EBs begin with transactions that nobody has seen.
    attackers: Attackers,
    /// The chance that an EB of theirs does.
    attack_probability: Fraction,
    /// How many such transactions it has.
    tx_generation_distribution: LawKeys,
    /// When the attack starts; by default, with the load.
    tx_start_time: Option<Duration>,
    /// When it stops; by default, with the load.
    tx_stop_time: Option<Duration>,
}

impl Attackers {
    fn resolve(&self, attack: &str, written: &Value, roster: &Roster) -> Result<Vec<NodeId>> {
        let mut nodes = Vec::new();
        match self {
            Self::Nodes(names) => {
                for name in names {
                    let locate =
                        |cause| written.error_at(&format!("{attack}.attackers.nodes"), cause);
                    nodes.extend(roster.select(name).map_err(locate)?);
                }
            }
            Self::StakeFraction(share) => {
                nodes = roster.largest_holders(share.of_rounded_up(roster.total_stake()));
            }
        }
        nodes.sort_unstable();
        nodes.dedup();
        Ok(nodes)
    }
}

impl LateEbKeys {
    pub(super) fn resolve(&self, written: &Value, roster: &Roster) -> Result<LateEb> {
        let attackers = self.attackers.resolve(LATE_EB, written, roster)?;
        Ok(LateEb { attackers, delay: self.propagation_delay_ms.span() })
    }
}

impl LateTxKeys {
    pub(super) fn resolve(
        &self,
        written: &Value,
        roster: &Roster,
        tx: &TxParameters,
    ) -> Result<LateTx> {
        let path = format!("{LATE_TX}.tx-generation-distribution");
        let count = self.tx_generation_distribution.law(written.get(&path).unwrap_or(written));
        let start = self.tx_start_time.map_or(tx.start, Duration::time);
        let stop = self.tx_stop_time.map_or(tx.stop, Duration::time);
        if stop < start {
            return Err(written.error_at(LATE_TX, "this attack would stop before it starts"));
        }
        Ok(LateTx {
            attackers: self.attackers.resolve(LATE_TX, written, roster)?,
            probability: self.attack_probability.0,
            count: count.map_err(|error| error.under(&path))?,
            start,
            stop,
        })
    }
}
