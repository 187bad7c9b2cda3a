//! Lists and ranges of values, as typed: `1s,2s`, `10..40:5` or `1..1000:x10`.

use chainsim_settings::in_base_unit;

pub(crate) const MAX_POINTS: usize = 10_000;

/// Two numbers, in the unit of the first.
pub(crate) struct Range {
    pub(crate) from: f64,
    pub(crate) to: f64,
    pub(crate) unit: String,
}

fn number_and_unit(text: &str) -> Option<(f64, &str)> {
    let text = text.trim();
    let split = |at: usize| Some((text.get(..at)?.trim().parse().ok()?, text[at..].trim()));
    (1..=text.len().min(40)).rev().find_map(split).filter(|found: &(f64, _)| found.0.is_finite())
}

/// Sums of steps are rounded, so that 0.1 + 0.2 is 0.3.
pub(crate) fn rounded(number: f64, digits: usize) -> f64 {
    format!("{number:.*e}", digits - 1).parse().unwrap_or(number)
}

/// A number in another unit of its kind.
fn convert(number: f64, unit: &str, wanted: &str) -> Option<f64> {
    if unit == wanted {
        return Some(number);
    }
    let (_, sizes) = in_base_unit(&[&format!("1{unit}"), &format!("1{wanted}")])?;
    Some(rounded(number * sizes[0] / sizes[1], 14))
}

impl Range {
    /// None if the text is no range.
    pub(crate) fn parse(text: &str) -> Option<Result<Self, String>> {
        let (from, to) = text.split_once("..")?;
        let ((from, first_unit), (to, unit)) = (number_and_unit(from)?, number_and_unit(to)?);
        let wanted = if first_unit.is_empty() { unit } else { first_unit };
        Some(match convert(to, unit, wanted).filter(|_| unit.is_empty() == wanted.is_empty()) {
            _ if unit.contains([':', '.', ',']) => Err(format!("`{text}` is not FROM..TO")),
            None => Err(format!("the ends of `{text}` need units of the same kind")),
            Some(to) if from > to => Err(format!("`{text}` must go upwards")),
            Some(to) => Ok(Self { from, to, unit: wanted.to_owned() }),
        })
    }

    pub(crate) fn has_whole_ends(&self) -> bool {
        self.from.fract() == 0.0 && self.to.fract() == 0.0
    }

    pub(crate) fn text_at(&self, number: f64) -> String {
        format!("{number}{}", self.unit)
    }

    fn steps(&self, step: Option<&str>) -> Result<Vec<String>, String> {
        let step = step.or(self.has_whole_ends().then_some("1"));
        let step = step.ok_or("the range needs a step, as in 0.1..0.5:0.1")?.trim();
        let factor = step.strip_prefix(['x', 'X']);
        let least = if factor.is_some() { 1.0 } else { 0.0 };
        let size = number_and_unit(factor.unwrap_or(step))
            .and_then(|(size, unit)| match unit {
                "" => Some(size),
                _ => convert(size, unit, &self.unit).filter(|_| factor.is_none()),
            })
            .filter(|&size| size > least)
            .ok_or(format!(
                "the step `{step}` must be above {least}, in a unit of the range's kind"
            ))?;
        if factor.is_some() && self.from <= 0.0 {
            return Err("a range that multiplies must start above 0".into());
        }
        let next = |value: &f64| Some(if factor.is_some() { value * size } else { value + size });
        let values = std::iter::successors(Some(self.from), |v| next(v).map(|v| rounded(v, 14)));
        let values = values.take_while(|&value| value <= self.to).take(MAX_POINTS + 1);
        Ok(values.map(|value| self.text_at(value)).collect())
    }
}

/// Splits at the commas that are outside brackets and quotes.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut quote) = (0, None);
    let is_separator = move |letter: char| {
        match (quote, letter) {
            (Some(open), _) if open == letter => quote = None,
            (None, '"' | '\'') => quote = Some(letter),
            (None, '[' | '{') => depth += 1,
            (None, ']' | '}') => depth -= 1,
            _ => {}
        }
        letter == ',' && depth == 0 && quote.is_none()
    };
    text.split(is_separator).map(str::trim)
}

/// Every value of a list, with its ranges written out.
pub(crate) fn expand(text: &str) -> Result<Vec<String>, String> {
    let mut values = Vec::new();
    for item in items(text) {
        let (ends, step) = item.split_once(':').map_or((item, None), |(e, s)| (e, Some(s)));
        match Range::parse(ends) {
            Some(range) => values.extend(range?.steps(step)?),
            None if item.is_empty() => return Err("a value is missing".into()),
            None => values.push(item.to_owned()),
        }
        if values.len() > MAX_POINTS {
            return Err(format!("a sweep has at most {MAX_POINTS} points"));
        }
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::expand;

    #[test]
    fn lists_and_ranges_are_written_out() {
        for (text, values) in [
            ("0.1..0.3:0.1, 7", "0.1|0.2|0.3|7"),
            ("-0.2..0.1:0.1", "-0.2|-0.1|0|0.1"),
            ("1 kB/s..120 kB/s:x10", "1kB/s|10kB/s|100kB/s"),
            ("2..4s", "2s|3s|4s"),
            ("500ms..1.5s:0.5s", "500ms|1000ms|1500ms"),
            ("1 Mb/s..1 MB/s:x2", "1Mb/s|2Mb/s|4Mb/s|8Mb/s"),
            ("{a: 1, b: [2, 3]},'x,y',../up.csv", "{a: 1, b: [2, 3]}|'x,y'|../up.csv"),
        ] {
            assert_eq!(expand(text).unwrap().join("|"), values);
        }
        for bad in ["1s..2kB", "5..1", "1..2:0", "0..9:x2", "0.5..2", "1,,2", "1..1e9", "1s..3s:1B"]
        {
            assert!(expand(bad).is_err(), "{bad}");
        }
    }
}
