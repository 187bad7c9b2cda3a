//! What a report shows of a single run: a replay, the messages of a height, and marks.

use chainsim_engine::{NodeId, Time};

use crate::Fault;

const MAX_STEPS: usize = 20_000;
const MAX_MARKS: usize = 200;

/// The part of a run to look at closely.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Focus {
    /// The first instant of the replay.
    pub from: Time,
    /// Its last instant.
    pub to: Time,
    /// The height whose messages to keep. By default, the one that went worst.
    pub height: Option<u64>,
}

impl Default for Focus {
    fn default() -> Self {
        Self { from: Time::ZERO, to: Time::NEVER, height: None }
    }
}

/// A node made an item, or got it from another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// When.
    pub time: Time,
    /// The node.
    pub node: NodeId,
    /// Whom it came from; none if the node made it.
    pub from: Option<NodeId>,
    /// Its kind, which decides its colour.
    pub kind: &'static str,
    /// Its name, the same in all its steps.
    pub item: String,
}

impl Step {
    /// A step of an item.
    pub fn new(
        time: Time,
        node: NodeId,
        from: Option<NodeId>,
        kind: &'static str,
        item: impl ToString,
    ) -> Self {
        Self { time, node, from, kind, item: item.to_string() }
    }
}

/// The steps of a window, until there are too many. By default it takes none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Replay {
    steps: Vec<Step>,
    from: Time,
    before: Time,
}

impl Replay {
    /// An empty replay of the focus, if there is one.
    pub fn new(focus: Option<Focus>) -> Self {
        let after = |focus: Focus| focus.to + chainsim_engine::Span::NANOSECOND;
        let (from, before) = focus.map(|focus| (focus.from, after(focus))).unzip();
        Self {
            steps: Vec::new(),
            from: from.unwrap_or_default(),
            before: before.unwrap_or_default(),
        }
    }

    /// Whether it takes a step at that time.
    #[inline(always)]
    pub fn wants(&self, now: Time) -> bool {
        now < self.before && now >= self.from
    }

    /// Whether it takes no step from that time on.
    pub fn is_over(&self, now: Time) -> bool {
        now >= self.before
    }

    /// Adds a step that it [`wants`](Self::wants).
    pub fn add(&mut self, step: Step) {
        self.steps.push(step);
        if self.is_full() {
            self.before = Time::ZERO;
        }
    }

    /// The first instant of its window.
    pub fn start(&self) -> Time {
        self.from
    }

    /// Whether it has no step of that time or later, for lack of room or as its window is over.
    pub fn has_ended_before(&self, time: Time) -> bool {
        if self.is_full() { self.steps[MAX_STEPS - 1].time < time } else { self.is_over(time) }
    }

    /// Whether it has every step of a stretch or, if it is full, a good part of them.
    pub fn shows(&self, [from, to]: [Time; 2]) -> bool {
        let has_room = |step: &Step| step.time >= from;
        let reaches = !self.is_full()
            || self.steps[MAX_STEPS - 1].time >= to
            || has_room(&self.steps[MAX_STEPS / 4]);
        self.from <= from && reaches
    }

    /// Whether its window was cut short for lack of room.
    pub fn is_full(&self) -> bool {
        self.steps.len() >= MAX_STEPS
    }

    /// Its steps, in order.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }
}

/// Something that changed the course of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mark {
    /// When.
    pub time: Time,
    /// The height then.
    pub height: u64,
    /// What, in a few words.
    pub text: String,
    /// Whether chance has brought it about, so that other runs do not have it.
    pub is_by_chance: bool,
}

/// The first marks of a run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marks([Vec<Mark>; 2]);

impl Marks {
    /// Adds a mark, if there is room.
    pub fn add(&mut self, time: Time, height: u64, text: impl FnOnce() -> String) {
        self.push(|| Mark { time, height, text: text(), is_by_chance: false }, false);
    }

    /// The same for what chance has brought about. Those have room of their own.
    pub fn add_by_chance(&mut self, time: Time, height: u64, text: impl FnOnce() -> String) {
        self.push(|| Mark { time, height, text: text(), is_by_chance: true }, true);
    }

    fn push(&mut self, mark: impl FnOnce() -> Mark, is_by_chance: bool) {
        let own = &mut self.0[usize::from(is_by_chance)];
        own.extend((own.len() < MAX_MARKS).then(mark));
    }

    /// The marks, with those of chance last.
    pub fn iter(&self) -> impl Iterator<Item = &Mark> {
        self.0.iter().flatten()
    }
}

/// A place in the picture of a DAG.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DagCell {
    /// Its round.
    pub round: u32,
    /// Its author.
    pub node: NodeId,
    /// The authors whose blocks of the round before it cites. None if no block was made.
    pub parents: Option<Vec<NodeId>>,
    /// For a leader: how its slot was decided.
    pub verdict: Option<&'static str>,
}

/// What a replay should open at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trouble {
    /// Words that can follow "It opens at".
    pub what: &'static str,
    /// When it begins, and when it is over.
    pub stretch: [Time; 2],
}

/// A close look at one run. A report shows that of the first run with the greatest `concern`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scene {
    /// 0 if all went well.
    pub concern: u8,
    /// The replay.
    pub replay: Replay,
    /// A stall, or a breach of safety.
    pub trouble: Option<Trouble>,
    /// The first faults that took effect. The runner fills them in.
    pub faults: Vec<(Time, Fault)>,
    /// The messages of a height are those of the nodes whose ids are multiples of this.
    pub line_every: u32,
    /// A height, and its messages.
    pub sequence: Option<(u64, Vec<Step>)>,
    /// Some rounds of a DAG.
    pub dag: Vec<DagCell>,
    /// What the model itself marks.
    pub marks: Marks,
    /// The entries of the timeline that fired. The driver fills it in.
    pub timeline: Marks,
    /// Where to draw each node; empty if they have no places.
    pub locations: Vec<Option<[f64; 2]>>,
}
