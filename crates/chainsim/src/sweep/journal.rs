//! The saved runs of a sweep. A run is one line of a journal, and counts once its line is whole.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::record::Record;
use crate::Error;
use crate::output::{Claim, Lock};

pub(super) const JOURNALS: &str = "journal";

struct Line {
    file: usize,
    start: u64,
    length: usize,
}

/// Where each run of a folder is.
#[derive(Default)]
pub(super) struct SavedRuns {
    /// Each with the end of its last whole line.
    files: Vec<(PathBuf, u64)>,
    reader: Option<(usize, File)>,
    lines: BTreeMap<(usize, u32), Line>,
}

impl SavedRuns {
    /// A damaged line is passed over, so its run is made again. So is a run that less memory than
    /// `memory_limit` ended.
    pub(super) fn find(folder: &Path, memory_limit: impl Fn() -> u64) -> Result<Self, Error> {
        let mut saved = Self::default();
        let entries = fs::read_dir(folder.join(JOURNALS)).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
        paths.sort();
        for path in paths {
            let end = saved.scan(&path, &memory_limit).map_err(Error::writing(&path))?;
            saved.files.push((path, end));
        }
        Ok(saved)
    }

    fn scan(&mut self, path: &Path, memory_limit: impl Fn() -> u64) -> io::Result<u64> {
        let (mut reader, mut line, mut start) = (BufReader::new(File::open(path)?), Vec::new(), 0);
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            if let Ok(record) = serde_json::from_slice::<Record>(&line)
                && record.memory_limit.is_none_or(|limit| limit >= memory_limit())
            {
                let place = Line { file: self.files.len(), start, length: line.len() };
                self.lines.insert((record.point, record.run), place);
            }
            start += line.len() as u64;
            line.clear();
        }
        Ok(start)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub(super) fn has(&self, point: usize, run: u32) -> bool {
        self.lines.contains_key(&(point, run))
    }

    pub(super) fn runs_of(&self, point: usize) -> impl DoubleEndedIterator<Item = (usize, u32)> {
        self.lines.range((point, 0)..=(point, u32::MAX)).map(|(&key, _)| key)
    }

    pub(super) fn read(&mut self, point: usize, run: u32) -> Result<Option<Record>, Error> {
        let Some(line) = self.lines.get(&(point, run)) else { return Ok(None) };
        let path = &self.files[line.file].0;
        let mut read = || {
            let mut file = match self.reader.take() {
                Some((open, file)) if open == line.file => file,
                _ => File::open(path)?,
            };
            let mut bytes = vec![0; line.length];
            file.seek(SeekFrom::Start(line.start))?;
            file.read_exact(&mut bytes)?;
            self.reader = Some((line.file, file));
            Ok(serde_json::from_slice(&bytes)?)
        };
        read().map(Some).map_err(Error::writing(path))
    }
}

/// The saved runs, and the one file that this process adds to.
pub(super) struct Journal {
    pub(super) saved: SavedRuns,
    own: usize,
    writer: File,
    _lock: Lock,
}

impl Journal {
    /// Parts share a folder, each with a file of its own. Where there are no locks, every process
    /// starts a new one, so that none can cut another's.
    pub(super) fn open(
        claim: &Claim,
        part: Option<(u32, u32)>,
        memory_limit: impl Fn() -> u64,
    ) -> Result<Self, Error> {
        let journals = claim.folder.join(JOURNALS);
        let name = part.map_or("all".to_owned(), |(index, of)| format!("part-{index}-of-{of}"));
        let lock = fs::create_dir_all(&journals)
            .and_then(|()| Lock::take(journals.join(format!("{name}.lock")), false));
        let lock =
            lock.map_err(Error::writing(&journals))?.ok_or_else(|| Claim::busy(&claim.folder))?;
        let mut numbers = 1..;
        let (writer, path) = loop {
            let number = numbers.next().filter(|_| !lock.is_real());
            let path = journals
                .join(number.map_or(format!("{name}.jsonl"), |n| format!("{name}-{n}.jsonl")));
            match File::options()
                .write(true)
                .create(true)
                .truncate(false)
                .create_new(number.is_some())
                .open(&path)
            {
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
                opened => break (opened.map_err(Error::writing(&path))?, path),
            }
        };
        let saved = SavedRuns::find(&claim.folder, memory_limit)?;
        let own = saved.files.iter().position(|file| file.0 == path);
        let own = own.ok_or_else(|| Error::writing(&path)(io::ErrorKind::NotFound.into()))?;
        writer.set_len(saved.files[own].1).map_err(Error::writing(&path))?;
        Ok(Self { saved, own, writer, _lock: lock })
    }

    /// After a write that failed halfway, the next one starts in the same place.
    pub(super) fn save(&mut self, record: &Record, line: &str) -> Result<(), Error> {
        if self.saved.has(record.point, record.run) {
            return Ok(());
        }
        let (path, end) = &mut self.saved.files[self.own];
        let written = self
            .writer
            .seek(SeekFrom::Start(*end))
            .and_then(|_| self.writer.write_all(line.as_bytes()));
        written.map_err(Error::writing(path))?;
        let place = Line { file: self.own, start: *end, length: line.len() };
        *end += line.len() as u64;
        self.saved.lines.insert((record.point, record.run), place);
        Ok(())
    }

    pub(super) fn merge(&mut self, mut other: SavedRuns) -> Result<(), Error> {
        for (point, run) in Vec::from_iter(other.lines.keys().copied()) {
            other
                .read(point, run)?
                .map_or(Ok(()), |record| self.save(&record, &record.to_line()))?;
        }
        Ok(())
    }
}
