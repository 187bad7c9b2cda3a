//! Partitions, and links that are cut or delayed.

use chainsim_engine::{NodeId, Span};
use chainsim_model::Fault;

/// The links from some nodes to others. The lists are sorted.
#[derive(PartialEq)]
struct Links(Vec<NodeId>, Vec<NodeId>);

impl Links {
    fn contains(&self, from: NodeId, to: NodeId) -> bool {
        self.0.binary_search(&from).is_ok() && self.1.binary_search(&to).is_ok()
    }

    fn covers(&self, other: &Links) -> bool {
        let within =
            |few: &[NodeId], many: &[NodeId]| few.iter().all(|n| many.binary_search(n).is_ok());
        within(&other.0, &self.0) && within(&other.1, &self.1)
    }
}

/// Rules about links, of which the latest that fits holds.
#[derive(Default)]
struct Rules<T>(Vec<(Links, T)>);

impl<T: Copy + Default + PartialEq> Rules<T> {
    fn add(&mut self, from: &[NodeId], to: &[NodeId], value: T) {
        let links = Links(from.to_vec(), to.to_vec());
        self.0.retain(|(older, _)| !links.covers(older));
        self.0.push((links, value));
        let idle = self.0.iter().take_while(|(_, value)| *value == T::default()).count();
        self.0.drain(..idle);
    }

    fn get(&self, from: NodeId, to: NodeId) -> T {
        self.0.iter().rfind(|(links, _)| links.contains(from, to)).map_or_else(T::default, |r| r.1)
    }
}

/// The faults now in force. They act on a message when it is sent.
#[derive(Default)]
pub(crate) struct LinkFaults {
    /// Each node's side; empty if there is no partition.
    sides: Vec<u32>,
    cuts: Rules<bool>,
    delays: Rules<Span>,
}

impl LinkFaults {
    pub(crate) fn apply(&mut self, fault: &Fault) {
        match fault {
            Fault::Partition(sides) => self.sides.clone_from(sides),
            Fault::Heal => *self = Self::default(),
            Fault::Cut(from, to) => self.cuts.add(from, to, true),
            Fault::Delay(from, to, by) => self.delays.add(from, to, *by),
            Fault::Restore(from, to) => {
                self.cuts.add(from, to, false);
                self.delays.add(from, to, Span::ZERO);
            }
            _ => {}
        }
    }

    #[inline]
    pub(crate) fn are_none(&self) -> bool {
        self.sides.is_empty() && self.cuts.0.is_empty() && self.delays.0.is_empty()
    }

    #[inline]
    pub(crate) fn loses(&self, from: NodeId, to: NodeId) -> bool {
        self.sides.get(from.index()) != self.sides.get(to.index()) || self.cuts.get(from, to)
    }

    #[inline]
    pub(crate) fn delay(&self, from: NodeId, to: NodeId) -> Span {
        self.delays.get(from, to)
    }
}
