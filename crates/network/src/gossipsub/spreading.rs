//! Publishing, forwarding and gossip.

use std::sync::Arc;

use chainsim_engine::{Delivery, NodeId, Outbox, Span, Time};

use super::messages::{Message, MessageId, VALIDATED};
use super::{Event, Gossipsub, Packet, Task, Transfer};
use crate::{Carried, Parcel};

/// A node looks for IDONTWANTs of messages that it never got when it has this many, or twice as many.
const MANY_UNWANTED: usize = 64;

impl<M: Carried> Gossipsub<M> {
    /// The message has one reference, which the caller must give up.
    fn store(
        &mut self,
        publisher: NodeId,
        topic: Option<u16>,
        payload: M,
        parcel: Parcel,
    ) -> MessageId {
        let (kind, Parcel { bytes, work, .. }) = (payload.kind(), parcel);
        let states = vec![0; topic.map_or(0, |_| self.nodes.len())];
        let message = Message {
            payload,
            publisher,
            topic,
            kind,
            bytes,
            work,
            states,
            missing: 0,
            references: 1,
        };
        self.messages.add(message)
    }

    /// Sends a message straight to one node.
    pub fn send_parcel(
        &mut self,
        out: &mut impl Outbox<Packet>,
        delivery: Delivery<M>,
        parcel: Parcel,
    ) {
        let Delivery { from, to, message } = delivery;
        let id = self.store(from, None, message, parcel);
        self.after_lag(out, Transfer { from, to, id, is_answer: false }, parcel.lag);
    }

    /// Sends a message to the subscribers of a topic. The sender need not be one.
    pub fn publish(
        &mut self,
        out: &mut impl Outbox<Packet>,
        from: NodeId,
        topic: u16,
        message: M,
        parcel: Parcel,
    ) {
        self.settle(topic, out.now());
        let id = self.store(from, Some(topic), message, parcel);
        let others = self.topics[usize::from(topic)].members.iter().filter(|&&node| node != from);
        self.counts.audience +=
            others.clone().filter(|node| self.nodes[node.index()].is_up()).count() as u64;
        let message = self.messages.get(id);
        message.missing = others.count() as u32;
        message.states[from.index()] = 1;
        self.after_lag(out, Transfer { from, to: from, id, is_answer: false }, parcel.lag);
    }

    fn after_lag(&mut self, out: &mut impl Outbox<Packet>, copy: Transfer, lag: Span) {
        match lag {
            Span::ZERO => self.start(out, copy),
            _ => self.post(out, copy.from, out.now() + lag, Event::Task(Task::Start(copy))),
        }
    }

    /// A node sends its own message: to its mesh, to all its peers in the topic, or to its fanout.
    pub(super) fn start(
        &mut self,
        out: &mut impl Outbox<Packet>,
        Transfer { from, to, id, .. }: Transfer,
    ) {
        let (now, topic) = (out.now(), self.messages.get(id).topic);
        let receivers = topic.map_or(vec![to], |topic| self.first_receivers(from, topic, now));
        for peer in receivers {
            let place = self.link(from, peer, now);
            self.enqueue(from, place, id, false);
        }
        self.start_round(out, from);
        match topic {
            Some(topic) => self.keep(out, from, topic, id),
            None => self.messages.release(id),
        }
    }

    /// A copy's last byte is in. Later copies are only counted.
    #[inline]
    pub(super) fn on_arrival(&mut self, copy: Transfer, now: Time) -> Option<Delivery<M>> {
        let (message, is_up) = (self.messages.get(copy.id), self.nodes[copy.to.index()].is_up());
        let is_new = message.states.get(copy.to.index()).is_none_or(|&state| state == 0);
        let is_wanted = |topic: u16| self.topics[usize::from(topic)].has(copy.to);
        if !is_up || !is_new || !message.topic.is_none_or(is_wanted) {
            self.counts.later_copies += u64::from(is_up && !is_new);
            self.messages.release(copy.id);
            return None;
        }
        let mut valid_at = match message.work {
            Span::ZERO => now,
            work => self.cpus.queue(copy.to, now, work).1,
        };
        if message.topic.is_some() {
            let hops = message.states[copy.from.index()] & !VALIDATED;
            message.states[copy.to.index()] = (hops + 1).min(!VALIDATED);
            message.missing -= 1;
            self.counts.first_copies += 1;
            self.counts.answers += u64::from(copy.is_answer);
            if message.kind == 0 {
                self.counts.hops = [self.counts.hops[0] + u64::from(hops), self.counts.hops[1] + 1];
            }
            valid_at += self.settings.validation.0;
        }
        self.task = Some(Task::Receive(copy, valid_at));
        if valid_at == now { self.deliver(copy) } else { None }
    }

    #[inline]
    pub(super) fn deliver(&mut self, copy: Transfer) -> Option<Delivery<M>> {
        let Message { payload, publisher, .. } = self.messages.get(copy.id);
        self.last_hop = copy.from;
        let is_up = self.nodes[copy.to.index()].is_up();
        is_up.then(|| Delivery { from: *publisher, to: copy.to, message: payload.clone() })
    }

    /// IDONTWANT goes to the rest of the mesh before the message is validated.
    pub(super) fn on_first_copy(
        &mut self,
        out: &mut impl Outbox<Packet>,
        copy: Transfer,
        valid_at: Time,
    ) {
        let (now, me, &mut Message { topic, bytes, .. }) =
            (out.now(), copy.to, self.messages.get(copy.id));
        let is_large = self.settings.idontwant.0.is_some_and(|least| bytes as f64 >= least.0);
        if let Some(topic) = topic.filter(|_| is_large) {
            for (place, peer) in self.mesh(me, topic).into_iter().filter(|link| link.1 != copy.from)
            {
                if let Some(time) = self.send_control(me, place, 1, now) {
                    let task = Task::IDontWant(Transfer { from: peer, ..copy });
                    self.post(out, me, time, Event::Task(task));
                }
            }
        }
        match valid_at == now {
            true => self.forward(out, copy),
            false => self.post(out, me, valid_at, Event::Validated(copy)),
        }
    }

    pub(super) fn on_idontwant(&mut self, copy: Transfer) {
        let Some(message) = self.messages.find(copy.id) else { return };
        if message.states[copy.from.index()] & VALIDATED != 0 {
            return self.withdraw(copy);
        }
        let unwanted = &mut self.nodes[copy.from.index()].unwanted;
        unwanted.push((copy.id, copy.to));
        if unwanted.len() >= MANY_UNWANTED && unwanted.len().is_power_of_two() {
            unwanted.retain(|&(id, _)| self.messages.find(id).is_some());
        }
    }

    /// A valid message goes to the mesh, but not to those that are known to have it.
    pub(super) fn forward(
        &mut self,
        out: &mut impl Outbox<Packet>,
        Transfer { from, to: me, id, .. }: Transfer,
    ) {
        let Message { topic, publisher, .. } = *self.messages.get(id);
        let Some(topic) = topic.filter(|_| self.nodes[me.index()].is_up()) else {
            return self.messages.release(id);
        };
        let mut receivers = self.mesh(me, topic);
        receivers.retain(|&(_, peer)| peer != from && peer != publisher);
        for (_, holder) in self.nodes[me.index()].unwanted.extract_if(.., |one| one.0 == id) {
            receivers.retain(|&(_, peer)| peer != holder);
        }
        receivers.into_iter().for_each(|(place, _)| self.enqueue(me, place, id, false));
        self.start_round(out, me);
        self.keep(out, me, topic, id);
    }

    /// The cache takes over the caller's reference.
    fn keep(&mut self, out: &mut impl Outbox<Packet>, me: NodeId, topic: u16, id: MessageId) {
        self.messages.get(id).states[me.index()] |= VALIDATED;
        let beat = self.beats_until(me, out.now());
        self.nodes[me.index()].cache.push_back((beat, topic, id));
        self.wake(out, me);
    }

    /// How many of a node's heartbeats lie at or before a time, which is the number of the next.
    fn beats_until(&self, node: NodeId, time: Time) -> u64 {
        let since_first = time.nanos().checked_sub(self.nodes[node.index()].phase.nanos());
        since_first.map_or(0, |nanos| nanos / self.settings.heartbeat.0.nanos() + 1)
    }

    /// Has the node's next heartbeat happen. One with nothing to do is no event.
    pub(super) fn wake(&mut self, out: &mut impl Outbox<Packet>, me: NodeId) {
        if !std::mem::replace(&mut self.nodes[me.index()].is_beating, true) {
            let first = Time::ZERO + self.nodes[me.index()].phase;
            let time = first + self.settings.heartbeat.0 * self.beats_until(me, out.now());
            self.post(out, me, time, Event::Task(Task::Heartbeat(me)));
        }
    }

    pub(super) fn on_heartbeat(&mut self, out: &mut impl Outbox<Packet>, me: NodeId) {
        let (next, is_up) = (self.beats_until(me, out.now()), self.nodes[me.index()].is_up());
        self.nodes[me.index()].is_beating = false;
        let has_grafted = is_up && self.mend_meshes(me, out.now());
        if is_up {
            self.gossip(out, me, next);
        }
        let (cache, history) =
            (&mut self.nodes[me.index()].cache, u64::from(self.settings.history));
        while let Some((.., id)) = cache.pop_front_if(|entry| !is_up || entry.0 + history <= next) {
            self.messages.release(id);
        }
        if has_grafted || !cache.is_empty() {
            self.wake(out, me);
        }
    }

    /// IHAVE with the recent ids of each topic, to peers outside its mesh that are drawn afresh.
    fn gossip(&mut self, out: &mut impl Outbox<Packet>, me: NodeId, next_beat: u64) {
        let (now, beats) = (out.now(), u64::from(self.settings.history_gossip));
        let recent =
            self.nodes[me.index()].cache.iter().filter(|entry| entry.0 + beats >= next_beat);
        let mut recent = Vec::from_iter(recent.map(|&(_, topic, id)| (topic, id)));
        recent.sort_by_key(|entry| entry.0);
        for entries in recent.chunk_by(|one, other| one.0 == other.0) {
            // An id that its receiver has, it will still have on arrival, and that needs no event.
            let is_open = |id: &MessageId| {
                self.plain || self.messages.find(*id).is_some_and(|one| one.missing > 0)
            };
            let ids = Arc::new(Vec::from_iter(entries.iter().map(|entry| entry.1).filter(is_open)));
            for (place, to) in self.draw_gossip_peers(me, entries[0].0) {
                let arrival = self.send_control(me, place, entries.len(), now);
                if let Some(time) =
                    arrival.filter(|_| self.plain || ids.iter().any(|&id| self.lacks(to, id)))
                {
                    self.post(
                        out,
                        me,
                        time,
                        Event::Task(Task::IHave { from: me, to, ids: ids.clone() }),
                    );
                }
            }
        }
    }

    #[inline]
    fn lacks(&self, node: NodeId, id: MessageId) -> bool {
        self.messages.find(id).is_some_and(|message| message.states[node.index()] == 0)
    }

    /// A node asks for every message that has not fully arrived, however often it has asked before.
    pub(super) fn on_ihave(
        &mut self,
        out: &mut impl Outbox<Packet>,
        [from, me]: [NodeId; 2],
        ids: &[MessageId],
    ) {
        let wanted = Vec::from_iter(ids.iter().copied().filter(|&id| self.lacks(me, id)));
        if !wanted.is_empty() && self.nodes[me.index()].is_up() {
            let place = self.link(me, from, out.now());
            let Some(time) = self.send_control(me, place, wanted.len(), out.now()) else { return };
            for id in wanted {
                let copy = Transfer { from, to: me, id, is_answer: true };
                self.post(out, me, time, Event::Task(Task::IWant(copy)));
            }
        }
    }

    pub(super) fn on_iwant(
        &mut self,
        out: &mut impl Outbox<Packet>,
        Transfer { from: me, to, id, .. }: Transfer,
    ) {
        let node = &self.nodes[me.index()];
        if node.is_up() && node.cache.iter().rev().any(|entry| entry.2 == id) {
            let place = self.link(me, to, out.now());
            self.enqueue(me, place, id, true);
            self.start_round(out, me);
        }
    }
}
