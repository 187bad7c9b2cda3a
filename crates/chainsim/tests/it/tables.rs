//! Each kind of table, as people save it.

use crate::*;

/// The summary of a scenario that reads `t.csv`, and perhaps a fixed second table.
/// A table that starts as JSON or XML does gets that ending.
fn outcome(text: &str, table: &str) -> Result<Summary, String> {
    let folder = tempfile::tempdir().unwrap();
    let name = match table.as_bytes()[0] {
        b'[' | b'{' => "t.json",
        b'<' => "t.graphml",
        _ => "t.csv",
    };
    let text = &*text.replace("t.csv", name);
    let regions = "region,share,upload (Mb/s)\na,1,8\né,2,8";
    for (name, text) in
        [("s.yaml", text), (name, table), ("regions.csv", regions), ("delays.csv", SQUARE)]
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
        "src,dst,latency\na,a,5\na,é,0.7005s\né,a,90\né,é,5",
        r#"[{"from": "a", "to": "a", "ms": 5}, {"from": "a", "to": "\u00e9", "ms": 700.5},
            {"from": "é", "to": "a", "ms": 90}, {"from": "é", "to": "é", "ms": 5}]"#,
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
        (
            "time,delay\n03/04/2021,1\n04/04/2021,1",
            "t.csv:2: network.latency: `03/04/2021` is ambiguous",
        ),
        ("time,delay\n01.02.2024,1", "`dates: day-first`"),
        (
            "time,delay\n1/13/2024,1\n14/1/2024,1",
            "t.csv:3: network.latency: `14/1/2024` is not a date",
        ),
        ("time,delay\n1/13/24,1", "year-month-day"),
        ("time,delay\n20240110,1\n20240111,2", "is it a date, or seconds?"),
        ("time,delay\n0,1\n9,2\n5,3", "t.csv:4: network.latency: this row's time is not later"),
        ("time,delay\n0,\n9,", "no row has a value"),
        ("time (months),delay\n0,1", "wrong unit `months`"),
        ("time,delay_ms\n0,NaN", "`NaN` is not"),
        ("time,delay\n0,\u{1b}[32m", "`\\u{1b}[32m`"),
    ] {
        let message = outcome(&series, table).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_series_reads_as_it_is_downloaded() {
    let series = |keys: &str| {
        format!(
            "{{stop: {{time: 3d}}, nodes: 3, network: {{latency: {{file: t.csv, {keys}}}}}, protocol: pow}}"
        )
    };
    let tables = [
        "time,delay\n2024-01-12,90\n2024-01-13 18:00,2",
        "time,delay\n2024-01-10,\n2024-01-12,90\n2024-01-13T18:00:00Z,2",
        "Date,delay\n1/13/2024 6:00 PM,2\n1/12/2024,90",
        "Date (UTC);delay\n12.01.2024;90\n13.01.2024 18:00:00;2",
        "time,delay\n\"Jan 12, 2024\",90\n13 January 2024 18:00,2",
        "timestamp,delay\n1705017600000,90\n1705168800000,2",
        r#"{"unit": "s", "data": [{"time": 0, "delay": null}, {"time": 9, "delay": 90}, {"time": "42h 9s", "delay": 2}]}"#,
        "[[1705017600000000, 90], [1705168800000000, 2]]",
    ];
    assert_alike(&series(""), &tables, "time,delay\n0,90\n1d,2");
    let doubtful = ["time,delay\n0,90\n1d,2", "time,delay\n03/04/2021,90\n04/04/2021,2"];
    assert_alike(&series("dates: day-first"), &doubtful, "time,delay\n0,90\n31d,2");
    let doubtful = ["time,delay\n0,90\n31d,2", doubtful[1]];
    assert_alike(&series("dates: month-first"), &doubtful, "time,delay\n0,90\n1d,2");
}

#[test]
fn round_trips_are_halved_or_refused() {
    for text in [
        chain("nodes: {a: , é: }\nnetwork: {latency: {matrix: {file: t.csv, unit: ms, KEY}}}"),
        chain("nodes: 12\nnetwork: {regions: {file: regions.csv, latency-file: t.csv, KEY}}"),
        format!("{VOTERS}network: {{cities: {{file: t.csv, KEY}}}}"),
    ] {
        let one_way = outcome(&text.replace("KEY", ""), "from,a,é\na,5,70\né,70,5").unwrap();
        for table in [
            "RTT (ms),a,é\na,10,140\né,140,10",
            "Round-trip times\n,a,é\na,10,140\né,140,10",
            "source,target,ping\na,a,10\na,é,140\né,é,10",
        ] {
            assert!(
                outcome(&text.replace("KEY", ""), table)
                    .unwrap_err()
                    .contains("`round-trip: true`")
            );
            assert!(outcome(&text.replace("KEY", "round-trip: true"), table).unwrap() == one_way);
            assert!(outcome(&text.replace("KEY", "round-trip: false"), table).unwrap() != one_way);
        }
    }
}

#[test]
fn a_list_of_nodes_loses_no_row_and_no_digit() {
    let nodes = chain("nodes: t.csv");
    let tables = [
        "name,weight\nAsh 🌳,1200\nElm,950",
        "Firma,Anteil (2024)\nAsh 🌳,1200\nElm,950",
        "Pool;Fee;Power\nAsh 🌳;2,5;1.200\nElm;1;950",
        r#"{"Ash \ud83c\udf33": 1200, "Elm": "950"}"#,
        r#"{"none": [], "all": [{"name": "Ash 🌳", "keys": [{}], "stake": 1200}, {"stake": 950, "name": "Elm"}]}"#,
    ];
    assert_alike(&nodes, &tables, "name,weight\nAsh 🌳,1.2\nElm,950");
    let named = chain("nodes: {file: t.csv, name: about.who, weight: Blocks (1w)}");
    let records = r#"[{"about": {"who": "Ash 🌳"}, "stake": 1, "Blocks (1w)": 1200},
                      {"about": {"who": "Elm"}, "stake": 9, "Blocks (1w)": 950}]"#;
    assert!(outcome(&named, records).unwrap() == outcome(&nodes, tables[0]).unwrap());
    for (table, cause) in [
        ("Ash,about 38\nElm,30", "t.csv:1: nodes: is `Ash, about 38` a header"),
        ("Ash,n/a\nElm,30", "a header, or a node"),
        ("Ash,\nElm,30", "a header, or a node"),
        ("Pool;Version;Power\nAsh;27.1;1.200\nElm;26.2;950", "`1.200` is ambiguous"),
        ("1,2\n2,3\n3,1", "is this a list of links"),
        (
            r#"{"a": [{"name": "x"}], "b": [{"name": "y"}]}"#,
            "several lists of records, `a` and `b`",
        ),
    ] {
        let message = outcome(&nodes, table).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_list_of_links_is_a_topology() {
    let graph = chain("nodes: t.csv");
    let graphml = |last: &str| {
        format!(
            r#"<graphml><key id="l" for="edge" attr.name="latency_ms"><default>120</default></key><graph>
               <node id="c"/><node id="a"><port name="p"/></node><node id="b&amp;"/>
               <edge source="a" target="b&amp;"/>
               <edge source="b&amp;" target="{last}"><data key="l">340</data></edge></graph></graphml>"#
        )
    };
    let tables = [
        r#"{"nodes": {"a": {"stake": 1, "location": [0, 0], "asn": 7, "producers": {"b&": {"latency-ms": 120, "via": "x"}}},
            "b&": {"stake": 1, "location": [0, 0], "producers": {"a": {"latency-ms": 120}, "c": {"latency-ms": 340}}},
            "c": {"stake": 1, "location": [0, 0], "producers": {"b&": {"latency-ms": 340}}}}}"#,
        "source,target,latency_ms\na,b&,120\nb&,c,340",
        "My crawl\nTo;From;RTT\nc;b&;0,68s\nb&;a;240ms\na;b&;240ms",
        &graphml("c"),
    ];
    assert_alike(&graph, &tables, "source,target,latency_ms\na,b&,120\na,c,340");
    for (table, cause) in [
        ("source,target\na,b", "give `network.latency`"),
        ("source,target,latency\na,b,120", "t.csv:2: `120` has no unit"),
        ("source,target,latency_ms\na,b,1\nb,a,2", "t.csv:3: an earlier row"),
        ("source,target,latency_ms\na,b,1\nc,d,2", "from `a` to `c`"),
        (&graphml("d"), "t.graphml:4: unknown node `d`"),
        (&graphml("c")[..200], "not valid GraphML"),
        (&tables[0].replace("stake", "stak"), "did you mean `stake`"),
    ] {
        let message = outcome(&graph, table).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_broken_list_of_stakes_is_named_before_the_keys_beside_it() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("stakes.json");
    std::fs::write(&file, "// exported\n[{\"name\": \"a\", \"stake\": 1}]").unwrap();
    let text = "{stop: {blocks: 1}, network: {latency: 1s}, protocol: pow}";
    let scenario = with(scenario(text), &[("nodes", file.to_str().unwrap())]);
    let error = Study::new(&scenario).err().unwrap().to_string();
    assert!(error.contains("stakes.json:1"), "{error}");
}

#[test]
fn columns_line_up_under_wide_and_composed_names() {
    let text = "{stop: {blocks: 9}, nodes: {池: {}, e\u{301}: {}}, protocol: pow}";
    let shown = study(&scenario(text)).describe(&run(&scenario(text)));
    assert!(shown.contains("\n池     0.5") && shown.contains("\ne\u{301}      0.5"), "{shown}");
}
