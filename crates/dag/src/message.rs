//! What nodes send each other, and what that costs.

use std::sync::Arc;

use chainsim_node::network::{Carried, Parcel};
use chainsim_node::voting::SyncMessage;

use crate::block::{Block, BlockRef};
use crate::settings::DagSettings;
use crate::synchronizer::Request;

pub(crate) const KINDS: &[&str] = &["block", "ack", "certificate", "fetch"];

#[derive(Clone)]
pub(crate) enum Message {
    Block(Arc<Block>),
    Ack(BlockRef),
    Certificate(BlockRef),
    Fetch(Arc<Request>),
    /// The answer. It has their certificates too.
    Fetched(Arc<Vec<Arc<Block>>>),
    /// About the commits that a node has missed.
    Sync(Arc<SyncMessage>),
}

impl Carried for Message {
    #[inline(always)]
    fn kind(&self) -> u8 {
        match self {
            Self::Block(_) => 0,
            Self::Ack(_) => 1,
            Self::Certificate(_) => 2,
            Self::Fetch(_) | Self::Fetched(_) | Self::Sync(_) => 3,
        }
    }
}

impl Message {
    /// Its size and the time to check it, beyond what every message costs.
    pub(crate) fn parcel(&self, settings: &DagSettings) -> Parcel {
        let with = |all: Parcel, block: &Arc<Block>| {
            let bytes = all.bytes.saturating_add(block.vertex.bytes);
            Parcel { bytes, work: all.work + block.vertex.check_time, ..all }
        };
        match self {
            Self::Block(block) => with(Parcel::default(), block),
            Self::Fetched(blocks) => blocks.iter().fold(Parcel::default(), with),
            Self::Ack(_) | Self::Certificate(_) => Parcel::of(settings.references(1)),
            Self::Fetch(request) => {
                let floors = size_of_val(&request.floors[..]) as u64;
                Parcel::of(settings.references(request.wanted.len()).saturating_add(floors))
            }
            Self::Sync(_) => Parcel::default(),
        }
    }
}
