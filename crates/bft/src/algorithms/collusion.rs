//! How more than f colluding equivocators break HotStuff.
//!
//! Two faces are not enough there: a commit takes three views, and the first honest leader would
//! bring both sides together. So each face hurries its side past the other side's leaders,
//! and one face keeps the proof of its branch back until the other branch is committed.

use chainsim_engine::{NodeId, Span};

use crate::node::Host;

/// Whether the node is such a face, and the other is an honest node of the other side.
pub(super) fn shuns(other: NodeId, host: &Host<'_, '_>) -> bool {
    host.face_among_too_many().is_some_and(|face| host.side_of(other) == Some(!face))
}

/// The view to ask for in place of `view`. Every other time that is one which a colluder leads,
/// as an honest leader would show the other side how far this branch has come.
pub(super) fn view_to_skip_to(
    view: u32,
    skips: u32,
    leader: impl Fn(u32) -> NodeId,
    host: &Host<'_, '_>,
) -> Option<u32> {
    let suits = |&view: &u32| {
        if skips.is_multiple_of(2) {
            host.side_of(leader(view)).is_none()
        } else {
            !shuns(leader(view), host)
        }
    };
    shuns(leader(view), host).then(|| (view..view + host.voters()).find(suits)).flatten()
}

/// How long a face that has skipped keeps a proposal back: until the other has had its three views,
/// but not until its own side times out.
pub(super) fn secrecy(host: &Host<'_, '_>) -> Span {
    let wait = host.block_interval() * 2 + Span::from_nanos(host.doubled_timeout(0).nanos() / 2);
    if host.face_among_too_many() == Some(false) { wait } else { Span::ZERO }
}
