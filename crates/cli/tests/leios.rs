//! `chainsim leios`, as a user of sim-cli meets it.

use std::fs;
use std::io::Read;
use std::process::{Command, Output, Stdio};

use serde_json::Value as Json;

const TOPOLOGY: &str = "nodes:
  pool:
    stake: 1000
    location: [0, 0]
    producers: {relay: {latency-ms: 10, bandwidth-bytes-per-second: 1000000}}
  relay:
    location: [1, 1]
    producers: {pool: {latency-ms: 10, bandwidth-bytes-per-second: 1000000}}
";

const PARAMETERS: &str = "leios-variant: linear-with-tx-references
rb-generation-probability: 0.2
rb-body-max-size-bytes: 2000
tx-generation-distribution: {distribution: constant, value: 300}
tx-size-bytes-distribution: {distribution: constant, value: 1000}
";

/// A folder with `net.yaml` and `p.yaml`.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("net.yaml", TOPOLOGY);
        folder.write("p.yaml", PARAMETERS);
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn names(&self) -> Vec<String> {
        let name = |entry: fs::DirEntry| entry.file_name().into_string().unwrap();
        let mut names: Vec<_> = fs::read_dir(self.0.path()).unwrap().flatten().map(name).collect();
        names.sort();
        names
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_chainsim"));
        command.current_dir(self.0.path()).args(arguments.split(' '));
        command
    }

    /// The standard output and error of a command that must exit with `status`.
    #[track_caller]
    fn expect(&self, status: i32, arguments: &str) -> (String, String) {
        texts(status, self.command(arguments).output().unwrap())
    }

    /// Sends Ctrl-C once the trace has begun.
    #[cfg(unix)]
    fn interrupt(&self, arguments: &str) -> (String, String) {
        let mut command = self.command(arguments);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let has_begun = |name: &String| {
            name.ends_with(".partial")
                && fs::metadata(self.0.path().join(name)).is_ok_and(|file| file.len() > 1000)
        };
        while !self.names().iter().any(has_begun) {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
        texts(130, child.wait_with_output().unwrap())
    }

    fn records(&self, name: &str) -> Vec<Json> {
        let mut bytes = fs::read(self.0.path().join(name)).unwrap();
        if name.ends_with(".gz") {
            let zipped = std::mem::take(&mut bytes);
            flate2::read::GzDecoder::new(&zipped[..]).read_to_end(&mut bytes).unwrap();
        }
        if !name.contains(".cbor") {
            return str::from_utf8(&bytes).unwrap().lines().map(json).collect();
        }
        let mut rest = &bytes[..];
        std::iter::from_fn(|| (!rest.is_empty()).then(|| ciborium::from_reader(&mut rest).unwrap()))
            .collect()
    }
}

#[track_caller]
fn texts(status: i32, output: Output) -> (String, String) {
    let [stdout, stderr] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
    assert_eq!(output.status.code(), Some(status), "{stderr}");
    (stdout, stderr)
}

fn json(text: &str) -> Json {
    serde_json::from_str(text).unwrap()
}

fn count(records: &[Json], kind: &str) -> usize {
    records.iter().filter(|record| record["message"]["type"] == kind).count()
}

#[test]
fn the_trace_is_bare_and_holds_the_slots_asked_for() {
    let folder = Folder::new();
    let (_, notices) = folder.expect(0, "leios net.yaml new/folder/t.jsonl -p p.yaml -s 60");
    assert_eq!(notices, "");
    let records = folder.records("new/folder/t.jsonl");
    for record in &records {
        assert_eq!(record.as_object().unwrap().keys().collect::<Vec<_>>(), ["time_s", "message"]);
        assert!(record["time_s"].as_f64().unwrap() < 60.0, "{record}");
    }
    assert_eq!((count(&records, "GlobalSlot"), count(&records, "TXGenerated")), (60, 200));
    assert_eq!((count(&records, "Slot"), count(&records, "RunEnded")), (0, 0));
}

#[test]
fn the_command_names_its_variant() {
    let folder = Folder::new();
    assert!(folder.expect(0, "leios net.yaml -s 1").0.starts_with("leios-variant: short\n"));
    let (summary, notices) = folder.expect(0, "leios net.yaml -p p.yaml -s 1 --json");
    assert_eq!(notices, "leios-variant: linear-with-tx-references\n");
    assert!(json(&summary).is_object());
}

#[test]
fn every_encoding_holds_the_same_records() {
    let folder = Folder::new();
    let trace = |name: &str| {
        folder.expect(0, &format!("leios net.yaml {name} --parameters p.yaml --slots 40 -c"));
        let mut records = folder.records(name);
        // JSON prints these 32-bit floats with fewer digits than CBOR keeps.
        for message in records.iter_mut().map(|record| &mut record["message"]) {
            for key in ["cpu_time_s", "wall_time_s"] {
                if let Some(secs) = message.get_mut(key) {
                    *secs = (secs.as_f64().unwrap() as f32).into();
                }
            }
        }
        records
    };
    let plain = trace("t.jsonl");
    assert!(count(&plain, "Slot") >= 2 * 39);
    for name in ["t.jsonl.gz", "t.cbor", "t.cbor.gz"] {
        assert!(trace(name) == plain, "{name}");
    }
}

#[test]
fn snapshots_have_no_envelope() {
    let folder = Folder::new();
    folder.expect(0, "leios net.yaml t.jsonl -p p.yaml -s 10 --aggregate-events");
    let records = folder.records("t.jsonl");
    assert!(records.len() > 10);
    assert!(records.iter().all(|record| record["message"].is_null() && !record["nodes"].is_null()));
}

#[test]
fn the_command_is_a_scenario_and_its_saved_form_repeats_it() {
    let folder = Folder::new();
    folder.write("seed.yaml", "seed: 7");
    let arguments = "leios net.yaml -p p.yaml -s 100 --runs 3 --json";
    let (printed, _) = folder.expect(0, &format!("{arguments} -p seed.yaml --out out"));
    let summary = json(&printed);
    assert_eq!((&summary["seed"], &summary["runs"]), (&7.into(), &3.into()));
    assert_eq!(folder.expect(0, &format!("{arguments} --seed 7 --threads 1")).0, printed);
    assert_eq!(folder.expect(0, "run out/scenario.yaml --json"), (printed, String::new()));
    let (other, _) = folder.expect(0, &format!("{arguments} -p seed.yaml --seed 8"));
    assert_ne!(json(&other)["metrics"], summary["metrics"]);
}

#[test]
fn with_no_topology_one_is_generated() {
    let (printed, _) = Folder::new().expect(0, "leios -p p.yaml -s 5 --json");
    assert_eq!(json(&printed)["nodes"].as_object().unwrap().len(), 100);
}

#[test]
fn what_is_translated_or_ignored_gets_a_notice() {
    let folder = Folder::new();
    folder.write("old.yaml", "vote-threshold: 450\nrb-head-size: 1");
    let (_, notices) = folder
        .expect(0, "leios net.yaml -p p.yaml -p old.yaml -s 1 --trace-node 0 --memory-stats -c");
    for part in [
        "warning: old.yaml:2:1: unknown key `rb-head-size`",
        "vote-threshold: 450",
        "--trace-node has no effect",
        "--memory-stats has no effect",
        "without OUTPUT",
    ] {
        assert!(notices.contains(part), "{notices} lacks {part}");
    }
}

#[test]
fn bad_input_exits_with_2_and_writes_nothing() {
    let folder = Folder::new();
    folder.write("bad.yaml", "seed: 1\nrb-head-size-bytes: -1");
    folder.write(
        "attack.yaml",
        "late-eb-attack: {attackers: {stake-fraction: 0.5}, propagation-delay-ms: 1}",
    );
    folder.write("old.jsonl", "an earlier trace");
    let before = folder.names();
    for (arguments, cause) in [
        ("net.yaml t.jsonl -p p.yaml -p bad.yaml -s 1", "bad.yaml:2:21: rb-head-size-bytes: "),
        ("net.yaml t.jsonl -p none.yaml -s 1", "cannot read none.yaml"),
        ("none.yaml t.jsonl -p p.yaml -s 1", "cannot read none.yaml"),
        ("net.yaml t.jsonl -p attack.yaml -s 1", "have this attack, and the variant is `short`"),
        ("net.yaml t.jsonl -p p.yaml -s 1 --runs 2", "does not tell runs apart"),
        ("net.yaml -p p.yaml --runs 2", "needs --slots"),
        ("net.yaml -p p.yaml -s 0", "--slots"),
        ("net.yaml old.jsonl -p p.yaml -s 1", "--force"),
    ] {
        let (_, error) = folder.expect(2, &format!("leios {arguments}"));
        assert!(error.contains(cause), "{error} lacks {cause}");
    }
    assert_eq!(folder.names(), before);
    folder.expect(0, "leios net.yaml old.jsonl -p p.yaml -s 1 --force");
    assert_eq!(count(&folder.records("old.jsonl"), "GlobalSlot"), 1);
}

#[cfg(unix)]
#[test]
fn ctrl_c_before_the_last_slot_leaves_a_trace_that_says_so() {
    let folder = Folder::new();
    let (_, notices) = folder.interrupt("leios net.yaml t.jsonl.gz -p p.yaml -s 1000000000");
    assert!(notices.contains("t.incomplete.jsonl.gz"), "{notices}");
    assert_eq!(folder.names(), ["net.yaml", "p.yaml", "t.incomplete.jsonl.gz"]);
    assert!(count(&folder.records("t.incomplete.jsonl.gz"), "GlobalSlot") > 0);
}

#[cfg(unix)]
#[test]
fn with_no_slots_ctrl_c_gives_the_trace_and_the_summary() {
    let folder = Folder::new();
    let (printed, _) = folder.interrupt("leios net.yaml t.jsonl -p p.yaml --json");
    assert_eq!(folder.names(), ["net.yaml", "p.yaml", "t.jsonl"]);
    let secs = json(&printed)["metrics"]["simulated_s"]["mean"].as_f64().unwrap();
    assert!((count(&folder.records("t.jsonl"), "GlobalSlot") as f64 - secs).abs() <= 1.0);
}

#[cfg(unix)]
#[test]
fn a_failed_write_leaves_no_trace() {
    let folder = Folder::new();
    let script = "trap '' XFSZ; ulimit -f 8; exec \"$0\" leios net.yaml t.jsonl -p p.yaml -s 600";
    let mut limited = Command::new("sh");
    limited.current_dir(folder.0.path()).args(["-c", script, env!("CARGO_BIN_EXE_chainsim")]);
    let (_, error) = texts(1, limited.output().unwrap());
    assert!(error.contains("cannot write t.jsonl"), "{error}");
    assert_eq!(folder.names(), ["net.yaml", "p.yaml"]);
}

#[test]
fn a_trace_keeps_only_the_kinds_that_are_asked_for() {
    let folder = Folder::new();
    let bft = "run pbft --runs 1 --set stop.time=9s --trace";
    let leios = "leios net.yaml -p p.yaml -s 40";
    for (command, kinds) in
        [(leios, "RBGenerated,TXSent"), (leios, "Cpu"), (bft, "Committed"), (bft, "Sent")]
    {
        let whole = folder.expect(0, &format!("{command} all.jsonl --force"));
        let events = kinds.to_lowercase();
        assert_eq!(
            folder.expect(0, &format!("{command} some.jsonl --force --events {events}")),
            whole
        );
        let mut wanted = folder.records("all.jsonl");
        let is_of = |record: &Json, kinds: &str| {
            kinds.split(',').any(|kind| record["message"]["type"] == kind)
        };
        wanted.retain(|record| is_of(record, kinds) || is_of(record, "TraceStarted,RunEnded"));
        assert!(wanted.len() > 9 && folder.records("some.jsonl") == wanted, "{kinds}");
    }
    let (_, refusal) = folder.expect(2, &format!("{leios} other.jsonl --events TXSend"));
    assert!(refusal.contains("did you mean `TXSent`"), "{refusal}");
}

#[test]
fn one_run_ends_with_the_log_of_sim_cli() {
    let folder = Folder::new();
    let command = "leios net.yaml -p p.yaml -s 60";
    let (text, _) = folder.expect(0, command);
    let blocks =
        &json(&folder.expect(0, &format!("{command} --json")).0)["metrics"]["slots_with_rb"];
    let log: Vec<_> = text.lines().skip_while(|line| !line.starts_with(" INFO ")).collect();
    assert_eq!(
        log[0],
        " INFO praos: sim_cli::events: 200 transactions(s) were generated in total."
    );
    for line in [
        &format!(
            " INFO praos: sim_cli::events: Pool 0 published {} naive praos block(s)",
            blocks["mean"].as_f64().unwrap()
        ),
        " INFO network: sim_cli::events: 200 TX message(s) were sent. 200 of them were received (100.000%).",
    ] {
        assert!(log.contains(&line), "{text}");
    }
    assert!(!log.concat().contains(" IB"));
    let (short, _) = folder.expect(0, "leios net.yaml -s 1");
    assert!(short.contains(" INFO leios: sim_cli::events: Each transaction took an average of NaNs (stddev NaN) to be included in an EB.\n"));
    assert!(short.contains(" IB message(s) were sent."));
    assert!(!folder.expect(0, &format!("{command} --runs 2")).0.contains(" INFO "));
}

#[cfg(unix)]
#[test]
fn a_parameter_file_may_be_a_pipe() {
    let folder = Folder::new();
    let (reader, mut writer) = std::io::pipe().unwrap();
    std::io::Write::write_all(&mut writer, PARAMETERS.as_bytes()).unwrap();
    drop(writer);
    let piped = folder.command("leios net.yaml -p /dev/stdin -s 9").stdin(reader).output().unwrap();
    assert_eq!(texts(0, piped), folder.expect(0, "leios net.yaml -p p.yaml -s 9"));
}
