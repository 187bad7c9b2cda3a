//! When a node makes its next block, and what that cites.

use std::collections::BTreeMap;
use std::sync::Arc;

use chainsim_node::engine::{NodeId, Time};
use chainsim_node::voting::LastHeard;
use fixedbitset::FixedBitSet;

use crate::block::{Block, BlockRef, Parents, Seat};
use crate::committer::Committer;
use crate::dag::Dag;
use crate::rules::{Awaited, Rules};
use crate::settings::DagSettings;

/// When the next block is due, unless more arrives before.
#[derive(Clone, Copy)]
pub(crate) struct Due {
    pub(crate) time: Time,
    /// Whether it then lacks an awaited block.
    pub(crate) is_timeout: bool,
}

/// Whose block would bring the next one forward.
#[derive(Clone, Copy, PartialEq)]
enum Missing {
    Nobody,
    Author(NodeId),
    Votes,
}

pub(crate) struct Proposer {
    pub(crate) seat: Seat,
    pub(crate) last: Option<Arc<Block>>,
    pub(crate) heard: LastHeard,
    missing: Missing,
    /// By round: the held blocks that are not in the history of its last block.
    unreached: BTreeMap<u32, FixedBitSet>,
}

impl Proposer {
    pub(crate) fn new(seat: Seat) -> Self {
        let (heard, unreached) = Default::default();
        Self { seat, last: None, heard, missing: Missing::Nobody, unreached }
    }

    /// The node now holds a block. Returns whether the next one may have waited for it.
    #[inline]
    pub(crate) fn on_held(&mut self, BlockRef { round, seat }: BlockRef, rules: &Rules) -> bool {
        let none = || FixedBitSet::with_capacity(rules.seat_count());
        self.unreached.entry(round).or_insert_with(none).insert(seat as usize);
        seat == self.seat
            || [Missing::Author(rules.author(seat)), Missing::Votes].contains(&self.missing)
    }

    /// Whether the node has a quorum to build on, and its last block is out of its hands.
    pub(crate) fn can_advance(&self, dag: &Dag) -> bool {
        self.last.as_ref().is_none_or(|last| {
            dag.quorum_round >= last.reference.round.max(dag.horizon + 1) && dag.has(last.reference)
        })
    }

    /// The block interval must have passed, and the node must hold the awaited blocks or have timed
    /// out. It awaits nobody that has been silent for `skip-after`.
    pub(crate) fn due(
        &mut self,
        now: Time,
        (dag, committer): (&Dag, &mut Committer),
        (rules, settings): (&Rules, &DagSettings),
    ) -> Option<Due> {
        self.missing = Missing::Nobody;
        let Some(last) = &self.last else { return Some(Due { time: now, is_timeout: false }) };
        if !self.can_advance(dag) {
            return None;
        }
        let (round, me) = (dag.quorum_round, last.vertex.author);
        let is_missing = |&&node: &&NodeId| {
            node != me && rules.stake(node) > 0 && !dag.holds_any_of(node, round, rules)
        };
        let last_to_give_up_on = |nodes: &[NodeId]| {
            let silences = nodes.iter().filter(is_missing);
            let latest =
                silences.map(|&node| (self.heard.silent_at(node, settings.skip_after.0), node));
            latest.max().map(|(time, node)| (time, Missing::Author(node)))
        };
        let wait = match rules.awaited {
            Awaited::Nobody => None,
            Awaited::Everyone => last_to_give_up_on(rules.nodes()),
            Awaited::LeaderAndVotes if !committer.has_votes_for(round - 1, rules) => {
                Some((Time::NEVER, Missing::Votes))
            }
            Awaited::Leaders | Awaited::LeaderAndVotes => last_to_give_up_on(&rules.leaders(round)),
        };
        let (gives_up, missing) = wait.unwrap_or((Time::ZERO, Missing::Nobody));
        let timeout = last.vertex.created + settings.round_timeout.unwrap_or_default().0;
        let time =
            now.max(last.vertex.created + settings.block_interval.0).max(gives_up.min(timeout));
        self.missing = missing;
        Some(Due { time, is_timeout: gives_up > time })
    }

    /// Its own last block, all that it holds of the quorum's round, and then older blocks that those
    /// do not reach. Of twins it cites only the first that it held, or its own.
    pub(crate) fn choose_parents(&mut self, dag: &Dag, rules: &Rules) -> Parents {
        let own =
            self.last.as_ref().map(|last| last.reference).filter(|own| own.round > dag.horizon);
        let mut parents = Parents { own, ..Parents::default() };
        let later = self.unreached.split_off(&(dag.quorum_round + 1));
        let mut unreached = std::mem::replace(&mut self.unreached, later);
        let mut reached = BTreeMap::<u32, FixedBitSet>::new();
        // Every held block is in turn reached or cited, so only the new ones need a look.
        while let Some((number, mut new)) = unreached.pop_last() {
            let Some(round) = dag.round(number) else { continue };
            let is_previous = number == dag.quorum_round;
            let mut cited = if is_previous { round.held.clone() } else { new.clone() };
            cited.difference_with(&round.second_twins);
            let known = reached.remove(&number).unwrap_or_default();
            cited.difference_with(&known);
            if own.is_some_and(|own| own.round == number) {
                cited.insert(self.seat as usize);
                rules.twin(self.seat).into_iter().for_each(|twin| cited.remove(twin as usize));
            }
            new.intersect_with(&(&cited | &known));
            if let Some(lowest) = unreached.first_key_value().map(|(&lowest, _)| lowest) {
                for block in BlockRef::among(number, &new).filter_map(|one| dag.held(one)) {
                    reached.entry(number - 1).or_default().union_with(&block.parents.previous);
                    for older in block.parents.older.iter().filter(|older| older.round >= lowest) {
                        reached
                            .entry(older.round)
                            .or_default()
                            .grow_and_insert(older.seat as usize);
                    }
                }
            }
            match is_previous {
                true => parents.previous = cited,
                false => parents.older.extend(BlockRef::among(number, &cited)),
            }
        }
        parents
    }
}
