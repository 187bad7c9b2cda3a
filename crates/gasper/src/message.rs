//! What nodes send each other, and on which topics.

use std::sync::Arc;

use chainsim_node::ledger::{BlockId, TxId};
use chainsim_node::network::{Carried, FIRST_CHOSEN_TOPIC};

use crate::block::Vote;
use crate::duties::SUBNETS;
use crate::settings::{BlobSpread, GasperSettings};

pub(crate) const KINDS: &[&str] = &["block", "blob", "vote", "aggregate", "transaction", "sync"];
pub(crate) const VOTE_KIND: u8 = 2;

/// For each validator of a seat.
pub(crate) const VOTE_BYTES: u64 = 240;
pub(crate) const AGGREGATE_BYTES: u64 = 500;
/// Of a request, or of a node's status.
pub(crate) const SYNC_BYTES: u64 = 100;
const BLOB_BYTES: u64 = 128 * 1024;
/// What one blob adds to a column.
const CELL_BYTES: u64 = 2_144;
const COLUMNS: u16 = 128;
const LEAST_COLUMNS: u32 = 8;

/// One content, and those that have voted for it.
pub(crate) type Attestation = Arc<(Vote, Vec<u32>)>;

#[derive(Clone)]
pub(crate) enum Message {
    Block(BlockId),
    /// A blob or a column of that block.
    Sidecar(BlockId),
    Vote(Attestation),
    Aggregate(Attestation),
    Tx(TxId),
    /// What is your head?
    Status,
    Head(BlockId),
    Request(Request),
    /// A block and the ancestors that the receiver lacks, with their blob data.
    Chain(BlockId),
}

/// Send me the chain that ends in `wanted`.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub(crate) wanted: BlockId,
    /// That of the node that asks.
    pub(crate) head: BlockId,
}

impl Message {
    /// The block that it is about.
    pub(crate) fn block(&self) -> Option<BlockId> {
        match self {
            Self::Block(block) | Self::Sidecar(block) | Self::Head(block) | Self::Chain(block) => {
                Some(*block)
            }
            Self::Vote(attestation) | Self::Aggregate(attestation) => Some(attestation.0.head),
            Self::Request(request) => Some(request.wanted),
            Self::Tx(_) | Self::Status => None,
        }
    }
}

impl Carried for Message {
    fn kind(&self) -> u8 {
        match self {
            Self::Block(_) => 0,
            Self::Sidecar(_) => 1,
            Self::Vote(_) => VOTE_KIND,
            Self::Aggregate(_) => 3,
            Self::Tx(_) => 4,
            Self::Status | Self::Head(_) | Self::Request(_) | Self::Chain(_) => 5,
        }
    }
}

pub(crate) fn subnet_topic(subnet: u8) -> u16 {
    FIRST_CHOSEN_TOPIC + u16::from(subnet)
}

/// The messages that carry the blobs of one block.
#[derive(Clone, Copy)]
pub(crate) struct Sidecars {
    count: u16,
    /// Of each.
    pub(crate) bytes: u64,
    spread: BlobSpread,
}

impl Sidecars {
    pub(crate) fn of(&GasperSettings { blobs, blob_spread: spread, .. }: &GasperSettings) -> Self {
        match spread {
            BlobSpread::Columns if blobs > 0 => {
                Self { count: COLUMNS, bytes: CELL_BYTES * u64::from(blobs), spread }
            }
            _ => Self { count: blobs, bytes: BLOB_BYTES, spread },
        }
    }

    pub(crate) fn topics(self) -> impl Iterator<Item = u16> {
        (FIRST_CHOSEN_TOPIC + SUBNETS..).take(self.count.into())
    }

    /// How many of them a node needs that has so many validators.
    pub(crate) fn needed(self, validators: u32) -> u16 {
        match self.spread {
            BlobSpread::Columns => validators.max(LEAST_COLUMNS).min(self.count.into()) as u16,
            BlobSpread::Whole => self.count,
        }
    }
}
