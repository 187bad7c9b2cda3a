//! Every key of `protocol.leios` as it is written, with its default.

use chainsim_node::network::TcpEnvelope;
use chainsim_node::settings::{Bandwidth, Duration, Fraction};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::attacks::{LateEbKeys, LateTxKeys};
use super::law::LawKeys;
use super::numbers::{Expected, Millis};
use super::partitions::PartitionKeys;
use super::{IbOrder, Propagation};

/// Declares the struct and its `Default` together, so that a key and its default share a line.
macro_rules! keys {
    ($($(#[$doc:meta])* $key:ident: $type:ty = $default:expr,)*) => {
        /// Ouroboros Leios, in the keys of sim-rs's parameter files.
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
        pub(super) struct Keys {
            $($(#[$doc])* pub(super) $key: $type,)*
        }

        impl Default for Keys {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }
    };
}

keys! {
    /// The random seed, unless the scenario or `--seed` gives one.
    seed: Option<u64> = None,
    /// Which design of Leios to run.
    leios_variant: VariantName = VariantName::Short,
    /// Keeps sim-rs's oddities and its choice of fork, to compare with its figures.
    sim_rs_quirks: bool = false,
    /// How deep an RB is final. It is itself the first.
    confirmations: std::num::NonZero<u32> = chainsim_node::model::USUAL_CONFIRMATIONS,
    /// Whether to request an item from its first announcer, or from all.
    relay_strategy: RelayStrategy = RelayStrategy::RequestFromFirst,
    /// If false, nothing is gossiped and each block holds one filler.
    simulate_transactions: bool = true,
    /// The clock's grain, from a nanosecond to a second.
    timestamp_resolution_ms: Millis = Millis(0.000_001),
    /// Adds to the trace the end of each slot, and what a node did not make in it.
    conformance_events: bool = false,
    /// Replaces the trace by a cumulative snapshot every 250 ms.
    aggregate_events: bool = false,
    /// Models each link as one TCP stream.
    tcp_congestion_control: bool = false,
    /// Scales a link's bandwidth after idle spells and losses.
    tcp_envelope: Option<TcpEnvelope> = None,
    /// The length of a pipeline's stage.
    leios_stage_length_slots: u32 = 20,
    /// The slots of a stage that votes are spread over.
    leios_stage_active_voting_slots: u32 = 1,
    /// Whether EBs also take the IBs of the three previous pipelines.
    leios_late_ib_inclusion: bool = true,
    /// Δ, the time allowed for a header to reach everyone.
    leios_header_diffusion_time_ms: Millis = Millis(1000.0),
    /// Slack in the deadlines of IB headers.
    leios_ib_generation_time_ms: Millis = Millis(130.0),
    /// The order in which a block takes transactions.
    leios_mempool_sampling_strategy: Sampling = Sampling::OrderedById,
    /// Evicts what conflicts with transactions seen in IBs or EBs.
    leios_mempool_aggressive_pruning: bool = false,
    /// The cap of the mempool.
    leios_mempool_size_bytes: Option<u64> = None,
    /// How many of a node's own transactions may wait for room in its mempool.
    leios_tx_generated_backlog_max_size: Option<usize> = None,
    /// How many received transactions may wait for room in a mempool.
    leios_tx_peer_backlog_max_size: Option<usize> = None,
    /// η, in slots: how far back EBs reference EBs.
    praos_chain_quality: u32 = 40,
    /// Whether RBs carry transactions.
    praos_fallback_enabled: bool = true,
    /// The time for voting, after 3Δ.
    linear_vote_stage_length_slots: u32 = 5,
    /// The time from the end of voting until an RB may endorse.
    linear_diffuse_stage_length_slots: u32 = 5,
    /// When a node announces an EB onward.
    linear_eb_propagation_criteria: Propagation = Propagation::EbReceived,
    /// When a node forgets a transaction that is not in its mempool or backlog.
    linear_tx_max_age_slots: Option<u64> = None,
    /// Transaction bytes a second, as in `0.2 MB/s`. It scales the gaps between them.
    tx_load: Option<Bandwidth> = None,
    /// Milliseconds between transactions.
    tx_generation_distribution: LawKeys = LawKeys::exponential(0.85, 1000.0),
    /// The size of a transaction.
    tx_size_bytes_distribution: LawKeys = LawKeys::log_normal(6.833, 1.127),
    /// The cap on that size.
    tx_max_size_bytes: u32 = 16_384,
    /// How many more shards a transaction may use.
    tx_overcollateralization_factor_distribution: LawKeys = LawKeys::constant(0.0),
    /// The chance that a transaction is a double spend.
    tx_conflict_fraction: Option<Fraction> = Some(Fraction(0.0)),
    /// When the first transaction is made.
    tx_start_time: Option<Duration> = None,
    /// No transaction is made after this.
    tx_stop_time: Option<Duration> = None,
    /// Validating a transaction.
    tx_validation_cpu_time_ms: Millis = Millis(1.5),
    /// Added for each of its bytes.
    tx_validation_cpu_time_ms_per_byte: Millis = Millis(0.0),
    /// Ranking blocks (RBs) a slot.
    rb_generation_probability: Expected = Expected(0.05),
    /// An RB's header.
    rb_head_size_bytes: u32 = 1024,
    /// The cap on an RB's transactions.
    rb_body_max_size_bytes: u32 = 90_112,
    /// Making an RB.
    rb_generation_cpu_time_ms: Millis = Millis(1.0),
    /// Validating an RB's header.
    rb_head_validation_cpu_time_ms: Millis = Millis(1.0),
    /// Validating an RB's body.
    rb_body_legacy_praos_payload_validation_cpu_time_ms_constant: Millis = Millis(50.0),
    /// Added for each byte of its transactions.
    rb_body_legacy_praos_payload_validation_cpu_time_ms_per_byte: Millis = Millis(0.0005),
    /// An RB's filler.
    rb_body_legacy_praos_payload_avg_size_bytes: u32 = 0,
    /// Input blocks (IBs) a slot.
    ib_generation_probability: Expected = Expected(5.0),
    /// How many shards there are.
    ib_shards: u32 = 50,
    /// How many groups of shards take turns.
    ib_shard_group_count: u32 = 25,
    /// The length of a group's turn.
    ib_shard_period_length_slots: u32 = 5,
    /// An IB's header.
    ib_head_size_bytes: u32 = 304,
    /// The cap on an IB's transactions.
    ib_body_max_size_bytes: u32 = 327_680,
    /// An IB's filler.
    ib_body_avg_size_bytes: u32 = 98_304,
    /// Making an IB.
    ib_generation_cpu_time_ms: Millis = Millis(130.0),
    /// Validating an IB's header.
    ib_head_validation_cpu_time_ms: Millis = Millis(1.0),
    /// Validating an IB's body.
    ib_body_validation_cpu_time_ms_constant: Millis = Millis(50.0),
    /// Added for each byte of its transactions.
    ib_body_validation_cpu_time_ms_per_byte: Millis = Millis(0.0005),
    /// Which waiting IB to request next.
    ib_diffusion_strategy: IbOrder = IbOrder::FreshestFirst,
    /// Open requests for IB bodies, for each peer.
    ib_diffusion_max_bodies_to_request: u32 = 1,
    /// Endorser blocks (EBs) a stage, in the pipelined variants.
    eb_generation_probability: Expected = Expected(1.5),
    /// An empty EB.
    eb_size_bytes_constant: u32 = 240,
    /// One reference, to an IB, an EB or a transaction.
    eb_size_bytes_per_ib: u32 = 32,
    /// Making an EB.
    eb_generation_cpu_time_ms: Millis = Millis(75.0),
    /// Validating an EB of IBs.
    eb_validation_cpu_time_ms: Millis = Millis(1.0),
    /// Validating a linear EB's header.
    eb_header_validation_cpu_time_ms: Millis = Millis(50.0),
    /// Validating an EB of transactions.
    eb_body_validation_cpu_time_ms_constant: Millis = Millis(50.0),
    /// Added for each byte of its transactions.
    eb_body_validation_cpu_time_ms_per_byte: Millis = Millis(0.0005),
    /// The age at which an EB has expired.
    eb_max_age_slots: u64 = 100,
    /// The cap on an EB's transactions.
    eb_referenced_txs_max_size_bytes: u32 = 16_384_000,
    /// An EB's filler.
    eb_body_avg_size_bytes: u32 = 2_500_000,
    /// Whether an EB of `full-without-ibs` repeats the previous pipeline's transactions.
    eb_include_txs_from_previous_stage: bool = false,
    /// Who votes, and with what weight.
    committee_selection_algorithm: Selection = Selection::WfaLs,
    /// Expected persistent seats.
    persistent_vote_generation_probability: Expected = Expected(400.0),
    /// Expected non-persistent seats.
    non_persistent_vote_generation_probability: Expected = Expected(100.0),
    /// τ, the share of all weight that certifies an EB.
    quorum_weight_fraction: Fraction = Fraction(0.6),
    /// In place of τ: how many seats, nodes or members certify an EB.
    vote_threshold: Option<u64> = None,
    /// σ, the share of stake that votes under `top-stake-fraction`.
    committee_stake_fraction_threshold: Fraction = Fraction(0.95),
    /// How many of the largest pools vote under `top-stake-seats`.
    committee_seat_count: u32 = 900,
    /// How votes spread in the linear variants.
    vote_transport: TransportName = TransportName::AnnounceThenRequest,
    /// The announcement of a bundle of votes.
    vote_announcement_size_bytes: u32 = 8,
    /// The request for one.
    vote_request_size_bytes: u32 = 8,
    /// Whether a pushed bundle also goes back to its sender.
    vote_transport_echo_to_source: bool = false,
    /// A node pushes each bundle to at most this many consumers, drawn at random.
    vote_push_fanout: Option<u32> = None,
    /// Whether that draw starts with the consumers marked `always-forward-votes`.
    vote_push_fanout_protects_producers: bool = false,
    /// Making a persistent vote.
    persistent_vote_generation_cpu_time_ms: Millis = Millis(0.135),
    /// Making a non-persistent vote.
    non_persistent_vote_generation_cpu_time_ms: Millis = Millis(0.28),
    /// Added for each IB of the EB.
    vote_generation_cpu_time_ms_per_ib: Millis = Millis(0.0),
    /// Added for each transaction of the EB.
    vote_generation_cpu_time_ms_per_tx: Millis = Millis(0.0),
    /// Validating a persistent vote.
    persistent_vote_validation_cpu_time_ms: Millis = Millis(0.67),
    /// Validating a non-persistent vote.
    non_persistent_vote_validation_cpu_time_ms: Millis = Millis(1.4),
    /// An empty bundle of votes.
    vote_bundle_size_bytes_constant: u32 = 0,
    /// A persistent vote.
    persistent_vote_bundle_size_bytes_per_eb: u32 = 90,
    /// A non-persistent vote.
    non_persistent_vote_bundle_size_bytes_per_eb: u32 = 164,
    /// A certificate.
    cert_size_bytes_constant: u32 = 7168,
    /// Added for each voter.
    cert_size_bytes_per_node: u32 = 0,
    /// Making a certificate.
    cert_generation_cpu_time_ms_constant: Millis = Millis(90.0),
    /// Added for each voter.
    cert_generation_cpu_time_ms_per_node: Millis = Millis(0.0),
    /// Validating a certificate.
    cert_validation_cpu_time_ms_constant: Millis = Millis(130.0),
    /// Added for each voter.
    cert_validation_cpu_time_ms_per_node: Millis = Millis(0.0),
    /// Links that are cut for a time.
    partition_scenarios: Vec<PartitionKeys> = Vec::new(),
    /// Attackers hold their EBs back.
    late_eb_attack: Option<LateEbKeys> = None,
    /// Attackers fill their EBs with transactions that nobody has seen.
    late_tx_attack: Option<LateTxKeys> = None,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(super) enum VariantName {
    Short,
    Full,
    FullWithTxReferences,
    FullWithoutIbs,
    Linear,
    LinearWithTxReferences,
    Praos,
    SharedConsensus,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(super) enum RelayStrategy {
    RequestFromFirst,
    RequestFromAll,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(super) enum Sampling {
    OrderedById,
    Random,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(super) enum Selection {
    WfaLs,
    Everyone,
    TopStakeFraction,
    TopStakeSeats,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(super) enum TransportName {
    AnnounceThenRequest,
    Push,
    PushLateDedupe,
    /// Known only so that its refusal can say why.
    #[schemars(skip)]
    PushNoDedupe,
}

/// Other names for a key.
pub(super) const ALIASES: [(&str, &str); 2] = [
    ("persistent-voters", "persistent-vote-generation-probability"),
    ("non-persistent-voters", "non-persistent-vote-generation-probability"),
];

/// Keys that mean nothing to this model, but that shared files hold.
pub(super) const IGNORED: &[&str] = &[
    // The Haskell simulator's.
    "multiplex-mini-protocols",
    "treat-blocks-as-full",
    "cleanup-policies",
    "leios-vote-send-recv-stages",
    "store-txs-as-references",
    "eb-max-age-for-relay-slots",
    "eb-diffusion-strategy",
    "eb-diffusion-max-bodies-to-request",
    "vote-diffusion-strategy",
    "vote-diffusion-max-bodies-to-request",
    "ib-diffusion-max-headers-to-request",
    "ib-diffusion-max-window-size",
    "eb-diffusion-max-headers-to-request",
    "eb-diffusion-max-window-size",
    "vote-diffusion-max-headers-to-request",
    "vote-diffusion-max-window-size",
    // Tuning of sim-rs's engines.
    "engine",
    "shard-count",
    "shard-strategy",
    "shard-max-size-pct",
    "parallel-threshold",
    "tx-batch-window-ms",
    // Those of `shared-consensus`.
    "rb-apply-cpu-time-ms",
    "rb-apply-cpu-time-ms-per-tx",
    "eb-apply-cpu-time-ms",
    "eb-apply-cpu-time-ms-per-tx",
    "fetch-policy",
    "retry-vote-in-window",
    "consensus-behaviours",
];
