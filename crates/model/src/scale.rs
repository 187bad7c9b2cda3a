//! What values a figure can take, which decides the ends of its interval.

/// The kind of number that a figure is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scale {
    /// Any number, such as a balance.
    Signed,
    /// Zero or more, such as a time or a size.
    Amount,
    /// From 0 to 1, and no chance of an event, such as a share of the stake.
    Fraction,
    /// How often something happened.
    Count,
    /// How often something happened in a simulated second.
    Rate,
    /// The share of some trials in which something happened.
    Chance {
        /// The figure that counts the trials. With none, each run is one.
        trials: Option<&'static str>,
    },
    /// A chance from weighed trials. Without a success, nothing bounds it.
    WeightedChance,
    /// How many successes an estimate rests on.
    Evidence {
        /// With fewer over all runs, a finding says that the estimate cannot be trusted.
        least: u32,
    },
    /// 1 for yes and 0 for no.
    YesOrNo,
}

impl Scale {
    /// A chance among the trials that another figure counts.
    pub const fn among(trials: &'static str) -> Self {
        Self::Chance { trials: Some(trials) }
    }

    /// The scale that a built-in figure's name implies.
    pub(crate) fn implied_by(name: &str) -> Self {
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        if ends_in(&["_share", "_rate"]) {
            Self::Chance { trials: None }
        } else if ends_in(&["_gini"]) {
            Self::Fraction
        } else if ends_in(&["_tps"]) {
            Self::Rate
        } else if ends_in(&["_s", "_bytes", "_hs", "_sd", "_max", "_utilisation"])
            || name.contains("_per_")
        {
            Self::Amount
        } else {
            Self::Count
        }
    }

    /// The least and the greatest value.
    pub fn bounds(self) -> [f64; 2] {
        match self {
            Self::Signed => [f64::NEG_INFINITY, f64::INFINITY],
            Self::Amount | Self::Count | Self::Rate | Self::Evidence { .. } => [0.0, f64::INFINITY],
            Self::Fraction | Self::Chance { .. } | Self::WeightedChance | Self::YesOrNo => {
                [0.0, 1.0]
            }
        }
    }

    /// The figure that says how much chance a run gave the event to happen.
    pub fn exposure(self) -> Option<&'static str> {
        match self {
            Self::Rate => Some("simulated_s"),
            Self::Chance { trials } => trials,
            _ => None,
        }
    }
}
