//! What nodes send each other. Nobody can forge another's message, so a proof that a node says
//! it holds is taken as shown.

use std::sync::Arc;

use chainsim_node::engine::NodeId;
use chainsim_node::network::Carried;
use chainsim_node::voting::{Block, Digest, Gist, NIL, SyncMessage};

/// By `Kind`.
pub(crate) const KINDS: &[&str] = &[
    "proposal",
    "prepare",
    "commit",
    "prevote",
    "precommit",
    "vote",
    "round-change",
    "decided",
    "notarize",
    "nullify",
    "finalize",
    "certificate",
    "config",
    "sync",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Proposal,
    Prepare,
    Commit,
    Prevote,
    Precommit,
    Vote,
    /// Also HotStuff's NEW-VIEW.
    RoundChange,
    Decided,
    Notarize,
    Nullify,
    Finalize,
    /// It holds `proofs` or, if it is bare, asks for those below its round.
    Certificate,
    /// Its `round` is the version of a new configuration.
    Config,
    /// Any message of catching up.
    Sync,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        KINDS[self as usize]
    }
}

/// A block for which a quorum voted in a round.
#[derive(Clone)]
pub(crate) struct Certificate {
    pub(crate) round: u32,
    pub(crate) block: Arc<Block>,
}

/// A certificate of Simplex or Minimmit: enough votes of one kind.
#[derive(Clone)]
pub(crate) enum Proof {
    Notarisation(Arc<Block>),
    Nullification(u32),
    Finalisation(Arc<Block>),
}

impl Proof {
    pub(crate) fn view(&self) -> u32 {
        match self {
            Self::Notarisation(block) | Self::Finalisation(block) => block.round,
            Self::Nullification(view) => *view,
        }
    }
}

/// What a node says in a VIEW-CHANGE, or in HotStuff's NEW-VIEW.
#[derive(Clone, Default)]
pub(crate) struct Report {
    /// Its author's.
    pub(crate) stake: u64,
    /// Its highest.
    pub(crate) certificate: Option<Certificate>,
    /// BigFoot: its vote in round 0. HotStuff: its last vote.
    pub(crate) vote: Option<Arc<Block>>,
}

/// What only some messages hold.
#[derive(Default)]
pub(crate) struct Payload {
    pub(crate) block: Option<Arc<Block>>,
    /// A round change has its author's. A proposal of a later round has those that justify it.
    pub(crate) reports: Vec<Report>,
    pub(crate) proofs: Vec<Proof>,
    pub(crate) sync: Option<SyncMessage>,
}

#[derive(Clone, Default)]
pub(crate) struct Message {
    pub(crate) kind: Kind,
    /// Its author is stuck, and would welcome a block that is already decided.
    pub(crate) wants_decision: bool,
    /// It names a block and does not hold it, so it helps only those that have the proposal. For a
    /// configuration, it asks for that.
    pub(crate) is_bare: bool,
    pub(crate) epoch: u32,
    pub(crate) round: u32,
    pub(crate) author: NodeId,
    /// The height that its author is deciding.
    pub(crate) height: u64,
    pub(crate) digest: Digest,
    pub(crate) payload: Option<Arc<Payload>>,
}

impl Message {
    pub(crate) fn new(kind: Kind, round: u32, digest: Digest) -> Self {
        Self { kind, round, digest, ..Self::default() }
    }

    pub(crate) fn with_block(
        kind: Kind,
        round: u32,
        block: &Arc<Block>,
        reports: Vec<Report>,
    ) -> Self {
        let payload = Payload { block: Some(block.clone()), reports, ..Payload::default() };
        Self { payload: Some(Arc::new(payload)), ..Self::new(kind, round, block.digest) }
    }

    pub(crate) fn round_change(round: u32, report: Report) -> Self {
        let payload = Some(Arc::new(Payload { reports: vec![report], ..Payload::default() }));
        Self { kind: Kind::RoundChange, round, payload, wants_decision: true, ..Self::default() }
    }

    pub(crate) fn certificates(proofs: Vec<Proof>) -> Self {
        let (round, digest) = match proofs.last() {
            Some(Proof::Notarisation(block) | Proof::Finalisation(block)) => {
                (block.round, block.digest)
            }
            last => (last.map_or(0, Proof::view), NIL),
        };
        let payload = Some(Arc::new(Payload { proofs, ..Payload::default() }));
        Self { payload, ..Self::new(Kind::Certificate, round, digest) }
    }

    pub(crate) fn proofs(&self) -> &[Proof] {
        self.payload.as_ref().map_or(&[], |payload| &payload.proofs)
    }

    pub(crate) fn sync(author: NodeId, sync: SyncMessage) -> Self {
        let payload = Some(Arc::new(Payload { sync: Some(sync), ..Payload::default() }));
        Self { kind: Kind::Sync, author, payload, ..Self::default() }
    }

    pub(crate) fn gist(&self) -> Gist {
        let Self { kind, author, height, round, digest, .. } = *self;
        Gist { kind: kind.name(), author, height, round, digest }
    }

    pub(crate) fn block(&self) -> Option<&Arc<Block>> {
        self.payload.as_ref()?.block.as_ref()
    }

    pub(crate) fn reports(&self) -> &[Report] {
        self.payload.as_ref().map_or(&[], |payload| &payload.reports)
    }
}

impl Carried for Message {
    #[inline(always)]
    fn kind(&self) -> u8 {
        self.kind as u8
    }
}
