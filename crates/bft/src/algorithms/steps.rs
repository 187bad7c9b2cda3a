//! Each algorithm at node 3 of four, step by step: what it gets, and what it then does.
//!
//! A step is `KIND AUTHOR ROUND BLOCK`, `alarm NAME ROUND` or `start`. A block is a letter, or `-`
//! for none. Its first mention gives it its round, and `B<A` makes it a child of another.

use std::collections::HashMap;
use std::sync::Arc;

use chainsim_node::engine::{NodeId, Span, Time};
use chainsim_node::voting::{Block, Committee, Path};

use super::{Consensus, HotStuff, Views};
use crate::host::{Alarm, Host};
use crate::message::{Certificate, Kind, Message, Report};
use crate::settings::BftSettings;

struct Bench {
    settings: BftSettings,
    committee: Committee,
    tip: Arc<Block>,
    blocks: HashMap<u64, Arc<Block>>,
    done: Vec<String>,
}

fn letter(digest: u64) -> char {
    if digest == 0 { '-' } else { digest as u8 as char }
}

impl Host for Bench {
    fn me(&self) -> NodeId {
        NodeId(3)
    }

    fn now(&self) -> Time {
        Time::ZERO
    }

    fn leave_nullified(&mut self, _: u32) {}

    fn settings(&self) -> &BftSettings {
        &self.settings
    }

    fn committee(&self) -> &Committee {
        &self.committee
    }

    fn block_interval(&self) -> Span {
        Span::ZERO
    }

    fn tip(&self) -> &Arc<Block> {
        &self.tip
    }

    fn post(&mut self, to: Option<NodeId>, message: Message) {
        let prepared = message.reports().first().and_then(|report| report.certificate.as_ref());
        let block = letter(
            prepared.filter(|_| message.digest == 0).map_or(message.digest, |own| own.block.digest),
        );
        let to = to.map_or(String::new(), |to| format!(" to {}", to.0));
        self.done.push(format!("{} {} {block}{to}", message.kind.name(), message.round));
    }

    fn broadcast_vote(&mut self, kind: Kind, round: u32, block: &Block) {
        self.post(None, Message::new(kind, round, block.digest));
    }

    fn delay_proposals(&mut self, _: Span) {}

    fn set_alarm(&mut self, _: Alarm, _: u32, _: Span) {}

    fn start_round(&mut self, _: u32, _: u32) {}

    fn time_out(&mut self) {}

    fn has_work(&mut self) -> bool {
        true
    }

    fn has_waited_for_work(&mut self, _: Span) -> bool {
        true
    }

    fn build(&mut self, round: u32, _: Option<&Arc<Block>>) {
        self.done.push(format!("build {round}"));
    }

    fn decide(&mut self, block: &Arc<Block>, _: u32, path: Path) {
        self.done.push(format!("decide {} {}", letter(block.digest), path.name()));
    }

    fn decide_chain(&mut self, last: &Arc<Block>, _: Vec<Arc<Block>>, _: NodeId, path: Path) {
        self.decide(last, 0, path);
        self.tip = last.clone();
    }
}

impl Bench {
    fn block(&mut self, name: &str, round: u32) -> Option<Arc<Block>> {
        let digest = u64::from(*name.as_bytes().first().filter(|&&letter| letter != b'-')?);
        let parent = name
            .as_bytes()
            .get(2)
            .map_or(&self.tip, |&parent| &self.blocks[&parent.into()])
            .clone();
        Some(
            self.blocks
                .entry(digest)
                .or_insert_with(|| {
                    let mut block = Block::sample(&parent, digest, round);
                    block.proposer = self.committee.in_turn(round.into());
                    block.into()
                })
                .clone(),
        )
    }

    fn message(&mut self, [kind, author, round, block]: [&str; 4]) -> Message {
        use Kind::{
            Commit, Finalize, Notarize, Nullify, Precommit, Prepare, Prevote, Proposal,
            RoundChange, Vote,
        };
        let kinds = [Proposal, Prepare, Commit, Prevote, Precommit, Vote, RoundChange];
        let kinds = [&kinds[..], &[Notarize, Nullify, Finalize]].concat();
        let kind = kinds.into_iter().find(|known| known.name() == kind).unwrap();
        let round = round.parse().unwrap();
        let message = match (kind, self.block(block, round)) {
            (RoundChange, block) => {
                let certificate = block.map(|block| Certificate { round: block.round, block });
                Message::round_change(round, Report { stake: 1, certificate, vote: None })
            }
            (Proposal | Vote | Notarize | Finalize, Some(block)) => {
                Message::with_block(kind, round, &block, vec![Report::default()])
            }
            (_, block) => Message::new(kind, round, block.map_or(0, |block| block.digest)),
        };
        Message { author: NodeId(author.parse().unwrap()), ..message }
    }
}

#[track_caller]
fn follow(make: impl Fn(&Arc<Block>) -> Consensus, steps: &[(&str, &str)]) {
    follow_among(4, make, steps);
}

#[track_caller]
fn follow_among(nodes: usize, make: impl Fn(&Arc<Block>) -> Consensus, steps: &[(&str, &str)]) {
    let mut bench = Bench {
        settings: BftSettings::default().resolved(),
        committee: Committee::new(&Vec::from_iter(NodeId::all(nodes)), &vec![1; nodes], None),
        tip: Arc::default(),
        blocks: HashMap::new(),
        done: Vec::new(),
    };
    let mut consensus = make(&bench.tip);
    for (step, expected) in steps {
        match Vec::from_iter(step.split(' '))[..] {
            ["start"] => consensus.resume(&mut bench),
            ["alarm", name, round] => {
                let alarms = [
                    Alarm::Round,
                    Alarm::FastPath,
                    Alarm::Propose,
                    Alarm::Prevote,
                    Alarm::Precommit,
                    Alarm::Lead,
                ];
                let alarm = alarms.into_iter().find(|alarm| format!("{alarm:?}") == name).unwrap();
                consensus.on_alarm(alarm, round.parse().unwrap(), &mut bench);
            }
            ref words => {
                consensus.on_message(&bench.message(words.try_into().unwrap()), &mut bench)
            }
        }
        assert_eq!(std::mem::take(&mut bench.done).join(", "), *expected, "after `{step}`");
    }
}

#[test]
fn pbft_commits_in_three_phases() {
    follow(
        |_| Consensus::Pbft(Default::default()),
        &[
            ("start", ""),
            ("proposal 1 0 X", ""), // Node 1 is not the primary.
            ("proposal 0 0 A", "prepare 0 A"),
            ("proposal 0 0 B", ""), // Only the first counts.
            ("prepare 1 0 B", ""),
            ("prepare 2 0 A", "commit 0 A"),
            ("commit 0 0 A", ""),
            ("commit 0 0 A", ""), // An author counts once.
            ("commit 2 0 A", "decide A slow"),
        ],
    );
}

#[test]
fn pbft_carries_a_prepared_block_into_a_later_view() {
    follow(
        |_| Consensus::Pbft(Default::default()),
        &[
            ("start", ""),
            ("alarm Round 0", "round-change 1 -"),
            ("proposal 0 0 A", ""), // It has stopped voting in view 0.
            ("proposal 1 1 B", ""), // A NEW-VIEW needs a quorum of VIEW-CHANGEs.
            ("round-change 0 3 A", ""),
            ("round-change 1 3 -", "round-change 3 -, proposal 3 A"), // It joins f + 1, and is the primary.
        ],
    );
}

#[test]
fn bigfoot_commits_at_once_only_if_all_prepare() {
    let before = [("start", ""), ("proposal 0 0 A", "prepare 0 A"), ("prepare 1 0 A", "")];
    for last in [("prepare 2 0 A", "decide A fast"), ("alarm FastPath 0", "commit 0 A")] {
        follow(|_| Consensus::BigFoot(Default::default()), &[&before[..], &[last]].concat());
    }
}

#[test]
fn tendermint_keeps_its_lock() {
    follow(
        |_| Consensus::Tendermint(Default::default()),
        &[
            ("start", ""),
            ("proposal 0 0 A", "prevote 0 A"), // Line 22.
            ("prevote 0 0 A", ""),
            ("prevote 1 0 A", "precommit 0 A"), // Line 36.
            ("precommit 0 0 -", ""),
            ("precommit 1 0 -", ""),
            ("alarm Precommit 0", ""),         // Line 65.
            ("proposal 1 1 B", "prevote 1 -"), // Line 26.
            ("prevote 0 1 -", ""),
            ("prevote 2 1 -", "precommit 1 -"), // Line 44.
            ("prevote 0 3 -", ""),
            ("prevote 1 3 -", "proposal 3 A, prevote 3 A"), // Lines 55 and 16.
            ("precommit 0 3 A", ""),
            ("precommit 1 3 A", ""),
            ("precommit 2 3 A", "decide A round-change"), // Line 49.
        ],
    );
}

#[test]
fn hotstuff_decides_on_a_three_chain_and_keeps_its_lock() {
    follow(
        |root| Consensus::HotStuff(Box::new(HotStuff::new(root)), None),
        &[
            ("start", ""),
            ("proposal 0 0 A", "vote 0 A to 1"),
            ("proposal 1 1 B<A", "vote 1 B to 2"),
            ("proposal 2 2 C<B", ""), // It leads the next view, and keeps its vote.
            ("vote 0 2 C", ""),
            ("vote 1 2 C", ""),
            ("alarm Lead 3", "build 3"),
            ("proposal 0 4 X", ""), // It is locked on A.
            ("proposal 0 4 D<C", "decide A slow, vote 4 D to 1"),
            ("alarm Round 5", "round-change 6 C"),
        ],
    );
}

#[test]
fn simplex_finalizes_only_views_that_it_has_not_nullified() {
    follow(
        |root| Consensus::Simplex(Views::new(root)),
        &[
            ("start", ""),
            ("proposal 0 0 A", "notarize 0 A"),
            ("notarize 1 0 A", "certificate 0 A, finalize 0 A"),
            ("finalize 0 0 A", ""),
            ("finalize 1 0 A", "certificate 0 A, decide A slow"),
            ("proposal 1 1 B<A", "notarize 1 B"),
            ("alarm Propose 1", ""), // It has voted.
            ("alarm Round 1", "nullify 1 -"),
            ("notarize 0 1 B", "certificate 1 B"),
            ("proposal 2 2 C<A", "certificate 2 - to 2"), // It asks for the nullification of view 1.
            ("nullify 0 1 -", ""),
            ("nullify 2 1 -", "certificate 1 -, notarize 2 C"),
        ],
    );
}

#[test]
fn minimmit_nullifies_after_its_vote_only_on_contradictions() {
    follow_among(
        6,
        |root| Consensus::Minimmit(Views::new(root)),
        &[
            ("start", ""),
            ("proposal 0 0 A", "notarize 0 A"),
            ("notarize 1 0 A", "certificate 0 A"), // Three of six.
            ("notarize 2 0 A", ""),
            ("notarize 4 0 A", "decide A slow"), // Five of six, after it has left the view.
            ("nullify 0 1 -", ""),
            ("proposal 1 1 B<A", "notarize 1 B"),
            ("notarize 0 1 X<A", ""), // An author counts once.
            ("notarize 2 1 X", ""),
            ("nullify 4 1 -", "nullify 1 -, certificate 1 -"),
            ("notarize 0 2 C<A", ""),
            ("notarize 1 2 C", ""),
            ("notarize 4 2 C", "certificate 2 C, notarize 2 C, build 3"), // It votes, then leaves.
        ],
    );
}
