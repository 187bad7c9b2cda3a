//! The laws that every family obeys, checked on drawn scenarios.
//!
//! A [`Subject`] says how to draw the scenarios of one family, and `checks` holds the laws.
//! `CHAINSIM_CASES=0..2000` is the long mode, and `CHAINSIM_FAMILY` picks one family.

mod checks;
mod outsider;
mod subjects;

use chainsim::engine::{Rng, Seed};

use crate::*;
pub(crate) use outsider::Beacon;

/// How to draw the scenarios of one family. Each is YAML in flow style without its outer braces,
/// and with no `seed`, `runs`, `stop` or `timeline`.
#[derive(Clone, Copy)]
struct Subject {
    family: &'static str,
    varied: fn(&mut Rng) -> Varied,
    symmetric: fn(&mut Rng) -> Symmetric,
    calm: fn(&mut Rng) -> Calm,
}

/// A small scenario that mixes the family's settings.
struct Varied {
    text: String,
    seconds: u64,
    /// At least three.
    nodes: Vec<String>,
    /// Each path that the timeline may set, with its present value and another.
    changes: Vec<[String; 3]>,
    /// The same scenario with all weights multiplied, and times in other units.
    in_other_units: String,
    /// The figure that counts all transactions, and those that it is the sum of.
    balance: Option<(&'static str, &'static [&'static str])>,
    _files: Option<tempfile::TempDir>,
}

/// A scenario in which some nodes differ in nothing but their names.
struct Symmetric {
    text: String,
    seconds: u64,
    runs: u32,
    like_nodes: Vec<String>,
    /// The figure of a node that must agree.
    figure: &'static str,
    /// What like nodes may differ by without any chance, as when the stop cuts a rotation short.
    slack: f64,
}

/// Equal nodes called `node-0` and so on, with a load that is far below what they can confirm.
struct Calm {
    /// All but `nodes`.
    text: String,
    seconds: u64,
    nodes: u64,
    /// How many may fail.
    tolerated: u64,
    can_join: bool,
    can_be_silent: bool,
    /// The fewest blocks that the protocol's paper allows, by the number of failed nodes.
    least_blocks: Box<dyn Fn(u64) -> f64>,
}

/// Where a law broke, with the scenarios that show it.
type Verdict = Result<(), String>;

fn check(law: &str, check: fn(&Subject, &mut Rng) -> Verdict) {
    let chosen = std::env::var("CHAINSIM_FAMILY").ok();
    let mut failures = Vec::new();
    for family in registry().families().map(|family| family.outline().name) {
        let subject = subjects::ALL.iter().find(|subject| subject.family == family);
        let subject = subject.unwrap_or_else(|| panic!("`{family}` has no subject in `laws`"));
        if chosen.as_deref().is_some_and(|chosen| chosen != family) {
            continue;
        }
        let verdict = |seed| {
            let rng = &mut Seed::new(seed, 0).stream(law, 0);
            // Every other seed draws the sections that all families share.
            let world =
                subjects::WORLDS.iter().find(|world| world.family == family && seed % 2 == 1);
            check(world.unwrap_or(subject), rng).err().map(|cause| (seed, cause))
        };
        let broken: Vec<_> = seeds(0..20).filter_map(verdict).collect();
        if let Some((_, cause)) = broken.first() {
            let seeds: Vec<_> = broken.iter().map(|(seed, _)| seed).collect();
            failures.push(format!("{family} breaks it with seeds {seeds:?}. The first: {cause}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

macro_rules! laws {
    ($($law:ident),* $(,)?) => {
        $(#[test]
        fn $law() {
            check(stringify!($law), checks::$law);
        })*
    };
}

laws![
    the_future_does_not_act_on_the_past,
    nothing_changed_is_no_change,
    names_do_not_matter,
    looking_changes_nothing,
    units_do_not_matter,
    things_add_up,
    the_dead_do_not_count,
    bounds_hold,
    nothing_carries_more_than_it_can,
    what_is_tolerated_is_survived,
];
