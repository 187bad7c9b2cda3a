//! Sweeps that are killed, split or broken.

use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};

const SWEEP: &str =
    "sweep bitcoin --set stop={blocks:\t20000} --runs 20 --vary network.latency=1s,30s";

fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_chainsim"));
    command.current_dir(folder).args(arguments.split(' '));
    command
}

#[track_caller]
fn expect(status: i32, folder: &Path, arguments: &str) -> String {
    let Output { status: found, stdout, stderr } = command(folder, arguments).output().unwrap();
    let said = String::from_utf8([stdout, stderr].concat()).unwrap();
    assert_eq!(found.code(), Some(status), "{arguments}: {said}");
    said
}

#[test]
fn tables_are_the_same_bytes_however_the_runs_were_made() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    let sweep = |more: &str| expect(0, here, &format!("{SWEEP} {more}"));
    let tables = |out: &str| {
        ["summary", "runs", "series", "differences"]
            .map(|name| fs::read_to_string(here.join(format!("{out}/{name}.csv"))).unwrap())
    };
    sweep("--threads 1 --out one");
    let header = "network.latency,window,node,metric,runs,mean,sd,ci95_low,ci95_high\n";
    assert!(tables("one")[0].starts_with(header));
    sweep("--threads 2 --out two");

    let mut victim = command(here, &format!("{SWEEP} --threads 1 --out killed"));
    let mut victim = victim.stdout(Stdio::null()).spawn().unwrap();
    let journal = here.join("killed/journal/all.jsonl");
    while !fs::metadata(&journal).is_ok_and(|file| file.len() > 0) {
        assert!(victim.try_wait().unwrap().is_none());
    }
    victim.kill().unwrap();
    victim.wait().unwrap();
    assert!(!here.join("killed/summary.csv").exists());
    sweep("--out killed");

    sweep("--part 1/3 --out a");
    sweep("--part 2/3 --out a");
    sweep("--part 3/3 --out b");
    let lines = |path: &str| fs::read_to_string(here.join(path)).unwrap().lines().count();
    assert_eq!(lines("b/journal/part-3-of-3.jsonl"), 13);
    sweep("--out merged --merge a b");
    sweep("--out a");
    assert_eq!(lines("a/journal/all.jsonl"), 13);
    for out in ["two", "killed", "merged", "a"] {
        assert!(tables(out) == tables("one"), "{out}");
    }
}

#[test]
fn a_bad_point_is_refused_before_any_run() {
    let folder = tempfile::tempdir().unwrap();
    for (arguments, cause) in [
        ("--vary network.latency=1s,soon", "network.latency=soon"),
        ("--vary network.latensy=1s", "did you mean"),
        ("--vary seed=1,1", "twice"),
        ("--vary seed=1..200 --vary stop.time=1..200", "at most"),
        ("--vary seed=1,2 --part 0/2", "count from 1"),
        ("--seed 1", "nothing to vary"),
    ] {
        let said = expect(2, folder.path(), &format!("sweep bitcoin --out out {arguments}"));
        assert!(said.contains(cause), "{said}");
        assert!(!folder.path().join("out").exists());
    }
}

#[test]
fn generated_conditions_run_as_a_scenario() {
    let folder = tempfile::tempdir().unwrap();
    expect(0, folder.path(), "conditions --nodes 4 --duration 1min --out c.json");
    assert!(expect(0, folder.path(), "run c.json").contains("throughput_tps"));
}

#[test]
fn a_sweep_with_no_out_goes_to_a_folder_named_for_its_scenario() {
    let folder = tempfile::tempdir().unwrap();
    expect(0, folder.path(), "sweep bitcoin --set stop={blocks:\t9} --vary network.latency=1s,2s");
    assert!(folder.path().join("bitcoin-results/report.html").exists());
}
