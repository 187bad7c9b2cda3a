//! Keeps the author's folders out of results, which get published.

use std::path::{Path, PathBuf};

/// What may stand around a path in a command's word, or in a value.
const AROUND: [char; 10] = ['=', ',', '[', ']', '{', '}', '"', '\'', ' ', '\n'];
const LONGEST_PATH: usize = 4096;

/// Cuts each absolute path of a file down to its last `kept` parts.
pub(crate) fn without_folders(text: &str, kept: usize) -> String {
    let (mut short, mut rest) = (String::new(), text);
    while !rest.is_empty() {
        let is_file = |&end: &usize| Path::new(&rest[..end]).is_file();
        let ends = rest.match_indices(AROUND).map(|(end, _)| end).chain([rest.len()]);
        let next = ends.clone().next().map_or(0, |end| (end + 1).min(rest.len()));
        let is_absolute = Path::new(&rest[..next]).is_absolute();
        let end = ends.take_while(|&end| is_absolute && end < LONGEST_PATH).filter(is_file).last();
        match end {
            Some(end) => {
                let parts: Vec<_> = Path::new(&rest[..end]).iter().collect();
                let last: PathBuf = parts[parts.len().saturating_sub(kept)..].iter().collect();
                short += &last.to_string_lossy();
            }
            None => short += &rest[..next],
        }
        rest = &rest[end.unwrap_or(next)..];
    }
    short
}
