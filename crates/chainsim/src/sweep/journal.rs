//! The saved runs of a sweep. A run is one line of a journal, and counts once its line is whole.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::record::Record;
use crate::Error;

const MANIFEST: &str = "sweep.json";
const JOURNALS: &str = "journal";

/// What the runs in a folder are runs of.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub(super) format: u32,
    pub(super) version: String,
    pub(super) axes: Vec<String>,
    /// Each point's labels, and a digest of its settings and input files.
    pub(super) points: Vec<(Vec<String>, String)>,
}

impl Manifest {
    fn check(&self, folder: &Path) -> Result<(), Error> {
        let refuse = |problem: String| Error::input(format!("{} {problem}", folder.display()));
        let unreadable = |cause: String| refuse(format!("has no readable {MANIFEST}: {cause}"));
        let text = fs::read(folder.join(MANIFEST)).map_err(|e| unreadable(e.to_string()))?;
        let found: Json = serde_json::from_slice(&text).map_err(|e| unreadable(e.to_string()))?;
        let fix = "choose another folder";
        if found["format"] != self.format || found["version"] != *self.version {
            let (theirs, ours) = (&found["version"], &self.version);
            Err(refuse(format!("holds runs of chainsim {theirs}, and this is \"{ours}\"; {fix}")))
        } else if serde_json::from_value::<Self>(found).ok().as_ref() != Some(self) {
            Err(refuse(format!("holds a sweep of another scenario, seed or grid; {fix}")))
        } else {
            Ok(())
        }
    }
}

struct Line {
    file: usize,
    start: u64,
    length: usize,
}

pub(super) struct Journal {
    pub(super) folder: PathBuf,
    manifest: Manifest,
    _lock: File,
    /// The first is the one written to.
    files: Vec<PathBuf>,
    writer: File,
    length: u64,
    reader: Option<(usize, File)>,
    lines: BTreeMap<(usize, u32), Line>,
}

fn locked(path: &Path, is_shared: bool, folder: &Path) -> Result<File, Error> {
    let file = File::options().create(true).truncate(false).read(true).write(true).open(path);
    let file = file.map_err(Error::writing(path))?;
    match if is_shared { file.try_lock_shared() } else { file.try_lock() } {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            Err(Error::input(format!("another sweep is writing to {}", folder.display())))
        }
        Err(TryLockError::Error(cause)) => Err(Error::writing(path)(cause)),
    }
}

fn journals_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder.join(JOURNALS))?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    paths.sort();
    Ok(paths)
}

/// Visits the records with their starts and lengths, and returns where the last whole line ends.
/// A damaged line is passed over, so its run is made again.
fn scan(
    path: &Path,
    mut visit: impl FnMut(Record, u64, usize) -> io::Result<()>,
) -> io::Result<u64> {
    let (mut reader, mut line, mut start) = (BufReader::new(File::open(path)?), Vec::new(), 0);
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        if let Ok(record) = serde_json::from_slice(&line) {
            visit(record, start, line.len())?;
        }
        start += line.len() as u64;
        line.clear();
    }
    Ok(start)
}

impl Journal {
    /// Parts share a folder, each with a journal of its own. A whole sweep has it alone.
    pub(super) fn open(
        folder: &Path,
        manifest: Manifest,
        part: Option<(u32, u32)>,
    ) -> Result<Self, Error> {
        let is_new = !folder.join(MANIFEST).exists();
        let holds = |name: &&str| folder.join(name).exists();
        if !is_new {
            manifest.check(folder)?;
        } else if folder.is_file()
            || super::tables::FILES.iter().any(holds)
            || !holds(&"threshold.json") && holds(&crate::report::REPORT)
        {
            let problem =
                "is a file, or holds results that are not a sweep's; choose another place";
            return Err(Error::input(format!("{} {problem}", folder.display())));
        }
        let journals = folder.join(JOURNALS);
        fs::create_dir_all(&journals).map_err(Error::writing(folder))?;
        let lock = locked(&journals.join("lock"), part.is_some(), folder)?;
        let name = part.map_or("all".to_owned(), |(index, of)| format!("part-{index}-of-{of}"));
        let own = journals.join(name + ".jsonl");
        let writer = locked(&own, false, folder)?;
        if !folder.join(MANIFEST).exists() {
            let draft = own.with_extension("draft");
            let text = serde_json::to_string_pretty(&manifest).expect("it is plain data") + "\n";
            let saved =
                fs::write(&draft, text).and_then(|()| fs::rename(draft, folder.join(MANIFEST)));
            saved.map_err(Error::writing(folder))?;
        }
        manifest.check(folder)?;
        let mut journal = Self {
            folder: folder.to_owned(),
            manifest,
            _lock: lock,
            files: vec![own],
            writer,
            length: 0,
            reader: None,
            lines: BTreeMap::new(),
        };
        journal.find_saved_runs().map_err(Error::writing(folder))?;
        Ok(journal)
    }

    fn find_saved_runs(&mut self) -> io::Result<()> {
        let mut others = journals_in(&self.folder)?;
        others.retain(|path| *path != self.files[0]);
        self.files.extend(others);
        for (file, path) in self.files.iter().enumerate() {
            let end = scan(path, |record, start, length| {
                self.lines.insert((record.point, record.run), Line { file, start, length });
                Ok(())
            })?;
            if file == 0 {
                self.length = end;
            }
        }
        self.writer.set_len(self.length)
    }

    pub(super) fn has(&self, point: usize, run: u32) -> bool {
        self.lines.contains_key(&(point, run))
    }

    /// After a write that failed halfway, the next one starts in the same place.
    fn append(&mut self, (point, run): (usize, u32), line: &str) -> io::Result<()> {
        if !self.has(point, run) {
            self.writer.seek(SeekFrom::Start(self.length))?;
            self.writer.write_all(line.as_bytes())?;
            self.lines
                .insert((point, run), Line { file: 0, start: self.length, length: line.len() });
            self.length += line.len() as u64;
        }
        Ok(())
    }

    pub(super) fn save(&mut self, record: &Record, line: &str) -> Result<(), Error> {
        self.append((record.point, record.run), line).map_err(Error::writing(&self.files[0]))
    }

    pub(super) fn read(&mut self, point: usize, run: u32) -> Result<Option<Record>, Error> {
        let Some(line) = self.lines.get(&(point, run)) else { return Ok(None) };
        let path = &self.files[line.file];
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

    pub(super) fn merge(&mut self, other: &Path) -> Result<(), Error> {
        self.manifest.check(other)?;
        let mut copy = |path: &PathBuf| {
            scan(path, |record, _, _| self.append((record.point, record.run), &record.to_line()))
        };
        let copied =
            journals_in(other).and_then(|all| all.iter().try_for_each(|p| copy(p).map(drop)));
        copied.map_err(Error::writing(&self.folder))
    }
}
