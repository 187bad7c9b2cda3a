//! The vocabulary of faults, as written and with names resolved.

use chainsim_engine::{NodeId, Span};
use chainsim_settings::{Duration, Fraction, Shorthand, same_key, unknown};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Family, Roster};

/// Nodes: by name, by group, as `all`, `pools` or `relays`, by region or by share of stake.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Selector(#[schemars(with = "OneOrMore<Choice>")] Vec<Choice>);

type Choice = Shorthand<String, Criterion>;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum Criterion {
    /// The nodes of this region or cluster.
    Region(String),
    /// The largest pools, until they hold this share of all stake.
    Stake(Fraction),
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
#[expect(dead_code, reason = "it only describes a schema")]
pub(crate) enum OneOrMore<T> {
    One(T),
    More(Vec<T>),
}

impl Selector {
    /// Whether it is the role, and no node or group of that name.
    fn is_proposer(&self, roster: &Roster) -> bool {
        matches!(&self.0[..], [Shorthand::Short(name)] if same_key(name, "proposer") && roster.select(name).is_err())
    }

    /// The chosen nodes, in order of their ids.
    pub fn resolve(&self, roster: &Roster) -> Result<Vec<NodeId>, String> {
        let mut nodes = Vec::new();
        for choice in &self.0 {
            nodes.extend(match choice {
                Shorthand::Short(name) => match roster.select(name) {
                    Ok(named) => named.collect(),
                    Err(unknown) => roster.with_role(name).ok_or(unknown)?,
                },
                Shorthand::Long(Criterion::Region(name)) => roster.in_region(name)?,
                Shorthand::Long(Criterion::Stake(share)) => match roster.total_stake() {
                    0 => return Err("these nodes have no stake".into()),
                    total => roster.largest_holders(share.of(total)),
                },
            });
        }
        nodes.sort_unstable();
        nodes.dedup();
        if nodes.is_empty() { Err("this names no node".into()) } else { Ok(nodes) }
    }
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
    fn resolve(&self, roster: &Roster, known: &[&str]) -> Result<Fault, String> {
        let nodes = |selector: &Option<Selector>| match selector {
            Some(selector) => selector.resolve(roster),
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
        /// A bit for each of [`Family::message_kinds`](crate::Family::message_kinds).
        kinds: u64,
        /// The chance that a message is lost.
        share: f64,
    },
}

impl Fault {
    /// How many nodes its lists hold.
    pub(crate) fn size(&self) -> usize {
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

    pub(crate) fn resolve(
        &self,
        roster: &Roster,
        family: &dyn Family,
    ) -> Result<Vec<Fault>, String> {
        let is_role = |nodes: &Selector| family.has_rounds() && nodes.is_proposer(roster);
        let on_links = |from: &Selector, to: &Selector, back, fault: &dyn Fn(_, _) -> Fault| {
            let (from, to) = (from.resolve(roster)?, to.resolve(roster)?);
            if from.len() == 1 && from == to {
                return Err("a node has no link to itself".into());
            }
            let back = bool::then(back, || fault(to.clone(), from.clone()));
            Ok(std::iter::once(fault(from, to)).chain(back).collect())
        };
        match self {
            Self::Crash(nodes) if is_role(nodes) => Ok(vec![Fault::CrashProposer]),
            Self::Recover(nodes) if is_role(nodes) => Ok(vec![Fault::RecoverProposers]),
            Self::Crash(nodes) => Ok(vec![Fault::Crash(nodes.resolve(roster)?)]),
            Self::Recover(nodes) => Ok(vec![Fault::Recover(nodes.resolve(roster)?)]),
            Self::Partition(sides) => Ok(vec![Fault::Partition(side_of_each(sides, roster)?)]),
            Self::Heal => Ok(vec![Fault::Heal]),
            Self::Drop(loss) => Ok(vec![loss.resolve(roster, family.message_kinds())?]),
            Self::Cut(link) => on_links(&link.from, &link.to, link.both_ways, &Fault::Cut),
            Self::Restore(link) => on_links(&link.from, &link.to, link.both_ways, &Fault::Restore),
            Self::Delay(Delay { from, to, by, both_ways }) => {
                on_links(from, to, *both_ways, &|from, to| Fault::Delay(from, to, by.0))
            }
        }
    }
}

fn side_of_each(sides: &[Selector], roster: &Roster) -> Result<Vec<u32>, String> {
    let mut side_of = vec![0; roster.len()];
    for (side, selector) in (1..).zip(sides) {
        for node in selector.resolve(roster)? {
            if std::mem::replace(&mut side_of[node.index()], side) != 0 {
                return Err(format!("`{}` is on two sides", roster.name(node)));
            }
        }
    }
    if side_of.iter().all(|side| Some(side) == side_of.first()) {
        return Err("all nodes are on one side".into());
    }
    Ok(side_of)
}
