//! An outside protocol on a topology, through the public API alone.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use chainsim::Registry;
use chainsim::custom::{Custom, Measure, Recorder, Recording, Seen, World};
use chainsim::engine::{Context, NodeId, Protocol, Time};
use chainsim::network::{Carried, Mesh};

use crate::shortcuts::{assert_same, files};
use crate::*;

/// Each node starts a rumour, and tells its peers every one that is new to it.
struct Gossiper(Vec<bool>);

#[derive(Clone)]
struct Rumour(NodeId);

impl Carried for Rumour {}

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Settings {}

impl Custom for Gossiper {
    const NAME: &str = "rumours";
    const MEASURES: &[Measure] =
        &[Measure::total("heard", "Rumours heard"), Measure::mean("age_s", "Their age")];

    type Settings = Settings;

    fn new(_: NodeId, world: &World<Settings>) -> Self {
        Self(vec![false; world.roster.len()])
    }

    fn start(&mut self, cx: &mut Context<Self>) {
        self.on_message(cx.node(), Rumour(cx.node()), cx);
    }
}

impl Protocol for Gossiper {
    type Message = Rumour;
    type Timer = ();
    type Network = Mesh;
    type Shared = World<Settings>;
    type Observation = Seen;
    type Observer = Recorder;

    fn on_message(&mut self, from: NodeId, rumour: Rumour, cx: &mut Context<Self>) {
        if !std::mem::replace(&mut self.0[rumour.0.index()], true) {
            cx.measure("heard", 1.0);
            cx.measure("age_s", (cx.now() - Time::ZERO).secs());
            cx.show(Some(from), "rumour", || rumour.0.index().to_string());
            let peers: Vec<_> = cx.network().peers(cx.node()).collect();
            peers.into_iter().for_each(|peer| cx.send(peer, rumour.clone(), 5_000));
        }
    }

    fn on_timer(&mut self, (): (), _: &mut Context<Self>) {}
}

#[test]
fn it_gets_threads_and_the_same_bytes() {
    let rumours = scenario("{stop: {time: 5s}, nodes: 50, protocol: rumours}");
    let registry = Registry::default().with_protocol::<Gossiper>();
    let gauge = Arc::<chainsim_engine::Gauge>::default();
    let on = |threads| {
        let study = Study::with_registry(&rumours, &registry).unwrap();
        study.threads(NonZero::new(threads).unwrap()).gauged(gauge.clone(), true)
    };
    assert_eq!(mean(&on(1).run().unwrap().summary, "heard"), 50.0 * 50.0);
    assert_same(&files(on(1)), &files(on(3)));
    assert!(gauge.events.load(Relaxed) > gauge.longest.load(Relaxed));
}
