//! The sections that every scenario has, whatever its protocol.

use chainsim_engine::{Span, Time};
use chainsim_settings::{Duration, Result, Value};
use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::faults::FaultSettings;
use crate::moment::Moment;
use crate::timeline::{Entry, EntrySettings, Timeline};
use crate::window::{MAX_BINS, Window};
use crate::{About, Assignment, Conditions, Position, Sections, ratio};

/// The version of the scenario format.
const FORMAT: u32 = 1;
const MAX_RUNS: u32 = 10_000_000;
const MAX_WINDOWS: usize = 1_000;
/// About how many bins a series has by default.
const USUAL_BINS: u64 = 200;

/// When a run ends. The first limit that is met ends it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stop {
    /// Simulated time.
    pub time: Option<Duration>,
    /// Blocks on the main chain.
    pub blocks: Option<u64>,
    /// Confirmed transactions.
    pub transactions: Option<u64>,
}

impl Stop {
    /// How near a run is to its nearest limit, from 0 to 1.
    pub fn share_done(&self, position: Position) -> f64 {
        let shares = [
            self.time.and_then(|time| ratio(position.time.nanos(), time.0.nanos())),
            self.blocks.and_then(|blocks| ratio(position.height, blocks)),
            self.transactions.and_then(|count| ratio(position.transactions, count)),
        ];
        shares.into_iter().flatten().fold(0.0, f64::max).min(1.0)
    }
}

/// How figures are binned for `series.csv`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Series {
    /// The width of a bin: a time, or `{blocks: N}`. By default there are up to 200 bins.
    every: Option<Moment>,
}

/// The seed, the runs, the stop, the timeline and what to measure.
pub struct Plan {
    /// What its report opens with.
    pub about: About,
    /// The root of all random streams.
    pub seed: u64,
    /// How many independent runs to make.
    pub runs: u32,
    /// When each ends.
    pub stop: Stop,
    /// What changes by itself.
    pub conditions: Conditions,
    pub(crate) timeline: Timeline,
    pub(crate) windows: Vec<(String, Window)>,
    pub(crate) bin: Moment,
}

impl Plan {
    /// The top-level keys that the plan reads.
    pub const SECTIONS: [&str; 9] =
        ["format", "about", "seed", "runs", "stop", "conditions", "timeline", "measure", "series"];

    /// Reads the plan, and the changes that its timeline makes. A `changeable` setting that is
    /// given as a CSV series is replaced in the tree by its first value.
    pub fn read(tree: &mut Value, changeable: &[&'static str]) -> Result<(Self, Vec<Assignment>)> {
        let runs = tree.parse_at::<Option<u32>>("runs")?.unwrap_or(1);
        if !(1..=MAX_RUNS).contains(&runs) {
            return Err(tree.error_at("runs", format!("must be from 1 to {MAX_RUNS}")));
        }
        let stop = read_stop(tree)?;
        let (timeline, assignments) = Timeline::read(tree, changeable)?;
        let plan = Self {
            about: tree.parse_at("about")?,
            seed: tree.parse_at::<Option<u64>>("seed")?.unwrap_or(0),
            runs,
            stop,
            conditions: tree.parse_at("conditions")?,
            timeline,
            windows: read_windows(tree)?,
            bin: read_bin(tree, stop)?,
        };
        Ok((plan, assignments))
    }

    /// Refuses a scenario that a later release wrote.
    pub fn check_format(tree: &Value) -> Result<()> {
        match tree.parse_at::<Option<u32>>("format")? {
            None | Some(FORMAT) => Ok(()),
            Some(other) => Err(tree.error_at(
                "format",
                format!("this release reads format {FORMAT}, not {other}; is it out of date?"),
            )),
        }
    }

    /// The names of the windows.
    pub fn window_names(&self) -> impl Iterator<Item = &str> {
        self.windows.iter().map(|(name, _)| name.as_str())
    }

    /// A note for each entry of the timeline and each window that lies beyond the stop.
    pub fn notices(&self) -> Vec<String> {
        let is_too_late = |moment: Moment| match moment {
            Moment::Time(time) => self.stop.time.is_some_and(|stop| time > stop),
            Moment::Height(height) => self.stop.blocks.is_some_and(|stop| height > stop),
        };
        // The rows of a series have no label, and often go on beyond a run.
        let entries = self.timeline.entries.iter().filter(|entry| entry.label.is_some());
        let entries = entries.map(|entry| (entry.path.clone(), Some(entry.at)));
        let windows = self.windows.iter().map(|(name, w)| (format!("measure.{name}"), w.start()));
        let late = entries.chain(windows).filter(|(_, start)| start.is_some_and(is_too_late));
        let paths: Vec<String> = late.map(|(path, _)| format!("`{path}`")).collect();
        let note = match &paths[..] {
            [] => return self.conditions.notices(),
            [only] => format!("note: {only} has no effect, as it comes after the stop"),
            [first, rest @ ..] => format!(
                "note: {first} and {} more have no effect, as they come after the stop",
                rest.len()
            ),
        };
        [self.conditions.notices(), vec![note]].concat()
    }

    /// Whether the timeline injects any fault, or nodes crash at random.
    pub fn has_faults(&self) -> bool {
        self.conditions.crashes.is_some()
            || self.conditions.file_faults
            || self.timeline.entries.iter().any(|entry| !entry.faults.is_empty())
    }

    /// The same, apart from crashes at time zero. Unless there is another, those last, and all
    /// that the other nodes send each other arrives.
    pub fn has_later_faults(&self) -> bool {
        let is_later = |entry: &Entry| {
            let is_first = entry.at.is_time()
                && entry.at.ticks() == 0
                && entry.round.is_none()
                && entry.every.is_none();
            entry.faults.iter().any(|fault| !is_first || !matches!(fault, FaultSettings::Crash(_)))
        };
        self.conditions.crashes.is_some()
            || self.conditions.file_faults
            || self.timeline.entries.iter().any(is_later)
    }

    /// When the timeline first injects a fault after the start, if it says that in time.
    pub fn first_fault(&self) -> Option<Time> {
        let entries = self
            .timeline
            .entries
            .iter()
            .filter(|entry| !entry.faults.is_empty() && entry.at.is_time());
        let times = entries.map(|entry| Time::from_nanos(entry.at.ticks()));
        times
            .filter(|&at| at > Time::ZERO && self.stop.time.is_none_or(|stop| at < stop.time()))
            .min()
    }

    /// Whether the stop or the timeline waits for a number of blocks or transactions.
    pub fn waits_for_a_count(&self) -> bool {
        self.stop.blocks.or(self.stop.transactions).is_some()
            || self.timeline.entries.iter().any(|entry| !entry.at.is_time())
    }

    /// Whether an entry of the timeline waits for a round.
    pub fn watches_rounds(&self) -> bool {
        self.timeline.entries.iter().any(|entry| entry.round.is_some())
    }

    /// The whole scenario with defaults filled in, given the family's sections.
    pub fn resolve(&self, family: Sections) -> serde_json::Value {
        let about = (self.about != About::default()).then_some(&self.about);
        let mut scenario = json!({"format": FORMAT, "about": about, "seed": self.seed, "runs": self.runs, "stop": self.stop});
        for (key, section) in family {
            scenario[key] = section;
        }
        if !self.conditions.are_none() {
            scenario["conditions"] = json!(self.conditions);
        }
        self.timeline.write_to(&mut scenario);
        for (name, window) in &self.windows {
            scenario["measure"][name] = json!(window);
        }
        scenario["series"] = json!(Series { every: Some(self.bin) });
        scenario
    }

    /// The schema of each of [`Self::SECTIONS`].
    pub fn schemas(generator: &mut SchemaGenerator) -> Sections {
        let schemas = [
            json_schema!({"const": FORMAT, "description": "The version of the scenario format."}),
            generator.subschema_for::<About>(),
            json_schema!({"type": "integer", "minimum": 0, "description": "The random seed."}),
            json_schema!({"type": "integer", "minimum": 1, "description": "Independent runs."}),
            generator.subschema_for::<Stop>(),
            generator.subschema_for::<Conditions>(),
            generator.subschema_for::<Vec<EntrySettings>>(),
            generator.subschema_for::<std::collections::BTreeMap<String, Window>>(),
            generator.subschema_for::<Series>(),
        ];
        Self::SECTIONS.iter().map(|key| key.to_string()).zip(schemas.map(Into::into)).collect()
    }

    /// The schema of a changeable setting that is given as a CSV series.
    pub fn series_file_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
        generator.subschema_for::<crate::series_file::SeriesFile>()
    }
}

fn read_stop(tree: &Value) -> Result<Stop> {
    let stop: Stop = tree.parse_at("stop")?;
    let time = stop.time.map(|time| time.0.nanos());
    let limits = [("time", time), ("blocks", stop.blocks), ("transactions", stop.transactions)];
    if limits.iter().all(|(_, limit)| limit.is_none()) {
        let fix = "add one, such as `stop: {time: 7d}` or `stop: {blocks: 1000}`";
        return Err(tree.error_at("stop", format!("there is no stop condition; {fix}")));
    }
    match limits.iter().find(|(_, limit)| *limit == Some(0)) {
        Some((key, _)) => Err(tree.error_at(&format!("stop.{key}"), "must be above zero")),
        None => Ok(stop),
    }
}

fn read_windows(tree: &Value) -> Result<Vec<(String, Window)>> {
    let Some(measure) = tree.get("measure") else { return Ok(Vec::new()) };
    let entries = measure.expect_entries().map_err(|error| error.under("measure"))?;
    if let Some(extra) = entries.get(MAX_WINDOWS) {
        return Err(extra
            .place
            .error(format!("`measure` passes the limit of {MAX_WINDOWS} windows")));
    }
    let read = |entry: &chainsim_settings::Entry| {
        let window: Window = entry.value.parse()?;
        if entry.key.is_empty() || window.is_backwards() {
            return Err(entry.place.error("a window needs a name, and must end after it starts"));
        }
        Ok((entry.key.clone(), window))
    };
    let locate = |entry| read(entry).map_err(|error| error.under(&entry.key).under("measure"));
    entries.iter().map(locate).collect()
}

fn read_bin(tree: &Value, stop: Stop) -> Result<Moment> {
    let Some(bin) = tree.parse_at::<Series>("series")?.every else { return Ok(usual_bin(stop)) };
    let length = if bin.is_time() { stop.time.map(|time| time.0.nanos()) } else { stop.blocks };
    if bin.ticks() == 0 || length.unwrap_or(0) / bin.ticks() > MAX_BINS as u64 {
        let limit = format!("must be above zero, and give at most {MAX_BINS} bins");
        return Err(tree.error_at("series.every", limit));
    }
    Ok(bin)
}

/// A round width that gives at most the usual number of bins.
fn usual_bin(stop: Stop) -> Moment {
    let round = |least: u64| {
        let decade = 10u64.pow(least.max(1).ilog10());
        [1, 2, 5, 10].map(|step| step * decade).into_iter().find(|&x| x >= least).unwrap_or(least)
    };
    let Some(time) = stop.time else {
        return Moment::Height(round(stop.blocks.unwrap_or(USUAL_BINS).div_ceil(USUAL_BINS)));
    };
    let least = time.0.nanos().div_ceil(USUAL_BINS);
    let units = [86_400, 3_600, 60].map(|secs| Span::from_secs(secs).nanos());
    let unit = units.into_iter().find(|unit| least > unit / 2).unwrap_or(1);
    Moment::Time(Duration(Span::from_nanos(round(least.div_ceil(unit)) * unit)))
}
