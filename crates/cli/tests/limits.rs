//! Input past a limit, and output that cannot be written.
#![cfg(target_os = "linux")]

mod common;

use std::fs;
use std::io::Read;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use common::{command, expect};

const PROGRAM: &str = env!("CARGO_BIN_EXE_chainsim");
/// Kilobytes of address space, and seconds of CPU, which a busy machine does not use up.
const CAPS: &str = "ulimit -v 400000; ulimit -t 5";
const CHAIN: &str = "stop: {blocks: 20}\nprotocol: pow\n";

/// The status, and all that the command says, after some commands of the shell.
fn after(preamble: &str, folder: &Path, arguments: &str) -> (Option<i32>, String) {
    let script = format!("{preamble}; exec \"$0\" {arguments} 2>&1");
    let output =
        Command::new("sh").current_dir(folder).args(["-c", &script, PROGRAM]).output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

#[track_caller]
fn assert_refused(arguments: &str, file: &str, cause: &str) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("file"), file).unwrap();
    let (status, message) = after(CAPS, folder.path(), arguments);
    assert!(status == Some(2) && message.contains(cause), "{arguments}: {status:?}, {message}");
    assert!(message.len() < 5_000);
}

fn numbered(count: usize, line: &str) -> String {
    let (before, after) = line.split_once('#').unwrap();
    (0..count).map(|number| format!("{before}{number}{after}")).collect()
}

#[test]
fn files_past_a_limit_are_refused_under_a_cap() {
    let long = "x".repeat(1_000_000);
    let many = |item: &str| format!("[{}]", item.repeat(100_000));
    for (file, cause) in [
        (format!("a: [{}]", "1,".repeat(20_000_001)), "limit of 20000000 values"),
        ("[".repeat(100), "limit of 64 levels"),
        (format!("a: &a {long}\nb: {}", many("*a,")), "aliases pass the limit"),
        (
            format!("a: {}{}{}", numbered(60, "&a# ["), many("1,"), "]".repeat(60)),
            "aliases pass the limit",
        ),
        (format!("vars: {{a: {long}}}\nb: {}", many("$a,")), "limit of 1000000 values"),
        (format!("vars:\n{}", numbered(1_001, "  v#: 1\n")), "limit of 1000 variables"),
        (format!("{CHAIN}measure:\n{}", numbered(1_001, "  w#: {}\n")), "limit of 1000 windows"),
        (
            format!(
                "{CHAIN}nodes: 100000\ntimeline:\n{}",
                numbered(10_000, "- {at: #, crash: all}\n")
            ),
            "limit of 20000000 nodes",
        ),
        (
            format!("{CHAIN}nodes:\n{}  last: {{count: 1e6}}", numbered(50_000, "  n#: {}\n")),
            "limit of 1000000",
        ),
        (format!("{CHAIN}? {long}\n: 1"), "unknown key"),
    ] {
        assert_refused("check file", &file, cause);
    }
    assert_refused(
        "check bee-fork --set nodes=file",
        &numbered(1_000_001, "n#,1\n"),
        "limit of 1000000 rows",
    );
    let nodes = numbered(1_000_001, "\"n#\": {\"producers\": {}},");
    assert_refused("leios file", &format!("{{\"nodes\": {{{nodes}}}}}"), "nodes pass the limit");
    let folder = tempfile::tempdir().unwrap();
    let (status, message) =
        after(&format!("truncate -s 10G file; {CAPS}"), folder.path(), "check file");
    assert!(status == Some(2) && message.contains("limit of 256 MiB"), "{message}");
}

#[test]
fn settings_past_a_limit_are_refused_under_a_cap() {
    for (arguments, cause) in [
        ("check bitcoin --set nodes=1000001", "limit of 1000000"),
        ("check pbft --set nodes=1000000", "limit of 20000"),
        ("leios 1000001", "from 2 to 1000000 nodes"),
        ("check leios --set nodes=1000000 --set network.topology=complete", "limit of 20000000"),
        (
            "check leios --set nodes=1000000 --set network.topology.world.peers=1000",
            "limit of 20000000 links",
        ),
        (
            "check bitcoin-gossip --set nodes=100000 --set network.peers=1000",
            "limit of 20000000 links",
        ),
        ("check pbft --set transactions.rate=1e8", "limit of 10000000"),
        ("check bitcoin-fees --set transactions.rate=1e8", "limit of 10000000"),
        ("check leios --set protocol.leios.tx-load=1PB/s", "under a microsecond"),
        ("check bitcoin --set protocol.pow.block-interval=1ns", "the limit is a microsecond"),
        ("check bitcoin --set 'timeline={at: 0, every: 1ns, heal: all}'", "once a millisecond"),
        ("check bitcoin --set stop.time=600y", "584 years"),
        ("check bitcoin --set series.every=1s --set stop.time=1y", "at most 100000 bins"),
        ("check bitcoin --runs 10000001", "from 1 to 10000000"),
        ("sweep bitcoin --vary network.latency=1..1e12:1 --out out", "at most 10000 points"),
        (
            "sweep bitcoin --vary seed=1..200:1 --vary network.latency=1..200:1 --out out",
            "at most 10000 points",
        ),
        ("sweep bitcoin --vary seed=1..20:1 --runs 1000000 --out out", "at most 10000000 runs"),
    ] {
        assert_refused(arguments, "", cause);
    }
}

#[test]
fn runs_in_which_time_hardly_passes_end_under_a_cap() {
    let folder = tempfile::tempdir().unwrap();
    for text in [
        "{stop: {time: 1y}, nodes: {a: {hash-power: 1 EH/s}}, protocol: {pow: {difficulty: fixed, initial-difficulty: 1}}}",
        "{stop: {time: 1y}, nodes: 4, network: {latency: 0s}, transactions: {rate: 0}, protocol: {bft: {block-interval: 0s, empty-blocks: true, cpu: {message-check: 0, block-check: 0, block-build: 0}}}}",
    ] {
        fs::write(folder.path().join("s.yaml"), text).unwrap();
        let (status, summary) = after(CAPS, folder.path(), "run s.yaml --threads 1 --json");
        assert!(status == Some(0) && summary.contains("\"overloaded\": 1"), "{summary}");
    }
}

#[test]
fn chains_that_outgrow_a_limit_end_under_a_larger_cap() {
    let folder = tempfile::tempdir().unwrap();
    for (sections, cause) in [
        (
            "nodes: 2, timeline: {at: 0, partition: [node-0]}",
            "disagree on more than 4000000 blocks",
        ),
        (
            "nodes: 1000, network: {latency: {exponential: {mean: 100d}}}",
            "more than 50000000 messages",
        ),
    ] {
        let chain = "stop: {time: 1y}, protocol: {pow: {block-interval: 1s, difficulty: fixed}}";
        fs::write(folder.path().join("s.yaml"), format!("{{{chain}, {sections}}}")).unwrap();
        let (status, summary) =
            after("ulimit -v 6000000; ulimit -t 60", folder.path(), "run s.yaml --threads 1");
        assert!(status == Some(0) && summary.contains(cause), "{summary}");
    }
}

fn contents(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read = |path: &Path| match path.is_dir() {
        true => contents(path),
        false => vec![(path.display().to_string(), fs::read(path).unwrap())],
    };
    paths.iter().flat_map(|path| read(path)).collect()
}

#[test]
fn a_full_disk_leaves_earlier_results_whole() {
    let folder = tempfile::tempdir().unwrap();
    for arguments in [
        "run bee-fork --out out --force",
        "report out",
        "run bee-fork --trace trace.jsonl --force",
        "topology world --nodes 50 --out world.json --force",
        "sweep bee-fork --vary seed=1,2 --out curve",
    ] {
        expect(0, folder.path(), arguments);
        let before = contents(folder.path());
        let (status, message) = after("trap '' XFSZ; ulimit -f 8", folder.path(), arguments);
        assert!(status == Some(1) && message.contains("cannot write"), "{arguments}: {message}");
        assert!(before == contents(folder.path()), "{arguments}");
    }
}

#[test]
fn a_read_only_folder_is_refused_before_the_run() {
    let folder = tempfile::tempdir().unwrap();
    // The superuser may write anywhere, so nobody runs a copy in its place.
    assert!(Command::new("cp").arg(PROGRAM).arg(folder.path()).status().unwrap().success());
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o555)).unwrap();
    for arguments in ["run --out out", "run --trace out", "sweep --vary seed=1,2 --out out"] {
        let mut endless = Command::new(folder.path().join("chainsim"));
        endless
            .current_dir(&folder)
            .args(arguments.split(' '))
            .args(["bitcoin", "--runs", "1000000"]);
        if folder.path().metadata().unwrap().uid() == 0 {
            endless.uid(65_534);
        }
        let output = endless.output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(1) && message.contains("cannot write out"),
            "{message}"
        );
    }
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_closed_pipe_ends_the_command() {
    for (arguments, status, said) in [
        ("schema", 0, ""),
        ("topology world --nodes 500", 0, ""),
        (
            "run bitcoin --runs 1000000 --trace /dev/stdout",
            1,
            "error: cannot write /dev/stdout: Broken pipe",
        ),
    ] {
        let mut piped = command(Path::new("/"), arguments);
        let mut child = piped.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), message.split(" (").next()), (Some(status), Some(said)));
    }
}
