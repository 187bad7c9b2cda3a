//! The figures of a run, and the tally that they come from.

use chainsim_engine::{NodeId, Span};
use chainsim_model::{CommonTally, Figure, Figures, Scale, ratio};

use super::commits::{Commits, Proposers};
use crate::Algorithm;
use crate::message::{KINDS, Kind};

pub(crate) const FIGURES: &[Figure] = chainsim_model::figures! {
    window_throughput_tps: "Confirmed transactions per second from the first block's creation to the last commit",
    block_latency_s: "Mean over blocks of the mean time from entering the proposer's pool to the commit",
    block_bytes: "Mean size of a block",
    had_violation: "1 if there was a violation, else 0; its mean is a chance",
    had_stall: "The same for a stall",
    stalls: "Stretches longer than `stall-after` in which transactions waited and nothing was committed",
    longest_stall_s: "The longest of those",
    round_changes: "Rounds that were started because one had failed",
    switches: "Changes of configuration that took effect",
    fast_share: "The share of the honest nodes' commits that took BigFoot's fast path" => Scale::among("main_blocks"),
    slow_share: "The share that took all phases of a first round" => Scale::among("main_blocks"),
    round_change_share: "The share that came in a later round" => Scale::among("main_blocks"),
    announced_share: "The share that followed another node's announcement" => Scale::among("main_blocks"),
    sync_share: "The share that were fetched" => Scale::among("main_blocks"),
    messages: "Copies of consensus messages sent, those to crashed nodes included",
    message_bytes: "Their size",
    proposal_messages: "Copies of proposals",
    prepare_messages: "Copies of PBFT's and BigFoot's first votes",
    commit_messages: "Copies of their second votes",
    prevote_messages: "Copies of Tendermint's first votes",
    precommit_messages: "Copies of its second votes",
    vote_messages: "HotStuff's votes",
    round_change_messages: "Copies of round changes, or of HotStuff's new views",
    decided_messages: "Copies of announcements of a decided block",
    config_messages: "Copies of new configurations, which `messages` leaves out",
    pbft_blocks: "Blocks that PBFT committed",
    bigfoot_blocks: "Blocks that BigFoot committed",
    tendermint_blocks: "Blocks that Tendermint committed",
    hotstuff_blocks: "Blocks that HotStuff committed",
    block_gini: "Gini coefficient of the blocks proposed, among all nodes that were members",
    trapezoid_gini: "The same in SymBChainSim's form",
    proposed_blocks: "A node's blocks in the chain",
    main_share: "Its share of them" => Scale::among("main_blocks"),
    synced_blocks: "Blocks that it fetched",
};

const PATHS: [&str; 5] =
    ["fast_share", "slow_share", "round_change_share", "announced_share", "sync_share"];

/// What happened in one period.
#[derive(Default)]
pub(super) struct Tally {
    /// Each block as the first honest node committed it.
    pub(super) firsts: Commits,
    /// The latencies at every honest node, of the blocks that were made while it was there.
    pub(super) all: Commits,
    /// By `Path`.
    pub(super) paths: [u64; PATHS.len()],
    pub(super) by_algorithm: [u64; Algorithm::ALL.len()],
    /// By `Kind`.
    pub(super) messages: [u64; KINDS.len()],
    pub(super) message_bytes: u128,
    pub(super) stalls: u64,
    pub(super) longest_stall: Span,
    pub(super) round_changes: u64,
    pub(super) switches: u64,
    pub(super) common: CommonTally,
    /// They would take too much room in every bin.
    pub(super) proposers: Proposers,
}

/// Which figures a scenario has a use for.
pub(super) struct Shown {
    /// By `Algorithm`.
    pub(super) algorithms: [bool; Algorithm::ALL.len()],
    pub(super) spreads_configs: bool,
    pub(super) members: Vec<NodeId>,
}

impl Shown {
    fn has(&self, kind: usize) -> bool {
        let [pbft, bigfoot, tendermint, hotstuff] = self.algorithms;
        let votes = [pbft || bigfoot, pbft || bigfoot, tendermint, tendermint, hotstuff];
        let round_changes = pbft || bigfoot || hotstuff;
        [&[true][..], &votes, &[round_changes, true, self.spreads_configs, false]].concat()[kind]
    }
}

impl Tally {
    pub(super) fn add_figures(&self, length: Span, shown: &Shown, figures: &mut Figures) {
        figures.count("main_blocks", self.firsts.blocks);
        figures.put("block_time_s", self.firsts.block_time());
        figures.count("confirmed_txs", self.firsts.txs);
        figures.put("throughput_tps", self.firsts.txs as f64 / length.secs());
        figures.put("latency_s", self.all.latency());
        self.common.add_figures(length, true, figures);
        figures.put("window_throughput_tps", self.firsts.window_throughput());
        figures.put("block_latency_s", self.all.block_latency());
        figures.put("block_bytes", self.firsts.block_bytes());
        figures.count("had_violation", (self.common.violations > 0).into());
        figures.count("stalls", self.stalls);
        figures.count("had_stall", (self.stalls > 0).into());
        figures.put("longest_stall_s", (self.stalls > 0).then(|| self.longest_stall.secs()));
        figures.count("round_changes", self.round_changes);
        figures.count("switches", self.switches);
        PATHS
            .into_iter()
            .zip(self.paths)
            .for_each(|(name, commits)| figures.put(name, ratio(commits, self.paths.iter().sum())));
        self.add_traffic(shown, figures);
        for algorithm in
            Algorithm::ALL.into_iter().filter(|&algorithm| shown.algorithms[algorithm as usize])
        {
            figures.count(
                format!("{}_blocks", algorithm.name()),
                self.by_algorithm[algorithm as usize],
            );
        }
        let [standard, trapezoid] = self.proposers.ginis(shown.members.iter().copied());
        figures.put("block_gini", standard);
        figures.put("trapezoid_gini", trapezoid);
    }

    fn add_traffic(&self, shown: &Shown, figures: &mut Figures) {
        figures.count("messages", self.messages[..Kind::Config as usize].iter().sum());
        figures.put("message_bytes", self.message_bytes as f64);
        for (kind, name) in KINDS.iter().enumerate().filter(|(kind, _)| shown.has(*kind)) {
            figures.count(format!("{}_messages", name.replace('-', "_")), self.messages[kind]);
        }
    }
}
