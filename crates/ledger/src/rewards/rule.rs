//! Who earns what from a block of the main chain.

use std::sync::Arc;

use chainsim_engine::{NodeId, Time};
use chainsim_settings::Catalog;

use crate::Money;

/// Pays for each block of the final main chain, in order.
pub trait RewardRule: Send + Sync {
    /// Says who gets what. Fees that it does not pass on are burnt.
    fn pay(&self, block: &PaidBlock<'_>, payroll: &mut Payroll);
}

/// A block of the main chain.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PaidBlock<'a> {
    /// Its height.
    pub height: u64,
    /// When it was made.
    pub time: Time,
    /// Who made it.
    pub maker: NodeId,
    /// The scenario's block reward at this height, after any halvings.
    pub subsidy: Money,
    /// The fees of its transactions.
    pub fees: Money,
    /// The uncles that it cites.
    pub uncles: &'a [PaidUncle],
}

/// An uncle that a block cites.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PaidUncle {
    /// Who made it.
    pub maker: NodeId,
    /// The citing block's height, less its own.
    pub age: u64,
}

impl PaidUncle {
    /// An uncle that is that many heights below the block that cites it.
    pub fn new(maker: NodeId, age: u64) -> Self {
        Self { maker, age }
    }
}

/// What one block pays.
#[derive(Debug, Default)]
pub struct Payroll {
    pub(super) payments: Vec<(NodeId, Money)>,
    pub(super) issued: Money,
    pub(super) fees_left: Money,
}

impl Payroll {
    /// Pays a node in new coins.
    pub fn issue(&mut self, node: NodeId, amount: Money) {
        self.issued += amount;
        self.payments.push((node, amount));
    }

    /// Pays a node from the block's fees.
    ///
    /// # Panics
    /// If that is more than is left of them.
    pub fn pass_fees(&mut self, node: NodeId, amount: Money) {
        assert!(amount <= self.fees_left, "the reward rule passed on more than the block's fees");
        self.fees_left += -amount;
        self.payments.push((node, amount));
    }
}

/// The subsidy and the fees go to the maker, with Ethereum's terms for uncles.
struct Standard;

impl RewardRule for Standard {
    fn pay(&self, block: &PaidBlock<'_>, payroll: &mut Payroll) {
        payroll.issue(block.maker, block.subsidy);
        payroll.pass_fees(block.maker, block.fees);
        for uncle in block.uncles {
            payroll.issue(uncle.maker, block.subsidy.part(8u64.saturating_sub(uncle.age), 8));
            payroll.issue(block.maker, block.subsidy.part(1, 32));
        }
    }
}

/// The reward rules that scenarios can name.
pub struct RewardRules(pub Catalog<Arc<dyn RewardRule>, ()>);

impl Default for RewardRules {
    fn default() -> Self {
        let mut rules = Catalog::<Arc<dyn RewardRule>, ()>::default();
        rules.add("standard", |(), _| Ok(Arc::new(Standard)));
        Self(rules)
    }
}
