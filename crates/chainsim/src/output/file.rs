//! Single files, which get their names only when they are whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use tempfile::TempPath;

use crate::Error;

pub(crate) fn refuse_to_overwrite(path: &Path) -> Error {
    let fix = "choose another place, or give --force to replace it";
    Error::input(format!("{} already exists; {fix}", path.display()))
}

/// Opens a draft of the file at `path`, and gives the draft's name. A pipe, a device or a link has
/// none, and is written as it is.
pub(super) fn open_draft(path: &Path, overwrite: bool) -> Result<(File, Option<TempPath>), Error> {
    let existing = fs::metadata(path).ok();
    if !overwrite && existing.as_ref().is_some_and(|found| found.is_file() && found.len() > 0) {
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
