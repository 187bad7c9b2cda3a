//! The decision process of Sapirshtein, Sompolinsky and Zohar: one attacker, and no delay.
//!
//! Every `adopt` starts the process afresh, so a policy's share of the main chain is that of one
//! cycle from `adopt` to `adopt`. Within a cycle, most steps lengthen a branch. A sweep from the
//! longest branches to the shortest therefore settles all but the steps back, and a few hundred
//! sweeps do what takes value iteration ten thousand.

use super::policy::{Grid, Policy};
use super::withholding::{Action, Fork, State};

/// The values have settled once no sweep moves one by this much.
const SETTLED: f64 = 1e-11;
/// The same for the first steps of a search, which only bring it near.
const ROUGHLY_SETTLED: f64 = 1e-5;
/// Actions that are this near to the best count as equal, and the first of `PREFERRED` is taken.
const EQUAL: f64 = 1e-8;
const PREFERRED: [Action; 4] = [Action::Override, Action::Adopt, Action::Match, Action::Wait];
/// Of a search, at each precision. It takes about five.
const MAX_STEPS: u32 = 20;
/// A table may put off `adopt` almost for ever.
const MAX_UPDATES: usize = 1 << 30;

#[derive(Clone, Copy)]
pub(super) struct Process {
    /// The attacker's share of the hash power.
    pub(super) alpha: f64,
    /// The share of the others that mine on its block in a tie.
    pub(super) gamma: f64,
}

/// What a settled block is worth: the attacker's, and another's.
type Pay = [f64; 2];

impl Process {
    /// The pay until the cycle ends, if the action is taken and `values` hold after it.
    #[inline]
    fn worth(self, state: State, action: Action, [mine, theirs]: Pay, values: &Grid<f64>) -> f64 {
        let (Self { alpha, gamma }, State { own, public, fork }) = (self, state);
        let at = |own, public, fork| values.get(State { own, public, fork });
        let race = |own, public| {
            alpha * at(own + 1, public, Fork::Irrelevant)
                + (1.0 - alpha) * at(own, public + 1, Fork::Relevant)
        };
        match action {
            Action::Adopt => theirs * public as f64,
            Action::Override => mine * (public + 1) as f64 + race(own - public - 1, 0),
            Action::Wait if fork != Fork::Active => race(own, public),
            Action::Wait | Action::Match => {
                let won = mine * public as f64 + at(own - public, 1, Fork::Relevant);
                let lost = at(own, public + 1, Fork::Relevant);
                alpha * at(own + 1, public, Fork::Active)
                    + (1.0 - alpha) * (gamma * won + (1.0 - gamma) * lost)
            }
        }
    }

    /// Sweeps until the values have settled. Returns whether they have.
    fn settle(
        values: &mut Grid<f64>,
        within: f64,
        update: impl Fn(State, &Grid<f64>) -> f64,
    ) -> bool {
        let states = Vec::from_iter(State::all(values.longest).rev());
        (0..MAX_UPDATES / states.len()).any(|_| {
            let change = |most: f64, &state: &State| {
                let new = update(state, values);
                most.max((new - values.set(state, new)).abs() / new.abs().max(1.0))
            };
            states.iter().fold(0.0, change) < within
        })
    }

    /// The attacker's share of the main chain under a strategy, which must be honest wherever a
    /// branch has `longest` blocks. None if that takes too long to work out.
    pub(super) fn share(self, longest: usize, strategy: impl Fn(State) -> Action) -> Option<f64> {
        self.share_from(&mut [Grid::new(longest), Grid::new(longest)], SETTLED, strategy)
    }

    /// The same from a guess at the blocks that each side settles until the cycle ends.
    fn share_from(
        self,
        [mine, theirs]: &mut [Grid<f64>; 2],
        within: f64,
        strategy: impl Fn(State) -> Action,
    ) -> Option<f64> {
        let [mine, theirs] = [([1.0, 0.0], mine), ([0.0, 1.0], theirs)].map(|(pay, values)| {
            let first =
                |own, public, fork, values: &Grid<f64>| values.get(State { own, public, fork });
            Self::settle(values, within, |state, values| {
                self.worth(state, strategy(state), pay, values)
            })
            .then(|| {
                self.alpha * first(1, 0, Fork::Irrelevant, values)
                    + (1.0 - self.alpha) * first(0, 1, Fork::Relevant, values)
            })
        });
        Some(mine? / (mine? + theirs?))
    }

    pub(super) fn share_of(self, policy: &Policy) -> Option<f64> {
        self.share(policy.0.longest + 1, |state| policy.action(state))
    }

    /// The best policy whose branches have at most `longest` blocks, and its share.
    ///
    /// It pays 1 − ρ for an own block and −ρ for another's, finds the best policy for that pay, and
    /// takes its share as the next ρ (Dinkelbach's method).
    pub(super) fn solve(self, longest: usize) -> (Policy, f64) {
        let (mut values, mut share) = (Grid::new(longest), self.alpha);
        let (mut blocks, mut within) = ([0; 2].map(|_| Grid::new(longest + 1)), ROUGHLY_SETTLED);
        for step in 1.. {
            let worths = |state: State, values: &Grid<f64>| {
                let options = if state.own.max(state.public) < longest { 4 } else { 2 };
                std::array::from_fn::<_, 4, _>(|rank| {
                    match rank < options && state.allows(PREFERRED[rank]) {
                        true => self.worth(state, PREFERRED[rank], [1.0 - share, -share], values),
                        false => f64::NEG_INFINITY,
                    }
                })
            };
            let best = |worths: [f64; 4]| worths.into_iter().fold(f64::NEG_INFINITY, f64::max);
            Self::settle(&mut values, within, |state, values| best(worths(state, values)));
            let mut policy = Policy(Grid::new(longest));
            for state in State::all(longest) {
                let worths = worths(state, &values);
                let chosen = worths.iter().position(|&worth| worth >= best(worths) - EQUAL);
                policy.0.set(state, chosen.map(|rank| PREFERRED[rank]));
            }
            let next = self.share_from(&mut blocks, within, |state| policy.action(state));
            let next = next.unwrap_or(share);
            // A rough share may be too high, so the first exact one may fall.
            let is_near = (next - share).abs() < 100.0 * within;
            if is_near && within == SETTLED || step == 2 * MAX_STEPS {
                return (policy, next);
            } else if is_near || step == MAX_STEPS {
                within = SETTLED;
            }
            share = next;
        }
        unreachable!("the steps are limited")
    }
}

#[cfg(test)]
mod tests {
    use super::super::stubborn::Stubborn;
    use super::*;

    fn stubborn_share(
        process: Process,
        longest: usize,
        (lead, equal_fork, trail): (bool, bool, u32),
    ) -> f64 {
        let strategy = Stubborn { lead, equal_fork, trail, ..Stubborn::default() };
        let action = |state: State| match state.own.max(state.public) == longest {
            true => state.honest_action(),
            false => strategy.action(state, state.fork != Fork::Relevant),
        };
        process.share(longest, action).unwrap()
    }

    #[test]
    fn the_best_and_the_selfish_shares_are_the_published_ones() {
        for (alpha, gamma, best, selfish) in [
            (0.2, 0.0, 0.2, 0.129670),
            (1.0 / 3.0, 0.0, 0.337051, 0.333333),
            (0.35, 0.5, 0.430177, 0.416034),
            (0.4, 0.0, 0.488645, 0.483721),
            (0.4, 0.5, 0.572507, 0.525581),
            (0.3, 1.0, 0.428571, 0.380622),
        ] {
            let process = Process { alpha, gamma };
            assert!((process.solve(80).1 - best).abs() < 1e-6, "{alpha}, {gamma}");
            // Branches of 80 blocks cut the selfish miner's lead short.
            assert!((stubborn_share(process, 80, (false, false, 0)) - selfish).abs() < 1e-4);
        }
    }

    #[test]
    fn no_stubborn_miner_beats_the_best_policy() {
        for (alpha, gamma) in
            [0.1, 0.25, 0.35, 0.45].into_iter().flat_map(|a| [0.0, 0.5, 0.9].map(|g| (a, g)))
        {
            let process = Process { alpha, gamma };
            let best = process.solve(30).1;
            assert!(best >= alpha - 1e-9 && best <= alpha / (1.0 - alpha));
            for kind in 0..12 {
                let share = stubborn_share(process, 30, (kind & 1 == 1, kind & 2 == 2, kind / 4));
                assert!(share <= best + 1e-8, "{alpha}, {gamma}, {kind}: {share} above {best}");
            }
        }
    }
}
