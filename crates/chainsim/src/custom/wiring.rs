//! The networks that a custom protocol can choose, and the sections that describe them.

use chainsim_engine::{Seed, Span, Transport};
use chainsim_model::{Assignment, Fault, Group, Input, Nodes, Roster, Sections};
use chainsim_network::{Carried, Direct, Mesh, Network, NetworkChange, Topology};
use chainsim_settings::{Amount, Result};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

/// A network that a [`Custom`](super::Custom) protocol can run on: [`Direct`] or [`Mesh`].
pub trait Wiring<M>: Transport<M, Packet: Send> + Blueprint + Send {}

impl<M: Carried + Send> Wiring<M> for Direct {}
impl<M: Carried + Send> Wiring<M> for Mesh {}

/// It cannot be named from outside, so it can change.
pub trait Blueprint: Sized {
    type Checked: Send + Sync;
    const CHANGEABLE: &'static [&'static str];

    fn schema(section: &str, generator: &mut SchemaGenerator) -> Schema;
    fn read(input: Input<'_>) -> Result<(Self::Checked, Roster, Sections)>;
    fn open(checked: &Self::Checked, seed: Seed, plain: bool) -> Self;
    fn assign(&mut self, _checked: &Self::Checked, _assignment: usize) {}
    fn suffer(&mut self, fault: &Fault);
}

/// One node, or a group of them.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PlainGroup {
    /// How many nodes the group has.
    count: Option<u32>,
    /// Not used: these nodes have no weights.
    #[serde(skip_serializing)]
    #[schemars(skip)]
    weight: Option<Amount>,
}

impl Group for PlainGroup {
    const WEIGHT: &'static str = "weight";

    fn count(&self) -> Option<u32> {
        self.count
    }
}

impl Blueprint for Direct {
    type Checked = (Network, Vec<Option<NetworkChange>>);
    const CHANGEABLE: &'static [&'static str] = &["network.latency", "network.nodes.*.latency"];

    fn schema(section: &str, generator: &mut SchemaGenerator) -> Schema {
        if section == "nodes" {
            Nodes::<PlainGroup>::schema(generator)
        } else {
            Network::schema(generator)
        }
    }

    fn read(
        Input { tree, assignments, .. }: Input<'_>,
    ) -> Result<(Self::Checked, Roster, Sections)> {
        let Nodes::<PlainGroup> { groups, roster, resolved } = Nodes::read(tree, &[])?;
        if groups.iter().any(|group| group.settings.weight.is_some()) {
            return Err(tree.error_at("nodes", "this protocol's nodes have no weights"));
        }
        let network = Network::read(tree, &roster)?;
        let read = |change: &Assignment| NetworkChange::read(change, &roster);
        let changes = assignments.iter().map(read).collect::<Result<_>>()?;
        let sections = [("nodes".into(), resolved), ("network".into(), network.resolved.clone())];
        Ok(((network, changes), roster, sections.into_iter().collect()))
    }

    fn open((network, _): &Self::Checked, seed: Seed, plain: bool) -> Self {
        Self::new(network, seed, plain)
    }

    fn assign(&mut self, (_, changes): &Self::Checked, assignment: usize) {
        changes[assignment].iter().for_each(|change| self.change(change));
    }

    fn suffer(&mut self, fault: &Fault) {
        self.inject(fault);
    }
}

impl Blueprint for Mesh {
    type Checked = Topology;
    const CHANGEABLE: &'static [&'static str] = &[];

    fn schema(section: &str, generator: &mut SchemaGenerator) -> Schema {
        Topology::schema(section, generator)
    }

    fn read(Input { tree, .. }: Input<'_>) -> Result<(Topology, Roster, Sections)> {
        let (topology, sections) = Topology::from_scenario(tree)?;
        let roster = topology.roster.clone();
        Ok((topology, roster, sections))
    }

    fn open(topology: &Topology, seed: Seed, plain: bool) -> Self {
        Self::new(topology, Span::NANOSECOND, seed, plain)
    }

    fn suffer(&mut self, fault: &Fault) {
        self.inject(fault);
    }
}
