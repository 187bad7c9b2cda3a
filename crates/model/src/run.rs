//! What a family is given, and how its runs are driven.

use chainsim_engine::{Halt, NodeId, Protocol, Seed, Simulation, Threads, Time};
use chainsim_settings::Value;

use crate::position::Position;
use crate::{
    AnyObserver, Assignment, Drift, Fault, Focus, Measurements, Periods, Plan, TableWriter, Trace,
};

/// A scenario, as a family gets it.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// The whole scenario, with overrides and variables applied.
    pub tree: &'a Value,
    /// The sections that every family has.
    pub plan: &'a Plan,
    /// Every change that the timeline makes. [`Run::assign`] gets an index into this.
    pub assignments: &'a [Assignment],
}

/// What one run is given.
pub struct RunSetup<'a> {
    /// The root of its random streams.
    pub seed: Seed,
    /// The stop, the windows and the bins.
    pub plan: &'a Plan,
    /// Whether anyone wants figures in bins.
    pub series: bool,
    /// What to look at closely, if anyone wants a [`Scene`](crate::Scene).
    pub focus: Option<Focus>,
    /// The threads that it may use.
    pub threads: Threads,
    /// Whether to take no shortcut. Results are the same; tests use it to show that.
    pub plain: bool,
    /// Whether any fault may be injected, by the timeline or by hand, beyond nodes that are down
    /// throughout.
    pub has_faults: bool,
    /// For each of [`Outline::tables`](crate::Outline::tables), a writer if the table is wanted.
    pub tables: std::vec::IntoIter<Option<TableWriter<'a>>>,
    /// Where to write the trace.
    pub trace: Option<Trace<'a>>,
    /// The user's observers.
    pub observers: &'a mut [Box<dyn AnyObserver>],
}

impl<'a> RunSetup<'a> {
    /// The writer of the family's next table, if that is wanted.
    pub fn next_table(&mut self) -> Option<TableWriter<'a>> {
        self.tables.next().flatten()
    }

    /// Whether the trace or an observer wants a kind of event.
    pub fn wants(&self, kind: &str) -> bool {
        crate::events::is_wanted(kind, self.trace.as_ref(), self.observers)
    }

    /// An empty tally for the whole run, each window and each bin.
    pub fn periods<T: Default>(&self) -> Periods<T> {
        Periods::new(self.plan, self.series)
    }
}

/// A copy of a message that is under way.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PendingMessage {
    /// The earliest that it will arrive.
    pub time: Time,
    /// The sender.
    pub from: NodeId,
    /// The receiver.
    pub to: NodeId,
    /// What it says.
    pub message: serde_json::Value,
}

impl PendingMessage {
    /// Those of a simulation, in order of arrival.
    pub fn all<P: Protocol>(
        sim: &Simulation<P>,
        describe: impl Fn(&P::Message) -> serde_json::Value,
    ) -> Vec<Self> {
        let copies = sim.pending_copies().into_iter();
        copies
            .map(|(stamp, to, message)| Self {
                time: stamp.time,
                from: stamp.key.origin(),
                to,
                message: describe(message),
            })
            .collect()
    }
}

/// How far a run may go before it hands back control.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Goal {
    /// Run only the events before this time.
    pub before: Time,
    /// Pause after the event that takes the main chain to this height.
    pub height: u64,
    /// Pause after the event that confirms this many transactions.
    pub transactions: u64,
    /// Pause after at most this many events.
    pub events: u64,
}

/// Why [`Run::advance`] returned.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// As the engine says. A run pauses every few milliseconds, to notice Ctrl-C.
    Halted(Halt),
    /// The run has outgrown a limit and cannot go on. The text says which.
    Overloaded(String),
    /// The chain has stood still for so long that it would never reach its stop.
    Stalled,
}

/// One run of a model.
pub trait Run {
    /// How far it has come.
    fn position(&self) -> Position;

    /// Runs some events.
    fn advance(&mut self, goal: Goal) -> Progress;

    /// Moves the clock forward over a stretch with no events.
    fn skip_to(&mut self, time: Time);

    /// Whether no event will ever run, unless something acts from outside.
    fn is_idle(&self) -> bool;

    /// Makes the changes of one moment, given as indices into [`Input::assignments`].
    fn assign(&mut self, assignments: &[usize]);

    /// Applies a fault, or ends one.
    fn inject(&mut self, fault: &Fault);

    /// Takes on what `conditions` has drawn.
    fn drift(&mut self, drift: Drift);

    /// What there is to see of a node, for someone who steps through the run.
    fn describe(&self, _node: NodeId) -> serde_json::Value {
        serde_json::Value::Null
    }

    /// The messages under way, in order of arrival.
    fn pending_messages(&self) -> Vec<PendingMessage> {
        Vec::new()
    }

    /// Ends the run at the present time.
    fn finish(self: Box<Self>) -> Measurements;
}
