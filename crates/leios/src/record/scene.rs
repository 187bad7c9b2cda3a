//! What a report shows of a run: its replay, and how long items took.

use std::ops::Range;

use chainsim_node::engine::{NodeId, Span, Time};
use chainsim_node::model::{Delays, Focus, Histogram, Measurements, Replay, Step};

use super::Recorder;
use super::events::Head;
use super::labels::{KINDS, PREFIXES};
use crate::store::{BundleId, Kind, Store, TxId};

/// How many transactions, and how many bundles of votes, a replay follows.
const SAMPLE: u32 = 3;
/// The Δ that Cardano's parameters for Praos assume.
const PRAOS_DELTA: Span = Span::from_secs(5);

pub(super) struct Camera {
    replay: Replay,
    /// From the making of an EB until another node has validated it.
    pub(super) eb_validations: Histogram,
    /// By kind. The numerous kinds start empty, and are set by their first item in the window.
    followed: [Range<u32>; KINDS],
}

impl Camera {
    pub(super) fn new(focus: Option<Focus>) -> Self {
        let is_all = |kind| focus.is_some() && !matches!(kind, Kind::Tx | Kind::Vote);
        let followed = Kind::ALL.map(|kind| 0..if is_all(kind) { u32::MAX } else { 0 });
        Self { replay: Replay::new(focus), eb_validations: Histogram::default(), followed }
    }

    #[inline(always)]
    pub(super) fn follows(&self, kind: Kind, id: u32) -> bool {
        self.followed[kind as usize].contains(&id)
    }

    /// The transactions that it may follow from now on.
    pub(super) fn txs_from(&self, now: Time) -> Range<u32> {
        match &self.followed[Kind::Tx as usize] {
            _ if self.replay.is_over(now) => 0..0,
            chosen if chosen.is_empty() => 0..u32::MAX,
            chosen => chosen.clone(),
        }
    }

    pub(super) fn choose(&mut self, now: Time, kind: Kind, id: u32) {
        if self.followed[kind as usize].is_empty() && self.replay.wants(now) {
            self.followed[kind as usize] = id..id + SAMPLE;
        }
    }
}

impl Recorder<'_> {
    #[cold]
    pub(super) fn film(
        &mut self,
        now: Time,
        (node, from): (NodeId, Option<NodeId>),
        kind: Kind,
        id: u32,
        store: &Store,
    ) {
        if self.camera.replay.wants(now) {
            let name = |id| Head::of(kind, id, store, &self.topology.roster).id.to_string();
            let item = match kind {
                Kind::Tx => store[TxId(id)].number.to_string(),
                Kind::Vote => name(store[BundleId(id)].namesake.0),
                _ => name(id),
            };
            self.camera.replay.add(Step::new(now, node, from, PREFIXES[kind as usize], item));
        }
    }

    pub(super) fn add_scene(self, measured: &mut Measurements) {
        let (parameters, whole) = (self.parameters, self.tallies.periods.whole());
        let deadline = |kind| match (kind, parameters.variant.is_linear()) {
            (Kind::Tx, _) => None,
            (Kind::Rb, _) => Some(PRAOS_DELTA),
            (Kind::Eb, true) => {
                Some(parameters.header_diffusion * 3 + parameters.linear.vote_stage)
            }
            (_, true) => Some(parameters.linear.diffuse_stage),
            (_, false) => Some(Span::from_secs(parameters.stage_slots)),
        };
        let diffusion = Kind::ALL.map(|kind| {
            let delays = &whole.flow.traffic[kind as usize].delays;
            Delays::new(
                PREFIXES[kind as usize],
                delays,
                deadline(kind).filter(|_| kind != Kind::Eb),
            )
        });
        measured.delays.extend(diffusion);
        measured.delays.push(Delays::new(
            "eb_validated",
            &self.camera.eb_validations,
            deadline(Kind::Eb),
        ));
        measured.delays.push(Delays::new("tx_to_eb", &whole.eb_delays, None));
        measured.delays.push(Delays::new("tx_to_ledger", &whole.ledger_delays, None));
        measured.scene.locations = self.topology.sites.iter().map(|site| site.location).collect();
        measured.scene.replay = self.camera.replay;
    }
}
