//! Who is subscribed to what, and who sends whole messages to whom.
//!
//! A mesh is mutual. Subscriptions, GRAFT and PRUNE take effect at both ends at once.

use chainsim_engine::{NodeId, Outbox, Span, Time};

use super::sending::Standing;
use super::{Event, Gossipsub, Packet, Task};
use crate::Carried;

/// Every node is subscribed to the topics before this one, which are the kinds of message.
pub const FIRST_CHOSEN_TOPIC: u16 = 64;
/// How long a pair waits after a PRUNE, and how long a fanout lasts unused.
const BACKOFF: Span = Span::from_secs(60);
/// A peer that is down or cut off leaves the meshes after this long.
const TIMEOUT: Span = Span::from_secs(10);
const UNSUBSCRIBED: u16 = u16::MAX;

#[derive(Default)]
pub(super) struct Topic {
    pub(super) members: Vec<NodeId>,
    /// By node: the place of its subscription among its own.
    places: Vec<u16>,
    /// Meshes are made when the first message needs them.
    pub(super) is_settled: bool,
}

impl Topic {
    #[inline]
    fn place(&self, node: NodeId) -> Option<usize> {
        self.places
            .get(node.index())
            .filter(|&&place| place != UNSUBSCRIBED)
            .map(|&place| place.into())
    }

    #[inline]
    pub(super) fn has(&self, node: NodeId) -> bool {
        self.place(node).is_some()
    }
}

pub(super) struct Subscription {
    pub(super) topic: u16,
    /// Each peer, after the place of the link to it.
    pub(super) mesh: Vec<(u32, NodeId)>,
    /// Peers that it must not graft until a time.
    backoffs: Vec<(NodeId, Time)>,
}

/// Whom a node publishes to in a topic that it is not in.
pub(super) struct Fanout {
    topic: u16,
    peers: Vec<NodeId>,
    last_used: Time,
}

impl<M: Carried> Gossipsub<M> {
    fn topic(&mut self, topic: u16) -> &mut Topic {
        self.topics.resize_with(self.topics.len().max(usize::from(topic) + 1), Topic::default);
        &mut self.topics[usize::from(topic)]
    }

    fn subscription(&mut self, node: NodeId, topic: u16) -> Option<&mut Subscription> {
        let place = self.topics[usize::from(topic)].place(node)?;
        Some(&mut self.nodes[node.index()].subscriptions[place])
    }

    /// A copy of a node's mesh.
    #[inline]
    pub(super) fn mesh(&mut self, node: NodeId, topic: u16) -> Vec<(u32, NodeId)> {
        self.subscription(node, topic).map_or(Vec::new(), |own| own.mesh.clone())
    }

    fn degree(&mut self, node: NodeId, topic: u16) -> u32 {
        self.subscription(node, topic).map_or(0, |own| own.mesh.len() as u32)
    }

    fn add_member(&mut self, node: NodeId, topic: u16) {
        let (nodes, place) = (self.nodes.len(), self.nodes[node.index()].subscriptions.len());
        let Topic { members, places, .. } = self.topic(topic);
        places.resize(nodes, UNSUBSCRIBED);
        if places[node.index()] == UNSUBSCRIBED {
            places[node.index()] = place as u16;
            members.push(node);
            let subscription = Subscription { topic, mesh: Vec::new(), backoffs: Vec::new() };
            self.nodes[node.index()].subscriptions.push(subscription);
        }
    }

    /// Has a node join one of the topics from [`FIRST_CHOSEN_TOPIC`] on.
    pub fn subscribe(&mut self, out: &mut impl Outbox<Packet>, node: NodeId, topic: u16) {
        if self.topic(topic).has(node) {
            return;
        }
        self.add_member(node, topic);
        if self.topic(topic).is_settled {
            self.count_as_missing(node, topic, 1);
            self.graft(node, topic, out.now());
            self.wake(out, node);
        }
    }

    /// On a fixed graph the node stays, as others may have no way but through it.
    pub fn unsubscribe(&mut self, out: &mut impl Outbox<Packet>, node: NodeId, topic: u16) {
        let Some(place) = self.topic(topic).place(node).filter(|_| !self.is_fixed) else { return };
        for (link, peer) in self.mesh(node, topic) {
            self.send_control(node, link, 0, out.now());
            self.part([node, peer], topic);
            self.wake(out, peer);
        }
        let subscriptions = &mut self.nodes[node.index()].subscriptions;
        subscriptions.swap_remove(place);
        if let Some(moved) = subscriptions.get(place) {
            self.topics[usize::from(moved.topic)].places[node.index()] = place as u16;
        }
        let Topic { members, places, .. } = self.topic(topic);
        places[node.index()] = UNSUBSCRIBED;
        members.retain(|&member| member != node);
        self.count_as_missing(node, topic, -1);
    }

    fn count_as_missing(&mut self, node: NodeId, topic: u16, change: i32) {
        for message in self.messages.iter_mut().filter(|message| message.topic == Some(topic)) {
            if message.states[node.index()] == 0 {
                message.missing = message.missing.strict_add_signed(change);
            }
        }
    }

    /// Nodes do instant upkeep, in a random order, until nothing changes.
    pub(super) fn settle(&mut self, topic: u16, now: Time) {
        if std::mem::replace(&mut self.topic(topic).is_settled, true) {
            return;
        } else if topic < FIRST_CHOSEN_TOPIC || self.is_fixed {
            NodeId::all(self.nodes.len()).for_each(|node| self.add_member(node, topic));
        }
        let mut order = self.topic(topic).members.clone();
        order.retain(|node| self.nodes[node.index()].is_present);
        self.seed.stream("meshes", topic.into()).shuffle(&mut order);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &node in &order {
                if self.degree(node, topic) < self.settings.d_low {
                    let mut candidates = self.draw_candidates(node, topic, now);
                    candidates.retain(|&(_, peer)| self.degree(peer, topic) < self.settings.d_high);
                    candidates.truncate((self.settings.d - self.degree(node, topic)) as usize);
                    has_changed |= !candidates.is_empty();
                    candidates.into_iter().for_each(|link| self.join(node, link, topic, now));
                }
            }
        }
    }

    /// A node's links to its peers in a topic.
    fn peers_in(&self, node: NodeId, topic: u16) -> impl Iterator<Item = (u32, NodeId)> {
        let (topic, links) =
            (&self.topics[usize::from(topic)], self.nodes[node.index()].links.iter());
        let open = (0..).zip(links).filter(|(_, link)| link.standing == Standing::Open);
        open.map(|(place, link)| (place, link.peer)).filter(|link| topic.has(link.1))
    }

    fn peers_outside_mesh(&self, node: NodeId, topic: u16) -> Vec<(u32, NodeId)> {
        let own = self.topics[usize::from(topic)].place(node);
        let mesh = own.map_or(&[][..], |own| &self.nodes[node.index()].subscriptions[own].mesh);
        self.peers_in(node, topic).filter(|link| !mesh.contains(link)).collect()
    }

    /// Up to `count` subscribers that the node can reach, and that are not among `known`.
    fn draw_strangers(
        &mut self,
        node: NodeId,
        topic: u16,
        count: usize,
        known: &[NodeId],
    ) -> Vec<NodeId> {
        if count == 0 || self.is_fixed {
            return Vec::new();
        }
        let members = self.topics[usize::from(topic)].members.iter().copied();
        let is_new = |&other: &NodeId| {
            other != node && !known.contains(&other) && !self.is_broken(node, other)
        };
        let mut strangers = Vec::from_iter(members.filter(is_new));
        self.draw(node, &mut strangers, count);
        strangers
    }

    /// Keeps that many items at most, at random and in a random order.
    fn draw<T>(&mut self, node: NodeId, items: &mut Vec<T>, count: usize) {
        let (rng, all) = (&mut self.nodes[node.index()].rng, items.len());
        (0..count.min(all))
            .for_each(|at| items.swap(at, at + rng.below((all - at) as u64) as usize));
        items.truncate(count);
    }

    /// Those that a node may graft, in a random order. With fewer than `d` peers in the topic, it
    /// first links to more subscribers.
    fn draw_candidates(&mut self, node: NodeId, topic: u16, now: Time) -> Vec<(u32, NodeId)> {
        let peers = Vec::from_iter(self.peers_in(node, topic).map(|link| link.1));
        let wanted = (self.settings.d as usize).saturating_sub(peers.len());
        for stranger in self.draw_strangers(node, topic, wanted, &peers) {
            for [from, to] in [[node, stranger], [stranger, node]] {
                let place = self.link(from, to, now);
                self.nodes[from.index()].links[place as usize].standing = Standing::Open;
            }
        }
        let mut candidates = self.peers_outside_mesh(node, topic);
        if let Some(Subscription { backoffs, .. }) = self.subscription(node, topic) {
            backoffs.retain(|backoff| backoff.1 > now);
            candidates.retain(|link| backoffs.iter().all(|backoff| backoff.0 != link.1));
        }
        self.draw(node, &mut candidates, usize::MAX);
        candidates
    }

    fn join(&mut self, node: NodeId, (place, peer): (u32, NodeId), topic: u16, now: Time) {
        let back = self.link(peer, node, now);
        for (end, link) in [(node, (place, peer)), (peer, (back, node))] {
            self.subscription(end, topic).into_iter().for_each(|own| own.mesh.push(link));
        }
    }

    fn part(&mut self, [one, other]: [NodeId; 2], topic: u16) {
        for [end, peer] in [[one, other], [other, one]] {
            self.subscription(end, topic)
                .into_iter()
                .for_each(|own| own.mesh.retain(|link| link.1 != peer));
        }
    }

    /// GRAFTs random peers, up to `d`. One at `d-high` answers with PRUNE, so no mesh ever passes
    /// that. Returns whether there were any.
    fn graft(&mut self, node: NodeId, topic: u16, now: Time) -> bool {
        let mut candidates = self.draw_candidates(node, topic, now);
        candidates.truncate(self.settings.d.saturating_sub(self.degree(node, topic)) as usize);
        for &(place, peer) in &candidates {
            self.send_control(node, place, 0, now);
            if self.degree(peer, topic) < self.settings.d_high {
                self.join(node, (place, peer), topic, now);
                continue;
            }
            for [end, other] in [[node, peer], [peer, node]] {
                self.subscription(end, topic)
                    .into_iter()
                    .for_each(|own| own.backoffs.push((other, now + BACKOFF)));
            }
        }
        !candidates.is_empty()
    }

    /// A heartbeat's upkeep. Returns whether the node has grafted.
    pub(super) fn mend_meshes(&mut self, node: NodeId, now: Time) -> bool {
        let is_thin = |own: &&Subscription| {
            own.mesh.len() < self.settings.d_low as usize
                && self.topics[usize::from(own.topic)].is_settled
        };
        let thin = self.nodes[node.index()].subscriptions.iter().filter(is_thin);
        let thin = Vec::from_iter(thin.map(|own| own.topic));
        thin.into_iter()
            .fold(false, |has_grafted, topic| self.graft(node, topic, now) | has_grafted)
    }

    pub(super) fn draw_gossip_peers(&mut self, node: NodeId, topic: u16) -> Vec<(u32, NodeId)> {
        let mut peers = self.peers_outside_mesh(node, topic);
        let share = self.settings.gossip_factor.of(peers.len() as u64);
        self.draw(node, &mut peers, share.max(self.settings.d_lazy.into()) as usize);
        peers
    }

    /// Those that get a node's own message.
    pub(super) fn first_receivers(&mut self, node: NodeId, topic: u16, now: Time) -> Vec<NodeId> {
        let is_member = self.topic(topic).has(node);
        if is_member && !self.settings.flood_publish {
            return self.mesh(node, topic).into_iter().map(|link| link.1).collect();
        }
        let mut peers = Vec::from_iter(self.peers_in(node, topic).map(|link| link.1));
        if is_member {
            return peers;
        }
        let fanouts = &mut self.nodes[node.index()].fanouts;
        fanouts.retain(|fanout| fanout.last_used + BACKOFF > now);
        let kept = fanouts.extract_if(.., |fanout| fanout.topic == topic).next();
        let mut chosen = kept.map_or(Vec::new(), |fanout| fanout.peers);
        chosen.retain(|&peer| {
            self.topics[usize::from(topic)].has(peer) && !self.is_broken(node, peer)
        });
        let wanted = |chosen: &[NodeId], d: u32| (d as usize).saturating_sub(chosen.len());
        peers.retain(|peer| !chosen.contains(peer));
        if !self.settings.flood_publish {
            self.draw(node, &mut peers, wanted(&chosen, self.settings.d));
        }
        chosen.extend(peers);
        chosen.extend(self.draw_strangers(node, topic, wanted(&chosen, self.settings.d), &chosen));
        self.nodes[node.index()].fanouts.push(Fanout {
            topic,
            peers: chosen.clone(),
            last_used: now,
        });
        chosen
    }

    fn is_broken(&self, one: NodeId, other: NodeId) -> bool {
        let are_up = self.nodes[one.index()].is_up() && self.nodes[other.index()].is_up();
        !are_up || self.faults.severs(one, other) || self.faults.severs(other, one)
    }

    /// Starts the timeout of links that have just broken, and opens those that are whole again.
    pub(super) fn review_links(&mut self, out: &mut impl Outbox<Packet>) {
        let now = out.now();
        for node in std::mem::take(&mut self.changed) {
            let mut has_new_break = false;
            for place in 0..self.nodes[node.index()].links.len() {
                let link = &self.nodes[node.index()].links[place];
                let (peer, standing, was_broken) =
                    (link.peer, link.standing, link.broken_since < Time::NEVER);
                let change = match (standing, self.is_broken(node, peer)) {
                    (Standing::Open, true) if !was_broken => (Standing::Open, now),
                    (Standing::Open, false) if was_broken => (Standing::Open, Time::NEVER),
                    (Standing::Closed, false) => (Standing::Open, Time::NEVER),
                    _ => continue,
                };
                self.set_link([node, peer], change);
                has_new_break |= change.1 == now;
                if standing == Standing::Closed {
                    self.wake(out, node);
                    self.wake(out, peer);
                }
            }
            if has_new_break {
                self.post(out, node, now + TIMEOUT, Event::Task(Task::Timeout(node)));
            }
        }
    }

    fn set_link(&mut self, [one, other]: [NodeId; 2], (standing, broken_since): (Standing, Time)) {
        for [from, to] in [[one, other], [other, one]] {
            if let Some(place) = self.find_link(from, to) {
                let link = &mut self.nodes[from.index()].links[place as usize];
                link.standing = standing;
                link.broken_since = broken_since;
            }
        }
    }

    pub(super) fn close_broken_links(&mut self, out: &mut impl Outbox<Packet>, node: NodeId) {
        let own = &self.nodes[node.index()];
        let links = own.links.iter().filter(|link| link.broken_since + TIMEOUT <= out.now());
        let topics = Vec::from_iter(own.subscriptions.iter().map(|own| own.topic));
        for peer in Vec::from_iter(links.map(|link| link.peer)) {
            self.set_link([node, peer], (Standing::Closed, Time::NEVER));
            topics.iter().for_each(|&topic| self.part([node, peer], topic));
            self.wake(out, node);
            self.wake(out, peer);
        }
    }
}
