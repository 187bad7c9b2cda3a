//! Cases in the JSON files of `reference/`.
//!
//! A case gives a `scenario`, or a `preset` with settings to `set`. Each entry of its `expect`
//! names a figure, or `node/figure` or `window/figure`, and gives a `value` with a relative `tolerance`, or a `min`
//! and a `max`. `DATA/` stands for the folder of outside data.

use serde_json::Value as Json;

use crate::*;

/// Runs every case of a file, and fails with all the figures that are off.
pub(crate) fn check_all(file: &str) {
    let cases = reference(file)["cases"].as_array().unwrap().clone();
    assert!(!cases.is_empty());
    let misses: Vec<String> = cases.iter().flat_map(misses).collect();
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

fn misses(case: &Json) -> Vec<String> {
    let mut chosen = match case["preset"].as_str() {
        Some(name) => Scenario::load(name).unwrap(),
        None => match case["scenario"].to_string() {
            text if text.contains("DATA/") => {
                scenario(&text.replace("DATA", outside_data().to_str().unwrap()))
            }
            text => scenario(&text),
        },
    };
    for (path, value) in case["set"].as_object().into_iter().flatten() {
        chosen.set(path, &value.to_string()).unwrap();
    }
    let summary = run(&chosen);
    let miss = |(figure, expected): (&String, &Json)| {
        let found = match figure.split_once('/') {
            Some((part, figure)) => {
                let figures = summary.windows.get(part).unwrap_or_else(|| &summary.nodes[part]);
                figures[figure].mean.unwrap()
            }
            None => mean(&summary, figure),
        };
        let number = |key: &str| expected[key].as_f64();
        let (least, most) = match number("value") {
            Some(value) => {
                let slack = number("tolerance").unwrap() * value.abs();
                (value - slack, value + slack)
            }
            None => (number("min").unwrap(), number("max").unwrap()),
        };
        let text = format!("{}: {figure} is {found}, not {least} to {most}", case["name"]);
        println!("{}: {figure} is {found}", case["name"]);
        (!(least..=most).contains(&found)).then_some(text)
    };
    case["expect"].as_object().unwrap().iter().filter_map(miss).collect()
}

#[test]
fn the_cases_from_public_bug_reports_hold() {
    check_all("field");
}
