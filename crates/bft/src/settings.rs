//! What a scenario says about vote-based consensus.

use chainsim_node::engine::Span;
use chainsim_node::ledger::UsualLoad;
use chainsim_node::settings::{Bytes, Distribution, Duration, TimeLimit};
use chainsim_node::voting::{Breaks, SyncSettings};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Algorithm;
use crate::switching::SwitchingSettings;

/// Vote-based consensus.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) struct BftSettings {
    /// The protocol.
    pub(crate) algorithm: Algorithm,
    /// Whose turn a round is.
    pub(crate) proposer: Proposer,
    /// The wait after each commit.
    pub(crate) block_interval: Duration,
    /// How long the first round may take. It is also the time between resends.
    pub(crate) round_timeout: Duration,
    /// How often failed rounds double that timeout. Beyond this it doubles only once in f + 1
    /// rounds, which faulty proposers alone cannot make fail.
    pub(crate) max_doublings: u32,
    /// How long BigFoot waits for every vote. By default, half of `round-timeout`.
    pub(crate) fast_path_timeout: Option<Duration>,
    /// Tendermint's timers.
    pub(crate) tendermint: TendermintTimers,
    /// The timers of Simplex and Minimmit, and what they pass on.
    pub(crate) simplex: SimplexSettings,
    /// Whether blocks are made while there are no transactions.
    pub(crate) empty_blocks: bool,
    /// The most bytes in a block.
    pub(crate) max_block_size: Bytes,
    /// A block's size without its transactions.
    pub(crate) block_base_size: Bytes,
    /// A message's size without a block or a digest.
    pub(crate) message_base_size: Bytes,
    /// Whether the votes of PBFT and BigFoot hold the whole block, as in SymBChainSim.
    pub(crate) votes_carry_block: bool,
    /// What work costs.
    pub(crate) cpu: Costs,
    /// How a node that is behind catches up.
    pub(crate) sync: SyncSettings,
    /// Changes of configuration, at random or by a policy.
    pub(crate) switching: SwitchingSettings,
    /// The time between snapshots. By default there are none.
    pub(crate) snapshots: Option<Duration>,
    /// Transactions that wait this long with no commit are a stall. By default, three round
    /// timeouts and a block interval.
    pub(crate) stall_after: Option<Duration>,
    /// Breaks the protocol, to show why it is as it is.
    pub(crate) r#unsafe: Unsafe,
}

impl Default for BftSettings {
    fn default() -> Self {
        Self {
            algorithm: Algorithm::Pbft,
            proposer: Proposer::RoundRobin,
            block_interval: Duration::from_millis(100),
            round_timeout: Duration::from_millis(10_000),
            max_doublings: 3,
            fast_path_timeout: None,
            tendermint: TendermintTimers::default(),
            simplex: SimplexSettings::default(),
            empty_blocks: false,
            max_block_size: Bytes(1e6),
            block_base_size: Bytes(2e3),
            message_base_size: Bytes(200.0),
            votes_carry_block: false,
            cpu: Costs::default(),
            sync: SyncSettings::default(),
            switching: SwitchingSettings::default(),
            snapshots: None,
            stall_after: None,
            r#unsafe: Unsafe::default(),
        }
    }
}

impl BftSettings {
    /// Fills in the defaults that follow from other settings.
    pub(crate) fn resolved(mut self) -> Self {
        let (timeout, interval) = (self.round_timeout.0, self.block_interval.0);
        self.fast_path_timeout.get_or_insert(Duration(Span::from_nanos(timeout.nanos() / 2)));
        self.stall_after.get_or_insert(Duration(timeout * 3 + interval));
        self
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Proposer {
    /// The members in turn, as often as their stake says.
    RoundRobin,
    /// By the parent's digest, and then in turn.
    Hash,
    /// The same one until a round fails, as in deployed PBFT.
    Stable,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TendermintTimers {
    /// The wait for a proposal.
    pub(crate) propose: Duration,
    /// The wait after a quorum of prevotes that disagree.
    pub(crate) prevote: Duration,
    /// The same for precommits.
    pub(crate) precommit: Duration,
    /// Added to each for every round.
    pub(crate) increment: Duration,
}

impl Default for TendermintTimers {
    fn default() -> Self {
        Self {
            propose: Duration::from_millis(3000),
            prevote: Duration::from_millis(1000),
            precommit: Duration::from_millis(1000),
            increment: Duration::from_millis(500),
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct SimplexSettings {
    /// The wait for a proposal, after the block interval.
    pub(crate) leader_timeout: Duration,
    /// Simplex's wait for a notarisation, after the block interval.
    pub(crate) advance_timeout: Duration,
    /// Nobody waits for a leader that has been silent for this long.
    pub(crate) skip_after: TimeLimit,
    /// Whether a node broadcasts each certificate when it first holds it.
    pub(crate) forward_certificates: bool,
}

impl Default for SimplexSettings {
    fn default() -> Self {
        Self {
            leader_timeout: Duration::from_secs(1),
            advance_timeout: Duration::from_secs(2),
            skip_after: TimeLimit(Span::from_secs(5)),
            forward_certificates: true,
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Costs {
    /// For each message received.
    pub(crate) message_check: Duration,
    /// Also, for a proposal, an announced block or a synced one.
    pub(crate) block_check: Duration,
    /// For the proposer.
    pub(crate) block_build: Duration,
    /// Also, for each transaction.
    pub(crate) block_build_per_tx: Duration,
    /// The same as `network.cores`, in whose place it stands.
    pub(crate) cores: Option<u32>,
}

impl Default for Costs {
    fn default() -> Self {
        Self {
            message_check: Duration::from_millis(1),
            block_check: Duration::from_millis(10),
            block_build: Duration::from_millis(20),
            block_build_per_tx: Duration::from_millis(0),
            cores: None,
        }
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Unsafe {
    /// The votes that make a quorum, in place of n − f. They are of the mean stake.
    pub(crate) quorum: Option<u32>,
    /// A new round forgets what was locked or prepared.
    pub(crate) no_locks: bool,
    /// Simplex and Minimmit commit a block as soon as it is notarised.
    pub(crate) early_commit: bool,
}

impl Unsafe {
    pub(crate) fn breaks(self) -> Breaks {
        let rules = vec![
            (self.no_locks, "nodes keep no locks"),
            (self.early_commit, "a notarised block is committed at once"),
        ];
        Breaks { quorum: self.quorum, rules }
    }
}

/// SymBChainSim's.
pub(crate) fn usual_load() -> UsualLoad {
    UsualLoad { rate: 50.0, size: Distribution::exponential(Bytes(4e3)) }
}
