//! Minimmit (Chou, Lewis-Pye and O'Grady, 2025). It tolerates under a fifth of the stake.

use std::sync::Arc;

use chainsim_node::engine::NodeId;
use chainsim_node::voting::{Block, Digest, NIL, Votes};

use super::views::{Variant, Views, Vote};
use crate::host::Host;
use crate::message::{Kind, Proof};

#[derive(Default)]
pub(crate) struct Minimmit {
    /// The votes that came before this node's own, each with its block.
    early: Vec<(NodeId, Digest)>,
    /// Those that have sent NULLIFY, or voted for another block than this node.
    contradictions: Votes<()>,
}

/// The paper's L-notarisation, which makes a block final.
fn large_stake(host: &impl Host) -> u64 {
    host.committee().quorum_over([4, 5])
}

impl Variant for Minimmit {
    const HAS_FINALIZE: bool = false;

    /// The paper's M-notarisation.
    #[inline]
    fn certificate_stake(host: &impl Host) -> u64 {
        host.committee().over([2, 5]).min(large_stake(host))
    }

    /// A node votes before it leaves, or the block might never get enough votes to be final.
    fn on_notarisation(views: &mut Views<Self>, block: &Arc<Block>, host: &mut impl Host) {
        let (is_current, view) = (block.round == views.current, views.view(block.round));
        if is_current && view.voted.is_none() && !view.has_nullified {
            views.notarize(block, host);
        }
    }

    /// After its vote, a node sends NULLIFY only on proof that its block cannot become final.
    fn on_vote(views: &mut Views<Self>, vote: Vote<'_>, tally: u64, host: &mut impl Host) {
        let Vote { kind, author, view, block } = vote;
        if let (Kind::Notarize, Some(block)) = (kind, block)
            && host.completes(large_stake(host), tally, author)
        {
            return views.on_certificate(&Proof::Finalisation(block.clone()), host);
        } else if view < views.current {
            return;
        }
        let state = views.view(view);
        let Self { early, contradictions } = &mut state.variant;
        early.push((author, block.map_or(NIL, |block| block.digest)));
        let Some(own) = &state.voted else { return };
        for (author, _) in early.drain(..).filter(|vote| vote.1 != own.digest) {
            contradictions.add(author, (), host.stake(author));
        }
        if contradictions.total() >= Self::certificate_stake(host) {
            views.nullify(host);
        }
    }
}
