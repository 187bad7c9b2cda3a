//! Choosing between two tips that the fork choice finds equally good.

use chainsim_engine::{NodeId, Rng, Seed};
use chainsim_ledger::{BlockId, BlockTree};

use crate::model::PowModel;
use crate::settings::Ties;

/// For a scenario in which the block that was seen first does not always win.
pub(crate) struct TieBreaker<'a> {
    /// By node: an attacker's `gamma`. Empty if none has one.
    shares: &'a [Option<f64>],
    share_draws: Rng,
    /// By node; empty unless ties are random.
    coins: Vec<Rng>,
}

impl<'a> TieBreaker<'a> {
    pub(crate) fn new(model: &'a PowModel, seed: Seed) -> Option<Self> {
        let is_random = model.settings.ties == Ties::Random;
        (is_random || !model.tie_shares.is_empty()).then(|| Self {
            shares: &model.tie_shares,
            share_draws: seed.stream("ties", 0),
            coins: if is_random { model.members().streams(seed, "coins") } else { Vec::new() },
        })
    }

    /// A miner's given share of a tie holds whichever block came first.
    pub(crate) fn choose(
        &mut self,
        tree: &BlockTree,
        node: NodeId,
        tip: BlockId,
        arrived: BlockId,
    ) -> BlockId {
        let (own, new) = (tree.header(tip), tree.header(arrived));
        let share = |miner: Option<NodeId>| *self.shares.get(miner?.index())?;
        let switches = match (share(new.miner), share(own.miner), self.coins.get_mut(node.index()))
        {
            _ if share(Some(node)).is_some() => false,
            (Some(share), None, _) => self.share_draws.chance(share),
            (None, Some(share), _) => !self.share_draws.chance(share),
            (_, _, None) => false,
            _ if new.height != own.height => new.height < own.height,
            (_, _, Some(coin)) => own.miner != Some(node) && coin.chance(0.5),
        };
        if switches { arrived } else { tip }
    }
}
