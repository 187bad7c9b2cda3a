//! The short way to a protocol of your own.
//!
//! Implement [`Protocol`] for your node, and then [`Custom`]. [`Registry::with_protocol`] gives it
//! scenarios, faults, sweeps, figures, a trace and the report. The manual's tutorial builds one.
//!
//! [`Registry::with_protocol`]: crate::Registry::with_protocol

mod family;
mod recorder;
mod run;
mod wiring;

use std::sync::Arc;

use chainsim_engine::{Context, NodeId, Protocol, Time};
use chainsim_model::{Figure, Roster, Scale};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use family::CustomFamily;
use recorder::Sighting;
pub use recorder::{Event, Recorder, Seen};
pub use wiring::Wiring;

/// What makes a [`Protocol`] a kind of scenario.
///
/// Its network is [`Direct`](crate::network::Direct), in which all nodes reach each other, or
/// [`Mesh`](crate::network::Mesh), which has a topology, shared links and CPUs.
pub trait Custom:
    Protocol<
        Shared = World<<Self as Custom>::Settings>,
        Observation = Seen,
        Observer = Recorder,
        Network: Wiring<<Self as Protocol>::Message>,
        Timer: Send,
    > + Send
    + 'static
{
    /// Its key under `protocol`.
    const NAME: &'static str;
    /// Its own figures, beside the six that every family has.
    const MEASURES: &'static [Measure] = &[];
    /// The names of its [kinds of message](crate::network::Carried::kind), for the timeline to drop.
    const MESSAGE_KINDS: &'static [&'static str] = &[];

    /// What stands under `protocol.NAME`. Its doc comments become the schema's help.
    type Settings: Serialize + DeserializeOwned + JsonSchema + Send + Sync;

    /// Refuses a scenario that it cannot run, with the reason.
    fn check(_settings: &Self::Settings, _roster: &Roster) -> Result<(), String> {
        Ok(())
    }

    /// Makes a node.
    fn new(node: NodeId, world: &World<Self::Settings>) -> Self;

    /// Called at time zero, and when the node recovers from a crash. The timers that expired
    /// meanwhile are lost.
    fn start(&mut self, cx: &mut Context<Self>);
}

/// What all nodes can read.
#[non_exhaustive]
pub struct World<S> {
    /// The protocol's settings.
    pub settings: Arc<S>,
    /// The names and groups of the nodes.
    pub roster: Arc<Roster>,
    /// Whether a stop or the timeline waits for a count of blocks or transactions.
    is_counting: bool,
    /// Whether anyone wants what nodes show.
    is_watched: bool,
}

/// A figure that nodes [`measure`](Recording::measure).
#[derive(Clone, Copy, Debug)]
pub struct Measure {
    figure: Figure,
    fold: Fold,
}

#[derive(Clone, Copy, Debug)]
enum Fold {
    Total,
    Mean,
    Greatest,
}

impl Measure {
    const fn new(name: &'static str, meaning: &'static str, fold: Fold) -> Self {
        Self { figure: Figure { name, meaning, scale: Some(Scale::Signed) }, fold }
    }

    /// Says what values it can take, so that its interval stays within them. By default it can
    /// take any.
    pub const fn scaled(mut self, scale: Scale) -> Self {
        self.figure.scale = Some(scale);
        self
    }

    /// The sum of the values.
    pub const fn total(name: &'static str, meaning: &'static str) -> Self {
        Self::new(name, meaning, Fold::Total)
    }

    /// Their mean.
    pub const fn mean(name: &'static str, meaning: &'static str) -> Self {
        Self::new(name, meaning, Fold::Mean)
    }

    /// The greatest of them.
    pub const fn greatest(name: &'static str, meaning: &'static str) -> Self {
        Self::new(name, meaning, Fold::Greatest)
    }
}

/// What a node of a [`Custom`] protocol can report. Each goes to the whole run, its windows and
/// its bins.
pub trait Recording {
    /// The chain has grown by a block. Call it at one node only.
    fn add_block(&mut self);

    /// A transaction that was made at that time is now confirmed. Call it at one node only.
    fn confirm(&mut self, created: Time);

    /// Adds a value to one of [`Custom::MEASURES`], for the run and for this node.
    ///
    /// # Panics
    /// If none has that name.
    fn measure(&mut self, name: &str, value: f64);

    /// The node has made an item, or got it from another. This is for the replay and the trace,
    /// and `item` is only called if one of them wants it.
    fn show(&mut self, from: Option<NodeId>, kind: &'static str, item: impl FnOnce() -> String);
}

impl<P: Custom> Recording for Context<P> {
    fn add_block(&mut self) {
        count(self, Sighting::Block);
    }

    fn confirm(&mut self, created: Time) {
        count(self, Sighting::Confirmed(created));
    }

    fn measure(&mut self, name: &str, value: f64) {
        let index = P::MEASURES.iter().position(|measure| measure.figure.name == name);
        let index =
            index.unwrap_or_else(|| panic!("`{name}` is not among the protocol's MEASURES"));
        self.observe(Seen(Sighting::Value(index, value)));
    }

    fn show(&mut self, from: Option<NodeId>, kind: &'static str, item: impl FnOnce() -> String) {
        if self.shared().is_watched {
            self.observe(Seen(Sighting::Item { from, kind, item: item() }));
        }
    }
}

fn count<P: Custom>(cx: &mut Context<P>, sighting: Sighting) {
    cx.observe(Seen(sighting));
    if cx.shared().is_counting {
        cx.pause();
    }
}
