//! Scenarios and their files: what is accepted, and what is said about the rest.

use chainsim::{PRESETS, Registry};

use crate::*;

const GOOD: &str = "stop: {blocks: 200}
nodes:
  a: {hash-power: 3}
  b: {count: 2}
network:
  latency: 2s
protocol:
  pow:
    block-interval: 10min
";

/// Checks a scenario in a folder that also holds `t.csv`.
fn check(text: &str, table: &str) -> Result<Study, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("s.yaml"), text).unwrap();
    std::fs::write(folder.path().join("t.csv"), table).unwrap();
    let study =
        Scenario::load(folder.path().join("s.yaml")).and_then(|scenario| Study::new(&scenario));
    study.map_err(|error| error.to_string())
}

#[track_caller]
fn assert_refused(text: &str, table: &str, place: &str, cause: &str) {
    let message = check(text, table).err().unwrap_or_else(|| panic!("accepted: {text}{table}"));
    assert!(message.contains(place) && message.contains(cause), "{message}");
}

#[test]
fn bad_scenarios_name_the_line_and_the_cause() {
    for (good, bad, line, cause) in [
        ("block-interval", "block-intervall", 9, "did you mean `block-interval`"),
        ("network", "netwrok", 5, "did you mean `network`"),
        ("protocol", "protocl", 7, "did you mean `protocol`"),
        ("pow:", "pwo:", 8, "did you mean `pow`"),
        ("2s", "2 MB", 6, "wrong unit"),
        ("2s", "-2s", 6, "negative"),
        ("2s", "{normal: {mean: 2s}}", 6, "`sd` is missing"),
        ("2s", "{matrix: {file: none.csv}}", 6, "cannot read"),
        ("power: 3", "power: .inf", 3, "not a finite number"),
        ("power: 3", "power: .nan", 3, "not a finite number"),
        ("latency: 2s", "latency:\u{a0}2s\n  nodes: {}", 6, "no-break space"),
        ("network:", "// Slow\nnetwork:", 5, "starts with `#`"),
        ("10min", "0s", 9, "above zero"),
        ("3}\n  b: {count: 2}", "0}", 3, "no hash power"),
        ("{blocks: 200}", "{}", 1, "no stop condition"),
        ("blocks: 200", "blocks: -1", 1, "not negative"),
        ("blocks: 200", "blocks: 2.5", 1, "whole number"),
        ("  a:", "  b-1:", 4, "`b-1` is given twice"),
        ("  a:", "  b:", 4, "`b` is given twice"),
        ("count: 2", "count: 2000000", 3, "limit"),
        ("10min", "10min\n    difficulty: bitcion", 10, "did you mean `bitcoin`"),
        ("10min", "10min\n    difficulty: {rescale: {every: 0}}", 10, "`every` must be"),
        ("10min", "10min\n    initial-difficulty: 0.5", 10, "at least 1"),
        ("10min", "10min\nformat: 2", 10, "format 1"),
        (
            "10min",
            "10min\ntimeline: [{at: 1d, set: {protocol.pow.fork-choice: ghost}}]",
            10,
            "cannot change",
        ),
        ("10min", "10min\ntimeline: [{at: 1d, set: {nodes.c.count: 1}}]", 10, "unknown group `c`"),
        ("10min", "10min\ntimeline: [{at: 1d, set: {network.latency: 1 kB}}]", 10, "wrong unit"),
        ("10min", "10min\ntimeline: [{at: 1d, every: 0s, crash: a}]", 10, "above zero"),
        ("10min", "10min\ntimeline: [{at: 1d, cut: {from: a, to: b-2}}]", 10, "unknown node `b-2`"),
        ("10min", "10min\nmeasure: {w: {from: 2d, to: 1d}}", 10, "end after it starts"),
    ] {
        assert_refused(&GOOD.replace(good, bad), "", &format!("s.yaml:{line}:"), cause);
    }
}

#[test]
fn a_scenario_reads_the_same_however_it_is_saved() {
    let clean = run(&scenario(GOOD));
    for text in [
        format!("\u{feff}{}", GOOD.replace('\n', "\r\n")),
        GOOD.replace("block-interval", "Block_Interval")
            .replace("pow:", "PoW:")
            .replace("10min", "10 Minutes"),
        GOOD.replace("2s", "$delay ms") + "vars: {delay: 2000}",
    ] {
        assert_eq!(check(&text, "").unwrap().run().unwrap().summary, clean);
    }
}

#[test]
fn overrides_replace_a_choice_and_never_drop_nodes() {
    let chosen = with(example("bee"), &[("protocol.pow.difficulty.asert.half-life", "1h")]);
    assert!(study(&chosen).resolved().contains("half-life: 1h"));
    assert!(scenario("nodes: 4").set("nodes.node-0.hash-power", "2").is_err());
    assert!(Study::new(&with(example("shock"), &[("vars.lefft", "1")])).is_err());
}

#[test]
fn a_timeline_may_set_part_of_a_value() {
    let changed =
        |timeline| run(&with(example("bee"), &[("stop.blocks", "500"), ("timeline", timeline)]));
    let parts = "[{at: 2d, set: {network.latency.normal.sd: 9s}}, {at: 1d, set: {network: {latency.normal.mean: 30s}}}]";
    let whole = "[{at: 1d, set: {network.latency: {normal: {mean: 30s, sd: 500ms}}}},
                  {at: 2d, set: {network.latency: {normal: {mean: 30s, sd: 9s}}}}]";
    assert_eq!(changed(parts), changed(whole));
}

#[test]
fn node_lists_read_as_people_save_them() {
    let listed = GOOD.replace("\n  a: {hash-power: 3}\n  b: {count: 2}", " t.csv");
    let clean =
        run(&scenario(&listed.replace("t.csv", "{a: {hash-power: 2.5}, é: {hash-power: 1}}")));
    for table in [
        "pool,percent\na,2.5\né,1\n",
        "a,,2.5\né,,1",
        "Pools, 2025\r\n\r\nWeight;Country;Name\r\n2,5;FR;a\r\n;;\r\n1;PE;é\r\n",
        "Our miners\nwho\thow much\na\t2.5\né\t1\n",
    ] {
        assert_eq!(check(&listed, table).unwrap().run().unwrap().summary, clean, "{table}");
    }
    assert_refused(&listed, "name,weight\na,1\nb,lots\n", "t.csv:3", "not a finite number");
    assert_refused(&listed, "name,weight\na,1\na,2\n", "t.csv:3", "given twice");
    assert_refused(&listed, "name,weight\na,30%\nb,70\n", "t.csv:3", "some are not");
    assert_refused(&listed, "a,1,2\nb,3,4\n", "t.csv:1", "which columns");
}

#[test]
fn a_matrix_must_fit_the_nodes() {
    let text = GOOD.replace("2s", "{matrix: {file: t.csv, unit: ms}}");
    let summary = |table| check(&text, table).unwrap().run().unwrap().summary;
    let clean = summary("from,a,b-0,b-1\na,0,5,5\nb-0,7,0,9\nb-1,7,9,0\n");
    assert_eq!(summary("Latency\n;B;A\nb;9;7\na;5;-\n"), clean);
    assert_eq!(summary("0,5,5\n7,0,9\n7,9,0\n"), clean);
    assert_refused(&text, "from,a,b-0\na,0,5\nb-0,7,0\n", "t.csv:1", "`b-1` has no column");
    assert_refused(&text, "from,a,b\na,0,5\nb,7,9\nc,1,1\n", "t.csv:4", "unknown node `c`");
    assert_refused(&text, "from,a,b\na,0\nb,7,9\n", "t.csv:2", "empty");
    assert_refused(&text, "0,5\n7,0\n", "t.csv:1", "does not fit");
}

#[test]
fn series_drive_miners_hash_power_and_latency() {
    let from_file = GOOD
        .replace("count: 2", "count: {file: t.csv, value: miners}")
        .replace("power: 3", "power: {file: t.csv, value: power}")
        .replace("2s", "{file: t.csv, value: delay, unit: ms}");
    let written = GOOD.to_owned()
        + "timeline: [{at: 6h, set: {nodes.b.count: 5, network.latency: 30s}}, {at: 12h, set: {nodes.a.hash-power: 9}}]";
    for table in [
        "time,miners,power,delay\n1000,2,3,2000\n22600,5,,30000\n44200,,9,\n",
        "Delay;Power;Miners;Time\n2000;3;2;2024-02-01\n30000;;5;2024-02-01 06:00\n;9;;2024-02-01T13:00+01:00\n",
    ] {
        assert_eq!(
            check(&from_file, table).unwrap().run().unwrap().summary,
            run(&scenario(&written))
        );
    }
    let header = "time,miners,power,delay\n";
    assert_refused(
        &from_file,
        &format!("{header}3,1,1,1\n5,1,1,1\n4,1,1,1\n"),
        "t.csv:4",
        "not later",
    );
    assert_refused(&from_file, &format!("{header}01/02/2024,1,1,1\n"), "t.csv:2", "ambiguous");
    assert_refused(&from_file, &format!("{header}0,1,1,1\n9,1,-1,1\n"), "t.csv:3", "negative");
    assert_refused(
        &from_file,
        "time,miner,power,delay\n0,1,1,1\n",
        "t.csv:1",
        "did you mean `miner`",
    );
}

#[test]
fn presets_and_examples_fit_the_schema_and_resolve_to_themselves() {
    let schema = serde_json::from_str(&Registry::default().schema()).unwrap();
    let schema = jsonschema::validator_for(&schema).unwrap();
    let as_json = |text: &str| {
        let tree = chainsim_settings::Value::from_yaml(text, &chainsim_settings::Place::text(""));
        tree.unwrap().parse::<serde_json::Value>().unwrap()
    };
    let examples =
        std::fs::read_dir(project().join("scenarios")).unwrap().map(|entry| entry.unwrap().path());
    for path in examples.filter(|path| path.extension().unwrap() == "yaml") {
        assert!(schema.is_valid(&as_json(&std::fs::read_to_string(&path).unwrap())), "{path:?}");
    }
    for preset in PRESETS {
        let resolved = study(&scenario(preset.text)).resolved();
        assert_eq!(study(&scenario(&resolved)).resolved(), resolved);
        assert!(
            schema.is_valid(&as_json(preset.text)) && schema.is_valid(&as_json(&resolved)),
            "{resolved}"
        );
    }
    assert!(!schema.is_valid(&as_json(&GOOD.replace("latency", "latensy"))));
}

#[test]
fn every_preset_runs_and_the_manual_defines_every_figure() {
    let (registry, manual) =
        (Registry::default(), std::fs::read_to_string(project().join("docs/figures.md")).unwrap());
    for preset in PRESETS {
        let summary = run(&with(scenario(preset.text), &[("runs", "1")]));
        let work =
            if preset.name == "rare-double-spend" { "double_spend_rate" } else { "main_blocks" };
        assert!(mean(&summary, work) > 0.0, "{}", preset.name);
        let family =
            registry.families().find(|family| family.outline().name == summary.protocol).unwrap();
        for name in summary.metrics.keys().chain(summary.nodes[0].keys()) {
            let figure = family
                .outline()
                .figures
                .into_iter()
                .find(|figure| figure.name == name)
                .expect(name);
            let row = format!("| `{name}` | {} |", figure.meaning);
            assert!(manual.contains(&row), "docs/figures.md lacks: {row}");
        }
    }
}
