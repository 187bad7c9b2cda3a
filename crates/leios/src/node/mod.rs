//! A node of any variant. It relays transactions and votes, and leaves blocks to its rules.

pub(crate) mod praos;

mod push;
pub(crate) mod votes;

pub(crate) mod task;

use std::marker::PhantomData;

use chainsim_node::engine::{
    Context, Distance, NodeId, Observer, Protocol, Rng, Seed, Simulation, Span, Time, prefetch,
};
use chainsim_node::network::{
    Item, Peer, Receipt, Relay, RelayContext, Relayer, Reply, Topology, Wire,
};
use chainsim_node::store::Storing;

use crate::channels::{Cargo, ENVELOPE_BYTES, TXS_OF_EB};
use crate::lottery::Lottery;
use crate::node::praos::Praos;
use crate::node::task::Task;
use crate::node::votes::Votes;
use crate::parameters::Parameters;
use crate::record::{Recorder, Share};
use crate::seen::{Seen, TaskKind};
use crate::shared::Shared;
use crate::store::chain::Added;
use crate::store::{BundleId, EbId, Endorsement, IbId, Kind, Rb, RbId, Tx, TxId};

pub(crate) type Cx<'a, R> = Context<Node<'a, R>>;

/// What a node is made from.
#[derive(Clone, Copy)]
pub(crate) struct Birth<'a> {
    pub(crate) node: NodeId,
    pub(crate) seed: Seed,
    pub(crate) parameters: &'a Parameters,
    pub(crate) topology: &'a Topology,
    pub(crate) total_stake: u64,
    pub(crate) consumers: usize,
}

impl Birth<'_> {
    pub(crate) fn lottery(&self, purpose: &str) -> Lottery {
        let stake = self.topology.sites[self.node.index()].stake;
        Lottery::new(purpose, self.seed, self.node, stake, self.total_stake)
    }
}

/// What differs between variants. The type holds the state that only its rules need.
pub(crate) trait Rules: Sized + Send + 'static {
    fn new(birth: Birth<'_>) -> Self;

    /// The CPU time of each part of a task on a block.
    fn block_parts(task: Task, shared: &Shared<'_>) -> Vec<Span>;

    fn start_slot<'a>(node: &mut Node<'a, Self>, slot: u64, cx: &mut Cx<'a, Self>);

    /// Draws the lotteries of a slot in which the node is offline, so that later ones are those
    /// of a run with no fault.
    fn miss_slot<'a>(node: &mut Node<'a, Self>, slot: u64, cx: &Cx<'a, Self>);

    /// What nodes do behind the network's back, after each pause.
    fn collude(_sim: &mut Simulation<Node<'_, Self>>) {}

    /// A transaction has been validated or, from no peer, was born here.
    fn take_tx<'a>(node: &mut Node<'a, Self>, tx: TxId, from: Peer, cx: &mut Cx<'a, Self>);

    /// Prefetches what [`Rules::take_tx`] needs.
    fn prefetch_tx(&self, tx: TxId);

    /// Whether the node knows the transactions of an EB to be valid.
    fn has_validated<'a>(node: &Node<'a, Self>, eb: EbId, cx: &Cx<'a, Self>) -> bool;

    /// The chain has spent the inputs of these transactions.
    fn remove_spent<'a>(node: &mut Node<'a, Self>, txs: &[TxId], cx: &mut Cx<'a, Self>);

    /// The chain has dropped these transactions, and their inputs are free.
    fn return_txs<'a>(node: &mut Node<'a, Self>, txs: &[TxId], cx: &mut Cx<'a, Self>);

    /// An RB has joined the chain. The peer that sent the new tip has it already.
    fn offer_rb<'a>(node: &mut Node<'a, Self>, rb: RbId, from: Peer, cx: &mut Cx<'a, Self>);

    /// Whether the node has forgotten an EB, and has no more use for its votes.
    fn has_forgotten(&self, _eb: EbId) -> bool {
        false
    }

    /// A vote bundle is made.
    fn finish_vote<'a>(node: &mut Node<'a, Self>, bundle: BundleId, cx: &mut Cx<'a, Self>) {
        node.votes.publish(bundle, cx);
    }

    /// See [`Relayer::wants`].
    fn wants<'a>(node: &mut Node<'a, Self>, item: Item, from: Peer, cx: &mut Cx<'a, Self>) -> bool;

    /// What a header's sender says about the blocks that it holds.
    fn header_note<'a>(node: &Node<'a, Self>, header: Item, cx: &Cx<'a, Self>) -> u8;

    /// See [`Relayer::give_up`].
    fn give_up<'a>(_node: &mut Node<'a, Self>, _item: Item, _asked: Peer, _cx: &mut Cx<'a, Self>) {}

    /// A block or a header has arrived.
    fn receive<'a>(node: &mut Node<'a, Self>, receipt: Receipt, cx: &mut Cx<'a, Self>);

    /// A task on a block has ended, or a timer has expired.
    fn finish<'a>(node: &mut Node<'a, Self>, task: Task, cx: &mut Cx<'a, Self>);

    /// The CPU time of each part of any task.
    fn parts(task: Task, shared: &Shared<'_>) -> Vec<Span> {
        match task.kind {
            Some(TaskKind::ValTx) => vec![tx_validation(TxId(task.id), shared)],
            Some(TaskKind::GenVote | TaskKind::ValVote) => Votes::parts(task, shared),
            _ => Self::block_parts(task, shared),
        }
    }
}

#[repr(C)]
pub(crate) struct Node<'a, R> {
    pub(crate) praos: Praos,
    pub(crate) rules: R,
    pub(crate) votes: Votes,
    /// For the order in which it samples its mempool.
    shuffle: Rng,
    /// The validations, and the making of RBs, that a crash cut short.
    interrupted: Vec<Task>,
    /// How many transactions it has made up: fillers, and those of an attack.
    invented: u64,
    /// When the RB that it has just begun will be done.
    pub(crate) rb_due: Option<Time>,
    run: PhantomData<&'a ()>,
}

impl<'a, R: Rules> Node<'a, R> {
    pub(crate) fn new(birth: Birth<'_>) -> Self {
        Self {
            rules: R::new(birth),
            praos: Praos::new(birth),
            votes: Votes::new(birth),
            shuffle: birth.seed.stream("mempool-sampling", birth.node.0.into()),
            interrupted: Vec::new(),
            invented: 0,
            rb_due: None,
            run: PhantomData,
        }
    }

    /// Puts a mempool's transactions in the order in which a block takes them.
    pub(crate) fn sampled(&mut self, mut txs: Vec<TxId>, cx: &Cx<'a, R>) -> Vec<TxId> {
        if cx.shared().parameters.mempool.samples_at_random {
            self.shuffle.shuffle(&mut txs);
        }
        txs
    }

    /// The node is back online.
    pub(crate) fn resume(&mut self, cx: &mut Cx<'a, R>) {
        for task in std::mem::take(&mut self.interrupted) {
            if task.kind != Some(TaskKind::GenRb) {
                task.queue(cx);
            } else if !cx.shared().parameters.sim_rs_quirks {
                self.abandon_rb(RbId(task.id), cx);
            }
        }
    }

    /// Queues the making of an RB on the node's tip.
    pub(crate) fn queue_rb(
        &mut self,
        (slot, vrf): (u64, u64),
        txs: Vec<TxId>,
        eb: Option<EbId>,
        endorsement: Option<Endorsement>,
        cx: &mut Cx<'a, R>,
    ) {
        let (producer, Shared { parameters, store, .. }) = (cx.node(), cx.shared());
        let tx_bytes = store.bytes_of(&txs);
        let omits_certificate = parameters.sim_rs_quirks && parameters.variant.is_linear();
        let certificate = endorsement.as_ref().filter(|_| !omits_certificate);
        let rb = store.chained(Rb {
            slot,
            producer,
            vrf,
            parent: self.praos.tip,
            height: 0,
            txs,
            tx_bytes,
            bytes: parameters.rb.header_bytes + tx_bytes + certificate.map_or(0, |c| c.bytes),
            eb,
            endorsement,
            added: Added::default(),
        });
        let rb = cx.add(|_| rb);
        cx.observe(Seen::LotteryWon { kind: Kind::Rb, slot, pipeline: 0, index: 0 });
        let task = Task::own(TaskKind::GenRb, rb);
        self.rb_due = Some(task.queue_parts(&R::parts(task, cx.shared()), cx));
    }

    /// Makes a transaction with a fresh input. Its number comes from this node's own count, and
    /// lies above any that the generator gives.
    pub(crate) fn invent_tx(&mut self, bytes: u64, is_planted: bool, cx: &mut Cx<'a, R>) -> TxId {
        let (me, born, shared) = (cx.node(), cx.now(), cx.shared());
        let first = if shared.parameters.tx.are_simulated { 1 << 40 } else { 0 };
        let number = first + self.invented * shared.topology.sites.len() as u64 + u64::from(me.0);
        self.invented += 1;
        let id = cx.add(|id| Tx {
            bytes: bytes as u32,
            input: TxId(id),
            number,
            input_number: number,
            born,
            shard: 0,
            extra_shards: 0,
            is_planted,
        });
        cx.observe(Seen::Generated { kind: Kind::Tx, id });
        TxId(id)
    }
}

#[inline(always)]
fn tx_validation(tx: TxId, shared: &Shared<'_>) -> Span {
    shared.parameters.tx.validation.of(shared.store[tx].bytes.into())
}

impl<'a, R: Rules> Protocol for Node<'a, R> {
    type Message = Wire;
    type Timer = Task;
    type Network = Relay;
    type Shared = Shared<'a>;
    type Observation = Seen;
    type Observer = Recorder<'a>;

    #[inline(always)]
    fn on_message(&mut self, _: NodeId, wire: Wire, cx: &mut Context<Self>) {
        self.relay(wire, cx);
    }

    #[inline(always)]
    fn on_timer(&mut self, task: Task, cx: &mut Context<Self>) {
        if task.kind == Some(TaskKind::ValTx) {
            let cpu = tx_validation(TxId(task.id), cx.shared());
            cx.observe(Seen::TaskDone { task: TaskKind::ValTx, cpu });
            return R::take_tx(self, TxId(task.id), task.from, cx);
        }
        self.finish_other(task, cx);
    }

    fn on_lost(&mut self, _: NodeId, wire: Wire, cx: &mut Context<Self>) {
        cx.time_out_later(wire);
    }

    /// What the node was making is lost, as are its timers.
    #[cold]
    fn on_missed(&mut self, task: Task) {
        use TaskKind::{GenEb, GenIb, GenVote};
        if !matches!(task.kind, None | Some(GenIb | GenEb | GenVote)) {
            self.interrupted.push(task);
        }
    }

    /// Nearly all are about transactions, and a wrong guess does no harm.
    #[inline(always)]
    fn prefetch_message(wire: &Wire, cx: &Context<Self>) {
        prefetch(cx.shared().store.txs.as_ptr().wrapping_add(wire.item().id as usize));
    }

    #[inline(always)]
    fn prefetch(&self, node: NodeId, task: &Task, distance: Distance, cx: &Context<Self>) {
        let is_vote = task.kind == Some(TaskKind::ValVote);
        let cargo = if is_vote { Cargo::Vote } else { Cargo::Tx };
        cx.network().prefetch_round(node, cargo.item(task.id), distance);
        match distance {
            _ if is_vote => self.votes.prefetch(distance),
            Distance::Far => {
                let first = (&raw const self.praos.tip).cast::<[u8; 64]>();
                for line in 0..4 {
                    prefetch(first.wrapping_add(line));
                }
            }
            Distance::Near => {
                self.rules.prefetch_tx(TxId(task.id));
                prefetch(cx.shared().store.txs.as_ptr().wrapping_add(task.id as usize));
            }
        }
    }
}

impl<'a, R: Rules> Node<'a, R> {
    #[inline(never)]
    fn finish_other(&mut self, task: Task, cx: &mut Cx<'a, R>) {
        if task.kind == Some(TaskKind::ValVote) {
            return self.votes.accept(BundleId(task.id), task.from, &self.rules, cx);
        }
        if let Some(kind) = task.kind {
            let cpu =
                R::parts(task, cx.shared()).into_iter().fold(Span::ZERO, |sum, part| sum + part);
            cx.observe(Seen::TaskDone { task: kind, cpu });
            if kind == TaskKind::ValEb {
                cx.observe(Seen::EbValidated(EbId(task.id)));
            }
        }
        match task.kind {
            Some(TaskKind::GenVote) => R::finish_vote(self, BundleId(task.id), cx),
            _ => R::finish(self, task, cx),
        }
    }

    /// Any holder of an EB can answer a request for its transactions.
    #[inline(never)]
    fn serve_txs(eb: EbId, to: NodeId, cx: &mut Cx<'a, R>) -> Reply {
        let txs = cx.shared().tx_requests.get(to, eb).cloned().unwrap_or_default();
        for &tx in &txs {
            let bytes = cx.shared().store[tx].bytes.into();
            cx.observe(Seen::Sent { kind: Kind::Tx, id: tx.0, to, bytes });
        }
        Reply { bytes: ENVELOPE_BYTES + cx.shared().store.bytes_of(&txs), note: TXS_OF_EB }
    }

    #[inline(never)]
    fn serve_other(&self, item: Item, cx: &Cx<'a, R>) -> Reply {
        let Shared { parameters, store, .. } = cx.shared();
        let (bytes, note) = match Cargo::of(item) {
            Cargo::Tx => (store[TxId(item.id)].bytes.into(), 0),
            Cargo::RbHeader => (parameters.rb.header_bytes, R::header_note(self, item, cx)),
            Cargo::Rb => (store[RbId(item.id)].bytes, 0),
            Cargo::IbHeader => (parameters.ib.header_bytes, R::header_note(self, item, cx)),
            Cargo::Ib => (store[IbId(item.id)].bytes, 0),
            Cargo::Eb => (store[EbId(item.id)].bytes, 0),
            Cargo::Vote => return self.votes.reply(BundleId(item.id), store),
        };
        Reply { bytes, note }
    }

    #[inline(never)]
    fn receive_other(&mut self, receipt: Receipt, cx: &mut Cx<'a, R>) {
        let (Receipt { item, is_first, .. }, cargo) = (receipt, Cargo::of(receipt.item));
        if !cargo.is_header() && (cargo, receipt.note) != (Cargo::Eb, TXS_OF_EB) {
            let from = cx.network().mesh.node_of(receipt.from);
            cx.observe(Seen::Received { kind: cargo.kind(), id: item.id, from, is_first });
        }
        match cargo {
            Cargo::Vote => Votes::validate(receipt, cx),
            _ => R::receive(self, receipt, cx),
        }
    }
}

impl<R: Rules> Relayer for Node<'_, R> {
    type Node = Self;

    #[inline(always)]
    fn wants(&mut self, item: Item, from: Peer, cx: &mut Context<Self>) -> bool {
        R::wants(self, item, from, cx)
    }

    fn give_up(&mut self, item: Item, asked: Peer, cx: &mut Context<Self>) {
        R::give_up(self, item, asked, cx);
    }

    /// A node that looks for an EB's transactions may ask one that lacks the EB.
    fn times_out(item: Item, note: u8) -> bool {
        (Cargo::of(item), note) == (Cargo::Eb, TXS_OF_EB)
    }

    #[inline(always)]
    fn serve(&mut self, item: Item, note: u8, to: Peer, cx: &mut Context<Self>) -> Reply {
        let to = cx.network().mesh.node_of(to);
        if item.channel == Cargo::Tx as u8 {
            let bytes = cx.shared().store[TxId(item.id)].bytes.into();
            cx.observe(Seen::Sent { kind: Kind::Tx, id: item.id, to, bytes });
            return Reply { bytes, note: 0 };
        }
        if note == TXS_OF_EB {
            return Self::serve_txs(EbId(item.id), to, cx);
        }
        let (reply, cargo) = (self.serve_other(item, cx), Cargo::of(item));
        if !cargo.is_header() {
            cx.observe(Seen::Sent { kind: cargo.kind(), id: item.id, to, bytes: reply.bytes });
        }
        reply
    }

    #[inline(always)]
    fn receive(&mut self, receipt: Receipt, cx: &mut Context<Self>) {
        let Receipt { item: Item { id, channel }, from, is_first, .. } = receipt;
        if channel != Cargo::Tx as u8 {
            return self.receive_other(receipt, cx);
        }
        let sender = cx.network().mesh.node_of(from);
        cx.observe(Seen::Received { kind: Kind::Tx, id, from: sender, is_first });
        let task = Task { from, ..Task::own(TaskKind::ValTx, id) };
        task.queue_parts(&[tx_validation(TxId(id), cx.shared())], cx);
    }
}

impl<'a, R: Rules> Observer<Node<'a, R>> for Recorder<'a> {
    type Tally = Share;

    fn start_tally(&self, now: Time) -> Share {
        self.start_share(now)
    }

    #[inline(always)]
    fn tally(share: &mut Share, now: Time, node: NodeId, seen: &Seen, shared: &Shared<'a>) -> bool {
        share.take(now, node, *seen, &shared.store)
    }

    fn add_tally(&mut self, now: Time, share: Share) {
        self.add_share(now, share);
    }

    #[inline(always)]
    fn observe(&mut self, now: Time, node: NodeId, seen: Seen, shared: &Shared<'a>) {
        Recorder::observe(self, now, node, seen, &shared.store);
    }
}

/// The task for a block or header that has arrived.
pub(crate) fn validate<R: Rules>(kind: TaskKind, receipt: Receipt, cx: &mut Cx<'_, R>) {
    Task { id: receipt.item.id, from: receipt.from, note: receipt.note, kind: Some(kind) }
        .queue(cx);
}
