//! What travels, and in which mini-protocol.

use chainsim_node::network::{Channel, Item, Spare};

use crate::parameters::Parameters;
use crate::store::{BundleId, EbId, IbId, Kind, RbId, TxId};

/// The note of a request for an EB's transactions in place of the EB, and of its reply.
pub(crate) const TXS_OF_EB: u8 = 1;

/// What that request and its reply each take beyond their contents.
pub(crate) const ENVELOPE_BYTES: u64 = 40;

/// The relay's channels, by index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cargo {
    Tx,
    RbHeader,
    Rb,
    IbHeader,
    Ib,
    Eb,
    Vote,
}

impl Cargo {
    const ALL: [Self; 7] =
        [Self::Tx, Self::RbHeader, Self::Rb, Self::IbHeader, Self::Ib, Self::Eb, Self::Vote];

    #[inline(always)]
    pub(crate) fn of(item: Item) -> Self {
        Self::ALL[usize::from(item.channel)]
    }

    #[inline(always)]
    pub(crate) fn item(self, id: u32) -> Item {
        Item { channel: self as u8, id }
    }

    /// Its kind, which is also its mini-protocol.
    #[inline(always)]
    pub(crate) fn kind(self) -> Kind {
        match self {
            Self::Tx => Kind::Tx,
            Self::RbHeader | Self::Rb => Kind::Rb,
            Self::IbHeader | Self::Ib => Kind::Ib,
            Self::Eb => Kind::Eb,
            Self::Vote => Kind::Vote,
        }
    }

    /// Headers leave no event.
    #[inline(always)]
    pub(crate) fn is_header(self) -> bool {
        matches!(self, Self::RbHeader | Self::IbHeader)
    }
}

/// `is_reliable` says that every message arrives, no later than shared bandwidth explains.
pub(crate) fn channels(parameters: &Parameters, is_reliable: bool) -> [Channel; 7] {
    let is_linear = parameters.variant.is_linear();
    let forgets_txs = is_linear
        && (parameters.mempool.max_peer_backlog.is_some()
            || parameters.linear.tx_max_age_slots.is_some());
    let spare = |cargo| match cargo {
        Cargo::Tx if forgets_txs => Spare::Nobody,
        Cargo::RbHeader | Cargo::Rb => Spare::Nobody,
        Cargo::Eb if is_linear => Spare::Nobody,
        _ if !is_reliable => Spare::Holders,
        Cargo::Ib => Spare::Askers,
        _ => Spare::AllButFirst,
    };
    let mut channels = Cargo::ALL.map(|cargo| Channel {
        asks_all: parameters.request_from_all && (is_linear || cargo != Cargo::Rb),
        ..Channel::new(cargo.kind() as u8, spare(cargo))
    });
    let votes = &mut channels[Cargo::Vote as usize];
    votes.announcement_bytes = parameters.vote.announcement_bytes;
    votes.request_bytes = parameters.vote.request_bytes;
    channels
}

macro_rules! items {
    ($($id:ident: $method:ident as $cargo:ident;)*) => {$(
        impl $id {
            #[inline(always)]
            pub(crate) fn $method(self) -> Item {
                Cargo::$cargo.item(self.0)
            }
        }
    )*};
}

items! {
    TxId: item as Tx;
    RbId: header as RbHeader;
    RbId: item as Rb;
    IbId: header as IbHeader;
    IbId: item as Ib;
    EbId: item as Eb;
    BundleId: item as Vote;
}
