//! Choosing between two tips that the fork choice finds equally good.

use chainsim_node::engine::{NodeId, Rng};
use chainsim_node::ledger::Header;

use crate::model::PowModel;
use crate::settings::Ties;

/// Whether the block that was seen first may lose a tie.
pub(crate) fn are_open(model: &PowModel) -> bool {
    model.settings.ties == Ties::Random || !model.tie_shares.is_empty()
}

/// Whether a node leaves its `own` tip for a `new` one. A miner's given share of a tie holds
/// whichever block came first.
pub(crate) fn switches(
    node: NodeId,
    [own, new]: [&Header; 2],
    model: &PowModel,
    rng: &mut Rng,
) -> bool {
    let share = |miner: Option<NodeId>| *model.tie_shares.get(miner?.index())?;
    match (share(new.miner), share(own.miner)) {
        _ if share(Some(node)).is_some() => false,
        (Some(share), None) => rng.chance(share),
        (None, Some(share)) => !rng.chance(share),
        _ if model.settings.ties == Ties::FirstSeen => false,
        _ if new.height != own.height => new.height < own.height,
        _ => own.miner != Some(node) && rng.chance(0.5),
    }
}
