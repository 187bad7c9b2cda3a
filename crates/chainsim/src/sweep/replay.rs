//! Whether this build repeats the runs that another one saved.

use std::sync::Mutex;

use super::Sweep;
use super::journal::SavedRuns;
use super::record::Record;
use crate::Error;
use crate::execute::side_by_side;
use crate::locking::lock;
use crate::memory::Budget;

/// One in this many of each point's runs is made again, its first among them.
const STRIDE: usize = 10;

/// The first figure that comes out otherwise, in words.
pub(super) fn first_difference(
    sweep: &Sweep,
    saved: &mut SavedRuns,
) -> Result<Option<String>, Error> {
    let points = 0..sweep.grid.points.len();
    let sample: Vec<_> = points.flat_map(|point| saved.runs_of(point).step_by(STRIDE)).collect();
    let (budget, shared) = (Budget::new(sweep.max_memory), Mutex::new((saved, None)));
    side_by_side(sweep.threads, sample.len(), |task| {
        let (point, run) = sample[task];
        let old = lock(&shared).0.read(point, run)?;
        // Where memory ended a run depends on the machine.
        let Some(old) = old.filter(|old| old.memory_limit.is_none()) else { return Ok(true) };
        let new: Record = sweep.make(&sample, task, &budget).ok_or(Error::Interrupted)?;
        let Some(difference) = old.difference_from(&new) else { return Ok(true) };
        let text = format!("at {}, run {run} {difference}", sweep.grid.name_of(point));
        lock(&shared).1.get_or_insert(text);
        Ok(false)
    })?;
    Ok(lock(&shared).1.take())
}
