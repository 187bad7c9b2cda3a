//! What `blocks.csv` shows: the intervals of the main chain, and the tree around its forks.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use chainsim_settings::Result;
use serde_json::{Value as Json, json};

use crate::files::Rows;
use crate::thinning::Thinned;

const HISTOGRAM_BINS: usize = 40;
const BLOCKS_IN_A_PIECE: usize = 32;
const PIECES_KEPT: usize = 120;

/// The branches of one run that are off its main chain.
#[derive(Default)]
struct Forks {
    /// By stale block: its fork, and how many stale blocks its chain has.
    blocks: HashMap<String, (usize, u64)>,
    /// By fork: the most of those.
    depths: Vec<u64>,
}

impl Forks {
    fn add(&mut self, name: &str, parent: &str) {
        let (fork, below) = self.blocks.get(parent).copied().unwrap_or((self.depths.len(), 0));
        self.depths.resize(self.depths.len().max(fork + 1), 0);
        self.depths[fork] = self.depths[fork].max(below + 1);
        self.blocks.insert(name.to_owned(), (fork, below + 1));
    }

    /// A block's fork, and its worth: the deeper the fork, the more, and its ends before its middle.
    fn find(&self, name: &str) -> Option<(usize, Worth)> {
        let &(fork, own) = self.blocks.get(name)?;
        Some((fork, (self.depths[fork], own == 1 || own == self.depths[fork])))
    }
}

type Worth = (u64, bool);

/// Pieces of one run's blocks: the first, and those with the deepest forks in or near them.
#[derive(Default)]
struct Tree {
    /// By worth, then the earlier.
    kept: BTreeMap<(Worth, Reverse<usize>), Vec<Json>>,
    /// The last full piece, which waits to see the next, and the one that is filling.
    pieces: [Vec<Json>; 2],
    /// Of the piece before those two, and of those two.
    worths: [Worth; 3],
    closed: usize,
    blocks: usize,
}

impl Tree {
    fn add(&mut self, block: Json, worth: Worth) {
        self.pieces[1].push(block);
        self.worths[2] = self.worths[2].max(worth);
        self.blocks += 1;
        if self.pieces[1].len() == BLOCKS_IN_A_PIECE {
            self.close_piece();
        }
    }

    fn close_piece(&mut self) {
        let [before, own, after] = self.worths;
        let worth = if self.closed == 1 { (u64::MAX, true) } else { before.max(own).max(after) };
        if !self.pieces[0].is_empty() {
            self.kept.insert((worth, Reverse(self.closed)), std::mem::take(&mut self.pieces[0]));
        }
        if self.kept.len() > PIECES_KEPT {
            self.kept.pop_first();
        }
        self.pieces.swap(0, 1);
        (self.worths, self.closed) = ([own, after, Worth::default()], self.closed + 1);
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

/// The forks of the wanted run or, if the table lacks that, of its first.
fn forks(path: PathBuf, wanted: f64) -> Result<(Option<f64>, Forks)> {
    let (mut rows, mut chosen, mut forks) = (Rows::open(path)?, None, Forks::default());
    let [run, name, parent, main] = rows.columns(["run", "block", "parent", "main"])?;
    while rows.advance()?
        && let run = rows.number(run)?
        && (run <= wanted || chosen.is_none_or(|own| own == run))
    {
        if chosen != Some(run) && (run == wanted || chosen.is_none()) {
            (chosen, forks) = (Some(run), Forks::default());
        }
        if chosen == Some(run) && !rows.text(main).eq_ignore_ascii_case("true") {
            forks.add(rows.text(name), rows.text(parent));
        }
    }
    Ok((chosen, forks))
}

/// Null for a table that does not describe a tree.
pub(crate) fn read(path: PathBuf, wanted_run: f64, mean_interval_s: Option<f64>) -> Result<Json> {
    let mut rows = Rows::open(path.clone())?;
    let [run] = rows.columns(["run"])?;
    let Some(maker) = rows.find("miner").or(rows.find("producer")) else { return Ok(Json::Null) };
    let [name, parent, height, time, main] =
        rows.columns(["block", "parent", "height", "time_s", "main"])?;
    let (difficulty, width) = (rows.find("difficulty"), bin_width(mean_interval_s.unwrap_or(1.0)));
    let (shown_run, forks) = forks(path, wanted_run)?;
    let (mut tree, mut intervals) = (Tree::default(), Thinned::default());
    let (mut counts, mut longer) = (vec![0u64; HISTOGRAM_BINS], 0u64);
    let (mut latest, mut total_s, mut runs) = ((None, 0.0), 0.0, 0);
    while rows.advance()? {
        let Some(height) = rows.value(height)? else { continue };
        let (run, time_s) = (Some(rows.number(run)?), rows.number(time)?);
        let is_main = rows.text(main).eq_ignore_ascii_case("true");
        if run == shown_run {
            let difficulty = difficulty.map(|column| rows.number(column)).transpose()?;
            let [name, parent, maker] = [name, parent, maker].map(|column| rows.text(column));
            let (fork, worth) = (!is_main).then(|| forks.find(name)).flatten().unzip();
            let block = json!([name, parent, maker, height, time_s, is_main, difficulty, fork]);
            tree.add(block, worth.unwrap_or_default());
        }
        if is_main {
            let interval = time_s - if latest.0 == run { latest.1 } else { 0.0 };
            runs += u32::from(latest.0 != run);
            (latest, total_s) = ((run, time_s), total_s + interval);
            *counts.get_mut((interval / width) as usize).unwrap_or(&mut longer) += 1;
            if run == shown_run {
                intervals.add(interval, [height, interval]);
            }
        }
    }
    let histogram = json!({"width": width, "counts": counts, "longer": longer, "total_s": total_s, "runs": runs});
    Ok(
        json!({"run": shown_run, "tree": tree.finish(), "intervals": intervals.finish(), "histogram": histogram}),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_deep_fork_stays_with_its_surroundings_among_many_shallow_ones() {
        let (mut tree, mut forks) = (Tree::default(), Forks::default());
        (0..90_000).step_by(2).for_each(|number: u32| forks.add(&number.to_string(), "main"));
        forks.add("96000", "main");
        forks.add("96100", "96000");
        for number in 0..100_000 {
            tree.add(
                number.into(),
                forks.find(&number.to_string()).map(|fork| fork.1).unwrap_or_default(),
            );
        }
        let tree = tree.finish();
        let blocks = tree["blocks"].as_array().unwrap();
        assert_eq!(blocks.len(), PIECES_KEPT * BLOCKS_IN_A_PIECE);
        assert!(
            [0, 95_990, 96_000, 96_040, 96_100]
                .iter()
                .all(|&number| blocks.contains(&number.into()))
        );
    }
}
