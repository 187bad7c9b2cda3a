//! The figures of a run, and the tally that they come from.

use chainsim_node::engine::NodeId;
use chainsim_node::model::{Figure, Figures, Scale, ratio};
use chainsim_node::voting::Tally;

use crate::config::Algorithm;
use crate::message::KINDS;
use crate::world::World;

pub(crate) const FIGURES: &[Figure] = chainsim_node::model::figures! {
    round_changes: "Rounds that were started because one had failed; in Simplex and Minimmit, views that were left by a nullification",
    switches: "Changes of configuration that took effect",
    fast_share: "The share of the honest nodes' commits that took BigFoot's fast path" => Scale::among("main_blocks"),
    slow_share: "The share that took all phases of a first round" => Scale::among("main_blocks"),
    round_change_share: "The share that came in a later round" => Scale::among("main_blocks"),
    announced_share: "The share that followed another node's announcement" => Scale::among("main_blocks"),
    sync_share: "The share that were fetched" => Scale::among("main_blocks"),
    proposal_messages: "Copies of proposals",
    prepare_messages: "Copies of PBFT's and BigFoot's first votes",
    commit_messages: "Copies of their second votes",
    prevote_messages: "Copies of Tendermint's first votes",
    precommit_messages: "Copies of its second votes",
    vote_messages: "HotStuff's votes",
    round_change_messages: "Copies of round changes, or of HotStuff's new views",
    decided_messages: "Copies of announcements of a decided block",
    notarize_messages: "Copies of the votes of Simplex and Minimmit for a block",
    nullify_messages: "Copies of their votes to skip a view",
    finalize_messages: "Copies of Simplex's second votes",
    certificate_messages: "Copies of the certificates of both, and requests for those",
    config_messages: "Copies of new configurations, which `messages` leaves out",
    sync_messages: "Messages of catching up, which it leaves out too",
    pbft_blocks: "Blocks that PBFT committed",
    bigfoot_blocks: "Blocks that BigFoot committed",
    tendermint_blocks: "Blocks that Tendermint committed",
    hotstuff_blocks: "Blocks that HotStuff committed",
    simplex_blocks: "Blocks that Simplex committed",
    minimmit_blocks: "Blocks that Minimmit committed",
    trapezoid_gini: "`block_gini` in SymBChainSim's form",
};

const PATHS: [&str; 5] =
    ["fast_share", "slow_share", "round_change_share", "announced_share", "sync_share"];

/// What this family counts for a period, beside the kit's tally.
#[derive(Default)]
pub(crate) struct OwnTally {
    /// By `Path`.
    pub(super) paths: [u64; PATHS.len()],
    pub(super) by_algorithm: [u64; Algorithm::ALL.len()],
    pub(super) switches: u64,
}

/// Which figures a scenario has a use for.
pub(crate) struct Shown {
    /// By `Algorithm`.
    algorithms: [bool; Algorithm::ALL.len()],
    spreads_configs: bool,
    members: Vec<NodeId>,
}

impl Shown {
    pub(crate) fn new(World { model, ledger, .. }: &World<'_>) -> Self {
        let switching = &model.settings.switching;
        Self {
            algorithms: Algorithm::ALL
                .map(|algorithm| model.may_run(algorithm) || switching.every.is_some()),
            spreads_configs: switching.spread.is_some(),
            members: NodeId::all(model.conduct.len())
                .filter(|&node| ledger.has_joined(node))
                .collect(),
        }
    }

    fn has(&self, kind: usize) -> bool {
        let [pbft, bigfoot, tendermint, hotstuff, simplex, minimmit] = self.algorithms;
        let votes = [pbft || bigfoot, pbft || bigfoot, tendermint, tendermint, hotstuff];
        let round_changes = pbft || bigfoot || hotstuff;
        let (decided, nullifies) = (round_changes || tendermint, simplex || minimmit);
        let later = [round_changes, decided, nullifies, nullifies, simplex, nullifies];
        [&[true][..], &votes, &later, &[self.spreads_configs, true]].concat()[kind]
    }

    pub(crate) fn add_figures(&self, tally: &Tally<OwnTally>, figures: &mut Figures) {
        let OwnTally { paths, by_algorithm, switches } = tally.own;
        figures.count("round_changes", tally.round_changes);
        figures.count("switches", switches);
        for (name, commits) in PATHS.into_iter().zip(paths) {
            figures.put(name, ratio(commits, paths.iter().sum()));
        }
        for (kind, name) in KINDS.iter().enumerate().filter(|(kind, _)| self.has(*kind)) {
            figures.count(format!("{}_messages", name.replace('-', "_")), tally.copies(kind));
        }
        for algorithm in
            Algorithm::ALL.into_iter().filter(|&algorithm| self.algorithms[algorithm as usize])
        {
            figures.count(format!("{}_blocks", algorithm.name()), by_algorithm[algorithm as usize]);
        }
        figures.put("trapezoid_gini", tally.proposers.ginis(self.members.iter().copied())[1]);
    }
}
