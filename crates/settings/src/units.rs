//! Quantities with units. Each prints in a form that reads back as the same value.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use chainsim_engine::{Span, Time};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

type Parsed<T> = Result<T, String>;

/// A value that is not negative, written with a unit.
pub trait Quantity:
    Copy + FromStr<Err = String> + fmt::Display + Serialize + JsonSchema + for<'de> Deserialize<'de>
{
    /// The value in seconds, bytes or hashes, or in those per second.
    fn amount(self) -> f64;
}

/// A span of time: `420ms`, `10min`, `1h 30min`, `7d`. A bare number is in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Duration(pub Span);

/// A size: `250 B`, `2 kB`, `1 MiB`. A bare number is in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Bytes(pub f64);

/// Bytes a second: `1 GB/s`, or in bits, `100 Mb/s`. A bare number is in bytes a second.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Bandwidth(pub f64);

/// Hashes a second: `1 TH/s`. A bare number, or `30%`, serves as a share.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct HashRate(pub f64);

/// A number of hashes: `4295032833`, `600 EH`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Hashes(pub f64);

/// How many a second: `100/s`, `5/min`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Rate(pub f64);

/// Coins or gas: a plain number.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Amount(pub f64);

/// A share from 0 to 1: `0.3` or `30%`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Fraction(pub f64);

impl Duration {
    /// That many seconds.
    pub const fn from_secs(secs: u64) -> Self {
        Self(Span::from_secs(secs))
    }

    /// That many milliseconds.
    pub const fn from_millis(millis: u64) -> Self {
        Self(Span::from_millis(millis))
    }

    /// The instant this long after the start of the run.
    pub fn time(self) -> Time {
        Time::ZERO + self.0
    }
}

/// Splits off the number that a text starts with.
fn split_number(text: &str) -> Parsed<(f64, &str, &str)> {
    let bytes = text.as_bytes();
    let is_digit = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_digit);
    let in_number = |at: usize| match bytes[at] {
        b'0'..=b'9' | b'.' | b'_' => true,
        b'+' | b'-' => at == 0 || bytes[at - 1].eq_ignore_ascii_case(&b'e'),
        b'e' | b'E' => is_digit(at + 1) || is_digit(at + 2) && b"+-".contains(&bytes[at + 1]),
        _ => false,
    };
    let end = (0..bytes.len()).find(|&at| !in_number(at)).unwrap_or(bytes.len());
    let (digits, rest) = text.split_at(end);
    if rest.starts_with(',') && is_digit(end + 1) {
        return Err(format!(
            "`{text}` has a comma; write decimals with a point, and no separators"
        ));
    }
    match digits.replace('_', "").parse::<f64>() {
        Ok(number) if number.is_finite() => Ok((number, digits, rest.trim_start())),
        _ => Err(format!("`{text}` is not a finite number")),
    }
}

/// A finite number, or a percentage.
pub(crate) fn parse_number(text: &str) -> Parsed<f64> {
    match split_number(text.trim())? {
        (number, _, "") => Ok(number),
        (number, _, "%") => Ok(number / 100.0),
        _ => Err(format!("`{text}` is not a plain number")),
    }
}

/// A number that is not negative, times its unit's factor.
fn parse_amount(text: &str, examples: &str, factor: fn(&str) -> Option<f64>) -> Parsed<f64> {
    let (number, _, unit) = split_number(text.trim())?;
    let factor = if unit.is_empty() { Some(1.0) } else { factor(&unit.replace(' ', "")) };
    let amount = number * factor.ok_or_else(|| wrong_unit(text, unit, examples))?;
    if amount < 0.0 {
        Err(format!("`{text}` is negative"))
    } else if amount.is_finite() {
        Ok(amount + 0.0)
    } else {
        Err(format!("`{text}` is not a finite number"))
    }
}

fn wrong_unit(text: &str, unit: &str, examples: &str) -> String {
    format!("`{text}` has the wrong unit `{unit}`; expected {examples}")
}

const SECOND: u64 = 1_000_000_000;
const DAY: u64 = 86_400 * SECOND;

fn nanos_in(unit: &str) -> Option<u64> {
    Some(match unit.to_lowercase().as_str() {
        "ns" | "nanosecond" | "nanoseconds" => 1,
        "us" | "µs" | "μs" | "microsecond" | "microseconds" => 1_000,
        "ms" | "msec" | "millisecond" | "milliseconds" => 1_000_000,
        "s" | "sec" | "secs" | "second" | "seconds" => SECOND,
        // A capital M could mean months.
        "m" if unit == "m" => 60 * SECOND,
        "min" | "mins" | "minute" | "minutes" => 60 * SECOND,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3_600 * SECOND,
        "d" | "day" | "days" => DAY,
        "w" | "week" | "weeks" => 7 * DAY,
        "y" | "yr" | "year" | "years" => 31_556_952 * SECOND,
        _ => return None,
    })
}

const PREFIXES: [(&str, f64); 9] = [
    ("", 1.0),
    ("k", 1e3),
    ("M", 1e6),
    ("G", 1e9),
    ("T", 1e12),
    ("P", 1e15),
    ("E", 1e18),
    ("Z", 1e21),
    ("Y", 1e24),
];

fn prefix_factor(prefix: &str) -> Option<f64> {
    let power = |prefix: &str| PREFIXES.iter().position(|(p, _)| p.eq_ignore_ascii_case(prefix));
    match prefix.strip_suffix(['i', 'I']) {
        Some(binary) => power(binary).filter(|&n| n > 0).map(|n| 1024f64.powi(n as i32)),
        None => power(prefix).map(|n| PREFIXES[n].1),
    }
}

fn bytes_in(unit: &str) -> Option<f64> {
    let suffixes = ["B", "byte", "bytes", "Byte", "Bytes"];
    suffixes.iter().find_map(|suffix| unit.strip_suffix(suffix)).and_then(prefix_factor)
}

fn bytes_a_second_in(unit: &str) -> Option<f64> {
    let amount = ["/s", "/S", "/sec", "ps"].iter().find_map(|suffix| unit.strip_suffix(suffix))?;
    // People write `mb/s` for bits and for bytes alike.
    if matches!(amount, "mb" | "gb") && !unit.ends_with("ps") {
        return None;
    }
    let bits = ["b", "bit", "bits"].iter().find_map(|suffix| amount.strip_suffix(suffix));
    bits.map_or_else(|| bytes_in(amount), |prefix| Some(prefix_factor(prefix)? / 8.0))
}

fn hashes_in(unit: &str) -> Option<f64> {
    let unit = unit.to_lowercase();
    ["h", "hash", "hashes"].iter().find_map(|suffix| prefix_factor(unit.strip_suffix(suffix)?))
}

fn hashes_a_second_in(unit: &str) -> Option<f64> {
    if unit == "%" { Some(0.01) } else { hashes_in(unit.to_lowercase().strip_suffix("/s")?) }
}

fn per_second_in(unit: &str) -> Option<f64> {
    if unit.eq_ignore_ascii_case("tps") {
        return Some(1.0);
    }
    let (noun, time) = unit.split_once('/')?;
    let counts = ["", "tx", "txs"].iter().any(|known| known.eq_ignore_ascii_case(noun));
    nanos_in(time).filter(|_| counts).map(|nanos| 1e9 / nanos as f64)
}

fn no_unit(_: &str) -> Option<f64> {
    None
}

/// Texts as numbers in one base unit, which it names, if they are all quantities of one kind.
pub fn in_base_unit(texts: &[&str]) -> Option<(&'static str, Vec<f64>)> {
    type Read = fn(&str) -> Option<f64>;
    fn amount<Q: Quantity>(text: &str) -> Option<f64> {
        text.parse().ok().map(Q::amount)
    }
    let kinds: [(&str, Read); 8] = [
        ("", |text| parse_number(text).ok().filter(|_| !text.contains('%'))),
        ("%", |text| Some(parse_number(text).ok()? * 100.0)),
        ("s", amount::<Duration>),
        ("B", amount::<Bytes>),
        ("B/s", amount::<Bandwidth>),
        ("1/s", amount::<Rate>),
        ("H/s", amount::<HashRate>),
        ("hashes", amount::<Hashes>),
    ];
    kinds.into_iter().find_map(|(unit, read)| {
        Some((unit, texts.iter().map(|text| read(text)).collect::<Option<_>>()?))
    })
}

const A_TIME: &str = "a time such as 420ms, 30s, 10min, 2h or 7d";

impl FromStr for Duration {
    type Err = String;

    fn from_str(text: &str) -> Parsed<Self> {
        let (mut rest, mut nanos) = (text.trim(), 0u128);
        let mut parts = 0;
        while parts == 0 || !rest.is_empty() {
            let (number, digits, after) = split_number(rest)?;
            let end = after.find(|c: char| c.is_ascii_digit()).unwrap_or(after.len());
            let unit = after[..end].trim();
            let is_bare = after.is_empty() && parts == 0;
            let factor = nanos_in(if is_bare { "s" } else { unit })
                .ok_or_else(|| wrong_unit(text, unit, A_TIME))?;
            if number < 0.0 {
                return Err(format!("`{text}` is negative"));
            }
            let whole = digits.parse().unwrap_or(number as u64);
            nanos += u128::from(whole) * u128::from(factor);
            nanos += (number.fract() * factor as f64).round() as u128;
            if nanos >= u64::MAX.into() {
                return Err(format!("`{text}` is beyond the clock's limit of 584 years"));
            }
            (rest, parts) = (&after[end..], parts + 1);
        }
        Ok(Self(Span::from_nanos(nanos as u64)))
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nanos = self.0.nanos();
        if (SECOND..DAY).contains(&nanos) && !nanos.is_multiple_of(SECOND) || nanos == 0 {
            return write!(f, "{}s", self.0.secs());
        }
        let fits = |unit: &&str| nanos_in(unit).is_some_and(|size| nanos.is_multiple_of(size));
        let unit = ["d", "h", "min", "s", "ms", "us"].into_iter().find(fits).unwrap_or("ns");
        write!(f, "{}{unit}", nanos / nanos_in(unit).unwrap_or(1))
    }
}

/// Writes with the largest prefix that loses nothing.
fn write_scaled(f: &mut fmt::Formatter<'_>, amount: f64, unit: &str) -> fmt::Result {
    let is_exact = |factor: f64| {
        let scaled = amount / factor;
        scaled >= 1.0 && scaled * factor == amount && (scaled * 1e3).round() / 1e3 == scaled
    };
    let (prefix, factor) = PREFIXES.iter().rfind(|p| is_exact(p.1)).unwrap_or(&PREFIXES[0]);
    write!(f, "{} {prefix}{unit}", amount / factor)
}

impl FromStr for Fraction {
    type Err = String;

    fn from_str(text: &str) -> Parsed<Self> {
        let share = parse_number(text)?;
        let refusal = || format!("`{text}` is not a share from 0 to 1, or from 0% to 100%");
        (0.0..=1.0).contains(&share).then_some(Self(share)).ok_or_else(refusal)
    }
}

impl fmt::Display for Fraction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

macro_rules! quantity {
    ($type:ident, $examples:expr, $factor:ident, |$f:ident, $x:ident| $write:expr) => {
        impl FromStr for $type {
            type Err = String;

            fn from_str(text: &str) -> Parsed<Self> {
                parse_amount(text, $examples, $factor).map(Self)
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, $f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let $x = self.0;
                $write
            }
        }

        quantity!($type, $examples, |x| x);
    };
    ($type:ident, $examples:expr, |$x:ident| $amount:expr) => {
        impl Quantity for $type {
            #[inline]
            fn amount(self) -> f64 {
                let $x = self.0;
                $amount
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                let text = self.to_string();
                match text.parse::<f64>() {
                    Ok(_) if text.len() < 16 && !text.contains('.') => {
                        to.serialize_u64(self.amount() as u64)
                    }
                    Ok(bare) => to.serialize_f64(bare),
                    Err(_) => to.serialize_str(&text),
                }
            }
        }

        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": ["string", "number"], "minimum": 0, "description": $examples})
            }
        }
    };
}

quantity!(Duration, A_TIME, |span| span.secs());
quantity!(Fraction, "a share such as 0.3 or 30%", |share| share);
quantity!(Bytes, "a size such as 250 B, 2 kB or 1 MiB (capital B)", bytes_in, |f, bytes| {
    write_scaled(f, bytes, "B")
});
quantity!(
    Bandwidth,
    "a bandwidth such as 100 Mb/s (bits) or 1 GB/s (bytes)",
    bytes_a_second_in,
    |f, bytes| write_scaled(f, bytes, "B/s")
);
quantity!(HashRate, "a hash rate such as 1 TH/s, or a share", hashes_a_second_in, |f, rate| {
    if rate < 1e3 { rate.fmt(f) } else { write_scaled(f, rate, "H/s") }
});
quantity!(Hashes, "a number of hashes such as 4.3e9 or 600 EH", hashes_in, |f, hashes| {
    hashes.fmt(f)
});
quantity!(Rate, "a rate such as 100/s or 5/min", per_second_in, |f, rate| write!(f, "{rate}/s"));
quantity!(Amount, "a plain number", no_unit, |f, amount| amount.fmt(f));
