//! Uplinks, downlinks and checks in a mesh. Every message then has a ticket.
//!
//! The mini-protocols share an uplink as they do a link. Within one, all that a node queues at one
//! instant is a *batch*, which leaves side by side, so that nobody is served first for their name.

use chainsim_engine::{NodeId, Outbox, Span, Time};

use super::sharing::{Mark, Sharing};
use super::{LANES, Mesh, Packet, Peer, SMALL_BYTES, transmission};
use crate::bandwidths::Side;
use crate::ports::Ports;
use crate::{Carried, Parcel};

#[derive(Clone)]
pub(super) struct Limits {
    pub(super) ports: Ports,
    uplinks: Vec<Uplink>,
    batches: Vec<Batch>,
    free_batches: Vec<u32>,
    /// By ticket.
    passages: Vec<Passage>,
    /// Of the message that is being booked.
    booked: Passage,
    /// How many like copies will join the batch of the message that is being booked.
    pub(super) copies_to_come: u32,
    /// By node: the bytes for it that ports still hold up, or that take no time at its downlink.
    pub(super) held_up: Vec<u64>,
}

#[derive(Clone)]
struct Uplink {
    sharing: Sharing,
    /// By lane: its latest batch, and when that was queued.
    latest: [Option<(u32, Time)>; LANES],
}

#[derive(Clone, Copy)]
struct Batch {
    mark: Mark,
    /// How long it needs with the whole uplink.
    span: Span,
    /// When it left, once that is past. Its copies share one search of the uplink's history.
    left: Option<Time>,
    /// Its tickets, and one more while it is the latest.
    holders: u32,
}

/// What a message has yet to pass, beside its link.
#[derive(Clone, Copy, Default)]
struct Passage {
    has_crossed: bool,
    batch: Option<u32>,
    /// How long its bytes take to come.
    window: Span,
    /// What the downlink has to take, and what counts as held up.
    bytes: [u64; 2],
    lag: Span,
    work: Span,
}

impl Limits {
    pub(super) fn issue(&mut self, ticket: u32) {
        self.booked.batch.inspect(|&batch| self.batches[batch as usize].holders += 1);
        self.passages.resize(self.passages.len().max(ticket as usize + 1), Passage::default());
        self.passages[ticket as usize] = std::mem::take(&mut self.booked);
    }

    pub(super) fn has_crossed(&self, ticket: u32) -> bool {
        self.passages[ticket as usize].has_crossed
    }

    fn release(&mut self, batch: u32) {
        let holders = &mut self.batches[batch as usize].holders;
        *holders -= 1;
        self.free_batches.extend((*holders == 0).then_some(batch));
    }

    fn queue(&mut self, from: NodeId, lane: usize, now: Time, span: Span, memory: Span) -> u32 {
        let uplink = &mut self.uplinks[from.index()];
        uplink.sharing.remember_for(memory);
        uplink.sharing.advance(now);
        let (mark, latest) = (uplink.sharing.queue(now, lane, span).0, uplink.latest[lane]);
        if let Some((index, _)) = latest.filter(|&(_, queued)| queued == now) {
            let batch = &mut self.batches[index as usize];
            (batch.mark, batch.span) = (mark, batch.span + span);
            return index;
        }
        latest.inspect(|&(index, _)| self.release(index));
        let batch = Batch { mark, span, left: None, holders: 1 };
        let index = self.free_batches.pop().unwrap_or_else(|| {
            self.batches.push(batch);
            self.batches.len() as u32 - 1
        });
        self.batches[index as usize] = batch;
        self.uplinks[from.index()].latest[lane] = Some((index, now));
        index
    }
}

impl Mesh {
    /// Call it before anything is sent.
    pub(crate) fn limit_nodes(&mut self, ports: Ports) {
        let nodes = self.nodes();
        self.limits = Some(Box::new(Limits {
            ports,
            uplinks: vec![Uplink { sharing: Sharing::new(), latest: [None; LANES] }; nodes],
            batches: Vec::new(),
            free_batches: Vec::new(),
            passages: Vec::new(),
            booked: Passage::default(),
            copies_to_come: 0,
            held_up: vec![0; nodes],
        }));
        self.always_tickets = true;
    }

    /// Sends a message from a node to one of its peers.
    ///
    /// # Panics
    /// If it has a lag or work, and the mesh was not laid out for parcels.
    pub fn send_parcel<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        ends: (NodeId, Peer),
        message: M,
        Parcel { bytes, lag, work }: Parcel,
    ) {
        match &mut self.limits {
            Some(limits) => limits.booked = Passage { lag, work, ..Passage::default() },
            None => assert!(lag + work == Span::ZERO, "the mesh takes no parcels"),
        }
        self.send_to(out, ends, message, bytes);
    }

    /// Returns a later bound on the arrival than the link's `earliest`, which saves an event.
    pub(super) fn book_uplink(
        &mut self,
        peer: Peer,
        lane: u8,
        [now, earliest]: [Time; 2],
        bytes: u64,
    ) -> Time {
        let (from, to) = (self.node_of(self.back(peer)), self.node_of(peer));
        let latency = self.booked.latency;
        let memory = latency + self.grain;
        let is_tcp = matches!(self.connections.get(peer.0 as usize), Some(Some(_)));
        let on_link = match is_tcp {
            // A stream sets its own pace, which may be below the bandwidth.
            true => earliest - (now + latency).min(earliest),
            false => transmission(bytes, self.details[peer.0 as usize].nanos_per_byte),
        };
        let Some(limits) = self.limits.as_deref_mut() else { return earliest };
        let span = limits.ports.send(from, bytes, 1, now).1;
        let batch = (span > Span::ZERO).then(|| limits.queue(from, lane.into(), now, span, memory));
        let on_uplink = batch.map_or(Span::ZERO, |batch| limits.batches[batch as usize].span);
        limits.ports.note_window(on_link.max(on_uplink));
        let has_limit = batch.is_some() || limits.ports.bandwidths.of(to, Side::Down).is_finite();
        // An announcement that cannot matter gets no event, so none may count at the downlink.
        let held_up = &mut limits.held_up[to.index()];
        *held_up = held_up.saturating_add(if has_limit { bytes } else { 0 });
        let bytes = if has_limit && bytes > SMALL_BYTES { bytes } else { 0 };
        limits.booked = Passage { batch, window: on_link, bytes: [bytes; 2], ..limits.booked };
        // TCP must be asked at its own time, as it remembers little.
        let Some(batch) = batch.filter(|_| !is_tcp) else { return earliest };
        let mark = limits.batches[batch as usize].mark;
        let to_come = if limits.ports.bandwidths.are_steady() { limits.copies_to_come } else { 0 };
        let left = limits.uplinks[from.index()].sharing.departure(mark) + span * u64::from(to_come);
        earliest.max(left + latency)
    }

    /// When to look again at a message that its link has carried, unless it is through.
    pub(super) fn pass_limits(
        &mut self,
        peer: Peer,
        ticket: u32,
        (latency, lost): (Span, bool),
        now: Time,
    ) -> Option<Time> {
        let (from, to, grain) = (self.node_of(self.back(peer)), self.node_of(peer), self.grain);
        let limits = self.limits.as_deref_mut()?;
        let mut passage = Passage { has_crossed: true, ..limits.passages[ticket as usize] };
        let mut until = now;
        if let Some(index) = passage.batch {
            let (batch, sharing) =
                (limits.batches[index as usize], &mut limits.uplinks[from.index()].sharing);
            let left = batch.left.unwrap_or_else(|| {
                sharing.advance(now);
                sharing.departure(batch.mark)
            });
            limits.batches[index as usize].left = Some(left).filter(|&left| left <= now);
            until = now.max((left + latency).round_up(grain));
            if until == now {
                (passage.batch, passage.window) = (None, passage.window.max(batch.span));
                limits.release(index);
            }
        }
        if until == now && !lost {
            let bytes = std::mem::take(&mut passage.bytes[0]);
            if bytes > 0 {
                until = limits.ports.receive(to, bytes, passage.window, now).round_up(grain);
            }
        }
        if until == now && !lost {
            let held_up = &mut limits.held_up[to.index()];
            *held_up = held_up.saturating_sub(std::mem::take(&mut passage.bytes[1]));
            until = (now + std::mem::take(&mut passage.lag)).round_up(grain);
        }
        if until == now && !lost && passage.work > Span::ZERO {
            until = self.cpus.queue(to, now, std::mem::take(&mut passage.work)).1;
        }
        limits.passages[ticket as usize] = passage;
        (until > now).then_some(until)
    }
}
