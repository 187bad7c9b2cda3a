//! The aggregated trace: cumulative snapshots, in the shape that sim-rs's visualiser reads.

use std::collections::BTreeSet;
use std::mem::take;

use chainsim_node::engine::{NodeId, Span, Time};
use chainsim_node::model::{Name, Roster, Trace};
use serde::{Serialize, Serializer};

use super::events::{Head, ItemName, TxName};
use super::items;
use super::labels::KINDS;
use super::ledger::Ledger;
use crate::parameters::Parameters;
use crate::seen::Seen;
use crate::store::{EbId, IbId, Kind, RbId, Store, TxId};

const INTERVAL: Span = Span::from_millis(250);

/// The visualiser's keys, in its order.
const KEYS: [(&str, Kind); KINDS] =
    [("tx", Kind::Tx), ("ib", Kind::Ib), ("eb", Kind::Eb), ("votes", Kind::Vote), ("pb", Kind::Rb)];

/// A map by kind of item, without the kinds that have nothing to show.
#[derive(Clone, Default, PartialEq)]
struct ByKind<T>([T; KINDS]);

impl<T: Serialize + Default + PartialEq> Serialize for ByKind<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let entries = KEYS.iter().map(|&(key, kind)| (key, &self.0[kind as usize]));
        to.collect_map(entries.filter(|(_, value)| **value != T::default()))
    }
}

#[derive(Clone, Default, PartialEq, Serialize)]
struct Messages {
    count: u64,
    bytes: u64,
}

#[derive(Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Activity {
    bytes_sent: u64,
    bytes_received: u64,
    generated: ByKind<u64>,
    sent: ByKind<Messages>,
    received: ByKind<Messages>,
}

/// A map by name of the nodes that have done anything.
struct ActiveNodes<'a>(&'a Roster, &'a [Activity]);

impl Serialize for ActiveNodes<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let nodes = self.0.names().iter().zip(self.1);
        to.collect_map(nodes.filter(|(_, activity)| **activity != Activity::default()))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Snapshot<'a> {
    progress: f64,
    nodes: ActiveNodes<'a>,
    global: OnChain,
    /// These three hold only what is new since the snapshot before.
    blocks: Vec<RbView>,
    transactions: Vec<TxCounts>,
    last_nodes_updated: Vec<&'a Name>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OnChain {
    praos_tx_on_chain: u64,
    leios_tx_on_chain: u64,
}

/// Transactions by the furthest step that they had taken at a whole second.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct TxCounts {
    timestamp: f64,
    created: u64,
    in_ib: u64,
    in_eb: u64,
    on_chain: u64,
}

#[derive(Serialize)]
struct TxView {
    id: TxName,
    bytes: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RbView {
    slot: u64,
    txs: Vec<TxView>,
    header_bytes: u64,
    cert: Option<CertificateView>,
}

#[derive(Serialize)]
struct CertificateView {
    bytes: u64,
    eb: EbView,
}

#[derive(Serialize)]
struct EbView {
    id: ItemName,
    slot: u64,
    pipeline: u64,
    bytes: u64,
    txs: Vec<TxName>,
    ibs: Vec<IbView>,
    ebs: Vec<EbView>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct IbView {
    id: ItemName,
    slot: u64,
    pipeline: u64,
    header_bytes: u64,
    txs: Vec<TxView>,
}

pub(super) struct Snapshots<'a> {
    parameters: &'a Parameters,
    roster: &'a Roster,
    trace: Trace<'a>,
    next: Time,
    activity: Vec<Activity>,
    is_updated: Vec<bool>,
    new_rbs: Vec<RbId>,
    new_counts: Vec<TxCounts>,
}

impl<'a> Snapshots<'a> {
    pub(super) fn new(parameters: &'a Parameters, roster: &'a Roster, trace: Trace<'a>) -> Self {
        Self {
            parameters,
            roster,
            trace,
            next: Time::ZERO + INTERVAL,
            activity: vec![Activity::default(); roster.len()],
            is_updated: vec![false; roster.len()],
            new_rbs: Vec::new(),
            new_counts: vec![TxCounts::default()],
        }
    }

    pub(super) fn observe(&mut self, node: NodeId, seen: Seen, store: &Store) {
        let activity = &mut self.activity[node.index()];
        let add = |total: &mut u64, messages: &mut Messages, bytes| {
            *total += bytes;
            messages.count += 1;
            messages.bytes += bytes;
        };
        match seen {
            Seen::Generated { kind, id } => {
                activity.generated.0[kind as usize] += 1;
                self.new_rbs.extend((kind == Kind::Rb).then_some(RbId(id)));
            }
            Seen::Sent { kind, bytes, .. } => {
                add(&mut activity.bytes_sent, &mut activity.sent.0[kind as usize], bytes);
            }
            Seen::Received { kind, id, .. } => {
                let bytes = items::bytes(store, kind, id);
                add(&mut activity.bytes_received, &mut activity.received.0[kind as usize], bytes);
            }
            _ => return,
        }
        self.is_updated[node.index()] = true;
    }

    /// Writes the snapshots up to `now`. Each shows what happened before its time.
    pub(super) fn write_due(&mut self, now: Time, ledger: &Ledger, store: &Store) {
        while self.next <= now {
            if self.next.nanos().is_multiple_of(Span::SECOND.nanos()) {
                let [created, in_ib, in_eb, on_chain] = ledger.txs_by_step;
                let timestamp = self.next.secs();
                self.new_counts.push(TxCounts { timestamp, created, in_ib, in_eb, on_chain });
            }
            self.write(self.next, ledger, store);
            self.next += INTERVAL;
        }
    }

    pub(super) fn finish(mut self, end: Time, ledger: &Ledger, store: &Store) {
        self.write_due(end, ledger, store);
        if self.is_updated.contains(&true) {
            self.write(end, ledger, store);
        }
    }

    fn write(&mut self, time: Time, ledger: &Ledger, store: &Store) {
        let blocks = take(&mut self.new_rbs).into_iter().map(|rb| self.rb(rb, store)).collect();
        let updated = self.roster.names().iter().zip(&mut self.is_updated);
        let updated = updated.filter_map(|(name, is_updated)| take(is_updated).then_some(name));
        self.trace.write_record(&Snapshot {
            progress: time.secs(),
            nodes: ActiveNodes(self.roster, &self.activity),
            global: OnChain {
                praos_tx_on_chain: ledger.praos_txs,
                leios_tx_on_chain: ledger.leios_txs,
            },
            blocks,
            transactions: take(&mut self.new_counts),
            last_nodes_updated: updated.collect(),
        });
    }

    fn rb(&self, id: RbId, store: &Store) -> RbView {
        let rb = &store[id];
        RbView {
            slot: rb.slot,
            txs: tx_views(&rb.txs, store),
            header_bytes: self.parameters.rb.header_bytes,
            cert: rb.endorsement.as_ref().map(|endorsement| CertificateView {
                bytes: endorsement.bytes,
                eb: self.eb(endorsement.eb, &mut BTreeSet::new(), store),
            }),
        }
    }

    /// An EB that is `shown` already comes without its contents: the paths through references
    /// multiply with every pipeline.
    fn eb(&self, id: EbId, shown: &mut BTreeSet<EbId>, store: &Store) -> EbView {
        let eb = &store[id];
        let (txs, ibs, ebs): (&[_], &[_], &[_]) =
            if shown.insert(id) { (&eb.txs, &eb.ibs, &eb.ebs) } else { (&[], &[], &[]) };
        EbView {
            id: Head::of(Kind::Eb, id.0, store, self.roster).id,
            slot: eb.slot,
            pipeline: eb.pipeline,
            bytes: eb.bytes,
            txs: txs.iter().map(|&tx| TxName(store[tx].number)).collect(),
            ibs: ibs.iter().map(|&ib| self.ib(ib, store)).collect(),
            ebs: ebs.iter().map(|&eb| self.eb(eb, shown, store)).collect(),
        }
    }

    fn ib(&self, id: IbId, store: &Store) -> IbView {
        let ib = &store[id];
        IbView {
            id: Head::of(Kind::Ib, id.0, store, self.roster).id,
            slot: ib.slot,
            pipeline: ib.pipeline,
            header_bytes: self.parameters.ib.header_bytes,
            txs: tx_views(&ib.txs, store),
        }
    }
}

fn tx_views(txs: &[TxId], store: &Store) -> Vec<TxView> {
    txs.iter().map(|&tx| TxView { id: TxName(store[tx].number), bytes: store[tx].bytes }).collect()
}
