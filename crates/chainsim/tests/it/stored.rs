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
            .map(|name| run(&Scenario::load(fixture(family).join(name)).unwrap()));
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
