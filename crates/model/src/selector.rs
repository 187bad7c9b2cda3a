//! Choosing nodes: by name, by label, or by a share of the stake.

use chainsim_engine::{NodeId, Seed};
use chainsim_settings::{Fraction, Shorthand, same_key};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::one_or_more::OneOrMore;
use crate::stakes::{first_holders, largest_holders};
use crate::{Label, Roster};

/// Nodes: by name, by group, as `all`, `pools` or `relays`, by label or by share of stake.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Selector(#[schemars(with = "OneOrMore<Choice>")] Vec<Choice>);

type Choice = Shorthand<String, Criteria>;

/// The nodes that meet all of these.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Criteria {
    /// Those of this region or cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    region: Option<String>,
    /// Those of this provider.
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<String>,
    /// Those with this tag.
    #[serde(skip_serializing_if = "Option::is_none")]
    tag: Option<String>,
    /// As many as first hold this share of all stake.
    #[serde(skip_serializing_if = "Option::is_none")]
    stake: Option<Fraction>,
    /// In what order they are taken for that. By default, `largest`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pick: Option<Pick>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum Pick {
    /// The largest first.
    Largest,
    /// In one order that is drawn for each run, so the same words name the same nodes throughout.
    Random,
}

impl Criteria {
    fn resolve(&self, roster: &Roster, seed: Seed) -> Result<Vec<NodeId>, String> {
        let labels = [
            (Label::Region, &self.region),
            (Label::Provider, &self.provider),
            (Label::Tag, &self.tag),
        ];
        let mut lists = Vec::new();
        for (sort, name) in labels {
            lists.extend(name.as_ref().map(|name| roster.labelled(sort, name)).transpose()?);
        }
        lists.iter_mut().for_each(|nodes| nodes.sort_unstable());
        let fits = |node: &NodeId| lists.iter().all(|nodes| nodes.binary_search(node).is_ok());
        let mut nodes: Vec<_> = NodeId::all(roster.len()).collect();
        let Some(share) = self.stake else {
            return match lists.is_empty() || self.pick.is_some() {
                true => {
                    Err("give a `region`, a `provider` or a `tag`, or a `stake` to pick".into())
                }
                false => Ok(nodes.into_iter().filter(fits).collect()),
            };
        };
        nodes.retain(|&node| !roster.membership().is_joiner(node));
        let stakes = roster.stakes(seed);
        let wanted = match nodes.iter().map(|node| stakes[node.index()]).sum() {
            0 => return Err("these nodes have no stake".into()),
            total => share.of_rounded_up(total),
        };
        if self.pick == Some(Pick::Random) {
            seed.stream("picks", 0).shuffle(&mut nodes);
        }
        nodes.retain(fits);
        Ok(match self.pick {
            Some(Pick::Random) => first_holders(nodes, &stakes, wanted),
            _ => largest_holders(nodes, &stakes, wanted),
        })
    }
}

impl Selector {
    /// Whether it is the role, and no node or group of that name.
    pub(crate) fn is_proposer(&self, roster: &Roster) -> bool {
        matches!(&self.0[..], [Shorthand::Short(name)] if same_key(name, "proposer") && !roster.knows(name))
    }

    /// Whether it may name other nodes in each run.
    pub(crate) fn varies(&self, roster: &Roster) -> bool {
        self.0.iter().any(|choice| match choice {
            Shorthand::Long(Criteria { stake: Some(_), pick, .. }) => {
                *pick == Some(Pick::Random) || roster.draws_stakes()
            }
            _ => false,
        })
    }

    /// The nodes that it chooses in the run with that seed, in order of their ids.
    pub fn resolve(&self, roster: &Roster, seed: Seed) -> Result<Vec<NodeId>, String> {
        let mut nodes = Vec::new();
        for choice in &self.0 {
            nodes.extend(match choice {
                Shorthand::Short(name) => match roster.select(name) {
                    Ok(named) => named.collect(),
                    Err(unknown) => roster.with_role(name).ok_or(unknown)?,
                },
                Shorthand::Long(criteria) => criteria.resolve(roster, seed)?,
            });
        }
        nodes.sort_unstable();
        nodes.dedup();
        if nodes.is_empty() { Err("this names no node".into()) } else { Ok(nodes) }
    }
}
