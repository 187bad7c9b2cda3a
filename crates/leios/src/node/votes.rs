//! Casting, relaying and counting votes.

use chainsim_node::engine::{Distance, Rng, Span, prefetch};
use chainsim_node::network::{Peer, Receipt, RelayContext, Reply};
use chainsim_node::store::Storing;

use crate::bits::Bits;
use crate::lottery::Lottery;
use crate::node::push::push;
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
    /// Only a pool, which may have to endorse, lists them.
    bundles: Vec<BundleId>,
}

pub(crate) struct Votes {
    lottery: Lottery,
    /// For the consumers that it pushes to.
    fanout: Rng,
    tallies: Vec<Tally>,
    is_pool: bool,
    /// The EBs that were ever certified here.
    reported: Bits<1>,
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
            fanout: birth.seed.stream("vote-fanout", birth.node.0.into()),
            tallies: Vec::new(),
            is_pool: birth.topology.sites[birth.node.index()].stake > 0,
            reported: Bits::default(),
            own: Vec::new(),
            versions: Vec::new(),
        }
    }

    /// Prefetches what counting a vote needs.
    #[inline(always)]
    pub(crate) fn prefetch(&self, distance: Distance) {
        match distance {
            Distance::Far => prefetch(&self.tallies),
            Distance::Near => _ = self.tallies.last().inspect(|last| prefetch(*last)),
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
        self.count(bundle, cx);
        self.spread(name, Peer::NONE, cx);
    }

    /// Its note says which of the bundles of a name the node serves.
    pub(crate) fn reply(&self, name: BundleId, store: &Store) -> Reply {
        let note = self.versions.iter().rfind(|held| held.0 == name).map_or(0, |held| held.1);
        Reply { bytes: store[name].bytes, note }
    }

    /// Queues the validation of a copy, unless it was pushed and is a duplicate.
    pub(crate) fn validate<R: Rules>(
        Receipt { item, note, from, is_first, .. }: Receipt,
        cx: &mut Cx<'_, R>,
    ) {
        let Shared { parameters, store, .. } = cx.shared();
        if !is_first
            && parameters.vote.push.is_some_and(|push| !push.dedupes_late || cx.holds(item))
        {
            return;
        }
        let later = (note > 0).then(|| namesakes(BundleId(item.id), store).nth(note.into()));
        let bundle = later.flatten().unwrap_or(BundleId(item.id));
        let task = Task { from, ..Task::own(TaskKind::ValVote, bundle.0) };
        // A linear variant's bundle has one vote, and is too frequent for a list of parts.
        match store[bundle].votes.len() {
            1 => _ = task.queue_parts(&[parameters.vote.validation], cx),
            _ => task.queue(cx),
        }
    }

    /// The validation of a copy has ended.
    pub(crate) fn accept<R: Rules>(
        &mut self,
        bundle: BundleId,
        from: Peer,
        rules: &R,
        cx: &mut Cx<'_, R>,
    ) {
        let Shared { parameters, store, .. } = cx.shared();
        let Bundle { namesake: name, ref votes, .. } = store[bundle];
        let is_of_use = votes.iter().any(|&(eb, _)| !rules.has_forgotten(eb));
        let cpu = parameters.vote.validation * votes.len() as u64;
        cx.observe(Seen::TaskDone { task: TaskKind::ValVote, cpu });
        if cx.hold(name.item()) {
            if is_of_use {
                cx.observe(Seen::VoteAccepted);
            }
            self.count(bundle, cx);
            self.spread(name, from, cx);
        }
    }

    fn spread<R: Rules>(&mut self, name: BundleId, from: Peer, cx: &mut Cx<'_, R>) {
        let Shared { parameters, store, .. } = cx.shared();
        match parameters.vote.push {
            Some(settings) => {
                push(settings, (name, self.reply(name, store)), from, &mut self.fanout, cx)
            }
            None => cx.announce(name.item(), from),
        }
    }

    fn count<R: Rules>(&mut self, bundle: BundleId, cx: &mut Cx<'_, R>) {
        let Shared { parameters, store, .. } = cx.shared();
        let (Bundle { namesake, votes, .. }, mut certified) = (&store[bundle], Vec::new());
        let namesake = *namesake;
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
            if self.is_pool {
                tally.bundles.push(bundle);
                if tally.weight >= parameters.vote.quorum && !self.reported.put(0, eb.0, true) {
                    certified.push(eb);
                }
            }
        }
        certified.into_iter().for_each(|eb| cx.observe(Seen::Certified(eb)));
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
