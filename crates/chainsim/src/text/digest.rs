//! Fills in a family's summary in words. [`Outline::digest`](chainsim_model::Outline::digest)
//! describes the template.

use super::number;
use crate::{Estimate, Estimates};

/// `scope` is added to each heading.
pub(super) fn fill(template: &str, scope: &str, figures: &Estimates) -> String {
    let (mut text, mut heading, mut is_shown) = (String::new(), None, true);
    for line in template.lines() {
        let condition = line.strip_prefix('?').and_then(|rest| rest.split_once(' '));
        let (applies, line) = condition.map_or((true, line), |(name, line)| {
            (figures.get(name).and_then(|figure| figure.mean).is_some_and(|mean| mean != 0.0), line)
        });
        if let Some(title) = line.strip_prefix("# ") {
            (heading, is_shown) = (Some(title), applies);
        } else if let Some(line) = fill_line(line, figures).filter(|_| is_shown && applies) {
            text.extend(heading.take().map(|title| format!("\n{title}{scope}\n")));
            text += &format!("  {line}\n");
        }
    }
    text
}

fn fill_line(line: &str, figures: &Estimates) -> Option<String> {
    let mut pieces = line.split('{');
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}')?;
        text += &(quantity(name, figures.get(name.trim_end_matches('%'))?) + rest);
    }
    Some(text)
}

/// A mean, with half the width of its interval and the unit that its name ends in.
fn quantity(name: &str, estimate: &Estimate) -> String {
    let Some(mean) = estimate.mean else { return "n/a".into() };
    let (scale, unit) = if name.ends_with("_bytes") {
        let units = [(1e12, " TB"), (1e9, " GB"), (1e6, " MB"), (1e3, " kB")];
        units.into_iter().find(|(scale, _)| mean >= *scale).unwrap_or((1.0, " B"))
    } else if name.ends_with("_share") || name.ends_with('%') {
        (0.01, " %")
    } else {
        (1.0, if name.ends_with("_s") { " s" } else { "" })
    };
    let interval = estimate.ci95.filter(|[low, high]| low < high);
    let margin = interval.map(|[_, high]| format!(" ±{}", number((high - mean) / scale, 2)));
    format!("{}{}{unit}", number(mean / scale, 4), margin.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_get_units_and_intervals_or_are_left_out() {
        let of = |mean, ci95| Estimate { mean, sd: None, ci95 };
        let figures = Estimates::from([
            ("sent_bytes".into(), of(Some(2_500_000.0), Some([2_400_000.0, 2_600_000.0]))),
            ("lost".into(), of(Some(0.0), None)),
            ("wait_s".into(), of(None, None)),
        ]);
        let template = "# A\n{sent_bytes} in {wait_s}\n?lost {lost} lost\n# B\n{other}\n\
                        ?lost # C\n{lost}\n# D\n{lost%}";
        assert_eq!(fill(template, "!", &figures), "\nA!\n  2.5 ±0.1 MB in n/a\n\nD!\n  0 %\n");
    }
}
