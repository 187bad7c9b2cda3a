//! Slots and epochs. Genesis is the block of slot 0, at time 0.

use chainsim_node::engine::{Span, Time};

pub(crate) type Slot = u32;
pub(crate) type Epoch = u32;

#[derive(Clone, Copy)]
pub(crate) struct Clock {
    pub(crate) slot_time: Span,
    pub(crate) slots_per_epoch: u32,
}

impl Clock {
    pub(crate) fn start(self, slot: Slot) -> Time {
        Time::ZERO + self.slot_time * slot.into()
    }

    pub(crate) fn epoch(self, slot: Slot) -> Epoch {
        slot / self.slots_per_epoch
    }

    pub(crate) fn first_slot(self, epoch: Epoch) -> Slot {
        epoch * self.slots_per_epoch
    }

    pub(crate) fn starts_epoch(self, slot: Slot) -> bool {
        slot.is_multiple_of(self.slots_per_epoch)
    }

    /// The first slot whose votes a block of this slot may still hold.
    pub(crate) fn oldest_valid(self, slot: Slot) -> Slot {
        self.first_slot(self.epoch(slot).saturating_sub(1))
    }
}
