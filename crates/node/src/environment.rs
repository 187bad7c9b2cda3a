//! What a scenario says whatever its protocol: the nodes, the network and the load.

use chainsim_engine::{NodeId, Protocol, Seed, Simulation, Transport};
use chainsim_ledger::{FeeMarket, LoadChange, UsualLoad, Workload};
use chainsim_model::{Assignment, Input, Membership, Nodes, Roster, Sections};
use chainsim_network::{Customs, Network};
use chainsim_settings::Result;
use serde_json::Value as Json;

use crate::script::Script;

/// How a family reads `transactions`.
#[derive(Clone, Copy, Default)]
pub struct LoadRules {
    /// What keys that are left out stand for.
    pub usual: UsualLoad,
    /// Whether a scenario without the section has no transactions.
    pub is_optional: bool,
    /// Whether it has light transactions.
    pub has_light: bool,
    /// Whether it can have a fee market.
    pub has_fee_market: bool,
}

/// The checked sections that all families share.
pub struct Environment {
    /// Every node that any run may hold.
    pub nodes: Nodes,
    /// Their network.
    pub network: Network,
    /// The transactions, if there are any.
    pub workload: Option<Workload>,
    /// What the user should know about how the scenario was read.
    pub notices: Vec<String>,
    /// The seed to use if the scenario gives none.
    pub default_seed: Option<u64>,
    /// By assignment of the timeline.
    load_changes: Vec<Option<LoadChange>>,
    pub(crate) script: Script,
    own_sections: Sections,
}

impl Environment {
    /// Without rules for the load, it reads none.
    pub fn read(input: Input<'_>, customs: Customs, load: Option<LoadRules>) -> Result<Self> {
        let Input { tree, plan, assignments } = input;
        let (nodes, network) = Network::read(input, customs)?;
        let (mut workload, mut script) = (None, Script::default());
        if let Some(rules) = load.filter(|rules| !rules.is_optional || Workload::is_given(input)) {
            let workload = workload.insert(Workload::read(input, &nodes.roster, rules.usual)?);
            if !rules.has_light {
                workload.refuse_light(tree)?;
            }
            if !rules.has_fee_market && workload.fee_market().is_some() {
                return Err(
                    tree.error_at("transactions.fee-market", "this protocol has no fee market")
                );
            }
            if let Some((played, txs)) = Script::read(input, &nodes.roster)? {
                workload.play(txs, tree, plan.conditions.workload.is_some())?;
                script = played;
            }
        }
        let read_change = |assignment: &Assignment| match &workload {
            Some(workload) => workload.read_change(assignment),
            None if Workload::CHANGEABLE.contains(&assignment.pattern) => {
                Err(assignment.error("the scenario has no `transactions`"))
            }
            None => Ok(None),
        };
        Ok(Self {
            load_changes: assignments.iter().map(read_change).collect::<Result<_>>()?,
            notices: Vec::from_iter(script.notice(&plan.conditions)),
            default_seed: customs.seed,
            own_sections: Sections::new(),
            nodes,
            network,
            workload,
            script,
        })
    }

    /// The names of the nodes.
    pub fn roster(&self) -> &Roster {
        &self.nodes.roster
    }

    /// The fee market, if there is one.
    pub fn fee_market(&self) -> Option<FeeMarket> {
        self.workload.as_ref()?.fee_market()
    }

    /// The founders and the joiners.
    pub fn members(&self) -> &Membership {
        self.roster().membership()
    }

    /// What an assignment of the timeline does to the load, if anything.
    pub fn load_change(&self, assignment: usize) -> Option<LoadChange> {
        self.load_changes[assignment]
    }

    /// Tells the user of the family's `idle` keys, each with the reason that it has no effect, and
    /// of the network's. Where messages may all be small, `largest_bytes` bounds them.
    pub fn note_idle_keys<'a>(
        &mut self,
        input: Input<'_>,
        idle: impl IntoIterator<Item = (String, &'a str)>,
        largest_bytes: Option<f64>,
    ) {
        let note = |(key, why)| format!("note: `{key}` has no effect, as {why}");
        self.notices.extend(idle.into_iter().map(note));
        self.notices.extend(self.network.notices(input, largest_bytes));
    }

    /// Keeps one of the family's own sections, with defaults filled in.
    pub fn add_section(&mut self, key: &str, section: Json) {
        self.own_sections.insert(key.into(), section);
    }

    /// All sections of the family, with defaults filled in.
    pub fn sections(&self) -> Sections {
        let mut sections = self.network.sections(&self.nodes);
        sections.extend(self.workload.iter().map(|load| ("transactions".into(), load.resolved())));
        sections.extend(self.own_sections.clone());
        sections
    }

    /// A simulation whose random streams go by the nodes' labels, so that room for a joiner
    /// changes nothing before it joins.
    pub fn simulation<P: Protocol>(
        &self,
        nodes: Vec<P>,
        network: P::Network,
        (shared, observer): (P::Shared, P::Observer),
        seed: Seed,
    ) -> Simulation<P> {
        let mut sim = Simulation::new(nodes, network, shared, observer, seed);
        for seat in NodeId::all(sim.node_count()) {
            let node = sim.network().identity(seat);
            let label = self.members().label(node);
            if node != seat {
                sim.act(seat, |_, cx| *cx.rng() = seed.stream("twins", label));
            } else if label != u64::from(seat.0) {
                sim.act(seat, |_, cx| *cx.rng() = seed.stream("protocol", label));
            }
        }
        sim
    }
}
