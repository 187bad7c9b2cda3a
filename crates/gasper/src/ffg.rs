//! Casper FFG: which checkpoints are justified, and which are final.

use chainsim_node::ledger::BlockId;

use crate::clock::Epoch;

/// A branch's last block at or before the first slot of an epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Checkpoint {
    pub(crate) epoch: Epoch,
    pub(crate) block: BlockId,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Checkpoints {
    pub(crate) justified: Checkpoint,
    pub(crate) finalised: Checkpoint,
}

impl Checkpoints {
    /// Takes each of the others that is later.
    pub(crate) fn update(&mut self, others: Self) {
        if others.justified.epoch > self.justified.epoch {
            self.justified = others.justified;
        }
        if others.finalised.epoch > self.finalised.epoch {
            self.finalised = others.finalised;
        }
    }
}

/// What a branch holds in one epoch.
#[derive(Clone, Copy, Default)]
pub(crate) struct Justification {
    pub(crate) current: Checkpoints,
    /// What it held justified in the epoch before.
    pub(crate) previous: Checkpoint,
    /// Bit 0 says whether the epoch before is justified, bit 1 the one before that, and so on.
    bits: u8,
}

impl Justification {
    /// What it holds once `epoch` has ended. `weights` are those of the votes with the right
    /// target, in the epoch before and in this one.
    pub(crate) fn weigh(
        self,
        epoch: Epoch,
        (weights, total): ([u64; 2], u64),
        checkpoint: impl Fn(Epoch) -> Checkpoint,
    ) -> Self {
        if epoch < 2 {
            return self;
        }
        let mut next = Self { previous: self.current.justified, bits: self.bits << 1, ..self };
        for (back, weight) in [1, 0].into_iter().zip(weights) {
            if 3 * weight >= 2 * total {
                next.current.justified = checkpoint(epoch - back);
                next.bits |= 1 << back;
            }
        }
        let rules = [
            (self.previous, 3, 0b1110),
            (self.previous, 2, 0b0110),
            (self.current.justified, 2, 0b0111),
            (self.current.justified, 1, 0b0011),
        ];
        for (source, age, needed) in rules {
            if next.bits & needed == needed && source.epoch + age == epoch {
                next.current.finalised = source;
            }
        }
        next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The justified and finalised epochs after each of the epochs from 2 on, out of a weight of 3.
    fn course(weights: &[[u64; 2]]) -> Vec<(Epoch, Epoch)> {
        let mut held = Justification::default();
        let step = |(epoch, &weights)| {
            let checkpoint = |epoch| Checkpoint { epoch, block: BlockId::default() };
            held = held.weigh(epoch, (weights, 3), checkpoint);
            (held.current.justified.epoch, held.current.finalised.epoch)
        };
        (2..).zip(weights).map(step).collect()
    }

    #[test]
    fn exactly_two_thirds_justify_and_the_next_epoch_finalises() {
        assert_eq!(course(&[[2, 2]; 3]), [(2, 0), (3, 2), (4, 3)]);
        assert_eq!(course(&[[1, 1]; 3]), [(0, 0); 3]);
    }

    #[test]
    fn votes_that_come_an_epoch_late_finalise_three_epochs_back() {
        assert_eq!(course(&[[2, 1]; 4]), [(1, 0), (2, 0), (3, 1), (4, 2)]);
    }

    #[test]
    fn a_gap_delays_finality_until_two_epochs_in_a_row_are_justified() {
        let weights = [[3, 3], [3, 1], [1, 3], [3, 3]];
        assert_eq!(course(&weights), [(2, 0), (2, 0), (4, 0), (5, 4)]);
    }
}
