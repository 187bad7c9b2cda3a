//! The trace file, in our format or in that of sim-rs.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use chainsim_engine::Time;
use chainsim_model::{Encoding, StopReason, Trace};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use tempfile::TempPath;

use super::file::{free_name, has_content, has_ending, open_draft, without_gz};
use super::ordered::Ordered;
use crate::study::TraceFormat;
use crate::summary::FORMAT;
use crate::{Error, Results, Study};

impl TraceFormat {
    fn is_cut_by(self, stop: &StopReason) -> bool {
        *stop == StopReason::Interrupted && self != Self::Bare { open_ended: true }
    }

    /// Whether a trace that ends for this reason would pass for a whole one, though it is not.
    fn hides(self, stop: &StopReason) -> bool {
        match (self, stop) {
            (Self::Bare { open_ended }, StopReason::Interrupted) => !open_ended,
            (Self::Bare { .. }, StopReason::Overloaded(_)) => true,
            _ => false,
        }
    }
}

const GZIP_PIECE: usize = 256 << 10;

enum Sink {
    Plain(File),
    /// With what it has yet to be given. Its output depends on the pieces that it gets.
    Gzip(Box<GzEncoder<File>>, Vec<u8>),
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.write(bytes),
            Self::Gzip(encoder, piece) => {
                let taken = bytes.len().min(GZIP_PIECE - piece.len());
                piece.extend_from_slice(&bytes[..taken]);
                if piece.len() == GZIP_PIECE {
                    encoder.write_all(piece)?;
                    piece.clear();
                }
                Ok(taken)
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) struct TraceFile {
    path: PathBuf,
    format: TraceFormat,
    /// None for a pipe or a device, which is written as it is.
    partial: Option<TempPath>,
    file: Ordered<Sink>,
}

impl TraceFile {
    pub(super) fn create(path: &Path, format: TraceFormat, study: &Study) -> Result<Self, Error> {
        let runs = study.driver.plan.runs;
        if format != TraceFormat::Versioned && runs > 1 {
            return Err(Error::input(format!(
                "{} cannot hold {runs} runs, as sim-rs's trace format does not tell runs apart; \
                 make one run, or write no trace",
                path.display()
            )));
        }
        let draft = open_draft(path, study.overwrite)?;
        Self::open(path, format, draft, study).map_err(Error::writing(path))
    }

    fn open(
        path: &Path,
        format: TraceFormat,
        (file, partial): (File, Option<TempPath>),
        study: &Study,
    ) -> io::Result<Self> {
        let mut sink = match has_ending(path, "gz") {
            true => Sink::Gzip(Box::new(GzEncoder::new(file, Compression::fast())), Vec::new()),
            false => Sink::Plain(file),
        };
        if format == TraceFormat::Versioned {
            let plan = &study.driver.plan;
            let start = json!({"type": "TraceStarted", "protocol": study.protocol, "seed": plan.seed, "runs": plan.runs});
            let header = json!({"format": FORMAT, "time_s": 0.0, "message": start});
            sink.write_all(format!("{header}\n").as_bytes())?;
        }
        Ok(Self { path: path.to_owned(), format, partial, file: Ordered::new(sink) })
    }

    pub(super) fn writer(&self, run: u32) -> Trace<'_> {
        let output = self.file.writer(run);
        let is_bare = self.format != TraceFormat::Versioned;
        let is_cbor = is_bare && has_ending(&without_gz(&self.path), "cbor");
        let encoding = if is_cbor { Encoding::CborSequence } else { Encoding::JsonLines };
        Trace::new(output, encoding, (!is_bare).then_some(run))
    }

    pub(super) fn has_failed(&self) -> bool {
        self.file.has_failed()
    }

    pub(super) fn end_run(&self, run: u32, stop: &StopReason, end: Time) {
        // A pipe cannot be renamed, so its last record has to tell.
        let must_tell = self.partial.is_none() && self.format.hides(stop);
        if self.format == TraceFormat::Versioned || must_tell {
            self.writer(run).write(end, json!({"type": "RunEnded", "stop": stop.name()}));
        }
        self.file.end_run(run);
    }

    pub(super) fn retract(&self, run: u32) {
        self.file.retract(run);
    }

    /// A trace gets another name if it would pass for a whole one, or replace one that must stay.
    pub(super) fn finish(
        self,
        overwrite: bool,
        stops: &[StopReason],
        results: &mut Results,
    ) -> Result<(), Error> {
        let is_taken = has_content(&self.path);
        let is_cut_short = stops
            .iter()
            .any(|stop| self.format.hides(stop) || is_taken && self.format.is_cut_by(stop));
        let mut path = self.path.clone();
        if self.partial.is_some() && is_cut_short {
            path = free_name(&path, "incomplete");
        } else if self.partial.is_some() && is_taken && !overwrite {
            path = free_name(&path, "kept");
            results.kept_apart.push(path.clone());
        }
        let close = || {
            if let Sink::Gzip(mut encoder, piece) = self.file.into_output()? {
                encoder.write_all(&piece)?;
                encoder.finish()?;
            }
            self.partial.map_or(Ok(()), |partial| Ok(partial.persist(&path)?))
        };
        close().map_err(Error::writing(&self.path))?;
        results.incomplete_trace = is_cut_short.then_some(path);
        Ok(())
    }
}
