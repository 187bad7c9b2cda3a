//! Makes transactions, in the order of their creation.

use chainsim_engine::{NodeId, Rng, Seed, Span, Time};
use chainsim_settings::{Bytes, Distribution};

use crate::submission::{LoadChange, Submission};
use crate::workload::{Arrivals, Tx, Workload};

/// The transactions of one run. Times, sizes and nodes each have a stream, so every family gets the
/// same.
pub struct Source {
    workload: Workload,
    /// How many of a recorded workload were made.
    played: usize,
    rate: f64,
    size: Distribution<Bytes>,
    /// The nodes that take transactions, each with the running sum of their weights.
    creators: Vec<(NodeId, u64)>,
    /// When the rate was set, and the load that has gone by from then until the next is sent.
    since: Time,
    load: f64,
    due: Time,
    gaps: Rng,
    sizes: Rng,
    origins: Rng,
}

impl Source {
    /// All go to the first node until [`set_creators`](Self::set_creators) is called.
    pub fn new(workload: &Workload, seed: Seed) -> Self {
        let mut source = Self {
            workload: workload.clone(),
            played: 0,
            rate: 0.0,
            size: workload.size(),
            creators: Vec::new(),
            since: Time::ZERO,
            load: 0.0,
            due: Time::NEVER,
            gaps: seed.stream("transactions", 0),
            sizes: seed.stream("transaction sizes", 0),
            origins: seed.stream("transaction origins", 0),
        };
        source.change(LoadChange::Rate(workload.rate().0), Time::ZERO);
        source
    }

    /// When the next is sent.
    #[inline]
    pub fn due(&self) -> Time {
        match &self.workload.recorded {
            Some(recorded) => recorded.get(self.played).map_or(Time::NEVER, |tx| tx.sent),
            None => self.due,
        }
    }

    /// Transactions a second.
    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// Says which nodes users can reach. They choose by `weights`, which are by node, or evenly
    /// if none of those has any.
    pub fn set_creators(&mut self, nodes: &[NodeId], weights: &[u64]) {
        let weight = |node: &NodeId| weights.get(node.index()).copied().unwrap_or(0);
        let (are_even, mut sum) = (nodes.iter().all(|node| weight(node) == 0), 0);
        self.creators.clear();
        for node in nodes.iter().filter(|node| are_even || weight(node) > 0) {
            sum += weight(node).max(1);
            self.creators.push((*node, sum));
        }
    }

    /// Whether a change would change when transactions are sent, or their sizes.
    pub fn differs(&self, change: LoadChange) -> bool {
        let is_of_bids = matches!(change, LoadChange::MaxFee(_) | LoadChange::Tip(_));
        !is_of_bids
            && change != LoadChange::Rate(self.rate)
            && change != LoadChange::Size(self.size)
    }

    /// Everything before `now` must have been made.
    pub fn change(&mut self, change: LoadChange, now: Time) {
        match change {
            LoadChange::Size(size) => self.size = size,
            LoadChange::MaxFee(_) | LoadChange::Tip(_) => self.workload.change_bids(change),
            LoadChange::Rate(rate) if rate == self.rate => {}
            LoadChange::Rate(rate) => self.set_rate(rate, now),
        }
    }

    fn set_rate(&mut self, rate: f64, now: Time) {
        let is_burst = self.workload.arrivals == Arrivals::Burst;
        let start = if is_burst { now.round_up(Span::SECOND) } else { now };
        // What is left of the gap carries over, or frequent changes would add to the load.
        self.load = (self.load - (start - self.since).secs() * self.rate).max(0.0);
        (self.rate, self.since) = (rate, start);
        if self.workload.arrivals == Arrivals::Poisson {
            self.load = self.gaps.exponential();
        }
        self.schedule();
    }

    #[inline]
    fn schedule(&mut self) {
        let secs = self.load / self.rate;
        self.due = match self.workload.arrivals {
            _ if self.rate == 0.0 => Time::NEVER,
            // A quotient of decimals may fall a hair short of a whole number.
            Arrivals::Burst => self.since + Span::from_secs((secs + 1e-9) as u64),
            _ => self.since + Span::from_secs_f64(secs),
        };
    }

    /// Draws what one of that size pays now.
    #[inline]
    pub fn price(&self, bytes: u64, rng: &mut Rng) -> Tx {
        self.workload.price(bytes, rng)
    }

    /// Makes the one that is due.
    #[inline]
    pub fn make(&mut self) -> Submission {
        if let Some(tx) = self.workload.recorded.as_ref().and_then(|all| all.get(self.played)) {
            self.played += 1;
            return *tx;
        }
        let bytes = self.workload.whole_bytes(self.size.sample(&mut self.sizes));
        let tx = Submission { sent: self.due, creator: self.draw_creator(), bytes };
        self.load += match self.workload.arrivals {
            Arrivals::Poisson => self.gaps.exponential(),
            _ => 1.0,
        };
        self.schedule();
        tx
    }

    #[inline]
    fn draw_creator(&mut self) -> NodeId {
        let Some(&(_, total)) = self.creators.last() else { return NodeId(0) };
        let ticket = self.origins.below(total);
        let place = match total == self.creators.len() as u64 {
            true => ticket as usize,
            false => self.creators.partition_point(|&(_, sum)| sum <= ticket),
        };
        self.creators[place].0
    }
}
