//! What a miner puts in its blocks.

use chainsim_node::engine::{NodeId, Rng, Seed};
use chainsim_node::ledger::{BlockId, TxModel};
use chainsim_node::model::Load;

use crate::chain::Chain;
use crate::facts::{Body, Facts, Uncle};
use crate::model::PowModel;
use crate::uncles::{Candidates, MAX_AGE};

/// What one miner makes bodies from, beside its pool.
pub(crate) struct BodySource {
    /// For light transactions.
    rng: Rng,
    candidates: Option<Candidates>,
}

impl BodySource {
    pub(crate) fn new(model: &PowModel, label: u64, seed: Seed) -> Self {
        Self {
            rng: seed.stream("batches", label),
            candidates: model.settings.uncles().map(Candidates::new),
        }
    }

    /// The body of a block that the miner builds on its tip.
    #[inline(never)]
    pub(crate) fn make(&mut self, miner: NodeId, tip: BlockId, chain: &Chain<'_>) -> Box<Body> {
        let (store, capacity, mut body) = (&chain.store, chain.model.capacity(), Body::default());
        if let Some(workload) = chain.model.workload(TxModel::Light) {
            let mut room = capacity;
            workload.draw_batch((chain.batch_size, &chain.tx_size), &mut self.rng, |tx| {
                if room.take(tx) {
                    body.add(tx);
                }
                body.rejected += u64::from(!capacity.holds(tx));
            });
            body.left_out = chain.batch_size as u64 - body.rejected - body.tx_count;
        }
        body.chain_txs = store.facts[tip].chain_txs();
        if let Some(pools) = &store.pools {
            let market = chain.model.environment.fee_market();
            let (txs, receipt) =
                pools.choose(Some(miner), capacity, (market.as_ref(), store.facts[tip].receipt()));
            txs.iter().for_each(|&id| body.add(&pools.get(id).tx));
            body.txs = txs;
            body.fees = receipt.map_or(body.fees, |receipt| receipt.tips());
            body.receipt = receipt;
            body.left_out = pools.pooled(miner) - body.tx_count;
            let pending = pools.waiting(body.chain_txs + body.tx_count).unwrap_or(body.left_out);
            body.load = Load { generated: pools.next_id().0.into(), pending };
        }
        if let Some(candidates) = &self.candidates {
            let ancestors =
                store.tree.lineage(tip).take(MAX_AGE as usize).map(|block| &store.facts[block]);
            body.uncles =
                candidates.cite(store.tree.header(tip).height + 1, &Vec::from_iter(ancestors));
        }
        body.chain_txs += body.tx_count;
        Box::new(body)
    }

    /// The miner has a published block that is not on its chain, which ends in `tip`.
    pub(crate) fn pass_over(
        &mut self,
        block: BlockId,
        tip: BlockId,
        Chain { store, .. }: &Chain<'_>,
    ) {
        if let Some(candidates) = &mut self.candidates {
            let Facts { origin, parent_origin: parent, .. } = store.facts[block];
            let uncle = Uncle { origin, parent, height: store.tree.header(block).height };
            candidates.remember(uncle, store.tree.header(tip).height);
        }
    }
}
