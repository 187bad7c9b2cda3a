//! One small message to all of a node's consumers. Most of a large run's time is spent here.

use chainsim_engine::{NodeId, Outbox, Stamp, Time, set_bits};

use super::{Booking, Mesh, Packet, Peer, Round, SMALL_BYTES, Sort};
use crate::Carried;

/// Says which copies of a message can matter. The others are spared their event, but still take
/// their place on the link, and their key.
pub(crate) trait Audience {
    /// Whether a copy that arrives no sooner than `earliest` can matter.
    fn heeds(&self, node: NodeId, earliest: Time) -> bool;

    /// The same at a glance, for copies that are sent `now`. In doubt it says yes.
    fn may_heed(&self, now: Time) -> impl Fn(Reach) -> bool;

    /// A copy that can matter is on its way.
    #[inline(always)]
    fn await_copy(&mut self, _node: NodeId, _booking: Booking) {}
}

/// Where a link leads, and how soon.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    pub(crate) to: NodeId,
    pub(crate) latency_nanos: u32,
}

/// A bit for each of up to 64 links whose copy may matter. The loop has no call and no
/// unpredictable branch, and is kept apart to stay in registers.
#[inline(never)]
pub(super) fn sift(reaches: &[Reach], may_heed: impl Fn(Reach) -> bool) -> u64 {
    let (rest, fours) = reaches.as_rchunks::<4>();
    let add = |set: u64, &reach: &Reach| 2 * set + u64::from(may_heed(reach));
    rest.iter().rfold(fours.iter().rfold(0, |set, four| four.iter().rfold(set, add)), add)
}

/// The same for some of the links.
#[inline(never)]
fn sift_some(reaches: &[Reach], some: u64, may_heed: impl Fn(Reach) -> bool) -> u64 {
    set_bits(some).fold(0, |set, index| set | u64::from(may_heed(reaches[index])) << index)
}

impl Mesh {
    /// Starts a small message to every consumer but one, and tells the other parts of it. This
    /// part's copies are then for [`carry_round`](Self::carry_round).
    #[inline(always)]
    pub(crate) fn start_round<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        (from, except): (NodeId, Peer),
        message: M,
    ) -> Round {
        let outlets = &mut self.outlets[from.index()];
        let key = out.reserve(from, outlets.consumers_end - outlets.start);
        outlets.rounds += 1;
        let mut others = outlets.groups & !(1 << self.group);
        while others != 0 {
            Self::cross(
                out,
                (others.trailing_zeros() as u8, except),
                key,
                (Sort::Round, 0),
                message.clone(),
            );
            others &= others - 1;
        }
        Round { sent: Stamp { time: out.now(), key }, except }
    }

    /// Queues the copies of a round on the links that this part owns.
    #[inline(always)]
    pub(crate) fn carry_round<M: Carried>(
        &mut self,
        out: &mut impl Outbox<Packet<M>>,
        round @ Round { sent: Stamp { time: now, key }, except }: Round,
        message: M,
        mut audience: impl Audience,
    ) {
        if self.serial.is_some() {
            return self.carry_serial_round(out, round, message, audience);
        }
        let (range, lane) = (self.consumer_range(key.origin()), message.lane());
        let mut start = range.start;
        while start < range.end {
            let end = range.end.min(start + u64::BITS);
            let mut left = u64::MAX >> (u64::BITS - (end - start)) & self.owned_from(start);
            let links = &mut self.links[start as usize..end as usize];
            let place = except.0.wrapping_sub(start) as usize;
            if let Some(link) = links.get_mut(place).filter(|_| left >> place & 1 == 1) {
                link.extra_smalls = link.extra_smalls.wrapping_sub(1);
                left &= !(1 << place);
            }
            let (reaches, may_heed) =
                (&self.reaches[start as usize..end as usize], audience.may_heed(now));
            let heeded = if self.owned.is_empty() {
                sift(reaches, may_heed)
            } else {
                sift_some(reaches, left, may_heed)
            };
            if start == range.start {
                let unbooked = &mut self.outlets[key.origin().index()].unbooked;
                left &= !unbooked.count(
                    links,
                    if self.always_tickets { 0 } else { left & !heeded },
                    lane,
                    now,
                );
                unbooked.settle(links, 0, left, now);
            }
            let mut next = None;
            for index in set_bits(left) {
                let (peer, is_heeded) = (Peer(start + index as u32), heeded >> index & 1 == 1);
                let link = &mut self.links[peer.0 as usize];
                let to = link.to;
                let booking =
                    if !self.always_tickets && link.try_queue(lane, now, link.small_time()) {
                        link.booking(now)
                    } else {
                        if let Some(limits) = &mut self.limits {
                            limits.copies_to_come = (left >> index).count_ones() - 1;
                        }
                        let next = *next.get_or_insert_with(|| self.instant_after(now));
                        let heeds = |earliest| is_heeded && audience.heeds(to, earliest);
                        let paired = self.book_paired(peer, lane, [now, next], heeds);
                        paired.unwrap_or_else(|| {
                            self.book_shared(peer, lane, now, SMALL_BYTES, is_heeded)
                        })
                    };
                if is_heeded && audience.heeds(to, booking.earliest) {
                    audience.await_copy(to, booking);
                    self.dispatch(
                        out,
                        peer,
                        booking,
                        key.plus(peer.0 - range.start),
                        message.clone(),
                    );
                }
            }
            start = end;
        }
    }
}
