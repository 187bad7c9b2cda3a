//! Turns what nodes report into figures, findings and events.

mod blocks;
mod bottleneck;
mod by_id;
mod closing;
mod definitions;
pub mod events;
mod fates;
mod figures;
mod finality;
mod interest;
mod items;
mod labels;
mod ledger;
mod main_chain;
mod nodes;
mod quorums;
mod scene;
mod share;
mod snapshots;
mod statistics;
mod tally;

pub(crate) use labels::PREFIXES;

use std::collections::{BTreeMap, BTreeSet};

use chainsim_node::engine::{NodeId, Time};
use chainsim_node::model::{Finding, Marks, Measurements, RunSetup, TableWriter};
use chainsim_node::network::{Topology, Usage};

pub(crate) use blocks::TABLES;
pub(crate) use definitions::FIGURES;

use crate::parameters::Parameters;
use crate::seen::{Backlog, Seen};
use crate::store::{BundleId, EbId, IbId, Kind, RbId, Store, TxId};
use bottleneck::Ballot;
use by_id::ById;
use events::Journal;
use finality::Finality;
use interest::Interest;
use items::Births;
use ledger::Ledger;
use main_chain::MainChain;
use nodes::{Efforts, NodeTally};
use scene::Camera;
pub(crate) use share::Share;
use snapshots::Snapshots;
use tally::Tallies;

pub(crate) struct Recorder<'a> {
    parameters: &'a Parameters,
    topology: &'a Topology,
    tallies: Tallies,
    nodes: Vec<NodeTally>,
    efforts: Efforts,
    /// When a node last came back from a crash.
    latest_recovery: Time,
    births: Births,
    ledger: Ledger,
    chain: MainChain,
    finality: Finality,
    ballots: BTreeMap<EbId, Ballot>,
    /// By EB: the stake of the pools at which it is certified.
    certified_stake: ById<u64>,
    /// By transaction: whether the node where it was born had no room for it.
    is_dropped: ById<bool>,
    slots: u64,
    camera: Camera,
    marks: Marks,
    longest_backlogs: [usize; 2],
    blocks: Option<TableWriter<'a>>,
    /// That of the journal and of the snapshots.
    interest: Interest,
    of_journal: Interest,
    journal: Option<Journal<'a>>,
    snapshots: Option<Snapshots<'a>>,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(
        parameters: &'a Parameters,
        topology: &'a Topology,
        mut setup: RunSetup<'a>,
    ) -> Self {
        let (tallies, blocks) = (Tallies::new(setup.periods()), setup.next_table());
        let snapshots = setup.trace.take_if(|_| parameters.aggregate_events);
        let snapshots = snapshots.map(|trace| Snapshots::new(parameters, &topology.roster, trace));
        let is_wanted = setup.trace.is_some() || !setup.observers.is_empty();
        let audience = (setup.trace, setup.observers);
        let journal = is_wanted.then(|| Journal::new(parameters, topology, audience, setup.plain));
        let of_journal = journal.as_ref().map(Journal::interest).unwrap_or_default();
        Self {
            parameters,
            topology,
            tallies,
            nodes: vec![NodeTally::default(); topology.sites.len()],
            efforts: Efforts::new(topology.sites.len()),
            latest_recovery: Time::ZERO,
            births: Births::default(),
            ledger: Ledger::new(parameters.sim_rs_quirks),
            chain: MainChain::default(),
            finality: Finality::new(parameters.confirmations, topology.sites.len()),
            ballots: BTreeMap::new(),
            certified_stake: ById::default(),
            is_dropped: ById::default(),
            slots: 0,
            marks: Marks::default(),
            longest_backlogs: [0; 2],
            blocks,
            camera: Camera::new(setup.focus),
            interest: if snapshots.is_some() { Interest::ALL } else { of_journal },
            of_journal,
            journal,
            snapshots,
        }
    }

    /// Inlined, so that only the arm for the caller's observation remains.
    #[inline(always)]
    pub(crate) fn observe(&mut self, now: Time, node: NodeId, seen: Seen, store: &Store) {
        if self.interest.covers(seen) {
            self.pass_on(now, node, seen, store);
        }
        match seen {
            Seen::Sent { .. } | Seen::TaskDone { .. } | Seen::VoteAccepted => {
                share::count_effort(node, seen, self.tallies.flow(now), &mut self.efforts);
            }
            Seen::Received { kind, id, is_first, from } => {
                if self.camera.follows(kind, id) && is_first {
                    self.film(now, (node, Some(from)), kind, id, store);
                }
                // What a node fetches after a crash says nothing about how fast items spread.
                let born = is_first.then(|| self.births.of(kind, id, store)).filter(|&born| {
                    born >= self.latest_recovery || born >= self.nodes[node.index()].up_since
                });
                let traffic = &mut self.tallies.flow(now).traffic[kind as usize];
                traffic.receive(born.map(|born| now - born));
                if kind == Kind::Ib {
                    self.nodes[node.index()].ibs_seen += 1;
                } else if kind == Kind::Rb && is_first {
                    self.finality.add_hop(id, from, node);
                }
            }
            Seen::Adopted(tip) => self.adopt(now, node, tip, store),
            Seen::Certified(eb) => self.add_certificate(now, node, eb, store),
            Seen::EbValidated(eb) => {
                let born = self.births.of(Kind::Eb, eb.0, store);
                if born >= self.nodes[node.index()].up_since {
                    self.camera.eb_validations.add(now - born);
                }
            }
            Seen::Generated { kind, id } => self.count_item(now, node, kind, id, store),
            Seen::VoteRefused { reason, eb, .. } => {
                self.ballots.entry(eb).or_default().refuse(reason);
                self.tallies.record(now, |tally| tally.refusals[reason as usize] += 1);
            }
            Seen::TxDropped { backlog, tx } => {
                *self.is_dropped.at(tx.0) |= backlog == Backlog::Local;
                self.tallies.record(now, |tally| tally.drops[backlog as usize] += 1);
            }
            Seen::BacklogRecord { backlog, len } => {
                let longest = &mut self.longest_backlogs[backlog as usize];
                *longest = len.max(*longest);
            }
            Seen::LotteryWon { .. }
            | Seen::NotGenerated { .. }
            | Seen::TaskPart(_)
            | Seen::TaskQueued { .. } => {}
        }
    }

    /// Comes before the counting, as a snapshot that is due must not hold this observation.
    #[cold]
    #[inline(never)]
    fn pass_on(&mut self, now: Time, node: NodeId, seen: Seen, store: &Store) {
        if let Some(snapshots) = &mut self.snapshots {
            snapshots.write_due(now, &self.ledger, store);
            snapshots.observe(node, seen, store);
        }
        if let Some(journal) = self.journal.as_mut().filter(|_| self.of_journal.covers(seen)) {
            journal.observe(now, node, seen, store);
        }
    }

    #[inline(never)]
    fn count_item(&mut self, now: Time, node: NodeId, kind: Kind, id: u32, store: &Store) {
        self.camera.choose(now, kind, id);
        if self.camera.follows(kind, id) {
            self.film(now, (node, None), kind, id, store);
        }
        let (tallies, maker) = (&mut self.tallies, &mut self.nodes[node.index()]);
        self.births.note(now, kind, id, store);
        let bytes = items::bytes(store, kind, id);
        tallies.record(now, |tally| tally.sizes[kind as usize].add(bytes));
        match kind {
            Kind::Tx => self.ledger.add_tx(TxId(id)),
            Kind::Rb => {
                let entry = self.ledger.add_rb(&store[RbId(id)], store);
                if self.parameters.sim_rs_quirks {
                    tallies.record(now, |tally| entry.count(now, tally, store));
                }
                self.chain.add(RbId(id), store);
                tallies.reach(now, self.chain.height());
            }
            Kind::Ib => {
                maker.ibs_seen += 1;
                self.ledger.add_ib(now, &store[IbId(id)], store, tallies);
            }
            Kind::Eb => self.ledger.add_eb(now, &store[EbId(id)], store, tallies),
            Kind::Vote => {
                let bundle = &store[BundleId(id)];
                let weight = bundle.votes.iter().map(|vote| vote.1).fold(0, u64::saturating_add);
                bundle
                    .votes
                    .iter()
                    .for_each(|vote| self.ballots.entry(vote.0).or_default().votes += 1);
                maker.vote_weight += u128::from(weight);
                let certified = self.ledger.add_votes(bundle, self.parameters.vote.quorum, store);
                tallies.record(now, |tally| {
                    tally.bundle_weights.add(weight);
                    tally.certified_ebs += certified;
                });
            }
        }
    }

    /// Call it once a slot, before the nodes act.
    pub(crate) fn start_slot(&mut self, now: Time, slot: u64, store: &Store) {
        self.slots = slot + 1;
        let stage_slots = self.parameters.stage_slots;
        let expired = if slot.is_multiple_of(stage_slots) {
            self.ledger.expire(slot / stage_slots, store)
        } else {
            Vec::new()
        };
        if let Some(journal) = &mut self.journal {
            journal.start_slot(now, slot, expired, store);
        }
    }

    /// An entry of `partition-scenarios` starts, or ends.
    pub(crate) fn note_partition(&mut self, now: Time, index: usize, starts: bool, store: &Store) {
        let partition = &self.parameters.partitions[index];
        let word = if starts { "partition" } else { "heal" };
        self.marks.add(now, self.chain.height(), || format!("{word} {}", partition.name));
        if let Some(journal) = &mut self.journal {
            journal.note_partition(
                now,
                (index, starts),
                partition.link_count(self.topology),
                store,
            );
        }
    }

    pub(crate) fn note_crash(&mut self, node: NodeId) {
        self.nodes[node.index()].is_down = true;
    }

    pub(crate) fn note_recovery(&mut self, node: NodeId, now: Time) {
        self.finality.confirmations.pass_over(node, self.chain.height());
        let node = &mut self.nodes[node.index()];
        node.is_down = false;
        node.up_since = now;
        self.latest_recovery = now;
    }

    /// Makes the main chain the best that does not end in one of the `lost` RBs.
    pub(crate) fn choose_chain(&mut self, lost: &BTreeSet<RbId>, store: &Store) {
        let generated = self.births.all(Kind::Rb).map(|(id, _)| RbId(id));
        self.chain.choose(generated.filter(|rb| !lost.contains(rb)), store);
    }

    fn count_final_ledger(&mut self, store: &Store) {
        self.ledger.remove_rbs();
        for &rb in self.chain.rbs() {
            let (made, rb) = (self.births.of(Kind::Rb, rb.0, store), &store[rb]);
            let entry = self.ledger.add_rb(rb, store);
            self.tallies.periods.record(made, rb.height, |tally| entry.count(made, tally, store));
        }
    }

    /// The length of the main chain.
    pub(crate) fn height(&self) -> u64 {
        self.chain.height()
    }

    /// The transactions that this chain confirms. A fork can lower their number.
    pub(crate) fn confirmed(&self) -> u64 {
        self.chain.confirmed()
    }

    /// `vote_overhead` is the bytes of the votes' announcements and requests.
    pub(crate) fn finish(
        mut self,
        end: Time,
        store: &Store,
        usage: Usage,
        vote_overhead: u64,
    ) -> Measurements {
        if let Some(journal) = self.journal.take() {
            journal.finish(end, store);
        }
        if let Some(snapshots) = self.snapshots.take() {
            snapshots.finish(end, &self.ledger, store);
        }
        if let Some(mut table) = self.blocks.take() {
            self.write_blocks(&mut table, store);
        }
        self.tallies.close_batch();
        self.chain.record(&mut self.tallies.periods, &self.births, store);
        if !self.parameters.sim_rs_quirks {
            self.count_final_ledger(store);
        }
        self.settle_battles(store);
        self.settle_finality(end, store);
        let fates = self.fates(end, store);
        let mut measured = self.tallies.periods.finish(end, |tally, length, figures| {
            figures::add_figures(tally, length, self.parameters.variant, figures);
        });
        fates.add_figures(&mut measured.metrics);
        self.add_closing_figures(end, &mut measured.metrics);
        self.add_vote_traffic(vote_overhead, &mut measured.metrics);
        measured.metrics.put("block_hops", self.finality.mean_hops());
        nodes::add_node_figures(&self.nodes, &self.efforts, self.topology, &mut measured);
        let busiest = usage.report(&self.topology.roster, |_| true, &mut measured);
        measured.findings.extend(self.findings(end, store, &fates, busiest));
        if self.chain.height() == 0 {
            measured.findings.push(Finding::new("no-blocks", "No block was made."));
        }
        let marks = std::mem::take(&mut self.marks);
        self.add_scene(&mut measured);
        measured.scene.marks = marks;
        measured
    }
}
