//! Ordinary accidents, with real processes and signals: none may lose anything.
#![cfg(unix)]

mod common;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::AtomicBool;

use common::{command, expect};
use serde_json::Value as Json;

const SCENARIO: &str = "# Mine\nstop: {blocks: 200}\nruns: 3\nnodes: pools.csv\nprotocol: pow\n";
const ENDLESS: &str = "run s.yaml --set stop.blocks=2e7 --runs 1 --out out";
const SWEEP: &str = "sweep s.yaml --vary network.latency=1s,30s";

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("s.yaml"), SCENARIO).unwrap();
    fs::write(folder.path().join("pools.csv"), "name,weight\na,2\nb,1\n").unwrap();
    folder
}

/// Every file below a folder, hidden ones too.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = PathBuf::from(path.file_name().unwrap());
        match path.is_dir() {
            true => {
                all.extend(contents(&path).into_iter().map(|(at, bytes)| (name.join(at), bytes)))
            }
            false => _ = all.insert(name, fs::read(path).unwrap()),
        }
    }
    all
}

fn json(path: PathBuf) -> Json {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn wait_until(child: &mut Child, is_ready: impl Fn() -> bool) {
    while !is_ready() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
}

fn draft_bytes(here: &Path) -> u64 {
    let drafts = fs::read_dir(here.join("out")).into_iter().flatten().flatten();
    let drafts = drafts.filter(|entry| entry.file_name().to_string_lossy().starts_with("partial"));
    drafts.filter_map(|draft| Some(fs::metadata(draft.path().join("blocks.csv")).ok()?.len())).sum()
}

fn start(mut command: Command, here: &Path) -> Child {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(&mut child, || draft_bytes(here) > 1000);
    child
}

fn send(child: &Child, signal: &str) {
    Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
}

fn end(mut child: Child, signal: &str) -> Option<i32> {
    send(&child, signal);
    child.wait().unwrap().code()
}

/// The command after some words of the shell.
fn after(words: &str, here: &Path, arguments: &str) -> Command {
    let mut shell = Command::new("sh");
    let line = format!("{words}; exec \"$0\" {arguments}");
    shell.current_dir(here).args(["-c", &line, env!("CARGO_BIN_EXE_chainsim")]);
    shell
}

#[test]
fn every_signal_keeps_what_there_is_and_leaves_no_junk() {
    // A child inherits an ignored signal, as under `nohup`, but not a handled one.
    signal_hook::flag::register(
        signal_hook::consts::SIGHUP,
        std::sync::Arc::new(AtomicBool::new(false)),
    )
    .unwrap();
    for signal in ["INT", "TERM", "HUP"] {
        let folder = folder();
        let (here, out) = (folder.path(), folder.path().join("out"));
        let child = start(command(here, ENDLESS), here);
        if signal != "INT" {
            send(&child, signal);
        }
        assert_eq!(end(child, signal), Some(130), "{signal}");
        let (summary, files) = (json(out.join("summary.json")), contents(&out));
        assert_eq!(summary["interrupted"], true);
        let rows = files[Path::new("blocks.csv")].split(|&byte| byte == b'\n').count() - 2;
        assert_eq!(summary["metrics"]["total_blocks"]["mean"], rows as f64);
        let listed = json(out.join("files.json"))["files"].as_object().unwrap().len();
        assert_eq!(files.len(), listed + ["files.json", "report.html"].len());
    }
}

#[test]
fn under_nohup_a_closed_terminal_ends_nothing() {
    let folder = folder();
    let here = folder.path();
    let mut child = start(after("trap '' HUP", here, ENDLESS), here);
    send(&child, "HUP");
    let written = draft_bytes(here);
    wait_until(&mut child, || draft_bytes(here) > written + 3_000_000);
    assert_eq!(end(child, "KILL"), None);
    expect(0, here, "run s.yaml --out out");
    assert_eq!(draft_bytes(here), 0);
}

#[test]
fn a_second_writer_is_refused_and_a_part_never_replaces_a_whole() {
    let folder = folder();
    let (here, out) = (folder.path(), folder.path().join("out"));
    expect(0, here, "run s.yaml --out out --trace t.jsonl");
    let (whole, trace) = (contents(&out), fs::read(here.join("t.jsonl")).unwrap());
    let child = start(command(here, &format!("{ENDLESS} --force --trace t.jsonl")), here);
    for second in ["run s.yaml --force", SWEEP] {
        assert!(expect(2, here, &format!("{second} --out out")).1.contains("is writing to"));
    }
    assert_eq!(end(child, "INT"), Some(130));
    assert_eq!(json(out.join("results.incomplete/summary.json"))["interrupted"], true);
    fs::remove_dir_all(out.join("results.incomplete")).unwrap();
    assert!(contents(&out) == whole && fs::read(here.join("t.jsonl")).unwrap() == trace);
    assert!(here.join("t.incomplete.jsonl").exists());
}

#[test]
fn only_what_chainsim_wrote_is_replaced() {
    for (name, writer) in [
        ("scenario.yaml", "run s.yaml --force"),
        ("nodes.csv", "run s.yaml --force"),
        ("transactions.csv", "run s.yaml --force"),
        ("files.json", "run s.yaml --force"),
        ("about.json", SWEEP),
        ("report.html", SWEEP),
        (
            "threshold.json",
            "threshold s.yaml --vary seed=1..2 --metric stale_rate --crosses 1 --force",
        ),
    ] {
        let folder = folder();
        fs::write(folder.path().join(name), SCENARIO).unwrap();
        let before = contents(folder.path());
        assert!(expect(2, folder.path(), &format!("{writer} --out .")).1.contains(name));
        assert!(contents(folder.path()) == before, "{name}");
    }
    let folder = folder();
    let (here, saved) = (folder.path(), folder.path().join("scenario.yaml"));
    expect(0, here, "run s.yaml --out .");
    expect(0, here, "run scenario.yaml --out . --force --set nodes=3");
    assert!(!here.join("inputs/pools.csv").exists() && here.join("pools.csv").exists());
    fs::write(&saved, fs::read_to_string(&saved).unwrap() + "# a note\n").unwrap();
    assert!(expect(2, here, "run scenario.yaml --out . --force").1.contains("has changed since"));
}

#[test]
fn results_show_no_folder_of_their_author() {
    let folder = folder();
    let (here, home) = (folder.path(), folder.path().to_str().unwrap());
    fs::create_dir(here.join("new")).unwrap();
    fs::write(here.join("new/pools.csv"), "name,weight\na,3\nb,1\n").unwrap();
    expect(
        0,
        here,
        &format!(
            "sweep {home}/s.yaml --vary nodes={home}/pools.csv,{home}/new/pools.csv --out out"
        ),
    );
    expect(
        0,
        here,
        &format!(
            "threshold {home}/s.yaml --vary seed=1..2 --metric stale_rate --crosses 5% --out out"
        ),
    );
    expect(0, here, &format!("run {home}/s.yaml --out out/one"));
    for (name, bytes) in contents(&here.join("out")) {
        assert!(!String::from_utf8_lossy(&bytes).contains(home), "{name:?}");
    }
    assert_eq!(json(here.join("out/sweep.json"))["points"][1][0][0], "new/pools.csv");
}

#[test]
fn a_table_that_was_cut_off_is_found_and_written_again() {
    let folder = folder();
    let (here, table) = (folder.path(), folder.path().join("out/summary.csv"));
    expect(0, here, &format!("{SWEEP} --out out"));
    let whole = fs::read_to_string(&table).unwrap();
    let ends =
        [0, whole.find('\n').unwrap() + 1, whole.find("\n30s").unwrap() + 1, whole.len() - 3];
    for is_listed in [true, false] {
        for end in ends {
            fs::write(&table, &whole[..end]).unwrap();
            assert!(
                expect(2, here, "report out").1.contains("summary.csv is damaged: it is cut off")
            );
        }
        expect(0, here, &format!("{SWEEP} --out out"));
        assert_eq!(fs::read_to_string(&table).unwrap(), whole);
        if is_listed {
            fs::remove_file(here.join("out/files.json")).unwrap();
        }
    }
    fs::write(&table, "my notes").unwrap();
    expect(0, here, &format!("{SWEEP} --out out"));
    assert_eq!(fs::read_to_string(here.join("out/summary.edited.csv")).unwrap(), "my notes");
}

#[test]
fn runs_of_another_build_are_taken_only_if_this_one_repeats_them() {
    let folder = folder();
    let here = folder.path();
    let edit = |name: &str, old: &str, new: &str| {
        let text = fs::read_to_string(here.join(name)).unwrap();
        assert!(text.contains(old), "{name}");
        fs::write(here.join(name), text.replace(old, new)).unwrap();
    };
    for out in ["same", "other"] {
        expect(0, here, &format!("{SWEEP} --part 1/1 --out {out}"));
        edit(&format!("{out}/sweep.json"), "\"build\": \"", "\"build\": \"0");
    }
    edit("other/journal/part-1-of-1.jsonl", ",200.0,", ",201.0,");
    assert!(expect(2, here, &format!("{SWEEP} --part 1/2 --out same")).1.contains("--merge"));
    assert!(expect(0, here, &format!("{SWEEP} --runs 5 --out same")).1.contains("repeated"));
    let journals = contents(&here.join("other/journal"));
    for place in ["--out other", "--merge other --out new"] {
        let (_, message) = expect(2, here, &format!("{SWEEP} --runs 5 {place}"));
        assert!(message.contains("had 201 for main_blocks, and now has 200"), "{message}");
    }
    assert!(contents(&here.join("other/journal")) == journals);
    expect(0, here, "report other");
    expect(0, here, &format!("{SWEEP} --runs 5 --out new"));
    let [resumed, fresh] =
        ["same", "new"].map(|out| fs::read(here.join(out).join("runs.csv")).unwrap());
    assert!(resumed == fresh);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_system_without_locks_loses_nothing() {
    let folder = folder();
    let here = folder.path();
    let shim = "#include <errno.h>\nint flock(int file, int how) { errno = ENOLCK; return -1; }";
    fs::write(here.join("shim.c"), shim).unwrap();
    let mut compiler = Command::new("cc");
    assert!(
        compiler
            .current_dir(here)
            .args(["-shared", "-fPIC", "shim.c", "-o", "shim.so"])
            .status()
            .unwrap()
            .success()
    );
    let unlocked = |arguments: &str| {
        let mut command = command(here, arguments);
        command.env("LD_PRELOAD", here.join("shim.so")).stdout(Stdio::null());
        command
    };
    let sweeps =
        [(); 2].map(|()| unlocked(&format!("{SWEEP} --runs 40 --out both")).spawn().unwrap());
    sweeps.into_iter().for_each(|mut sweep| assert!(sweep.wait().unwrap().success()));
    assert!(here.join("both/journal/all-2.jsonl").exists());
    expect(0, here, &format!("{SWEEP} --runs 40 --out alone"));
    let [both, alone] =
        ["both", "alone"].map(|out| fs::read(here.join(out).join("summary.csv")).unwrap());
    assert!(both == alone);

    let slow = start(unlocked(ENDLESS), here);
    assert!(unlocked("run s.yaml --out out").status().unwrap().success());
    assert_eq!(end(slow, "TERM"), Some(130));
    assert_eq!(json(here.join("out/summary.json"))["runs"], 3);
    assert_eq!(json(here.join("out/results.incomplete/summary.json"))["interrupted"], true);
}

#[cfg(target_os = "linux")]
#[test]
fn every_family_ends_before_memory_does() {
    let folder = folder();
    for overload in [
        "leios --set nodes=10 --set protocol.leios.tx-load=1GB/s",
        "pbft --set nodes=4 --set transactions.rate=1000000/s",
        "bitcoin-fees --set transactions.rate=5000/s --set transactions.max-pool-size=null --set timeline=null",
    ] {
        for (words, flag) in [("true", "--max-memory 100MB"), ("ulimit -v 400000", "")] {
            let arguments = format!("run {overload} --runs 1 --threads 1 --json {flag}");
            let output = after(words, folder.path(), &arguments).output().unwrap();
            assert!(output.status.success(), "{arguments}: {output:?}");
            let summary: Json = serde_json::from_slice(&output.stdout).unwrap();
            assert!(summary["findings"].to_string().contains("GB of memory"), "{arguments}");
            assert!(summary["metrics"]["generated_txs"]["mean"].as_f64() > Some(1e4));
        }
    }
}

#[test]
fn runs_that_fit_only_one_at_a_time_give_the_same_bytes() {
    let folder = folder();
    let here = folder.path();
    // Each run holds about 100 MB of waiting transactions at its end.
    let study =
        "run pbft --set nodes=4 --set transactions.rate=70000/s --set stop.time=60s --runs 4";
    expect(0, here, &format!("{study} --threads 1 --out free"));
    expect(0, here, &format!("{study} --threads 4 --max-memory 250MB --out tight"));
    assert_eq!(json(here.join("tight/summary.json"))["stopped_by"]["time"], 4);
    assert!(contents(&here.join("tight")) == contents(&here.join("free")));
}
