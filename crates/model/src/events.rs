//! Typed events, for the trace and for users' observers.

use std::any::{Any, TypeId};
use std::sync::Arc;

use chainsim_engine::Time;
use serde::Serialize;

use crate::{Figures, Trace};

/// How many events are encoded at a time.
const BATCH: usize = 2048;

/// What happens in the runs of one family: an enum, serialized with its kind as `type`.
pub trait Event: Serialize + Clone + Send + 'static {
    /// The names of its variants.
    const KINDS: &'static [&'static str];
}

/// A family's [`Event`], where its type cannot be named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventType {
    id: TypeId,
    /// See [`Event::KINDS`].
    pub kinds: &'static [&'static str],
}

impl EventType {
    /// That of `E`.
    pub fn of<E: Event>() -> Self {
        Self { id: TypeId::of::<E>(), kinds: E::KINDS }
    }
}

/// Watches one run, and may add figures to it. Those get intervals like any other.
pub trait Observer: Send + 'static {
    /// The events of the family that it watches.
    type Event: Event;

    /// The kinds of event that it wants. Kinds that nobody wants are never made.
    fn kinds(&self) -> &[&str] {
        Self::Event::KINDS
    }

    /// Called for each wanted event, in the order of the run.
    fn observe(&mut self, time: Time, event: &Self::Event);

    /// Called once, when the run has ended.
    fn finish(&mut self, _figures: &mut Figures) {}
}

/// An [`Observer`] whose type is hidden.
pub trait AnyObserver: Send {
    /// See [`Observer::kinds`].
    fn wanted_kinds(&self) -> &[&str];
    /// See [`Observer::observe`]. Events of another type are ignored.
    fn observe_any(&mut self, time: Time, event: &dyn Any);
    /// See [`Observer::finish`].
    fn add_figures(&mut self, figures: &mut Figures);
}

impl<O: Observer> AnyObserver for O {
    fn wanted_kinds(&self) -> &[&str] {
        self.kinds()
    }

    fn observe_any(&mut self, time: Time, event: &dyn Any) {
        if let Some(event) = event.downcast_ref() {
            self.observe(time, event);
        }
    }

    fn add_figures(&mut self, figures: &mut Figures) {
        self.finish(figures);
    }
}

#[inline]
pub(crate) fn is_wanted(
    kind: &str,
    trace: Option<&Trace<'_>>,
    observers: &[Box<dyn AnyObserver>],
) -> bool {
    trace.is_some_and(|trace| trace.keeps(kind))
        || observers.iter().any(|observer| observer.wanted_kinds().contains(&kind))
}

/// Appends the very JSON that an event would serialize to, from a short form of it.
type Expand<S> = Arc<dyn Fn(&S, &mut Vec<u8>) + Send + Sync>;

/// Events that wait to be encoded.
struct Batch<E, S> {
    /// Each follows that many of the short ones.
    whole: Vec<(usize, Time, E)>,
    short: Vec<(Time, S)>,
}

/// Hands a run's events to those who want them. `S` is a short form of its frequent events.
pub struct Events<'a, E: Event, S: Send + 'static = ()> {
    trace: Option<Trace<'a>>,
    observers: &'a mut [Box<dyn AnyObserver>],
    batch: Batch<E, S>,
    expand: Expand<S>,
}

impl<'a, E: Event> Events<'a, E> {
    /// Events for the trace and the observers of a [`RunSetup`](crate::RunSetup).
    pub fn new(trace: Option<Trace<'a>>, observers: &'a mut [Box<dyn AnyObserver>]) -> Self {
        Self::with_short_form(trace, observers, |(), _| {})
    }
}

impl<'a, E: Event, S: Send + 'static> Events<'a, E, S> {
    /// The same, where `expand` appends the very JSON that a short form's event would serialize to.
    pub fn with_short_form(
        trace: Option<Trace<'a>>,
        observers: &'a mut [Box<dyn AnyObserver>],
        expand: impl Fn(&S, &mut Vec<u8>) + Send + Sync + 'static,
    ) -> Self {
        Self {
            trace,
            observers,
            batch: Batch { whole: Vec::new(), short: Vec::new() },
            expand: Arc::new(expand),
        }
    }

    /// Whether anyone wants any event.
    #[inline(always)]
    pub fn are_wanted(&self) -> bool {
        self.trace.is_some() || !self.observers.is_empty()
    }

    /// Whether anyone wants a kind of event.
    #[inline]
    pub fn wants(&self, kind: &str) -> bool {
        is_wanted(kind, self.trace.as_ref(), self.observers)
    }

    /// Whether events go to a trace in JSON Lines, and to nobody else.
    pub fn are_only_json(&self) -> bool {
        self.observers.is_empty() && self.trace.as_ref().is_some_and(Trace::is_json)
    }

    /// A shortcut for frequent events that are wanted, if they [`are_only_json`](Self::are_only_json).
    #[inline]
    pub fn emit_short(&mut self, time: Time, event: S) {
        debug_assert!(self.are_only_json());
        self.batch.short.push((time, event));
        if self.batch.short.len() == BATCH {
            self.flush();
        }
    }

    /// Makes an event of a kind, and hands it out, if anyone wants that kind.
    #[inline]
    pub fn emit(&mut self, kind: &'static str, time: Time, make: impl FnOnce() -> E) {
        debug_assert!(E::KINDS.contains(&kind), "{kind} is not a kind of event");
        let wants = |observer: &dyn AnyObserver| observer.wanted_kinds().contains(&kind);
        if !self.wants(kind) {
            return;
        }
        let event = make();
        for observer in self.observers.iter_mut().filter(|observer| wants(&***observer)) {
            observer.observe_any(time, &event);
        }
        if self.trace.as_ref().is_some_and(|trace| trace.keeps(kind)) {
            self.batch.whole.push((self.batch.short.len(), time, event));
            if self.batch.whole.len() == BATCH {
                self.flush();
            }
        }
    }

    #[inline(never)]
    fn flush(&mut self) {
        let Some(trace) = &mut self.trace else { return };
        let room = Batch {
            whole: Vec::with_capacity(self.batch.whole.len()),
            short: Vec::with_capacity(self.batch.short.len()),
        };
        let (Batch { whole, short }, expand) =
            (std::mem::replace(&mut self.batch, room), self.expand.clone());
        trace.submit(move |encoder| {
            let mut whole = whole.iter().peekable();
            for place in 0..=short.len() {
                while let Some((_, time, event)) = whole.next_if(|next| next.0 == place) {
                    encoder.add(*time, event);
                }
                if let Some((time, event)) = short.get(place) {
                    encoder.add_json(*time, |json| expand(event, json));
                }
            }
        });
    }
}

impl<E: Event, S: Send + 'static> Drop for Events<'_, E, S> {
    fn drop(&mut self) {
        self.flush();
    }
}
