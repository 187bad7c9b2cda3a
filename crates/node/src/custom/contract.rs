//! What a protocol tells the kit.

use chainsim_engine::{Context, NodeId, Protocol, Span};
use chainsim_model::Roster;
use chainsim_network::Carried;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::measure::Measure;
use super::recorder::{Recorder, Seen};
use super::world::World;
use crate::voting::Wiring;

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
        Message: Carried,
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

    /// On `AnyNetwork`: transactions that wait this long with no commit are a stall.
    fn stall_after(_settings: &Self::Settings) -> Span {
        Span::from_secs(30)
    }

    /// Makes a node.
    fn new(node: NodeId, world: &World<Self::Settings>) -> Self;

    /// Called at time zero, and when the node recovers from a crash. The timers that expired
    /// meanwhile are lost.
    fn start(&mut self, cx: &mut Context<Self>);
}
