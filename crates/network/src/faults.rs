//! Partitions, and links that are cut, delayed or lossy.

use chainsim_engine::{Dice, Key, NodeId, Rng, Seed, Span};
use chainsim_model::Fault;

const ALL_KINDS: u64 = u64::MAX;

/// Some kinds of message, from some nodes to others. The lists are sorted.
#[derive(Clone, PartialEq)]
struct Traffic {
    from: Vec<NodeId>,
    to: Vec<NodeId>,
    kinds: u64,
}

impl Traffic {
    fn contains(&self, from: NodeId, to: NodeId, kind: u8) -> bool {
        self.kinds >> kind & 1 == 1
            && self.from.binary_search(&from).is_ok()
            && self.to.binary_search(&to).is_ok()
    }

    fn covers(&self, other: &Traffic) -> bool {
        let within =
            |few: &[NodeId], many: &[NodeId]| few.iter().all(|n| many.binary_search(n).is_ok());
        other.kinds & !self.kinds == 0
            && within(&other.from, &self.from)
            && within(&other.to, &self.to)
    }
}

/// Rules about traffic, of which the latest that fits holds.
#[derive(Clone, Default, PartialEq)]
struct Rules<T>(Vec<(Traffic, T)>);

impl<T: Copy + Default + PartialEq> Rules<T> {
    fn add(&mut self, from: &[NodeId], to: &[NodeId], kinds: u64, value: T) {
        let traffic = Traffic { from: from.to_vec(), to: to.to_vec(), kinds };
        self.0.retain(|(older, _)| !traffic.covers(older));
        self.0.push((traffic, value));
        let idle = self.0.iter().take_while(|(_, value)| *value == T::default()).count();
        self.0.drain(..idle);
    }

    fn get(&self, from: NodeId, to: NodeId, kind: u8) -> T {
        self.0.iter().rfind(|rule| rule.0.contains(from, to, kind)).map_or_else(T::default, |r| r.1)
    }
}

/// The faults now in force. They act on a message when it is sent.
#[derive(Clone, Default)]
pub struct LinkFaults {
    /// Each node's side; empty if there is no partition.
    sides: Vec<u32>,
    cuts: Rules<bool>,
    /// Those that a protocol's own settings ask for.
    imposed_cuts: Rules<bool>,
    delays: Rules<Span>,
    drops: Rules<f64>,
    dice: Dice,
    are_any: bool,
}

impl LinkFaults {
    pub(crate) fn new(seed: Seed) -> Self {
        Self { dice: seed.dice("drops"), ..Self::default() }
    }

    pub(crate) fn apply(&mut self, fault: &Fault) {
        match fault {
            Fault::Partition(sides) => self.sides.clone_from(sides),
            Fault::Heal => {
                let imposed_cuts = std::mem::take(&mut self.imposed_cuts);
                *self = Self { dice: self.dice, imposed_cuts, ..Self::default() };
            }
            Fault::Cut(from, to) => self.cuts.add(from, to, ALL_KINDS, true),
            Fault::Delay(from, to, by) => self.delays.add(from, to, ALL_KINDS, *by),
            Fault::Drop { from, to, kinds, share, .. } => self.drops.add(from, to, *kinds, *share),
            Fault::Restore(from, to) => {
                self.cuts.add(from, to, ALL_KINDS, false);
                self.delays.add(from, to, ALL_KINDS, Span::ZERO);
                self.drops.add(from, to, ALL_KINDS, 0.0);
            }
            _ => {}
        }
        self.count();
    }

    pub(crate) fn impose(&mut self, cuts: &[[&[NodeId]; 2]]) {
        self.imposed_cuts = Rules::default();
        cuts.iter().for_each(|[from, to]| self.imposed_cuts.add(from, to, ALL_KINDS, true));
        self.count();
    }

    fn count(&mut self) {
        let cuts = self.sides.len() + self.cuts.0.len() + self.imposed_cuts.0.len();
        self.are_any = cuts + self.delays.0.len() + self.drops.0.len() > 0;
    }

    /// Applies a fault. If that may have ended some losses, it returns the faults before it.
    pub fn replace(&mut self, fault: &Fault) -> Option<Self> {
        let may_end = matches!(
            fault,
            Fault::Heal | Fault::Restore(..) | Fault::Partition(_) | Fault::Drop { .. }
        );
        let are_losses = self.sides.len() + self.cuts.0.len() + self.drops.0.len() > 0;
        let before = (may_end && are_losses).then(|| self.clone());
        self.apply(fault);
        before.filter(|old| {
            old.sides != self.sides || old.cuts != self.cuts || old.drops != self.drops
        })
    }

    /// Whether every link is whole.
    #[inline]
    pub fn are_none(&self) -> bool {
        !self.are_any
    }

    /// Whether a partition or a cut lies between two nodes.
    #[inline]
    pub(crate) fn severs(&self, from: NodeId, to: NodeId) -> bool {
        self.sides.get(from.index()) != self.sides.get(to.index())
            || self.cuts.get(from, to, 0)
            || self.imposed_cuts.get(from, to, 0)
    }

    /// The share of the messages of a kind that is lost.
    pub fn loss(&self, from: NodeId, to: NodeId, kind: u8) -> f64 {
        if self.severs(from, to) { 1.0 } else { self.drops.get(from, to, kind) }
    }

    /// Whether every message of a kind is lost.
    pub fn blocks(&self, from: NodeId, to: NodeId, kind: u8) -> bool {
        self.loss(from, to, kind) >= 1.0
    }

    /// Whether the message with that key is lost.
    #[inline]
    pub(crate) fn loses(&self, key: Key, to: NodeId, kind: u8) -> bool {
        let from = key.origin();
        self.are_any
            && (self.severs(from, to) || self.dice.unit(key) < self.drops.get(from, to, kind))
    }

    /// The same by the sender's stream, which, unlike a key, does not depend on how many nodes
    /// there may be. It draws only if the outcome is in doubt.
    #[inline]
    pub(crate) fn draws_loss(&self, from: NodeId, to: NodeId, kind: u8, rng: &mut Rng) -> bool {
        self.are_any && {
            let share = self.drops.get(from, to, kind);
            self.severs(from, to) || share >= 1.0 || share > 0.0 && rng.chance(share)
        }
    }

    #[inline]
    pub(crate) fn delay(&self, from: NodeId, to: NodeId) -> Span {
        self.delays.get(from, to, 0)
    }
}
