//! Fewer points, with the same peaks.

/// Each stretch keeps its lowest and its highest point.
const MAX_STRETCHES: usize = 256;

#[derive(Clone)]
struct Point<T> {
    rank: u64,
    value: f64,
    data: T,
}

/// A series of any length in bounded memory. Up to twice `MAX_STRETCHES` points all stay.
pub(crate) struct Thinned<T> {
    stretches: Vec<[Point<T>; 2]>,
    length: u64,
    count: u64,
}

impl<T> Default for Thinned<T> {
    fn default() -> Self {
        Self { stretches: Vec::new(), length: 2, count: 0 }
    }
}

/// Among equals the first is the lowest and the last the highest, so that both stay.
fn widen<T: Clone>([low, high]: &mut [Point<T>; 2], point: &Point<T>) {
    if point.value < low.value {
        *low = point.clone();
    }
    if point.value >= high.value {
        *high = point.clone();
    }
}

impl<T: Clone> Thinned<T> {
    pub(crate) fn add(&mut self, value: f64, data: T) {
        if self.count == self.length * MAX_STRETCHES as u64 {
            let join = |pair: &[[Point<T>; 2]]| {
                let mut both = pair[0].clone();
                pair[1].iter().for_each(|point| widen(&mut both, point));
                both
            };
            self.stretches = self.stretches.chunks(2).map(join).collect();
            self.length *= 2;
        }
        let point = Point { rank: self.count, value, data };
        match self.stretches.get_mut((self.count / self.length) as usize) {
            Some(stretch) => widen(stretch, &point),
            None => self.stretches.push([point.clone(), point]),
        }
        self.count += 1;
    }

    pub(crate) fn finish(self) -> Vec<T> {
        let mut points: Vec<_> = self.stretches.into_iter().flatten().collect();
        points.sort_by_key(|point| point.rank);
        points.dedup_by_key(|point| point.rank);
        points.into_iter().map(|point| point.data).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thin(values: impl Iterator<Item = f64>) -> Vec<usize> {
        let mut series = Thinned::default();
        values.enumerate().for_each(|(index, value)| series.add(value, index));
        series.finish()
    }

    #[test]
    fn a_short_series_stays_whole() {
        assert_eq!(thin((0..512).map(|n| f64::from(n % 3 / 2))), Vec::from_iter(0..512));
    }

    #[test]
    fn a_long_series_keeps_its_peaks_and_troughs() {
        let value = |n: u32| match n {
            31_337 | 500_001 => 50.0,
            777_777 => -50.0,
            _ => f64::from(n % 7),
        };
        let kept = thin((0..1_000_000).map(value));
        assert!(kept.len() <= 512 && kept.is_sorted());
        assert!([31_337, 500_001, 777_777].iter().all(|peak| kept.contains(peak)));
    }
}
