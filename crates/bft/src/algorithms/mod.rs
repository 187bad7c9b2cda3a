//! The algorithms. Each holds only its own rules, and acts through a [`Host`].

mod bigfoot;
mod certificates;
mod collusion;
mod hotstuff;
mod minimmit;
mod pbft;
mod rounds;
mod simplex;
#[cfg(test)]
mod steps;
mod tendermint;
mod views;

use std::sync::Arc;

use chainsim_node::engine::NodeId;
use chainsim_node::voting::{Block, Digest, Ledger};

use crate::config::Algorithm;
use crate::host::{Alarm, Host};
use crate::message::Message;
use bigfoot::BigFoot;
use collusion::Colluder;
use hotstuff::HotStuff;
use minimmit::Minimmit;
use pbft::Pbft;
use simplex::Simplex;
use tendermint::Tendermint;
use views::Views;

/// One height of an algorithm or, for a chained one, one epoch.
pub(crate) enum Consensus {
    Pbft(Pbft<()>),
    BigFoot(Pbft<BigFoot>),
    Tendermint(Tendermint),
    HotStuff(Box<HotStuff>, Option<Colluder>),
    Simplex(Box<Views<Simplex>>),
    Minimmit(Box<Views<Minimmit>>),
}

macro_rules! each {
    ($self:ident.$method:ident($($argument:expr),*; $host:ident)) => {
        match $self {
            Self::Pbft(state) => state.$method($($argument,)* $host),
            Self::BigFoot(state) => state.$method($($argument,)* $host),
            Self::Tendermint(state) => state.$method($($argument,)* $host),
            Self::Simplex(state) => state.$method($($argument,)* $host),
            Self::Minimmit(state) => state.$method($($argument,)* $host),
            Self::HotStuff(state, colluder) => {
                state.$method($($argument,)* $host);
                if let Some(colluder) = colluder {
                    colluder.steer(state, $host);
                }
            }
        }
    };
}

/// Evaluates an expression for the state of a chained algorithm, and else gives the default.
macro_rules! if_chained {
    ($self:ident, $state:ident => $action:expr) => {
        match $self {
            Self::HotStuff($state, _) => $action,
            Self::Simplex($state) => $action,
            Self::Minimmit($state) => $action,
            _ => Default::default(),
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
            Algorithm::Simplex => Self::Simplex(Views::new(tip)),
            Algorithm::Minimmit => Self::Minimmit(Views::new(tip)),
            Algorithm::HotStuff => {
                let colluder =
                    Colluder::new(face, &ledger.epochs[tip.next_epoch as usize], &ledger.sides);
                Self::HotStuff(Box::new(HotStuff::new(tip)), colluder)
            }
        }
    }

    /// Whether it works on several heights at once.
    pub(crate) fn is_chained(&self) -> bool {
        if_chained!(self, _state => true)
    }

    /// The node has committed a block, by whatever way. Returns whether this state still holds.
    pub(crate) fn goes_on_after(&mut self, block: &Arc<Block>) -> bool {
        if_chained!(self, state => state.on_commit(block));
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

    /// Whether a proposal has brought that block. Chained algorithms announce none.
    pub(crate) fn holds(&self, digest: Digest) -> bool {
        match self {
            Self::Pbft(state) => state.proposal_of(digest).is_some(),
            Self::BigFoot(state) => state.proposal_of(digest).is_some(),
            Self::Tendermint(state) => state.holds(digest),
            _ => false,
        }
    }

    /// Only a chained algorithm can have decided blocks that it has not committed.
    pub(crate) fn has_uncommitted(&self, block: &Block) -> bool {
        if_chained!(self, state => state.has_received(block))
    }

    pub(crate) fn keep_uncommitted(&mut self, blocks: &[Arc<Block>]) {
        if_chained!(self, state => blocks.iter().for_each(|block| state.receive(block)));
    }

    /// Whether a message has certificates that the node lacks.
    pub(crate) fn has_news_in(&self, message: &Message) -> bool {
        match self {
            Self::Simplex(state) => state.has_news_in(message),
            Self::Minimmit(state) => state.has_news_in(message),
            _ => false,
        }
    }

    pub(crate) fn round(&self) -> u32 {
        match self {
            Self::Pbft(state) => state.round(),
            Self::BigFoot(state) => state.round(),
            Self::Tendermint(state) => state.round(),
            Self::HotStuff(state, _) => state.round(),
            Self::Simplex(state) => state.current,
            Self::Minimmit(state) => state.current,
        }
    }

    pub(crate) fn proposer(&self, host: &impl Host) -> NodeId {
        match self {
            Self::HotStuff(state, _) => state.leader(state.round(), host),
            Self::Simplex(state) => state.leader(state.current, host),
            Self::Minimmit(state) => state.leader(state.current, host),
            _ => host.proposer(self.round()),
        }
    }
}
