//! Making input blocks, and relaying them: first the header, then the body.

use chainsim_node::engine::Time;
use chainsim_node::network::{Peer, Receipt, RelayContext};
use chainsim_node::store::Storing;

use super::Pipelined;
use super::mempools::shard_of;
use crate::bits::Bits;
use crate::node::task::Task;
use crate::node::{Cx, Node, validate};
use crate::parameters::Variant;
use crate::seen::{Refusal, Seen, TaskKind};
use crate::store::{Ib, IbId, Kind, TxId};

const LATE: usize = 0;
/// The node has both headers of the IB's win; it had them in time for everyone to know.
const EQUIVOCATED: usize = 1;
const KNOWN_EQUIVOCATED: usize = 2;

/// What a node holds against each IB's header.
#[derive(Default)]
pub(super) struct Headers(Bits<3>);

fn equivocates(cx: &Cx<'_, Pipelined>) -> bool {
    cx.shared().topology.sites[cx.node().index()].equivocates
}

impl Headers {
    /// Holds a header, and returns whether it is new.
    fn take(&mut self, ib: IbId, cx: &mut Cx<'_, Pipelined>) -> bool {
        if !cx.hold(ib.header()) {
            return false;
        }
        let (parameters, &Ib { slot, twin, .. }) = (cx.shared().parameters, &cx.shared().store[ib]);
        let after =
            |hops| Time::from_secs(slot) + parameters.header_diffusion * hops + parameters.ib.slack;
        self.0.put(LATE, ib.0, cx.now() > after(2));
        if let Some(twin) = twin.filter(|twin| cx.holds(twin.header()) && !equivocates(cx)) {
            for IbId(id) in [ib, twin] {
                self.0.put(EQUIVOCATED, id, true);
                self.0.put(KNOWN_EQUIVOCATED, id, cx.now() < after(4));
            }
        }
        true
    }

    pub(super) fn fault_of(&self, IbId(id): IbId) -> Option<Refusal> {
        let faults = [(KNOWN_EQUIVOCATED, Refusal::EquivocatedIb), (LATE, Refusal::LateIbHeader)];
        faults.into_iter().find(|&(flag, _)| self.0.get(flag, id)).map(|(_, reason)| reason)
    }

    /// Whether the node would validate the body if it came now.
    pub(super) fn lacks_body(&self, ib: IbId, cx: &Cx<'_, Pipelined>) -> bool {
        cx.holds(ib.header()) && !cx.holds(ib.item()) && !self.0.get(EQUIVOCATED, ib.0)
    }
}

impl<'a> Node<'a, Pipelined> {
    pub(super) fn make_ibs(
        &mut self,
        slot: u64,
        pipeline: u64,
        wins: &[u64],
        cx: &mut Cx<'a, Pipelined>,
    ) {
        let parameters = cx.shared().parameters;
        let copies = 1 + usize::from(equivocates(cx));
        let vrfs = wins.iter().flat_map(|&vrf| std::iter::repeat_n(vrf, copies));
        for (index, vrf) in (0..).zip(vrfs) {
            cx.observe(Seen::LotteryWon { kind: Kind::Ib, slot, pipeline, index });
            let shard = shard_of(slot, vrf, parameters);
            let txs = self.take_ib_txs(shard, cx);
            let (producer, store) = (cx.node(), &cx.shared().store);
            let tx_bytes = store.bytes_of(&txs);
            let body_bytes = match parameters.variant {
                Variant::FullWithTxReferences => parameters.eb.bytes.each * txs.len() as u64,
                _ => tx_bytes,
            };
            let ib = cx.add(|id| Ib {
                slot,
                pipeline,
                producer,
                index,
                vrf,
                shard,
                txs,
                tx_bytes,
                bytes: parameters.ib.header_bytes + body_bytes,
                rb_ref: self.praos.tip,
                twin: (copies == 2).then(|| IbId(if index % 2 == 0 { id + 1 } else { id - 1 })),
            });
            Task::own(TaskKind::GenIb, ib).queue(cx);
        }
    }

    /// Unlike other blocks, an IB skips a transaction that does not fit.
    fn take_ib_txs(&mut self, shard: u32, cx: &mut Cx<'a, Pipelined>) -> Vec<TxId> {
        let parameters = cx.shared().parameters;
        if !parameters.tx.are_simulated {
            return vec![self.invent_tx(parameters.ib.filler_bytes, false, cx)];
        }
        let (store, mut room) = (&cx.shared().store, parameters.ib.max_tx_bytes);
        let mut txs =
            self.sampled(self.rules.mempools.leios(shard, parameters.tx.shards, store), cx);
        txs.retain(|&tx| {
            let left = room.checked_sub(store[tx].bytes.into()).filter(|_| !self.is_spent(tx, cx));
            left.map(|left| room = left).is_some()
        });
        txs.shrink_to_fit();
        self.rules.mempools.leave_leios(&txs);
        txs
    }

    pub(super) fn publish_ib(&mut self, ib: IbId, cx: &mut Cx<'a, Pipelined>) {
        cx.enclose(ib, Some(cx.now()));
        cx.observe(Seen::Generated { kind: Kind::Ib, id: ib.0 });
        self.rules.headers.take(ib, cx);
        cx.hold(ib.item());
        cx.announce(ib.header(), Peer::NONE);
    }

    pub(super) fn receive_ib_header(&mut self, receipt: Receipt, cx: &mut Cx<'a, Pipelined>) {
        if self.rules.headers.take(IbId(receipt.item.id), cx) {
            validate(TaskKind::ValIbHeader, receipt, cx);
        }
    }

    pub(super) fn accept_ib_header(
        &mut self,
        ib: IbId,
        from: Peer,
        has_body: bool,
        cx: &mut Cx<'a, Pipelined>,
    ) {
        cx.announce(ib.header(), from);
        if has_body {
            self.request_ib_or_wait(ib, from, cx);
        }
    }

    pub(super) fn receive_ib(&mut self, receipt: Receipt, cx: &mut Cx<'a, Pipelined>) {
        let ib = IbId(receipt.item.id);
        match self.rules.headers.lacks_body(ib, cx) {
            true => validate(TaskKind::ValIb, receipt, cx),
            false => self.close_ib_request(ib, receipt.from, cx),
        }
    }

    pub(super) fn accept_ib(&mut self, ib: IbId, from: Peer, cx: &mut Cx<'a, Pipelined>) {
        if cx.hold(ib.item()) {
            let shared = cx.shared();
            self.rules.mempools.prune(&shared.store[ib].txs, shared.parameters, &shared.store);
            cx.announce(ib.item(), from);
            self.read_ib(ib, cx);
        }
        self.close_ib_request(ib, from, cx);
    }
}
