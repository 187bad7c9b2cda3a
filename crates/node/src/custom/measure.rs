//! A protocol's own figures.

use chainsim_model::{Figure, Scale};

/// A figure that nodes `measure`.
#[derive(Clone, Copy, Debug)]
pub struct Measure {
    pub(super) figure: Figure,
    pub(super) fold: Fold,
    pub(super) is_of_live_nodes: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Fold {
    Total,
    Mean,
    Greatest,
}

impl Measure {
    const fn new(name: &'static str, meaning: &'static str, fold: Fold) -> Self {
        Self {
            figure: Figure { name, meaning, scale: Some(Scale::Signed) },
            fold,
            is_of_live_nodes: false,
        }
    }

    /// Says what values it can take, so that its interval stays within them. By default it can
    /// take any.
    pub const fn scaled(mut self, scale: Scale) -> Self {
        self.figure.scale = Some(scale);
        self
    }

    /// For the run, takes only the values of honest nodes that are up and have caught up. A total is
    /// then that of one such node, on average.
    pub const fn of_live_nodes(mut self) -> Self {
        self.is_of_live_nodes = true;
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
    /// The latest values are still to be divided by this many nodes. That is put off, so that whole
    /// numbers stay whole.
    shared: (f64, u64),
}

impl Values {
    /// Adds `count` values that come to `total`.
    pub(super) fn add(&mut self, total: f64, count: u64) {
        self.count += count;
        self.total += total;
        let value = total / count as f64;
        self.greatest = Some(self.greatest.map_or(value, |most| most.max(value)));
    }

    /// Adds what one of so many `nodes` has measured to their mean total.
    pub(super) fn add_share(&mut self, value: f64, nodes: u64) {
        if self.shared.1 != nodes {
            self.total = self.whole_total();
            self.shared = (0.0, nodes);
        }
        self.shared.0 += value;
    }

    fn whole_total(&self) -> f64 {
        self.total + self.shared.0 / self.shared.1.max(1) as f64
    }

    pub(super) fn fold(&self, fold: Fold) -> Option<f64> {
        match fold {
            Fold::Total => Some(self.whole_total()),
            Fold::Mean => (self.count > 0).then(|| self.total / self.count as f64),
            Fold::Greatest => self.greatest,
        }
    }
}
