//! Reads and checks a topology file.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use chainsim_engine::{NodeId, Span};
use chainsim_model::{MAX_NODES, Name, Roster};
use chainsim_settings::{
    Entry, Error, Place, Result, Value, closest, read_text, same_key, unknown,
};

use super::format::{File, KEYS, Link, ListOrMap, Node};
use super::{Pair, Site, Topology, graph};

impl Topology {
    /// Reads a YAML or JSON file in the format of the Leios simulators. Ids follow the byte order
    /// of the names.
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        // Each node has this key once, so too many are known before any is built.
        if text.matches("producers").nth(MAX_NODES as usize).is_some() {
            return Err(Place::file(path).error(format!("the nodes pass the limit of {MAX_NODES}")));
        }
        from_json(&text)
            .map_or_else(|| from_tree(&Value::from_yaml(&text, &Place::file(path))?), Ok)
    }
}

/// Large topologies are JSON, which is many times quicker to read without a tree. Whatever this
/// turns down, the tree reads or explains.
fn from_json(text: &str) -> Option<Topology> {
    build(serde_json::from_str::<File<&str>>(text).ok()?).ok()
}

fn from_tree(tree: &Value) -> Result<Topology> {
    if tree.entries().is_none() {
        return Err(tree.error("this is not a topology, which starts with the key `nodes`"));
    }
    let mut unused = BTreeSet::new();
    let known = without_unused(tree, &KEYS, &mut unused)?;
    let topology = build(known.parse::<File<String>>()?);
    let mut topology = topology.map_err(|flaw| flaw.under("nodes").locate(tree))?;
    if !unused.is_empty() {
        let keys = Vec::from_iter(unused.into_iter().take(20)).join("`, `");
        topology.notices.push(format!("note: {}: these keys are not used: `{keys}`", tree.place()));
    }
    Ok(topology)
}

/// Leaves out the notes that sim-rs passes over too. A slip for a key that is missing is an error.
/// `levels` has the keys of this map, then of those under its first key, and so on.
fn without_unused(map: &Value, levels: &[&[&str]], unused: &mut BTreeSet<String>) -> Result<Value> {
    let (Some(entries), [known, deeper @ ..]) = (map.entries(), levels) else {
        return Ok(map.clone());
    };
    let mut kept = Vec::new();
    for Entry { key, place, value } in entries {
        let entry = |value| Entry { key: key.clone(), place: place.clone(), value };
        if let Some(named) =
            value.entries().filter(|_| same_key(key, known[0]) && !deeper.is_empty())
        {
            let inner = |Entry { key, place, value }: &Entry| {
                let value = without_unused(value, deeper, unused)?;
                Ok(Entry { key: key.clone(), place: place.clone(), value })
            };
            let named = named.iter().map(inner).collect::<Result<_>>()?;
            kept.push(entry(Value::map(named, value.place().clone())));
        } else if known.iter().any(|known| same_key(known, key)) {
            kept.push(entry(value.clone()));
        } else if !unused.contains(key) {
            let is_missing =
                |known: &&str| !entries.iter().any(|entry| same_key(&entry.key, known));
            if closest(key, known.iter().copied().filter(is_missing)).is_some() {
                return Err(place.error(unknown("key", key, known.iter().copied())));
            }
            unused.insert(key.clone());
        }
    }
    Ok(Value::map(kept, map.place().clone()))
}

/// What is wrong, and the keys that lead to it. Only a tree can tell the line.
struct Flaw {
    keys: Vec<String>,
    cause: String,
}

type Checked<T> = std::result::Result<T, Flaw>;

impl Flaw {
    fn new(cause: impl Into<String>) -> Self {
        Self { keys: Vec::new(), cause: cause.into() }
    }

    fn under(mut self, key: &str) -> Self {
        self.keys.insert(0, key.to_owned());
        self
    }

    /// It goes key by key, as a dotted path is ambiguous when names hold dots.
    fn locate(self, tree: &Value) -> Error {
        let (mut place, mut value) = (tree.place(), tree);
        for key in &self.keys {
            let entries = || value.entries().into_iter().flatten();
            let exact = entries().find(|entry| entry.key == *key);
            if let Some(entry) = exact.or_else(|| entries().find(|e| same_key(&e.key, key))) {
                (place, value) = (&entry.place, &entry.value);
            }
        }
        place.error(self.cause).under(&self.keys.join("."))
    }
}

fn build<N: AsRef<str>>(file: File<N>) -> Checked<Topology> {
    let mut nodes: Vec<_> = file.nodes.0.iter().map(|(name, node)| (name.as_ref(), node)).collect();
    if nodes.is_empty() {
        return Err(Flaw::new("a topology needs at least one node"));
    }
    if nodes.len() > MAX_NODES as usize {
        return Err(Flaw::new(format!("{} nodes pass the limit of {MAX_NODES}", nodes.len())));
    }
    nodes.sort_unstable_by_key(|(name, _)| *name);
    let mut roster = Roster::default();
    for (name, _) in &nodes {
        roster.add_node(name).map_err(|cause| Flaw::new(cause).under(name))?;
    }
    let mut sites = sites(&nodes)?;
    let pairs = pairs(&nodes, &mut sites)?;
    if let Some(lost) = graph::first_unreachable(nodes.len(), &pairs) {
        let (first, lost) = (nodes[0].0, nodes[lost].0);
        let cause = format!("no chain of producers leads from `{lost}` back to `{first}`");
        return Err(Flaw::new(format!("this node is unreachable: {cause}")).under(lost));
    }
    Ok(Topology::new(roster, sites, pairs))
}

fn sites<N>(nodes: &[(&str, &Node<N>)]) -> Checked<Vec<Site>> {
    let add = |total: &mut u64, amount: u64, key: &str| {
        let overflow = || Flaw::new(format!("the total over all nodes passes {}", u64::MAX));
        *total = total.checked_add(amount).ok_or_else(|| overflow().under(key))?;
        Ok(())
    };
    let (mut stake, mut tx_weight) = (0, 0);
    let mut counted = |node| {
        let site = site(node)?;
        add(&mut stake, site.stake, "stake")?;
        add(&mut tx_weight, site.tx_weight, "tx-generation-weight")?;
        Checked::Ok(site)
    };
    nodes.iter().map(|&(name, node)| counted(node).map_err(|flaw| flaw.under(name))).collect()
}

fn site<N>(node: &Node<N>) -> Checked<Site> {
    if node.cpu_core_count == Some(0) {
        let cause = "a node needs at least one core; leave the key out for no limit";
        return Err(Flaw::new(cause).under("cpu-core-count"));
    }
    if let Some(share) = node.tx_conflict_fraction.filter(|share| !(0.0..=1.0).contains(share)) {
        let cause = format!("`{share}` is not a share from 0 to 1");
        return Err(Flaw::new(cause).under("tx-conflict-fraction"));
    }
    let (location, cluster) = match &node.location {
        ListOrMap::Map(named) => (None, named.cluster.as_deref()),
        ListOrMap::List(numbers) => match numbers[..] {
            [x, y] => (Some([x, y]), None),
            _ => return Err(Flaw::new("expected `[x, y]` or `{cluster: NAME}`").under("location")),
        },
    };
    let stake = node.stake.unwrap_or(0);
    Ok(Site {
        stake,
        cores: node.cpu_core_count,
        location,
        region: node.region.as_deref().or(cluster).map(Name::from),
        provider: node.provider.as_deref().map(Name::from),
        tx_weight: node.tx_generation_weight.unwrap_or(u64::from(stake == 0)),
        tx_conflict_fraction: node.tx_conflict_fraction,
        equivocates: node.adversarial.iter().chain(&node.behaviours).any(|all| !all.is_empty()),
        protected_consumers: Vec::new(),
    })
}

/// Consumers come in the order of their names, so the later name's entry sets a pair's link.
fn pairs<N: AsRef<str>>(nodes: &[(&str, &Node<N>)], sites: &mut [Site]) -> Checked<Vec<Pair>> {
    let names = || nodes.iter().map(|(name, _)| *name);
    let ids: HashMap<&str, NodeId> = names().zip((0..).map(NodeId)).collect();
    let mut last_consumer = vec![None; nodes.len()];
    let mut pair = |consumer: NodeId, producer: &str, link: &Link| {
        let &id = ids.get(producer).ok_or_else(|| Flaw::new(unknown("node", producer, names())))?;
        if id == consumer {
            return Err(Flaw::new("a node cannot be its own producer"));
        }
        if last_consumer[id.index()].replace(consumer) == Some(consumer) {
            return Err(Flaw::new(format!("`{producer}` is given twice")));
        }
        let (latency, bandwidth) = latency_and_bandwidth(link)?;
        if link.always_forward_votes == Some(true) {
            sites[id.index()].protected_consumers.push(consumer);
        }
        let envelope = link.tcp_envelope.clone();
        Ok(Pair { envelope, ..Pair::feeding(id, consumer, latency, bandwidth) })
    };
    let mut pairs = Vec::with_capacity(nodes.iter().map(|(_, node)| node.producers.0.len()).sum());
    for ((name, node), consumer) in nodes.iter().zip((0..).map(NodeId)) {
        for (producer, link) in &node.producers.0 {
            let within = |flaw: Flaw| flaw.under(producer.as_ref()).under("producers").under(name);
            pairs.push(pair(consumer, producer.as_ref(), link).map_err(within)?);
        }
    }
    Ok(graph::merge(pairs))
}

fn latency_and_bandwidth(link: &Link) -> Checked<(Span, Option<f64>)> {
    let refuse = |key, cause: &str| Err(Flaw::new(cause).under(key));
    let latency = Span::from_secs_f64(link.latency_ms / 1e3);
    if link.latency_ms < 0.0 {
        refuse("latency-ms", "a latency cannot be negative")
    } else if latency == Span::FOREVER {
        refuse("latency-ms", "this is beyond the clock's limit of 584 years")
    } else if link.bandwidth_bytes_per_second.is_some_and(|bandwidth| bandwidth <= 0.0) {
        let cause = "a bandwidth must be above zero; leave the key out for no limit";
        refuse("bandwidth-bytes-per-second", cause)
    } else {
        Ok((latency, link.bandwidth_bytes_per_second))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_in_every_shape_stays_on_the_fast_path() {
        let text = r#"{"nodes": {
            "a": {"location": [1, 2.5], "stake": 3, "cpu-core-count": null, "producers": {},
                  "adversarial": {"behaviour": "ib-equivocation"}, "tx-conflict-fraction": 1},
            "b": {"location": {"cluster": "eu"}, "tx-generation-weight": 2,
                  "behaviours": [{"behaviour": "ib-equivocation"}],
                  "producers": {"a": {"latency-ms": 1, "bandwidth-bytes-per-second": 5}}}}}"#;
        let fast = from_json(text).unwrap();
        let plain = from_tree(&Value::from_yaml(text, &Place::text("test")).unwrap()).unwrap();
        assert_eq!((fast.sites, fast.pairs), (plain.sites, plain.pairs));
    }
}
