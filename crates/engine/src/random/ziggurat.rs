//! Exponential draws by Marsaglia and Tsang's ziggurat, which seldom needs a logarithm.

use std::sync::LazyLock;

use crate::Rng;

const LAYERS: usize = 256;
/// Where the tail starts, and the area of a layer.
const TAIL: f64 = 7.697_117_470_131_05;
const AREA: f64 = 0.003_949_659_822_581_557;

/// The layers' widths, from the bottom up.
static WIDTHS: LazyLock<[f64; LAYERS + 1]> = LazyLock::new(|| {
    let mut widths = [0.0; LAYERS + 1];
    (widths[0], widths[1]) = (AREA / libm::exp(-TAIL), TAIL);
    for layer in 2..LAYERS {
        widths[layer] = -libm::log(AREA / widths[layer - 1] + libm::exp(-widths[layer - 1]));
    }
    widths
});

#[inline]
pub(crate) fn exponential(rng: &mut Rng) -> f64 {
    let (widths, bits) = (&*WIDTHS, rng.bits());
    let layer = bits as usize % LAYERS;
    let draw = crate::random::unit(bits) * widths[layer];
    if draw < widths[layer + 1] { draw } else { at_the_edge(rng, layer, draw) }
}

#[cold]
fn at_the_edge(rng: &mut Rng, layer: usize, draw: f64) -> f64 {
    if layer == 0 {
        return TAIL + exponential(rng);
    }
    let [bottom, top] = [WIDTHS[layer], WIDTHS[layer + 1]].map(|width| libm::exp(-width));
    if bottom + (top - bottom) * rng.unit() < libm::exp(-draw) { draw } else { exponential(rng) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_top_layer_has_the_area_of_the_others() {
        let width = WIDTHS[LAYERS - 1];
        assert!((width * (1.0 - libm::exp(-width)) / AREA - 1.0).abs() < 1e-9);
    }

    /// A chi-squared test over 500 classes of equal chance, and the tail on its own.
    #[test]
    fn draws_are_exponential() {
        let (mut rng, mut classes, mut far) =
            (crate::Seed::new(0, 0).stream("test", 0), [0.0; 500], 0.0f64);
        for _ in 0..5_000_000 {
            let draw = exponential(&mut rng);
            classes[((1.0 - libm::exp(-draw)) * 500.0) as usize] += 1.0;
            far += f64::from(draw > 9.0);
        }
        let misfit: f64 = classes.iter().map(|count: &f64| (count - 1e4).powi(2) / 1e4).sum();
        assert!(misfit < 499.0 + 4.0 * 998f64.sqrt(), "{misfit}");
        assert!((far - 617.05).abs() < 4.0 * 617f64.sqrt(), "{far}");
    }
}
