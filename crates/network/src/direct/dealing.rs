//! Sorting copies whose arrivals were drawn.

use std::cmp::Ordering;

/// Up to this many copies are sorted faster by comparing them.
const FEW_COPIES: usize = 48;

/// Up to this many, counting each one's rank is faster still, as it has no branch to mispredict.
const HANDFUL: usize = 16;

/// Scratch space for sorting.
#[derive(Clone)]
pub(super) struct Dealer<T> {
    ends: Vec<u32>,
    dealt: Vec<T>,
}

impl<T: Copy> Dealer<T> {
    pub(super) fn new() -> Self {
        Self { ends: Vec::new(), dealt: Vec::new() }
    }

    /// Drawn latencies spread the copies over a range of times. So they are dealt into about as many
    /// parts of that range, and each part has few left to sort. `break_tie` orders those of one time.
    #[inline(never)]
    pub(super) fn sort_latest_first(
        &mut self,
        copies: &mut [T],
        time: impl Fn(&T) -> u64,
        break_tie: impl Fn(&T, &T) -> Ordering,
    ) {
        let order =
            |one: &T, other: &T| time(other).cmp(&time(one)).then_with(|| break_tie(other, one));
        if copies.len() <= HANDFUL && self.sort_by_ranks(copies, &time) {
            return;
        } else if copies.len() <= FEW_COPIES {
            return copies.sort_unstable_by(order);
        }
        let (first, last) = (copies.iter().map(&time))
            .fold((u64::MAX, 0), |(low, high), time| (low.min(time), high.max(time)));
        let shift = ((last - first) / copies.len() as u64).max(1).ilog2();
        let (part, ends) = (|copy: &T| ((last - time(copy)) >> shift) as usize, &mut self.ends);
        ends.clear();
        ends.resize(((last - first) >> shift) as usize + 1, 0);
        copies.iter().for_each(|copy| ends[part(copy)] += 1);
        if ends.iter().fold(0, |most, &count| count.max(most)) as usize > FEW_COPIES {
            return copies.sort_unstable_by(order);
        }
        ends.iter_mut().fold(0, |sum, count| sum + std::mem::replace(count, sum));
        copies.clone_into(&mut self.dealt);
        for copy in &self.dealt {
            let end = &mut ends[part(copy)];
            copies[*end as usize] = *copy;
            *end += 1;
        }
        // Most pairs that are out of order are neighbours, and this pass has no branch to mispredict.
        let mut held = copies[0];
        for place in 1..copies.len() {
            let (next, swaps) = (copies[place], time(&held) < time(&copies[place]));
            copies[place - 1] = std::hint::select_unpredictable(swaps, next, held);
            held = std::hint::select_unpredictable(swaps, held, next);
        }
        copies[copies.len() - 1] = held;
        for mut place in 1..copies.len() {
            while place > 0 && order(&copies[place - 1], &copies[place]).is_gt() {
                copies.swap(place - 1, place);
                place -= 1;
            }
        }
    }

    /// Does nothing, and says so, if two copies have one time.
    #[inline(always)]
    fn sort_by_ranks(&mut self, copies: &mut [T], time: impl Fn(&T) -> u64) -> bool {
        let (mut ranks, mut taken) = ([0u8; HANDFUL], 0u32);
        for (rank, copy) in ranks.iter_mut().zip(&*copies) {
            *rank = copies.iter().map(|other| u8::from(time(other) > time(copy))).sum();
            taken |= 1 << *rank;
        }
        let are_distinct = taken + 1 == 1 << copies.len();
        if are_distinct {
            copies.clone_into(&mut self.dealt);
            self.dealt.iter().zip(ranks).for_each(|(copy, rank)| copies[usize::from(rank)] = *copy);
        }
        are_distinct
    }
}

#[cfg(test)]
mod tests {
    use chainsim_engine::Seed;

    use super::*;

    #[test]
    fn copies_are_sorted_however_their_times_are_spread() {
        let (rng, mut dealer) = (&mut Seed::new(0, 0).stream("", 0), Dealer::new());
        let ranges = [1, 7, 300, 1 << 20, u64::MAX];
        for (range, count) in
            ranges.into_iter().flat_map(|range| [0, 3, 16, 30, 200].map(|count| (range, count)))
        {
            let mut copies = Vec::from_iter((0..count).map(|to| (rng.below(range), to)));
            dealer.sort_latest_first(&mut copies, |copy| copy.0, |one, other| one.1.cmp(&other.1));
            assert!(copies.is_sorted_by(|one, next| one > next), "{range}");
        }
    }
}
