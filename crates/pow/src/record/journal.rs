//! Turns what miners report into events, and into the scene.

use chainsim_node::engine::{NodeId, Time};
use chainsim_node::ledger::{BlockId, Transfer};
use chainsim_node::model::Step;

use super::{Recorder, name};
use crate::Event;
use crate::chain::Chain;
use crate::seen::Seen;

impl Recorder<'_> {
    #[inline(always)]
    pub(super) fn watch(&mut self, now: Time, node: NodeId, seen: Seen, chain: &Chain<'_>) {
        match seen {
            Seen::Mined(block) => self.add_to_scene(now, node, (block, None), chain),
            Seen::Received { block, from } => {
                self.add_to_scene(now, node, (block, Some(from)), chain)
            }
            _ => {}
        }
        if self.events.are_wanted() {
            self.emit(now, node, seen, chain);
        }
    }

    /// A node has made a block, or has received it from another.
    #[inline(never)]
    fn add_to_scene(
        &mut self,
        now: Time,
        node: NodeId,
        (block, from): (BlockId, Option<NodeId>),
        chain: &Chain<'_>,
    ) {
        let facts = &chain.store.facts[block];
        if from.is_some() && facts.mined_at >= self.miners[node.index()].recovered_at {
            self.arrivals.iter_mut().for_each(|all| all.add(now - facts.mined_at));
        }
        if self.replay.wants(now) {
            let block = name(self.model.roster(), facts.origin);
            self.replay.add(Step::new(now, node, from, "block", block));
        }
    }

    #[cold]
    #[inline(never)]
    fn emit(&mut self, now: Time, node: NodeId, seen: Seen, chain: &Chain<'_>) {
        let (roster, events, tree) = (self.model.roster(), &mut self.events, &chain.store.tree);
        let me = || roster.name(node).clone();
        let named = |block| name(roster, chain.store.facts[block].origin);
        match seen {
            Seen::Mined(block) => events.emit("BlockMined", now, || Event::BlockMined {
                block: named(block),
                parent: named(tree.parent(block)),
                miner: me(),
                height: tree.header(block).height,
                difficulty: tree.header(block).difficulty,
            }),
            Seen::Received { block, from } => {
                events.emit("BlockReceived", now, || Event::BlockReceived {
                    block: named(block),
                    sender: roster.name(from).clone(),
                    node: me(),
                })
            }
            Seen::TipChanged { old, new } => events.emit("TipChanged", now, || Event::TipChanged {
                node: me(),
                tip: named(new),
                height: tree.header(new).height,
                dropped: tree.header(old).height
                    - tree.header(tree.common_ancestor(old, new)).height,
            }),
            Seen::DeadlineMoved { cause, old, new, .. } => {
                events.emit("DeadlineMoved", now, || Event::DeadlineMoved {
                    miner: me(),
                    cause,
                    old_difficulty: old.0,
                    new_difficulty: new.0,
                    old_deadline_s: old.1.map(Time::secs),
                    new_deadline_s: new.1.map(Time::secs),
                });
            }
            Seen::HashPower { old, new } => events.emit("HashPowerChanged", now, || {
                Event::HashPowerChanged { miner: me(), old_hash_power: old, new_hash_power: new }
            }),
            Seen::Joined(hash_power) => {
                events.emit("MinerJoined", now, || Event::MinerJoined { miner: me(), hash_power });
            }
            Seen::Published(block) => events.emit("BlockPublished", now, || {
                Event::BlockPublished { block: named(block), miner: me() }
            }),
            Seen::TxCreated(id) => events.emit("TxCreated", now, || {
                let Transfer { tx, recipient, value, .. } =
                    *chain.store.pools.as_ref().expect("it is in a pool").get(id);
                let recipient = roster.name(recipient).clone();
                Event::TxCreated {
                    tx: id.0,
                    sender: me(),
                    recipient,
                    value,
                    bytes: tx.bytes,
                    fee: tx.fee,
                }
            }),
            Seen::Reorganised { .. }
            | Seen::Evicted(_)
            | Seen::Rests(_)
            | Seen::Tilts(_)
            | Seen::Tried { .. }
            | Seen::Attempted { .. }
            | Seen::Spreading(_)
            | Seen::Connected(_)
            | Seen::ConnectedEverywhere { .. } => {}
            Seen::Left => events.emit("MinerLeft", now, || Event::MinerLeft { miner: me() }),
        }
    }
}
