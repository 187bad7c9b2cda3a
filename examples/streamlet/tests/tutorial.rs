//! The tutorial's own commands.

use std::path::Path;
use std::process::Command;

const HERE: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_tutorials_commands_work() {
    let folder = tempfile::tempdir().unwrap();
    let tutorial = std::fs::read_to_string(Path::new(HERE).join("../../docs/own-protocol.md"));
    let tutorial = tutorial.unwrap();
    let blocks = tutorial.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let script = blocks
        .collect::<String>()
        .replace("cargo run --release --", env!("CARGO_BIN_EXE_streamlet"))
        .replace("cd examples/streamlet", &format!("cp '{HERE}/scenario.yaml' ."));
    let output = Command::new("sh").args(["-ec", &script]).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(String::from_utf8_lossy(&output.stdout).contains("SAFETY VIOLATION"));
    for (made, part) in [
        ("first/report.html", "notarized"),
        ("curve/report.html", "epoch"),
        ("trace.jsonl", "block"),
    ] {
        assert!(
            std::fs::read_to_string(folder.path().join(made)).unwrap().contains(part),
            "{made}"
        );
    }
}
