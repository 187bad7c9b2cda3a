//! Exponential and normal draws by Marsaglia and Tsang's ziggurat, which seldom needs a logarithm.

use std::sync::LazyLock;

use crate::Rng;

const LAYERS: usize = 256;

/// Layers of equal area that cover a falling density.
struct Ziggurat {
    /// From the bottom up. The lowest layer includes the tail, which starts at the second width.
    widths: [f64; LAYERS + 1],
    density: fn(f64) -> f64,
}

static EXPONENTIAL: LazyLock<Ziggurat> = LazyLock::new(|| {
    let (tail, area) = (7.697_117_470_131_05, 0.003_949_659_822_581_557);
    Ziggurat::new(tail, area, |x| libm::exp(-x), |y| -libm::log(y))
});

static NORMAL: LazyLock<Ziggurat> = LazyLock::new(|| {
    let (tail, area) = (3.654_152_885_361_009, 0.004_928_673_233_974_658);
    Ziggurat::new(tail, area, |x| libm::exp(-x * x / 2.0), |y| (-2.0 * libm::log(y)).sqrt())
});

impl Ziggurat {
    fn new(tail: f64, area: f64, density: fn(f64) -> f64, inverse: fn(f64) -> f64) -> Self {
        let mut widths = [0.0; LAYERS + 1];
        (widths[0], widths[1]) = (area / density(tail), tail);
        for layer in 2..LAYERS {
            widths[layer] = inverse(area / widths[layer - 1] + density(widths[layer - 1]));
        }
        Self { widths, density }
    }

    /// A layer, a point in it, and whether that surely lies under the density. The bits between the
    /// layer's and the point's are not used.
    #[inline(always)]
    fn pick(&self, bits: u64) -> (usize, f64, bool) {
        let layer = bits as usize % LAYERS;
        let draw = crate::random::unit(bits) * self.widths[layer];
        (layer, draw, draw < self.widths[layer + 1])
    }

    /// Decides a point at the edge of a layer other than the lowest.
    fn accepts(&self, rng: &mut Rng, layer: usize, draw: f64) -> bool {
        let [bottom, top] = [self.widths[layer], self.widths[layer + 1]].map(self.density);
        bottom + (top - bottom) * rng.unit() < (self.density)(draw)
    }
}

#[inline]
pub(crate) fn exponential(rng: &mut Rng) -> f64 {
    let (layer, draw, is_inside) = EXPONENTIAL.pick(rng.bits());
    if is_inside { draw } else { exponential_at_edge(rng, layer, draw) }
}

/// The same from given bits, and from a stream in the few cases that need more.
#[inline]
pub(crate) fn exponential_from(bits: u64, stream: impl FnOnce() -> Rng) -> f64 {
    let (layer, draw, is_inside) = EXPONENTIAL.pick(bits);
    if is_inside { draw } else { exponential_at_edge(&mut stream(), layer, draw) }
}

#[cold]
fn exponential_at_edge(rng: &mut Rng, layer: usize, draw: f64) -> f64 {
    match layer {
        0 => EXPONENTIAL.widths[1] + exponential(rng),
        _ if EXPONENTIAL.accepts(rng, layer, draw) => draw,
        _ => exponential(rng),
    }
}

#[inline]
pub(crate) fn normal(rng: &mut Rng) -> f64 {
    let bits = rng.bits();
    let (layer, draw, is_inside) = NORMAL.pick(bits);
    let size = if is_inside { draw } else { normal_at_edge(rng, layer, draw) };
    f64::from_bits(size.to_bits() | bits >> LAYERS.ilog2() << 63)
}

/// The draw without its sign.
#[cold]
fn normal_at_edge(rng: &mut Rng, layer: usize, draw: f64) -> f64 {
    if layer > 0 {
        return if NORMAL.accepts(rng, layer, draw) { draw } else { normal(rng).abs() };
    }
    // Marsaglia's method for the tail.
    let tail = NORMAL.widths[1];
    loop {
        let beyond = exponential(rng) / tail;
        if 2.0 * exponential(rng) > beyond * beyond {
            return tail + beyond;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_top_layer_has_the_area_of_the_others() {
        for Ziggurat { widths, density } in [&*EXPONENTIAL, &*NORMAL] {
            let (top, area) = (widths[LAYERS - 1], widths[0] * density(widths[1]));
            assert!((top * (1.0 - density(top)) / area - 1.0).abs() < 1e-9);
        }
    }

    /// A chi-squared test over 500 classes of equal chance, and the far tail on its own.
    fn check(draw: fn(&mut Rng) -> f64, chance_above: fn(f64) -> f64, far_from: f64) {
        let (mut rng, mut classes, mut far) =
            (crate::Seed::new(0, 0).stream("test", 0), [0.0; 500], 0.0f64);
        for _ in 0..5_000_000 {
            let draw = draw(&mut rng);
            classes[((1.0 - chance_above(draw)) * 500.0) as usize] += 1.0;
            far += f64::from(draw > far_from);
        }
        let misfit: f64 = classes.iter().map(|count: &f64| (count - 1e4).powi(2) / 1e4).sum();
        assert!(misfit < 499.0 + 4.0 * 998f64.sqrt(), "{misfit}");
        let expected = 5e6 * chance_above(far_from);
        assert!((far - expected).abs() < 4.0 * expected.sqrt(), "{far}");
    }

    #[test]
    fn draws_are_exponential() {
        check(exponential, |x| libm::exp(-x), 9.0);
        let by_key = |rng: &mut Rng| {
            crate::Dice::default().exponential(crate::Key::default().plus(rng.bits() as u32))
        };
        check(by_key, |x| libm::exp(-x), 9.0);
    }

    #[test]
    fn draws_are_normal() {
        check(normal, |x| libm::erfc(x / std::f64::consts::SQRT_2) / 2.0, 3.8);
    }
}
