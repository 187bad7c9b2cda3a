//! The four protocols. Each holds only its own rules, and acts through a [`Host`].

mod bigfoot;
mod collusion;
mod hotstuff;
mod pbft;
mod rounds;
mod tendermint;

use std::rc::Rc;

use crate::Algorithm;
use crate::block::{Block, Digest};
use crate::message::Message;
use crate::node::Host;
use bigfoot::BigFoot;
use hotstuff::HotStuff;
use pbft::Pbft;
use tendermint::Tendermint;

/// A protocol's timer. It comes with the round that it was set for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alarm {
    Round,
    Resend,
    FastPath,
    Propose,
    Prevote,
    Precommit,
    /// HotStuff's leader has waited the block interval.
    Lead,
}

/// One height of a protocol or, for HotStuff, one epoch.
pub(crate) enum Consensus {
    Pbft(Pbft<()>),
    BigFoot(Pbft<BigFoot>),
    Tendermint(Tendermint),
    HotStuff(Box<HotStuff>),
}

macro_rules! each {
    ($self:ident.$method:ident($($argument:expr),*)) => {
        match $self {
            Self::Pbft(state) => state.$method($($argument),*),
            Self::BigFoot(state) => state.$method($($argument),*),
            Self::Tendermint(state) => state.$method($($argument),*),
            Self::HotStuff(state) => state.$method($($argument),*),
        }
    };
}

impl Consensus {
    pub(crate) fn new(algorithm: Algorithm, tip: &Rc<Block>) -> Self {
        match algorithm {
            Algorithm::Pbft => Self::Pbft(Pbft::default()),
            Algorithm::BigFoot => Self::BigFoot(Pbft::default()),
            Algorithm::Tendermint => Self::Tendermint(Tendermint::default()),
            Algorithm::HotStuff => Self::HotStuff(Box::new(HotStuff::new(tip))),
        }
    }

    /// Starts the timers of the present round: at first, and again after a crash or a sync.
    pub(crate) fn resume(&mut self, host: &mut Host<'_, '_>) {
        each!(self.resume(host))
    }

    #[inline]
    pub(crate) fn on_message(&mut self, message: &Message, host: &mut Host<'_, '_>) {
        each!(self.on_message(message, host))
    }

    pub(crate) fn on_alarm(&mut self, alarm: Alarm, round: u32, host: &mut Host<'_, '_>) {
        each!(self.on_alarm(alarm, round, host))
    }

    /// A transaction that the node waited for has arrived.
    pub(crate) fn on_work(&mut self, host: &mut Host<'_, '_>) {
        each!(self.on_work(host))
    }

    pub(crate) fn on_built(&mut self, block: Rc<Block>, host: &mut Host<'_, '_>) {
        each!(self.on_built(block, host))
    }

    /// Whether a proposal has brought that block. HotStuff announces none.
    pub(crate) fn holds(&self, digest: Digest) -> bool {
        match self {
            Self::Pbft(state) => state.proposal_of(digest).is_some(),
            Self::BigFoot(state) => state.proposal_of(digest).is_some(),
            Self::Tendermint(state) => state.holds(digest),
            Self::HotStuff(_) => false,
        }
    }

    pub(crate) fn round(&self) -> u32 {
        each!(self.round())
    }

    pub(crate) fn proposer(&self, host: &Host<'_, '_>) -> chainsim_engine::NodeId {
        match self {
            Self::HotStuff(state) => state.leader(state.round(), host),
            _ => host.proposer(self.round()),
        }
    }
}
