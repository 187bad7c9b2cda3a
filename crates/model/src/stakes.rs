//! Stakes as whole numbers, so that a share of them is exact.

use std::cmp::Reverse;

use chainsim_engine::NodeId;

/// Three times the total must fit in a `u64`.
const MAX_TOTAL: f64 = (1u64 << 62) as f64;
/// The largest stake, where no power of ten makes them all whole.
const FINEST: f64 = (1u64 << 40) as f64;

/// Whole numbers in the same proportions: exactly so for decimals of up to nine places.
pub fn whole_stakes(weights: &[f64]) -> Vec<u64> {
    let total: f64 = weights.iter().sum();
    let is_whole = |scaled: f64| (scaled - scaled.round()).abs() <= 1e-15 * scaled;
    let fits = |&scale: &f64| {
        total * scale < MAX_TOTAL && weights.iter().all(|weight| is_whole(weight * scale))
    };
    let scale = (0..=9).map(|power| 10u64.pow(power) as f64).find(fits);
    let largest = weights.iter().copied().fold(0.0, f64::max);
    let scaled = |weight: f64| scale.map_or(weight / largest * FINEST, |scale| weight * scale);
    weights
        .iter()
        .map(|&weight| (scaled(weight).round() as u64).max((weight > 0.0).into()))
        .collect()
}

/// The first of some nodes, until their stake reaches `wanted`.
pub(crate) fn first_holders(
    mut nodes: Vec<NodeId>,
    stakes: &[u64],
    mut wanted: u64,
) -> Vec<NodeId> {
    nodes.retain(|node| {
        let (stake, was_short) = (stakes[node.index()], wanted > 0);
        wanted = wanted.saturating_sub(stake);
        was_short && stake > 0
    });
    nodes
}

/// The largest holders, ties by id, until their stake reaches `wanted`.
pub(crate) fn largest_holders(mut nodes: Vec<NodeId>, stakes: &[u64], wanted: u64) -> Vec<NodeId> {
    nodes.sort_by_key(|node| Reverse(stakes[node.index()]));
    first_holders(nodes, stakes, wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_keep_their_exact_proportions() {
        assert_eq!(whole_stakes(&[0.1, 0.2, 0.7, 0.0]), [1, 2, 7, 0]);
        assert_eq!(whole_stakes(&[235_248_877.446_939, 1.0]), [235_248_877_446_939, 1_000_000]);
        assert_eq!(whole_stakes(&[1e30, 5e29, 1.0]), [1 << 40, 1 << 39, 1]);
    }
}
