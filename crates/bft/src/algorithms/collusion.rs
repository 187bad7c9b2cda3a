//! How more than f colluding equivocators break HotStuff.
//!
//! Two faces are not enough there: a commit takes three views, and the first honest leader would
//! bring both sides together. So each face hurries its side past the other side's leaders.

use chainsim_engine::NodeId;

use crate::node::Host;

/// Whether the node is such a face, and the other is an honest node of the other side.
pub(super) fn shuns(other: NodeId, host: &Host<'_, '_>) -> bool {
    host.face_among_too_many().is_some_and(|face| host.side_of(other) == Some(!face))
}

/// The view to ask for in place of `view`. The first time, that is one which a colluder leads, so
/// that the other side hears nothing of this branch until it has committed its own.
pub(super) fn view_to_skip_to(
    view: u32,
    is_first: bool,
    leader: impl Fn(u32) -> NodeId,
    host: &Host<'_, '_>,
) -> Option<u32> {
    let suits = |&view: &u32| {
        if is_first { host.side_of(leader(view)).is_none() } else { !shuns(leader(view), host) }
    };
    shuns(leader(view), host).then(|| (view..view + host.members()).find(suits)).flatten()
}
