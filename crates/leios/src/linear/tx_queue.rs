//! A queue of transactions that takes about a byte for each, as every node of an overloaded
//! network holds all of them.

use std::collections::VecDeque;

use chainsim_node::engine::prefetch;

use crate::store::TxId;

/// It is followed by a whole id. Any other byte is the step from the id before.
const WHOLE: i8 = i8::MIN;

#[derive(Default)]
pub(super) struct TxQueue {
    steps: VecDeque<i8>,
    /// The ids that the first step starts from, and that the last leads to.
    origin: u32,
    last: u32,
    len: usize,
}

fn next_id(previous: u32, mut next_byte: impl FnMut() -> Option<i8>) -> Option<u32> {
    Some(match next_byte()? {
        WHOLE => u32::from_le_bytes([(); 4].map(|()| next_byte().expect("an id follows") as u8)),
        step => previous.wrapping_add_signed(step.into()),
    })
}

#[inline(always)]
fn step(from: u32, to: u32) -> Option<i8> {
    i8::try_from(to.wrapping_sub(from) as i32).ok().filter(|&step| step != WHOLE)
}

fn whole(id: u32) -> impl DoubleEndedIterator<Item = i8> {
    std::iter::once(WHOLE).chain(id.to_le_bytes().map(|byte| byte as i8))
}

impl TxQueue {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = TxId> {
        let (mut bytes, mut id) = (self.steps.iter().copied(), self.origin);
        std::iter::from_fn(move || {
            id = next_id(id, || bytes.next())?;
            Some(TxId(id))
        })
    }

    #[inline(always)]
    pub(super) fn prefetch_back(&self) {
        self.steps.back().inspect(|last| prefetch(*last));
    }

    #[inline(always)]
    pub(super) fn push_back(&mut self, TxId(id): TxId) {
        match step(std::mem::replace(&mut self.last, id), id) {
            Some(step) if self.steps.len() < self.steps.capacity() => self.steps.push_back(step),
            _ => self.push_whole(id),
        }
        self.len += 1;
    }

    #[inline(never)]
    fn push_whole(&mut self, id: u32) {
        // Doubling would leave too much unused.
        if self.steps.len() + 5 > self.steps.capacity() {
            self.steps.reserve_exact(self.steps.len() / 4 + 256);
        }
        self.steps.extend(whole(id));
    }

    #[inline]
    pub(super) fn pop_front(&mut self) -> Option<TxId> {
        self.origin = next_id(self.origin, || self.steps.pop_front())?;
        self.len -= 1;
        Some(TxId(self.origin))
    }

    /// Puts transactions before all others, in their order.
    pub(super) fn put_in_front(&mut self, txs: &[TxId]) {
        let Some(&TxId(last)) = txs.last() else { return };
        let mut after = self.pop_front().inspect(|_| self.len += 1).map(|tx| tx.0);
        self.last = if after.is_some() { self.last } else { last };
        for &TxId(id) in txs.iter().rev() {
            match after.replace(id).map(|after| (after, step(id, after))) {
                Some((_, Some(step))) => self.steps.push_front(step),
                Some((after, None)) => {
                    whole(after).rev().for_each(|byte| self.steps.push_front(byte))
                }
                None => {}
            }
        }
        self.steps.push_front(0);
        self.origin = txs[0].0;
        self.len += txs.len();
    }

    /// Removes up to `count` transactions that are `doomed`, and returns how many. They are nearly
    /// always at the front, so the rest is never read.
    pub(super) fn remove(&mut self, count: usize, mut doomed: impl FnMut(TxId) -> bool) -> usize {
        let (mut kept, mut removed) = (Vec::new(), 0);
        while removed < count
            && let Some(tx) = self.pop_front()
        {
            if doomed(tx) { removed += 1 } else { kept.push(tx) }
        }
        self.put_in_front(&kept);
        removed
    }
}

#[cfg(test)]
mod tests {
    use chainsim_node::engine::Seed;

    use super::*;

    #[test]
    fn it_agrees_with_a_plain_queue() {
        let mut rng = Seed::new(1, 0).stream("queue", 0);
        let (mut queue, mut plain) = (TxQueue::default(), VecDeque::new());
        for turn in 0..5000 {
            let reach = [3, 300, 1 << 32][turn / 50 % 3];
            let txs = Vec::from_iter((0..rng.below(4)).map(|_| TxId(rng.below(reach) as u32)));
            match rng.below(4) {
                0 => {
                    txs.iter().for_each(|&tx| queue.push_back(tx));
                    plain.extend(txs);
                }
                1 => {
                    queue.put_in_front(&txs);
                    txs.into_iter().rev().for_each(|tx| plain.push_front(tx));
                }
                2 => (0..3).for_each(|_| assert_eq!(queue.pop_front(), plain.pop_front())),
                _ => {
                    let place = plain.iter().position(|tx| tx.0 % 3 == 0);
                    let removed = place.and_then(|place| plain.remove(place));
                    assert_eq!(queue.remove(1, |tx| tx.0 % 3 == 0), removed.iter().len());
                }
            }
            assert!(queue.len() == plain.len() && queue.iter().eq(plain.iter().copied()));
        }
    }
}
