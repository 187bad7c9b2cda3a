//! The certificates that a node of Simplex or Minimmit holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use chainsim_node::voting::{Block, Digest};

use crate::message::Proof;

pub(super) struct Certificates {
    /// The highest block that is known to be final, or else the last of the epoch before.
    pub(super) finalised: Arc<Block>,
    /// The first view after that block. Nothing is kept of earlier views.
    pub(super) first_open: u32,
    notarised: BTreeMap<(u32, Digest), Arc<Block>>,
    /// Runs of nullified views: the first of each, and the view after its last.
    nullified: BTreeMap<u32, u32>,
}

impl Certificates {
    pub(super) fn new(root: &Arc<Block>) -> Self {
        let (notarised, nullified) = Default::default();
        Self { finalised: root.clone(), first_open: 0, notarised, nullified }
    }

    /// The earliest view from which all are nullified up to `view`, which is left out.
    fn nullified_from(&self, view: u32) -> u32 {
        let run = self.nullified.range(..view).next_back().filter(|run| *run.1 >= view);
        run.map_or(view, |run| *run.0)
    }

    pub(super) fn is_new(&self, proof: &Proof) -> bool {
        proof.view() >= self.first_open
            && match proof {
                Proof::Notarisation(block) => {
                    !self.notarised.contains_key(&(block.round, block.digest))
                }
                Proof::Nullification(view) => self.nullified_from(view + 1) > *view,
                Proof::Finalisation(_) => true,
            }
    }

    /// Adds one that [is new](Self::is_new).
    pub(super) fn add(&mut self, proof: &Proof) {
        match proof {
            Proof::Notarisation(block) => {
                self.notarised.insert((block.round, block.digest), block.clone());
            }
            Proof::Nullification(view) => {
                let end = self.nullified.remove(&(view + 1)).unwrap_or(view + 1);
                self.nullified.insert(self.nullified_from(*view), end);
            }
            Proof::Finalisation(block) => {
                self.finalised = block.clone();
                self.first_open = block.round + 1;
                self.notarised = self.notarised.split_off(&(self.first_open, 0));
                self.nullified.retain(|_, end| *end > block.round + 1);
            }
        }
    }

    /// The blocks that a view may extend, highest first. Each is notarised, and every view between
    /// is nullified.
    pub(super) fn parents(&self, view: u32) -> impl Iterator<Item = &Arc<Block>> {
        let from = self.nullified_from(view);
        let notarised = self.notarised.range((from.saturating_sub(1), 0)..(view, 0));
        let finalised = (from <= self.first_open).then_some(&self.finalised);
        notarised.rev().map(|(_, block)| block).chain(finalised)
    }

    /// Those that may help a peer to find or to check the parent of a view.
    pub(super) fn below(&self, view: u32) -> Vec<Proof> {
        let highest = self.notarised.range(..(view, 0)).next_back().map_or(0, |(key, _)| key.0);
        let from = highest.min(self.nullified_from(view).saturating_sub(1));
        let finalised = (self.first_open > 0).then(|| Proof::Finalisation(self.finalised.clone()));
        let notarised = self.notarised.range((from, 0)..(view, 0)).map(|(_, block)| block.clone());
        let from = from.max(self.first_open);
        let nullified = self.nullified.iter().flat_map(|run| from.max(*run.0)..view.min(*run.1));
        let open = notarised.map(Proof::Notarisation).chain(nullified.map(Proof::Nullification));
        finalised.into_iter().chain(open).collect()
    }
}
