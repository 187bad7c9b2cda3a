//! A protocol's own figures.

use chainsim_model::{Figure, Scale};

/// A figure that nodes `measure`.
#[derive(Clone, Copy, Debug)]
pub struct Measure {
    pub(super) figure: Figure,
    pub(super) fold: Fold,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Fold {
    Total,
    Mean,
    Greatest,
}

impl Measure {
    const fn new(name: &'static str, meaning: &'static str, fold: Fold) -> Self {
        Self { figure: Figure { name, meaning, scale: Some(Scale::Signed) }, fold }
    }

    /// Says what values it can take, so that its interval stays within them. By default it can
    /// take any.
    pub const fn scaled(mut self, scale: Scale) -> Self {
        self.figure.scale = Some(scale);
        self
    }

    /// The sum of the values.
    pub const fn total(name: &'static str, meaning: &'static str) -> Self {
        Self::new(name, meaning, Fold::Total)
    }

    /// Their mean.
    pub const fn mean(name: &'static str, meaning: &'static str) -> Self {
        Self::new(name, meaning, Fold::Mean)
    }

    /// The greatest of them.
    pub const fn greatest(name: &'static str, meaning: &'static str) -> Self {
        Self::new(name, meaning, Fold::Greatest)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Values {
    count: u64,
    total: f64,
    greatest: Option<f64>,
}

impl Values {
    pub(super) fn add(&mut self, value: f64) {
        (self.count, self.total) = (self.count + 1, self.total + value);
        self.greatest = Some(self.greatest.map_or(value, |most| most.max(value)));
    }

    pub(super) fn fold(&self, fold: Fold) -> Option<f64> {
        match fold {
            Fold::Total => Some(self.total),
            Fold::Mean => (self.count > 0).then(|| self.total / self.count as f64),
            Fold::Greatest => self.greatest,
        }
    }
}
