//! A protocol from outside the registry's default, which the laws hold for too.

use chainsim::custom::{Custom, Measure, Recorder, Recording, Seen, World};
use chainsim::engine::{Context, NodeId, Protocol, Span, Time};
use chainsim::model::Scale;
use chainsim::network::{Carried, Direct};

/// Each node makes a block a second on average, and sends it to all others.
pub(crate) struct Beacon;

#[derive(Clone)]
pub(crate) struct Block(Time);

impl Carried for Block {}

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub(crate) struct Settings {}

impl Custom for Beacon {
    const NAME: &str = "beacon";
    const MEASURES: &[Measure] = &[
        Measure::total("heard", "Blocks received").scaled(Scale::Count),
        Measure::mean("age_s", "Their age").scaled(Scale::Amount),
    ];

    type Settings = Settings;

    fn new(_: NodeId, _: &World<Settings>) -> Self {
        Self
    }

    fn start(&mut self, cx: &mut Context<Self>) {
        let wait = Span::from_nanos((cx.rng().exponential() * 1e9) as u64);
        cx.set_timer(cx.now() + wait, ());
    }
}

impl Protocol for Beacon {
    type Message = Block;
    type Timer = ();
    type Network = Direct;
    type Shared = World<Settings>;
    type Observation = Seen;
    type Observer = Recorder;

    fn on_message(&mut self, from: NodeId, Block(made): Block, cx: &mut Context<Self>) {
        cx.measure("heard", 1.0);
        cx.measure("age_s", (cx.now() - made).secs());
        cx.show(Some(from), "block", || made.nanos().to_string());
    }

    fn on_timer(&mut self, (): (), cx: &mut Context<Self>) {
        cx.add_block();
        cx.broadcast(Block(cx.now()), 100);
        self.start(cx);
    }
}
