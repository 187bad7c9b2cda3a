//! What a protocol tells the kit.

use chainsim_engine::{Context, NodeId, Protocol, Span};
use chainsim_model::Roster;
use chainsim_network::Carried;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::measure::Measure;
use super::recorder::{Recorder, Seen};
use super::world::World;
use crate::voting::{Breaks, Conduct, Wiring};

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

    /// How many of the last of those serve catching up. `messages` leaves them out.
    const SYNC_KINDS: usize = 0;
    /// Whether it acts on `invalid-blocks`, `slow-leader` and `bad-sync`, which are else refused.
    const PLAYS_ATTACKS: bool = false;
    /// Whether every node makes blocks all the time, from a pool of its own. Such a protocol
    /// commits through `Ordering`.
    const IS_DAG: bool = false;
    /// What stands under `protocol.NAME`. Its doc comments become the schema's help.
    type Settings: Serialize + DeserializeOwned + JsonSchema + Send + Sync;

    /// Refuses a scenario that it cannot run, with the reason.
    fn check(_settings: &Self::Settings, _roster: &Roster) -> Result<(), String> {
        Ok(())
    }

    /// Fills in the defaults that follow from other settings, or refuses a key with the reason.
    fn resolve(
        _settings: &mut Self::Settings,
        _roster: &Roster,
    ) -> Result<(), (&'static str, String)> {
        Ok(())
    }

    /// The full paths of the keys that have no effect, each with the reason. `conduct` is by node.
    fn idle_keys(
        _settings: &Self::Settings,
        _conduct: &[Conduct],
    ) -> Vec<(&'static str, &'static str)> {
        Vec::new()
    }

    /// The settings that break it on purpose.
    fn breaks(_settings: &Self::Settings) -> Breaks {
        Breaks::default()
    }

    /// A larger transaction fits in no block, and is rejected when it is sent.
    fn max_tx_bytes(_settings: &Self::Settings, _roster: &Roster) -> u64 {
        u64::MAX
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

    /// What someone who steps through a run sees of the node, as an object.
    fn describe(&self) -> Json {
        json!({})
    }
}
