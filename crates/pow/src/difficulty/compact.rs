//! Bitcoin's compact form of a target. A target is 2^256 / difficulty.

/// The top byte is an exponent `e`, the low 23 bits a mantissa `m`: the target is m · 256^(e−3).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Compact(pub(super) u32);

/// The difficulty of Bitcoin's easiest target, `0x1d00ffff`, in whole hashes.
pub(super) const BITCOIN_FLOOR: f64 = 4_295_032_833.0;

impl Compact {
    /// The target as a mantissa and a power of two.
    pub(super) fn parts(self) -> (u128, i64) {
        (u128::from(self.0 & 0x7f_ffff), 8 * (i64::from(self.0 >> 24) - 3))
    }

    /// The target `value · 2^shift`, rounded down, and kept from 1 to about 2^256.
    pub(super) fn rounding_down(value: u128, shift: i64) -> Self {
        let bits = i64::from(128 - value.leading_zeros()).saturating_add(shift);
        if value == 0 || bits <= 0 {
            return Self(0x0101_0000);
        }
        if bits > 256 {
            return Self(0x2101_0000);
        }
        // One more byte if the top bit would be set, as that bit is a sign.
        let exponent = bits / 8 + 1;
        let scaled = |by: i64| if by >= 0 { value << by } else { value >> -by };
        let mantissa = match exponent {
            ..3 => scaled(shift) << (8 * (3 - exponent)),
            _ => scaled(shift - 8 * (exponent - 3)),
        };
        Self((exponent as u32) << 24 | mantissa as u32)
    }

    /// The target of a difficulty. It undoes [`difficulty`](Self::difficulty) exactly.
    pub(super) fn of(difficulty: f64) -> Self {
        // The nudge is far below the mantissa's last bit, and above any error of division.
        let (fraction, exponent) = libm::frexp((1.0 + 1e-12) / difficulty);
        Self::rounding_down(libm::ldexp(fraction, 53) as u128, i64::from(exponent) - 53 + 256)
    }

    pub(super) fn difficulty(self) -> f64 {
        let (mantissa, shift) = self.parts();
        libm::ldexp(1.0 / mantissa as f64, 256 - shift as i32)
    }
}

/// Extra bits for a quotient, so that rounding it down loses none of the mantissa.
const SPARE_BITS: i64 = 32;

/// The difficulty after its target is multiplied by `span / wanted`. With a floor it counts real
/// hashes, and the target is rounded to its compact form.
pub(super) fn retarget(difficulty: f64, span: u128, wanted: u128, floor: Option<f64>) -> f64 {
    let Some(floor) = floor else { return difficulty * wanted as f64 / span as f64 };
    let (mantissa, shift) = Compact::of(difficulty).parts();
    let target = (mantissa << SPARE_BITS) * span / wanted;
    Compact::rounding_down(target, shift - SPARE_BITS).difficulty().max(floor)
}
