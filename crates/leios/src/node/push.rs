//! Sending bundles of votes to consumers that have not asked for them.

use chainsim_node::engine::Rng;
use chainsim_node::network::{Peer, RelayContext, Reply};

use super::{Cx, Rules};
use crate::parameters::Push;
use crate::seen::Seen;
use crate::store::{BundleId, Kind};

/// Pushes the bundle of a name that came `from` a peer, or from none.
pub(super) fn push<R: Rules>(
    push: Push,
    (name, reply): (BundleId, Reply),
    from: Peer,
    rng: &mut Rng,
    cx: &mut Cx<'_, R>,
) {
    let (me, mesh) = (cx.node(), &cx.network().mesh);
    let mut peers: Vec<Peer> =
        mesh.consumers(me).filter(|&peer| push.echoes || peer != from).collect();
    if let Some(fanout) = push.fanout.filter(|&fanout| fanout < peers.len()) {
        let protected = &cx.shared().topology.sites[me.index()].protected_consumers;
        rng.shuffle(&mut peers);
        peers.sort_by_key(|&peer| !(push.protects && protected.contains(&mesh.node_of(peer))));
        peers.truncate(fanout);
    }
    for peer in peers {
        let to = cx.network().mesh.node_of(peer);
        cx.observe(Seen::Sent { kind: Kind::Vote, id: name.0, to, bytes: reply.bytes });
        cx.push(name.item(), reply, peer);
    }
}
