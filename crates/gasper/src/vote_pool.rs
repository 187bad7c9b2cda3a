//! The votes that a node has heard in this epoch and the one before.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

use crate::block::{Batch, Vote};
use crate::clock::Slot;
use crate::duties::Voter;

struct Entry {
    batch: Batch,
    /// Whether the fork choice has all of it.
    is_counted: bool,
}

#[derive(Default)]
pub(crate) struct VotePool {
    entries: Vec<Entry>,
    /// No entry before this one waits to be counted.
    first_open: usize,
}

impl VotePool {
    fn place(&self, vote: &Vote) -> Option<usize> {
        self.entries.iter().rposition(|entry| entry.batch.vote == *vote)
    }

    /// The voters of an entry, to add to.
    fn reopen(&mut self, place: usize) -> &mut Arc<FixedBitSet> {
        self.first_open = self.first_open.min(place);
        self.entries[place].is_counted = false;
        &mut self.entries[place].batch.voters
    }

    /// The node keeps the very set where it can, so that nodes share it.
    pub(crate) fn add_set(&mut self, vote: Vote, voters: &Arc<FixedBitSet>) {
        let Some(place) = self.place(&vote) else {
            let batch = Batch { vote, voters: voters.clone() };
            return self.entries.push(Entry { batch, is_counted: false });
        };
        let own = &mut self.entries[place].batch.voters;
        if Arc::ptr_eq(own, voters) || own == voters {
            *own = voters.clone();
        } else if own.is_subset(voters) {
            *self.reopen(place) = voters.clone();
        } else if !own.is_superset(voters) {
            Arc::make_mut(self.reopen(place)).union_with(voters);
        }
    }

    /// `all` is how many voters there are.
    pub(crate) fn add_voters(&mut self, vote: Vote, voters: &[u32], all: usize) {
        let place = self.place(&vote).unwrap_or_else(|| {
            self.add_set(vote, &FixedBitSet::with_capacity(all).into());
            self.entries.len() - 1
        });
        let (own, voters) = (&self.entries[place].batch.voters, voters.iter().map(|&v| v as Voter));
        if !voters.clone().all(|voter| own.contains(voter)) {
            Arc::make_mut(self.reopen(place)).extend(voters);
        }
    }

    pub(crate) fn voters(&self, vote: &Vote) -> impl Iterator<Item = Voter> {
        self.place(vote).into_iter().flat_map(|place| self.entries[place].batch.voters.ones())
    }

    pub(crate) fn batches(&self) -> impl Iterator<Item = &Batch> {
        self.entries.iter().map(|entry| &entry.batch)
    }

    /// Offers `count` each batch that has something new, until it says that it has taken it.
    pub(crate) fn count(&mut self, mut count: impl FnMut(&mut Batch) -> bool) {
        let rest = &mut self.entries[self.first_open..];
        for entry in rest.iter_mut().filter(|entry| !entry.is_counted) {
            entry.is_counted = count(&mut entry.batch);
        }
        self.first_open += rest.iter().take_while(|entry| entry.is_counted).count();
    }

    pub(crate) fn forget_before(&mut self, slot: Slot) {
        self.entries.retain(|entry| entry.batch.vote.slot >= slot);
        self.first_open = 0;
    }
}
