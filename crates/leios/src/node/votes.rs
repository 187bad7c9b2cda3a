//! Casting, relaying and counting votes.

use chainsim_node::engine::Span;
use chainsim_node::network::{Peer, Receipt, RelayContext};
use chainsim_node::store::Storing;

use crate::lottery::Lottery;
use crate::node::task::Task;
use crate::node::{Birth, Cx, Rules};
use crate::parameters::Committee;
use crate::seen::{Seen, TaskKind};
use crate::shared::Shared;
use crate::store::{Bundle, BundleId, EbId, Endorsement, Kind, Store};

/// The votes for one EB that a node has validated or cast.
struct Tally {
    eb: EbId,
    weight: u64,
    bundles: Vec<BundleId>,
}

pub(crate) struct Votes {
    lottery: Lottery,
    tallies: Vec<Tally>,
    /// Its latest bundles, one for each name.
    own: Vec<BundleId>,
    /// The names under which it holds a later bundle than the first, and which one.
    versions: Vec<(BundleId, u8)>,
}

/// How many of its bundles a node compares a new one's name with.
const RECENT_BUNDLES: usize = 16;

/// The bundles that share a name, in order.
fn namesakes(first: BundleId, store: &Store) -> impl Iterator<Item = BundleId> {
    (first.0..store.bundles.len() as u32)
        .map(BundleId)
        .filter(move |&id| store[id].namesake == first)
}

impl Votes {
    pub(crate) fn new(birth: Birth<'_>) -> Self {
        Self {
            lottery: birth.lottery("vote-lottery"),
            tallies: Vec::new(),
            own: Vec::new(),
            versions: Vec::new(),
        }
    }

    /// The node's weight in one election.
    pub(crate) fn draw_weight<R: Rules>(&mut self, cx: &Cx<'_, R>) -> u64 {
        match &cx.shared().parameters.vote.committee {
            Committee::Lottery { seats } => self.lottery.wins(*seats).count() as u64,
            Committee::Fixed(weights) => weights[cx.node().index()],
        }
    }

    /// The node's first bundle of a recent slot.
    pub(crate) fn cast_in(&self, slot: u64, store: &Store) -> Option<BundleId> {
        self.own.iter().copied().find(|&own| store[own].slot == slot)
    }

    /// Queues the making of a bundle.
    pub(crate) fn cast<R: Rules>(
        &mut self,
        slot: u64,
        pipeline: u64,
        votes: Vec<(EbId, u64)>,
        cx: &mut Cx<'_, R>,
    ) {
        let earlier = self.cast_in(slot, &cx.shared().store);
        let (producer, shared) = (cx.node(), cx.shared());
        let bytes = shared.parameters.vote.bundle_bytes.of(votes.len() as u64);
        let bundle = BundleId(cx.add(|id| Bundle {
            slot,
            pipeline,
            producer,
            bytes,
            votes,
            namesake: earlier.unwrap_or(BundleId(id)),
        }));
        if earlier.is_none() {
            self.own.insert(0, bundle);
            self.own.truncate(RECENT_BUNDLES);
        }
        Task::own(TaskKind::GenVote, bundle.0).queue(cx);
    }

    /// A part for each EB.
    pub(crate) fn parts(task: Task, Shared { parameters, store, .. }: &Shared<'_>) -> Vec<Span> {
        let cost = |&(eb, _): &(EbId, u64)| match task.kind {
            Some(TaskKind::ValVote) => parameters.vote.validation,
            _ if parameters.variant.has_ibs() => {
                parameters.vote.generation.of(store[eb].ibs.len() as u64)
            }
            _ => parameters.vote.generation.of(store[eb].txs.len() as u64),
        };
        store[BundleId(task.id)].votes.iter().map(cost).collect()
    }

    pub(crate) fn publish<R: Rules>(&mut self, bundle: BundleId, cx: &mut Cx<'_, R>) {
        cx.observe(Seen::Generated { kind: Kind::Vote, id: bundle.0 });
        let name = cx.shared().store[bundle].namesake;
        cx.hold(name.item());
        self.count(bundle, &cx.shared().store);
        cx.announce(name.item(), Peer::NONE);
    }

    /// Which of the bundles of a name the node serves.
    pub(crate) fn version(&self, name: BundleId) -> u8 {
        self.versions.iter().rfind(|held| held.0 == name).map_or(0, |held| held.1)
    }

    pub(crate) fn validate<R: Rules>(
        Receipt { item, note, from, .. }: Receipt,
        cx: &mut Cx<'_, R>,
    ) {
        let bundle = namesakes(BundleId(item.id), &cx.shared().store).nth(note.into());
        Task { from, ..Task::own(TaskKind::ValVote, bundle.map_or(item.id, |id| id.0)) }.queue(cx);
    }

    pub(crate) fn accept<R: Rules>(&mut self, bundle: BundleId, from: Peer, cx: &mut Cx<'_, R>) {
        let name = cx.shared().store[bundle].namesake;
        if cx.hold(name.item()) {
            self.count(bundle, &cx.shared().store);
            cx.announce(name.item(), from);
        }
    }

    fn count(&mut self, bundle: BundleId, store: &Store) {
        let Bundle { namesake, ref votes, .. } = store[bundle];
        if namesake != bundle {
            let version = namesakes(namesake, store).take_while(|&other| other != bundle).count();
            self.versions.push((namesake, version as u8));
        }
        for &(eb, weight) in votes {
            let index =
                self.tallies.iter().rposition(|tally| tally.eb == eb).unwrap_or_else(|| {
                    self.tallies.push(Tally { eb, weight: 0, bundles: Vec::new() });
                    self.tallies.len() - 1
                });
            let tally = &mut self.tallies[index];
            tally.weight = tally.weight.saturating_add(weight);
            tally.bundles.push(bundle);
        }
    }

    /// Each EB that is certified here, with its weight.
    pub(crate) fn certificates(&self, shared: &Shared<'_>) -> impl Iterator<Item = (EbId, u64)> {
        let quorum = shared.parameters.vote.quorum;
        self.tallies
            .iter()
            .filter(move |tally| tally.weight >= quorum)
            .map(|tally| (tally.eb, tally.weight))
    }

    /// The weight of an EB's votes, if it is certified here.
    pub(crate) fn certified(&self, eb: EbId, shared: &Shared<'_>) -> Option<u64> {
        self.certificates(shared).find(|&(other, _)| other == eb).map(|(_, weight)| weight)
    }

    /// An endorsement with every vote held, if the EB is certified here.
    pub(crate) fn endorsement(
        &self,
        eb: EbId,
        Shared { parameters, store, .. }: &Shared<'_>,
    ) -> Option<Endorsement> {
        let tally =
            self.tallies.iter().find(|t| t.eb == eb && t.weight >= parameters.vote.quorum)?;
        let vote = |&bundle: &BundleId| {
            let Bundle { producer, votes, .. } = &store[bundle];
            (*producer, votes.iter().filter(|vote| vote.0 == eb).map(|vote| vote.1).sum())
        };
        let mut votes: Vec<_> = tally.bundles.iter().map(vote).collect();
        votes.sort_unstable();
        Some(Endorsement {
            eb,
            bytes: parameters.rb.certificate_bytes.of(votes.len() as u64),
            votes,
        })
    }

    /// Drops the votes for the EBs that `is_over`.
    pub(crate) fn forget(&mut self, mut is_over: impl FnMut(EbId) -> bool) {
        self.tallies.retain(|tally| !is_over(tally.eb));
    }
}
