//! What a node reports.

use chainsim_engine::{Context, NodeId, Time};

use super::contract::Custom;
use super::dag_picture::Verdict;
use super::recorder::{Report, Seen};

/// What a node of a [`Custom`] protocol can report. Each goes to the whole run, its windows and
/// its bins.
pub trait Recording {
    /// The chain has grown by a block. Call it at one node only, and not beside `commit`.
    fn add_block(&mut self);

    /// A transaction that was made at that time is now confirmed. Call it at one node only.
    fn confirm(&mut self, created: Time);

    /// Adds a value to one of [`Custom::MEASURES`], for the run and for this node.
    ///
    /// # Panics
    /// If none has that name.
    fn measure(&mut self, name: &str, value: f64) {
        self.measure_many(name, value, 1);
    }

    /// The same for `count` equal values, at least one, that come to `total`.
    fn measure_many(&mut self, name: &str, total: f64, count: u64);

    /// For the picture of a DAG: the node has made a block, which cites those authors' blocks of
    /// the round before.
    fn show_block(&mut self, round: u32, parents: impl FnOnce() -> Vec<NodeId>);

    /// The node has decided the slot of a leader. That goes in the picture and the trace.
    fn show_verdict(&mut self, round: u32, leader: NodeId, verdict: Verdict);

    /// The node has made an item, or got it from another. This is for the replay and the trace,
    /// and `item` is only called if one of them wants it.
    fn show(&mut self, from: Option<NodeId>, kind: &'static str, item: impl FnOnce() -> String);
}

impl<P: Custom> Recording for Context<P> {
    fn add_block(&mut self) {
        count(self, Report::Block);
    }

    fn confirm(&mut self, created: Time) {
        count(self, Report::Confirmed(created));
    }

    fn show_block(&mut self, round: u32, parents: impl FnOnce() -> Vec<NodeId>) {
        if self.shared().is_watched {
            self.observe(Seen(Report::DagBlock { round, parents: parents() }));
        }
    }

    fn show_verdict(&mut self, round: u32, leader: NodeId, verdict: Verdict) {
        if self.shared().is_watched {
            self.observe(Seen(Report::Verdict { round, leader, verdict }));
            let item = format!("round {round} of {}", self.shared().roster.name(leader));
            self.show(None, verdict.name(), || item);
        }
    }

    fn measure_many(&mut self, name: &str, total: f64, count: u64) {
        let index = P::MEASURES.iter().position(|measure| measure.figure.name == name);
        let index =
            index.unwrap_or_else(|| panic!("`{name}` is not among the protocol's MEASURES"));
        self.observe(Seen(Report::Values(index, total, count)));
    }

    fn show(&mut self, from: Option<NodeId>, kind: &'static str, item: impl FnOnce() -> String) {
        if self.shared().is_watched {
            self.observe(Seen(Report::Item { from, kind, item: item() }));
        }
    }
}

fn count<P: Custom>(cx: &mut Context<P>, report: Report) {
    cx.observe(Seen(report));
    if cx.shared().is_counting {
        cx.pause();
    }
}
