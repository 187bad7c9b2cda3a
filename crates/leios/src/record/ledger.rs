//! How far each transaction, IB and EB has come.
//!
//! While the run lasts, the ledger is all that any generated RB holds or endorses, as no fork is
//! settled yet. The trace shows that. The figures count the final main chain alone or, with
//! `sim-rs-quirks`, all RBs, and then an attacker's own transactions too.

use std::mem::replace;

use chainsim_node::engine::Time;

use super::by_id::ById;
use super::events::Loss;
use super::items::txs_under;
use super::tally::{Tallies, Tally};
use crate::store::{Bundle, Eb, EbId, Ib, Rb, Store, TxId};

/// How many stages after its pipeline a block's transactions count as lost.
const IB_LIFETIME: u64 = 5;
const EB_LIFETIME: u64 = 2;

const GENERATED: u8 = 1;
const IN_IB: u8 = 1 << 1;
const IN_EB: u8 = 1 << 2;
const IN_LEDGER: u8 = 1 << 3;
const IN_CERTIFIED_EB: u8 = 1 << 4;
/// Set on an input, when some transaction that spends it is in the ledger.
const SPENT: u8 = 1 << 5;

#[derive(Clone, Copy, Default)]
pub(super) struct TxProgress {
    marks: u8,
    /// How many IBs hold it.
    pub(super) ibs: u16,
    /// The stage at which it is lost unless it gets further.
    due: u32,
}

impl TxProgress {
    fn has(self, marks: u8) -> bool {
        self.marks & marks != 0
    }

    /// Says whether the mark is new.
    fn mark(&mut self, mark: u8) -> bool {
        let marks = self.marks;
        replace(&mut self.marks, marks | mark) & mark == 0
    }

    fn last_until(&mut self, stage: u64) {
        self.due = self.due.max(stage.try_into().unwrap_or(u32::MAX));
    }

    fn furthest(self) -> Option<usize> {
        [GENERATED, IN_IB, IN_EB, IN_LEDGER].iter().rposition(|&step| self.has(step))
    }

    pub(super) fn is_generated(self) -> bool {
        self.has(GENERATED)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct EbProgress {
    /// The weight of the votes generated for it, if there are any.
    pub(super) weight: Option<u64>,
    pub(super) is_in_ledger: bool,
}

/// What one RB brings to the ledger.
#[derive(Default)]
pub(super) struct Entry {
    certificate_bytes: Option<u64>,
    ebs: u64,
    /// Under its endorsement, new or not.
    references: Vec<TxId>,
    leios: Vec<TxId>,
    praos: Vec<TxId>,
    conflicts: u64,
}

impl Entry {
    pub(super) fn count(&self, made: Time, tally: &mut Tally, store: &Store) {
        self.certificate_bytes.into_iter().for_each(|bytes| tally.certificates.add(bytes));
        tally.ebs_in_ledger += self.ebs;
        tally.conflicts += self.conflicts;
        self.references.iter().for_each(|&tx| tally.references.add(store[tx].bytes.into()));
        for (txs, volume) in [(&self.leios, &mut tally.leios), (&self.praos, &mut tally.praos)] {
            for &tx in txs {
                let wait = made - store[tx].born;
                volume.add(store[tx].bytes.into());
                tally.waits_for_ledger.add(wait.nanos());
                tally.ledger_delays.add(wait);
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Ledger {
    counts_planted: bool,
    /// How many transactions have entered in the body of an RB, and through an endorsement.
    pub(super) praos_txs: u64,
    pub(super) leios_txs: u64,
    pub(super) txs: ById<TxProgress>,
    /// By IB: how many EBs reference it.
    pub(super) ebs_of_ib: ById<u64>,
    pub(super) ebs: ById<EbProgress>,
    /// How many transactions are just generated, or at most in an IB, in an EB, in the ledger.
    pub(super) txs_by_step: [u64; 4],
    /// The transactions in IBs and EBs that may still expire.
    at_risk: Vec<TxId>,
}

impl Ledger {
    pub(super) fn new(counts_planted: bool) -> Self {
        Self { counts_planted, ..Self::default() }
    }

    fn counts(&self, tx: TxId, store: &Store) -> bool {
        self.counts_planted || !store.is_planted(tx)
    }

    /// Says whether the transaction takes this step for the first time.
    fn advance(&mut self, tx: TxId, step: u8) -> bool {
        let progress = self.txs.at(tx.0);
        let before = *progress;
        if !progress.mark(step) {
            return false;
        }
        before.furthest().inspect(|&step| self.txs_by_step[step] -= 1);
        progress.furthest().inspect(|&step| self.txs_by_step[step] += 1);
        if progress.has(IN_IB | IN_EB) && !before.has(IN_IB | IN_EB) {
            self.at_risk.push(tx);
        }
        true
    }

    pub(super) fn add_tx(&mut self, tx: TxId) {
        self.advance(tx, GENERATED);
    }

    pub(super) fn add_ib(&mut self, now: Time, ib: &Ib, store: &Store, tallies: &mut Tallies) {
        for &tx in &ib.txs {
            if self.advance(tx, IN_IB) {
                tallies.record(now, |tally| tally.waits_for_ib.add((now - store[tx].born).nanos()));
            }
            let progress = self.txs.at(tx.0);
            progress.ibs = progress.ibs.saturating_add(1);
            if !progress.has(IN_EB) {
                progress.last_until(ib.pipeline + IB_LIFETIME);
            }
        }
        tallies.record(now, |tally| {
            tally.txs_per_ib.add(ib.txs.len() as u64);
            tally.empty_ibs += u64::from(ib.txs.is_empty());
        });
    }

    pub(super) fn add_eb(&mut self, now: Time, eb: &Eb, store: &Store, tallies: &mut Tallies) {
        for tx in txs_under(store, eb) {
            if self.advance(tx, IN_EB) && self.counts(tx, store) {
                self.txs.at(tx.0).due = 0;
                let wait = now - store[tx].born;
                tallies.record(now, |tally| tally.waits_for_eb.add(wait.nanos()));
                tallies.periods.whole_mut().eb_delays.add(wait);
            }
            self.txs.at(tx.0).last_until(eb.pipeline + EB_LIFETIME);
        }
        let mut new_ibs = 0;
        for ib in &eb.ibs {
            let references = self.ebs_of_ib.at(ib.0);
            new_ibs += u64::from(*references == 0);
            *references += 1;
        }
        let is_empty = eb.txs.is_empty() && eb.ibs.is_empty() && eb.ebs.is_empty();
        tallies.record(now, |tally| {
            tally.txs_per_eb.add(eb.txs.len() as u64);
            tally.ibs_per_eb.add(eb.ibs.len() as u64);
            tally.ebs_per_eb.add(eb.ebs.len() as u64);
            tally.empty_ebs += u64::from(is_empty);
            tally.ibs_in_eb += new_ibs;
        });
    }

    /// Returns how many EBs the bundle takes to the quorum.
    pub(super) fn add_votes(&mut self, bundle: &Bundle, quorum: u64, store: &Store) -> u64 {
        let mut certified = 0;
        for &(eb, weight) in &bundle.votes {
            let total = &mut self.ebs.at(eb.0).weight;
            let before = total.replace(total.unwrap_or(0).saturating_add(weight));
            if before < Some(quorum) && *total >= Some(quorum) {
                certified += 1;
                for tx in txs_under(store, &store[eb]) {
                    self.txs.at(tx.0).mark(IN_CERTIFIED_EB);
                }
            }
        }
        certified
    }

    pub(super) fn add_rb(&mut self, rb: &Rb, store: &Store) -> Entry {
        let mut entry = Entry::default();
        if let Some(endorsement) = &rb.endorsement {
            let enter = |eb: EbId| !replace(&mut self.ebs.at(eb.0).is_in_ledger, true);
            let ebs = store.ebs_under(endorsement.eb, enter);
            entry.certificate_bytes = Some(endorsement.bytes);
            entry.ebs = ebs.len() as u64;
            for tx in ebs.iter().flat_map(|&eb| txs_under(store, &store[eb])) {
                entry.references.extend(self.counts(tx, store).then_some(tx));
                entry.leios.extend(self.enter(tx, &mut entry.conflicts, store));
            }
        }
        for &tx in &rb.txs {
            entry.praos.extend(self.enter(tx, &mut entry.conflicts, store));
        }
        self.leios_txs += entry.leios.len() as u64;
        self.praos_txs += entry.praos.len() as u64;
        entry
    }

    /// Returns the transaction if it is new to the ledger, and counts.
    fn enter(&mut self, tx: TxId, conflicts: &mut u64, store: &Store) -> Option<TxId> {
        if !self.advance(tx, IN_LEDGER) || !self.counts(tx, store) {
            return None;
        }
        *conflicts += u64::from(!self.txs.at(store[tx].input.0).mark(SPENT));
        Some(tx)
    }

    /// Takes all RBs out again, so that those of the final main chain can be added.
    pub(super) fn remove_rbs(&mut self) {
        self.txs_by_step = [0; 4];
        for progress in self.txs.values_mut() {
            progress.marks &= !(IN_LEDGER | SPENT);
            progress.furthest().inspect(|&step| self.txs_by_step[step] += 1);
        }
        self.ebs.values_mut().for_each(|eb| eb.is_in_ledger = false);
        self.praos_txs = 0;
        self.leios_txs = 0;
    }

    /// The transactions that are given up at the start of a stage, each only once.
    pub(super) fn expire(&mut self, stage: u64, store: &Store) -> Vec<(TxId, Loss)> {
        let mut lost = Vec::new();
        self.at_risk.retain(|&tx| {
            let progress = self.txs.get(tx.0);
            let is_safe = progress.has(IN_LEDGER | IN_CERTIFIED_EB);
            let is_due = u64::from(progress.due) <= stage;
            if is_due && !is_safe {
                lost.push((
                    tx,
                    if progress.has(IN_EB) { Loss::EBExpired } else { Loss::IBExpired },
                ));
            }
            !is_due && !is_safe
        });
        lost.sort_unstable_by_key(|&(tx, _)| store[tx].number);
        lost
    }
}
