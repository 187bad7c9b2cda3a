//! The engine's promises, on a protocol that only writes down what happens to it.

use chainsim_engine::*;

/// Every message takes a second.
struct OneSecond;

impl Transport<&'static str> for OneSecond {
    type Packet = Delivery<&'static str>;

    fn send(&mut self, out: &mut impl Outbox<Self::Packet>, delivery: Self::Packet, _: u64) {
        let key = out.reserve(delivery.from, 1);
        out.post(Stamp { time: out.now() + Span::SECOND, key }, delivery);
    }

    fn broadcast(&mut self, _: &mut impl Outbox<Self::Packet>, _: NodeId, _: &'static str, _: u64) {
        unreachable!("these tests do not broadcast");
    }

    fn open(&mut self, packet: &mut Self::Packet, _: Stamp) -> Arrival<&'static str> {
        Arrival { delivery: Some(*packet), lost: false, again: None }
    }

    fn message<'a>(&'a self, packet: &'a Self::Packet) -> Option<&'a &'static str> {
        Some(&packet.message)
    }
}

struct Scribe;

impl Protocol for Scribe {
    type Message = &'static str;
    type Timer = &'static str;
    type Network = OneSecond;
    type Shared = Vec<&'static str>;
    type Observation = ();
    type Observer = ();

    fn on_message(&mut self, _: NodeId, message: &'static str, cx: &mut Context<Self>) {
        cx.shared_mut().push(message);
    }

    fn on_timer(&mut self, timer: &'static str, cx: &mut Context<Self>) {
        cx.shared_mut().push(timer);
    }

    fn on_lost(&mut self, _: NodeId, _: &'static str, cx: &mut Context<Self>) {
        cx.shared_mut().push("lost");
    }
}

fn pair() -> Simulation<Scribe> {
    Simulation::new(vec![Scribe, Scribe], OneSecond, Vec::new(), (), Seed::new(0, 0))
}

#[test]
fn simultaneous_events_run_by_kind_then_origin_then_counter() {
    let mut sim = pair();
    sim.act(NodeId(1), |_, cx| {
        cx.set_timer(Time::from_secs(1), "timer of 1");
        cx.send(NodeId(0), "first of 1", 0);
        cx.send(NodeId(0), "second of 1", 0);
        cx.work([Span::SECOND], "work of 1");
    });
    sim.act(NodeId(0), |_, cx| {
        cx.set_timer(Time::from_secs(1), "timer of 0");
        cx.send(NodeId(1), "first of 0", 0);
    });
    assert_eq!(sim.run_before(Time::from_secs(1), u64::MAX), Halt::Limit);
    assert!(sim.shared().is_empty());
    assert_eq!(sim.run_before(Time::NEVER, u64::MAX), Halt::Empty);
    assert_eq!(
        sim.shared(),
        &["first of 0", "first of 1", "second of 1", "work of 1", "timer of 0", "timer of 1"]
    );
}

#[test]
fn a_cancelled_timer_neither_runs_nor_moves_the_clock() {
    let mut sim = pair();
    sim.act(NodeId(0), |_, cx| {
        let first = cx.set_timer(Time::from_secs(9), "cancelled");
        cx.cancel(first);
        cx.set_timer(Time::from_secs(2), "kept");
        cx.cancel(first);
        for _ in 0..1000 {
            let timer = cx.set_timer(Time::from_secs(5), "swept");
            cx.cancel(timer);
        }
    });
    assert_eq!(sim.pending_events(), 1);
    assert_eq!(sim.run_before(Time::NEVER, u64::MAX), Halt::Empty);
    assert_eq!((sim.shared().as_slice(), sim.now()), (&["kept"][..], Time::from_secs(2)));
}

#[test]
fn an_offline_node_loses_its_messages_and_timers() {
    let mut sim = pair();
    sim.act(NodeId(0), |_, cx| cx.send(NodeId(1), "hello", 0));
    sim.act(NodeId(1), |_, cx| cx.set_timer(Time::from_secs(2), "timer"));
    sim.set_online(NodeId(1), false);
    sim.run_before(Time::NEVER, u64::MAX);
    assert_eq!(sim.shared(), &["lost"]);
}

#[test]
fn a_timer_beyond_the_clock_never_runs() {
    let mut sim = pair();
    sim.act(NodeId(0), |_, cx| cx.set_timer(Time::NEVER, "never"));
    assert_eq!(sim.run_before(Time::NEVER, u64::MAX), Halt::Limit);
    assert!(sim.is_idle() && sim.shared().is_empty());
}

#[test]
fn it_can_run_one_event_at_a_time_on_a_coarse_clock() {
    let mut sim = pair().with_grain(Span::SECOND);
    sim.act(NodeId(0), |_, cx| {
        cx.set_timer(Time::from_nanos(1), "first");
        cx.set_timer(Time::from_nanos(2), "second");
    });
    assert_eq!(sim.run_before(Time::NEVER, 1), Halt::Paused);
    assert_eq!((sim.shared().as_slice(), sim.now()), (&["first"][..], Time::from_secs(1)));
}

#[test]
#[should_panic(expected = "in the past")]
fn scheduling_in_the_past_is_an_error() {
    let mut sim = pair();
    sim.skip_to(Time::from_secs(2));
    sim.act(NodeId(0), |_, cx| cx.set_timer(Time::from_secs(1), "late"));
}
