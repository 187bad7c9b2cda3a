//! One copy of each block of a chain that forks, and of each transaction.

use std::collections::BTreeMap;

use chainsim_engine::{Context, NodeId, Privileged, Protocol, Seed, Span, Time};
use chainsim_ledger::{BlockId, BlockMap, BlockTree, Fate, Header, Pools, Transfer, TxId};
use chainsim_model::Membership;
use chainsim_network::{CompactBlocks, Item, Peer};

use super::arrivals::Arrivals;
use super::fork_choice::Choice;

const MAX_UNSETTLED_BLOCKS: usize = 4_000_000;
const MAX_OPEN_TXS: usize = 30_000_000;
/// Each open transaction takes two bits at each node.
const MAX_OPEN_TXS_TIMES_NODES: usize = 8_000_000_000;
const MAX_TXS: u32 = 4_000_000_000;

/// What a protocol knows of a block beside its header.
pub trait BlockFacts: Default {
    /// The full transactions that it holds.
    fn txs(&self) -> &[TxId];

    /// When it came to exist.
    fn made_at(&self) -> Time;
}

/// Run-wide state that holds a [`BlockStore`].
pub trait ForkingChain {
    /// What it keeps for each block.
    type Facts: BlockFacts;

    /// That store.
    fn store(&self) -> &BlockStore<Self::Facts>;

    /// The same, for the kit to change.
    fn store_mut(&mut self) -> &mut BlockStore<Self::Facts>;

    /// The size of a block on the wire.
    fn bytes(&self, block: BlockId) -> u64;

    /// The CPU time to validate a block.
    fn check_time(&self, block: BlockId) -> Span;
}

/// The blocks and transactions that are not settled, and how they travel.
pub struct BlockStore<F> {
    /// It has one node more than the run, which gets each block as it is published.
    pub tree: BlockTree,
    /// In step with the tree.
    pub facts: BlockMap<F>,
    /// Each node's pool, if there are full transactions.
    pub pools: Option<Pools>,
    /// The rule that picks a tip.
    pub choice: Choice,
    /// By node: whether it has joined and not left. A crashed node is still a member.
    pub is_member: Vec<bool>,
    /// Whether blocks of different senders may arrive in step. No block is then taken before all
    /// that arrive with it are in.
    pub defers_all: bool,
    /// BlockSim's idealisation: a block's missing ancestors come with it, at no cost.
    pub pulls_parents: bool,
    /// How long a node waits for a block before it asks for it, or asks another peer.
    pub request_timeout: Span,
    /// Compact blocks, if nodes send them.
    pub compact: Option<CompactBlocks>,
    pub(super) arrivals: Arrivals,
    /// Under gossip, by node: the peers that linked to it when they joined. Empty until one has.
    pub(super) late_peers: Vec<Vec<Peer>>,
    /// When the requests that were lost time out.
    pub(super) timeouts: BTreeMap<(NodeId, Item), Time>,
}

impl<F: BlockFacts> BlockStore<F> {
    /// With genesis alone, and no member. Rules may look that far back from a block.
    pub fn new(
        genesis: Header,
        members: &Membership,
        lookback: u64,
        choice: Choice,
        seed: Seed,
    ) -> Self {
        let nodes = members.nodes();
        Self {
            tree: BlockTree::new(genesis, nodes + 1, lookback),
            facts: BlockMap::new(F::default()),
            pools: None,
            choice,
            is_member: vec![false; nodes],
            defers_all: false,
            pulls_parents: false,
            request_timeout: Span::SECOND,
            compact: None,
            arrivals: Arrivals::new(members, seed),
            late_peers: Vec::new(),
            timeouts: BTreeMap::new(),
        }
    }

    /// The nodes that have joined and not left.
    pub fn members(&self) -> impl Iterator<Item = NodeId> {
        NodeId::all(self.is_member.len()).filter(|node| self.is_member[node.index()])
    }

    /// The tree's node that has every published block.
    #[inline(always)]
    pub(super) fn public(&self) -> NodeId {
        NodeId(self.is_member.len() as u32)
    }

    /// The blocks that a node drops, and those that it gains, on its way between two tips. Both
    /// lists start at the tips.
    pub fn switch(&self, old: BlockId, new: BlockId) -> [Vec<BlockId>; 2] {
        let fork = self.tree.common_ancestor(old, new);
        [old, new].map(|tip| self.tree.lineage(tip).take_while(|&block| block != fork).collect())
    }

    /// Drops the blocks that were made before a new root. Returns the transactions whose fate is then
    /// final, apart from those `in_flight`, and drops them too.
    pub fn drop_before(
        &mut self,
        root: BlockId,
        in_flight: Vec<TxId>,
    ) -> Vec<(TxId, Transfer, Fate)> {
        if root != self.tree.root() {
            self.tree.settle(root);
            self.facts.drop_before(root);
        }
        let in_blocks = self.tree.blocks().skip(1).flat_map(|block| self.facts[block].txs());
        let mut retired = Vec::new();
        if let Some(pools) = &mut self.pools {
            let in_use = in_blocks.copied().chain(in_flight);
            pools.retire(in_use, |id, transfer, fate| retired.push((id, *transfer, fate)));
        }
        retired
    }

    /// The limit that it has outgrown, if any.
    pub fn overload(&self) -> Option<String> {
        let max_open = MAX_OPEN_TXS.min(MAX_OPEN_TXS_TIMES_NODES / self.is_member.len());
        match &self.pools {
            _ if self.tree.held() > MAX_UNSETTLED_BLOCKS => {
                Some(format!("the nodes disagree on more than {MAX_UNSETTLED_BLOCKS} blocks"))
            }
            Some(pools) if pools.held() > max_open => Some(format!(
                "{max_open} transactions were made while one waited; lower the rate or cap the pools"
            )),
            Some(pools) if pools.next_id().0 > MAX_TXS => {
                Some(format!("it made more than {MAX_TXS} transactions"))
            }
            _ => None,
        }
    }

    /// The size of a transaction that is not retired.
    pub fn tx_bytes(&self, tx: TxId) -> u64 {
        self.pools.as_ref().map_or(0, |pools| pools.get(tx).tx.bytes)
    }
}

/// What a node can do to the store: add a block, and change what it holds itself.
pub trait Blocks<S: ForkingChain> {
    /// Adds a block that no node has yet. `facts` is called once it is in the tree.
    fn add_block(
        &mut self,
        parent: BlockId,
        header: Header,
        facts: impl FnOnce(&S, BlockId) -> S::Facts,
    ) -> BlockId;

    /// The node has a block and all its ancestors.
    fn learn(&mut self, block: BlockId);

    /// The same for all nodes, which a published block has reached at once.
    fn learn_everywhere(&mut self, block: BlockId);

    /// The node publishes a block.
    fn make_public(&mut self, block: BlockId);

    /// Puts a transaction in the node's pool. Returns how many that evicts.
    fn pool_tx(&mut self, tx: TxId) -> u64;

    /// The node's pool follows a [`switch`](BlockStore::switch). Returns how many that evicts.
    fn switch_pool(&mut self, switch: &[Vec<BlockId>; 2]) -> u64;

    /// The node starts afresh, with an empty pool.
    fn reset_pool(&mut self);
}

impl<P: Protocol<Shared: ForkingChain>> Blocks<P::Shared> for Context<P> {
    #[inline(always)]
    fn add_block(
        &mut self,
        parent: BlockId,
        header: Header,
        facts: impl FnOnce(&P::Shared, BlockId) -> <P::Shared as ForkingChain>::Facts,
    ) -> BlockId {
        let shared = self.shared_mut();
        let block = shared.store_mut().tree.add(parent, header);
        let facts = facts(shared, block);
        shared.store_mut().facts.push(facts)
    }

    #[inline(always)]
    fn learn(&mut self, block: BlockId) {
        let me = self.node();
        match self.is_apart() {
            true => self.shared().store().tree.learn_beside_others(me, block),
            false => self.shared_mut().store_mut().tree.learn(me, block),
        }
    }

    #[inline(always)]
    fn learn_everywhere(&mut self, block: BlockId) {
        self.shared_mut().store_mut().tree.learn_everywhere(block);
    }

    #[inline(always)]
    fn make_public(&mut self, block: BlockId) {
        let store = self.shared_mut().store_mut();
        store.tree.learn(store.public(), block);
    }

    #[inline]
    fn pool_tx(&mut self, tx: TxId) -> u64 {
        let me = self.node();
        self.shared_mut().store_mut().pools.as_mut().map_or(0, |pools| pools.offer(me, tx))
    }

    fn switch_pool(&mut self, [lost, gained]: &[Vec<BlockId>; 2]) -> u64 {
        let me = self.node();
        if self.shared().store().pools.is_none() {
            return 0;
        }
        let BlockStore { pools, facts, .. } = self.shared_mut().store_mut();
        let txs = |block: &BlockId| facts[*block].txs();
        let (lost, gained) = (lost.iter().flat_map(txs), gained.iter().flat_map(txs));
        pools.as_mut().map_or(0, |pools| pools.switch(me, lost, gained))
    }

    fn reset_pool(&mut self) {
        let me = self.node();
        self.shared_mut().store_mut().pools.iter_mut().for_each(|pools| pools.reset(me));
    }
}
