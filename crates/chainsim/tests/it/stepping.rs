//! Going through a run by hand, in every family.

use chainsim::engine::{Span, Time};

use crate::*;

fn families() -> [(Scenario, &'static str); 4] {
    let short =
        |preset, stop| with(Scenario::load(preset).unwrap(), &[("runs", "1"), ("stop", stop)]);
    [
        (with(short("bitcoin", "{time: 30s}"), &[("protocol.pow.block-interval", "2s")]), "pool-a"),
        (
            with(
                short("bitcoin-gossip", "{time: 30s}"),
                &[("protocol.pow.block-interval", "2s"), ("nodes.miners.count", "30")],
            ),
            "miners-3",
        ),
        (short("bft-locks", "{time: 30s}"), "node-1"),
        (with(short("leios-short", "{time: 30s}"), &[("nodes", "12")]), "node-1"),
    ]
}

#[test]
fn stepping_and_looking_change_nothing() {
    for (scenario, node) in families() {
        let study = study(&scenario);
        let (mut stepper, mut seen) = (study.step(0), 0);
        for secs in [3, 7, 7, 20] {
            stepper.run_until(Time::from_secs(secs));
            assert!(
                stepper.position().time >= Time::from_secs(secs)
                    && stepper.node(node).unwrap()["online"] == true
            );
            for _ in 0..10 {
                let before = stepper.position().time;
                let pending = stepper.pending_messages();
                stepper.step();
                assert!(
                    pending
                        .first()
                        .is_none_or(|next| next.time >= before.max(stepper.position().time))
                );
                seen += pending.len();
            }
        }
        stepper.run_until(Time::NEVER);
        assert!(seen > 0 && stepper.stop().is_some());
        assert_eq!(stepper.finish(), study.run().unwrap().runs[0].metrics);
    }
}

#[test]
fn a_node_that_is_crashed_by_hand_is_crashed_as_by_the_timeline() {
    for (scenario, node) in families() {
        let scenario = with(scenario, &[("timeline", "null")]);
        let by_hand = study(&scenario);
        let mut stepper = by_hand.step(0);
        stepper.run_until(Time::from_secs(4) + Span::from_nanos(7));
        stepper.crash(node).unwrap();
        assert!(stepper.node(node).unwrap()["online"] == false && stepper.crash("nobody").is_err());
        stepper.run_until(Time::NEVER);
        let timed = with(scenario, &[("timeline", &format!("[{{at: 4s 7ns, crash: {node}}}]"))]);
        assert_eq!(stepper.finish(), study(&timed).run().unwrap().runs[0].metrics);
    }
}
