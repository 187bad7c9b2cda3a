//! What a protocol tells the kit.

use chainsim_engine::{Context, NodeId, Protocol};
use chainsim_model::Roster;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::measure::Measure;
use super::recorder::{Recorder, Seen};
use super::wiring::Wiring;
use super::world::World;

/// What makes a [`Protocol`] a kind of scenario.
///
/// On `AnyNetwork` it gets the scenario's network, transactions and attackers. A protocol that
/// routes its own messages takes `Direct`, in which all nodes reach each other, or `Mesh`.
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
    /// Its own figures, beside the common ones.
    const MEASURES: &'static [Measure] = &[];
    /// The names of its kinds of message, for the timeline to drop.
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
