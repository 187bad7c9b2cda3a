//! Units, trees and tables, as people write them.

use std::collections::BTreeSet;

use chainsim_engine::{Seed, Span};
use chainsim_settings::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

fn tree(text: &str) -> Value {
    Value::from_yaml(text, &Place::text("s.yaml")).unwrap()
}

fn amount<Q: Quantity>(text: &str) -> f64 {
    text.parse::<Q>().unwrap().amount()
}

#[test]
fn quantities_read_their_units() {
    for (text, secs) in
        [("420ms", 0.42), ("10min", 600.0), ("1h 30min", 5400.0), ("7 Days", 604800.0)]
    {
        assert_eq!(amount::<Duration>(text), secs);
    }
    assert_eq!(amount::<Duration>("1e3"), 1000.0);
    assert_eq!(amount::<Bytes>("2 kB"), 2000.0);
    assert_eq!(amount::<Bytes>("1 MiB"), 1048576.0);
    assert_eq!(amount::<Bandwidth>("100 Mb/s"), 12.5e6);
    assert_eq!(amount::<Bandwidth>("100 Mbps"), 12.5e6);
    assert_eq!(amount::<Bandwidth>("1 GB/s"), 1e9);
    assert_eq!(amount::<HashRate>("1 TH/s"), 1e12);
    assert_eq!(amount::<HashRate>("2EH/s"), 2e18);
    assert_eq!(amount::<HashRate>("30%"), 0.3);
    assert_eq!(amount::<Rate>("120/min"), 2.0);
}

#[test]
fn bad_quantities_name_their_cause() {
    for (text, cause) in [
        ("10 MB", "wrong unit"),
        ("10M", "wrong unit"),
        ("1h 30", "wrong unit"),
        ("1 000", "wrong unit"),
        ("-1s", "negative"),
        (".inf", "not a finite"),
        ("nan", "not a finite"),
        ("1,5s", "comma"),
        ("600y", "584 years"),
        ("1e30", "584 years"),
    ] {
        let message = text.parse::<Duration>().unwrap_err();
        assert!(message.contains(cause), "{text}: {message}");
    }
    assert!("1 Mb".parse::<Bytes>().is_err());
    assert!("1 mb/s".parse::<Bandwidth>().is_err());
    assert!("1e308 TH/s".parse::<HashRate>().is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn printed_quantities_read_back(nanos: u64, shift in 1u32..64, x in 0.0..1e9f64, power in 0..20i32) {
        let duration = Duration(Span::from_nanos(nanos >> shift));
        prop_assert_eq!(duration.to_string().parse(), Ok(duration));
        for rate in [HashRate(x), HashRate(x.round() * 10f64.powi(power))] {
            prop_assert_eq!(tree(&json!(rate).to_string()).parse::<HashRate>(), Ok(rate));
        }
    }

    #[test]
    fn any_text_gives_a_quantity_or_an_error(text in "[-+0-9eE._, a-zµB/%]{0,12}") {
        prop_assert!(text.parse::<Duration>().map_or(true, |d| d.amount() >= 0.0));
        prop_assert!(text.parse::<Bandwidth>().map_or(true, |b| b.0.is_finite() && b.0 >= 0.0));
    }
}

#[test]
fn every_law_has_its_stated_mean() {
    for law in [
        "{normal: {mean: 10s, sd: 1s}}",
        "{exponential: {mean: 10s}}",
        "{uniform: {min: 5s, max: 15s}}",
        "{log-normal: {mean: 10s, sd: 5s}}",
        "{pareto: {mean: 10s, shape: 4}}",
    ] {
        let distribution: Distribution<Duration> = tree(law).parse().unwrap();
        let mut rng = Seed::new(0, 0).stream("test", 0);
        let mean = (0..160_000).map(|_| distribution.sample(&mut rng)).sum::<f64>() / 160_000.0;
        // Four standard errors of the widest law, the exponential.
        assert!((mean - 10.0).abs() < 0.1, "{law}: {mean}");
    }
}

#[test]
fn errors_name_the_line_the_setting_and_a_suggestion() {
    let bad = tree("network:\n  latency:\n    normal: {mean: 1s, sdd: 2s}\n");
    let error = bad.parse_at::<Distribution<Duration>>("network.latency").unwrap_err();
    assert_eq!(
        error.to_string(),
        "s.yaml:3:24: network.latency.normal: unknown key `sdd`; did you mean `sd`?"
    );
}

#[test]
fn yaml_that_repeats_or_explodes_is_refused() {
    let refusal = |text: &str| Value::from_yaml(text, &Place::text("s")).unwrap_err().to_string();
    assert!(refusal("a: 1\nb: 2\na: 3").starts_with("s:3:1: `a` is given twice"));
    assert!(refusal(&"[".repeat(100)).contains("nesting"));
    let laughs: String =
        (1..12).map(|n| format!("k{n}: &k{n} [{}]\n", format!("*k{},", n - 1).repeat(9))).collect();
    assert!(refusal(&format!("k0: &k0 ha\n{laughs}")).contains("aliases"));
}

#[test]
fn paths_reach_lists_dotted_keys_and_keys_that_are_omitted() {
    let mut value = tree("Timeline: [{set: {a.b: 1}}]");
    value.set_text("timeline.0.set.a.b", "2", "--set".into()).unwrap();
    value.set_text("x.y", "{z: 3}", "--set".into()).unwrap();
    assert_eq!(value.to_json(), json!({"Timeline": [{"set": {"a.b": 2}}], "x": {"y": {"z": 3}}}));
    assert!(value.set_text("timeline.1.at", "2", "--set".into()).is_err());
}

#[test]
fn vars_stand_in_any_value() {
    let resolve = |text: &str| {
        let (mut value, mut used) = (tree(text), BTreeSet::new());
        vars_used(&value, &mut used);
        substitute_vars(&mut value, &used).map(|()| value.to_json()).map_err(|e| e.to_string())
    };
    let resolved = resolve("vars: {n: 5, m: [$n]}\na: $m\nb: $n ms");
    assert_eq!(resolved, Ok(json!({"a": [5], "b": "5 ms"})));
    assert!(resolve("vars: {left: 1}\na: $lefft").unwrap_err().contains("did you mean `left`"));
    assert!(resolve("vars: {x: $x}\na: $x").unwrap_err().contains("holds itself"));
    assert!(resolve("vars: {x: 1}\na: 1").unwrap_err().contains("nothing uses"));
}

fn column(bytes: impl AsRef<[u8]>) -> std::result::Result<Vec<f64>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let read = || {
        let mut table = Table::read(file.path())?;
        let column = table.take_header(|row| row.find("x").is_some()).unwrap().column("x")?;
        let cell = |row| table.parse::<HashRate>(row, column, "").map(|rate| rate.0);
        table.rows()?.iter().map(cell).collect::<Result<_>>()
    };
    read().map_err(|error| error.to_string())
}

#[test]
fn tables_read_the_same_however_they_are_saved() {
    for text in [
        "name,x\na,1.5\nb,1234",
        "\u{feff}NAME,X\r\n\r\na , 1.5\r\n,,\r\nb,\"1,234\"\r\n",
        "Pools, 2025\nname;x\na;1,5\nb;1.234\n",
        "sep=;\nx;name;note\n1,5;a;one, two\n1 234;b\n",
        "\tname\t\tx\n\ta\t\t150%\n\tb\t\t1.234e3\n",
    ] {
        assert_eq!(column(text), Ok(vec![1.5, 1234.0]), "{text:?}");
    }
    let utf16 = "\u{feff}name,x\né,1.5".encode_utf16().flat_map(u16::to_le_bytes);
    assert_eq!(column(utf16.collect::<Vec<_>>()), Ok(vec![1.5]));
}

#[test]
fn ambiguous_tables_name_the_line_and_the_cause() {
    assert!(column("name;x\r\n\r\na;1,234").unwrap_err().contains(":3: `1,234` is ambiguous"));
    assert!(column("name,x\na,1,5").unwrap_err().contains(":2: this row has 3 cells"));
    assert!(column(b"name,x\n\xe9,1").unwrap_err().contains(":2: this is not UTF-8"));
    assert!(column("x,x\n1,2").unwrap_err().contains("two columns"));
}
