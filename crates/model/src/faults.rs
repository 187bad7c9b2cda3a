//! The vocabulary of faults, as written and with names resolved.

use chainsim_engine::{NodeId, Seed, Span};
use chainsim_settings::{Duration, Fraction, same_key, unknown};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Roster;
use crate::one_or_more::OneOrMore;
use crate::selector::Selector;

/// What the names in faults stand for, in one run.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    pub(crate) roster: &'a Roster,
    pub(crate) seed: Seed,
    pub(crate) message_kinds: &'a [&'a str],
    pub(crate) has_proposer: bool,
}

/// The links from some nodes to others.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Link {
    from: Selector,
    to: Selector,
    /// Also the links back.
    #[serde(default)]
    both_ways: bool,
}

/// Extra latency on the links from some nodes to others.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Delay {
    from: Selector,
    to: Selector,
    /// How much longer messages take. It replaces an earlier delay.
    by: Duration,
    /// Also the links back.
    #[serde(default)]
    both_ways: bool,
}

/// Messages that are lost. What is left out stands for all.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Loss {
    /// The kinds of message, as the protocol names them.
    #[schemars(with = "Option<OneOrMore<String>>")]
    kind: Option<Vec<String>>,
    from: Option<Selector>,
    to: Option<Selector>,
    /// The chance that each is lost. It replaces an earlier one.
    share: Option<Fraction>,
}

impl Loss {
    fn resolve(&self, names: Names<'_>) -> Result<Fault, String> {
        let Names { roster, seed, message_kinds: known, .. } = names;
        let nodes = |selector: &Option<Selector>| match selector {
            Some(selector) => selector.resolve(roster, seed),
            None => Ok(NodeId::all(roster.len()).collect()),
        };
        let mut kinds = if self.kind.is_some() { 0 } else { u64::MAX };
        for name in self.kind.iter().flatten() {
            let index = known.iter().position(|known| same_key(known, name));
            kinds |= 1
                << index.ok_or_else(|| unknown("kind of message", name, known.iter().copied()))?;
        }
        let share = self.share.map_or(1.0, |share| share.0);
        Ok(Fault::Drop { from: nodes(&self.from)?, to: nodes(&self.to)?, kinds, share })
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Heal {
    All,
}

pub(crate) enum FaultSettings {
    Crash(Selector),
    Recover(Selector),
    Partition(Vec<Selector>),
    Heal,
    Cut(Link),
    Restore(Link),
    Delay(Delay),
    Drop(Loss),
}

/// Something that the timeline does to nodes or links. Lists of nodes are sorted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Fault {
    /// These nodes go offline.
    Crash(Vec<NodeId>),
    /// These nodes come back.
    Recover(Vec<NodeId>),
    /// The proposer of the present round goes offline.
    CrashProposer,
    /// The nodes that were crashed as proposers come back.
    RecoverProposers,
    /// The side that each node is on. It replaces an earlier partition.
    Partition(Vec<u32>),
    /// Every partition, cut, delay and loss ends.
    Heal,
    /// The links from the first nodes to the second lose what is sent.
    Cut(Vec<NodeId>, Vec<NodeId>),
    /// Those links are no longer cut, delayed or lossy.
    Restore(Vec<NodeId>, Vec<NodeId>),
    /// Those links take this much longer.
    Delay(Vec<NodeId>, Vec<NodeId>, Span),
    /// Some links lose a share of some kinds of message.
    #[non_exhaustive]
    Drop {
        /// The senders.
        from: Vec<NodeId>,
        /// The receivers.
        to: Vec<NodeId>,
        /// A bit for each of [`Outline::message_kinds`](crate::Outline::message_kinds).
        kinds: u64,
        /// The chance that a message is lost.
        share: f64,
    },
}

impl Fault {
    /// How many nodes its lists hold.
    pub fn size(&self) -> usize {
        match self {
            Self::Crash(nodes) | Self::Recover(nodes) => nodes.len(),
            Self::Partition(sides) => sides.len(),
            Self::Cut(from, to)
            | Self::Restore(from, to)
            | Self::Delay(from, to, _)
            | Self::Drop { from, to, .. } => from.len() + to.len(),
            Self::CrashProposer | Self::RecoverProposers | Self::Heal => 0,
        }
    }
}

impl FaultSettings {
    pub(crate) fn key(&self) -> &'static str {
        match self {
            Self::Crash(_) => "crash",
            Self::Recover(_) => "recover",
            Self::Partition(_) => "partition",
            Self::Heal => "heal",
            Self::Cut(_) => "cut",
            Self::Restore(_) => "restore",
            Self::Delay(_) => "delay",
            Self::Drop(_) => "drop",
        }
    }

    /// Whether it may strike other nodes in each run.
    pub(crate) fn varies(&self, roster: &Roster) -> bool {
        let selectors = match self {
            Self::Crash(nodes) | Self::Recover(nodes) => vec![nodes],
            Self::Partition(sides) => sides.iter().collect(),
            Self::Heal => Vec::new(),
            Self::Cut(Link { from, to, .. })
            | Self::Restore(Link { from, to, .. })
            | Self::Delay(Delay { from, to, .. }) => vec![from, to],
            Self::Drop(Loss { from, to, .. }) => from.iter().chain(to).collect(),
        };
        selectors.into_iter().any(|selector| selector.varies(roster))
    }

    pub(crate) fn resolve(&self, names: Names<'_>) -> Result<Vec<Fault>, String> {
        let Names { roster, seed, has_proposer, .. } = names;
        let is_role = |nodes: &Selector| has_proposer && nodes.is_proposer(roster);
        let on_links = |from: &Selector, to: &Selector, back, fault: &dyn Fn(_, _) -> Fault| {
            let (from, to) = (from.resolve(roster, seed)?, to.resolve(roster, seed)?);
            if from.len() == 1 && from == to {
                return Err("a node has no link to itself".into());
            }
            let back = bool::then(back, || fault(to.clone(), from.clone()));
            Ok(std::iter::once(fault(from, to)).chain(back).collect())
        };
        match self {
            Self::Crash(nodes) if is_role(nodes) => Ok(vec![Fault::CrashProposer]),
            Self::Recover(nodes) if is_role(nodes) => Ok(vec![Fault::RecoverProposers]),
            Self::Crash(nodes) => Ok(vec![Fault::Crash(nodes.resolve(roster, seed)?)]),
            Self::Recover(nodes) => Ok(vec![Fault::Recover(nodes.resolve(roster, seed)?)]),
            Self::Partition(sides) => Ok(vec![Fault::Partition(side_of_each(sides, names)?)]),
            Self::Heal => Ok(vec![Fault::Heal]),
            Self::Drop(loss) => Ok(vec![loss.resolve(names)?]),
            Self::Cut(link) => on_links(&link.from, &link.to, link.both_ways, &Fault::Cut),
            Self::Restore(link) => on_links(&link.from, &link.to, link.both_ways, &Fault::Restore),
            Self::Delay(Delay { from, to, by, both_ways }) => {
                on_links(from, to, *both_ways, &|from, to| Fault::Delay(from, to, by.0))
            }
        }
    }
}

/// A side that is drawn gives way to one that is named.
fn side_of_each(
    sides: &[Selector],
    Names { roster, seed, .. }: Names<'_>,
) -> Result<Vec<u32>, String> {
    let mut side_of = vec![0; roster.len()];
    let mut sides: Vec<(u32, &Selector)> = (1..).zip(sides).collect();
    sides.sort_by_key(|(_, selector)| selector.varies(roster));
    for (side, selector) in sides {
        let varies = selector.varies(roster);
        for node in selector.resolve(roster, seed)? {
            if side_of[node.index()] == 0 {
                side_of[node.index()] = side;
            } else if !varies {
                return Err(format!("`{}` is on two sides", roster.name(node)));
            }
        }
    }
    if side_of.iter().all(|side| Some(side) == side_of.first()) {
        return Err("all nodes are on one side".into());
    }
    Ok(side_of)
}
