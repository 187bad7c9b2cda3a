//! Whether the chain keeps up with its transactions and, if not, why.

use chainsim_node::engine::Time;
use chainsim_node::ledger::{FeeMarket, TxModel, backlog_cause};
use chainsim_node::model::{Backlog, Finding, Load};

use super::figures::Tally;
use crate::facts::Body;
use crate::model::PowModel;

pub(super) struct Congestion {
    is_light: bool,
    market: Option<FeeMarket>,
    backlog: Backlog,
    /// As of the latest main block. A light transaction that misses its block waits for ever.
    load: Load,
    /// Main blocks that left out transactions for lack of room.
    full_blocks: u64,
}

impl Congestion {
    /// None if there are no transactions.
    pub(super) fn new(model: &PowModel) -> Option<Self> {
        model.has_txs().then(|| Self {
            is_light: model.workload(TxModel::Light).is_some(),
            market: model.environment.fee_market(),
            backlog: Backlog::default(),
            load: Load::default(),
            full_blocks: 0,
        })
    }

    /// Takes the next block of the main chain.
    pub(super) fn add_block(&mut self, time: Time, body: &Body) {
        if self.is_light {
            self.load.generated += body.tx_count + body.left_out + body.rejected;
            self.load.pending += body.left_out;
        } else {
            self.load = body.load;
        }
        self.full_blocks += u64::from(body.left_out > 0);
        self.backlog.sample(time, self.load);
    }

    pub(super) fn finding(
        &self,
        end: Time,
        whole: &Tally,
        saturation: Option<String>,
    ) -> Option<Finding> {
        let load = match self.is_light {
            true => self.load,
            false => whole.common.load(),
        };
        let (full, blocks) = (self.full_blocks, whole.gaps.count());
        self.backlog.finding(end, load, whole.latency.mean_secs(), || {
            let cause = backlog_cause(self.market, [full, blocks], saturation);
            let is_lost = self.is_light && full > 0;
            cause + if is_lost { ", and a light transaction is offered only once" } else { "" }
        })
    }
}
