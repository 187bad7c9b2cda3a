//! Orders the many events of one instant, as a coarse clock makes them.

use crate::Key;

const DIGIT_BITS: u32 = 7;
const DIGITS: usize = 1 << DIGIT_BITS;

/// Sorts the places of keys by kind and origin, and keeps those that tie in their order.
#[derive(Default)]
pub(crate) struct RadixSort {
    /// Each holds a kind and an origin above a place.
    words: Vec<u64>,
    scratch: Vec<u64>,
}

impl RadixSort {
    pub(crate) fn sort(&mut self, keys: impl Iterator<Item = Key>, node_bits: u32) {
        let word = |(place, key): (usize, Key)| (key.kind() << node_bits | u64::from(key.origin().0)) << 32 | place as u64;
        self.words.clear();
        self.words.extend(keys.enumerate().map(word));
        self.scratch.resize(self.words.len(), 0);
        for shift in (32..32 + node_bits + 2).step_by(DIGIT_BITS as usize) {
            let digit = |word: u64| (word >> shift) as usize % DIGITS;
            let mut starts = [0_u32; DIGITS];
            self.words.iter().for_each(|&word| starts[digit(word)] += 1);
            starts.iter_mut().fold(0, |sum, count| sum + std::mem::replace(count, sum));
            for &word in &self.words {
                let start = &mut starts[digit(word)];
                self.scratch[*start as usize] = word;
                *start += 1;
            }
            std::mem::swap(&mut self.words, &mut self.scratch);
        }
    }

    pub(crate) fn places(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.words.iter().map(|&word| word as u32 as usize)
    }
}
