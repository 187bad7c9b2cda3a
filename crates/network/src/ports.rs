//! The queues at each node's uplink and downlink.

use std::collections::VecDeque;

use chainsim_engine::{NodeId, Rng, Span, Time};

use crate::bandwidths::{Bandwidths, Contention, Side};
use crate::change::Change;

#[derive(Clone)]
pub(crate) struct Ports {
    pub(crate) bandwidths: Bandwidths,
    pub(crate) contention: Contention,
    /// When each uplink, or under `Contention::Link` each link, has sent all that it has.
    free_at: Vec<Time>,
    downlinks: Vec<Downlink>,
    /// By node: how long its uplink and its downlink need for all that they were given.
    work: Vec<[Span; 2]>,
    /// The longest that any message has taken to leave.
    longest: Span,
}

/// When a downlink is busy. Messages are placed when their last byte would have come, so a large
/// one must be able to use the gaps that small ones have left meanwhile.
#[derive(Clone, Default)]
struct Downlink {
    last: [Time; 2],
    earlier: VecDeque<[Time; 2]>,
}

impl Downlink {
    /// When it is done with work that can start at `first`. Nothing will start before `past`.
    #[inline]
    fn take(&mut self, first: Time, work: Span, past: Time) -> Time {
        if first < self.last[0] {
            return self.fill_gaps(first, work);
        } else if first > self.last[1] {
            while self.earlier.pop_front_if(|busy| busy[1] < past).is_some() {}
            self.earlier.extend((self.last[1] >= past).then_some(self.last));
            self.last = [first; 2];
        }
        self.last[1] += work;
        self.last[1]
    }

    #[inline(never)]
    fn fill_gaps(&mut self, first: Time, mut work: Span) -> Time {
        let busy = &mut self.earlier;
        busy.push_back(self.last);
        let from = busy.partition_point(|stretch| stretch[1] <= first);
        let (mut start, mut end, mut to) = (first, first, from);
        while let Some(&[next, until]) = busy.get(to).filter(|stretch| stretch[0] < end + work) {
            work = (end + work) - next.max(end);
            (start, end, to) = (start.min(next), until, to + 1);
        }
        busy.drain(from..to);
        busy.insert(from, [start, end + work]);
        self.last = busy.pop_back().expect("one was just put in");
        end + work
    }
}

#[inline]
fn time_for(bytes: u64, rate: f64) -> Span {
    Span::from_secs_f64(bytes as f64 / rate)
}

impl Ports {
    pub(crate) fn new(bandwidths: Bandwidths, contention: Contention) -> Self {
        let nodes = bandwidths.nodes();
        let queues = if contention == Contention::Link { nodes * nodes } else { nodes };
        Self {
            bandwidths,
            contention,
            free_at: vec![Time::ZERO; queues],
            downlinks: vec![Downlink::default(); nodes],
            work: vec![[Span::ZERO; 2]; nodes],
            longest: Span::ZERO,
        }
    }

    /// A copy that tells how long messages take, but sends none.
    pub(crate) fn idle_copy(&self) -> Self {
        let (bandwidths, free_at, downlinks, work) =
            (self.bandwidths.clone(), Vec::new(), Vec::new(), Vec::new());
        Self { bandwidths, free_at, downlinks, work, ..*self }
    }

    pub(crate) fn change(&mut self, change: &Change) {
        match change {
            Change::Bandwidth(nodes, side, law) => {
                self.bandwidths.set(nodes.as_deref(), *side, *law)
            }
            Change::Redraw(law) => self.bandwidths.redraw(Side::Both, Some(*law)),
            Change::Latency(_) | Change::OwnLatency(..) => {}
        }
    }

    /// Whether messages now share uplinks and downlinks.
    #[inline]
    pub(crate) fn are_shared(&self) -> bool {
        self.contention == Contention::Node && self.bandwidths.is_limited
    }

    /// The time to send a message that has the path to itself. The slower end sets the pace.
    #[inline]
    pub(crate) fn time_alone(&self, from: NodeId, to: NodeId, bytes: u64, rng: &mut Rng) -> Span {
        let up = self.bandwidths.for_message(from, Side::Up, rng);
        time_for(bytes, up.min(self.bandwidths.for_message(to, Side::Down, rng)))
    }

    /// The same, if it is one time for all messages and none waits.
    #[inline]
    pub(crate) fn uniform_time(&self, bytes: u64) -> Option<Span> {
        let [up, down] = self.bandwidths.uniform.filter(|_| self.contention != Contention::Link)?;
        Some(time_for(bytes, up.min(down)))
    }

    /// When a message has left, where ports are not shared.
    #[inline]
    pub(crate) fn send_apart(
        &mut self,
        [from, to]: [NodeId; 2],
        bytes: u64,
        now: Time,
        rng: &mut Rng,
    ) -> Time {
        let time = self.time_alone(from, to, bytes, rng);
        if self.contention != Contention::Link {
            return now + time;
        }
        let free_at = &mut self.free_at[from.index() * self.bandwidths.nodes() + to.index()];
        *free_at = now.max(*free_at) + time;
        *free_at
    }

    /// Queues copies that leave side by side. Returns when they have left, and how long that took
    /// once it was their turn.
    #[inline]
    pub(crate) fn send(
        &mut self,
        from: NodeId,
        bytes: u64,
        copies: u64,
        now: Time,
    ) -> (Time, Span) {
        let span = time_for(bytes, self.bandwidths.for_next_message(from, Side::Up)) * copies;
        let (free_at, work) = (&mut self.free_at[from.index()], &mut self.work[from.index()][0]);
        (*free_at, *work) = (now.max(*free_at) + span, *work + span);
        self.note_window(span);
        (self.free_at[from.index()], span)
    }

    /// Says that a message may be [received](Self::receive) with that window.
    #[inline]
    pub(crate) fn note_window(&mut self, window: Span) {
        self.longest = self.longest.max(window);
    }

    /// When a message is in, whose bytes have reached the downlink over the `window` until now.
    #[inline]
    pub(crate) fn receive(&mut self, to: NodeId, bytes: u64, window: Span, now: Time) -> Time {
        let span = time_for(bytes, self.bandwidths.for_next_message(to, Side::Down));
        if span == Span::ZERO {
            return now;
        }
        let ago = |span: Span| Time::from_nanos(now.nanos().saturating_sub(span.nanos()));
        let work = &mut self.work[to.index()][1];
        *work = *work + span;
        self.downlinks[to.index()].take(ago(window), span, ago(self.longest)).max(now)
    }

    /// How long a node's uplink or downlink still needs at the end.
    fn backlog(&self, node: NodeId, side: Side, end: Time) -> Span {
        match side {
            _ if self.contention != Contention::Node => Span::ZERO,
            Side::Up => self.free_at[node.index()].max(end) - end,
            _ => self.downlinks[node.index()].last[1].max(end) - end,
        }
    }

    /// The bytes that still wait at a node's uplink or downlink.
    pub(crate) fn waiting_bytes(&self, node: NodeId, side: Side, end: Time) -> u64 {
        let rate = Some(self.bandwidths.of(node, side)).filter(|rate| rate.is_finite());
        (self.backlog(node, side, end).secs() * rate.unwrap_or(0.0)).ceil() as u64
    }

    /// The share of a run in which a node's uplink or downlink was busy, if it has had a limit.
    pub(crate) fn utilisation(&self, node: NodeId, side: Side, end: Time) -> Option<f64> {
        let work = self.work[node.index()][side as usize];
        let done = work.nanos().saturating_sub(self.backlog(node, side, end).nanos());
        let has_limit = work > Span::ZERO || self.bandwidths.of(node, side).is_finite();
        chainsim_model::ratio(done, end.nanos())
            .filter(|_| has_limit && self.contention == Contention::Node)
    }
}

#[cfg(test)]
mod tests {
    use chainsim_engine::Seed;

    use super::*;

    #[test]
    fn work_takes_the_first_idle_moments() {
        let mut rng = Seed::new(0, 0).stream("downlink", 0);
        let (mut downlink, mut is_busy) = (Downlink::default(), vec![false; 60_000]);
        for now in (100..50_000).step_by(10) {
            let (first, work) = (now - rng.below(100), 1 + rng.below(15));
            let idle = (first as usize..).filter(|&at| !is_busy[at]).take(work as usize);
            let taken: Vec<usize> = idle.collect();
            taken.iter().for_each(|&at| is_busy[at] = true);
            let [first, past] = [first, now - 100].map(Time::from_nanos);
            let done = downlink.take(first, Span::from_nanos(work), past);
            assert_eq!(done.nanos(), taken[taken.len() - 1] as u64 + 1);
        }
        assert!(downlink.earlier.len() < 30);
    }
}
