//! What earlier releases stored must still open. The files in `fixtures/` are never rewritten.

use chainsim::{Registry, Report};
use serde_json::Value as Json;

use crate::*;

fn fixture(name: &str) -> PathBuf {
    project().join("fixtures/format-1").join(name)
}

fn stored_summary(family: &str) -> Json {
    serde_json::from_slice(&std::fs::read(fixture(family).join("results/summary.json")).unwrap())
        .unwrap()
}

#[test]
fn stored_scenarios_keep_their_meaning_and_their_figures() {
    for family in ["pow", "bft", "leios"] {
        let [written, saved] = ["scenario.yaml", "results/scenario.yaml"]
            .map(|name| Scenario::load(fixture(family).join(name)).unwrap());
        // The changelog's step back to the old model of bandwidth.
        let step: &[_] = if family == "bft" { &[("network.contention", "none")] } else { &[] };
        let [written, saved] = [with(written, step), saved].map(|scenario| run(&scenario));
        // The saved one spells out its defaults, so this fails if a default has moved.
        assert!(written == saved, "{family}");
        for name in stored_summary(family)["metrics"].as_object().unwrap().keys() {
            assert!(saved.metrics.contains_key(name), "{family} has lost `{name}`");
        }
    }
}

#[test]
fn stored_results_open_whole() {
    let registry = Registry::default();
    let data = |folder: PathBuf| -> Json {
        let page = Report::open([folder], &registry).unwrap().to_html();
        let (_, data) = page.split_once("id=\"data\">").unwrap();
        serde_json::from_str::<Json>(data.split_once("</script>").unwrap().0).unwrap()["folders"][0]
            .take()
    };
    for family in ["pow", "bft", "leios"] {
        let shown = data(fixture(family).join("results"));
        for (name, stored) in stored_summary(family)["metrics"].as_object().unwrap() {
            let shown = &shown["summary"]["metrics"][name];
            assert_eq!(
                [&shown["mean"], &shown["ci95"]],
                [&stored["mean"], &stored["ci95"]],
                "{name}"
            );
        }
        assert!(shown["series"].to_string().contains("main_blocks"), "{family}");
    }
    let sweep = data(fixture("sweep")).to_string();
    let mut table = csv::Reader::from_path(fixture("sweep/summary.csv")).unwrap();
    let column = table.headers().unwrap().iter().position(|name| name == "mean").unwrap();
    for row in table
        .records()
        .map(Result::unwrap)
        .filter(|row| row.iter().any(|cell| cell == "stale_rate"))
    {
        assert!(sweep.contains(&row[column]), "{row:?}");
    }
    assert!(sweep.contains("network.latency"));
}

#[test]
fn stored_results_can_be_replaced_and_a_stored_sweep_loses_no_run() {
    let copy = |name: &str| {
        let folder = tempfile::tempdir().unwrap();
        for inner in
            ["", "inputs", "journal"].into_iter().filter(|inner| fixture(name).join(inner).is_dir())
        {
            std::fs::create_dir_all(folder.path().join(inner)).unwrap();
            for file in std::fs::read_dir(fixture(name).join(inner))
                .unwrap()
                .flatten()
                .filter(|file| file.path().is_file())
            {
                std::fs::copy(file.path(), folder.path().join(inner).join(file.file_name()))
                    .unwrap();
            }
        }
        folder
    };
    let results = copy("pow/results");
    let again =
        || study(&Scenario::load(fixture("pow/scenario.yaml")).unwrap()).save_to(results.path());
    assert!(again().run().unwrap_err().to_string().contains("--force"));
    assert!(again().overwrite(true).run().unwrap().kept_apart.is_empty());

    let (folder, journal) = (copy("sweep"), "journal/all.jsonl");
    let read =
        |name| serde_json::from_slice::<Json>(&std::fs::read(fixture(name)).unwrap()).unwrap();
    let (about, manifest) = (read("sweep/about.json"), read("sweep/sweep.json"));
    let labels =
        manifest["points"].as_array().unwrap().iter().map(|point| point[0][0].as_str().unwrap());
    let varied = [("network.latency".into(), labels.collect::<Vec<_>>().join(","))];
    let longer = with(scenario(about["scenario"].as_str().unwrap()), &[("runs", "9")]);
    let resumed =
        chainsim::Sweep::new(&longer, &varied, &Registry::default()).unwrap().open(folder.path());
    let [stored, kept] =
        [&fixture("sweep"), folder.path()].map(|at| std::fs::read(at.join(journal)).unwrap());
    assert!(stored == kept);
    match resumed {
        Ok(mut resumed) => assert_eq!(resumed.run().unwrap().points[0].runs, 9),
        Err(refusal) => assert!(refusal.to_string().contains("not mixed"), "{refusal}"),
    }
    Report::open([folder.path()], &Registry::default()).unwrap();
}
