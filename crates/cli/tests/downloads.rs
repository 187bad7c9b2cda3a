//! The files of `../shared/cases/files`, each against its clean twin.

mod common;

use std::path::Path;

use serde_json::Value as Json;

#[test]
#[ignore = "needs ../shared"]
fn each_file_equals_its_twin_or_is_refused_by_name() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/cases/files");
    let cases = std::fs::read(folder.join("cases.json")).unwrap();
    let run = |arguments: &Json| {
        let mut words = arguments.as_array().unwrap().iter().map(|word| word.as_str().unwrap());
        let mut command = common::command(&folder, words.next().unwrap());
        let output = command.args(words).arg("--json").output().unwrap();
        let found = serde_json::from_slice::<Json>(&output.stdout);
        let found = found.map(|found| found.get("metrics").unwrap_or(&found).clone());
        found.map_err(|_| String::from_utf8(output.stderr).unwrap())
    };
    let cases: Json = serde_json::from_slice(&cases).unwrap();
    for case in cases.get("cases").unwrap_or(&cases).as_array().unwrap() {
        match run(&case["args"]) {
            Ok(found) => assert!(found == run(&case["same_as"]).unwrap(), "{}", case["name"]),
            Err(message) => {
                let mut words = case["refused_naming"].as_array().into_iter().flatten();
                let is_named = words.any(|word| message.contains(word.as_str().unwrap()));
                assert!(is_named, "{}: {message}", case["name"]);
            }
        }
    }
}
