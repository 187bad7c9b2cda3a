//! A few flags for every item, packed.

/// `N` sets of ids that grow as needed. The flags of neighbouring ids share a cache line.
#[derive(Clone, Default)]
pub(crate) struct Bits<const N: usize>(Vec<[u64; N]>);

impl<const N: usize> Bits<N> {
    #[inline(always)]
    pub(crate) fn get(&self, set: usize, id: u32) -> bool {
        self.0.get(id as usize / 64).is_some_and(|words| words[set] >> (id % 64) & 1 == 1)
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, id: u32) {
        self.0.get(id as usize / 64).inspect(|words| chainsim_node::engine::prefetch(*words));
    }

    /// The members of a set, in order.
    pub(crate) fn ids(&self, set: usize) -> impl Iterator<Item = u32> {
        (0..).zip(&self.0).flat_map(move |(index, words)| {
            chainsim_node::engine::set_bits(words[set]).map(move |bit| index * 64 + bit as u32)
        })
    }

    /// Doubling would leave too much unused, as every node has such sets.
    #[inline(never)]
    fn grow(&mut self, len: usize) {
        if len > self.0.capacity() {
            self.0.reserve_exact(len + len / 4 - self.0.len());
        }
        self.0.resize(len, [0; N]);
    }

    /// Returns the flag as it was.
    #[inline(always)]
    pub(crate) fn put(&mut self, set: usize, id: u32, value: bool) -> bool {
        let (index, mask) = (id as usize / 64, 1 << (id % 64));
        if index >= self.0.len() {
            self.grow(index + 1);
        }
        let word = &mut self.0[index][set];
        let old = *word & mask != 0;
        *word = if value { *word | mask } else { *word & !mask };
        old
    }
}
