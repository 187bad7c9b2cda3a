//! Turns what nodes report into events, and into the replay.

use chainsim_node::engine::{NodeId, Time};
use chainsim_node::model::Step;

use super::{Recorder, dropped};
use crate::block::Batch;
use crate::events::{Event, Votes};
use crate::seen::Seen;
use crate::world::World;

fn votes(Batch { vote, voters }: &Batch, world: &World<'_>) -> Votes {
    let name = |voter: usize| world.model.roster().name(world.validators.holders[voter].0).clone();
    Votes { slot: vote.slot, head: vote.head.number(), voters: voters.ones().map(name).collect() }
}

impl Recorder<'_> {
    #[cold]
    pub(super) fn watch(&mut self, now: Time, node: NodeId, seen: Seen, world: &World<'_>) {
        let step = match seen {
            Seen::Proposed(block) => Some((block, None)),
            Seen::Imported { block, from } => Some((block, Some(from))),
            _ => None,
        };
        if let Some((block, from)) = step.filter(|_| self.replay.wants(now)) {
            self.replay.add(Step::new(now, node, from, "block", block.number()));
        }
        if self.events.are_wanted() {
            self.emit(now, node, seen, world);
        }
    }

    fn emit(&mut self, now: Time, node: NodeId, seen: Seen, world: &World<'_>) {
        let (roster, events) = (world.model.roster(), &mut self.events);
        let node = roster.name(node).clone();
        match seen {
            Seen::Proposed(block) => events.emit("BlockProposed", now, || Event::BlockProposed {
                node,
                block: block.number(),
                parent: world.store.tree.parent(block).number(),
                slot: world.facts(block).slot,
                hash: world.facts(block).hash,
                votes: world.facts(block).batches.iter().map(|one| votes(&one.0, world)).collect(),
            }),
            Seen::Published(block) => {
                let block = block.number();
                events.emit("BlockPublished", now, || Event::BlockPublished { node, block });
            }
            Seen::Imported { block, from } => {
                events.emit("BlockImported", now, || Event::BlockImported {
                    node,
                    block: block.number(),
                    sender: roster.name(from).clone(),
                })
            }
            Seen::Voted { vote, seat, weight } => {
                events.emit("VoteCast", now, || Event::VoteCast {
                    node,
                    seat: seat % world.clock.slots_per_epoch,
                    slot: vote.slot,
                    head: vote.head.number(),
                    source_epoch: vote.source.epoch,
                    weight_eth: weight,
                })
            }
            Seen::Counted(batch) => events.emit("VotesCounted", now, || Event::VotesCounted {
                node,
                votes: votes(&batch, world),
            }),
            Seen::HeadChanged { old, new } => events.emit("HeadChanged", now, || {
                Event::HeadChanged { node, head: new.number(), dropped: dropped(old, new, world) }
            }),
            Seen::CheckpointsChanged { new, .. } => {
                events.emit("CheckpointsChanged", now, || Event::CheckpointsChanged {
                    node,
                    justified_epoch: new.justified.epoch,
                    justified: new.justified.block.number(),
                    finalised_epoch: new.finalised.epoch,
                    finalised: new.finalised.block.number(),
                });
            }
            Seen::Evicted(_) => {}
        }
    }
}
