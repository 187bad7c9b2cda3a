//! Single files, which get their names only when they are whole.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::Error;

pub(crate) fn refuse_to_overwrite(path: &Path) -> Error {
    let fix = "choose another place, or give --force to replace it";
    Error::input(format!("{} already exists; {fix}", path.display()))
}

pub(super) fn has_content(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.is_file() && found.len() > 0)
}

pub(super) fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|found| found == ending)
}

pub(super) fn without_gz(path: &Path) -> PathBuf {
    if has_ending(path, "gz") { path.with_extension("") } else { path.to_owned() }
}

/// A free name with a word in it, such as `trace.incomplete.jsonl.gz`, whose endings still tell
/// the format.
pub(super) fn free_name(path: &Path, word: &str) -> PathBuf {
    let unzipped = without_gz(path);
    let gz = path.extension().filter(|_| has_ending(path, "gz"));
    let numbered = |number: u32| {
        let mut name = OsString::from(unzipped.file_stem().unwrap_or_default());
        name.push(if number == 1 { format!(".{word}") } else { format!(".{word}-{number}") });
        for ending in unzipped.extension().into_iter().chain(gz) {
            name.push(".");
            name.push(ending);
        }
        path.with_file_name(name)
    };
    (1..).map(numbered).find(|name| !name.exists()).expect("some name is free")
}

/// Opens a draft of the file at `path`, and gives the draft's name. A pipe, a device or a link has
/// none, and is written as it is.
pub(super) fn open_draft(path: &Path, overwrite: bool) -> Result<(File, Option<TempPath>), Error> {
    let existing = fs::metadata(path).ok();
    if !overwrite && has_content(path) {
        return Err(refuse_to_overwrite(path));
    }
    let open = || {
        if existing.is_some_and(|found| !found.is_file()) || path.is_symlink() {
            return Ok((File::create(path)?, None));
        }
        let mut name = path.as_os_str().to_owned();
        name.push(format!(".{}.partial", std::process::id()));
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        Ok((File::create(&name)?, Some(TempPath::try_from_path(name)?)))
    };
    open().map_err(Error::writing(path))
}

/// If writing fails, an earlier file stays whole.
pub fn write_file(
    path: &Path,
    overwrite: bool,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    let (file, draft) = open_draft(path, overwrite)?;
    let finish = || {
        let mut file = BufWriter::new(file);
        write(&mut file)?;
        file.flush()?;
        draft.map_or(Ok(()), |draft| Ok(draft.persist(path)?))
    };
    finish().map_err(Error::writing(path))
}

pub(crate) fn replace_file(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
    write_file(path, true, |file| file.write_all(bytes.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_incomplete_trace_keeps_its_endings_and_replaces_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        std::fs::write(at("taken.incomplete.cbor"), "").unwrap();
        for (asked, kept) in [
            ("trace.jsonl.gz", "trace.incomplete.jsonl.gz"),
            ("cip-0.2.jsonl", "cip-0.2.incomplete.jsonl"),
            ("log", "log.incomplete"),
            ("taken.cbor", "taken.incomplete-2.cbor"),
        ] {
            assert_eq!(free_name(&at(asked), "incomplete"), at(kept));
        }
    }
}
