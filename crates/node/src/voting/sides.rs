//! Which face of an equivocator each node sees.

use chainsim_engine::{NodeId, Seed};
use chainsim_model::Membership;

use super::conduct::Conduct;

/// Sides go by the order in which nodes propose, counted from an equivocator, so that its place
/// in the list of nodes does not matter.
pub struct Sides {
    /// By node: the face of the colluders that it sees; none for one of them.
    faces: Vec<Option<bool>>,
    /// By node: its place in a ring of as many as there are founders.
    places: Vec<u64>,
    founders: u64,
}

impl Sides {
    /// From one of the colluders on, the other nodes take turns.
    pub fn new(members: &Membership, conduct: &[Conduct], seed: Seed) -> Self {
        let colludes =
            |node: NodeId| conduct[node.index()] == Conduct::Equivocate { colludes: true };
        let (nodes, mut order) = (NodeId::all(conduct.len()), members.founders.clone());
        let face = |node| (!colludes(node)).then(|| members.label(node) % 2 == 1);
        let mut faces: Vec<_> = nodes.clone().map(face).collect();
        let colluders: Vec<_> = (0..order.len()).filter(|&rank| colludes(order[rank])).collect();
        let drawn = seed.stream("sides", 0).below(colluders.len() as u64);
        order.rotate_left(colluders.get(drawn as usize).copied().unwrap_or(0));
        for (turn, node) in order.iter().filter(|&&node| !colludes(node)).enumerate() {
            faces[node.index()] = Some(turn % 2 == 1);
        }
        let founders = order.len() as u64;
        Self { faces, places: nodes.map(|node| members.label(node) % founders).collect(), founders }
    }

    /// Which face of the colluders a node sees; none for one of them.
    pub fn of(&self, node: NodeId) -> Option<bool> {
        self.faces[node.index()]
    }

    /// Whether a node, or one face of it, is meant by what one face of an equivocator sends.
    pub fn hears(&self, node: NodeId, own_face: Option<bool>, author: NodeId, face: bool) -> bool {
        if self.of(author).is_none() {
            return self.of(node).or(own_face) == Some(face);
        }
        let [to, from] = [node, author].map(|node| self.places[node.index()]);
        ((to + self.founders - from) % self.founders / 2).is_multiple_of(2) == face
    }
}
