//! Writing what a command generates.

use std::io::{self, Write};
use std::path::PathBuf;

use chainsim::Error;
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
        chainsim::write_file(path, self.force, write)
    }
}
