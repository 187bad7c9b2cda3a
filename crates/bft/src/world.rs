//! What all nodes of a run can read.

use std::sync::Arc;

use chainsim_node::voting::{HasLedger, Ledger};

use crate::config::Config;
use crate::model::BftModel;

pub(crate) struct World<'a> {
    pub(crate) model: &'a BftModel,
    pub(crate) ledger: Ledger,
    /// By version, which is also the number of the epoch in which it holds.
    pub(crate) configs: Vec<Arc<Config>>,
    /// Whether anyone wants to know of each message.
    pub(crate) is_watched: bool,
}

impl World<'_> {
    pub(crate) fn latest_config(&self) -> &Config {
        &self.configs[self.configs.len() - 1]
    }
}

impl HasLedger for World<'_> {
    #[inline(always)]
    fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    fn ledger_mut(&mut self) -> &mut Ledger {
        &mut self.ledger
    }
}
