//! Figures, rules and fork choices from outside the crates.

use chainsim::engine::Time;
use chainsim::pow::{Ancestry, BlockId, DifficultyRule, Event, ForkChoice, Pow, View};
use chainsim::{Error, Figures, Observer, Registry};

use crate::*;

const BASE: &str =
    "{runs: 4, stop: {blocks: 3000}, nodes: 3, network: {latency: 60s}, protocol: {pow: {}}}";

struct Counter(&'static str, u64);

impl Observer for Counter {
    type Event = Event;

    fn kinds(&self) -> &[&str] {
        &["BlockMined"]
    }

    fn observe(&mut self, _: Time, _: &Event) {
        self.1 += 1;
    }

    fn finish(&mut self, figures: &mut Figures) {
        figures.count(self.0, self.1);
    }
}

#[test]
fn a_users_figure_gets_an_interval() {
    let counted = |name| study(&scenario(BASE)).observe(move |_| Counter(name, 0)).unwrap().run();
    let metrics = counted("mined").unwrap().summary.metrics;
    assert!(metrics["mined"].ci95.is_some());
    assert_eq!(metrics["mined"], metrics["total_blocks"]);
    assert!(counted("stale_rate").unwrap_err().to_string().contains("already a figure"));
    let slip = study(&scenario(BASE)).events::<Event>(0, &["BlockMind"]).unwrap_err();
    assert!(slip.to_string().contains("did you mean `BlockMined`"));
}

#[test]
fn events_in_memory_are_those_of_the_trace() {
    let one = with(scenario(BASE), &[("runs", "1")]);
    let trace = shortcuts::files(study(&one)).remove("trace").unwrap();
    let lines: Vec<serde_json::Value> =
        trace.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let events = study(&one).events::<Event>(0, &[]).unwrap();
    assert_eq!((lines.len(), &lines[0]["format"]), (events.len() + 2, &1.into()));
    for (line, (time, event)) in lines[1..].iter().zip(events) {
        assert_eq!(*line, serde_json::json!({"run": 0, "time_s": time.secs(), "message": event}));
    }
}

/// Every block is `factor` times as hard as the one 1000 before it.
#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Echo {
    factor: f64,
}

impl DifficultyRule for Echo {
    fn lookback(&self) -> u64 {
        999
    }

    fn next(&self, chain: &Ancestry<'_>) -> f64 {
        chain.back(999).map_or(chain.tip().difficulty, |old| old.difficulty * self.factor)
    }
}

/// The longest chain, but the last seen wins a tie.
struct LastSeen;

impl ForkChoice for LastSeen {
    fn choose(&self, view: &View<'_>, tip: BlockId, arrived: BlockId) -> BlockId {
        if view.header(arrived).height >= view.header(tip).height { arrived } else { tip }
    }
}

fn extended(overrides: &[(&str, &str)]) -> Result<Study, Error> {
    let pow = Pow::default()
        .with_difficulty_rule("echo", |echo: Echo, _| Ok(echo))
        .with_difficulty_rule("broken", |(), _| Ok(Echo { factor: f64::NAN }))
        .with_fork_choice("last-seen", |(), _| Ok(LastSeen));
    Study::with_registry(&with(scenario(BASE), overrides), &Registry::default().with(pow))
}

#[test]
fn an_outside_difficulty_rule_sees_its_declared_history() {
    let study = extended(&[("protocol.pow.difficulty.echo.factor", "2")]).unwrap();
    assert_eq!(mean(&study.run().unwrap().summary, "final_difficulty"), 1800.0 * 8.0);
}

#[test]
fn an_outside_fork_choice_is_used() {
    let switches_at_equal_height = |choice| {
        let study = extended(&[("protocol.pow.fork-choice", choice)]).unwrap();
        let mut heights = std::collections::HashMap::new();
        let is_level = |(_, event): &(Time, Event)| match event {
            Event::TipChanged { node, height, .. }
            | Event::BlockMined { miner: node, height, .. } => {
                heights.insert(node.clone(), *height) == Some(*height)
            }
            _ => false,
        };
        study.events(0, &[]).unwrap().into_iter().filter(is_level).count()
    };
    assert_eq!(switches_at_equal_height("longest"), 0);
    assert!(switches_at_equal_height("last-seen") > 100);
}

#[test]
fn a_rule_that_fails_is_reported_with_its_run() {
    let error = extended(&[("protocol.pow.difficulty", "broken")]).unwrap().run().unwrap_err();
    assert!(
        matches!(&error, Error::Run { message, .. } if message.contains("not a number")),
        "{error}"
    );
}
