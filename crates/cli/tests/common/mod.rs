//! Running the command.

use std::path::Path;
use std::process::{Command, Output};

pub(crate) fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_chainsim"));
    command.current_dir(folder).args(arguments.split(' '));
    command
}

/// The standard output and error of a command that must exit with `status`.
#[track_caller]
#[allow(dead_code, reason = "not every file of tests needs it")]
pub(crate) fn expect(status: i32, folder: &Path, arguments: &str) -> (String, String) {
    let Output { status: found, stdout, stderr } = command(folder, arguments).output().unwrap();
    let (stdout, stderr) = (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
    assert_eq!(found.code(), Some(status), "{arguments}: {stderr}");
    (stdout, stderr)
}
