//! What a node keeps for each round of a height.

use std::collections::BTreeMap;

/// The state of each round that a node has heard of.
#[derive(Default)]
pub(super) struct Rounds<T> {
    /// Nearly every height ends in it.
    first: T,
    later: BTreeMap<u32, T>,
}

impl<T: Default> Rounds<T> {
    #[inline]
    pub(super) fn at(&mut self, round: u32) -> &mut T {
        if round == 0 { &mut self.first } else { self.later.entry(round).or_default() }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        std::iter::once((0, &self.first))
            .chain(self.later.iter().map(|(&round, state)| (round, state)))
    }
}
