//! A lock between processes, which a killed one does not keep.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;

use same_file::Handle;

/// It has a file of its own, as on Windows a locked file cannot be read through another handle.
pub(crate) struct Lock {
    path: PathBuf,
    /// None if the file system has no locks.
    file: Option<File>,
}

impl Lock {
    /// None if another process has it.
    pub(crate) fn take(path: PathBuf, is_shared: bool) -> io::Result<Option<Self>> {
        loop {
            let file =
                File::options().create(true).truncate(false).read(true).write(true).open(&path)?;
            match if is_shared { file.try_lock_shared() } else { file.try_lock() } {
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(_)) => return Ok(Some(Self { path, file: None })),
                Ok(()) => {}
            }
            // The last holder may have removed this file meanwhile.
            if Handle::from_path(&path).ok() == Some(Handle::from_file(file.try_clone()?)?) {
                return Ok(Some(Self { path, file: Some(file) }));
            }
        }
    }

    /// Whether it keeps others out.
    pub(crate) fn is_real(&self) -> bool {
        self.file.is_some()
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Locking a handle again is unspecified, so a shared lock is first let go.
        if self.file.as_ref().is_none_or(|file| file.unlock().is_ok() && file.try_lock().is_ok()) {
            fs::remove_file(&self.path).ok();
        }
    }
}
