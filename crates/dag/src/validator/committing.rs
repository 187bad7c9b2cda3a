//! From decided slots to commits, and the garbage that those leave.

use std::sync::Arc;

use chainsim_node::custom::Recording;
use chainsim_node::voting::{self, Chain, Ordering, Path};

use super::{Cx, Validator};
use crate::block::BlockRef;
use crate::committer::Decided;
use crate::linearizer::{SubDag, linearize};

impl Validator {
    pub(super) fn try_commit(&mut self, cx: &mut Cx) {
        for decided in self.committer.try_decide(&self.dag, &self.rules) {
            let Decided { round, rank, leader, committed, verdict } = decided;
            cx.show_verdict(round, leader, verdict);
            let by_rule =
                [["indirect_skips", "direct_skips"], ["indirect_commits", "direct_commits"]];
            cx.measure(
                by_rule[usize::from(verdict.is_commit)][usize::from(verdict.is_direct)],
                1.0,
            );
            if let Some(block) = committed.and_then(|seat| self.dag.held(BlockRef { round, seat }))
            {
                let history = || linearize(block, rank, &self.dag);
                let commit = cx.order(&self.tip, &block.vertex, history);
                self.commit(commit, Path::Slow, cx);
            }
        }
    }

    /// The horizon follows from the commits alone, so all nodes agree on what is never ordered. The
    /// author of such a block takes its transactions back.
    pub(super) fn commit(&mut self, commit: Arc<voting::Block>, path: Path, cx: &mut Cx) {
        let sub_dag: &SubDag = commit.attachment().expect("a commit has its sub-DAG");
        sub_dag.rounds.iter().for_each(|(round, seats)| self.dag.order(*round, seats));
        if path == Path::Sync {
            // The node may yet have to build on the leader's round.
            self.dag.receive(sub_dag.leader.clone(), true);
        }
        self.committer.pass_over(commit.round, sub_dag.rank + 1);
        let horizon = commit.round.saturating_sub(self.settings.gc_depth);
        let (orphaned, lost) = self.dag.collect_garbage(horizon, self.proposer.seat);
        for block in &lost {
            cx.take_back(&block.vertex.bundle);
            self.plan_block(cx);
        }

        cx.measure("leader_finality_s", (cx.now() - commit.created).secs());
        cx.measure("ordered_blocks", sub_dag.blocks as f64);
        cx.measure_many("parents_per_block", sub_dag.parents as f64, sub_dag.blocks);
        if orphaned > 0 {
            cx.measure("orphaned_blocks", orphaned as f64);
        }
        cx.commit_next(&commit, path);
        self.catch_up.on_commit();
        self.tip = commit;
    }
}
