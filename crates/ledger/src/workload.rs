//! The `transactions` section.

use chainsim_engine::Rng;
use chainsim_model::{Assignment, Conditions, Input, MAX_RATE, Roster};
use chainsim_settings::{
    Amount, Bytes, DateOrder, Distribution, Duration, InputFile, Rate, Result, Shorthand, Value,
};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::fee_market::{Bid, FeeMarket, MarketChoice};
use crate::{LoadChange, Recorded, Submission, recorded};

/// For [`Workload::idle_keys`], in a family with no fees.
pub const KEYS_OF_FEES: (&[&str], &str) = (
    &["fee", "fee-per-byte", "gas", "value", "delay"],
    "this protocol has no such fees or payments",
);
/// The most transactions that wait in a fee market, unless the scenario says otherwise.
const USUAL_MARKET_POOL: u64 = 6_000;
const MARKET: &str = "transactions.fee-market.eip-1559";

/// The keys that a file of transactions stands in place of.
const GENERATING_KEYS: [&str; 4] = ["rate", "arrivals", "size", "base-size"];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Arrivals {
    /// At random times.
    Poisson,
    /// At equal gaps.
    Even,
    /// Each second's together, at the whole second.
    Burst,
}

/// Where transactions wait for a vote.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Pooling {
    /// Its creator has a transaction at once, and each other node one link delay later.
    Local,
    /// All nodes have it one link delay after it is sent.
    Shared,
}

/// The load that a family's users expect of keys that they leave out.
#[derive(Clone, Copy)]
pub struct UsualLoad {
    /// Transactions a second.
    pub rate: f64,
    /// Their sizes.
    pub size: Distribution<Bytes>,
}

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

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
enum MarketName {
    #[serde(rename = "eip-1559")]
    Eip1559,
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
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Workload {
    /// How closely they are followed.
    pub model: TxModel,
    /// How many are made, on average. By default 10 a second, or 50 for the vote-based protocols.
    rate: Option<Rate>,
    /// How they are spread in time.
    pub(crate) arrivals: Arrivals,
    /// The size of each. By default 546 B, or exponential about 4 kB for the vote-based protocols.
    size: Option<Distribution<Bytes>>,
    /// Added to each size.
    base_size: Bytes,
    /// CPU time for each, at each node that validates it.
    pub check: Option<Duration>,
    /// A recorded workload, as JSON or CSV. It stands in place of the rate and the sizes.
    file: Option<InputFile>,
    /// What comes first in its dates, such as 03/04/2021, if no day above 12 shows it.
    dates: Option<DateOrder>,
    /// Where they wait, in the vote-based protocols.
    pub pool: Pooling,
    /// The fee of each, whatever its size. By default there is none.
    fee: Option<Distribution<Amount>>,
    /// The price of a byte, in place of `fee`.
    fee_per_byte: Option<Distribution<Amount>>,
    /// Gas, in place of `fee`.
    gas: Option<Gas>,
    /// A base fee that follows demand, in place of the other prices.
    fee_market: Option<Shorthand<MarketName, MarketChoice>>,
    /// Which go into a block first. By default, by what the price is given in.
    fill_by: Option<Order>,
    /// The coins that each moves from its sender to its recipient, under `full`.
    pub value: Distribution<Amount>,
    /// Their latency on the direct network, under `full`. By default, the network's.
    pub delay: Option<Distribution<Duration>>,
    /// The most that a node's pool holds. It gives up what would go in a block last.
    pub max_pool_size: Option<Bytes>,
    /// The same, as a count. In a fee market it is 6000 by default.
    pub max_pool_txs: Option<u64>,
    /// What a file holds.
    #[serde(skip)]
    pub recorded: Option<std::sync::Arc<[Submission]>>,
}

impl Default for Workload {
    fn default() -> Self {
        Self {
            model: TxModel::Full,
            rate: None,
            arrivals: Arrivals::Poisson,
            size: None,
            base_size: Bytes(0.0),
            check: None,
            file: None,
            dates: None,
            pool: Pooling::Local,
            fee: None,
            fee_per_byte: None,
            gas: None,
            fee_market: None,
            fill_by: None,
            value: Distribution::default(),
            delay: None,
            max_pool_size: None,
            max_pool_txs: None,
            recorded: None,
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
    pub(crate) bid: Bid,
}

impl Default for UsualLoad {
    fn default() -> Self {
        Self { rate: 10.0, size: Distribution::constant(Bytes(546.0)) }
    }
}

impl Workload {
    /// The paths of the section that may change during a run.
    pub const CHANGEABLE: [&str; 4] = [
        "transactions.rate",
        "transactions.size",
        "transactions.fee-market.eip-1559.max-fee",
        "transactions.fee-market.eip-1559.tip",
    ];

    /// Whether a scenario asks for transactions.
    pub fn is_given(Input { tree, plan, .. }: Input<'_>) -> bool {
        let Conditions { workload, file, .. } = &plan.conditions;
        tree.get("transactions").is_some() || workload.is_some() || file.is_some()
    }

    /// Reads the section, or the defaults if there is none.
    pub fn read(
        Input { tree, plan, .. }: Input<'_>,
        roster: &Roster,
        usual: UsualLoad,
    ) -> Result<Self> {
        let mut workload = match tree.get("transactions").and_then(Value::text) {
            Some(_) => Self { model: tree.parse_at("transactions")?, ..Self::default() },
            None => tree.parse_at("transactions")?,
        };
        let rate = *workload.rate.get_or_insert(Rate(usual.rate));
        workload.size.get_or_insert(usual.size);
        let prices = [
            (workload.fee.is_some(), Order::Fee),
            (workload.fee_per_byte.is_some(), Order::FeePerByte),
            (workload.gas.is_some(), Order::GasPrice),
        ];
        let mut given =
            prices.into_iter().filter_map(|(is_given, order)| is_given.then_some(order));
        let order = workload.fill_by.or(given.clone().next()).unwrap_or(Order::Fee);
        match workload.fee_market() {
            Some(market) => workload.open_market(market, tree)?,
            None => workload.fill_by = Some(order),
        }
        if given.nth(1).is_some() {
            return Err(
                tree.error_at("transactions", "give only one of `fee`, `fee-per-byte` and `gas`")
            );
        } else if order == Order::GasPrice && !workload.has_gas() {
            return Err(tree.error_at("transactions.fill-by", "these transactions have no `gas`"));
        }
        check_rate(rate).map_err(|cause| tree.error_at("transactions.rate", cause))?;
        if let Some(txs) = recorded::read(tree)? {
            workload.play(
                Recorded::resolve(&txs, roster)?,
                tree,
                plan.conditions.workload.is_some(),
            )?;
        }
        Ok(workload)
    }

    /// Refuses what does not go with a fee market, and fills in its defaults.
    fn open_market(&mut self, eip_1559: FeeMarket, tree: &Value) -> Result<()> {
        let gas = *self.gas.get_or_insert_default();
        let other_prices = [
            ("fee", self.fee.is_some()),
            ("fee-per-byte", self.fee_per_byte.is_some()),
            ("gas.price", gas.price != Gas::default().price),
            ("fill-by", self.fill_by.is_some()),
        ];
        if let Some((key, _)) = other_prices.into_iter().find(|price| price.1) {
            let cause = "`fee-market` sets the prices and the order; give one of the two";
            return Err(tree.error_at(&format!("transactions.{key}"), cause));
        } else if let Some((key, cause)) = eip_1559.conflict() {
            return Err(tree.error_at(&format!("{MARKET}.{key}"), cause));
        } else if self.model != TxModel::Full {
            let cause = "a fee market needs transactions that wait, so it must be `full`";
            return Err(tree.error_at("transactions.model", cause));
        }
        self.fee_market = Some(Shorthand::Long(MarketChoice { eip_1559 }));
        self.max_pool_txs.get_or_insert(USUAL_MARKET_POOL);
        Ok(())
    }

    /// The fee market, if there is one.
    pub fn fee_market(&self) -> Option<FeeMarket> {
        self.fee_market.map(|given| match given {
            Shorthand::Short(_) => FeeMarket::default(),
            Shorthand::Long(choice) => choice.eip_1559,
        })
    }

    pub(crate) fn change_bids(&mut self, change: LoadChange) {
        match (&mut self.fee_market, change) {
            (Some(Shorthand::Long(choice)), LoadChange::MaxFee(law)) => {
                choice.eip_1559.max_fee = law
            }
            (Some(Shorthand::Long(choice)), LoadChange::Tip(law)) => choice.eip_1559.tip = law,
            _ => {}
        }
    }

    /// Takes the transactions of a file in place of drawn ones.
    pub fn play(&mut self, txs: Vec<Submission>, tree: &Value, drifts: bool) -> Result<()> {
        let is_given = |key: &&str| tree.get(&format!("transactions.{key}")).is_some();
        let cause = if self.recorded.replace(txs.into()).is_some() {
            "`conditions.file` already holds the transactions"
        } else if drifts || GENERATING_KEYS.iter().any(is_given) {
            "they come from a file, so their rate, arrivals and size cannot be set"
        } else if self.model == TxModel::Light {
            "they come from a file, so their `model` must be `full`"
        } else {
            return Ok(());
        };
        Err(tree.error_at("transactions", cause))
    }

    /// Has a run end with the last transaction of a file, unless it has such a stop.
    pub fn fill_in(tree: &mut Value) -> Result<()> {
        if tree.get("stop.transactions").is_none()
            && let Some(txs) = recorded::read(tree)?
        {
            let count = Value::scalar(txs.len().to_string(), tree.place().clone());
            tree.set("stop.transactions", count)?;
        }
        Ok(())
    }

    /// Reads an assignment to one of [`Self::CHANGEABLE`]; `None` for others.
    pub fn read_change(&self, assignment: &Assignment) -> Result<Option<LoadChange>> {
        Ok(Some(match assignment.pattern {
            pattern if !Self::CHANGEABLE.contains(&pattern) => return Ok(None),
            pattern if pattern.starts_with(MARKET) && self.fee_market.is_none() => {
                return Err(assignment.error("the scenario has no `fee-market`"));
            }
            pattern if pattern.ends_with(".max-fee") => LoadChange::MaxFee(assignment.parse()?),
            pattern if pattern.ends_with(".tip") => LoadChange::Tip(assignment.parse()?),
            _ if self.recorded.is_some() => {
                return Err(assignment.error("the transactions come from a file"));
            }
            "transactions.size" => LoadChange::Size(assignment.parse()?),
            _ => {
                LoadChange::Rate(check_rate(assignment.parse()?).map_err(|e| assignment.error(e))?)
            }
        }))
    }

    /// The schema of the section.
    pub fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Shorthand<TxModel, Self>>()
    }

    /// The section with defaults filled in.
    pub fn resolved(&self) -> Json {
        let mut section = json!(self);
        if self.recorded.is_some() {
            GENERATING_KEYS.iter().for_each(|key| section[key] = Json::Null);
        }
        section
    }

    /// How many are made, on average, at the start.
    pub fn rate(&self) -> Rate {
        self.rate.filter(|_| self.model != TxModel::Off).unwrap_or(Rate(0.0))
    }

    /// The size of each, at the start.
    pub fn size(&self) -> Distribution<Bytes> {
        self.size.unwrap_or_default()
    }

    /// The size of each, if all have the same.
    pub fn constant_bytes(&self) -> Option<u64> {
        self.size()
            .as_constant()
            .filter(|_| self.recorded.is_none())
            .map(|size| self.whole_bytes(size.0))
    }

    /// Whether pools have a limit.
    pub fn has_cap(&self) -> bool {
        self.max_pool_size.is_some() || self.max_pool_txs.is_some()
    }

    /// Those of some keys that differ from their defaults.
    pub fn changed_keys(&self, keys: &[&str], usual: UsualLoad) -> Vec<String> {
        let (rate, size) = (Some(Rate(usual.rate)), Some(usual.size));
        let usual = json!(Self { rate, size, fill_by: self.fill_by, ..Self::default() });
        let given = json!(self);
        let changed = keys.iter().filter(|key| given[key] != usual[key]);
        changed.map(|key| format!("transactions.{key}")).collect()
    }

    /// The keys that differ from their defaults and have no effect, each with the reason.
    /// `unread` has those that the family never reads, with its reason.
    pub fn idle_keys(
        &self,
        usual: UsualLoad,
        unread: (&[&str], &'static str),
    ) -> Vec<(String, &'static str)> {
        let for_both = ["rate", "size", "base-size", "check", "fee", "fee-per-byte", "gas"];
        let for_full = ["arrivals", "value", "delay", "max-pool-size", "max-pool-txs"];
        let all = [&for_both[..], &for_full].concat();
        let by_model = match self.model {
            TxModel::Off => (&all[..], "`transactions.model` is `off`"),
            TxModel::Light => {
                (&for_full[..], "light transactions have no sender, and wait in no pool")
            }
            TxModel::Full => (&[][..], ""),
        };
        let with_reason =
            |(keys, why)| self.changed_keys(keys, usual).into_iter().map(move |key| (key, why));
        let mut keys: Vec<_> = [by_model, unread].into_iter().flat_map(with_reason).collect();
        keys.retain(|(key, _)| self.fee_market.is_none() || key != "transactions.gas");
        let has_price = self.fee.is_some() || self.fee_per_byte.is_some() || self.has_gas();
        if !has_price && self.fill_by != Some(Order::Fee) {
            keys.push(("transactions.fill-by".into(), "these transactions have no price"));
        }
        keys
    }

    /// For a family that follows each transaction, and has no fees.
    pub fn refuse_light(&self, tree: &Value) -> Result<()> {
        match self.model {
            TxModel::Light => {
                Err(tree.error_at("transactions", "only `pow` has `light` transactions"))
            }
            _ => Ok(()),
        }
    }

    /// Whether transactions use gas.
    pub fn has_gas(&self) -> bool {
        self.gas.is_some()
    }

    #[inline]
    pub(crate) fn whole_bytes(&self, drawn: f64) -> u64 {
        (self.base_size.0 + drawn + 0.5) as u64
    }

    /// Draws a batch of light transactions, and offers them in the order in which a block takes them.
    #[inline]
    pub fn draw_batch(
        &self,
        (count, size): (usize, &Distribution<Bytes>),
        rng: &mut Rng,
        mut offer: impl FnMut(&Tx),
    ) {
        let bytes = |rng: &mut Rng| self.whole_bytes(size.sample(rng));
        let ordering_price = match self.fill_by {
            Some(Order::FeePerByte) => self.fee_per_byte,
            Some(Order::GasPrice) => self.gas.map(|gas| gas.price),
            _ => self.fee,
        };
        if let Some(law) = ordering_price {
            // All else is independent of that price, so it can be drawn in the price's order.
            for &price in law.sample_sorted(count, rng).iter().rev() {
                offer(&self.at_price(bytes(rng), rng, |_, _| price));
            }
        } else {
            let mut batch = Vec::from_iter((0..count).map(|_| self.price(bytes(rng), rng)));
            batch.sort_by(|one, other| other.priority.total_cmp(&one.priority));
            batch.iter().for_each(offer);
        }
    }

    /// Draws what one of that size pays.
    #[inline]
    pub fn price(&self, bytes: u64, rng: &mut Rng) -> Tx {
        self.at_price(bytes, rng, Distribution::sample)
    }

    #[inline(always)]
    fn at_price(
        &self,
        bytes: u64,
        rng: &mut Rng,
        draw: impl FnOnce(&Distribution<Amount>, &mut Rng) -> f64,
    ) -> Tx {
        let whole = |amount: f64| (amount + 0.5) as u64;
        let mut tx = Tx { bytes, ..Tx::default() };
        // Dividing the fee again would order equal prices by rounding errors.
        let (mut byte_price, mut gas_price) = (None, 0.0);
        if let Some(fee) = &self.fee {
            tx.fee = draw(fee, rng);
        } else if let Some(price) = &self.fee_per_byte {
            tx.fee = *byte_price.insert(draw(price, rng)) * tx.bytes as f64;
        } else if let Some(Gas { used, limit, price }) = &self.gas {
            (tx.gas_used, gas_price) = (whole(used.sample(rng)), draw(price, rng));
            tx.gas_limit = limit.map_or(0, |limit| whole(limit.sample(rng))).max(tx.gas_used);
            tx.fee = gas_price * tx.gas_used as f64;
        }
        tx.priority = match self.fill_by {
            Some(Order::FeePerByte) => {
                byte_price.unwrap_or_else(|| tx.fee / tx.bytes.max(1) as f64)
            }
            Some(Order::GasPrice) => gas_price,
            _ => tx.fee,
        };
        if let Some(Shorthand::Long(choice)) = &self.fee_market {
            choice.eip_1559.bid(&mut tx, rng);
        }
        tx
    }
}

fn check_rate(Rate(rate): Rate) -> std::result::Result<f64, String> {
    if rate > MAX_RATE { Err(format!("passes the limit of {MAX_RATE} a second")) } else { Ok(rate) }
}
