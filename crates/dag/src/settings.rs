//! What a scenario says about DAG consensus.

use std::ops::RangeInclusive;

use chainsim_node::engine::Span;
use chainsim_node::model::LEAST_PERIOD;
use chainsim_node::settings::{Bytes, Duration, TimeLimit};
use chainsim_node::voting::Conduct;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each node keeps every other's blocks for `gc-depth` rounds, so memory grows with the square.
const MOST_NODES: usize = 2_000;

/// DAG consensus.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) struct DagSettings {
    /// The protocol.
    pub(crate) algorithm: Algorithm,
    /// The leaders of a leader round. By default 2; Cordial Miners and Bullshark have 1.
    pub(crate) leaders: Option<u32>,
    /// The rounds from a leader's to the one that decides it, both included. By default 3, or 5 for
    /// Mahi-Mahi; BlueBottle and Bullshark have 2.
    pub(crate) wave_length: Option<u32>,
    /// How leaders are chosen. By default in turn, or by a coin for Mahi-Mahi.
    pub(crate) proposer: Option<Election>,
    /// The least time between two blocks of a node.
    pub(crate) block_interval: Duration,
    /// How long after its last block a node waits for leaders. By default 1 s, or 75 ms for Mahi-Mahi.
    pub(crate) round_timeout: Option<Duration>,
    /// Nobody waits for a node that has been silent for this long.
    pub(crate) skip_after: TimeLimit,
    /// A node asks for a parent that a block has lacked for this long.
    pub(crate) fetch_delay: Duration,
    /// It then asks another node after this long. It is also the time between resends.
    pub(crate) fetch_timeout: Duration,
    /// Blocks this many rounds below the last committed leader are never ordered.
    pub(crate) gc_depth: u32,
    /// The most bytes in a block.
    pub(crate) max_block_size: Bytes,
    /// A block's size without its parents and transactions.
    pub(crate) block_base_size: Bytes,
    /// The size of a reference to a block.
    pub(crate) reference_size: Bytes,
    /// A message's size without blocks and references.
    pub(crate) message_base_size: Bytes,
    /// What work costs, beside `transactions.check`.
    pub(crate) cpu: DagCosts,
    /// When a node decides leaders.
    pub(crate) commit_on: CommitOn,
    /// A longer wait for a commit is a stall. By default 3 s, three timeouts and ten block intervals.
    pub(crate) stall_after: Option<Duration>,
    /// Breaks the protocol, to show why it is as it is.
    pub(crate) r#unsafe: DagUnsafe,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) enum Algorithm {
    /// Mysticeti-C: leaders in every round, and a commit in three message delays.
    Mysticeti,
    /// One leader in each wave.
    CordialMiners,
    /// Longer waves, whose leaders a coin chooses afterwards.
    MahiMahi,
    /// A commit in two message delays, for under a fifth of faulty stake.
    BlueBottle,
    /// Partially synchronous Bullshark, which certifies every block.
    Bullshark,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) enum Election {
    /// The nodes in turn, as often as their stake says.
    RoundRobin,
    /// Drawn by stake, and known only at the end of their wave.
    Coin,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) enum CommitOn {
    /// Whenever it comes to hold a block.
    Block,
    /// Only just after it has made one, as Mysticeti's own code does.
    Proposal,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) struct DagCosts {
    /// For each block received.
    pub(crate) block_check: Duration,
    /// For each block made.
    pub(crate) block_build: Duration,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) struct DagUnsafe {
    /// The votes that make a quorum. They are of the mean stake.
    pub(crate) quorum: Option<u32>,
    /// A single vote commits a leader; in Bullshark, its block's certificate does.
    pub(crate) early_commit: bool,
}

impl Default for DagCosts {
    fn default() -> Self {
        let each = Duration(Span::from_nanos(100_000));
        Self { block_check: each, block_build: each }
    }
}

impl Default for DagSettings {
    fn default() -> Self {
        Self {
            algorithm: Algorithm::Mysticeti,
            leaders: None,
            wave_length: None,
            proposer: None,
            block_interval: Duration::from_millis(50),
            round_timeout: None,
            skip_after: TimeLimit(Span::from_secs(5)),
            fetch_delay: Duration::from_millis(200),
            fetch_timeout: Duration::from_secs(1),
            gc_depth: 60,
            max_block_size: Bytes(4e6),
            block_base_size: Bytes(200.0),
            reference_size: Bytes(48.0),
            message_base_size: Bytes(200.0),
            cpu: DagCosts::default(),
            commit_on: CommitOn::Block,
            stall_after: None,
            r#unsafe: DagUnsafe::default(),
        }
    }
}

impl Algorithm {
    /// Whether a wave starts in every round, and may have several leaders.
    pub(crate) fn is_pipelined(self) -> bool {
        !matches!(self, Self::CordialMiners | Self::Bullshark)
    }

    /// The usual one, and those that it can have.
    fn wave_lengths(self) -> (u32, RangeInclusive<u32>) {
        match self {
            Self::Mysticeti | Self::CordialMiners => (3, 3..=5),
            Self::MahiMahi => (5, 4..=5),
            Self::BlueBottle | Self::Bullshark => (2, 2..=2),
        }
    }
}

impl DagSettings {
    /// The size of that many references.
    pub(crate) fn references(&self, count: usize) -> u64 {
        (self.reference_size.0 as u64).saturating_mul(count as u64)
    }

    /// The size of a block with no transactions.
    pub(crate) fn header_bytes(&self, parents: usize) -> u64 {
        self.references(parents).saturating_add(self.block_base_size.0 as u64)
    }

    /// The bytes of transactions that a block holds.
    pub(crate) fn room(&self, parents: usize) -> u64 {
        (self.max_block_size.0 as u64).saturating_sub(self.header_bytes(parents))
    }

    /// Fills in the defaults that follow from the algorithm, or refuses a key.
    pub(crate) fn resolve(&mut self, nodes: usize) -> Result<(), (&'static str, String)> {
        let (algorithm, is_mahi_mahi) = (self.algorithm, self.algorithm == Algorithm::MahiMahi);
        let most_leaders = if algorithm.is_pipelined() { nodes as u32 } else { 1 };
        let leaders = *self.leaders.get_or_insert(most_leaders.min(2));
        let (usual, lengths) = algorithm.wave_lengths();
        let wave_length = *self.wave_length.get_or_insert(usual);
        self.proposer.get_or_insert(if is_mahi_mahi {
            Election::Coin
        } else {
            Election::RoundRobin
        });
        let usual = Duration::from_millis(if is_mahi_mahi { 75 } else { 1000 });
        let timeout = self.round_timeout.get_or_insert(usual).0;
        let stall_after = Span::from_secs(3) + timeout * 3 + self.block_interval.0 * 10;
        let stall_after = self.stall_after.get_or_insert(Duration(stall_after)).0;

        let among = |range: RangeInclusive<u32>| match range.into_inner() {
            (least, most) if least == most => format!("must be {least} for this algorithm"),
            (least, most) => format!("must be from {least} to {most}"),
        };
        let periods = [("fetch-timeout", self.fetch_timeout.0), ("stall-after", stall_after)];
        Err(if nodes > MOST_NODES {
            ("algorithm", format!("a DAG has at most {MOST_NODES} nodes, and this has {nodes}"))
        } else if !(1..=most_leaders).contains(&leaders) {
            ("leaders", among(1..=most_leaders))
        } else if !lengths.contains(&wave_length) {
            ("wave-length", among(lengths))
        } else if let Some((key, _)) = periods.into_iter().find(|period| period.1 < LEAST_PERIOD) {
            (key, "must be at least 1ms".into())
        } else if self.gc_depth == 0 {
            ("gc-depth", "must be at least 1".into())
        } else if (self.max_block_size.0 as u64) < self.header_bytes(nodes) {
            let least = Bytes(self.header_bytes(nodes) as f64);
            ("max-block-size", format!("is below the {least} of a block that cites all nodes"))
        } else if self.r#unsafe.quorum.is_some_and(|votes| votes == 0 || votes as usize > nodes) {
            ("unsafe.quorum", format!("must be from 1 to the {nodes} nodes"))
        } else {
            return Ok(());
        })
    }

    pub(crate) fn idle_keys(&self, conduct: &[Conduct]) -> Vec<(&'static str, &'static str)> {
        let is_by_coin = self.proposer == Some(Election::Coin);
        let awaits_nobody = is_by_coin && self.algorithm != Algorithm::MahiMahi;
        let has_slow_leader = conduct.iter().any(|own| matches!(own, Conduct::SlowLeader(_)));
        let why = "nobody can wait for leaders that a coin chooses later";
        let rules = [
            (
                awaits_nobody && self.round_timeout != Some(Duration::from_secs(1)),
                "protocol.dag.round-timeout",
                why,
            ),
            (
                awaits_nobody && self.skip_after != Self::default().skip_after,
                "protocol.dag.skip-after",
                why,
            ),
            (
                is_by_coin && has_slow_leader,
                "slow-leader",
                "under a coin, no node knows that it leads",
            ),
        ];
        rules.into_iter().filter(|rule| rule.0).map(|(_, key, why)| (key, why)).collect()
    }
}
