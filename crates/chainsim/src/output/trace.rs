//! The trace file: a header, then each run's events and the reason for its end.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use chainsim_engine::Time;
use chainsim_model::{StopReason, Trace};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use tempfile::TempPath;

use super::ordered::Ordered;
use super::refuse_to_overwrite;
use crate::summary::FORMAT;
use crate::{Error, Study};

enum Sink {
    Plain(File),
    Gzip(Box<GzEncoder<File>>),
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.write(bytes),
            Self::Gzip(encoder) => encoder.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) struct TraceFile {
    path: PathBuf,
    /// None for a pipe or a device, which is written as it is.
    partial: Option<TempPath>,
    file: Ordered<Sink>,
}

impl TraceFile {
    pub(super) fn create(path: &Path, study: &Study) -> Result<Self, Error> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|found| found.is_file() && found.len() > 0)
            && !study.overwrite
        {
            return Err(refuse_to_overwrite(path));
        }
        let is_special = existing.is_some_and(|found| !found.is_file()) || path.is_symlink();
        Self::open(path, is_special, study).map_err(Error::writing(path))
    }

    fn open(path: &Path, is_special: bool, study: &Study) -> io::Result<Self> {
        let mut name = path.as_os_str().to_owned();
        name.push(format!(".{}.partial", std::process::id()));
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let file = File::create(if is_special { path.as_os_str() } else { &name })?;
        let partial = (!is_special).then(|| TempPath::try_from_path(name)).transpose()?;
        let mut sink = match path.extension().is_some_and(|ending| ending == "gz") {
            true => Sink::Gzip(Box::new(GzEncoder::new(file, Compression::fast()))),
            false => Sink::Plain(file),
        };
        let plan = &study.driver.plan;
        let start = json!({"type": "TraceStarted", "protocol": study.protocol, "seed": plan.seed, "runs": plan.runs});
        sink.write_all(
            format!("{}\n", json!({"format": FORMAT, "time_s": 0.0, "message": start})).as_bytes(),
        )?;
        Ok(Self { path: path.to_owned(), partial, file: Ordered::new(sink) })
    }

    pub(super) fn writer(&self, run: u32) -> Trace<'_> {
        Trace::new(self.file.writer(run), run)
    }

    pub(super) fn has_failed(&self) -> bool {
        self.file.has_failed()
    }

    pub(super) fn end_run(&self, run: u32, stop: &StopReason, end: Time) {
        self.writer(run).write(end, &json!({"type": "RunEnded", "stop": stop.name()}));
        self.file.end_run(run);
    }

    pub(super) fn finish(self) -> Result<(), Error> {
        let close = || {
            if let Sink::Gzip(encoder) = self.file.into_output()? {
                encoder.finish()?;
            }
            self.partial.map_or(Ok(()), |partial| Ok(partial.persist(&self.path)?))
        };
        close().map_err(Error::writing(&self.path))
    }
}
