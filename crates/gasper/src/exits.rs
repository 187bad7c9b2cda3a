//! The queue of ejected validators.

use std::collections::VecDeque;

use crate::clock::Epoch;

/// A validator that joins at the end of an epoch is gone this many epochs later, at the earliest.
const LEAST_WAIT: Epoch = 5;
const CHURN_QUOTIENT: u64 = 65_536;
const CHURN_ETH: [u64; 2] = [128, 256];

/// The validators of one seat that still wait.
#[derive(Clone)]
struct Exit {
    seat: u32,
    count: u32,
    /// The effective balance with which each joined.
    eth: u8,
    earliest: Epoch,
}

#[derive(Clone, Default)]
pub(crate) struct ExitQueue {
    waiting: VecDeque<Exit>,
    /// The ETH that the last epoch could have passed, and that the next validator goes on to use.
    spare: u64,
}

impl ExitQueue {
    /// A seat's validators join at the end of an epoch.
    pub(crate) fn join(&mut self, seat: u32, (count, eth): (u32, u8), epoch: Epoch) {
        self.waiting.push_back(Exit { seat, count, eth, earliest: epoch + LEAST_WAIT });
    }

    /// Calls `leave` with each seat and how many of its validators are gone from `epoch` on.
    pub(crate) fn pass(&mut self, epoch: Epoch, total_eth: u64, mut leave: impl FnMut(u32, u32)) {
        let churn = (total_eth / CHURN_QUOTIENT).clamp(CHURN_ETH[0], CHURN_ETH[1]);
        let mut room = std::mem::take(&mut self.spare) + churn;
        while let Some(first) = self.waiting.front_mut().filter(|first| first.earliest <= epoch) {
            let fitting = room.checked_div(first.eth.into()).unwrap_or(u64::MAX);
            let gone = fitting.min(first.count.into());
            room -= gone * u64::from(first.eth);
            first.count -= gone as u32;
            leave(first.seat, gone as u32);
            if first.count > 0 {
                self.spare = room;
                return;
            }
            self.waiting.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_queue_passes_its_churn_and_carries_the_rest_over() {
        let mut queue = ExitQueue::default();
        queue.join(0, (30, 15), 10);
        let mut gone = |epoch| {
            let mut all = 0;
            queue.pass(epoch, 1_000, |_, count| all += count);
            all
        };
        // 128 ETH pass an epoch: 8.53 validators of 15 ETH.
        assert_eq!(Vec::from_iter((14..20).map(&mut gone)), [0, 8, 9, 8, 5, 0]);
    }
}
