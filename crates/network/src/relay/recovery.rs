//! Catching up after a crash or a partition.
//!
//! The relay notes each item whose announcement, request or copy was lost. Once the node that
//! lacks it can reach a producer that holds it, the nearest one announces it again.

use std::collections::{BTreeMap, BTreeSet};

use chainsim_engine::{NodeId, Privileged, Protocol, Simulation, Time};

use super::{Item, Relay, RelayContext, Relayer, Step, Wire};
use crate::Peer;

#[derive(Default)]
pub(super) struct Losses {
    /// Since the last look.
    by_node: BTreeMap<NodeId, Missed>,
    /// What earlier looks could not settle. Only the first part has any.
    waiting: BTreeMap<NodeId, Missed>,
}

impl Losses {
    pub(super) fn take_over(&mut self, other: &mut Self) {
        for (node, mut more) in std::mem::take(&mut other.by_node) {
            let missed = self.by_node.entry(node).or_default();
            missed.unanswered.append(&mut more.unanswered);
            missed.recent.append(&mut more.recent);
        }
    }
}

#[derive(Default)]
struct Missed {
    /// The requests that will get no answer, with the peer that was asked.
    unanswered: Vec<(Item, Peer)>,
    /// Lost since the node last looked.
    recent: BTreeSet<Item>,
    /// Held only by producers that were out of reach when it last looked.
    out_of_reach: BTreeSet<Item>,
}

impl Relay {
    /// Notes that a message to a node was lost.
    #[cold]
    pub(super) fn note_lost(&mut self, to: NodeId, wire: Wire) {
        let (item, sender) = (wire.item(), self.mesh.sender());
        let (node, asked) = match wire.step {
            Step::Announce => (to, None),
            Step::Request => (self.mesh.node_of(sender), Some(self.mesh.back(sender))),
            Step::Item => (to, Some(sender)),
        };
        let missed = self.losses.by_node.entry(node).or_default();
        missed.unanswered.extend(asked.map(|peer| (item, peer)));
        missed.recent.insert(item);
    }

    /// For a protocol that catches up by itself: if a request or its answer was lost, the asker may
    /// ask again, and is returned.
    pub fn withdraw_lost(&mut self, to: NodeId, wire: Wire, now: Time) -> Option<NodeId> {
        let asker = match wire.step {
            Step::Announce => return None,
            Step::Request => self.mesh.node_of(self.mesh.sender()),
            Step::Item => to,
        };
        self.table(wire.item()).withdraw_request(wire.id, asker, now);
        Some(asker)
    }

    /// The directions of links that a partition or a cut now severs, in order. Only a runner can ask.
    pub fn severed<P: Protocol<Network = Self>>(sim: &Simulation<P>) -> Vec<Peer> {
        sim.network().mesh.severed()
    }

    /// Has what online nodes missed announced to them again. Call it at regular times, which are
    /// when requests time out, and with `has_changed` whenever a node or a link is back.
    pub fn announce_lost<P: Protocol<Message = Wire, Network = Relay> + Relayer<Node = P>>(
        sim: &mut Simulation<P>,
        has_changed: bool,
    ) {
        let mut by_node = std::mem::take(&mut first_part(sim).losses.waiting);
        for part in sim.networks_mut() {
            for (node, mut more) in std::mem::take(&mut part.losses.by_node) {
                let missed = by_node.entry(node).or_default();
                missed.unanswered.append(&mut more.unanswered);
                missed
                    .recent
                    .extend(more.recent.iter().filter(|item| !missed.out_of_reach.contains(item)));
            }
        }
        by_node.retain(|&node, missed| {
            if has_changed {
                missed.recent.extend(std::mem::take(&mut missed.out_of_reach));
            }
            if sim.is_online(node) {
                missed.time_out(node, sim);
                missed.offer_again(node, sim);
            }
            !sim.is_online(node) || !missed.out_of_reach.is_empty()
        });
        first_part(sim).losses.waiting = by_node;
    }
}

fn first_part<P: Protocol<Network = Relay>>(sim: &mut Simulation<P>) -> &mut Relay {
    sim.networks_mut().next().expect("there is a part")
}

impl Missed {
    fn time_out<P: Protocol<Message = Wire, Network = Relay> + Relayer<Node = P>>(
        &mut self,
        node: NodeId,
        sim: &mut Simulation<P>,
    ) {
        self.unanswered.sort_unstable();
        for (item, asked) in self.unanswered.drain(..) {
            let now = sim.now();
            sim.act(node, |asker, cx| {
                cx.network_mut().0.table(item).withdraw_request(item.id, node, now);
                asker.give_up(item, asked, cx);
            });
            self.recent.insert(item);
        }
    }

    fn offer_again<P: Protocol<Message = Wire, Network = Relay> + Relayer<Node = P>>(
        &mut self,
        node: NodeId,
        sim: &mut Simulation<P>,
    ) {
        let mesh = &sim.network().mesh;
        let mut producers: Vec<_> = mesh
            .producers(node)
            .map(|peer| {
                let (producer, back) = (mesh.node_of(peer), mesh.back(peer));
                let is_away = !sim.is_online(producer) || mesh.loses(peer) || mesh.loses(back);
                (is_away, mesh.latency(peer), producer, back)
            })
            .collect();
        producers.sort_unstable();
        for item in std::mem::take(&mut self.recent) {
            if sim.act(node, |_, cx| cx.holds(item) || cx.awaits(item)) {
                continue;
            }
            match producers
                .iter()
                .find(|producer| sim.network_of(producer.2).holds(producer.2, item))
            {
                Some(&(false, _, producer, back)) => {
                    sim.act(producer, |_, cx| cx.announce_to(item, back));
                }
                Some(_) => _ = self.out_of_reach.insert(item),
                None => {}
            }
        }
    }
}
