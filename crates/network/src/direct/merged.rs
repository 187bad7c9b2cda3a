//! Many broadcasts with drawn latencies at once.
//!
//! Their walks take turns at nearly every copy, so each copy would pass through the event queue.
//! Here the copies of all are filed by short slices of time instead. A slice is one entry of the
//! queue, and is sorted when it starts.

use std::ops::RangeInclusive;

use chainsim_engine::{Arrival, Delivery, Key, NodeId, Outbox, Span, Stamp, Time, prefetch};

use super::Direct;
use super::dealing::Dealer;
use super::walk::Leg;
use crate::ports::Ports;
use crate::{Carried, Parcel};

/// With fewer nodes, or fewer broadcasts under way, a slice would hold too few copies. With more, a
/// copy would not fit in a word.
const NODES: RangeInclusive<u32> = 24..=1 << 15;
const WALKS: RangeInclusive<usize> = 12..=u16::MAX as usize;
/// A broadcast spreads over one or two times as many slices as it has copies, or as this.
const MOST_SLICES: usize = 384;
const RING: usize = 1 << 13;

/// What stands for merged copies in the event queue.
#[derive(Clone, Copy)]
pub struct MergedPacket(Entry);

#[derive(Clone, Copy)]
enum Entry {
    /// The slice at that place of the ring starts.
    Start(u32),
    /// It goes on.
    Rest(u32),
    /// A copy whose slice has started, or has no place in the ring.
    Single(Address),
}

/// A copy's message, its receiver, and whether it is lost.
#[derive(Clone, Copy)]
struct Address(u32);

impl Address {
    #[inline(always)]
    fn of(slot: u16, leg: &Leg) -> Self {
        Self(u32::from(slot) << 16 | leg.to.0 << 1 | u32::from(leg.lost))
    }

    #[inline(always)]
    fn slot(self) -> usize {
        self.0 as usize >> 16
    }

    #[inline(always)]
    fn to(self) -> NodeId {
        NodeId((self.0 & 0xffff) >> 1)
    }
}

#[derive(Clone, Copy)]
#[repr(align(8))]
struct Filed {
    address: Address,
    /// From the start of its slice.
    nanos: u32,
}

#[derive(Clone, Default)]
struct Slice {
    start: Time,
    /// Latest first, once it has started. While its place is free, this has no capacity.
    copies: Vec<Filed>,
}

/// A message whose copies are under way.
struct Broadcast<M> {
    /// None once its slot is free.
    message: Option<M>,
    /// That of a copy to the first node.
    key: Key,
    copies_left: u32,
}

/// The broadcasts of a [`Direct`] network that are merged.
pub struct MergedWalks<M> {
    broadcasts: Vec<Broadcast<M>>,
    free_slots: Vec<u16>,
    ring: Vec<Slice>,
    open_slices: usize,
    /// A slice is two to this power nanoseconds wide.
    shift: u32,
    /// Emptied lists, and scratch space for one broadcast's copies.
    spare: Vec<Vec<Filed>>,
    drawn: Vec<Leg>,
    dealer: Dealer<Filed>,
}

impl<M> Default for MergedWalks<M> {
    fn default() -> Self {
        let (broadcasts, free_slots, ring, spare, drawn) = Default::default();
        let dealer = Dealer::new();
        Self { broadcasts, free_slots, ring, open_slices: 0, shift: 0, spare, drawn, dealer }
    }
}

impl<M: Carried> MergedWalks<M> {
    /// How many broadcasts are under way.
    pub fn count(&self) -> usize {
        self.broadcasts.len() - self.free_slots.len()
    }

    /// Whether the next broadcast can be merged, and that is likely to pay.
    #[inline]
    pub fn suit(&self, direct: &Direct, parcel: Parcel) -> bool {
        direct.latencies.are_drawn()
            && WALKS.contains(&(direct.walks.len() - direct.free_walks.len() + self.count()))
            && NODES.contains(&direct.nodes)
            && !direct.plain
            && direct.part.is_none()
            && direct.present.is_none()
            && parcel.work == Span::ZERO
            && !direct.ports().is_some_and(Ports::are_shared)
    }

    /// Sends a message that [suits](Self::suit) to every other node.
    #[inline(never)]
    pub fn broadcast(
        &mut self,
        direct: &mut Direct,
        out: &mut impl Outbox<MergedPacket>,
        (from, message): (NodeId, M),
        parcel: Parcel,
    ) {
        let (nodes, mut drawn) = (direct.nodes, std::mem::take(&mut self.drawn));
        let sending = direct.start(out, from, [nodes, nodes - 1], parcel);
        let receivers = NodeId::all(nodes as usize).filter(|&to| to != from);
        direct.draw_copies(out, sending, receivers, message.kind(), &mut drawn);
        let slot = self.keep(Broadcast {
            message: Some(message),
            key: sending.key,
            copies_left: nodes - 1,
        });
        if self.open_slices == 0 {
            self.fit_slices_to(&drawn);
        }
        let (now, shift) = (out.now(), self.shift);
        for leg in drawn.drain(..) {
            let (time, address) = (leg.stamp.time.nanos(), Address::of(slot, &leg));
            let (start, place) =
                (Time::from_nanos(time >> shift << shift), (time >> shift) as usize % RING);
            let (slice, copy) =
                (&mut self.ring[place], Filed { address, nanos: (time - start.nanos()) as u32 });
            if slice.start == start && start > now && slice.copies.len() < slice.copies.capacity() {
                // Too many slices fill at once for the processor to foresee it.
                prefetch(slice.copies.as_ptr().wrapping_add(slice.copies.len() + 16));
                slice.copies.push(copy);
            } else {
                self.file_slowly(out, (start, place), copy, leg.stamp);
            }
        }
        self.drawn = drawn;
    }

    /// Returns its slot.
    fn keep(&mut self, broadcast: Broadcast<M>) -> u16 {
        let Some(slot) = self.free_slots.pop() else {
            self.broadcasts.push(broadcast);
            return (self.broadcasts.len() - 1) as u16;
        };
        self.broadcasts[usize::from(slot)] = broadcast;
        slot
    }

    fn fit_slices_to(&mut self, legs: &[Leg]) {
        let times = legs.iter().map(|leg| leg.stamp.time.nanos());
        let range = times.clone().max().unwrap_or(0) - times.min().unwrap_or(0);
        self.shift = (range / legs.len().min(MOST_SLICES) as u64).max(1).ilog2().min(u32::BITS);
        self.ring.resize(RING, Slice::default());
    }

    #[inline(never)]
    fn file_slowly(
        &mut self,
        out: &mut impl Outbox<MergedPacket>,
        (start, place): (Time, usize),
        copy: Filed,
        stamp: Stamp,
    ) {
        let slice = &mut self.ring[place];
        let is_taken = !slice.copies.is_empty() && slice.start != start;
        if start <= out.now() || is_taken || stamp.time == Time::NEVER {
            return out.post(stamp, MergedPacket(Entry::Single(copy.address)));
        }
        if slice.copies.is_empty() {
            *slice = Slice { start, copies: self.spare.pop().unwrap_or_default() };
            self.open_slices += 1;
            let stamp = Stamp { time: start.round_up(out.grain()), key: Key::default() };
            out.post(stamp, MergedPacket(Entry::Start(place as u32)));
        }
        slice.copies.push(copy);
    }

    /// Opens a packet whose time has come.
    #[inline(always)]
    pub fn open(&mut self, MergedPacket(entry): &mut MergedPacket) -> Arrival<M> {
        let (address, again) = match *entry {
            Entry::Rest(place) => {
                let copy = self.ring[place as usize].copies.pop();
                (copy.expect("a slice in the queue has a copy left").address, self.next_in(place))
            }
            Entry::Start(place) => {
                *entry = Entry::Rest(place);
                return Arrival { delivery: None, lost: false, again: self.sort(place) };
            }
            Entry::Single(address) => (address, None),
        };
        let Broadcast { message: kept, key, copies_left } = &mut self.broadcasts[address.slot()];
        let message = kept.as_ref().expect("a copy's message is kept").clone();
        *copies_left -= 1;
        if *copies_left == 0 {
            *kept = None;
            self.free_slots.push(address.slot() as u16);
        }
        let delivery = Delivery { from: key.origin(), to: address.to(), message };
        Arrival { delivery: Some(delivery), lost: address.0 & 1 == 1, again }
    }

    /// When a slice's next copy arrives. It closes a slice that has none.
    #[inline(always)]
    fn next_in(&mut self, place: u32) -> Option<Stamp> {
        let Slice { start, copies } = &mut self.ring[place as usize];
        let Some(&next) = copies.last() else {
            std::hint::cold_path();
            self.spare.push(std::mem::take(copies));
            self.open_slices -= 1;
            return None;
        };
        Some(next.stamp(*start, &self.broadcasts))
    }

    #[inline(never)]
    fn sort(&mut self, place: u32) -> Option<Stamp> {
        let Slice { start, copies } = &mut self.ring[place as usize];
        let stamp = |copy: &Filed| copy.stamp(*start, &self.broadcasts);
        let time = |copy: &Filed| copy.nanos.into();
        self.dealer.sort_latest_first(copies, time, |one, other| stamp(one).cmp(&stamp(other)));
        self.next_in(place)
    }

    /// The message of a packet that holds one copy, and its receiver.
    pub fn single(&self, MergedPacket(entry): &MergedPacket) -> Option<(&M, NodeId)> {
        let Entry::Single(address) = *entry else { return None };
        Some((self.broadcasts[address.slot()].message.as_ref()?, address.to()))
    }

    /// Each copy in a slice, with its receiver, in no order.
    pub fn copies(&self) -> Vec<(Stamp, NodeId, &M)> {
        let filed =
            self.ring.iter().flat_map(|slice| slice.copies.iter().map(|copy| (slice.start, copy)));
        let describe = |(start, copy): (Time, &Filed)| {
            let message = self.broadcasts[copy.address.slot()].message.as_ref()?;
            Some((copy.stamp(start, &self.broadcasts), copy.address.to(), message))
        };
        filed.filter_map(describe).collect()
    }
}

impl Filed {
    #[inline(always)]
    fn stamp<M>(self, start: Time, broadcasts: &[Broadcast<M>]) -> Stamp {
        let key = broadcasts[self.address.slot()].key.plus(self.address.to().0);
        Stamp { time: start + Span::from_nanos(self.nanos.into()), key }
    }
}
