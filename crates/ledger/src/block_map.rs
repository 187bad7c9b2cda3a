//! Dense storage for the blocks that are not yet settled.

use std::ops::{Index, IndexMut};

/// A handle on a block that is not yet settled. It is not for showing to users.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BlockId(u32);

impl BlockId {
    /// Its number, for a relay.
    #[inline]
    pub fn number(self) -> u32 {
        self.0
    }

    /// The block of that number.
    #[inline]
    pub fn of_number(number: u32) -> Self {
        Self(number)
    }

    #[inline]
    pub(crate) fn plus(self, offset: usize) -> Self {
        Self(self.0.wrapping_add(offset as u32))
    }
}

/// A value for each block of a [`BlockTree`](crate::BlockTree), pushed and dropped in step
/// with it.
pub struct BlockMap<T> {
    /// Ids wrap, so a run may make any number of blocks.
    first: u32,
    values: Vec<T>,
}

impl<T> BlockMap<T> {
    /// A map with the value of genesis.
    pub fn new(genesis: T) -> Self {
        Self { first: 0, values: vec![genesis] }
    }

    /// Adds the value of the next block.
    #[inline]
    pub fn push(&mut self, value: T) -> BlockId {
        self.values.push(value);
        self.id_at(self.values.len() - 1)
    }

    /// Drops the values of the blocks made before `block`.
    pub fn drop_before(&mut self, block: BlockId) {
        self.values.drain(..self.offset(block));
        self.first = block.0;
    }

    /// Whether the block is still held.
    pub fn contains(&self, block: BlockId) -> bool {
        self.offset(block) < self.values.len()
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.values.len()
    }

    #[inline]
    pub(crate) fn offset(&self, block: BlockId) -> usize {
        block.0.wrapping_sub(self.first) as usize
    }

    #[inline]
    pub(crate) fn id_at(&self, offset: usize) -> BlockId {
        BlockId(self.first).plus(offset)
    }
}

impl<T> Index<BlockId> for BlockMap<T> {
    type Output = T;

    #[inline]
    fn index(&self, block: BlockId) -> &T {
        &self.values[self.offset(block)]
    }
}

impl<T> IndexMut<BlockId> for BlockMap<T> {
    #[inline]
    fn index_mut(&mut self, block: BlockId) -> &mut T {
        let offset = self.offset(block);
        &mut self.values[offset]
    }
}
