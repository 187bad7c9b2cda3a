//! The checked parameters of a Leios scenario, in the units that the model uses.

mod attacks;
mod committee;
mod keys;
mod law;
pub(crate) mod layers;
mod load;
mod notices;
mod numbers;
mod old_votes;
mod partitions;
mod resolve;
#[cfg(test)]
mod tests;
mod transport;
mod workload;

use chainsim_node::engine::{Rng, Span, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use attacks::{LateEb, LateTx};
pub(crate) use load::{Load, LoadChange};
pub(crate) use partitions::Partition;
pub(crate) use resolve::Resolved;
pub(crate) use transport::Push;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variant {
    Short,
    Full,
    FullWithTxReferences,
    /// Stracciatella.
    FullWithoutIbs,
    Linear,
    LinearWithTxReferences,
    /// The linear rules, with no EBs.
    Praos,
}

impl Variant {
    pub(crate) fn is_linear(self) -> bool {
        matches!(self, Self::Linear | Self::LinearWithTxReferences | Self::Praos)
    }

    pub(crate) fn has_ibs(self) -> bool {
        matches!(self, Self::Short | Self::Full | Self::FullWithTxReferences)
    }
}

/// One of sim-rs's distributions. A draw may be negative.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Law {
    Constant(f64),
    Exponential { mean: f64 },
    Normal { mean: f64, sd: f64 },
    LogNormal { mu: f64, sigma: f64 },
}

impl Law {
    pub(crate) fn sample(self, rng: &mut Rng) -> f64 {
        match self {
            Self::Constant(value) => value,
            Self::Exponential { mean } => mean * rng.exponential(),
            Self::Normal { mean, sd } => mean + sd * rng.normal(),
            Self::LogNormal { mu, sigma } => libm::exp(mu + sigma * rng.normal()),
        }
    }
}

/// CPU time: a constant, and more for each byte, transaction, IB or voter.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Cost {
    pub(crate) constant: Span,
    /// A byte may cost a fraction of a nanosecond, so only the product is rounded.
    each_nanos: f64,
}

impl Cost {
    #[inline]
    pub(crate) fn of(self, count: u64) -> Span {
        if self.each_nanos == 0.0 {
            return self.constant;
        }
        self.constant + Span::from_nanos((self.each_nanos * count as f64 + 0.5) as u64)
    }
}

/// Bytes: a constant, and more for each reference, vote or voter.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Size {
    pub(crate) constant: u64,
    pub(crate) each: u64,
}

impl Size {
    pub(crate) fn of(self, count: u64) -> u64 {
        self.constant.saturating_add(self.each.saturating_mul(count))
    }
}

/// Every size in here is at most `u32::MAX`, except the cap of the mempool.
#[derive(Clone, Debug)]
pub(crate) struct Parameters {
    /// The `seed` key, if any file or the scenario's section gives it.
    pub(crate) seed: Option<u64>,
    pub(crate) variant: Variant,
    /// Whether sim-rs's oddities and its choice of fork replace the real protocol's rules.
    pub(crate) sim_rs_quirks: bool,
    pub(crate) confirmations: std::num::NonZero<u32>,
    pub(crate) request_from_all: bool,
    /// From a nanosecond to a second.
    pub(crate) grain: Span,
    /// L, at least 1.
    pub(crate) stage_slots: u64,
    /// Δ.
    pub(crate) header_diffusion: Span,
    pub(crate) mempool: MempoolParameters,
    pub(crate) tx: TxParameters,
    pub(crate) rb: RbParameters,
    pub(crate) ib: IbParameters,
    pub(crate) eb: EbParameters,
    pub(crate) vote: VoteParameters,
    pub(crate) pipeline: PipelineParameters,
    pub(crate) linear: LinearParameters,
    pub(crate) partitions: Vec<Partition>,
    pub(crate) late_eb: Option<LateEb>,
    pub(crate) late_tx: Option<LateTx>,
    pub(crate) conformance_events: bool,
    pub(crate) aggregate_events: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct MempoolParameters {
    pub(crate) samples_at_random: bool,
    pub(crate) prunes_aggressively: bool,
    pub(crate) max_bytes: Option<u64>,
    /// In the pipelined variants, a node whose mempool would pass this refuses its users' next.
    pub(crate) max_bytes_for_users: Option<u64>,
    pub(crate) max_local_backlog: Option<usize>,
    pub(crate) max_peer_backlog: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct TxParameters {
    /// If not, blocks hold fillers.
    pub(crate) are_simulated: bool,
    pub(crate) load: Load,
    pub(crate) bytes: Law,
    pub(crate) max_bytes: u64,
    pub(crate) extra_shards: Law,
    /// `ib-shards`, at least 1.
    pub(crate) shards: u32,
    pub(crate) conflict_fraction: f64,
    pub(crate) start: Time,
    pub(crate) stop: Time,
    /// By byte.
    pub(crate) validation: Cost,
    /// The keys of the gap, which a timeline's distribution may leave out.
    written_gap: law::LawKeys,
}

impl TxParameters {
    pub(crate) fn draw_bytes(&self, rng: &mut Rng) -> u64 {
        (self.bytes.sample(rng) as u64).min(self.max_bytes)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct RbParameters {
    pub(crate) rate: f64,
    pub(crate) carries_txs: bool,
    pub(crate) header_bytes: u64,
    pub(crate) max_tx_bytes: u64,
    pub(crate) filler_bytes: u64,
    pub(crate) generation: Span,
    pub(crate) header_validation: Span,
    /// By byte.
    pub(crate) validation: Cost,
    /// The certificate's size and costs, by voter.
    pub(crate) certificate_bytes: Size,
    pub(crate) certificate_generation: Cost,
    pub(crate) certificate_validation: Cost,
}

/// Which waiting IB a node requests next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) enum IbOrder {
    FreshestFirst,
    OldestFirst,
    PeerOrder,
}

#[derive(Clone, Debug)]
pub(crate) struct IbParameters {
    pub(crate) rate: f64,
    pub(crate) header_bytes: u64,
    pub(crate) max_tx_bytes: u64,
    pub(crate) filler_bytes: u64,
    pub(crate) generation: Span,
    pub(crate) header_validation: Span,
    /// By byte of its transactions.
    pub(crate) validation: Cost,
    /// G, in the deadlines of headers.
    pub(crate) slack: Span,
    pub(crate) order: IbOrder,
    pub(crate) max_open_requests: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct PipelineParameters {
    /// EBs a stage.
    pub(crate) eb_rate: f64,
    /// From 1 to the length of a stage.
    pub(crate) voting_slots: u64,
    pub(crate) includes_late_ibs: bool,
    pub(crate) repeats_previous_txs: bool,
    /// How many pipelines back an EB references EBs.
    pub(crate) depth: u64,
    pub(crate) shard_groups: u64,
    pub(crate) shard_period_slots: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct EbParameters {
    /// By reference.
    pub(crate) bytes: Size,
    pub(crate) max_tx_bytes: u64,
    pub(crate) filler_bytes: u64,
    pub(crate) max_age_slots: u64,
    pub(crate) generation: Span,
    pub(crate) header_validation: Span,
    /// By byte of its transactions.
    pub(crate) body_validation: Cost,
    /// Of an EB of IBs.
    pub(crate) validation: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Committee {
    /// `wfa-ls`: a node's weight is its wins in a lottery with this many expected seats.
    Lottery { seats: f64 },
    /// The other committees: each node's weight, by id.
    Fixed(Vec<u64>),
}

/// Costs and sizes are already blended.
#[derive(Clone, Debug)]
pub(crate) struct VoteParameters {
    pub(crate) committee: Committee,
    /// The weight that certifies an EB.
    pub(crate) quorum: u64,
    /// By EB voted for.
    pub(crate) bundle_bytes: Size,
    /// For one EB: by its IBs in the variants that have them, else by its transactions.
    pub(crate) generation: Cost,
    /// For one EB.
    pub(crate) validation: Span,
    /// None if bundles are announced and requested.
    pub(crate) push: Option<Push>,
    pub(crate) announcement_bytes: u64,
    pub(crate) request_bytes: u64,
}

/// When a node announces an EB onward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) enum Propagation {
    EbReceived,
    TxsReceived,
    FullyValid,
}

#[derive(Clone, Debug)]
pub(crate) struct LinearParameters {
    /// Lv and Ld.
    pub(crate) vote_stage: Span,
    pub(crate) diffuse_stage: Span,
    pub(crate) propagation: Propagation,
    pub(crate) tx_max_age_slots: Option<u64>,
}
