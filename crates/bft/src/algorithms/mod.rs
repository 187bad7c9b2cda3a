//! The algorithms. Each holds only its own rules, and acts through a [`Host`].

mod bigfoot;
mod collusion;
mod hotstuff;
mod pbft;
mod rounds;
#[cfg(test)]
mod steps;
mod tendermint;

use std::sync::Arc;

use chainsim_node::engine::NodeId;
use chainsim_node::voting::{Block, Digest, Ledger};

use crate::config::Algorithm;
use crate::host::{Alarm, Host};
use crate::message::Message;
use bigfoot::BigFoot;
use collusion::Colluder;
use hotstuff::HotStuff;
use pbft::Pbft;
use tendermint::Tendermint;

/// One height of an algorithm or, for a chained one, one epoch.
pub(crate) enum Consensus {
    Pbft(Pbft<()>),
    BigFoot(Pbft<BigFoot>),
    Tendermint(Tendermint),
    HotStuff(Box<HotStuff>, Option<Colluder>),
}

macro_rules! each {
    ($self:ident.$method:ident($($argument:expr),*; $host:ident)) => {
        match $self {
            Self::Pbft(state) => state.$method($($argument,)* $host),
            Self::BigFoot(state) => state.$method($($argument,)* $host),
            Self::Tendermint(state) => state.$method($($argument,)* $host),
            Self::HotStuff(state, colluder) => {
                state.$method($($argument,)* $host);
                if let Some(colluder) = colluder {
                    colluder.steer(state, $host);
                }
            }
        }
    };
}

impl Consensus {
    /// For what follows a tip, at one face of a node.
    pub(crate) fn new(
        algorithm: Algorithm,
        tip: &Arc<Block>,
        face: (NodeId, Option<bool>),
        ledger: &Ledger,
    ) -> Self {
        match algorithm {
            Algorithm::Pbft => Self::Pbft(Pbft::default()),
            Algorithm::BigFoot => Self::BigFoot(Pbft::default()),
            Algorithm::Tendermint => Self::Tendermint(Tendermint::default()),
            Algorithm::HotStuff => {
                let colluder =
                    Colluder::new(face, &ledger.epochs[tip.next_epoch as usize], &ledger.sides);
                Self::HotStuff(Box::new(HotStuff::new(tip)), colluder)
            }
        }
    }

    /// Whether it works on several heights at once.
    pub(crate) fn is_chained(&self) -> bool {
        matches!(self, Self::HotStuff(..))
    }

    /// The node has committed a block, by whatever way. Returns whether this state still holds.
    pub(crate) fn goes_on_after(&mut self, block: &Arc<Block>) -> bool {
        if let Self::HotStuff(state, _) = self {
            state.on_commit(block);
        }
        self.is_chained()
    }

    /// Starts the timers of the present round: at first, and again after a crash or a sync.
    pub(crate) fn resume(&mut self, host: &mut impl Host) {
        each!(self.resume(; host))
    }

    #[inline(always)]
    pub(crate) fn on_message(&mut self, message: &Message, host: &mut impl Host) {
        if !matches!(self, Self::HotStuff(_, Some(colluder)) if colluder.hides(message)) {
            each!(self.on_message(message; host))
        }
    }

    pub(crate) fn on_alarm(&mut self, alarm: Alarm, round: u32, host: &mut impl Host) {
        each!(self.on_alarm(alarm, round; host))
    }

    /// A transaction that the node waited for has arrived.
    pub(crate) fn on_work(&mut self, host: &mut impl Host) {
        each!(self.on_work(; host))
    }

    pub(crate) fn on_built(&mut self, block: Arc<Block>, host: &mut impl Host) {
        each!(self.on_built(block; host))
    }

    /// Whether a proposal has brought that block. HotStuff announces none.
    pub(crate) fn holds(&self, digest: Digest) -> bool {
        match self {
            Self::Pbft(state) => state.proposal_of(digest).is_some(),
            Self::BigFoot(state) => state.proposal_of(digest).is_some(),
            Self::Tendermint(state) => state.holds(digest),
            Self::HotStuff(..) => false,
        }
    }

    /// Only a chained algorithm can have decided blocks that it has not committed.
    pub(crate) fn has_uncommitted(&self, block: &Block) -> bool {
        matches!(self, Self::HotStuff(state, _) if state.has_received(block))
    }

    pub(crate) fn keep_uncommitted(&mut self, blocks: &[Arc<Block>]) {
        if let Self::HotStuff(state, _) = self {
            blocks.iter().for_each(|block| state.receive(block));
        }
    }

    pub(crate) fn round(&self) -> u32 {
        match self {
            Self::Pbft(state) => state.round(),
            Self::BigFoot(state) => state.round(),
            Self::Tendermint(state) => state.round(),
            Self::HotStuff(state, _) => state.round(),
        }
    }

    pub(crate) fn proposer(&self, host: &impl Host) -> NodeId {
        match self {
            Self::HotStuff(state, _) => state.leader(state.round(), host),
            _ => host.proposer(self.round()),
        }
    }
}
