//! Turns what nodes report into events.

use chainsim_node::engine::{NodeId, Time};
use chainsim_node::model::Events;
use chainsim_node::voting::{Digest, NIL, Sighting, block_name};

use crate::events::Event;
use crate::world::World;

#[cold]
pub(super) fn emit(
    events: &mut Events<'_, Event>,
    now: Time,
    node: NodeId,
    seen: Sighting,
    world: &World<'_>,
) {
    let roster = &world.model.roster;
    let me = || roster.name(node).clone();
    let named = |digest: Digest| (digest != NIL).then(|| block_name(digest));
    match seen {
        Sighting::Sent { gist, to, bytes } => events.emit("Sent", now, || Event::Sent {
            node: me(),
            to: to.map(|to| roster.name(to).clone()),
            kind: gist.kind,
            height: gist.height,
            round: gist.round,
            block: named(gist.digest),
            bytes,
        }),
        Sighting::Received(gist) => events.emit("Received", now, || Event::Received {
            node: me(),
            author: roster.name(gist.author).clone(),
            kind: gist.kind,
            height: gist.height,
            round: gist.round,
            block: named(gist.digest),
        }),
        Sighting::RoundStarted { height, round, .. } => {
            events.emit("RoundStarted", now, || Event::RoundStarted { node: me(), height, round })
        }
        Sighting::Committed { block, path, .. } => {
            let (height, txs, config) =
                (block.height, block.txs, &world.configs[block.next_epoch as usize]);
            events.emit("Committed", now, || Event::Committed {
                node: me(),
                height,
                block: block.name(),
                txs,
                path,
            });
            if block.next_epoch != block.epoch {
                let (epoch, algorithm, members) =
                    (block.next_epoch, config.algorithm, config.members.len() as u32);
                events.emit("Switched", now, || Event::Switched {
                    node: me(),
                    height,
                    epoch,
                    algorithm,
                    members,
                });
            }
        }
        Sighting::SyncStarted(peer) => events.emit("SyncStarted", now, || Event::SyncStarted {
            node: me(),
            peer: roster.name(peer).clone(),
        }),
        Sighting::Rejoined => events.emit("Rejoined", now, || Event::Rejoined { node: me() }),
        Sighting::Crashed => events.emit("Crashed", now, || Event::Crashed { node: me() }),
        Sighting::Recovered => events.emit("Recovered", now, || Event::Recovered { node: me() }),
        _ => {}
    }
}
