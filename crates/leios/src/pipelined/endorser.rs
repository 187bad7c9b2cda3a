//! Making and relaying endorser blocks.

use chainsim_node::engine::Time;
use chainsim_node::network::{Peer, RelayContext};
use chainsim_node::store::Storing;

use super::mempools::shard_of;
use super::{Pipelined, has_tx};
use crate::node::task::Task;
use crate::node::{Cx, Node};
use crate::parameters::Variant;
use crate::seen::{Seen, TaskKind};
use crate::store::{Eb, EbId, IbId, Kind, TxId};

/// With late inclusion, an EB also lists the IBs of this many earlier pipelines.
const LATE_PIPELINES: u64 = 3;

/// Whether the node holds an EB and every IB that it lists.
pub(super) fn has_all_ibs(eb: EbId, cx: &Cx<'_, Pipelined>) -> bool {
    cx.holds(eb.item()) && cx.shared().store[eb].ibs.iter().all(|ib| cx.holds(ib.item()))
}

/// In an EB and its IBs, as far as the node can tell.
pub(super) fn distinct_txs(eb: EbId, cx: &Cx<'_, Pipelined>) -> usize {
    if !cx.holds(eb.item()) {
        return 0;
    }
    let store = &cx.shared().store;
    let mut in_ibs: Vec<TxId> =
        store[eb].ibs.iter().flat_map(|&ib| &store[ib].txs).copied().collect();
    in_ibs.sort_unstable();
    in_ibs.dedup();
    in_ibs.len() + store[eb].txs.len()
}

/// Of EBs that are otherwise equal, that with the highest value is chosen: the lower `vrf` or, with
/// `sim-rs-quirks`, the later producer.
pub(super) fn tie_break(eb: EbId, cx: &Cx<'_, Pipelined>) -> u64 {
    let eb = &cx.shared().store[eb];
    if cx.shared().parameters.sim_rs_quirks { eb.producer.0.into() } else { u64::MAX - eb.vrf }
}

fn listed_ibs(pipeline: u64, cx: &Cx<'_, Pipelined>) -> Vec<IbId> {
    let late = LATE_PIPELINES * u64::from(cx.shared().parameters.pipeline.includes_late_ibs);
    let ibs = cx.shared().store.ibs_of(pipeline.saturating_sub(late), pipeline);
    ibs.filter(|ib| cx.holds(ib.item())).collect()
}

impl<'a> Node<'a, Pipelined> {
    pub(super) fn make_eb(
        &mut self,
        slot: u64,
        pipeline: u64,
        vrf: u64,
        cx: &mut Cx<'a, Pipelined>,
    ) {
        let parameters = cx.shared().parameters;
        cx.observe(Seen::LotteryWon { kind: Kind::Eb, slot, pipeline, index: 0 });
        let (shard, txs) = match parameters.variant.has_ibs() {
            true => (0, Vec::new()),
            false => {
                let shard = shard_of(slot, vrf, parameters);
                (shard, self.take_eb_txs(slot, pipeline, shard, cx))
            }
        };
        let (ibs, ebs) = (listed_ibs(pipeline, cx), self.referenced_ebs(pipeline, cx));
        let bytes = parameters.eb.bytes.of((txs.len() + ibs.len() + ebs.len()) as u64);
        let (producer, store) = (cx.node(), &cx.shared().store);
        let tx_bytes = store.bytes_of(&txs);
        let eb = cx.add(|_| Eb {
            slot,
            pipeline,
            producer,
            vrf,
            shard,
            txs,
            tx_bytes,
            planted: 0,
            ibs,
            ebs,
            bytes,
        });
        Task::own(TaskKind::GenEb, eb).queue(cx);
    }

    /// For Stracciatella.
    fn take_eb_txs(
        &mut self,
        slot: u64,
        pipeline: u64,
        shard: u32,
        cx: &mut Cx<'a, Pipelined>,
    ) -> Vec<TxId> {
        let parameters = cx.shared().parameters;
        if !parameters.tx.are_simulated {
            let filler = Some(parameters.eb.filler_bytes).filter(|&bytes| bytes > 0);
            return filler.map(|bytes| self.invent_tx(bytes, false, cx)).into_iter().collect();
        }
        let (store, mut txs) = (&cx.shared().store, Vec::new());
        if parameters.pipeline.repeats_previous_txs
            && let Some(previous) = store.ebs_of(pipeline - 1).find(|eb| cx.holds(eb.item()))
        {
            txs.extend(store[previous].txs.iter().filter(|&&tx| has_tx(tx, cx)));
            self.rules.mempools.leave_leios(&txs);
        }
        let mut pooled = self.rules.mempools.leios(shard, parameters.tx.shards, store);
        pooled.retain(|&tx| store[tx].born < Time::from_secs(slot));
        txs.extend(self.sampled(pooled, cx));
        let txs = store.fitting(txs, parameters.eb.max_tx_bytes);
        self.rules.mempools.leave_leios(&txs);
        txs
    }

    /// The best certified EB of each pipeline within reach.
    fn referenced_ebs(&self, pipeline: u64, cx: &Cx<'a, Pipelined>) -> Vec<EbId> {
        let (parameters, store) = (cx.shared().parameters, &cx.shared().store);
        let too_recent = match parameters.variant {
            Variant::Short => return Vec::new(),
            Variant::FullWithoutIbs => pipeline,
            _ => pipeline.saturating_sub(2),
        };
        let best_of = |pipeline| {
            let complete = store.ebs_of(pipeline).filter(|&eb| has_all_ibs(eb, cx));
            let certified =
                complete.filter_map(|eb| Some((eb, self.votes.certified(eb, cx.shared())?)));
            let merit =
                |&(eb, weight): &(EbId, u64)| (distinct_txs(eb, cx), weight, tie_break(eb, cx));
            certified.max_by_key(merit).map(|(eb, _)| eb)
        };
        (pipeline.saturating_sub(parameters.pipeline.depth)..too_recent)
            .filter_map(best_of)
            .collect()
    }

    pub(super) fn publish_eb(eb: EbId, cx: &mut Cx<'a, Pipelined>) {
        cx.observe(Seen::Generated { kind: Kind::Eb, id: eb.0 });
        cx.hold(eb.item());
        cx.announce(eb.item(), Peer::NONE);
    }

    pub(super) fn accept_eb(&mut self, eb: EbId, from: Peer, cx: &mut Cx<'a, Pipelined>) {
        if cx.hold(eb.item()) {
            let shared = cx.shared();
            self.rules.mempools.prune(&shared.store[eb].txs, shared.parameters, &shared.store);
            cx.announce(eb.item(), from);
            self.read_eb(eb, cx);
        }
    }
}
