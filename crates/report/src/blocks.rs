//! What `blocks.csv` shows: the intervals of the main chain, and the tree around its forks.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use chainsim_settings::Result;
use serde_json::{Value as Json, json};

use crate::files::Rows;
use crate::thinning::Thinned;

const HISTOGRAM_BINS: usize = 40;
const BLOCKS_IN_A_PIECE: usize = 32;
const PIECES_KEPT: usize = 120;

/// Pieces of one run's blocks: the first, and those with the most stale blocks in or near them.
#[derive(Default)]
struct Tree {
    /// By worth, then the earlier.
    kept: BTreeMap<(usize, Reverse<usize>), Vec<Json>>,
    /// The last full piece, which waits to see the next, and the one that is filling.
    pieces: [Vec<Json>; 2],
    /// Of the piece before those two, and of those two.
    stale: [usize; 3],
    closed: usize,
    blocks: usize,
}

impl Tree {
    fn add(&mut self, block: Json, is_main: bool) {
        self.pieces[1].push(block);
        self.stale[2] += usize::from(!is_main);
        self.blocks += 1;
        if self.pieces[1].len() == BLOCKS_IN_A_PIECE {
            self.close_piece();
        }
    }

    fn close_piece(&mut self) {
        let [before, own, after] = self.stale;
        let worth = if self.closed == 1 { usize::MAX } else { before.max(own).max(after) };
        if !self.pieces[0].is_empty() {
            self.kept.insert((worth, Reverse(self.closed)), std::mem::take(&mut self.pieces[0]));
        }
        if self.kept.len() > PIECES_KEPT {
            self.kept.pop_first();
        }
        self.pieces.swap(0, 1);
        (self.stale, self.closed) = ([own, after, 0], self.closed + 1);
    }

    fn finish(mut self) -> Json {
        self.close_piece();
        self.close_piece();
        let mut pieces: Vec<_> = self.kept.into_iter().collect();
        pieces.sort_by_key(|&((_, Reverse(place)), _)| place);
        let blocks: Json = pieces.into_iter().flat_map(|piece| piece.1).collect();
        json!({"blocks": blocks, "total": self.blocks})
    }
}

/// 1, 2 or 5 times a power of ten, so that the histogram covers six or more mean intervals.
fn bin_width(mean_s: f64) -> f64 {
    let decades = (-9..11).map(|power| format!("1e{power}").parse().unwrap_or(1.0));
    let mut widths = decades.flat_map(|decade: f64| [decade, decade * 2.0, decade * 5.0]);
    widths.find(|width| *width >= mean_s * 0.15).unwrap_or(mean_s)
}

/// Null for a table that does not describe a tree.
pub(crate) fn read(path: PathBuf, shown_run: f64, mean_interval_s: Option<f64>) -> Result<Json> {
    let mut rows = Rows::open(path)?;
    let [run] = rows.columns(["run"])?;
    let Some(maker) = rows.find("miner").or(rows.find("producer")) else { return Ok(Json::Null) };
    let [name, parent, height, time, main] =
        rows.columns(["block", "parent", "height", "time_s", "main"])?;
    let (difficulty, width) = (rows.find("difficulty"), bin_width(mean_interval_s.unwrap_or(1.0)));
    let (mut tree, mut intervals) = (Tree::default(), Thinned::default());
    let (mut counts, mut longer) = (vec![0u64; HISTOGRAM_BINS], 0u64);
    let (mut latest, mut total_s) = ((0.0, 0.0), 0.0);
    while rows.advance()? {
        let Some(height) = rows.value(height)? else { continue };
        let (run, time_s) = (rows.number(run)?, rows.number(time)?);
        let is_main = rows.text(main).eq_ignore_ascii_case("true");
        if run == shown_run {
            let difficulty = difficulty.map(|column| rows.number(column)).transpose()?;
            let [name, parent, maker] = [name, parent, maker].map(|column| rows.text(column));
            tree.add(json!([name, parent, maker, height, time_s, is_main, difficulty]), is_main);
        }
        if is_main {
            let interval = time_s - if latest.0 == run { latest.1 } else { 0.0 };
            (latest, total_s) = ((run, time_s), total_s + interval);
            *counts.get_mut((interval / width) as usize).unwrap_or(&mut longer) += 1;
            if run == shown_run {
                intervals.add(interval, [height, interval]);
            }
        }
    }
    let histogram = json!({"width": width, "counts": counts, "longer": longer, "total_s": total_s});
    Ok(json!({"tree": tree.finish(), "intervals": intervals.finish(), "histogram": histogram}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_fork_stays_with_its_surroundings() {
        let mut tree = Tree::default();
        (0..100_000).for_each(|number| tree.add(number.into(), number != 96_000));
        let tree = tree.finish();
        let blocks = tree["blocks"].as_array().unwrap();
        assert_eq!(blocks.len(), PIECES_KEPT * BLOCKS_IN_A_PIECE);
        assert!([0, 95_990, 96_000, 96_040].iter().all(|&number| blocks.contains(&number.into())));
    }
}
