//! The `conditions` of one run, as they unfold.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use chainsim_engine::{NodeId, Rng, Seed, Span, Time};
use chainsim_settings::{Bandwidth, Bytes, Distribution, Duration};

use crate::{Conditions, Fault, Roster};

/// A load that has been drawn as none this often in a row is taken to stay so.
const FUTILE_DRAWS: u64 = 100;

/// What `conditions` has just drawn.
#[derive(Clone, Copy, Debug)]
pub enum Drift {
    /// The law of every node's bandwidth, unless it has its own.
    Bandwidths(Distribution<Bandwidth>),
    /// Transactions a second, and their sizes.
    Load(f64, Distribution<Bytes>),
}

pub(crate) enum Change {
    Drift(Drift),
    /// A node goes down, or comes back.
    Outage {
        node: NodeId,
        is_down: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Due {
    Network,
    Workload,
    /// By its place among those that crash.
    Node(usize),
}

struct Crasher {
    node: NodeId,
    /// Seconds up, and down.
    means: [f64; 2],
    rng: Rng,
    is_down: bool,
    /// Whether the timeline has crashed it.
    is_held_down: bool,
}

impl Crasher {
    fn next_change(&mut self, now: Time) -> Time {
        now + Span::from_secs_f64(self.means[usize::from(self.is_down)] * self.rng.exponential())
    }
}

pub(crate) struct Drifts<'a> {
    conditions: &'a Conditions,
    due: BinaryHeap<Reverse<(Time, Due)>>,
    /// In the order of their ids.
    crashers: Vec<Crasher>,
    network_draws: Rng,
    workload_draws: Rng,
}

impl<'a> Drifts<'a> {
    /// The roster is needed only for crashes.
    pub(crate) fn new(conditions: &'a Conditions, roster: &Roster, seed: Seed) -> Self {
        let drifts =
            [conditions.network.map(|_| Due::Network), conditions.workload.map(|_| Due::Workload)];
        let mut due: BinaryHeap<_> =
            drifts.into_iter().flatten().map(|what| Reverse((Time::ZERO, what))).collect();
        let mut crashers = Vec::new();
        if let Some(crashes) = conditions.crashes {
            let mut nodes = roster.membership().founders.clone();
            seed.stream("crashing nodes", 0).shuffle(&mut nodes);
            nodes.truncate(crashes.nodes as usize);
            nodes.sort_unstable();
            for node in nodes {
                let mut rng = seed.stream("crashes", roster.membership().label(node));
                // Drawn means are whole seconds.
                let means =
                    [crashes.mean_up, crashes.mean_down].map(|law: Distribution<Duration>| {
                        let drawn = || law.sample(&mut rng).round().max(1.0);
                        law.as_constant().map_or_else(drawn, |mean| mean.0.secs())
                    });
                let mut crasher = Crasher { node, means, rng, is_down: false, is_held_down: false };
                due.push(Reverse((crasher.next_change(Time::ZERO), Due::Node(crashers.len()))));
                crashers.push(crasher);
            }
        }
        let [network_draws, workload_draws] =
            ["network drift", "workload drift"].map(|purpose| seed.stream(purpose, 0));
        Self { conditions, due, crashers, network_draws, workload_draws }
    }

    pub(crate) fn due(&self) -> Time {
        self.due.peek().map_or(Time::NEVER, |first| first.0.0)
    }

    /// When all that could wake an idle run has been tried.
    pub(crate) fn last_chance(&self) -> Time {
        let chance = |&Reverse((time, what)): &Reverse<(Time, Due)>| match what {
            Due::Network => None,
            Due::Workload => {
                self.conditions.workload.map(|drift| time + drift.every.0 * FUTILE_DRAWS)
            }
            Due::Node(_) => Some(time),
        };
        self.due.iter().filter_map(chance).max().unwrap_or(Time::ZERO)
    }

    /// Takes what is due first. A node that the timeline holds down shows no change.
    pub(crate) fn pop(&mut self) -> Option<Change> {
        let Reverse((now, what)) = self.due.pop()?;
        let (next, change) = match what {
            Due::Network => {
                let (drift, rng) = (self.conditions.network?, &mut self.network_draws);
                let [mean, sd] =
                    [drift.mean, drift.sd].map(|law| Bandwidth(law.sample(rng).max(0.0)));
                let law = Distribution::normal(mean, sd);
                (now + drift.every.0, Some(Change::Drift(Drift::Bandwidths(law))))
            }
            Due::Workload => {
                let (drift, rng) = (self.conditions.workload?, &mut self.workload_draws);
                let rate = drift.rate.sample(rng).max(0.0).trunc();
                let size = Distribution::exponential(Bytes(drift.size.sample(rng).abs()));
                (now + drift.every.0, Some(Change::Drift(Drift::Load(rate, size))))
            }
            Due::Node(place) => {
                let crasher = &mut self.crashers[place];
                crasher.is_down = !crasher.is_down;
                let outage = Change::Outage { node: crasher.node, is_down: crasher.is_down };
                (crasher.next_change(now), (!crasher.is_held_down).then_some(outage))
            }
        };
        self.due.push(Reverse((next, what)));
        change
    }

    /// Notes a fault of the timeline. A node that is down at random does not recover by it, so
    /// this may return a lesser fault to inject in its place.
    pub(crate) fn temper(&mut self, fault: &Fault) -> Option<Fault> {
        let (Fault::Crash(nodes) | Fault::Recover(nodes)) = fault else { return None };
        let (is_crash, mut stay_down) = (matches!(fault, Fault::Crash(_)), Vec::new());
        for crasher in self.crashers.iter_mut().filter(|c| nodes.binary_search(&c.node).is_ok()) {
            crasher.is_held_down = is_crash;
            stay_down.extend((crasher.is_down && !is_crash).then_some(crasher.node));
        }
        let others = nodes.iter().copied().filter(|node| stay_down.binary_search(node).is_err());
        (!stay_down.is_empty()).then(|| Fault::Recover(others.collect()))
    }
}
