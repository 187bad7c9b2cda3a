//! What the kit needs to know to run `protocol.dag`.

use chainsim_node::custom::{Custom, Measure, World};
use chainsim_node::engine::{Context, NodeId, Span};
use chainsim_node::model::Roster;
use chainsim_node::voting::{Breaks, Conduct};
use serde_json::{Value as Json, json};

use crate::settings::DagSettings;
use crate::validator::Validator;

impl Custom for Validator {
    const NAME: &str = "dag";
    const MEASURES: &[Measure] = crate::figures::MEASURES;
    const MESSAGE_KINDS: &[&str] = crate::message::KINDS;
    const SYNC_KINDS: usize = 1;
    const PLAYS_ATTACKS: bool = true;
    const IS_DAG: bool = true;
    type Settings = DagSettings;

    fn resolve(settings: &mut DagSettings, roster: &Roster) -> Result<(), (&'static str, String)> {
        settings.resolve(roster.len())
    }

    fn idle_keys(settings: &DagSettings, conduct: &[Conduct]) -> Vec<(&'static str, &'static str)> {
        settings.idle_keys(conduct)
    }

    fn breaks(settings: &DagSettings) -> Breaks {
        let rules = vec![(
            settings.r#unsafe.early_commit,
            "a leader is committed without waiting for its votes",
        )];
        Breaks { quorum: settings.r#unsafe.quorum, rules }
    }

    fn max_tx_bytes(settings: &DagSettings, roster: &Roster) -> u64 {
        settings.room(roster.len())
    }

    fn stall_after(settings: &DagSettings) -> Span {
        settings.stall_after.unwrap_or_default().0
    }

    fn new(node: NodeId, world: &World<DagSettings>) -> Self {
        Self::at_genesis(node, world)
    }

    fn start(&mut self, cx: &mut Context<Self>) {
        self.resume(cx);
    }

    fn describe(&self) -> Json {
        json!({
            "height": self.tip.height,
            "tip": self.tip.name(),
            "round": self.proposer.last.as_ref().map_or(0, |last| last.reference.round),
            "quorum_round": self.dag.quorum_round,
            "horizon": self.dag.horizon,
        })
    }
}
