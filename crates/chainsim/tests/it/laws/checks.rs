//! The laws. Each draws a scenario, changes it in a way that must not matter, and compares.

use std::num::NonZero;
use std::sync::Arc;

use chainsim::Estimates;
use chainsim::model::Scale;

use super::*;

/// What a statistical comparison allows, in standard errors. The long mode makes tens of
/// thousands of them, with as few as 20 runs each.
const STANDARD_ERRORS: f64 = 4.5;
/// Runs of a calm scenario.
const CALM_RUNS: u32 = 4;

/// A whole scenario.
#[derive(Clone)]
struct Case {
    text: String,
    seed: u64,
    runs: u32,
    stop_ms: u64,
    timeline: Vec<String>,
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { text, seed, runs, stop_ms, timeline } = self;
        let timeline = timeline.join(", ");
        let plan = format!("seed: {seed}, runs: {runs}, stop: {{time: {stop_ms}ms}}");
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        write!(f, "{{{plan}, {text}, timeline: [{timeline}]}}")
    }
}

impl Case {
    fn new(text: &str, seconds: u64, runs: u32, rng: &mut Rng) -> Self {
        let (seed, stop_ms) = (rng.below(1 << 32), seconds * 1000);
        Self { text: text.into(), seed, runs, stop_ms, timeline: Vec::new() }
    }

    /// Half of them have faults, which are all over before the run is half done.
    fn varied(varied: &Varied, rng: &mut Rng) -> Self {
        let mut case = Self::new(&varied.text, varied.seconds, 1, rng);
        if rng.chance(0.5) {
            for _ in 0..1 + rng.below(3) {
                case = case.with(rng.below(case.stop_ms * 2 / 5), fault(varied, rng));
            }
            case = case.with(case.stop_ms * 2 / 5, "heal: all, recover: all");
        }
        case
    }

    fn calm(calm: &Calm, rng: &mut Rng) -> Self {
        Self::new(&format!("nodes: {}, {}", calm.nodes, calm.text), calm.seconds, CALM_RUNS, rng)
    }

    fn with(&self, at_ms: u64, action: impl std::fmt::Display) -> Self {
        let mut case = self.clone();
        case.timeline.push(format!("{{at: {at_ms}ms, {action}}}"));
        case
    }

    fn and(&self, sections: &str) -> Self {
        Self { text: format!("{}, {sections}", self.text), ..self.clone() }
    }

    /// With three windows that tile the run.
    fn tiled(&self, rng: &mut Rng) -> Self {
        let first = 1 + rng.below(self.stop_ms / 2);
        let second = first + 1 + rng.below(self.stop_ms / 3);
        self.and(&format!(
            "measure: {{a: {{to: {first}ms}}, b: {{from: {first}ms, to: {second}ms}}, c: {{from: {second}ms}}}}"
        ))
    }

    fn study(&self) -> Study {
        let study = Study::with_registry(&scenario(&self.to_string()), &registry());
        study.unwrap_or_else(|error| panic!("{error}\n{self}")).threads(NonZero::<usize>::MIN)
    }

    fn summary_of(&self, study: Study) -> Summary {
        study.run().unwrap_or_else(|error| panic!("{error}\n{self}")).summary
    }

    fn run(&self) -> Summary {
        self.summary_of(self.study())
    }

    fn events_before(&self, ms: u64) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("trace");
        self.summary_of(self.study().trace_to(&file));
        let time = |line: &str| -> f64 {
            line.split_once("\"time_s\":").unwrap().1.split(',').next().unwrap().parse().unwrap()
        };
        let is_wanted = |line: &&str| time(line) < ms as f64 / 1e3 && !line.contains("RunEnded");
        let trace = std::fs::read_to_string(file).unwrap();
        trace.lines().filter(is_wanted).map(str::to_owned).collect()
    }

    fn require(&self, holds: bool, cause: impl FnOnce() -> String) -> Verdict {
        if holds { Ok(()) } else { Err(format!("{}, in\n{self}", cause())) }
    }

    /// Every figure of `expected`, its nodes' too, is the same in `found`, which is this case's.
    fn require_same(&self, expected: &Summary, found: &Summary, skipped: &[&str]) -> Verdict {
        let nodes =
            expected.nodes.iter().map(|(name, figures)| (&**name, figures, &found.nodes[name]));
        for (part, expected, found) in
            nodes.chain([("the run", &expected.metrics, &found.metrics)]).rev()
        {
            for (name, expected) in expected
                .iter()
                .filter(|(name, _)| !skipped.iter().any(|start| name.starts_with(start)))
            {
                let (expected, found) =
                    (expected.mean, found.get(name).and_then(|found| found.mean));
                // Other units may round a deadline to the next nanosecond.
                let is_close = expected.zip(found).is_some_and(|(one, other)| {
                    !skipped.is_empty() && (one - other).abs() <= 1e-7 * one.abs()
                });
                self.require(expected == found || is_close, || {
                    format!("{name} of {part} is {found:?}, not {expected:?}")
                })?;
            }
        }
        Ok(())
    }
}

/// Two different nodes.
fn pair<'a>(nodes: &'a [String], rng: &mut Rng) -> (&'a str, &'a str) {
    let count = nodes.len() as u64;
    let one = rng.below(count);
    (&nodes[one as usize], &nodes[((one + 1 + rng.below(count - 1)) % count) as usize])
}

fn fault(varied: &Varied, rng: &mut Rng) -> String {
    let (one, other) = pair(&varied.nodes, rng);
    match rng.below(5) {
        0 => format!("crash: {one}"),
        1 => format!("partition: [[{one}, {other}]]"),
        2 => format!("cut: {{from: {one}, to: {other}}}"),
        3 => format!("delay: {{from: {one}, to: all, by: {}ms}}", varied.seconds * 20),
        _ => format!("drop: {{to: {one}, share: 0.3}}"),
    }
}

fn fault_or_change(varied: &Varied, rng: &mut Rng) -> String {
    let [path, _, other] = &varied.changes[rng.below(varied.changes.len() as u64) as usize];
    if rng.chance(0.5) { format!("set: {{{path}: {other}}}") } else { fault(varied, rng) }
}

pub(super) fn the_future_does_not_act_on_the_past(subject: &Subject, rng: &mut Rng) -> Verdict {
    let varied = (subject.varied)(rng);
    let case = Case::varied(&varied, rng);
    let sets = varied.changes.iter().map(|[path, _, other]| format!("{path}: {other}"));
    let all = format!("set: {{{}}}, {}", sets.collect::<Vec<_>>().join(", "), fault(&varied, rng));
    let after_the_stop = case.with(case.stop_ms + 1 + rng.below(case.stop_ms), all);
    after_the_stop.require_same(&case.run(), &after_the_stop.run(), &[])?;
    let at = case.stop_ms / 4 + rng.below(case.stop_ms * 3 / 4);
    let (past, action) = (case.events_before(at), fault_or_change(&varied, rng));
    for changed in [case.with(at, &action), Case { stop_ms: at, ..case.clone() }] {
        let found = changed.events_before(at);
        changed.require(found == past, || {
            let differing = past.iter().zip(&found).find(|(one, other)| one != other);
            format!("{} events before {at} ms became {}: {differing:#?}", past.len(), found.len())
        })?;
    }
    Ok(())
}

pub(super) fn nothing_changed_is_no_change(subject: &Subject, rng: &mut Rng) -> Verdict {
    let varied = (subject.varied)(rng);
    let case = Case::varied(&varied, rng);
    let (expected, (one, other)) = (case.run(), pair(&varied.nodes, rng));
    let faults = [
        "heal: all".to_owned(),
        format!("restore: {{from: {one}, to: {other}, both-ways: true}}"),
        format!("recover: {one}"),
        format!("delay: {{from: {one}, to: all, by: 0s}}"),
        format!("drop: {{to: {one}, share: 0}}"),
    ];
    let sets =
        varied.changes.iter().map(|[path, present, _]| format!("set: {{{path}: {present}}}"));
    let mut actions: Vec<String> = faults.into_iter().chain(sets).collect();
    rng.shuffle(&mut actions);
    for action in &actions[..4] {
        let whole_from = if case.timeline.is_empty() { 0 } else { case.stop_ms / 2 };
        let at = whole_from + rng.below(case.stop_ms / 4);
        let every = 1 + case.stop_ms / (5 + rng.below(50));
        let changed = case.with(at, format!("every: {every}ms, {action}"));
        changed.require_same(&expected, &changed.run(), &[])?;
    }
    Ok(())
}

/// Whether two means agree, if they are independent or trade off against each other.
fn agree(one: &Estimate, other: &Estimate, runs: u32, slack: f64) -> bool {
    let error = (one.sd.unwrap() + other.sd.unwrap()) / f64::from(runs).sqrt();
    (one.mean.unwrap() - other.mean.unwrap()).abs() <= STANDARD_ERRORS * error + slack
}

pub(super) fn names_do_not_matter(subject: &Subject, rng: &mut Rng) -> Verdict {
    let Symmetric { text, seconds, runs, like_nodes, figure, slack } = (subject.symmetric)(rng);
    let case = Case::new(&text, seconds, runs, rng);
    let nodes = case.run().nodes;
    let first = &nodes[&like_nodes[0]][figure];
    for name in &like_nodes[1..] {
        let found = &nodes[name][figure];
        case.require(agree(first, found, runs, slack), || {
            format!("{figure} is {first:?} for the first node, and {found:?} for {name}")
        })?;
    }
    let calm = (subject.calm)(rng);
    let case = Case::calm(&calm, rng);
    let other = case.with(0, format!("crash: node-{}", 1 + rng.below(calm.nodes - 1)));
    let blocks = |case: &Case| case.run().metrics["main_blocks"];
    let (expected, found) = (blocks(&case.with(0, "crash: node-0")), blocks(&other));
    // The stop cuts one rotation short, and four runs can be alike by chance.
    let slack = calm.nodes as f64 + expected.mean.unwrap().sqrt();
    other.require(agree(&expected, &found, CALM_RUNS, slack), || {
        format!("main_blocks is {found:?}, and {expected:?} if the first node crashes")
    })
}

pub(super) fn looking_changes_nothing(subject: &Subject, rng: &mut Rng) -> Verdict {
    let varied = (subject.varied)(rng);
    let case = Case::varied(&varied, rng);
    let case = case.with(rng.below(case.stop_ms), fault_or_change(&varied, rng));
    let series = one_of(&["{blocks: 3}", "7s"], rng);
    let watched = case.tiled(rng).and(&format!("series: {{every: {series}}}"));
    let folder = tempfile::tempdir().unwrap();
    let study = watched.study().tables_only().save_to(folder.path().join("results"));
    let study = study.threads(NonZero::new(2).unwrap()).gauged(Arc::default(), true);
    let found = watched.summary_of(study.trace_to(folder.path().join("trace")));
    watched.require_same(&case.run(), &found, &[])
}

pub(super) fn units_do_not_matter(subject: &Subject, rng: &mut Rng) -> Verdict {
    let varied = (subject.varied)(rng);
    let case = Case::varied(&varied, rng);
    let other = Case { text: varied.in_other_units.clone(), ..case.clone() };
    // These are in the unit of the weights.
    other.require_same(
        &case.run(),
        &other.run(),
        &["final_difficulty", "final_hash_rate_hs", "vote_weight", "quorum_weight"],
    )
}

pub(super) fn things_add_up(subject: &Subject, rng: &mut Rng) -> Verdict {
    let varied = (subject.varied)(rng);
    let case = Case::varied(&varied, rng);
    let case = case.with(rng.below(case.stop_ms), fault_or_change(&varied, rng)).tiled(rng);
    let summary = case.run();
    let require_sum = |name: &str, whole: f64, parts: Vec<f64>| {
        let is_sum = (whole - parts.iter().sum::<f64>()).abs() <= 1e-9 * whole;
        case.require(is_sum, || format!("{name} is {whole}, and its parts are {parts:?}"))
    };
    if let Some((whole, parts)) = varied.balance {
        let value = |name: &&str| summary.metrics.get(*name).and_then(|figure| figure.mean);
        require_sum(
            whole,
            value(&whole).unwrap_or(f64::NAN),
            parts.iter().filter_map(value).collect(),
        )?;
    }
    let registry = registry();
    let family =
        registry.families().find(|family| family.outline().name == subject.family).unwrap();
    let counts =
        family.outline().figures.into_iter().filter(|figure| figure.scale() == Scale::Count);
    for name in counts.map(|figure| figure.name).chain(["simulated_s"]) {
        let values = summary.windows.values().filter_map(|window| window.get(name)?.mean);
        let parts: Vec<f64> = values.collect();
        if !parts.is_empty() && name != "deepest_reorg" && !name.starts_with("had_") {
            require_sum(name, mean(&summary, name), parts)?;
        }
    }
    Ok(())
}

pub(super) fn the_dead_do_not_count(subject: &Subject, rng: &mut Rng) -> Verdict {
    let calm = (subject.calm)(rng);
    let case = Case::calm(&calm, rng);
    let whole = case.run();
    let at = rng.below(case.stop_ms * 4 / 5);
    let crashed = case.with(at, format!("crash: node-{}", rng.below(calm.nodes)));
    let joined =
        calm.can_join.then(|| case.with(at, format!("set: {{nodes: {}}}", calm.nodes + 1)));
    for (changed, is_joiner) in
        [(crashed, false)].into_iter().chain(joined.map(|case| (case, true)))
    {
        let found = changed.run();
        let [was, is] = [&whole, &found].map(|summary| mean(summary, "throughput_tps"));
        // A run's last transactions are still on their way, and more of them with a node down.
        changed
            .require((is - was).abs() <= 0.05 * was, || format!("throughput {was} became {is}"))?;
        if is_joiner {
            // A voter that still syncs slows the chain itself, as a crashed one does.
            let founders = found.nodes.get("node-0").and_then(|node| node.get("latency_s")?.mean);
            let (was, is) =
                (founders.unwrap_or(mean(&whole, "latency_s")), mean(&found, "latency_s"));
            changed.require(is <= 1.5 * was, || format!("latency {was} became {is}"))?;
        }
    }
    Ok(())
}

pub(super) fn bounds_hold(subject: &Subject, rng: &mut Rng) -> Verdict {
    let varied = (subject.varied)(rng);
    let case = Case { runs: 2, ..Case::varied(&varied, rng) }.tiled(rng);
    let summary = case.run();
    let parts = summary.windows.values().chain(summary.nodes.values()).chain([&summary.metrics]);
    for (name, estimate) in parts.flat_map(Estimates::iter) {
        let Some([low, high]) = estimate.ci95 else { continue };
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        // Only coins can be lost.
        let is_signed = name == "balance" || name.starts_with("reward") || name == "income_mean";
        // A window may receive what was sent before it.
        let is_share = ends_in(&["_share", "_rate", "_gini"]) && !ends_in(&["_received_share"]);
        let most = if is_share { 1.0 } else { f64::INFINITY };
        let is_event = ends_in(&["_rate", "_blocks", "_txs", "_tps", "violations", "main_share"]);
        let holds = (is_signed || 0.0 <= low && high <= most) && (high > 0.0 || !is_event);
        case.require(holds, || format!("{name} is {estimate:?}"))?;
    }
    Ok(())
}

pub(super) fn nothing_carries_more_than_it_can(subject: &Subject, rng: &mut Rng) -> Verdict {
    let Some(world) = subjects::WORLDS.iter().find(|world| world.family == subject.family) else {
        return Ok(());
    };
    let varied = (world.varied)(rng);
    let [up, down] = [(); 2].map(|()| 2000 << rng.below(6));
    let limits =
        format!("network.nodes.all.uplink: {up} B/s, network.nodes.all.downlink: {down} B/s");
    let mut case = Case::varied(&varied, rng);
    case.timeline.insert(0, format!("{{at: 0s, set: {{{limits}}}}}"));
    let (summary, secs) = (case.run(), varied.seconds as f64);
    let [sent, received] = ["upload_bytes", "download_bytes"].map(|name| mean(&summary, name));
    for (name, figures) in &summary.nodes {
        let value = |figure: &str| figures.get(figure).and_then(|found| found.mean).unwrap_or(0.0);
        let shares = ["uplink_utilisation", "downlink_utilisation", "cpu_utilisation"].map(value);
        let holds = value("upload_bytes") <= f64::from(up) * secs * (1.0 + 1e-6)
            && value("download_bytes") <= f64::from(down) * secs * (1.0 + 1e-6)
            && shares.iter().all(|&share| share <= 1.0);
        case.require(holds, || format!("{name} has {figures:?}"))?;
    }
    case.require(sent > 0.0 && received <= sent, || format!("{received} of {sent} bytes arrived"))
}

pub(super) fn what_is_tolerated_is_survived(subject: &Subject, rng: &mut Rng) -> Verdict {
    let calm = (subject.calm)(rng);
    let count = if rng.chance(0.7) { calm.tolerated } else { 1 + rng.below(calm.tolerated) };
    let mut places: Vec<u64> = (0..calm.nodes).collect();
    rng.shuffle(&mut places);
    let failed = &places[..count as usize];
    let case = Case::calm(&calm, rng);
    let names: Vec<String> = failed.iter().map(|place| format!("node-{place}")).collect();
    let crashed = case.with(0, format!("crash: [{}]", names.join(", ")));
    let blocks = |case: &Case| {
        let summary = case.run();
        let violations = summary.metrics.get("safety_violations").and_then(|found| found.mean);
        case.require(violations.unwrap_or(0.0) == 0.0, || "safety was violated".into())?;
        let (found, least) = (mean(&summary, "main_blocks"), (calm.least_blocks)(count));
        case.require(found >= least, || format!("{found} blocks are fewer than {least}"))?;
        Ok::<f64, String>(found)
    };
    let if_crashed = blocks(&crashed)?;
    if !calm.can_be_silent {
        return Ok(());
    }
    let node = |place: u64| {
        format!("n{place}: {{{}}}", if failed.contains(&place) { "behaviour: silent" } else { "" })
    };
    let nodes = (0..calm.nodes).map(node).collect::<Vec<_>>().join(", ");
    let silent = Case { text: format!("nodes: {{{nodes}}}, {}", calm.text), ..case };
    let if_silent = blocks(&silent)?;
    silent.require((if_silent - if_crashed).abs() <= 0.05 * if_crashed, || {
        format!("silent nodes leave {if_silent} blocks, and crashed ones {if_crashed}")
    })
}
