//! Writing what a command generates.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use chainsim::{Error, settings};
use clap::Args;

#[derive(Args)]
pub(crate) struct Destination {
    /// The file to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long, requires = "out")]
    force: bool,
}

impl Destination {
    pub(crate) fn write(
        &self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        let Some(path) = &self.out else { return crate::print_with(|out| write(out)) };
        let failure = |cause| Error::Write { path: path.clone(), cause };
        fs::create_dir_all(path.parent().unwrap_or(path)).map_err(failure)?;
        let saved = if self.force { File::create(path) } else { File::create_new(path) }
            .map(BufWriter::new);
        saved.and_then(|mut out| write(&mut out).and_then(|()| out.flush())).map_err(|cause| {
            match cause.kind() {
                io::ErrorKind::AlreadyExists => {
                    let fix = "choose another place, or give --force to replace it";
                    settings::Error::new(format!("{} already exists; {fix}", path.display())).into()
                }
                _ => failure(cause),
            }
        })
    }
}
