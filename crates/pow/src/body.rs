//! What blocks hold, and what that means for a node whose chain changes.

use chainsim_engine::{NodeId, Rng, Seed, Span};
use chainsim_ledger::{BlockId, Capacity, Money, Offer, Pools, Tx, TxId, TxModel, Workload, fill};
use chainsim_model::Load;
use chainsim_settings::{Bytes, Distribution};

use crate::chain::{Chain, Facts};
use crate::model::PowModel;
use crate::uncles::{Candidates, MAX_AGE, Uncle};

#[derive(Default)]
pub(crate) struct Body {
    /// Only full transactions are listed.
    pub(crate) txs: Vec<TxId>,
    pub(crate) tx_count: u64,
    /// Of the chain that ends here.
    pub(crate) chain_txs: u64,
    /// Light transactions that no block could hold.
    pub(crate) rejected: u64,
    /// Those that its maker had, and found no room for.
    pub(crate) left_out: u64,
    /// Of full transactions, if this block is confirmed.
    pub(crate) load: Load,
    pub(crate) bytes: u64,
    pub(crate) gas: u64,
    pub(crate) fees: Money,
    pub(crate) uncles: Vec<Uncle>,
}

impl Body {
    fn add(&mut self, tx: &Tx) {
        self.tx_count += 1;
        self.bytes += tx.bytes;
        self.gas += tx.gas_used;
        self.fees += Money::from_coins(tx.fee);
    }
}

/// A fresh batch of transactions for each block.
pub(crate) struct Batches<'a> {
    workload: &'a Workload,
    pub(crate) size: usize,
    pub(crate) tx_size: Distribution<Bytes>,
    rng: Rng,
}

/// What bodies are made from.
pub(crate) struct BodySource<'a> {
    capacity: Capacity,
    pub(crate) batches: Option<Batches<'a>>,
    pub(crate) pools: Option<Pools>,
    candidates: Option<Candidates>,
}

impl<'a> BodySource<'a> {
    /// None if blocks are empty.
    pub(crate) fn new(model: &'a PowModel, seed: Seed) -> Option<Box<Self>> {
        let (nodes, rng) = (model.nodes.roster.len(), seed.stream("transactions", 0));
        let batches = model.workload(TxModel::Light).map(|workload| Batches {
            workload,
            size: model.batch_size(workload.rate()),
            tx_size: workload.size(),
            rng,
        });
        let pools = model.workload(TxModel::Full).map(|workload| Pools::new(workload, nodes));
        let candidates = model.settings.uncles().map(|settings| Candidates::new(settings, nodes));
        (batches.is_some() || pools.is_some() || candidates.is_some())
            .then(|| Box::new(Self { capacity: model.capacity(), batches, pools, candidates }))
    }
}

impl Facts {
    pub(crate) fn txs(&self) -> &[TxId] {
        self.body.as_ref().map_or(&[], |body| &body.txs)
    }

    pub(crate) fn uncles(&self) -> &[Uncle] {
        self.body.as_ref().map_or(&[], |body| &body.uncles)
    }

    pub(crate) fn chain_txs(&self) -> u64 {
        self.body.as_ref().map_or(0, |body| body.chain_txs)
    }
}

impl Chain<'_> {
    pub(crate) fn pools(&self) -> Option<&Pools> {
        self.body_source.as_ref()?.pools.as_ref()
    }

    pub(crate) fn pools_mut(&mut self) -> Option<&mut Pools> {
        self.body_source.as_mut()?.pools.as_mut()
    }

    /// The size of a block on the wire.
    pub(crate) fn bytes(&self, block: BlockId) -> u64 {
        self.fixed_bytes + self.facts[block].body.as_ref().map_or(0, |body| body.bytes)
    }

    /// The CPU time to validate a block.
    #[inline]
    pub(crate) fn check_time(&self, block: BlockId) -> Span {
        let (Some(body), Some(workload)) = (&self.facts[block].body, &self.model.workload) else {
            return Span::ZERO;
        };
        workload.check.unwrap_or_default().0 * body.tx_count
    }

    /// The body of a block that a miner builds on its tip.
    #[inline(never)]
    pub(crate) fn make_body(&mut self, miner: NodeId, tip: BlockId) -> Option<Box<Body>> {
        let BodySource { capacity, batches, pools, candidates } =
            self.body_source.as_deref_mut()?;
        let mut body = Body::default();
        if let Some(Batches { workload, size, tx_size, rng }) = batches {
            let batch: Vec<Tx> = (0..*size)
                .map(|_| workload.draw(tx_size, rng))
                .filter(|tx| capacity.holds(tx))
                .collect();
            let offers = batch.iter().zip(0..).map(|(tx, index)| Offer::new(tx, index)).collect();
            let tx = |index: u32| &batch[index as usize];
            fill(offers, *capacity, tx).into_iter().for_each(|index| body.add(tx(index)));
            body.rejected = (*size - batch.len()) as u64;
            body.left_out = batch.len() as u64 - body.tx_count;
        }
        body.chain_txs = self.facts[tip].chain_txs();
        if let Some(pools) = pools {
            let txs = pools.choose(miner, *capacity);
            txs.iter().for_each(|&id| body.add(&pools.get(id).tx));
            body.txs = txs;
            body.left_out = pools.pooled(miner) - body.tx_count;
            let pending = pools.waiting(body.chain_txs + body.tx_count).unwrap_or(body.left_out);
            body.load = Load { generated: pools.next_id().0.into(), pending };
        }
        if let Some(candidates) = candidates {
            let ancestors =
                self.tree.lineage(tip).take(MAX_AGE as usize).map(|block| &self.facts[block]);
            body.uncles = candidates.cite(
                miner,
                self.tree.header(tip).height + 1,
                &ancestors.collect::<Vec<_>>(),
            );
        }
        body.chain_txs += body.tx_count;
        Some(Box::new(body))
    }

    /// A node has a published block that is not on its chain, which ends in `tip`.
    pub(crate) fn pass_over(&mut self, node: NodeId, block: BlockId, tip: BlockId) {
        if let Some(BodySource { candidates: Some(candidates), .. }) =
            self.body_source.as_deref_mut()
        {
            let Facts { origin, parent_origin: parent, .. } = self.facts[block];
            let uncle = Uncle { origin, parent, height: self.tree.header(block).height };
            candidates.remember(node, uncle, self.tree.header(tip).height);
        }
    }

    /// A node has gone from one tip to another. Returns how many transactions its pool evicted.
    #[inline(never)]
    pub(crate) fn switch_bodies(&mut self, node: NodeId, old: BlockId, new: BlockId) -> u64 {
        let fork = self.tree.common_ancestor(old, new);
        let [lost, gained]: [Vec<_>; 2] = [old, new]
            .map(|tip| self.tree.lineage(tip).take_while(|&block| block != fork).collect());
        for &block in lost.iter().rev() {
            if self.is_published(block) {
                self.pass_over(node, block, new);
            }
        }
        let Some(BodySource { pools: Some(pools), .. }) = self.body_source.as_deref_mut() else {
            return 0;
        };
        let txs = |block: &BlockId| self.facts[*block].txs();
        pools.switch(node, lost.iter().flat_map(txs), gained.iter().flat_map(txs))
    }
}
