//! What can go wrong with a study.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Why a study could not be made, run or saved.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The scenario, a file that it names, or an option is wrong.
    Input(chainsim_settings::Error),
    /// Results could not be written.
    Write {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A run panicked: a bug in a model or in a rule.
    Run {
        /// Its number, from 0.
        run: u32,
        /// The panic's message.
        message: String,
    },
    /// A search was interrupted before it had an answer.
    Interrupted,
}

impl Error {
    pub(crate) fn input(message: impl fmt::Display) -> Self {
        Self::Input(chainsim_settings::Error::new(message))
    }

    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Write { path: path.to_owned(), cause }
    }
}

impl From<chainsim_settings::Error> for Error {
    fn from(error: chainsim_settings::Error) -> Self {
        Self::Input(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(error) => error.fmt(f),
            Self::Write { path, cause } => write!(f, "cannot write {}: {cause}", path.display()),
            Self::Run { run, message } => write!(f, "run {run} failed: {message}"),
            Self::Interrupted => f.write_str("interrupted"),
        }
    }
}

impl std::error::Error for Error {}
