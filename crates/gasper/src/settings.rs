//! What a scenario says about Gasper.

use chainsim_node::engine::Span;
use chainsim_node::model::LEAST_PERIOD;
use chainsim_node::settings::{Bytes, Duration, Fraction, Shorthand};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Three times their stake, in gwei, must fit in 64 bits.
const MAX_VALIDATORS: u32 = 100_000_000;
const MAX_SLOTS_PER_EPOCH: u32 = 1024;
const MAX_BLOBS: u16 = 1024;
pub(crate) const RANDOM: &str = "random";

/// Ethereum's proof of stake.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) struct GasperSettings {
    /// How many validators of 32 ETH there are. They are dealt to the nodes by `stake`.
    pub(crate) validators: u32,
    /// The length of a slot, which has one proposer.
    pub(crate) slot_time: Duration,
    /// Every validator votes once in this many slots.
    pub(crate) slots_per_epoch: u32,
    /// The time into a slot at which its validators vote at the latest. By default, a third of it.
    pub(crate) attest_at: Option<Duration>,
    /// The time into a slot at which aggregators send the votes on. By default, two thirds of it.
    pub(crate) aggregate_at: Option<Duration>,
    /// Whether a validator votes as soon as it has the slot's block.
    pub(crate) attest_early: bool,
    /// The extra weight of a timely block, as a share of the stake that votes in one slot.
    pub(crate) proposer_boost: Fraction,
    /// Whether a proposer passes over a late block that has few votes.
    pub(crate) honest_reorgs: bool,
    /// `random`, which draws by stake, or a list of nodes that take the slots in turn from slot 0.
    #[schemars(with = "Shorthand<String, Vec<String>>")]
    pub(crate) proposers: Vec<String>,
    /// How votes travel.
    votes: Shorthand<VoteLevel, PooledLevel>,
    /// The size of a block without its transactions.
    pub(crate) block_size: Bytes,
    /// The most bytes of transactions in a block. By default 1 MB, or no limit in a fee market.
    pub(crate) max_block_size: Option<Bytes>,
    /// How many blobs of 128 KiB each block has.
    pub(crate) blobs: u16,
    /// How blobs travel.
    pub(crate) blob_spread: BlobSpread,
    /// The higher it is, the more slowly the stake of absent validators leaks.
    pub(crate) inactivity_quotient: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum VoteLevel {
    /// Each goes to its committee's subnet, and aggregators send them on to all.
    Subnets,
    /// Each costs no bytes, and reaches every node after a second.
    Pooled,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct PooledLevel {
    #[serde(default)]
    pooled: Pooled,
}

/// A vote costs no bytes, and reaches every node at once.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
struct Pooled {
    /// How long that takes.
    delay: Duration,
}

impl Default for Pooled {
    fn default() -> Self {
        Self { delay: Duration::from_secs(1) }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) enum BlobSpread {
    /// As 128 columns. A node needs one for each of its validators, and at least 8.
    Columns,
    /// Every node needs every blob.
    Whole,
}

impl Default for GasperSettings {
    fn default() -> Self {
        Self {
            validators: 1_000_000,
            slot_time: Duration::from_secs(12),
            slots_per_epoch: 32,
            attest_at: None,
            aggregate_at: None,
            attest_early: true,
            proposer_boost: Fraction(0.4),
            honest_reorgs: true,
            proposers: vec![RANDOM.into()],
            votes: Shorthand::Short(VoteLevel::Subnets),
            block_size: Bytes(1e5),
            max_block_size: None,
            blobs: 0,
            blob_spread: BlobSpread::Columns,
            inactivity_quotient: 1 << 24,
        }
    }
}

impl GasperSettings {
    /// How long a vote takes, unless it travels on subnets.
    pub(crate) fn pooled_delay(&self) -> Option<Span> {
        match self.votes {
            Shorthand::Short(VoteLevel::Subnets) => None,
            Shorthand::Short(VoteLevel::Pooled) => Some(Pooled::default().delay.0),
            Shorthand::Long(level) => Some(level.pooled.delay.0),
        }
    }

    pub(crate) fn thirds_of_slot(&self, thirds: u64) -> Span {
        Span::from_nanos(self.slot_time.0.nanos() / 3 * thirds)
    }

    pub(crate) fn attest_at(&self) -> Span {
        self.attest_at.map_or(self.thirds_of_slot(1), |given| given.0)
    }

    pub(crate) fn aggregate_at(&self) -> Span {
        self.aggregate_at.map_or(self.thirds_of_slot(2), |given| given.0)
    }

    /// The first key that is impossible, and why.
    pub(crate) fn conflict(&self) -> Option<(&'static str, String)> {
        let (slot, [attest_at, aggregate_at]) =
            (self.slot_time, [self.attest_at(), self.aggregate_at()].map(Duration));
        Some(if !(1..=MAX_VALIDATORS).contains(&self.validators) {
            ("validators", format!("must be from 1 to {MAX_VALIDATORS}"))
        } else if slot.0 < LEAST_PERIOD {
            ("slot-time", "must be at least 1ms".into())
        } else if !(2..=MAX_SLOTS_PER_EPOCH).contains(&self.slots_per_epoch) {
            ("slots-per-epoch", format!("must be from 2 to {MAX_SLOTS_PER_EPOCH}"))
        } else if attest_at.0 == Span::ZERO || attest_at.0 >= slot.0 {
            ("attest-at", format!("must be above zero, and below `slot-time`, {slot}"))
        } else if aggregate_at.0 >= slot.0 {
            ("aggregate-at", format!("must be below `slot-time`, {slot}"))
        } else if aggregate_at.0 < attest_at.0 && self.pooled_delay().is_none() {
            ("aggregate-at", format!("is {aggregate_at}, before `attest-at`, {attest_at}"))
        } else if self.proposers.is_empty() {
            ("proposers", "give `random`, or at least one node".into())
        } else if self.blobs > MAX_BLOBS {
            ("blobs", format!("passes the limit of {MAX_BLOBS}"))
        } else if self.inactivity_quotient == 0 {
            ("inactivity-quotient", "must be at least 1".into())
        } else {
            return None;
        })
    }
}
