//! `partition-scenarios`: links that are cut for a time.

use chainsim_node::engine::{NodeId, Span, Time};
use chainsim_node::model::{Name, Roster};
use chainsim_node::network::Topology;
use chainsim_node::settings::{Duration, Result, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "PartitionScenario")]
pub(super) struct PartitionKeys {
    /// What the trace calls it.
    name: String,
    /// Which links it cuts.
    selector: Selector,
    /// What is sent on them from then on is lost.
    start_time_s: Duration,
    /// When they are open again; by default, never.
    stop_time_s: Option<Duration>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "PartitionSelector")]
struct Selector {
    /// `set-to-set` takes `from` and `to`. `isolate` cuts `nodes` off from all others.
    kind: SelectorKind,
    /// Names of nodes.
    from: Option<Vec<String>>,
    /// Names of nodes.
    to: Option<Vec<String>>,
    /// Names of nodes, which stand for `from`.
    nodes: Option<Vec<String>>,
    /// Which way the links are cut.
    #[serde(default)]
    direction: Direction,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum SelectorKind {
    SetToSet,
    Isolate,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum Direction {
    #[default]
    Both,
    FromTo,
    ToFrom,
}

#[derive(Clone, Debug)]
pub(crate) struct Partition {
    pub(crate) name: Name,
    /// Senders and receivers, sorted.
    pub(crate) cuts: Vec<[Vec<NodeId>; 2]>,
    /// On the clock's grain.
    pub(crate) start: Time,
    pub(crate) stop: Time,
}

impl Partition {
    /// How many directions of links it cuts.
    pub(crate) fn link_count(&self, topology: &Topology) -> usize {
        let is_cut = |&[from, to]: &[NodeId; 2]| {
            let joins = |[senders, receivers]: &[Vec<NodeId>; 2]| {
                senders.binary_search(&from).is_ok() && receivers.binary_search(&to).is_ok()
            };
            self.cuts.iter().any(joins)
        };
        let directions =
            topology.pairs.iter().flat_map(|pair| [pair.ends, [pair.ends[1], pair.ends[0]]]);
        directions.filter(is_cut).count()
    }
}

impl PartitionKeys {
    /// `path` leads to it in what is `written`.
    pub(super) fn resolve(
        &self,
        (written, path): (&Value, &str),
        roster: &Roster,
        grain: Span,
    ) -> Result<Partition> {
        let error = |key: &str, cause: String| written.error_at(&format!("{path}.{key}"), cause);
        let select = |key: &str, names: &[String]| {
            let mut nodes = Vec::new();
            for name in names {
                nodes.extend(
                    roster
                        .select(name)
                        .map_err(|cause| error(&format!("selector.{key}"), cause))?,
                );
            }
            nodes.sort_unstable();
            nodes.dedup();
            Result::Ok(nodes)
        };
        let Selector { kind, from, to, nodes, direction } = &self.selector;
        let (from, to) = match (kind, from, to, nodes) {
            (SelectorKind::SetToSet, Some(from), Some(to), None) => {
                (select("from", from)?, select("to", to)?)
            }
            (SelectorKind::Isolate, None, None, Some(nodes)) => {
                let nodes = select("nodes", nodes)?;
                let others = NodeId::all(roster.len())
                    .filter(|node| nodes.binary_search(node).is_err())
                    .collect();
                (nodes, others)
            }
            _ => {
                let cause = "`set-to-set` takes `from` and `to`, and `isolate` takes `nodes`";
                return Err(error("selector", cause.into()));
            }
        };
        let start = self.start_time_s;
        if self.stop_time_s.is_some_and(|stop| stop <= start) {
            return Err(error(
                "stop-time-s",
                format!("must come after `start-time-s`, which is {start}"),
            ));
        }
        let ways =
            [(Direction::ToFrom, [from.clone(), to.clone()]), (Direction::FromTo, [to, from])];
        Ok(Partition {
            name: self.name.as_str().into(),
            cuts: ways
                .into_iter()
                .filter(|(unless, _)| unless != direction)
                .map(|(_, cut)| cut)
                .collect(),
            start: start.time().round_up(grain),
            stop: self.stop_time_s.map_or(Time::NEVER, |stop| stop.time().round_up(grain)),
        })
    }
}
