//! The one copy of every transaction, block and vote bundle. Nodes hold only their ids.
//!
//! Ids are dense and internal: an item is stored when its contents are fixed, which may be
//! before it is generated. Users see names that do not depend on the order of storing.

pub(crate) mod chain;

use std::ops::Index;

use chainsim_node::engine::{NodeId, Span, Time};
use chainsim_node::store::{HasItems, Memo};

use crate::parameters::Cost;
use crate::store::chain::{Added, Contents};

/// The kinds of item, each with its own mini-protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Tx,
    Rb,
    Ib,
    Eb,
    Vote,
}

impl Kind {
    pub(crate) const ALL: [Self; 5] = [Self::Tx, Self::Rb, Self::Ib, Self::Eb, Self::Vote];
}

/// What each delivery reads comes first, and lies in one cache line.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Tx {
    pub(crate) born: Time,
    pub(crate) bytes: u32,
    /// The first transaction that spends the same input; usually this one.
    pub(crate) input: TxId,
    /// The id and the input's id that users see.
    pub(crate) number: u64,
    pub(crate) input_number: u64,
    pub(crate) shard: u32,
    /// The overcollateralization factor: how many further shards it may use.
    pub(crate) extra_shards: u32,
    /// Whether an attacker made it up.
    pub(crate) is_planted: bool,
}

/// A ranking block.
#[derive(Clone, Debug)]
pub(crate) struct Rb {
    pub(crate) slot: u64,
    pub(crate) producer: NodeId,
    pub(crate) vrf: u64,
    pub(crate) parent: Option<RbId>,
    /// The length of its chain.
    pub(crate) height: u64,
    pub(crate) txs: Vec<TxId>,
    /// The sum of the sizes of `txs`.
    pub(crate) tx_bytes: u64,
    /// Its size when sent and when generated.
    pub(crate) bytes: u64,
    /// The EB that its header names, in the linear variants.
    pub(crate) eb: Option<EbId>,
    pub(crate) endorsement: Option<Endorsement>,
    pub(crate) added: Added,
}

impl Rb {
    /// A cost by voter, which only an RB with an endorsement has.
    pub(crate) fn certificate_cost(&self, cost: Cost) -> Span {
        self.endorsement.as_ref().map_or(Span::ZERO, |e| cost.of(e.votes.len() as u64))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Endorsement {
    pub(crate) eb: EbId,
    /// The certificate's size.
    pub(crate) bytes: u64,
    /// Each voter's weight, in the order of their ids.
    pub(crate) votes: Vec<(NodeId, u64)>,
}

/// An input block.
#[derive(Clone, Debug)]
pub(crate) struct Ib {
    pub(crate) slot: u64,
    pub(crate) pipeline: u64,
    pub(crate) producer: NodeId,
    /// Among its producer's IBs of that slot.
    pub(crate) index: u64,
    pub(crate) vrf: u64,
    pub(crate) shard: u32,
    pub(crate) txs: Vec<TxId>,
    pub(crate) tx_bytes: u64,
    /// Its size with its header.
    pub(crate) bytes: u64,
    pub(crate) rb_ref: Option<RbId>,
    /// The other IB that an equivocator made from the same win.
    pub(crate) twin: Option<IbId>,
}

/// An endorser block.
#[derive(Clone, Debug)]
pub(crate) struct Eb {
    pub(crate) slot: u64,
    pub(crate) pipeline: u64,
    pub(crate) producer: NodeId,
    /// 0 in the linear variants, whose EBs have no lottery of their own.
    pub(crate) vrf: u64,
    pub(crate) shard: u32,
    /// The transactions that it holds or references directly, and the sum of their sizes.
    pub(crate) txs: Vec<TxId>,
    pub(crate) tx_bytes: u64,
    /// How many of them, at the front, an attacker made up.
    pub(crate) planted: usize,
    pub(crate) ibs: Vec<IbId>,
    pub(crate) ebs: Vec<EbId>,
    pub(crate) bytes: u64,
}

/// A bundle of votes.
#[derive(Clone, Debug)]
pub(crate) struct Bundle {
    pub(crate) slot: u64,
    pub(crate) pipeline: u64,
    pub(crate) producer: NodeId,
    pub(crate) bytes: u64,
    pub(crate) votes: Vec<(EbId, u64)>,
    /// The first bundle with the same name; usually this one. With `sim-rs-quirks` a node's
    /// bundles for two EBs of one slot share a name, and travel as one item.
    pub(crate) namesake: BundleId,
}

macro_rules! store {
    ($($list:ident: $item:ident by $id:ident;)*) => {
        #[derive(Default)]
        pub(crate) struct Store {
            $(pub(crate) $list: Vec<$item>,)*
            pub(crate) contents: Memo<Contents>,
        }

        $(
            #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
            pub(crate) struct $id(pub(crate) u32);

            impl HasItems<$item> for Store {
                fn items(&mut self) -> &mut Vec<$item> {
                    &mut self.$list
                }
            }

            impl Index<$id> for Store {
                type Output = $item;

                #[inline]
                fn index(&self, id: $id) -> &$item {
                    &self.$list[id.0 as usize]
                }
            }
        )*
    };
}

store! {
    txs: Tx by TxId;
    rbs: Rb by RbId;
    ibs: Ib by IbId;
    ebs: Eb by EbId;
    bundles: Bundle by BundleId;
}

impl Store {
    pub(crate) fn is_planted(&self, tx: TxId) -> bool {
        self[tx].is_planted
    }

    pub(crate) fn bytes_of(&self, txs: &[TxId]) -> u64 {
        txs.iter().map(|&tx| u64::from(self[tx].bytes)).sum()
    }

    /// The transactions up to the first that does not fit.
    pub(crate) fn fitting(&self, txs: impl IntoIterator<Item = TxId>, mut room: u64) -> Vec<TxId> {
        let fits =
            |tx: &TxId| room.checked_sub(self[*tx].bytes.into()).map(|left| room = left).is_some();
        let mut taken: Vec<TxId> = txs.into_iter().take_while(fits).collect();
        taken.shrink_to_fit();
        taken
    }

    /// The transactions that spend the same input as this one. The generator makes them in a row.
    pub(crate) fn spenders(&self, tx: TxId) -> impl Iterator<Item = TxId> {
        let input = self[tx].input;
        (input.0..self.txs.len() as u32).map(TxId).take_while(move |&tx| self[tx].input == input)
    }

    /// Blocks are stored at the start of their slot, so in the order of their pipelines.
    pub(crate) fn ibs_of(&self, first: u64, last: u64) -> impl Iterator<Item = IbId> + use<> {
        let before = |pipeline| self.ibs.partition_point(|ib| ib.pipeline < pipeline) as u32;
        (before(first)..before(last + 1)).map(IbId)
    }

    pub(crate) fn ebs_of(&self, pipeline: u64) -> impl Iterator<Item = EbId> + use<> {
        let before = |pipeline| self.ebs.partition_point(|eb| eb.pipeline < pipeline) as u32;
        (before(pipeline)..before(pipeline + 1)).map(EbId)
    }

    /// The EBs that an endorsement reaches through references. One that `enter` refuses is not
    /// followed, and it must refuse each the second time.
    pub(crate) fn ebs_under(&self, root: EbId, mut enter: impl FnMut(EbId) -> bool) -> Vec<EbId> {
        let (mut pending, mut reached) = (vec![root], Vec::new());
        while let Some(eb) = pending.pop() {
            if enter(eb) {
                reached.push(eb);
                pending.extend(&self[eb].ebs);
            }
        }
        reached
    }
}
