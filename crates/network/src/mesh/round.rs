//! One small message to all of a node's consumers. Most of a large run's time is spent here.

use chainsim_engine::{NodeId, Outbox, Stamp, Time};

use super::{Booking, Link, Mesh, Packet, Peer, Round, SMALL_BYTES, Sort};
use crate::Carried;

/// Says which copies of a message can matter. The others are spared their event, but still take
/// their place on the link, and their key.
pub(crate) trait Audience {
    /// Whether a copy that arrives no sooner than `earliest` can matter.
    fn heeds(&self, node: NodeId, earliest: Time) -> bool;

    /// A copy that can matter is on its way.
    #[inline(always)]
    fn await_copy(&mut self, _node: NodeId, _booking: Booking) {}
}

/// A bit for each of up to 64 links.
struct Sifted {
    /// The copy is queued, and can matter.
    heeded: u64,
    /// Another lane is busy, so the copy is not queued yet.
    shared: u64,
}

/// The loop has no call and no unpredictable branch, and is kept apart to stay in registers.
#[inline(never)]
fn sift(links: &mut [Link], lane: u8, now: Time, audience: &impl Audience) -> Sifted {
    let (mut heeded, mut shared) = (0, 0);
    for (index, link) in links.iter_mut().enumerate().rev() {
        heeded <<= 1;
        if link.try_queue(lane, now, link.small_time()) {
            heeded |= u64::from(audience.heeds(link.to, link.free_at + link.latency()));
        } else {
            shared |= 1 << index;
        }
    }
    Sifted { heeded, shared }
}

/// The same for some of the links.
#[inline(never)]
fn sift_some(
    links: &mut [Link],
    mut some: u64,
    lane: u8,
    now: Time,
    audience: &impl Audience,
) -> Sifted {
    let (mut heeded, mut shared) = (0, 0);
    while some != 0 {
        let index = some.trailing_zeros();
        some &= some - 1;
        let link = &mut links[index as usize];
        if link.try_queue(lane, now, link.small_time()) {
            heeded |= u64::from(audience.heeds(link.to, link.free_at + link.latency())) << index;
        } else {
            shared |= 1 << index;
        }
    }
    Sifted { heeded, shared }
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
            let all = u64::MAX >> (u64::BITS - (end - start));
            let owned = all & self.owned_from(start);
            let links = &mut self.links[start as usize..end as usize];
            // Putting the sender's link back afterwards costs less than looking out for it.
            let place = except.0.wrapping_sub(start) as usize;
            let untouched = links.get(place).copied().filter(|link| link.owner == self.group);
            let Sifted { heeded, shared } = match self.always_tickets {
                true => Sifted { heeded: 0, shared: owned },
                false if owned == all => sift(links, lane, now, &audience),
                false => sift_some(links, owned, lane, now, &audience),
            };
            let mut left = heeded | shared;
            if let Some(link) = untouched {
                links[place] = Link { extra_smalls: link.extra_smalls.wrapping_sub(1), ..link };
                left &= !(1 << place);
            }
            let next = if shared == 0 { now } else { self.instant_after(now) };
            while left != 0 {
                let (index, is_shared) =
                    (left.trailing_zeros(), shared & left & left.wrapping_neg() != 0);
                left &= left - 1;
                let peer = Peer(start + index);
                let link = &self.links[peer.0 as usize];
                let (to, mut booking) = (link.to, link.booking(now));
                if is_shared {
                    if let Some(limits) = &mut self.limits {
                        limits.copies_to_come = left.count_ones();
                    }
                    let matters = audience.heeds(to, now + link.latency());
                    let heeds = |earliest| matters && audience.heeds(to, earliest);
                    booking = match self.book_paired(peer, lane, [now, next], heeds) {
                        Some(booking) => booking,
                        None => self.book_shared(peer, lane, now, SMALL_BYTES, matters),
                    };
                    if !matters || !audience.heeds(to, booking.earliest) {
                        continue;
                    }
                }
                audience.await_copy(to, booking);
                self.dispatch(out, peer, booking, key.plus(peer.0 - range.start), message.clone());
            }
            start = end;
        }
    }
}
