//! How the difficulty answers a change of total hash power.
//!
//! It follows the *expected* interval, difficulty ÷ hash rate, which is free of the noise of
//! single blocks.

use std::collections::VecDeque;

use chainsim_node::engine::{Span, Time};

/// The expected interval has settled once it is this near its target, or has crossed it.
const BAND: f64 = 0.1;

/// The answer to the latest change, so far.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Response {
    pub(crate) settling_time: Option<Span>,
    /// The farthest that the first swing went past the target, as a share of it.
    pub(crate) overshoot: f64,
    pub(crate) longest_gap: Span,
}

struct Shock {
    time: Time,
    hash_rate: f64,
    /// 1 if the change made blocks slow, −1 if fast.
    side: f64,
    has_swung_back: bool,
    response: Response,
}

pub(crate) struct Responses {
    pub(super) target: Span,
    /// Changes that the settled chain has not reached yet.
    coming: VecDeque<(Time, f64)>,
    latest: Option<Shock>,
    /// The total when the latest block was found.
    pub(crate) hash_rate: f64,
}

impl Responses {
    pub(crate) fn new(target: Span) -> Self {
        Self { target, coming: VecDeque::new(), latest: None, hash_rate: 0.0 }
    }

    pub(crate) fn change(&mut self, time: Time, hash_rate: f64) {
        self.coming.push_back((time, hash_rate));
    }

    /// Takes the next block of the main chain, which was sought from `since` until `found`.
    #[inline]
    pub(crate) fn block(&mut self, since: Time, found: Time, difficulty: f64) -> Option<Response> {
        let error = |hash_rate: f64| difficulty / hash_rate / self.target.secs() - 1.0;
        while let Some((time, hash_rate)) = self.coming.pop_front_if(|change| change.0 < found) {
            let (side, response) = (error(hash_rate).signum(), Response::default());
            self.hash_rate = hash_rate;
            self.latest = Some(Shock { time, hash_rate, side, has_swung_back: false, response });
        }
        let shock = self.latest.as_mut()?;
        let (response, remaining) = (&mut shock.response, error(shock.hash_rate) * shock.side);
        response.longest_gap = response.longest_gap.max(found - since);
        if remaining <= BAND {
            response.settling_time.get_or_insert(since - shock.time);
        }
        shock.has_swung_back |= response.overshoot > 0.0 && remaining >= 0.0;
        if !shock.has_swung_back {
            response.overshoot = response.overshoot.max(-remaining);
        }
        Some(*response)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hand_worked_shock() {
        let mut responses = Responses::new(Span::from_secs(10));
        responses.change(Time::from_secs(100), 1.0);
        let mut block = |since, found, difficulty| {
            responses.block(Time::from_secs(since), Time::from_secs(found), difficulty)
        };
        assert_eq!(block(90, 100, 40.0), None);
        assert_eq!(block(100, 170, 40.0).unwrap().settling_time, None);
        for (since, found, difficulty) in
            [(170, 180, 20.0), (180, 190, 9.0), (190, 200, 7.5), (200, 210, 11.0)]
        {
            block(since, found, difficulty);
        }
        let (settling_time, longest_gap) = (Some(Span::from_secs(80)), Span::from_secs(70));
        let expected = Response { settling_time, overshoot: 0.25, longest_gap };
        assert_eq!(block(210, 220, 5.0), Some(expected));
    }
}
