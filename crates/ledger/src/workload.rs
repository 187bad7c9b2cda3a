//! The `transactions` section of a chain that has fees, and drawing transactions from it.

use chainsim_engine::Rng;
use chainsim_settings::{Amount, Bytes, Distribution, Duration, Rate, Result, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How closely transactions are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TxModel {
    /// There are none.
    Off,
    /// Each block chooses from a fresh batch. They have no sender and no latency.
    Light,
    /// Each is made at a node, travels, and waits in pools.
    Full,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Order {
    /// The highest fee first.
    Fee,
    /// The highest fee per byte first.
    FeePerByte,
    /// The highest gas price first.
    GasPrice,
}

/// Gas. The fee is the gas used times its price.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Gas {
    /// The gas that a transaction uses.
    used: Distribution<Amount>,
    /// The most that it may use, which must fit in the block. It is never below `used`.
    limit: Option<Distribution<Amount>>,
    /// Coins for one unit.
    price: Distribution<Amount>,
}

impl Default for Gas {
    fn default() -> Self {
        Self {
            used: Distribution::constant(Amount(21_000.0)),
            limit: None,
            price: Distribution::default(),
        }
    }
}

/// The load of transactions.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Workload {
    /// How closely they are followed.
    pub model: TxModel,
    /// How many are made, on average.
    pub rate: Rate,
    /// The size of each.
    size: Distribution<Bytes>,
    /// The fee of each, whatever its size. By default there is none.
    fee: Option<Distribution<Amount>>,
    /// The price of a byte, in place of `fee`.
    fee_per_byte: Option<Distribution<Amount>>,
    /// Gas, in place of `fee`.
    gas: Option<Gas>,
    /// Which go into a block first. By default, by what the price is given in.
    fill_by: Option<Order>,
    /// The coins that each moves from its sender to its recipient, under `full`.
    pub value: Distribution<Amount>,
    /// Their latency on the direct network, under `full`. By default, the network's.
    pub delay: Option<Distribution<Duration>>,
    /// The most that a node's pool holds, under `full`. It evicts what would go in a block last.
    pub(crate) max_pool_size: Option<Bytes>,
    /// The same, as a count.
    pub(crate) max_pool_txs: Option<u64>,
}

impl Default for Workload {
    fn default() -> Self {
        Self {
            model: TxModel::Full,
            rate: Rate(10.0),
            size: Distribution::constant(Bytes(546.0)),
            fee: None,
            fee_per_byte: None,
            gas: None,
            fill_by: None,
            value: Distribution::default(),
            delay: None,
            max_pool_size: None,
            max_pool_txs: None,
        }
    }
}

/// What decides whether a transaction goes into a block.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Tx {
    /// Its size.
    pub bytes: u64,
    /// The gas that it uses.
    pub gas_used: u64,
    /// The gas that must be free for it.
    pub gas_limit: u64,
    /// In coins.
    pub fee: f64,
    /// Not negative. The higher goes first.
    pub(crate) priority: f64,
}

impl Workload {
    /// Reads the section, if there is one.
    pub fn read(tree: &Value) -> Result<Option<Self>> {
        let Some(section) = tree.get("transactions") else { return Ok(None) };
        let mut workload = match section.text() {
            Some(_) => Self { model: tree.parse_at("transactions")?, ..Self::default() },
            None => tree.parse_at("transactions")?,
        };
        let prices = [
            (workload.fee.is_some(), Order::Fee),
            (workload.fee_per_byte.is_some(), Order::FeePerByte),
            (workload.gas.is_some(), Order::GasPrice),
        ];
        let mut given =
            prices.into_iter().filter_map(|(is_given, order)| is_given.then_some(order));
        let order = *workload.fill_by.get_or_insert(given.clone().next().unwrap_or(Order::Fee));
        if given.nth(1).is_some() {
            Err(tree.error_at("transactions", "give only one of `fee`, `fee-per-byte` and `gas`"))
        } else if order == Order::GasPrice && !workload.has_gas() {
            Err(tree.error_at("transactions.fill-by", "these transactions have no `gas`"))
        } else {
            Ok(Some(workload))
        }
    }

    /// The keys that differ from their defaults and have no effect, each with the reason.
    pub fn idle_keys(&self) -> Vec<(&'static str, &'static str)> {
        let usual = Self::default();
        let has_price = self.fee.is_some() || self.fee_per_byte.is_some() || self.has_gas();
        let for_both = [
            ("transactions.rate", self.rate.0 != usual.rate.0),
            ("transactions.size", self.size != usual.size),
            ("transactions.fee", self.fee.is_some()),
            ("transactions.fee-per-byte", self.fee_per_byte.is_some()),
            ("transactions.gas", self.has_gas()),
        ];
        let for_full = [
            ("transactions.value", self.value != usual.value),
            ("transactions.delay", self.delay.is_some()),
            ("transactions.max-pool-size", self.max_pool_size.is_some()),
            ("transactions.max-pool-txs", self.max_pool_txs.is_some()),
        ];
        let (idle, why) = match self.model {
            TxModel::Off => ([&for_both[..], &for_full].concat(), "`transactions.model` is `off`"),
            TxModel::Light => {
                (for_full.to_vec(), "light transactions have no sender, and wait in no pool")
            }
            TxModel::Full => (Vec::new(), ""),
        };
        let mut keys: Vec<_> =
            idle.into_iter().filter(|key| key.1).map(|key| (key.0, why)).collect();
        if !has_price && self.fill_by != Some(Order::Fee) {
            keys.push(("transactions.fill-by", "these transactions have no price"));
        }
        keys
    }

    /// Whether transactions use gas.
    pub fn has_gas(&self) -> bool {
        self.gas.is_some()
    }

    /// Draws one.
    #[inline]
    pub fn draw(&self, rng: &mut Rng) -> Tx {
        let whole = |amount: f64| (amount + 0.5) as u64;
        let mut tx = Tx { bytes: whole(self.size.sample(rng)), ..Tx::default() };
        // Dividing the fee again would order equal prices by rounding errors.
        let (mut byte_price, mut gas_price) = (None, 0.0);
        if let Some(fee) = &self.fee {
            tx.fee = fee.sample(rng);
        } else if let Some(price) = &self.fee_per_byte {
            tx.fee = *byte_price.insert(price.sample(rng)) * tx.bytes as f64;
        } else if let Some(Gas { used, limit, price }) = &self.gas {
            (tx.gas_used, gas_price) = (whole(used.sample(rng)), price.sample(rng));
            tx.gas_limit = limit.map_or(0, |limit| whole(limit.sample(rng))).max(tx.gas_used);
            tx.fee = gas_price * tx.gas_used as f64;
        }
        tx.priority = match self.fill_by {
            Some(Order::FeePerByte) => byte_price.unwrap_or(tx.fee / tx.bytes.max(1) as f64),
            Some(Order::GasPrice) => gas_price,
            _ => tx.fee,
        };
        tx
    }
}
