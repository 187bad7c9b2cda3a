//! Simplex (Chan and Pass, 2023). It tolerates under a third of the stake.

use std::sync::Arc;

use chainsim_node::voting::{Block, Digest, Votes};

use super::views::{Variant, Views, Vote};
use crate::host::Host;
use crate::message::{Kind, Proof};

#[derive(Default)]
pub(crate) struct Simplex {
    finalizes: Votes<Digest>,
}

impl Variant for Simplex {
    const HAS_FINALIZE: bool = true;

    #[inline]
    fn certificate_stake(host: &impl Host) -> u64 {
        host.quorum()
    }

    /// No node sends both FINALIZE and NULLIFY, so the view of a final block is never passed over.
    fn on_notarisation(views: &mut Views<Self>, block: &Arc<Block>, host: &mut impl Host) {
        if !views.view(block.round).has_nullified {
            views.last_finalize = Some(block.clone());
            views.cast(Kind::Finalize, block.round, Some(block), host);
        }
    }

    /// A quorum of FINALIZE makes a block final.
    fn on_vote(views: &mut Views<Self>, vote: Vote<'_>, _: u64, host: &mut impl Host) {
        if let Vote { kind: Kind::Finalize, author, view, block: Some(block) } = vote {
            let finalizes = &mut views.view(view).variant.finalizes;
            let tally = finalizes.add(author, block.digest, host.stake(author));
            if host.completes_quorum(tally, author) {
                views.on_certificate(&Proof::Finalisation(block.clone()), host);
            }
        }
    }
}
