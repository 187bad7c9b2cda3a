//! The command, as a user meets it.

mod common;

use std::fs;
use std::path::Path;

use common::expect;
use serde_json::Value as Json;

fn column(path: &Path, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_path(path).unwrap();
    let index = reader.headers().unwrap().iter().position(|column| column == name).unwrap();
    reader.records().map(|row| row.unwrap()[index].to_owned()).collect()
}

fn folder_with_scenario() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let text = "{runs: 3, stop: {blocks: 400}, nodes: pools.csv, network: {latency: 30s}, protocol: {pow: {}}}";
    fs::write(folder.path().join("s.yaml"), text).unwrap();
    fs::write(folder.path().join("pools.csv"), "name,weight\n=1+1,2\n\"b, \"\"c\"\"\",1\n")
        .unwrap();
    folder
}

#[test]
fn a_results_folder_is_tidy_and_repeats_itself() {
    let folder = folder_with_scenario();
    let (here, out) = (folder.path(), folder.path().join("out"));
    let (printed, progress) = expect(0, here, "run s.yaml --seed 5 --json --out out");
    assert_eq!(
        (&printed, &*progress),
        (&fs::read_to_string(out.join("summary.json")).unwrap(), "")
    );
    let summary: Json = serde_json::from_str(&printed).unwrap();
    assert_eq!((&summary["format"], &summary["stopped_by"]["blocks"]), (&1.into(), &3.into()));
    assert_eq!(column(&out.join("runs.csv"), "main_blocks"), ["400"; 3]);
    assert_eq!(column(&out.join("nodes.csv"), "node")[..2], ["'=1+1", "b, \"c\""]);
    let blocks = |name| column(&out.join("blocks.csv"), name);
    assert_eq!(blocks("main").iter().filter(|main| *main == "true").count(), 400);
    let names = blocks("block");
    assert!(blocks("parent").iter().all(|parent| parent == "genesis" || names.contains(parent)));
    let series = |name| column(&out.join("series.csv"), name);
    let bins =
        series("metric").into_iter().zip(series("mean")).filter(|row| row.0 == "main_blocks");
    assert_eq!(bins.map(|row| row.1.parse::<f64>().unwrap()).sum::<f64>(), 400.0);

    for (tables, runs) in [("all", "012"), ("Blocks:1..2", "12")] {
        expect(0, here, &format!("run s.yaml --out more --force --tables {tables}"));
        let mut saved = column(&here.join("more/blocks.csv"), "run");
        saved.dedup();
        assert_eq!(saved.concat(), runs);
    }
    expect(0, here, "run s.yaml --out more --force --tables none");
    assert!(!here.join("more/blocks.csv").exists());
    assert!(expect(2, here, "run s.yaml --out new --tables blocs").1.contains("blocks"));

    fs::remove_file(here.join("pools.csv")).unwrap();
    assert_eq!(expect(0, here, "run out/scenario.yaml --json").0, printed);
}

#[test]
fn earlier_results_are_replaced_only_when_asked() {
    let folder = folder_with_scenario();
    let read = |name: &str| fs::read(folder.path().join(name)).unwrap();
    for (flag, file) in
        [("--out out", "out/summary.json"), ("--trace logs/t.jsonl.gz", "logs/t.jsonl.gz")]
    {
        expect(0, folder.path(), &format!("run s.yaml {flag}"));
        let first = read(file);
        assert!(
            expect(2, folder.path(), &format!("run s.yaml --seed 1 {flag}")).1.contains("--force")
        );
        assert_eq!(read(file), first);
        expect(0, folder.path(), &format!("run s.yaml --seed 1 --force {flag}"));
        assert_ne!(read(file), first);
    }
}

#[test]
fn bad_input_exits_with_2() {
    let folder = folder_with_scenario();
    for (arguments, cause) in [
        ("run bitcion", "did you mean the preset `bitcoin`"),
        ("check s.yaml --set network.latensy=1s", "--set network.latensy=1s: network: unknown key"),
        ("run s.yaml --set stop", "PATH=VALUE"),
        ("run s.yaml --runs 0", "--runs"),
        ("run pools.csv", "not a scenario"),
        ("presets nothing", "unknown preset"),
        ("topology smal-world --nodes 9", "did you mean `small-world`?"),
        ("topology random-regular --nodes 9 --set degree=3", "must be even"),
        ("topology world --nodes 9 --set peer=3", "--set peer=3: network.topology.world: unknown"),
        ("topology world --nodes 9 --cores 0", "--cores 0: network.cores: a node needs"),
        ("topology complete --nodes 1000000", "pass the limit"),
        ("topology complete --nodes 1", "from 2 to"),
    ] {
        let (printed, message) = expect(2, folder.path(), arguments);
        assert!(printed.is_empty() && message.contains(cause), "{message}");
    }
}

#[test]
fn a_printed_preset_is_a_scenario() {
    let folder = tempfile::tempdir().unwrap();
    assert!(expect(0, folder.path(), "presets").0.contains("bee-fork"));
    fs::write(folder.path().join("mine.yaml"), expect(0, folder.path(), "presets bee-fork").0)
        .unwrap();
    assert!(expect(0, folder.path(), "check mine.yaml").0.contains("missing-parent: hold"));
    assert!(expect(0, folder.path(), "run mine.yaml").0.contains("window split"));
    assert!(serde_json::from_str::<Json>(&expect(0, folder.path(), "schema").0).is_ok());
}

#[test]
fn a_written_topology_runs_as_the_generated_one_does() {
    let folder = tempfile::tempdir().unwrap();
    let (here, file) = (folder.path(), folder.path().join("nets/t.json"));
    let generate = "topology small-world --nodes 12 --set degree=4 --latency 30ms \
                    --bandwidth 1MB/s --cores 2 --seed 3";
    expect(0, here, &format!("{generate} --out nets/t.json"));
    let first = fs::read_to_string(&file).unwrap();
    assert_eq!(expect(0, here, generate).0, first);

    let run = "run leios --json --runs 1 --set stop.time=30s";
    let network = [
        "topology.small-world.degree=4",
        "topology.small-world.seed=3",
        "latency=30ms",
        "bandwidth=1MB/s",
        "cores=2",
    ]
    .join(" --set network.");
    let from_file = expect(0, here, &format!("{run} --set nodes=nets/t.json")).0;
    assert_eq!(
        expect(0, here, &format!("{run} --set nodes=12 --set network.{network}")).0,
        from_file
    );

    let replace = "topology world --nodes 5 --out nets/t.json";
    assert!(expect(2, here, replace).1.contains("--force"));
    assert_eq!(fs::read_to_string(&file).unwrap(), first);
    expect(0, here, &format!("{replace} --force"));
    assert_eq!(fs::read_to_string(&file).unwrap().lines().count(), 5 + 2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_exits_with_1_and_leaves_no_summary() {
    let folder = folder_with_scenario();
    let (_, message) =
        expect(1, folder.path(), "run s.yaml --set stop.blocks=1e9 --trace /dev/full --out out");
    assert!(message.contains("cannot write /dev/full"), "{message}");
    assert_eq!(fs::read_dir(folder.path().join("out")).unwrap().count(), 0);
}

#[test]
fn completions_know_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let (script, _) = expect(0, Path::new("."), &format!("completions {shell}"));
        assert!(script.contains("threshold") && script.contains("replay"), "{shell}");
    }
}
