//! What the fuzzer feeds. No input may panic, hang or take gigabytes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use chainsim::{PRESETS, Scenario, Study};
use chainsim_settings::{
    Amount, Bandwidth, Bytes, Duration, Fraction, HashRate, Hashes, Place, Quantity, Rate, Value,
};
use tempfile::TempDir;

pub struct Target {
    name: &'static str,
    /// Says whether the input was accepted.
    accepts: fn(&[u8]) -> bool,
    seeds: fn() -> Vec<Vec<u8>>,
}

const TARGETS: [Target; 4] = [
    Target { name: "quantities", accepts: quantity, seeds: quantity_seeds },
    Target { name: "paths", accepts: overrides, seeds: override_seeds },
    Target { name: "tables", accepts: table, seeds: table_seeds },
    Target { name: "results", accepts: results, seeds: result_seeds },
];

impl Target {
    pub fn feed(&self, input: &[u8]) {
        (self.accepts)(input);
    }
}

pub fn chosen() -> &'static Target {
    let name = std::env::var("FUZZ_TARGET").expect("fuzz/run sets it");
    TARGETS.iter().find(|target| target.name == name).expect("fuzz/run lists the targets")
}

/// Puts sound inputs in the corpus, for the fuzzer to start from.
pub fn sow() {
    let corpus = PathBuf::from(std::env::var("FUZZ_CORPUS").expect("fuzz/run sets it"));
    for (number, seed) in (chosen().seeds)().iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
}

static SCRATCH: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

/// What is read must also print in a form that reads back the same.
fn quantity(input: &[u8]) -> bool {
    fn reads<Q: Quantity>(text: &str) -> bool {
        let Ok(value) = text.parse::<Q>() else { return false };
        assert_eq!(value.to_string().parse::<Q>().map(Q::amount), Ok(value.amount()), "{value}");
        true
    }
    let readers = [
        reads::<Duration>,
        reads::<Bytes>,
        reads::<Bandwidth>,
        reads::<HashRate>,
        reads::<Hashes>,
        reads::<Rate>,
        reads::<Amount>,
        reads::<Fraction>,
    ];
    let text = String::from_utf8_lossy(input);
    readers.iter().filter(|reads| reads(&text)).count() > 0
}

fn quantity_seeds() -> Vec<Vec<u8>> {
    ["1h 30.5min", "2.5 MiB", "100 Mb/s", "1e3 TH/s", "30%", "5 tx/min", "1_000"]
        .map(Into::into)
        .into()
}

/// Lines of `PATH=VALUE`, and then a scenario, which has its variables put in.
fn overrides(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let (lines, scenario) = text.split_once("\n\n").unwrap_or((&text, "a: [1]"));
    let Ok(mut tree) = Value::from_yaml(scenario, &Place::text("scenario")) else { return false };
    for (path, value) in lines.lines().filter_map(|line| line.split_once('=')) {
        if tree.set_text(path, value, String::new()).is_err() {
            return false;
        }
        tree.error_at(path, "").to_string();
    }
    let mut used = Default::default();
    chainsim_settings::vars_used(&tree, &mut used);
    chainsim_settings::substitute_vars(&mut tree, &used).is_ok() && !tree.to_json().is_null()
}

fn override_seeds() -> Vec<Vec<u8>> {
    let lines = "vars.é=[1, {x: 2}]\nnodes.a.b.count=$é\nvars.é.1.x=&k 3\n\n";
    PRESETS.iter().step_by(4).map(|preset| format!("{lines}{}", preset.text).into()).collect()
}

/// Scenarios that read the table `T`, each with a table that fits it.
const READERS: [(&str, &str); 7] = [
    ("nodes: T, protocol: pow", "Pools\nname;share (%)\na;1.234,5\né;2"),
    (
        "nodes: {a: , b: {count: 2}}, network: {latency: {matrix: {file: T}}}, protocol: pow",
        "from,a,b\na,,2\nb,3,4ms",
    ),
    (
        "nodes: 2, network: {latency: {file: T}}, protocol: pow",
        "time\tdelay_ms\n2024-02-01\t5\n2024/02/02 06:00\t7",
    ),
    (
        "nodes: 4, network: {regions: {file: T, latency-file: T}}, protocol: pow",
        "year,region,share,upload_bps,x\n2019,x,1,80,3",
    ),
    (
        "nodes: 4, network: {cities: {file: T}}, protocol: bft",
        "quantity,from,a,b\nlatency_ms,a,,2\nlatency_ms,b,3,",
    ),
    (
        "nodes: 4, transactions: {file: T}, protocol: bft",
        "sent_s,size,node\n0.5,\"1,200\",node-1\n2,3 kB,0",
    ),
    ("nodes: {a: {count: {file: T}}}, protocol: bft", "0,4\n1h,5"),
];

/// The first byte chooses the reader.
fn table(input: &[u8]) -> bool {
    let Some((&choice, table)) = input.split_first() else { return false };
    let (scenario, file) =
        (READERS[usize::from(choice) % READERS.len()].0, SCRATCH.path().join("t.csv"));
    fs::write(&file, table).unwrap();
    let text =
        format!("{{stop: {{blocks: 1}}, {}}}", scenario.replace('T', &file.to_string_lossy()));
    Study::new(&Scenario::from_text(&text, "scenario").unwrap()).is_ok()
}

fn table_seeds() -> Vec<Vec<u8>> {
    (0..).zip(READERS).map(|(choice, (_, table))| [&[choice], table.as_bytes()].concat()).collect()
}

/// The files of copies of the stored results, with their contents.
static STORED: LazyLock<Vec<(PathBuf, Vec<u8>)>> = LazyLock::new(|| {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/format-1");
    let mut files = Vec::new();
    for folder in ["pow/results", "bft/results", "leios/results", "sweep"] {
        let copy = SCRATCH.path().join(folder);
        fs::create_dir_all(&copy).unwrap();
        for entry in fs::read_dir(fixtures.join(folder)).unwrap().map(Result::unwrap) {
            if let Ok(bytes) = fs::read(entry.path()) {
                fs::write(copy.join(entry.file_name()), &bytes).unwrap();
                files.push((copy.join(entry.file_name()), bytes));
            }
        }
    }
    files.retain(|(path, _)| {
        path.extension().is_some_and(|ending| ending == "csv" || ending == "json")
    });
    files.sort();
    files
});

/// The first byte chooses the file to replace.
fn results(input: &[u8]) -> bool {
    let Some((&choice, bytes)) = input.split_first() else { return false };
    let (path, whole) = &STORED[usize::from(choice) % STORED.len()];
    fs::write(path, bytes).unwrap();
    let is_read = chainsim_report::read(path.parent().unwrap()).is_ok();
    fs::write(path, whole).unwrap();
    is_read
}

fn result_seeds() -> Vec<Vec<u8>> {
    (0..).zip(&*STORED).map(|(choice, (_, bytes))| [&[choice], &bytes[..]].concat()).collect()
}

#[test]
fn every_seed_is_accepted() {
    for target in TARGETS {
        for seed in (target.seeds)() {
            assert!((target.accepts)(&seed), "{}: {}", target.name, String::from_utf8_lossy(&seed));
        }
    }
}
