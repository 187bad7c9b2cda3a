//! Turning a run's events into bytes, on its own thread or on another.

use std::io::Write;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::Scope;

use chainsim_engine::Time;
use serde::Serialize;

/// A run waits while this many batches do, so memory is bounded whatever the disk does.
const WAITING_BATCHES: usize = 16;

/// How the records of a trace become bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// One JSON object a line.
    JsonLines,
    /// One CBOR item after another.
    CborSequence,
}

impl Encoding {
    fn append(self, record: &impl Serialize, bytes: &mut Vec<u8>) {
        match self {
            Self::JsonLines => {
                serde_json::to_writer(&mut *bytes, record).expect("events are plain data");
                bytes.push(b'\n');
            }
            Self::CborSequence => {
                ciborium::into_writer(record, bytes).expect("events are plain data")
            }
        }
    }
}

#[derive(Serialize)]
struct Line<'a, E> {
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<u32>,
    time_s: f64,
    message: &'a E,
}

pub(crate) struct Encoder<'a> {
    output: Box<dyn Write + Send + 'a>,
    run: Option<u32>,
    encoding: Encoding,
    bytes: Vec<u8>,
    /// The latest time given to `add_json`, and the JSON that precedes a message of that time.
    opening: (Time, Vec<u8>),
}

impl Encoder<'_> {
    pub(crate) fn add(&mut self, time: Time, message: &impl Serialize) {
        self.encoding
            .append(&Line { run: self.run, time_s: time.secs(), message }, &mut self.bytes);
    }

    #[inline]
    pub(crate) fn add_json(&mut self, time: Time, message: impl FnOnce(&mut Vec<u8>)) {
        let (opened_at, opening) = &mut self.opening;
        if *opened_at != time {
            *opened_at = time;
            opening.clear();
            let line = Line { run: self.run, time_s: time.secs(), message: &() };
            serde_json::to_writer(&mut *opening, &line).expect("events are plain data");
            opening.truncate(opening.len() - "null}".len());
        }
        self.bytes.extend_from_slice(opening);
        message(&mut self.bytes);
        self.bytes.extend_from_slice(b"}\n");
    }

    fn perform(&mut self, job: impl FnOnce(&mut Encoder<'_>)) {
        job(self);
        self.output.write_all(&self.bytes).ok();
        self.bytes.clear();
    }
}

type Job = Box<dyn FnOnce(&mut Encoder<'_>) + Send>;

enum Place<'a> {
    Here(Encoder<'a>),
    Elsewhere(SyncSender<Job>),
}

/// One run's part of the trace. A failure is for the output to remember and report.
pub struct Trace<'a> {
    encoding: Encoding,
    /// The kinds of event that it keeps, if not all.
    kinds: Option<Vec<&'static str>>,
    place: Place<'a>,
}

impl<'a> Trace<'a> {
    /// Writes each event with its time, and with the run's number if there is one.
    pub fn new(output: impl Write + Send + 'a, encoding: Encoding, run: Option<u32>) -> Self {
        let opening = (Time::NEVER, Vec::new());
        let encoder =
            Encoder { output: Box::new(output), run, encoding, bytes: Vec::new(), opening };
        Self { encoding, kinds: None, place: Place::Here(encoder) }
    }

    /// Keeps only some kinds of event, or all.
    pub fn keeping(self, kinds: Option<Vec<&'static str>>) -> Self {
        Self { kinds, ..self }
    }

    /// Whether it keeps a kind of event.
    #[inline]
    pub(crate) fn keeps(&self, kind: &str) -> bool {
        self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind))
    }

    /// Encodes and writes on a new thread, which ends once the trace is dropped.
    pub fn on_own_thread<'any>(self, scope: &'a Scope<'a, '_>) -> Trace<'any> {
        let Self { encoding, kinds, place } = self;
        let sender = match place {
            Place::Elsewhere(sender) => sender,
            Place::Here(mut encoder) => {
                let (sender, jobs) = sync_channel::<Job>(WAITING_BATCHES);
                scope.spawn(move || jobs.into_iter().for_each(|job| encoder.perform(job)));
                sender
            }
        };
        Trace { encoding, kinds, place: Place::Elsewhere(sender) }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.encoding == Encoding::JsonLines
    }

    pub(crate) fn submit(&mut self, job: impl FnOnce(&mut Encoder<'_>) + Send + 'static) {
        match &mut self.place {
            Place::Here(encoder) => encoder.perform(job),
            // If the thread has panicked, its scope says so.
            Place::Elsewhere(sender) => _ = sender.send(Box::new(job)),
        }
    }

    /// Writes one event.
    pub fn write(&mut self, time: Time, message: impl Serialize + Send + 'static) {
        self.submit(move |encoder| encoder.add(time, &message));
    }

    /// Writes a record as it is, with no time or run around it.
    pub fn write_record(&mut self, record: &impl Serialize) {
        let mut bytes = Vec::new();
        self.encoding.append(record, &mut bytes);
        self.submit(move |encoder| encoder.bytes.append(&mut bytes));
    }
}
