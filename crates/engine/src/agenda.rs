//! The clock, and everything that is scheduled.

use crate::queue::{Entry, Queue};
use crate::stamp::Kind;
use crate::{Crossing, Key, NodeId, Outbox, Span, Stamp, Time};

/// Names a timer, so that it can be cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimerId {
    slot: u32,
    /// That of the agenda that set it.
    group: u8,
    key: Key,
}

pub(crate) enum Event<Packet, Timer> {
    Packet(Packet),
    /// Finished work, for the node that queued it.
    Work(Timer),
    /// An index into `Agenda::slots`, for the node that set it.
    Timer(u32),
}

/// What is left behind when an event is moved.
impl<Packet, Timer> Default for Event<Packet, Timer> {
    fn default() -> Self {
        Self::Timer(0)
    }
}

/// Cancelled timers are swept out once they outnumber the live events and this.
const FEW_CANCELLED: usize = 16;

pub(crate) struct Agenda<Packet, Timer> {
    pub(crate) now: Time,
    pub(crate) grain: Span,
    pub(crate) queue: Queue<Event<Packet, Timer>>,
    /// What was sent to each other group, and is not handed over yet.
    pub(crate) crossings: Vec<Vec<Crossing<Packet>>>,
    counters: Vec<u64>,
    /// The live timer in each slot, with its key. A queued timer with another key is cancelled.
    slots: Vec<Option<(Key, Timer)>>,
    free_slots: Vec<u32>,
    cancelled: usize,
    pub(crate) group: u8,
    /// For each later group that it has taken over, where that one's slots start.
    first_slots: Vec<u32>,
}

impl<Packet, Timer> Agenda<Packet, Timer> {
    pub(crate) fn new(nodes: usize) -> Self {
        Self {
            now: Time::ZERO,
            grain: Span::NANOSECOND,
            queue: Queue::new(nodes),
            crossings: Vec::new(),
            counters: vec![0; nodes],
            slots: Vec::new(),
            free_slots: Vec::new(),
            cancelled: 0,
            group: 0,
            first_slots: Vec::new(),
        }
    }

    pub(crate) fn take_counter(&mut self, other: &Self, node: NodeId) {
        self.counters[node.index()] = other.counters[node.index()];
    }

    /// Takes over the timers of the next group, and returns all its events, to be queued here.
    pub(crate) fn take_timers(&mut self, other: &mut Self) -> Vec<Entry<Event<Packet, Timer>>> {
        let first = self.slots.len() as u32;
        self.first_slots.push(first);
        self.slots.append(&mut other.slots);
        self.free_slots.extend(other.free_slots.iter().map(|slot| first + slot));
        self.cancelled += other.cancelled;
        let mut entries = std::mem::replace(&mut other.queue, Queue::new(0)).into_entries();
        for entry in &mut entries {
            if let Event::Timer(slot) = &mut entry.event {
                *slot += first;
            }
        }
        entries
    }

    pub(crate) fn live_events(&self) -> usize {
        self.queue.len() - self.cancelled
    }

    pub(crate) fn is_live(&self, entry: &Entry<Event<Packet, Timer>>) -> bool {
        is_live(&self.slots, entry)
    }

    #[inline]
    fn take_keys(&mut self, kind: Kind, origin: NodeId, count: u32) -> Key {
        let counter = &mut self.counters[origin.index()];
        let key = Key::new(kind, origin, *counter);
        *counter += u64::from(count);
        key
    }

    #[inline]
    fn stamp(&mut self, kind: Kind, node: NodeId, time: Time) -> Stamp {
        assert!(time >= self.now, "node {} scheduled an event in the past", node.0);
        Stamp { time: time.round_up(self.grain), key: self.take_keys(kind, node, 1) }
    }

    #[inline(always)]
    pub(crate) fn finish_work(&mut self, node: NodeId, time: Time, timer: Timer) {
        let stamp = self.stamp(Kind::Work, node, time);
        self.queue.push(stamp, Event::Work(timer));
    }

    #[inline(always)]
    pub(crate) fn set_timer(&mut self, node: NodeId, time: Time, timer: Timer) -> TimerId {
        let stamp = self.stamp(Kind::Timer, node, time);
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        self.slots[slot as usize] = Some((stamp.key, timer));
        self.queue.push(stamp, Event::Timer(slot));
        TimerId { slot, group: self.group, key: stamp.key }
    }

    pub(crate) fn cancel(&mut self, TimerId { mut slot, group, key }: TimerId) {
        if group != self.group {
            slot += self.first_slots[usize::from(group) - 1];
        }
        if self.release(slot, key).is_none() {
            return;
        }
        self.cancelled += 1;
        if self.cancelled > self.live_events().max(FEW_CANCELLED) {
            self.queue.retain(|entry| is_live(&self.slots, entry));
            self.cancelled = 0;
        }
    }

    /// The timer of an event that has left the queue, unless it was cancelled.
    #[inline]
    pub(crate) fn expire(&mut self, slot: u32, key: Key) -> Option<Timer> {
        let timer = self.release(slot, key);
        self.cancelled -= usize::from(timer.is_none());
        timer
    }

    #[inline]
    fn release(&mut self, slot: u32, key: Key) -> Option<Timer> {
        let (_, timer) = self.slots[slot as usize].take_if(|live| live.0 == key)?;
        self.free_slots.push(slot);
        Some(timer)
    }
}

fn is_live<Packet, Timer>(
    slots: &[Option<(Key, Timer)>],
    entry: &Entry<Event<Packet, Timer>>,
) -> bool {
    match entry.event {
        Event::Timer(slot) => {
            slots[slot as usize].as_ref().is_some_and(|live| live.0 == entry.stamp.key)
        }
        _ => true,
    }
}

impl<Packet, Timer> Outbox<Packet> for Agenda<Packet, Timer> {
    #[inline]
    fn now(&self) -> Time {
        self.now
    }

    #[inline]
    fn grain(&self) -> Span {
        self.grain
    }

    #[inline]
    fn reserve(&mut self, origin: NodeId, count: u32) -> Key {
        self.take_keys(Kind::Message, origin, count)
    }

    #[inline(always)]
    fn post(&mut self, stamp: Stamp, packet: Packet) {
        assert!(stamp.time >= self.now, "a message was scheduled in the past");
        self.queue.push(stamp, Event::Packet(packet));
    }

    #[inline(always)]
    fn send_across(&mut self, group: u8, crossing: Crossing<Packet>) {
        self.crossings[usize::from(group)].push(crossing);
    }
}
