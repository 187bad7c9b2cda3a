//! Lazy links against hand-worked times, and against a link that is stepped every nanosecond.

use std::collections::VecDeque;

use chainsim_engine::{Context, Privileged, Protocol, Simulation};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Pair, Site};

#[derive(Clone)]
struct Numbered(usize, u8);

impl Carried for Numbered {
    fn lane(&self) -> u8 {
        self.1
    }
}

struct Stopwatch;

impl Protocol for Stopwatch {
    type Message = Numbered;
    type Timer = ();
    type Network = Mesh;
    type Shared = Vec<u64>;
    type Observation = ();
    type Observer = ();

    fn on_message(&mut self, _: NodeId, Numbered(index, _): Numbered, cx: &mut Context<Self>) {
        cx.shared_mut()[index] = cx.now().nanos();
    }

    fn on_timer(&mut self, (): (), _: &mut Context<Self>) {}
}

/// Nanoseconds since the last send, lane and bytes.
pub(super) type Send = (u64, u8, u64);

/// Arrival times over a link of one byte a nanosecond.
fn arrivals(sends: &[Send], latency: u64, grain: u64, plain: bool) -> Vec<u64> {
    let topology = one_link(Span::from_nanos(latency), Some(1e9));
    arrivals_on(&topology, sends, Span::from_nanos(grain), plain)
}

pub(super) fn one_link(latency: Span, bandwidth: Option<f64>) -> Topology {
    let pair = Pair::feeding(NodeId(0), NodeId(1), latency, bandwidth);
    Topology::new(Default::default(), vec![Site::default(); 2], vec![pair])
}

pub(super) fn arrivals_on(
    topology: &Topology,
    sends: &[Send],
    grain: Span,
    plain: bool,
) -> Vec<u64> {
    let mesh = Mesh::new(topology, grain, Seed::new(0, 0), plain);
    let mut sim = Simulation::new(
        vec![Stopwatch, Stopwatch],
        mesh,
        vec![0; sends.len()],
        (),
        Seed::new(0, 0),
    );
    let mut now = Time::ZERO;
    for (index, &(wait, lane, bytes)) in sends.iter().enumerate() {
        now += Span::from_nanos(wait);
        sim.run_before(now, u64::MAX);
        sim.skip_to(now);
        sim.act(NodeId(0), |_, cx| cx.send(NodeId(1), Numbered(index, lane), bytes));
    }
    sim.run_before(Time::NEVER, u64::MAX);
    assert_eq!(
        Mesh::usage_of(&[sim.network()], Time::NEVER).bytes[0][0],
        sends.iter().map(|send| send.2).sum::<u64>()
    );
    sim.into_parts().0
}

/// In each nanosecond, every lane that is not empty sends its equal part of a byte.
fn stepped(sends: &[Send], latency: u64, grain: u64) -> Vec<u64> {
    let mut lanes: [VecDeque<(usize, u64)>; LANES] = Default::default();
    let (mut now, mut arrivals) = (0u64, vec![0; sends.len()]);
    let mut step = |lanes: &mut [VecDeque<(usize, u64)>; LANES]| {
        now += 1;
        let part = 60 / lanes.iter().filter(|lane| !lane.is_empty()).count().max(1) as u64;
        for lane in lanes {
            let mut left = part;
            while let Some((index, needed)) = lane.pop_front() {
                if needed > left {
                    lane.push_front((index, needed - left));
                    break;
                }
                left -= needed;
                arrivals[index] = (now + latency).next_multiple_of(grain);
            }
        }
    };
    for (index, &(wait, lane, bytes)) in sends.iter().enumerate() {
        (0..wait).for_each(|_| step(&mut lanes));
        lanes[lane as usize].push_back((index, bytes * 60));
    }
    while lanes.iter().any(|lane| !lane.is_empty()) {
        step(&mut lanes);
    }
    arrivals
}

#[test]
fn one_lane_is_first_in_first_out() {
    assert_eq!(
        arrivals(&[(0, 0, 100), (10, 0, 8), (500, 0, 8)], 1000, 1, false),
        [1100, 1108, 1518]
    );
}

#[test]
fn a_small_message_overtakes_in_another_lane_and_delays_the_large_one() {
    // From 10 both run at half speed: the 8 bytes leave at 26, and the rest 82 later.
    assert_eq!(arrivals(&[(0, 0, 100), (10, 1, 8)], 1000, 1, false), [1108, 1026]);
    // Three lanes: 30 bytes each by 90, 30 more for two by 150, and the last 40 alone.
    assert_eq!(arrivals(&[(0, 0, 100), (0, 1, 60), (0, 2, 30)], 5, 1, false), [195, 155, 95]);
}

#[test]
fn a_node_knows_its_producers_and_the_faults_of_each_direction() {
    let pair = |ends: [u32; 2], feeds| Pair {
        feeds,
        ..Pair::feeding(NodeId(ends[0]), NodeId(ends[1]), Span::SECOND, None)
    };
    let pairs =
        vec![pair([0, 1], [true, false]), pair([1, 2], [true, false]), pair([1, 3], [true; 2])];
    let topology = Topology::new(Default::default(), vec![Site::default(); 4], pairs);
    let mut mesh = Mesh::new(&topology, Span::NANOSECOND, Seed::new(0, 0), false);
    let peers: Vec<_> = mesh.producers(NodeId(1)).collect();
    assert_eq!(peers.iter().map(|&peer| mesh.node_of(peer).0).collect::<Vec<_>>(), [3, 0]);
    let (out, home) = (peers[1], mesh.back(peers[1]));
    assert_eq!(mesh.node_of(home), NodeId(1));

    mesh.inject(&Fault::Cut(vec![NodeId(1)], vec![NodeId(0)]));
    mesh.inject(&Fault::Delay(vec![NodeId(0)], vec![NodeId(1)], Span::SECOND));
    assert_eq!([out, home].map(|peer| mesh.loses(peer)), [true, false]);
    assert_eq!([out, home].map(|peer| mesh.latency(peer).secs()), [1.0, 2.0]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn lazy_links_equal_stepped_ones(
        sends in (1..200u64, 1..=LANES as u8).prop_flat_map(|(calm, lanes)| {
            proptest::collection::vec((0..calm, 0..lanes, 1..90u64), 1..80)
        }),
        latency in prop_oneof![Just(0), 0..600u64],
        grain in prop_oneof![Just(1), 1..50u64],
    ) {
        let expected = stepped(&sends, latency, grain);
        prop_assert_eq!(&arrivals(&sends, latency, grain, false), &expected);
        prop_assert_eq!(&arrivals(&sends, latency, grain, true), &expected);
    }
}
