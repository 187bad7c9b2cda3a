//! Dealing nodes into classes by exact quotas, in place of a draw for each.

use chainsim_engine::Rng;

/// A class for each node, in random order. Each class gets its share to within one node.
pub(super) fn deal(nodes: usize, shares: &[f64], rng: &mut Rng) -> Vec<usize> {
    let total: f64 = shares.iter().sum();
    let (mut classes, mut dealt) = (Vec::with_capacity(nodes), 0.0);
    for (class, share) in shares.iter().enumerate() {
        dealt += share;
        classes.resize((dealt / total * nodes as f64).round() as usize, class);
    }
    rng.shuffle(&mut classes);
    classes
}

#[cfg(test)]
mod tests {
    #[test]
    fn quotas_are_exact() {
        let mut rng = chainsim_engine::Seed::new(0, 0).stream("test", 0);
        let classes = super::deal(200, &[1.0, 0.0, 6.0, 3.0], &mut rng);
        let count = |class| classes.iter().filter(|&&other| other == class).count();
        assert_eq!([0, 1, 2, 3].map(count), [20, 0, 120, 60]);
        assert!(!classes.is_sorted());
    }
}
