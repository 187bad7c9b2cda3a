//! A mesh in parts, one for each group of nodes.
//!
//! A direction of a link belongs to its receiver's part. A sender in another part only notes what
//! it sent and when, and the owner queues that within a lookahead. No message can have arrived by
//! then. A round of announcements crosses as one note to each part.

use std::mem::swap;

use chainsim_engine::{
    Crossing, Division, Key, NodeId, Outbox, Part, Span, Stamp, Threads, Time, prefetch,
};

use super::{Booking, Link, Mesh, Packet, Peer, TICKET, groups};
use crate::usage::LinkUse;
use crate::{Carried, Usage};

/// A node's `Outlets::groups` has a bit for each.
const MAX_GROUPS: usize = 64;
/// Each part has room for every direction, so a large mesh gets fewer parts.
const MAX_DIRECTIONS_IN_ALL: usize = 8_000_000;

/// What a crossing is, which stands in its packet's `timing`.
#[derive(Clone, Copy)]
pub(super) enum Sort {
    Small,
    /// Its detail is its size.
    Sized,
    /// Its detail is its arrival, which only the sender of a serial link knows.
    Booked,
    /// Its link is the one that the round leaves out.
    Round,
}

/// One small message to all consumers of the key's origin, but one.
#[derive(Clone, Copy)]
pub(crate) struct Round {
    pub(crate) sent: Stamp,
    pub(crate) except: Peer,
}

impl Mesh {
    pub(crate) fn split(&mut self, threads: &Threads) -> Option<Division<Self>> {
        if self.limits.is_some() {
            return None;
        }
        let most =
            threads.most().min(MAX_GROUPS).min(MAX_DIRECTIONS_IN_ALL / self.links.len().max(1));
        let saved = self.serial.as_ref().map_or(Span::ZERO, |serial| serial.most_saved());
        let links = self.links.iter().zip(&self.details).map(|(link, details)| {
            let least = Span::from_nanos(details.latency.nanos().saturating_sub(saved.nanos()));
            ([self.node_of(link.back).0, link.to.0], least)
        });
        let (group_of, lookahead) = groups::choose(self.nodes(), links, most, threads)?;
        self.links.iter_mut().for_each(|link| link.owner = group_of[link.to.index()]);
        for outlets in &mut self.outlets {
            let consumers = &self.links[outlets.start as usize..outlets.consumers_end as usize];
            outlets.groups = consumers.iter().fold(0, |groups, link| groups | 1 << link.owner);
        }
        let last = group_of.iter().copied().max()?;
        let others = (1..=last).map(|group| self.clone().serving(group)).collect();
        self.serve(0);
        Some(Division { group_of, lookahead, others })
    }

    /// Takes over the other parts.
    pub(crate) fn join<M>(
        &mut self,
        others: Vec<Part<'_, Self, Packet<M>>>,
        group_of: &[u8],
        now: Time,
    ) {
        self.write_rounds(now);
        for (mut part, packets) in others {
            part.write_rounds(now);
            for index in 0..self.links.len() {
                if self.links[index].owner == part.group {
                    swap(&mut self.links[index], &mut part.links[index]);
                    swap(&mut self.details[index], &mut part.details[index]);
                    self.connections
                        .get_mut(index)
                        .into_iter()
                        .for_each(|own| *own = part.connections[index].take());
                }
                let (link, details) = (&mut self.links[index], &mut self.details[index]);
                link.extra_smalls = link.extra_smalls.wrapping_add(part.links[index].extra_smalls);
                details.bytes = details.bytes.saturating_add(part.details[index].bytes);
            }
            for node in
                NodeId::all(self.nodes()).filter(|node| group_of[node.index()] == part.group)
            {
                self.outlets[node.index()].rounds += part.outlets[node.index()].rounds;
                self.cpus.take_over(node, &part.cpus);
                if let (Some(own), Some(other)) = (&mut self.serial, &part.serial) {
                    own.busy_until[node.index()] = other.busy_until[node.index()];
                }
            }
            let first = self.tickets.len() as u32;
            self.tickets.append(&mut part.tickets);
            self.free_tickets.extend(part.free_tickets.iter().map(|ticket| first + ticket));
            packets
                .into_iter()
                .filter(|packet| packet.timing & TICKET != 0)
                .for_each(|packet| packet.timing += first);
        }
        self.links.iter_mut().for_each(|link| link.owner = 0);
        self.outlets.iter_mut().for_each(|outlets| outlets.groups = 0);
        self.owned.clear();
    }

    fn write_rounds(&mut self, now: Time) {
        for outlets in &mut self.outlets {
            outlets.unbooked.settle(&mut self.links, outlets.start as usize, u64::MAX, now);
        }
    }

    fn serving(mut self, group: u8) -> Self {
        self.serve(group);
        self
    }

    fn serve(&mut self, group: u8) {
        let word = |links: &[Link]| {
            links.iter().rfold(0, |word, link| word << 1 | u64::from(link.owner == group))
        };
        (self.group, self.owned) = (group, self.links.chunks(64).map(word).chain([0]).collect());
    }

    /// A bit for each of the 64 directions from `start` on that this part owns.
    #[inline(always)]
    pub(super) fn owned_from(&self, start: u32) -> u64 {
        match self.owned.get(start as usize / 64..start as usize / 64 + 2) {
            Some(&[low, high]) => {
                ((u128::from(high) << 64 | u128::from(low)) >> (start % 64)) as u64
            }
            _ => u64::MAX,
        }
    }

    /// The latest time up to which every message that was sent on a direction is queued there.
    pub(super) fn known_until(&self, peer: Peer, now: Time) -> Time {
        let is_local =
            self.owned.is_empty() || self.links[self.back(peer).0 as usize].owner == self.group;
        let lag = if is_local { Span::ZERO } else { self.details[peer.0 as usize].latency };
        Time::from_nanos(now.nanos().saturating_sub(lag.nanos()))
    }

    #[inline(always)]
    pub(super) fn cross<M>(
        out: &mut impl Outbox<Packet<M>>,
        (group, link): (u8, Peer),
        key: Key,
        (sort, detail): (Sort, u64),
        message: M,
    ) {
        let (sent, packet) =
            (Stamp { time: out.now(), key }, Packet { link, timing: sort as u32, message });
        out.send_across(group, Crossing { sent, detail, packet });
    }

    /// Queues what another part has sent. A round is returned, as only the caller knows its audience.
    #[inline(always)]
    pub(crate) fn take_one<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        Crossing { sent, detail, packet }: Crossing<&Packet<M>>,
    ) -> Option<Round> {
        let (peer, message) = (packet.link, packet.message.clone());
        match packet.timing {
            sort if sort == Sort::Round as u32 => return Some(Round { sent, except: peer }),
            sort if sort == Sort::Small as u32 => self.carry_small(out, sent, peer, message),
            sort if sort == Sort::Sized as u32 => self.carry(out, sent, peer, message, detail),
            _ => {
                let (earliest, has_ticket) = (Time::from_nanos(detail), !self.faults.are_none());
                self.dispatch(
                    out,
                    peer,
                    Booking { earliest, backlog: Span::ZERO, has_ticket },
                    sent.key,
                    message,
                );
            }
        }
        None
    }

    /// Prefetches what [`take_one`](Self::take_one) needs.
    #[inline(always)]
    pub(crate) fn prefetch_crossing<M>(&self, crossing: &Crossing<Packet<M>>) {
        if crossing.packet.timing == Sort::Round as u32 {
            self.prefetch_round(crossing.sent.key.origin());
        } else {
            prefetch(&self.links[crossing.packet.link.0 as usize]);
            prefetch(&self.details[crossing.packet.link.0 as usize]);
        }
    }

    /// What each direction has carried, from all parts of a mesh.
    pub fn for_each_link(parts: &[&Self], mut visit: impl FnMut(LinkUse)) {
        let Some(first) = parts.first() else { return };
        for (from, outlets) in NodeId::all(first.nodes()).zip(&first.outlets) {
            let rounds: u64 = parts.iter().map(|part| part.outlets[from.index()].rounds).sum();
            for index in outlets.start as usize..outlets.end as usize {
                let rounds = if index < outlets.consumers_end as usize { rounds } else { 0 };
                let extra: i64 =
                    parts.iter().map(|part| i64::from(part.links[index].extra_smalls)).sum();
                let smalls = rounds.wrapping_add_signed(extra) * super::SMALL_BYTES;
                let bytes = parts
                    .iter()
                    .map(|part| part.details[index].bytes)
                    .fold(smalls, u64::saturating_add);
                let nanos_per_byte = first.details[index].nanos_per_byte;
                let bandwidth = (nanos_per_byte > 0.0).then(|| 1e9 / nanos_per_byte);
                visit(LinkUse { from, to: first.links[index].to, bytes, bandwidth });
            }
        }
    }

    /// What the nodes have used until the end of a run, from all parts of a mesh.
    pub(crate) fn usage_of(parts: &[&Self], end: Time) -> Usage {
        let mut usage = Usage::new(vec![[0; 2]; parts.first().map_or(0, |part| part.nodes())], end);
        Self::for_each_link(parts, |link| usage.add_link(link));
        parts.iter().for_each(|part| usage.add_cpus(&part.cpus));
        for limits in parts.iter().flat_map(|part| &part.limits) {
            usage.add_ports(&limits.ports);
            for ([_, received], &held_up) in usage.bytes.iter_mut().zip(&limits.held_up) {
                *received = received.saturating_sub(held_up);
            }
        }
        usage
    }
}
