//! One run on several threads, with the results of one.
//!
//! No message between two groups takes less than the *lookahead*. So in a window of that length
//! each group can run alone, and what it sends across is handed over before the next. What nodes
//! observe is put back in the order of the run.

use std::collections::VecDeque;
use std::mem::{swap, take};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use crate::gate::{Abandoned, Access, Gate, Next, WindowResult, lock};
use crate::group::Group;
use crate::protocol::{Log, Packet};
use crate::{
    Context, Crossing, Halt, Key, NodeId, Observer, Protocol, Simulation, Stamp, Time, Transport,
};

/// A stretch with fewer events is not worth starting threads for.
const FEW_EVENTS: u64 = 200;

/// Something to do to a node from outside, before the events of an instant.
#[derive(Clone, Copy, Debug)]
pub struct ExternalEvent<T> {
    /// When.
    pub time: Time,
    /// To whom.
    pub node: NodeId,
    /// What.
    pub task: T,
}

/// What one group leaves for another. Windows alternate between two sets of these.
struct Mail<T>([Vec<Mutex<Vec<T>>>; 2]);

impl<T> Mail<T> {
    fn new(boxes: usize) -> Self {
        Self([(); 2].map(|()| (0..boxes).map(|_| Mutex::default()).collect()))
    }

    fn open(&self, window: usize, index: usize) -> MutexGuard<'_, Vec<T>> {
        lock(&self.0[window % 2][index])
    }
}

/// What the threads of one stretch have in common.
struct Crew<P: Protocol, F> {
    gate: Arc<Gate<P::Shared>>,
    groups: usize,
    /// By receiver, then sender.
    crossings: Mail<Crossing<Packet<P>>>,
    logs: Mail<Log<P>>,
    perform: F,
}

impl<P: Protocol, F> Crew<P, F> {
    /// Runs a group's windows. The one that is given the observer also tells it what all saw.
    fn work<T>(
        &self,
        (index, group): (usize, &mut Group<P>),
        mut externals: VecDeque<(Key, ExternalEvent<T>)>,
        mut observer: Option<&mut P::Observer>,
    ) -> bool
    where
        F: Fn(&mut P, T, &mut Context<P>),
    {
        let (mut events, mut logs) = (0, Vec::new());
        for window in 0.. {
            let cx = &mut group.cx;
            let has_sent = cx.agenda.crossings.iter().any(|sent| !sent.is_empty());
            for (to, sent) in
                cx.agenda.crossings.iter_mut().enumerate().filter(|(_, sent)| !sent.is_empty())
            {
                swap(sent, &mut self.crossings.open(window, to * self.groups + index));
            }
            swap(&mut cx.log, &mut self.logs.open(window, index));
            let external = externals.front().map_or(Time::NEVER, |(_, external)| external.time);
            let next = if has_sent { Time::ZERO } else { cx.agenda.queue.soonest().min(external) };
            let window_result = WindowResult {
                next,
                events,
                has_externals: !externals.is_empty(),
                ends_stretch: cx.ends_stretch,
            };
            let next = self.gate.end_window(&mut cx.shared, window_result);

            for from in (0..self.groups).filter(|&from| from != index) {
                group.take_in(&mut self.crossings.open(window, index * self.groups + from));
            }
            if let Some(observer) = &mut observer {
                (0..self.groups).for_each(|from| logs.append(&mut self.logs.open(window, from)));
                // The sort is stable, and only merges: each group's part is in order.
                logs.sort_by_key(|log: &Log<P>| log.0);
                for (stamp, node, seen) in logs.drain(..) {
                    observer.observe(stamp.time, node, seen, group.cx.shared.get());
                }
            }
            match next {
                Next::Window(end) => events = self.run_window(group, end, &mut externals),
                Next::End(has_arrived) => return has_arrived,
            }
        }
        unreachable!("there are fewer windows than numbers")
    }

    fn run_window<T>(
        &self,
        group: &mut Group<P>,
        end: Time,
        externals: &mut VecDeque<(Key, ExternalEvent<T>)>,
    ) -> u64
    where
        F: Fn(&mut P, T, &mut Context<P>),
    {
        let mut left = u64::MAX;
        loop {
            let external = externals.front().map_or(Time::NEVER, |(_, external)| external.time);
            if group.run(end.min(external), &mut left, None) {
                let Some((key, ExternalEvent { time, node, task })) =
                    externals.pop_front_if(|_| external < end)
                else {
                    return u64::MAX - left;
                };
                group.cx.reach(Stamp { time, key });
                group.act(node, |node, cx| (self.perform)(node, task, cx));
            }
            if matches!(group.cx.shared, Access::Own(_)) {
                self.gate.give_back(&mut group.cx.shared);
            }
        }
    }
}

impl<P: Protocol> Simulation<P>
where
    Context<P>: Send,
    P: Send,
    P::Shared: Send + Sync,
    P::Observation: Send,
    Packet<P>: Send,
{
    /// Like [`run_before`](Self::run_before), but each group of
    /// [`with_threads`](Self::with_threads) runs on a thread of its own, and a few more events
    /// than are `allowed` may run. All `externals`, which must be in order and before the limit, are
    /// `perform`ed on the way.
    ///
    /// The results are those of one thread, if the protocol keeps two rules:
    /// - a change of the shared state matters to another node no sooner than a message could
    ///   reach it;
    /// - the observer can do with the shared state as it is a little later.
    ///
    /// # Panics
    /// If a node does.
    pub fn run_apart<T: Send>(
        &mut self,
        limit: Time,
        allowed: u64,
        externals: Vec<ExternalEvent<T>>,
        perform: impl Fn(&mut P, T, &mut Context<P>) + Sync,
    ) -> Halt {
        let mut externals = VecDeque::from(externals);
        self.groups.iter_mut().for_each(|group| group.cx.ends_stretch = false);
        let mut left = match self.pool.is_some() {
            true if self.threads.is_eager() => 0,
            true => FEW_EVENTS,
            false if externals.is_empty() => allowed,
            false => u64::MAX,
        };
        loop {
            let halt = self
                .run_within(externals.front().map_or(limit, |external| external.time), &mut left);
            let has_paused = self.groups.iter().any(|group| group.cx.ends_stretch);
            if halt == Halt::Paused && has_paused && externals.is_empty() {
                return halt;
            } else if halt == Halt::Paused && self.pool.is_some() {
                return self.run_on_threads(limit, allowed, externals, perform);
            } else if halt == Halt::Paused && !externals.is_empty() {
                continue;
            }
            let Some(ExternalEvent { time, node, task }) = externals.pop_front() else {
                return halt;
            };
            self.skip_to(time);
            self.act(node, |node, cx| perform(node, task, cx));
        }
    }

    fn run_on_threads<T: Send>(
        &mut self,
        limit: Time,
        allowed: u64,
        externals: VecDeque<ExternalEvent<T>>,
        perform: impl Fn(&mut P, T, &mut Context<P>) + Sync,
    ) -> Halt {
        self.hold(0);
        let start = Instant::now();
        let (now, groups, first) = (self.now(), self.groups.len(), &mut self.groups[0].cx);
        let mut observer = first.observer.take().expect("the holder has the observer");
        let gate = Arc::new(Gate::new(
            first.shared.take(),
            groups,
            self.lookahead,
            [now, limit],
            allowed,
            self.patience.clone(),
        ));
        let mut shares: Vec<VecDeque<_>> = (0..groups).map(|_| VecDeque::new()).collect();
        for (external, rank) in externals.into_iter().zip(0..) {
            shares[self.group_of(external.node)].push_back((Key::default().plus(rank), external));
        }
        for (index, Group { cx, .. }) in self.groups.iter_mut().enumerate() {
            (cx.gate, cx.tally) = (Some((gate.clone(), index)), observer.start_tally(now));
            (cx.greatest, cx.key) = (Stamp::FIRST, Key::default());
            cx.ends_stretch = false;
        }
        let crew = Crew {
            gate,
            groups,
            crossings: Mail::new(groups * groups),
            logs: Mail::new(groups),
            perform,
        };

        let work = |(group, externals), observer| {
            let outcome = catch_unwind(AssertUnwindSafe(|| crew.work(group, externals, observer)));
            outcome.inspect_err(|_| crew.gate.fail())
        };
        let mut parts = self.groups.iter_mut().enumerate().zip(shares);
        let own = parts.next().expect("there is a group");
        // Each group stays with one thread, and so with one core's cache.
        let others: Vec<_> = parts.map(|part| Mutex::new(Some(part))).collect();
        let outcomes = Mutex::new(Vec::new());
        self.pool.as_ref().expect("it was checked").in_place_scope(|scope| {
            scope.spawn_broadcast(|_, thread| {
                let part = lock(&others[thread.index()]).take().expect("each is taken once");
                let outcome = work(part, None);
                lock(&outcomes).push(outcome);
            });
            let outcome = work(own, Some(&mut observer));
            lock(&outcomes).push(outcome);
        });
        let mut has_arrived = false;
        for outcome in take(&mut *lock(&outcomes)) {
            match outcome {
                Ok(arrived) => has_arrived = arrived,
                Err(panic) if panic.is::<Abandoned>() => {}
                Err(panic) => resume_unwind(panic),
            }
        }

        let now = self.groups.iter().map(|group| group.cx.now()).fold(now, Time::max);
        for Group { cx, .. } in &mut self.groups {
            (cx.gate, cx.shared, cx.agenda.now) = (None, Access::None, now);
            observer.add_tally(now, take(&mut cx.tally));
        }
        let (shared, work) = crew.gate.finish();
        (self.groups[0].cx.shared, self.groups[0].cx.observer) =
            (Access::Own(shared), Some(observer));
        if let Some(gauge) = &self.threads.gauge {
            gauge.groups.store(groups as u64, Relaxed);
            gauge.lookahead_nanos.store(self.lookahead.nanos(), Relaxed);
            gauge.windows.fetch_add(work.windows, Relaxed);
            gauge.events.fetch_add(work.events, Relaxed);
            gauge.longest.fetch_add(work.longest, Relaxed);
        }
        self.patience.add_stretch(start.elapsed());
        if self.threads.give_up(self.patience.is_crowded()) && self.network().can_unite() {
            self.unite();
        }
        self.halt(has_arrived)
    }
}
