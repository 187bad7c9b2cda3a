//! EIP-1559: a base fee that follows demand, and is burnt. Prices are whole wei.

use chainsim_engine::Rng;
use chainsim_model::{Figures, ratio};
use chainsim_settings::{Amount, Distribution};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Capacity, Money, Offer, Tx, fill};

/// Why transactions wait in a fee market, as a clause that can follow "because".
pub const PRICED_OUT: &str = "demand is above the target, and the base fee prices some out";

const WEI_PER_GWEI: f64 = 1e9;
const WEI_PER_COIN: f64 = 1e18;
/// Prices of up to this many gwei fit in 64 bits.
const MOST_GWEI: f64 = 1e10;

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct MarketChoice {
    #[serde(default, rename = "eip-1559")]
    pub(crate) eip_1559: FeeMarket,
}

/// Ethereum's fee market. Prices are in gwei for a unit of gas, and a coin is 10⁹ gwei.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(inline)]
pub struct FeeMarket {
    /// The most gas in a block.
    gas_limit: Amount,
    /// The limit, as a multiple of the gas that the base fee aims for.
    elasticity: u32,
    /// An empty block lowers the base fee by one part in this many.
    change_denominator: u32,
    /// The base fee of the first block.
    initial_base_fee: Amount,
    /// The most that a sender will pay in all. A transaction waits while the base fee is higher.
    pub(crate) max_fee: Distribution<Amount>,
    /// The most that it will pay to the maker of the block.
    pub(crate) tip: Distribution<Amount>,
}

impl Default for FeeMarket {
    fn default() -> Self {
        Self {
            gas_limit: Amount(60e6),
            elasticity: 2,
            change_denominator: 8,
            initial_base_fee: Amount(1.0),
            max_fee: Distribution::constant(Amount(100.0)),
            tip: Distribution::constant(Amount(1.0)),
        }
    }
}

/// What a sender offers for a unit of gas, in wei.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bid {
    pub(crate) max_fee: u64,
    tip: u64,
}

impl Bid {
    /// None if the base fee prices it out.
    fn paid_tip(self, base_fee: u64) -> Option<u64> {
        Some(self.max_fee.checked_sub(base_fee)?.min(self.tip))
    }
}

/// What the transactions of one block have paid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Receipt {
    base_fee: u64,
    gas_used: u64,
    txs: u64,
    /// In wei: what the maker gets, and the sum of the tips for a unit.
    tips: u128,
    unit_tips: u128,
    /// How many could pay the base fee, and found no room.
    pub left_out: u64,
}

impl Receipt {
    /// What the maker of the block gets.
    pub fn tips(&self) -> Money {
        Money::from_coins(self.tips as f64 / WEI_PER_COIN)
    }

    /// What nobody gets.
    pub fn burnt(&self) -> Money {
        Money::from_coins(self.base_fee as f64 * self.gas_used as f64 / WEI_PER_COIN)
    }

    /// In gwei.
    pub fn base_fee(&self) -> f64 {
        self.base_fee as f64 / WEI_PER_GWEI
    }

    /// What one of its transactions has paid in all, in coins.
    pub(crate) fn fee_of(&self, tx: &Tx) -> f64 {
        let price = self.base_fee + tx.bid.paid_tip(self.base_fee).unwrap_or(0);
        price as f64 * tx.gas_used as f64 / WEI_PER_COIN
    }
}

fn wei(gwei: f64) -> u64 {
    (gwei.min(MOST_GWEI) * WEI_PER_GWEI).round() as u64
}

impl FeeMarket {
    /// The first key that is impossible, and why.
    pub(crate) fn conflict(&self) -> Option<(&'static str, String)> {
        let prices =
            [("initial-base-fee", self.initial_base_fee.0), ("max-fee", self.max_fee.mean())];
        Some(if self.elasticity == 0 {
            ("elasticity", "must be at least 1".into())
        } else if self.change_denominator == 0 {
            ("change-denominator", "must be at least 1".into())
        } else if self.gas_limit() < self.elasticity.into() {
            ("gas-limit", format!("must be at least `elasticity`, {}", self.elasticity))
        } else {
            let (key, _) = prices.into_iter().find(|price| price.1 > MOST_GWEI)?;
            (key, format!("passes the limit of {MOST_GWEI:e} gwei; prices are in gwei, not wei"))
        })
    }

    /// The most gas in a block.
    pub fn gas_limit(&self) -> u64 {
        self.gas_limit.0 as u64
    }

    /// Gives a transaction its bid. Until it is in a block, its fee is the most that it would pay.
    pub(crate) fn bid(&self, tx: &mut Tx, rng: &mut Rng) {
        tx.bid = Bid { max_fee: wei(self.max_fee.sample(rng)), tip: wei(self.tip.sample(rng)) };
        tx.priority = tx.bid.max_fee as f64;
        tx.fee = tx.priority * tx.gas_used as f64 / WEI_PER_COIN;
    }

    /// Genesis has no receipt.
    fn base_fee_after(&self, parent: Option<&Receipt>) -> u64 {
        let Some(&Receipt { base_fee, gas_used, .. }) = parent else {
            return wei(self.initial_base_fee.0);
        };
        let target = self.gas_limit() / u64::from(self.elasticity);
        let change = u128::from(base_fee) * u128::from(gas_used.abs_diff(target))
            / u128::from(target)
            / u128::from(self.change_denominator);
        let change = u64::try_from(change).unwrap_or(u64::MAX);
        if gas_used > target { base_fee.saturating_add(change.max(1)) } else { base_fee - change }
    }

    /// Fills the child of a block: by falling paid tip, and then by the `candidates`' indices, which
    /// must rise with their age. Returns the indices that it takes, in order.
    pub fn fill<'a>(
        &self,
        parent: Option<&Receipt>,
        max_bytes: u64,
        candidates: impl Iterator<Item = u32>,
        tx: impl Fn(u32) -> &'a Tx,
    ) -> (Vec<u32>, Receipt) {
        let mut receipt = Receipt { base_fee: self.base_fee_after(parent), ..Receipt::default() };
        let paid_tip = |index| tx(index).bid.paid_tip(receipt.base_fee);
        let offers =
            Vec::from_iter(candidates.filter_map(|index| Some(Offer::at(paid_tip(index)?, index))));
        let (can_pay, room) = (offers.len(), Capacity { bytes: max_bytes, gas: self.gas_limit() });
        let taken = fill(offers, room, &tx);
        for &index in &taken {
            let (tip, gas) = (u128::from(paid_tip(index).unwrap_or(0)), tx(index).gas_used);
            receipt.gas_used += gas;
            receipt.tips += tip * u128::from(gas);
            receipt.unit_tips += tip;
        }
        receipt.txs = taken.len() as u64;
        receipt.left_out = (can_pay - taken.len()) as u64;
        (taken, receipt)
    }
}

/// The receipts of the main blocks of one period.
#[derive(Default)]
pub struct FeeTally {
    blocks: u64,
    base_fees: u128,
    last_base_fee: Option<u64>,
    gas_used: u128,
    txs: u64,
    unit_tips: u128,
    /// What nobody got.
    pub burnt: Money,
    /// That, and the tips.
    pub fees: Money,
}

impl FeeTally {
    /// Takes the next block.
    pub fn add(&mut self, receipt: &Receipt) {
        self.blocks += 1;
        self.base_fees += u128::from(receipt.base_fee);
        self.last_base_fee = Some(receipt.base_fee);
        self.gas_used += u128::from(receipt.gas_used);
        self.txs += receipt.txs;
        self.unit_tips += receipt.unit_tips;
        self.burnt += receipt.burnt();
        self.fees += receipt.burnt() + receipt.tips();
    }

    /// Adds the four figures that only a market has.
    pub fn add_figures(&self, market: &FeeMarket, figures: &mut Figures) {
        let mean =
            |sum: u128, count| ratio(1, count).map(|share| sum as f64 * share / WEI_PER_GWEI);
        figures.put("base_fee_gwei", mean(self.base_fees, self.blocks));
        figures.put("final_base_fee_gwei", self.last_base_fee.map(|fee| fee as f64 / WEI_PER_GWEI));
        figures.put("tip_gwei", mean(self.unit_tips, self.txs));
        let room = market.gas_limit() as f64 * self.blocks as f64;
        figures.put("block_fullness", self.gas_used as f64 / room);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(base_fee: u64, gas_used: u64) -> u64 {
        FeeMarket::default().base_fee_after(Some(&Receipt {
            base_fee,
            gas_used,
            ..Receipt::default()
        }))
    }

    #[test]
    fn the_base_fee_moves_by_an_eighth_and_sinks_to_seven_wei() {
        assert_eq!([60_000_000, 30_000_000, 0].map(|gas| after(8_000, gas)), [9_000, 8_000, 7_000]);
        assert_eq!((0..400).fold(1_000_000_000, |fee, _| after(fee, 0)), 7);
        assert_eq!(after(7, 30_000_001), 8);
        // The product with the gas passes 64 bits.
        assert_eq!(after(8 << 50, 60_000_000), 9 << 50);
    }

    #[test]
    fn a_block_goes_by_the_tip_that_is_paid() {
        let market = FeeMarket {
            gas_limit: Amount(20.0),
            initial_base_fee: Amount(1e-8),
            ..Default::default()
        };
        let txs = [(9, 9), (11, 9), (50, 2), (14, 9), (50, 2)].map(|(max_fee, tip)| Tx {
            bid: Bid { max_fee, tip },
            gas_used: 10,
            gas_limit: 10,
            ..Tx::default()
        });
        let (taken, receipt) = market.fill(None, 0, 0..5, |index| &txs[index as usize]);
        assert_eq!((taken, receipt.tips, receipt.left_out), (vec![3, 2], 60, 2));
    }
}
