//! `chainsim report`: rebuilding, and folders that it must refuse.

mod common;

use std::fs;

use common::expect;

#[test]
fn a_report_is_rebuilt_to_the_byte_and_replaces_no_other_file() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path();
    for command in ["run bee-fork", "sweep bee-fork --vary seed=1,2"] {
        expect(0, at, &format!("{command} --out out"));
        let first = fs::read(at.join("out/report.html")).unwrap();
        fs::remove_file(at.join("out/report.html")).unwrap();
        expect(0, at, "report out");
        assert!(first == fs::read(at.join("out/report.html")).unwrap());
        assert!(expect(2, at, "report out --out out/series.csv").1.contains("is no report"));
        assert!(expect(2, at, "report out --height 3").1.starts_with("error: "));
        fs::remove_dir_all(at.join("out")).unwrap();
    }
}

#[test]
fn a_damaged_foreign_or_newer_folder_is_named_as_such() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path();
    expect(0, at, "run bee-fork --out out");
    assert!(expect(2, at, "report .").1.contains("is not a results folder"));
    assert!(expect(2, at, "report nowhere").1.contains("there is no folder nowhere"));
    assert!(expect(2, at, "report out --run 1").1.contains("there is no run 1"));
    type Damage = fn(String) -> String;
    let cases: [(&str, Damage, &str); 7] = [
        ("summary.json", |text| text[..200].into(), "is damaged"),
        ("summary.json", |text| text.replace("\"format\": 1", "\"format\": 2"), "newer format 2"),
        ("summary.json", |_| "{\"score\": 3}".into(), "is not a file of chainsim"),
        ("scene.json", |text| text.replace("\"0\":", "\"99\":"), "has no node 0"),
        ("series.csv", |text| text.replacen("height,1,", "height,one,", 1), "line 2 has `one`"),
        ("series.csv", |_| String::new(), "it is cut off"),
        ("blocks.csv", |text| text[..text.len() - 30].into(), "is damaged"),
    ];
    for (name, damage, cause) in cases {
        let path = at.join("out").join(name);
        let whole = fs::read_to_string(&path).unwrap();
        fs::write(&path, damage(whole.clone())).unwrap();
        let (_, error) = expect(2, at, "report out");
        assert!(error.contains(name) && error.contains(cause), "{error}");
        fs::write(&path, whole).unwrap();
    }
}
