//! Orders the many events of one instant, as a coarse clock makes them.

use crate::Key;

const DIGIT_BITS: u32 = 7;
const DIGITS: usize = 1 << DIGIT_BITS;

/// Sorts the places of keys by kind and origin, the greatest first. Of those that tie, the last
/// comes first.
#[derive(Default)]
pub(crate) struct RadixSort {
    /// Each holds a place above a kind and an origin. Only the first `len` are in use.
    words: Vec<u64>,
    scratch: Vec<u64>,
    len: usize,
}

impl RadixSort {
    pub(crate) fn sort(&mut self, keys: impl ExactSizeIterator<Item = Key>, node_bits: u32) {
        self.len = keys.len();
        if self.words.len() < self.len {
            self.words.resize(self.len, 0);
            self.scratch.resize(self.len, 0);
        }
        let mut counts = [0; DIGITS];
        let (kind_factor, mut place) = (1 << node_bits, 0);
        for (word, key) in self.words[..self.len].iter_mut().rev().zip(keys) {
            *word = place | u64::from(!(key.kind() as u32 * kind_factor + key.origin().0));
            counts[*word as usize % DIGITS] += 1;
            place += 1 << 32;
        }
        for pass in (0..(node_bits + 2).div_ceil(DIGIT_BITS)).rev() {
            counts = match pass {
                0 => self.pass::<true>(counts),
                _ => self.pass::<false>(counts),
            };
        }
    }

    /// Sorts by the lowest digit, drops it, and counts the next.
    fn pass<const IS_LAST: bool>(&mut self, mut starts: [u32; DIGITS]) -> [u32; DIGITS] {
        starts.iter_mut().fold(0, |sum, count| sum + std::mem::replace(count, sum));
        let (mut counts, sorted) = ([0; DIGITS], &mut self.scratch[..]);
        for &word in &self.words[..self.len] {
            let (start, rest) = (&mut starts[word as usize % DIGITS], word as u32 >> DIGIT_BITS);
            sorted[*start as usize] =
                if IS_LAST { word } else { word >> 32 << 32 | u64::from(rest) };
            *start += 1;
            if !IS_LAST {
                counts[rest as usize % DIGITS] += 1;
            }
        }
        std::mem::swap(&mut self.words, &mut self.scratch);
        counts
    }

    pub(crate) fn places(&self) -> impl Iterator<Item = usize> {
        self.words[..self.len].iter().map(|&word| (word >> 32) as usize)
    }
}
