//! Dealing nodes into classes by exact quotas, in place of a draw for each.

use chainsim_engine::{Rng, Seed};

use chainsim_model::Membership;

/// A class for each node, in random order. Each class gets its share to within one node.
pub(crate) fn deal(nodes: usize, shares: &[f64], rng: &mut Rng) -> Vec<usize> {
    let total: f64 = shares.iter().sum();
    let (mut classes, mut dealt) = (Vec::with_capacity(nodes), 0.0);
    for (class, share) in shares.iter().enumerate() {
        dealt += share;
        classes.resize((dealt / total * nodes as f64).round() as usize, class);
    }
    rng.shuffle(&mut classes);
    classes
}

/// A class for one more node, by chance.
pub(crate) fn draw(shares: &[f64], rng: &mut Rng) -> usize {
    let mut ticket = rng.unit() * shares.iter().sum::<f64>();
    let class = shares.iter().position(|share| {
        ticket -= share;
        ticket < 0.0
    });
    // Rounding may leave a crumb of the ticket.
    class.or_else(|| shares.iter().rposition(|&share| share > 0.0)).unwrap_or(0)
}

/// By node: the founders are dealt by quota, and each joiner draws its class.
pub(crate) fn assign(
    members: &Membership,
    shares: &[f64],
    seed: Seed,
    purpose: &str,
) -> Vec<usize> {
    let mut classes = vec![0; members.nodes()];
    let dealt = deal(members.founders.len(), shares, &mut seed.stream(purpose, 0));
    members.founders.iter().zip(dealt).for_each(|(node, class)| classes[node.index()] = class);
    for (joiner, mut rng) in members.joiners(seed, purpose) {
        classes[joiner.node.index()] = draw(shares, &mut rng);
    }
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
