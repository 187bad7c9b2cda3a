//! Where the threads of a run meet: at the end of each window, and to change the shared state.
//!
//! All threads read the shared state at once. One that wants to change it waits until every other
//! has ended its window or waits too. The earliest then goes, so changes come in the run's order.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use crate::patience::Patience;
use crate::{Span, Stamp, Time};

/// A panic is passed on by other means.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A context's hold on the shared state.
pub(crate) enum Access<S> {
    Own(S),
    Read(Arc<S>),
    None,
}

impl<S> Access<S> {
    #[inline(always)]
    pub(crate) fn get(&self) -> &S {
        match self {
            Self::Own(shared) => shared,
            Self::Read(shared) => shared,
            Self::None => unreachable!("a group that runs has the shared state"),
        }
    }

    #[inline(always)]
    pub(crate) fn own(&mut self) -> &mut S {
        let Self::Own(shared) = self else { unreachable!("the holder owns the shared state") };
        shared
    }

    pub(crate) fn take(&mut self) -> S {
        let Self::Own(shared) = std::mem::replace(self, Self::None) else {
            unreachable!("the holder owns the shared state")
        };
        shared
    }
}

/// What a thread unwinds with when another has panicked.
pub(crate) struct Abandoned;

/// How a group's window went.
#[derive(Clone, Copy)]
pub(crate) struct WindowResult {
    /// Its next event is no earlier.
    pub(crate) next: Time,
    pub(crate) events: u64,
    pub(crate) has_externals: bool,
    pub(crate) ends_stretch: bool,
}

const EMPTY_WINDOW: WindowResult =
    WindowResult { next: Time::NEVER, events: 0, has_externals: false, ends_stretch: false };

/// What follows a window.
#[derive(Clone, Copy)]
pub(crate) enum Next {
    /// A window that ends before this time.
    Window(Time),
    /// Whether the limit was reached.
    End(bool),
}

/// The work of some windows, in events.
#[derive(Clone, Copy, Default)]
pub(crate) struct Work {
    pub(crate) windows: u64,
    pub(crate) events: u64,
    /// The sum of each window's busiest group.
    pub(crate) longest: u64,
}

struct State<S> {
    shared: Option<Arc<S>>,
    running: usize,
    sleeping: usize,
    /// Those who want to change the shared state, and the one who may.
    queue: Vec<(Stamp, usize)>,
    chosen: Option<usize>,
    window_result: WindowResult,
    busiest: u64,
    next: Next,
    work: Work,
    has_failed: bool,
}

pub(crate) struct Gate<S> {
    state: Mutex<State<S>>,
    woken: Condvar,
    /// Counts the times that all threads have stopped, for the waiting to watch without the lock.
    meetings: AtomicU64,
    patience: Arc<Patience>,
    groups: usize,
    lookahead: Span,
    limit: Time,
    allowed: u64,
}

impl<S> Gate<S> {
    /// Each group starts by ending an empty window at `now`.
    pub(crate) fn new(
        shared: S,
        groups: usize,
        lookahead: Span,
        [now, limit]: [Time; 2],
        allowed: u64,
        patience: Arc<Patience>,
    ) -> Self {
        let state = State {
            shared: Some(Arc::new(shared)),
            running: groups,
            sleeping: 0,
            queue: Vec::new(),
            chosen: None,
            window_result: EMPTY_WINDOW,
            busiest: 0,
            next: Next::Window(now),
            work: Work::default(),
            has_failed: false,
        };
        let (woken, meetings) = Default::default();
        Self {
            state: Mutex::new(state),
            woken,
            meetings,
            patience,
            groups,
            lookahead,
            limit,
            allowed,
        }
    }

    fn lock(&self) -> MutexGuard<'_, State<S>> {
        lock(&self.state)
    }

    /// Ends a group's window, and waits for the others to end theirs.
    pub(crate) fn end_window(&self, access: &mut Access<S>, own: WindowResult) -> Next {
        *access = Access::None;
        let mut state = self.lock();
        let (window, all) = (state.work.windows, &mut state.window_result);
        (all.next, all.events) = (all.next.min(own.next), all.events + own.events);
        all.has_externals |= own.has_externals;
        all.ends_stretch |= own.ends_stretch;
        state.busiest = state.busiest.max(own.events);
        let state = self.stop_until(state, |state| state.work.windows > window);
        *access = Access::Read(state.shared.clone().expect("nobody has it between windows"));
        state.next
    }

    /// Waits until the event with this stamp is the earliest that may change the shared state.
    #[cold]
    pub(crate) fn borrow(&self, access: &mut Access<S>, stamp: Stamp, group: usize) {
        *access = Access::None;
        let mut state = self.lock();
        state.queue.push((stamp, group));
        let mut state = self.stop_until(state, |state| state.chosen == Some(group));
        state.chosen = None;
        let shared = state.shared.take().and_then(Arc::into_inner);
        *access = Access::Own(shared.expect("all other threads have stopped"));
    }

    /// Follows the event that [`borrow`](Self::borrow)ed.
    pub(crate) fn give_back(&self, access: &mut Access<S>) {
        let shared = Arc::new(access.take());
        self.lock().shared = Some(shared.clone());
        *access = Access::Read(shared);
    }

    /// Makes the other threads unwind, so that none waits for ever.
    pub(crate) fn fail(&self) {
        let mut state = self.lock();
        state.has_failed = true;
        self.wake(&state);
    }

    /// Once all threads have ended.
    pub(crate) fn finish(&self) -> (S, Work) {
        let mut state = self.lock();
        (state.shared.take().and_then(Arc::into_inner).expect("all threads have ended"), state.work)
    }

    fn wake(&self, state: &State<S>) {
        self.meetings.fetch_add(1, Ordering::Release);
        if state.sleeping > 0 {
            self.woken.notify_all();
        }
    }

    /// The last thread to stop decides who goes on.
    fn decide(&self, state: &mut State<S>) {
        if let Some(earliest) = (0..state.queue.len()).min_by_key(|&place| state.queue[place]) {
            (state.chosen, state.running) = (Some(state.queue.swap_remove(earliest).1), 1);
            return;
        }
        let WindowResult { next, events, has_externals, ends_stretch } =
            std::mem::replace(&mut state.window_result, EMPTY_WINDOW);
        state.work.windows += 1;
        state.work.events += events;
        state.work.longest += std::mem::take(&mut state.busiest);
        let Next::Window(end) = state.next else { unreachable!("no window follows the end") };
        let start = next.max(end);
        state.running = self.groups;
        state.next = if start >= self.limit {
            Next::End(true)
        } else if (ends_stretch || state.work.events >= self.allowed) && !has_externals {
            Next::End(false)
        } else {
            Next::Window((start + self.lookahead).min(self.limit))
        };
    }

    fn stop_until<'a>(
        &'a self,
        mut state: MutexGuard<'a, State<S>>,
        may_go: impl Fn(&State<S>) -> bool,
    ) -> MutexGuard<'a, State<S>> {
        state.running -= 1;
        if state.running == 0 {
            self.decide(&mut state);
            self.wake(&state);
        }
        while !may_go(&state) && !state.has_failed {
            let seen = self.meetings.load(Ordering::Relaxed);
            let is_quiet = || self.meetings.load(Ordering::Acquire) == seen;
            drop(state);
            self.patience.wait(is_quiet);
            state = self.lock();
            state.sleeping += 1;
            state = self
                .woken
                .wait_while(state, |_| is_quiet())
                .unwrap_or_else(PoisonError::into_inner);
            state.sleeping -= 1;
        }
        if state.has_failed {
            drop(state);
            std::panic::resume_unwind(Box::new(Abandoned));
        }
        state
    }
}
