//! Reorganisations by depth.

use chainsim_model::Figures;

/// The last is for that depth or more.
const BY_DEPTH: [&str; 4] =
    ["reorgs_depth_1", "reorgs_depth_2", "reorgs_depth_3", "reorgs_depth_4_plus"];

/// The reorganisations of honest nodes in one period.
#[derive(Default)]
pub struct Reorgs {
    deepest: u64,
    /// Counts by depth, for each number of honest nodes that were online at the time.
    counts: Vec<(u32, [u64; BY_DEPTH.len()])>,
}

impl Reorgs {
    /// Counts one, while that many honest nodes are online.
    pub fn add(&mut self, depth: u64, honest_nodes: u32) {
        self.deepest = self.deepest.max(depth);
        let place =
            self.counts.iter().rposition(|known| known.0 == honest_nodes).unwrap_or_else(|| {
                self.counts.push((honest_nodes, Default::default()));
                self.counts.len() - 1
            });
        self.counts[place].1[depth.min(BY_DEPTH.len() as u64) as usize - 1] += 1;
    }

    /// Adds the deepest, and the counts for each node.
    pub fn add_figures(&self, figures: &mut Figures) {
        let per_node = |depths: std::ops::Range<usize>| {
            self.counts.iter().fold(0.0, |sum, (nodes, counts)| {
                sum + counts[depths.clone()].iter().sum::<u64>() as f64 / f64::from(*nodes)
            })
        };
        figures.count("deepest_reorg", self.deepest);
        figures.put("reorgs", per_node(0..BY_DEPTH.len()));
        for (index, name) in BY_DEPTH.into_iter().enumerate() {
            figures.put(name, per_node(index..index + 1));
        }
    }
}
