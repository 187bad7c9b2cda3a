//! What chains are made of, for every protocol family.

mod block_map;
mod tree;

pub use block_map::{BlockId, BlockMap};
pub use tree::{Ancestry, BlockTree, Header, View};
