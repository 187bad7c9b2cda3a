//! What a run measures.

use std::borrow::Cow;

use chainsim_engine::Span;
use serde::{Deserialize, Serialize};

use crate::{Axis, Delays, Scale, Scene};

/// A figure's name and meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Figure {
    /// Its name, which ends in its unit where it has one.
    pub name: &'static str,
    /// Its definition.
    pub meaning: &'static str,
    /// The kind of number that it is, if its name does not imply that.
    pub scale: Option<Scale>,
}

impl Figure {
    /// The kind of number that it is.
    pub fn scale(&self) -> Scale {
        self.scale.unwrap_or_else(|| Scale::implied_by(self.name))
    }
}

/// A list of [`Figure`]s, written as `name: "meaning",` or `name: "meaning" => SCALE,`.
#[macro_export]
macro_rules! figures {
    (@scale) => { None };
    (@scale $scale:expr) => { Some($scale) };
    ($($name:ident: $meaning:literal $(=> $scale:expr)?,)*) => {
        &[$($crate::Figure {
            name: stringify!($name),
            meaning: $meaning,
            scale: $crate::figures!(@scale $($scale)?),
        }),*]
    };
}

/// Values by name, in order. A figure with no value is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figures(Vec<(Cow<'static, str>, Option<f64>)>);

impl Figures {
    /// Adds a figure. A number that is not finite counts as no value.
    pub fn put(&mut self, name: impl Into<Cow<'static, str>>, value: impl Into<Option<f64>>) {
        self.0.push((name.into(), value.into().filter(|value| value.is_finite())));
    }

    /// Adds a count.
    pub fn count(&mut self, name: impl Into<Cow<'static, str>>, count: u64) {
        self.put(name, count as f64);
    }

    pub(crate) fn without_values(mut self) -> Self {
        self.0.iter_mut().for_each(|(_, value)| *value = None);
        self
    }

    /// A figure's value.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.0.iter().find(|(known, _)| known == name)?.1
    }

    /// All figures, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<f64>)> {
        self.0.iter().map(|(name, value)| (&**name, *value))
    }
}

/// A quotient, or no value if the divisor is zero.
pub fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// The Gini coefficient: 0 if all values are equal, and near 1 if one of many has everything.
pub fn gini(mut values: Vec<f64>) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    let (count, total) = (values.len() as f64, values.iter().sum::<f64>());
    let weigh = |(rank, value): (usize, &f64)| (2.0 * rank as f64 + 1.0 - count) * value;
    (total > 0.0).then(|| values.iter().enumerate().map(weigh).sum::<f64>() / (count * total))
}

/// An exact sum of spans, and their number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sum {
    nanos: u128,
    count: u64,
}

impl Sum {
    /// Adds one span.
    #[inline]
    pub fn add(&mut self, span: Span) {
        self.nanos += u128::from(span.nanos());
        self.count += 1;
    }

    /// Adds `count` spans, which come to that many nanoseconds.
    #[inline]
    pub fn add_many(&mut self, nanos: u128, count: u64) {
        self.nanos += nanos;
        self.count += count;
    }

    /// Their total.
    pub fn nanos(&self) -> u128 {
        self.nanos
    }

    /// How many were added.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their total, in seconds.
    pub fn secs(&self) -> f64 {
        self.nanos as f64 / 1e9
    }

    /// Their mean, in seconds.
    pub fn mean_secs(&self) -> Option<f64> {
        (self.count > 0).then(|| self.nanos as f64 / self.count as f64 / 1e9)
    }
}

/// Something that a reader of the results must not miss.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// A short, fixed name for this sort of finding.
    pub kind: Cow<'static, str>,
    /// What happened, in plain words.
    pub text: String,
}

impl Finding {
    /// A finding of a kind.
    pub fn new(kind: &'static str, text: impl Into<String>) -> Self {
        Self { kind: kind.into(), text: text.into() }
    }
}

/// Everything that one run measured.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Measurements {
    /// Figures of the whole run.
    pub metrics: Figures,
    /// Figures of each node: a name, and a value for every node of the roster.
    pub nodes: Vec<(&'static str, Vec<Option<f64>>)>,
    /// Figures of each window, in the plan's order. One that the run never reached has no values.
    pub windows: Vec<Figures>,
    /// What the bins are counted in, and their width.
    pub axis: Option<Axis>,
    /// Figures of each bin that the run reached.
    pub bins: Vec<std::sync::Arc<Figures>>,
    /// What stood out.
    pub findings: Vec<Finding>,
    /// How its delays were distributed.
    pub delays: Vec<Delays>,
    /// What a report shows of it, if the setup had a focus.
    pub scene: Scene,
}
