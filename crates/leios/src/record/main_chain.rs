//! The longest chain of generated RBs, and the transactions that it confirms.

use std::cmp::Reverse;
use std::mem::replace;

use chainsim_engine::Time;
use chainsim_model::Periods;

use super::by_id::ById;
use super::items::{Births, txs_under};
use super::tally::Tally;
use crate::store::{EbId, Kind, RbId, Store, TxId};

/// A main block, with what it added to the chain, so that a fork can take that back.
struct Link {
    rb: RbId,
    ebs: Vec<EbId>,
    confirmed: Vec<TxId>,
}

#[derive(Default)]
pub(super) struct MainChain {
    links: Vec<Link>,
    heights: ById<u64>,
    has_eb: ById<bool>,
    /// By input.
    is_spent: ById<bool>,
    confirmed: u64,
}

impl MainChain {
    pub(super) fn height(&self) -> u64 {
        self.links.len() as u64
    }

    pub(super) fn confirmed(&self) -> u64 {
        self.confirmed
    }

    pub(super) fn height_of(&self, rb: RbId) -> u64 {
        self.heights.get(rb.0)
    }

    pub(super) fn holds_rb(&self, rb: RbId) -> bool {
        self.links.get(self.height_of(rb) as usize - 1).is_some_and(|link| link.rb == rb)
    }

    /// Each main block, with the transactions that it confirms.
    pub(super) fn blocks(&self) -> impl Iterator<Item = (RbId, &[TxId])> {
        self.links.iter().map(|link| (link.rb, &link.confirmed[..]))
    }

    pub(super) fn ebs(&self) -> impl Iterator<Item = EbId> {
        self.links.iter().flat_map(|link| link.ebs.iter().copied())
    }

    pub(super) fn add(&mut self, rb: RbId, store: &Store) {
        *self.heights.at(rb.0) = store[rb].parent.map_or(0, |parent| self.height_of(parent)) + 1;
        let merit = |rb: RbId| (self.height_of(rb), Reverse(store[rb].vrf));
        if self.links.last().is_some_and(|tip| merit(tip.rb) >= merit(rb)) {
            return;
        }
        let ancestors = std::iter::successors(Some(rb), |&rb| store[rb].parent);
        let branch: Vec<RbId> = ancestors.take_while(|&rb| !self.holds_rb(rb)).collect();
        for link in self.links.split_off(self.height_of(rb) as usize - branch.len()) {
            self.take_back(&link, store);
        }
        for &rb in branch.iter().rev() {
            self.extend(rb, store);
        }
    }

    fn take_back(&mut self, link: &Link, store: &Store) {
        link.ebs.iter().for_each(|eb| *self.has_eb.at(eb.0) = false);
        link.confirmed.iter().for_each(|&tx| *self.is_spent.at(store[tx].input.0) = false);
        self.confirmed -= link.confirmed.len() as u64;
    }

    fn extend(&mut self, rb: RbId, store: &Store) {
        let ebs = store[rb].endorsement.as_ref().map_or_else(Vec::new, |endorsement| {
            store.ebs_under(endorsement.eb, |eb| !replace(self.has_eb.at(eb.0), true))
        });
        // Referenced EBs are older, and so spend first.
        let endorsed = ebs.iter().rev().flat_map(|&eb| txs_under(store, &store[eb]));
        let mut confirmed: Vec<TxId> = (endorsed.chain(store[rb].txs.iter().copied()))
            .filter(|&tx| !replace(self.is_spent.at(store[tx].input.0), true))
            .collect();
        confirmed.shrink_to_fit();
        self.confirmed += confirmed.len() as u64;
        self.links.push(Link { rb, ebs, confirmed });
    }

    /// Counts the chain, once it is final.
    pub(super) fn record(&self, periods: &mut Periods<Tally>, births: &Births, store: &Store) {
        let mut previous = Time::ZERO;
        for (height, link) in (1..).zip(&self.links) {
            let made = births.of(Kind::Rb, link.rb.0, store);
            let gap = made - replace(&mut previous, made);
            periods.record(made, height, |tally| {
                tally.block_gaps.add(gap);
                link.confirmed.iter().for_each(|&tx| tally.latencies.add(made - store[tx].born));
            });
        }
    }
}
