//! Turns what nodes report into events.

use chainsim_engine::{NodeId, Time};

use super::{Recorder, Seen};
use crate::Event;
use crate::block::{self, Digest, NIL};
use crate::world::World;

impl Recorder<'_> {
    #[cold]
    pub(super) fn emit(&mut self, now: Time, node: NodeId, seen: Seen, world: &World<'_>) {
        let (roster, events) = (&self.model.nodes.roster, &mut self.events);
        let me = || roster.name(node).clone();
        let named = |digest: Digest| (digest != NIL).then(|| block::name(digest));
        match seen {
            Seen::Sent { gist, to, bytes } => events.emit("Sent", now, || Event::Sent {
                node: me(),
                to: to.map(|to| roster.name(to).clone()),
                kind: gist.kind.name(),
                height: gist.height,
                round: gist.round,
                block: named(gist.digest),
                bytes,
            }),
            Seen::Received(gist) => events.emit("Received", now, || Event::Received {
                node: me(),
                author: roster.name(gist.author).clone(),
                kind: gist.kind.name(),
                height: gist.height,
                round: gist.round,
                block: named(gist.digest),
            }),
            Seen::RoundStarted { height, round, .. } => events
                .emit("RoundStarted", now, || Event::RoundStarted { node: me(), height, round }),
            Seen::Committed { block, path, .. } => {
                let (height, txs, config) =
                    (block.height, block.txs.len() as u64, &world.configs[block.config as usize]);
                events.emit("Committed", now, || Event::Committed {
                    node: me(),
                    height,
                    block: block.name(),
                    txs,
                    path,
                });
                if block.config != block.epoch {
                    let (epoch, algorithm, members) =
                        (block.config, config.algorithm, config.members.len() as u32);
                    events.emit("Switched", now, || Event::Switched {
                        node: me(),
                        height,
                        epoch,
                        algorithm,
                        members,
                    });
                }
            }
            Seen::SyncStarted(peer) => events.emit("SyncStarted", now, || Event::SyncStarted {
                node: me(),
                peer: roster.name(peer).clone(),
            }),
            Seen::Rejoined => events.emit("Rejoined", now, || Event::Rejoined { node: me() }),
            Seen::Crashed => events.emit("Crashed", now, || Event::Crashed { node: me() }),
            Seen::Recovered => events.emit("Recovered", now, || Event::Recovered { node: me() }),
            Seen::Copies { .. } | Seen::Hops(_) => {}
        }
    }
}
