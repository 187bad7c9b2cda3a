//! Both models against hand-worked times, and against links that take no shortcut.

use std::collections::VecDeque;

use chainsim_engine::Time;
use chainsim_settings::{Place, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::mesh::tests::{Send, arrivals_on, one_link};
use crate::mesh::{LANES, Mesh, Peer};
use crate::{Pair, TcpEnvelope};

const MS: u64 = 1_000_000;
/// A segment a millisecond. With 40 ms of latency, a round trip holds 80: 8 initial windows.
const BANDWIDTH: f64 = 1_460_000.0;
const LATENCY: Span = Span::from_millis(40);

/// Sends are milliseconds since the last one, lane and segments. Arrivals are in milliseconds.
fn millis(topology: &Topology, sends: &[Send]) -> Vec<f64> {
    let scaled = |&(wait, lane, segments): &Send| (wait * MS, lane, segments * SEGMENT_BYTES);
    let sends: Vec<_> = sends.iter().map(scaled).collect();
    let arrivals = arrivals_on(topology, &sends, Span::NANOSECOND, false);
    arrivals.into_iter().map(|nanos| (nanos as f64 / 1e3).round() / 1e3).collect()
}

fn congested(latency: Span, bandwidth: Option<f64>) -> Topology {
    let mut topology = one_link(latency, bandwidth);
    topology.use_congestion_control().unwrap();
    topology
}

fn streamed(sends: &[Send]) -> Vec<f64> {
    millis(&congested(LATENCY, Some(BANDWIDTH)), sends)
}

#[test]
fn a_window_doubles_in_each_round_trip_until_it_is_full() {
    // 10 segments leave in 0..10 ms, 20 in 80..100, 40 in 160..200, and the rest from 240 on.
    for (segments, departure) in [(10, 10), (11, 81), (30, 100), (70, 200), (1070, 1240)] {
        assert_eq!(streamed(&[(0, 0, segments)]), [f64::from(departure + 40)]);
    }
}

#[test]
fn all_lanes_wait_in_one_stream() {
    // The small message follows at 100, but the window is empty until 160.
    assert_eq!(streamed(&[(0, 0, 30), (1, 1, 1)]), [140.0, 201.0]);
}

#[test]
fn acknowledgements_are_collected_only_when_the_window_is_empty() {
    // At 500 the first 4 are acknowledged, yet the burst is the 6 that are left. At 506 the 4
    // free 8, which leave by 514. The 6 are acknowledged at 580 and free 12, of which 10 are used.
    assert_eq!(streamed(&[(0, 0, 4), (500, 0, 24)]), [44.0, 630.0]);
}

#[test]
fn a_second_of_silence_after_the_last_byte_resets_the_window() {
    // The last byte leaves at 1,240. Then 30 segments take 30 ms, or 100 from a fresh window.
    assert_eq!(streamed(&[(0, 0, 1070), (2239, 0, 30)])[1], 2239.0 + 30.0 + 40.0);
    assert_eq!(streamed(&[(0, 0, 1070), (2240, 0, 30)])[1], 2240.0 + 100.0 + 40.0);
    // With 700 ms of latency it takes 1,400. Before that, the acknowledgement frees 20.
    let far = congested(Span::from_millis(700), Some(BANDWIDTH));
    assert_eq!(millis(&far, &[(0, 0, 10), (1409, 0, 20)])[1], 1409.0 + 20.0 + 700.0);
    assert_eq!(millis(&far, &[(0, 0, 10), (1410, 0, 20)])[1], 1410.0 + 1410.0 + 700.0);
}

#[test]
fn a_stream_needs_no_bandwidth_no_latency_and_no_time_for_a_huge_message() {
    // 1,024 segments at 1,024,000 B/s.
    assert_eq!(millis(&congested(Span::ZERO, None), &[(0, 0, 1024)]), [1460.0]);
    assert_eq!(streamed(&[(0, 0, 1_000_000_000_070)]), [1e12 + 240.0 + 40.0]);
    let mut boundless = Stream::new(LATENCY, 1e300);
    // 14,600 × (2^51 − 1) is the first total above 2^64, so 50 round trips come first.
    assert_eq!(boundless.send(Time::ZERO, u64::MAX).nanos() / MS, 50 * 80);
}

/// Every burst and acknowledgement, also at a full window, at a byte a nanosecond.
fn burst_by_burst(sends: &[Send], latency: u64) -> Vec<u64> {
    let (mut now, mut free_at, mut awaited) = (0, 0, VecDeque::new());
    let (mut window, mut room) = (INITIAL_WINDOW, INITIAL_WINDOW);
    let arrival = |&(wait, _, mut left): &Send| {
        now += wait;
        free_at = now.max(free_at);
        while left > 0 {
            if room == 0 {
                free_at = awaited.front().map_or(0, |&(time, _)| time).max(free_at);
                while let Some((_, bytes)) = awaited.pop_front_if(|(time, _)| *time <= free_at) {
                    let growth = (INITIAL_WINDOW.max(2 * latency) - window).min(bytes);
                    (window, room) = (window + growth, room + bytes + growth);
                }
            }
            let burst = left.min(room);
            awaited.push_back((free_at + 2 * latency, burst));
            (free_at, room, left) = (free_at + burst, room - burst, left - burst);
        }
        free_at + latency
    };
    sends.iter().map(arrival).collect()
}

fn settings(keys: &str) -> TcpEnvelope {
    Value::from_yaml(&format!("{{{keys}}}"), &Place::text("test")).unwrap().parse().unwrap()
}

fn with_envelope(mut topology: Topology, keys: &str) -> Topology {
    topology.use_envelope(settings(keys)).unwrap();
    topology
}

fn enveloped(keys: &str, sends: &[Send]) -> Vec<f64> {
    millis(&with_envelope(one_link(LATENCY, Some(BANDWIDTH)), keys), sends)
}

#[test]
fn a_cold_link_warms_up_along_its_shape() {
    // The scale is 2^(t/80) / 8 for 240 ms, so 10 (2^(t/80) − 1) / ln 2 segments have left by t:
    // 10 by 80 log2(1 + ln 2) = 60.777, and 100.989 by 240.
    assert_eq!(enveloped("", &[(0, 0, 10)]), [100.777]);
    assert_eq!(enveloped("", &[(0, 0, 200)]), [379.011]);
    // Linear: t / 8 + 7 t² / 3,840 is 41.25 at 120 and 135 at 240. It is 45 at 126.529.
    assert_eq!(enveloped("cold-release-shape: linear", &[(0, 0, 45)]), [166.529]);
    assert_eq!(enveloped("cold-release-shape: linear", &[(0, 0, 200)]), [345.0]);
    // Step: 30 by 240.
    assert_eq!(enveloped("cold-release-shape: step", &[(0, 0, 10), (0, 0, 30)]), [120.0, 290.0]);
}

const HALF_FOR_100: &str = "cold-bw-depth: 0.5, cold-release-ms: 100, cold-release-shape: step";

#[test]
fn lanes_share_what_a_dip_leaves() {
    // From 20 each lane has a quarter, so the 5 leave at 40. The first has 45 gone by 100.
    assert_eq!(enveloped(HALF_FOR_100, &[(0, 0, 100), (20, 1, 5)]), [195.0, 80.0]);
}

#[test]
fn a_link_goes_cold_after_a_gap_unless_it_is_in_a_dip() {
    let second = |keys: &str, gap| enveloped(keys, &[(0, 0, 1), (gap, 0, 30)])[1] - gap as f64;
    assert_eq!([1000, 1001].map(|gap| second(HALF_FOR_100, gap)), [70.0, 100.0]);
    // At 80 the first dip goes on: 10 segments by 100, and 20 more by 120.
    let touchy = format!("{HALF_FOR_100}, idle-reset-threshold-ms: 50");
    assert_eq!([80, 100].map(|gap| second(&touchy, gap)), [80.0, 100.0]);
}

const ALWAYS_LOST: &str = "cold-release-ms: 0, loss-prob-per-segment: 1";

#[test]
fn a_loss_holds_arrivals_and_then_lowers_the_bandwidth() {
    let arrival = |keys: &str, size| enveloped(&format!("{ALWAYS_LOST}, {keys}"), &[(0, 0, size)]);
    assert_eq!(arrival("", 10), [1000.0]);
    assert_eq!(arrival("rto-ms: 300", 10), [300.0]);
    // 1,000 leave in the stall. The release takes 40 × 116,800 / 2,920 = 1,600 ms, and
    // t / 2 + t² / 6,400 is 500 at 800.
    assert_eq!(arrival("", 1500), [1840.0]);
    // t / 2 + t² / 400 is 75 at the end, 100.
    assert_eq!(arrival("loss-release-ms: 100", 1500), [1565.0]);
    assert_eq!(arrival("loss-release-shape: step", 1500), [2040.0]);
    assert_eq!(arrival("loss-release-shape: step, loss-bw-depth: 0.25", 1100), [1440.0]);
}

#[test]
fn a_second_loss_starts_from_where_the_link_is() {
    let keys = format!("{ALWAYS_LOST}, rto-ms: 100, loss-release-shape: step");
    // A message that has left is not held again.
    assert_eq!(enveloped(&keys, &[(0, 0, 10), (50, 0, 10)]), [100.0, 150.0]);
    // At 200 the scale is a half: 50 leave in the stall, and 10 more at a quarter by 340.
    assert_eq!(enveloped(&keys, &[(0, 0, 10), (200, 0, 60)])[1], 380.0);
    // Alone, 100 leave in the stall and 100 more by 300. A loss at 90 puts the drop off to 190.
    assert_eq!(enveloped(&keys, &[(0, 0, 200)]), [340.0]);
    assert_eq!(enveloped(&keys, &[(0, 0, 200), (90, 0, 1)]), [250.0, 252.0]);
}

#[test]
fn each_segment_may_be_lost() {
    let lost = |keys: &str| {
        let keys = format!("cold-release-ms: 0, loss-prob-per-segment: 0.1, {keys}");
        let arrivals = enveloped(&keys, &[(5000, 0, 3); 4000]);
        arrivals.iter().filter(|&&time| time % 5000.0 == 1000.0).count()
    };
    // 4,000 (1 − 0.9^n) for 3 segments, and for 2. The deviations are 28 and 25.
    assert!(lost("").abs_diff(1084) < 90);
    assert!(lost("mss-bytes: 4000").abs_diff(760) < 80);
    assert_eq!(lost("initial-cwnd-segments: 1"), lost(""));
}

#[test]
fn a_links_own_keys_go_on_top_and_it_needs_bandwidth_and_latency() {
    let own = |mut topology: Topology| {
        let envelope = Some(settings("cold-bw-depth: 0.25").into());
        topology.pairs[0] = Pair { envelope, ..topology.pairs[0] };
        millis(&with_envelope(topology, HALF_FOR_100), &[(0, 0, 30)])
    };
    // 25 by 100.
    assert_eq!(own(one_link(LATENCY, Some(BANDWIDTH))), [145.0]);
    assert_eq!(own(one_link(LATENCY, None)), [40.0]);
    assert_eq!(own(one_link(Span::ZERO, Some(BANDWIDTH))), [30.0]);
}

#[test]
fn old_dips_are_forgotten() {
    let rng = Seed::new(0, 0).stream("test", 0);
    let mut envelope = Envelope::new(&settings(ALWAYS_LOST), LATENCY, BANDWIDTH, rng);
    envelope.remember_for(LATENCY, Span::NANOSECOND);
    for tenth in 0..1000 {
        envelope.send(Time::from_nanos(tenth * 100 * MS), 0, 8);
    }
    // Those that ended within the last stall.
    assert_eq!(envelope.dips_kept(), 11);
}

#[test]
fn a_booking_promises_no_latest_arrival() {
    let link = || one_link(LATENCY, Some(BANDWIDTH));
    for topology in [congested(LATENCY, None), with_envelope(link(), "")] {
        let mut mesh = Mesh::new(&topology, Span::NANOSECOND, Seed::new(0, 0), false);
        assert_eq!(
            mesh.book((Default::default(), Peer(0)), 0, Time::ZERO, Span::ZERO, None).latest(),
            Time::NEVER
        );
    }
}

/// Arrivals that are worked out only once all is sent, from a history that is never cut.
fn in_hindsight(keys: &str, sends: &[Send], latency: Span) -> Vec<u64> {
    let rng = Seed::new(0, 0).stream("tcp losses", 1);
    let (mut envelope, mut now) = (Envelope::new(&settings(keys), latency, 1e6, rng), Time::ZERO);
    envelope.remember_for(Span::FOREVER, Span::ZERO);
    let send = |&(wait, lane, bytes): &Send| {
        now += Span::from_nanos(wait);
        envelope.send(now, lane, bytes)
    };
    let marks: Vec<_> = sends.iter().map(send).collect();
    let end = Time::from_secs(1_000_000_000);
    marks.into_iter().map(|mark| envelope.arrival(end, mark, latency).nanos()).collect()
}

fn any_envelope() -> impl Strategy<Value = String> {
    let dip = |kind: &'static str| {
        let shape = proptest::sample::select(&["geometric", "linear", "step"]);
        (0..=4, 0..300, shape).prop_map(move |(quarters, length, shape)| {
            let depth = f64::from(quarters) / 4.0;
            let release = format!("{kind}-release-ms: {length}, {kind}-release-shape: {shape}");
            format!("{kind}-bw-depth: {depth}, {release}")
        })
    };
    let timers = (0..100, 0..100)
        .prop_map(|(rto, idle)| format!("rto-ms: {rto}, idle-reset-threshold-ms: {idle}"));
    (dip("cold"), dip("loss"), timers, 0..30).prop_map(|(cold, loss, timers, percent)| {
        format!("{cold}, {loss}, {timers}, loss-prob-per-segment: {percent}%")
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_stream_equals_one_that_tracks_every_burst(
        sends in proptest::collection::vec((0..90_000u64, 0..2u8, 1..40_000u64), 1..60),
        latency in 0..300_000u64,
    ) {
        let topology = congested(Span::from_nanos(latency), Some(1e9));
        let arrivals = arrivals_on(&topology, &sends, Span::NANOSECOND, false);
        prop_assert_eq!(arrivals, burst_by_burst(&sends, latency));
    }

    #[test]
    fn no_message_in_an_envelope_is_looked_at_too_late(
        keys in any_envelope(),
        sends in proptest::collection::vec((0..150 * MS, 0..LANES as u8, 0..60_000u64), 1..60),
        latency in (1..80u64).prop_map(Span::from_millis),
        grain in prop_oneof![Just(1), 1..20 * MS],
    ) {
        let topology = with_envelope(one_link(latency, Some(1e6)), &keys);
        let expected = in_hindsight(&keys, &sends, latency).into_iter();
        let expected: Vec<_> = expected.map(|time| time.next_multiple_of(grain)).collect();
        prop_assert_eq!(arrivals_on(&topology, &sends, Span::from_nanos(grain), false), expected);
    }
}
