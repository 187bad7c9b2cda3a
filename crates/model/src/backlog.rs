//! Whether a run keeps up with its load.

use chainsim_engine::{Span, Time};

use crate::Finding;

/// Neighbouring slices merge beyond this number, so memory does not grow with the run.
const MAX_SLICES: usize = 128;
/// Pairs of moments, in twelfths of the run. A backlog grows if it is always higher after the
/// second than ever before the first. The later pairs catch an overload that starts late.
const CHECKPOINTS: [(u64, u64); 3] = [(4, 8), (8, 10), (10, 11)];
/// Fewer blocks than this after the second moment could be slow by chance.
const LEAST_BLOCKS: u64 = 4;
/// Fewer transactions than this are no backlog.
const LEAST_PENDING: u64 = 10;
/// A run has left its start-up once it has lasted this many mean latencies.
const LATENCIES_OF_START_UP: f64 = 10.0;

/// The transactions of a run at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    /// All that were made so far.
    pub generated: u64,
    /// Those of them that still wait: not confirmed, dropped or rejected.
    pub pending: u64,
}

/// The samples of one stretch of time.
#[derive(Clone, Copy, Debug)]
struct Slice {
    /// Its place in the run, counted in widths.
    index: u64,
    blocks: u64,
    least_pending: u64,
    most_pending: u64,
    generated: u64,
}

/// The history of the pending transactions, from which a run's findings about its load follow.
#[derive(Clone, Debug, Default)]
pub struct Backlog {
    /// A slice is `2^width_bits` nanoseconds wide.
    width_bits: u32,
    slices: Vec<Slice>,
}

impl Backlog {
    /// Notes the load just after a block was confirmed, when the backlog is at a low. Times must
    /// not go backwards.
    pub fn sample(&mut self, now: Time, Load { generated, pending }: Load) {
        while now.nanos() >> self.width_bits >= MAX_SLICES as u64 {
            self.width_bits += 1;
            for slice in std::mem::take(&mut self.slices) {
                self.add(Slice { index: slice.index / 2, ..slice });
            }
        }
        let index = now.nanos() >> self.width_bits;
        self.add(Slice {
            index,
            blocks: 1,
            least_pending: pending,
            most_pending: pending,
            generated,
        });
    }

    fn add(&mut self, slice: Slice) {
        match self.slices.last_mut().filter(|last| last.index >= slice.index) {
            Some(last) => {
                last.blocks += slice.blocks;
                last.least_pending = last.least_pending.min(slice.least_pending);
                last.most_pending = last.most_pending.max(slice.most_pending);
                last.generated = slice.generated;
            }
            None => self.slices.push(slice),
        }
    }

    /// A finding if the run did not keep up (`backlog`), or was too short to tell (`start-up`).
    /// `latency_s` is the mean of what was confirmed. `cause` names the bottleneck, as a clause
    /// that can follow "because".
    pub fn finding(
        &self,
        end: Time,
        load: Load,
        latency_s: Option<f64>,
        cause: impl FnOnce() -> String,
    ) -> Option<Finding> {
        let Load { generated, pending } = load;
        let grows = CHECKPOINTS.iter().any(|&moments| self.grows(end, pending, moments));
        if pending < LEAST_PENDING || (!grows && pending * 10 < generated) {
            return None;
        }
        let left = format!("{pending} of {generated} transactions were still pending at the end");
        let caveat = "The latency counts only those that were confirmed";
        let is_short = latency_s.is_none_or(|secs| end.secs() < LATENCIES_OF_START_UP * secs);
        Some(if grows {
            let text = format!("The backlog grows, because {}: {left}. {caveat}.", cause());
            Finding::new("backlog", text)
        } else if is_short {
            let text = format!(
                "The run is too short to leave its start-up, or to show that it keeps up: {left}. \
                 {caveat}. Run for longer, and measure in a window that starts later."
            );
            Finding::new("start-up", text)
        } else {
            let text = format!("A backlog is left, because {}: {left}. {caveat}.", cause());
            Finding::new("backlog", text)
        })
    }

    fn grows(&self, end: Time, pending: u64, (early, late): (u64, u64)) -> bool {
        let twelfth = Span::from_nanos(end.nanos() / 12);
        let until = |twelfths: u64| {
            let index = (twelfth * twelfths).nanos() >> self.width_bits;
            self.slices.partition_point(|slice| slice.index < index)
        };
        let (before, after) = (&self.slices[..until(early)], &self.slices[until(late)..]);
        let (Some(last), Some(next)) = (before.last(), after.first()) else { return false };
        let was = before.iter().map(|slice| slice.most_pending).fold(0, u64::max);
        let is = after.iter().map(|slice| slice.least_pending).fold(pending, u64::min);
        // The rise must be a fiftieth of what arrived meanwhile, and large beside the old backlog.
        let rise = (next.generated.saturating_sub(last.generated) / 50).max(was / 4);
        after.iter().map(|slice| slice.blocks).sum::<u64>() >= LEAST_BLOCKS
            && is > was + rise + LEAST_PENDING
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 100 transactions arrive each second. A block each second takes up to `room(second)` of
    /// those that are `delay` seconds old.
    fn kind(seconds: u64, delay: u64, room: impl Fn(u64) -> u64) -> Option<String> {
        let (mut backlog, mut confirmed, mut load) = (Backlog::default(), 0, Load::default());
        let time = |second| Time::ZERO + Span::from_secs(second);
        for second in 1..=seconds {
            confirmed = (confirmed + room(second)).min(100 * second.saturating_sub(delay));
            load = Load { generated: 100 * second, pending: 100 * second - confirmed };
            backlog.sample(time(second), load);
        }
        assert!(backlog.slices.len() <= MAX_SLICES);
        let finding = backlog.finding(time(seconds), load, Some(delay as f64), String::new)?;
        Some(format!("{} {}", finding.kind, finding.text.starts_with("The backlog grows")))
    }

    #[test]
    fn a_run_that_keeps_up_has_no_finding_even_after_an_outage() {
        assert_eq!(kind(10_000, 5, |_| 150), None);
        assert_eq!(kind(600, 5, |second| if (300..400).contains(&second) { 0 } else { 400 }), None);
    }

    #[test]
    fn a_slight_or_a_late_overload_is_a_backlog_that_grows() {
        assert_eq!(kind(10_000, 5, |_| 95).unwrap(), "backlog true");
        let late = kind(1000, 5, |second| if second < 800 { 150 } else { 70 });
        assert_eq!(late.unwrap(), "backlog true");
    }

    #[test]
    fn a_run_of_a_few_latencies_is_in_its_start_up() {
        assert_eq!(kind(100, 30, |_| 150).unwrap(), "start-up false");
    }
}
