//! Typed events, for the trace and for users' observers.

use std::any::Any;
use std::io::Write;
use std::marker::PhantomData;

use chainsim_engine::Time;
use serde::Serialize;

use crate::Figures;

/// What happens in the runs of one family: an enum, serialized with its kind as `type`.
pub trait Event: Serialize + Clone + Send + 'static {
    /// The names of its variants.
    const KINDS: &'static [&'static str];
}

/// Watches one run, and may add figures to it. Those get intervals like any other.
pub trait Observer: 'static {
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
pub trait AnyObserver {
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

#[derive(Serialize)]
struct Line<'a, E> {
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<u32>,
    time_s: f64,
    message: &'a E,
}

/// How the records of a trace become bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// One JSON object a line.
    JsonLines,
    /// One CBOR item after another.
    CborSequence,
}

/// One run's part of the trace. A failure is for the output to remember and report.
pub struct Trace<'a> {
    output: Box<dyn Write + 'a>,
    run: Option<u32>,
    encoding: Encoding,
    line: Vec<u8>,
    /// The latest time given to `write_json`, and the JSON that precedes a message of that time.
    opening: (Time, Vec<u8>),
}

impl<'a> Trace<'a> {
    /// Writes the events of `run` as JSON Lines.
    pub fn new(output: impl Write + 'a, run: u32) -> Self {
        Self { run: Some(run), ..Self::bare(output, Encoding::JsonLines) }
    }

    /// Writes each event as its time and message alone, as sim-rs does.
    pub fn bare(output: impl Write + 'a, encoding: Encoding) -> Self {
        Self {
            output: Box::new(output),
            run: None,
            encoding,
            line: Vec::new(),
            opening: (Time::NEVER, Vec::new()),
        }
    }

    /// Writes one event.
    pub fn write(&mut self, time: Time, message: &impl Serialize) {
        self.write_record(&Line { run: self.run, time_s: time.secs(), message });
    }

    fn write_json(&mut self, time: Time, message: impl FnOnce(&mut Vec<u8>)) {
        let (opened_at, opening) = &mut self.opening;
        if *opened_at != time {
            *opened_at = time;
            opening.clear();
            let line = Line { run: self.run, time_s: time.secs(), message: &() };
            serde_json::to_writer(&mut *opening, &line).expect("events are plain data");
            opening.truncate(opening.len() - "null}".len());
        }
        self.line.clone_from(opening);
        message(&mut self.line);
        self.line.extend_from_slice(b"}\n");
        self.output.write_all(&self.line).ok();
    }

    /// Writes a record as it is, with no time or run around it.
    pub fn write_record(&mut self, record: &impl Serialize) {
        // Serializing to a plain buffer keeps the many small writes out of the `dyn` output.
        self.line.clear();
        match self.encoding {
            Encoding::JsonLines => {
                serde_json::to_writer(&mut self.line, record).expect("events are plain data");
                self.line.push(b'\n');
            }
            Encoding::CborSequence => {
                ciborium::into_writer(record, &mut self.line).expect("events are plain data");
            }
        }
        self.output.write_all(&self.line).ok();
    }
}

/// Hands a run's events to those who want them.
pub struct Events<'a, E> {
    trace: Option<Trace<'a>>,
    observers: &'a mut [Box<dyn AnyObserver>],
    event: PhantomData<E>,
}

impl<'a, E: Event> Events<'a, E> {
    /// Events for the trace and the observers of a [`RunSetup`](crate::RunSetup).
    pub fn new(trace: Option<Trace<'a>>, observers: &'a mut [Box<dyn AnyObserver>]) -> Self {
        Self { trace, observers, event: PhantomData }
    }

    /// Whether anyone wants any event.
    #[inline(always)]
    pub fn are_wanted(&self) -> bool {
        self.trace.is_some() || !self.observers.is_empty()
    }

    /// Whether events go to a trace in JSON Lines, and to nobody else.
    pub fn are_only_json(&self) -> bool {
        let is_json = |trace: &Trace<'_>| trace.encoding == Encoding::JsonLines;
        self.observers.is_empty() && self.trace.as_ref().is_some_and(is_json)
    }

    /// A shortcut for frequent events, if they [`are_only_json`](Self::are_only_json): `append`
    /// adds the very JSON that the event would serialize to.
    #[inline]
    pub fn emit_json(&mut self, time: Time, append: impl FnOnce(&mut Vec<u8>)) {
        debug_assert!(self.are_only_json());
        if let Some(trace) = &mut self.trace {
            trace.write_json(time, append);
        }
    }

    /// Makes an event of a kind, and hands it out, if anyone wants that kind.
    #[inline]
    pub fn emit(&mut self, kind: &'static str, time: Time, make: impl FnOnce() -> E) {
        debug_assert!(E::KINDS.contains(&kind), "{kind} is not a kind of event");
        let wants = |observer: &dyn AnyObserver| observer.wanted_kinds().contains(&kind);
        if self.trace.is_none() && !self.observers.iter().any(|observer| wants(&**observer)) {
            return;
        }
        let event = make();
        if let Some(trace) = &mut self.trace {
            trace.write(time, &event);
        }
        for observer in self.observers.iter_mut().filter(|observer| wants(&***observer)) {
            observer.observe_any(time, &event);
        }
    }
}
