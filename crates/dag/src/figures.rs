//! The figures of a DAG, beside those of every voter.

use chainsim_node::custom::Measure;
use chainsim_node::model::Scale;

const fn count(name: &'static str, meaning: &'static str) -> Measure {
    Measure::total(name, meaning).scaled(Scale::Count).of_live_nodes()
}

const fn mean(name: &'static str, meaning: &'static str) -> Measure {
    Measure::mean(name, meaning).scaled(Scale::Amount).of_live_nodes()
}

pub(crate) const MEASURES: &[Measure] = &[
    mean("leader_finality_s", "`finality_s` of the committed leaders alone"),
    count("ordered_blocks", "Blocks in the order"),
    count("orphaned_blocks", "Held blocks that fell below the horizon, and were never ordered"),
    mean("parents_per_block", "Mean number of parents of an ordered block"),
    count("rounds", "The round of a node's last block"),
    mean("round_time_s", "Mean length of a round"),
    count("direct_commits", "Leaders that their own certificates committed"),
    count("indirect_commits", "Leaders that a later one committed"),
    count("direct_skips", "Slots that their own blames skipped"),
    count("indirect_skips", "Slots that a later leader skipped"),
    count("round_timeouts", "Blocks that a node made without an awaited block"),
    count("equivocations", "Pairs of an author and a round of which a node held two blocks"),
];
