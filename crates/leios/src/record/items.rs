//! What all kinds of item have in common, and when each was generated.

use chainsim_node::engine::Time;

use super::by_id::ById;
use super::labels::KINDS;
use crate::store::{BundleId, Eb, EbId, IbId, Kind, RbId, Store, TxId};

pub(super) fn bytes(store: &Store, kind: Kind, id: u32) -> u64 {
    match kind {
        Kind::Tx => store[TxId(id)].bytes.into(),
        Kind::Rb => store[RbId(id)].bytes,
        Kind::Ib => store[IbId(id)].bytes,
        Kind::Eb => store[EbId(id)].bytes,
        Kind::Vote => store[BundleId(id)].bytes,
    }
}

/// The transactions of an EB's IBs, then its own. One may come several times.
pub(super) fn txs_under<'a>(store: &'a Store, eb: &'a Eb) -> impl Iterator<Item = TxId> + 'a {
    eb.ibs.iter().flat_map(|&ib| &store[ib].txs).chain(&eb.txs).copied()
}

/// When blocks and bundles were generated. The store has that for transactions.
#[derive(Default)]
pub(super) struct Births([ById<Option<Time>>; KINDS]);

impl Births {
    pub(super) fn note(&mut self, now: Time, kind: Kind, id: u32, store: &Store) {
        let births = &mut self.0[kind as usize];
        match kind {
            Kind::Tx => {}
            // Namesakes travel as one item, which is as old as the first of them.
            Kind::Vote => {
                let first = *births.at(store[BundleId(id)].namesake.0).get_or_insert(now);
                *births.at(id) = Some(first);
            }
            _ => *births.at(id) = Some(now),
        }
    }

    /// When an item that has been generated was.
    #[inline(always)]
    pub(super) fn of(&self, kind: Kind, id: u32, store: &Store) -> Time {
        match kind {
            Kind::Tx => store[TxId(id)].born,
            _ => self.0[kind as usize].get(id).expect("an item is generated before it is used"),
        }
    }

    /// The generated blocks of a kind.
    pub(super) fn all(&self, kind: Kind) -> impl Iterator<Item = (u32, Time)> + Clone {
        self.0[kind as usize].iter().filter_map(|(id, born)| Some((id, born?)))
    }
}
