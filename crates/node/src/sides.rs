//! Which face of an equivocator each node sees.

use chainsim_engine::{NodeId, Seed};

use crate::model::BftModel;

/// Sides go by the order in which nodes propose, counted from an equivocator, so that its place
/// in the list of nodes does not matter.
pub(crate) struct Sides<'a> {
    model: &'a BftModel,
    /// By node: the face of the colluders that it sees.
    faces: Vec<bool>,
    first_members: u64,
}

impl<'a> Sides<'a> {
    /// From one of the colluders on, the other nodes take turns.
    pub(crate) fn new(model: &'a BftModel, seed: Seed) -> Self {
        let mut faces: Vec<_> = NodeId::all(model.conduct.len())
            .map(|node| model.members().label(node) % 2 == 1)
            .collect();
        let mut members = model.first_config().members;
        let colluders: Vec<_> =
            (0..members.len()).filter(|&rank| model.colludes(members[rank])).collect();
        let drawn = seed.stream("sides", 0).below(colluders.len() as u64);
        members.rotate_left(colluders.get(drawn as usize).copied().unwrap_or(0));
        for (turn, node) in members.iter().filter(|&&node| !model.colludes(node)).enumerate() {
            faces[node.index()] = turn % 2 == 1;
        }
        Self { model, faces, first_members: members.len() as u64 }
    }

    /// Which face of the colluders a node sees; none for one of them.
    pub(crate) fn of(&self, node: NodeId) -> Option<bool> {
        (!self.model.colludes(node)).then(|| self.faces[node.index()])
    }

    /// Whether a node, or one face of it, is meant by what one face of an equivocator sends.
    pub(crate) fn hears(
        &self,
        node: NodeId,
        own_face: Option<bool>,
        author: NodeId,
        face: bool,
    ) -> bool {
        if self.model.colludes(author) {
            return self.of(node).or(own_face) == Some(face);
        }
        let count = self.first_members;
        let [to, from] = [node, author].map(|node| self.model.members().label(node) % count);
        ((to + count - from) % count / 2).is_multiple_of(2) == face
    }
}
