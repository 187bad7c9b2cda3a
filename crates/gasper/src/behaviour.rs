//! The ways in which a node departs from Gasper.

use chainsim_node::settings::{Distribution, Duration, Shorthand};
use chainsim_node::voting::Conduct;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) type Behaviour = Shorthand<Plain, Detailed>;

pub(crate) const HONEST: Behaviour = Shorthand::Short(Plain::Honest);
pub(crate) const SILENT: Behaviour = Shorthand::Short(Plain::Silent);
pub(crate) const EX_ANTE_REORG: Behaviour = Shorthand::Short(Plain::ExAnteReorg);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) enum Plain {
    Honest,
    /// It sends nothing.
    Silent,
    /// It shows one face to half of the other nodes, and another to the rest.
    Equivocate,
    /// It builds and votes in secret in its own slots, and publishes all as the next one starts.
    ExAnteReorg,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[schemars(inline)]
pub(crate) enum Detailed {
    /// It builds and sends its blocks late.
    LateProposer {
        /// How far into the slot, drawn for each block. With a whole slot or more, it makes none.
        by: Distribution<Duration>,
    },
}

/// What the network plays of a behaviour.
pub(crate) fn conduct(behaviour: &Behaviour) -> Conduct {
    match behaviour {
        Shorthand::Short(Plain::Silent) => Conduct::Silent,
        Shorthand::Short(Plain::Equivocate) => Conduct::Equivocate { colludes: true },
        _ => Conduct::Honest,
    }
}

pub(crate) fn lateness(behaviour: &Behaviour) -> Option<&Distribution<Duration>> {
    match behaviour {
        Shorthand::Long(Detailed::LateProposer { by }) => Some(by),
        Shorthand::Short(_) => None,
    }
}
