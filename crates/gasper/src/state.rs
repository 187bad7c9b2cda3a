//! A branch's state at the start of an epoch, and the rules that end an epoch.

use crate::block::{TIMELY_HEAD, TIMELY_SOURCE, TIMELY_TARGET};
use crate::clock::Epoch;
use crate::duties::{Validators, Voter};
use crate::exits::ExitQueue;
use crate::ffg::{Checkpoint, Justification};

pub(crate) const GWEI_PER_ETH: u64 = 1_000_000_000;
const MAX_EFFECTIVE_ETH: u8 = 32;
const EJECTION_ETH: u8 = 16;
/// The effective balance follows a balance that is this far below it, or above it, in gwei.
const HYSTERESIS: [u64; 2] = [GWEI_PER_ETH / 4, GWEI_PER_ETH * 5 / 4];
const BASE_REWARD_FACTOR: u64 = 64;
/// In 64ths of the base reward.
const FLAG_WEIGHTS: [(u8, u64); 3] = [(TIMELY_SOURCE, 14), (TIMELY_TARGET, 26), (TIMELY_HEAD, 14)];
const WEIGHT_DENOMINATOR: u64 = 64;
/// The chain leaks at the end of an epoch if the finalised one is further back than this.
const EPOCHS_TO_LEAK: Epoch = 5;
const SCORE_BIAS: u32 = 4;
const SCORE_RECOVERY: u32 = 16;

/// Like validators.
#[derive(Clone, Copy)]
pub(crate) struct Seat {
    /// Those that are active.
    pub(crate) count: u32,
    /// Those that were in the epoch before.
    earlier_count: u32,
    effective_eth: u8,
    is_queued: bool,
    score: u32,
    /// In gwei.
    pub(crate) balance: u64,
}

impl Seat {
    /// In ETH.
    #[inline]
    pub(crate) fn weight(&self) -> u64 {
        u64::from(self.count) * u64::from(self.effective_eth)
    }

    /// That of its vote of the epoch before.
    #[inline]
    pub(crate) fn earlier_weight(&self) -> u64 {
        u64::from(self.earlier_count) * u64::from(self.effective_eth)
    }

    fn update_effective_balance(&mut self) {
        let effective = u64::from(self.effective_eth) * GWEI_PER_ETH;
        if self.balance + HYSTERESIS[0] < effective || effective + HYSTERESIS[1] < self.balance {
            self.effective_eth = (self.balance / GWEI_PER_ETH).min(MAX_EFFECTIVE_ETH.into()) as u8;
        }
    }
}

#[derive(Clone)]
pub(crate) struct State {
    pub(crate) epoch: Epoch,
    pub(crate) justification: Justification,
    pub(crate) seats: Vec<Seat>,
    /// By voter: the running sum of the active effective balances, in ETH.
    stakes: Vec<u64>,
    /// The ETH with the right target in the epoch before, by the blocks of that epoch.
    pub(crate) earlier_target_weight: u64,
    /// Whether the chain leaked as the epoch before ended.
    pub(crate) has_leaked: bool,
    exits: ExitQueue,
    pub(crate) ejected: u64,
}

impl State {
    pub(crate) fn genesis(validators: &Validators) -> Self {
        let seat = |seat| Seat {
            count: validators.seat_size(seat),
            earlier_count: 0,
            effective_eth: MAX_EFFECTIVE_ETH,
            is_queued: false,
            score: 0,
            balance: u64::from(MAX_EFFECTIVE_ETH) * GWEI_PER_ETH,
        };
        let mut state = Self {
            epoch: 0,
            justification: Justification::default(),
            seats: (0..validators.seats() as u32).map(seat).collect(),
            stakes: vec![0; validators.holders.len()],
            earlier_target_weight: 0,
            has_leaked: false,
            exits: ExitQueue::default(),
            ejected: 0,
        };
        state.sum_stakes();
        state
    }

    fn seats_per_voter(&self) -> usize {
        self.seats.len() / self.stakes.len()
    }

    fn sum_stakes(&mut self) {
        let (voters, mut sum) = (self.seats.chunks(self.seats_per_voter()), 0);
        for (seats, stake) in voters.zip(&mut self.stakes) {
            sum += seats.iter().map(Seat::weight).sum::<u64>();
            *stake = sum;
        }
    }

    /// The active effective balance, in ETH.
    pub(crate) fn total(&self) -> u64 {
        self.stakes.last().map_or(1, |&total| total.max(1))
    }

    /// The voter that some random bits draw by stake, unless none has any.
    pub(crate) fn draw(&self, bits: u64) -> Option<Voter> {
        let ticket = ((u128::from(bits) * u128::from(self.total())) >> 64) as u64;
        Some(self.stakes.partition_point(|&sum| sum <= ticket)).filter(|&at| at < self.stakes.len())
    }

    fn weight_with(&self, flag: u8, flags: &[u8], weight: impl Fn(&Seat) -> u64) -> u64 {
        let seats = self.seats.iter().zip(flags);
        seats.map(|(seat, own)| if own & flag == 0 { 0 } else { weight(seat) }).sum()
    }

    /// The state of the next epoch. `flags` are by seat, for the epoch before and for this one.
    pub(crate) fn end_epoch(
        &self,
        flags: [&[u8]; 2],
        checkpoint: impl Fn(Epoch) -> Checkpoint,
        inactivity_quotient: u64,
    ) -> Self {
        let (mut next, epoch) = (self.clone(), self.epoch);
        let weights = [
            self.weight_with(TIMELY_TARGET, flags[0], Seat::earlier_weight),
            self.weight_with(TIMELY_TARGET, flags[1], Seat::weight),
        ];
        next.justification = self.justification.weigh(epoch, (weights, self.total()), checkpoint);
        next.has_leaked = next.justification.current.finalised.epoch + EPOCHS_TO_LEAK < epoch;
        if epoch > 0 {
            next.update_scores(flags[0]);
            next.apply_rewards(flags[0], inactivity_quotient);
        }
        next.eject();
        next.seats.iter_mut().for_each(Seat::update_effective_balance);
        next.sum_stakes();
        next.earlier_target_weight =
            next.weight_with(TIMELY_TARGET, flags[1], Seat::earlier_weight);
        next.epoch += 1;
        next
    }

    fn update_scores(&mut self, flags: &[u8]) {
        let recovery = if self.has_leaked { 0 } else { SCORE_RECOVERY };
        for (seat, own) in self.seats.iter_mut().zip(flags) {
            let score = match own & TIMELY_TARGET {
                0 => seat.score.saturating_add(SCORE_BIAS),
                _ => seat.score.saturating_sub(1),
            };
            seat.score = score.saturating_sub(recovery);
        }
    }

    fn apply_rewards(&mut self, flags: &[u8], inactivity_quotient: u64) {
        let total = self.total();
        let base_per_eth = GWEI_PER_ETH * BASE_REWARD_FACTOR / (total * GWEI_PER_ETH).isqrt();
        for (flag, weight) in FLAG_WEIGHTS {
            let flagged = if self.has_leaked {
                0
            } else {
                self.weight_with(flag, flags, Seat::earlier_weight)
            };
            // By effective balance.
            let [rewards, penalties] =
                [flagged, if flag == TIMELY_HEAD { 0 } else { total }].map(|part| {
                    let full = |eth| u128::from(eth * base_per_eth * weight) * u128::from(part);
                    let each = |eth| (full(eth) / u128::from(total * WEIGHT_DENOMINATOR)) as u64;
                    Vec::from_iter((0..=MAX_EFFECTIVE_ETH.into()).map(each))
                });
            for (seat, own) in self.seats.iter_mut().zip(flags) {
                let eth = usize::from(seat.effective_eth);
                seat.balance = match own & flag {
                    0 => seat.balance.saturating_sub(penalties[eth]),
                    _ => seat.balance + rewards[eth],
                };
            }
        }
        let divisor = u128::from(SCORE_BIAS) * u128::from(inactivity_quotient);
        for (seat, _) in self.seats.iter_mut().zip(flags).filter(|one| one.1 & TIMELY_TARGET == 0) {
            let effective = u128::from(u64::from(seat.effective_eth) * GWEI_PER_ETH);
            let penalty = effective * u128::from(seat.score) / divisor;
            seat.balance -= penalty.min(seat.balance.into()) as u64;
        }
    }

    fn eject(&mut self) {
        // The voters take turns, so that the queue does not go by their names.
        let (each, all) = (self.seats_per_voter(), self.seats.len());
        for place in (0..each).flat_map(|own| (own..all).step_by(each)) {
            let seat = &mut self.seats[place];
            seat.earlier_count = seat.count;
            if seat.effective_eth <= EJECTION_ETH && seat.count > 0 && !seat.is_queued {
                seat.is_queued = true;
                self.exits.join(place as u32, (seat.count, seat.effective_eth), self.epoch);
            }
        }
        self.exits.pass(self.epoch + 1, self.total(), |seat, count| {
            self.seats[seat as usize].count -= count;
            self.ejected += u64::from(count);
        });
    }
}

/// That of the active validators, in ETH.
pub(crate) fn mean_balance(seats: &[Seat]) -> Option<f64> {
    let count: u64 = seats.iter().map(|seat| u64::from(seat.count)).sum();
    let sum: u128 =
        seats.iter().map(|seat| u128::from(seat.count) * u128::from(seat.balance)).sum();
    (count > 0).then(|| sum as f64 / count as f64 / GWEI_PER_ETH as f64)
}
