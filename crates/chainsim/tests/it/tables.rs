//! Each kind of table, as people save it.

use crate::*;

/// The summary of a scenario that reads `t.csv`, and perhaps a fixed second table.
fn outcome(text: &str, table: &str) -> Result<Summary, String> {
    let folder = tempfile::tempdir().unwrap();
    let regions = "region,share,upload (Mb/s)\na,1,8\né,2,8";
    for (name, text) in
        [("s.yaml", text), ("t.csv", table), ("regions.csv", regions), ("delays.csv", SQUARE)]
    {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let study = Scenario::load(folder.path().join("s.yaml")).and_then(|s| Study::new(&s));
    Ok(study.map_err(|error| error.to_string())?.run().unwrap().summary)
}

#[track_caller]
fn assert_alike(text: &str, tables: &[&str], different: &str) {
    let clean = outcome(text, tables[0]).unwrap();
    tables.iter().for_each(|table| assert!(outcome(text, table).unwrap() == clean, "{table}"));
    assert!(outcome(text, different).unwrap() != clean, "the table has no effect");
}

fn chain(sections: &str) -> String {
    format!("stop: {{blocks: 60}}\nprotocol: {{pow: {{block-interval: 1s}}}}\n{sections}")
}

const SQUARE: &str = "from,a,é\na,5,700.5\né,90,5";
const VOTERS: &str = "stop: {time: 9s}\nnodes: 7\nprotocol: bft\n";

#[test]
fn square_tables_take_any_order_remarks_and_accents() {
    let tables = [
        SQUARE,
        "é,a,from\n700.5,5,a\n5,90,é",
        "é,a,origin\n700.5,5,a\n5,90,é",
        "from,a,é,Remarks\na,5,700.5,checked\né,90,5,",
        "Delays\n;E\u{301};A\na;700,5;5\ne\u{301};5;90",
    ];
    for text in [
        chain("nodes: {a: , é: }\nnetwork: {latency: {matrix: {file: t.csv, unit: ms}}}"),
        chain("nodes: 12\nnetwork: {regions: {file: regions.csv, latency-file: t.csv}}"),
        format!("{VOTERS}network: {{cities: {{file: t.csv}}}}"),
    ] {
        assert_alike(&text, &tables, "from,a,é\na,5,90\né,700.5,5");
    }
}

#[test]
fn a_header_may_give_the_unit() {
    let series = chain("nodes: 3\nnetwork: {latency: {file: t.csv}}");
    let tables = [
        "time,delay\n0,0.25\n30,2",
        "time,Delay (ms),Remarks\n0,250,calm\n30,2000,storm",
        "TIME_MINUTES,DELAY_MS\n0,250\n0.5,2000",
        "time [s],delay\n45292,0.25\n45322,2",
    ];
    assert_alike(&series, &tables, "time,delay\n0,250\n30,2000");
    let workload = format!("{VOTERS}network: {{bandwidth: 1 MB/s}}\ntransactions: {{file: t.csv}}");
    let tables = ["time,size\n1,2000\n2.5,90000", "Size (kB);sent_ms\n2;1000\n90;2500"];
    assert_alike(&workload, &tables, "time,size\n1,2\n2.5,90");
    let regions = chain("nodes: 12\nnetwork: {regions: {file: t.csv, latency-file: delays.csv}}");
    let tables = [
        "region,share,upload_bps\na,1,8e6\né,2,8e6",
        "region,share (%),Upload (MB/s)\na,1,1\né,2,1",
    ];
    assert_alike(&regions, &tables, "region,share,upload_bps\na,1,1e6\né,2,1e6");
    let nodes = "{stop: {blocks: 9}, nodes: t.csv, protocol: {pow: {initial-difficulty: 1e12}}}";
    let tables = ["name,weight\na,2e12", "name,hash rate (TH/s)\na,2", "name,stake (ADA)\na,2e12"];
    assert_alike(nodes, &tables, "name,weight\na,2");
}

#[test]
fn times_that_could_mean_two_things_are_refused() {
    let series = chain("nodes: 3\nnetwork: {latency: {file: t.csv}}");
    for (table, cause) in [
        (
            "time,delay\n45292,1\n45293,2",
            "t.csv:2: network.latency: `45292` is ambiguous: is it a spreadsheet's date",
        ),
        ("time,delay\n1 Jan 2024,1", "year-month-day"),
        ("time,delay\n01.02.2024,1", "year-month-day"),
        ("time (months),delay\n0,1", "wrong unit `months`"),
        ("time,delay_ms\n0,NaN", "`NaN` is not"),
        ("time,delay\n0,\u{1b}[32m", "`\\u{1b}[32m`"),
    ] {
        let message = outcome(&series, table).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}
