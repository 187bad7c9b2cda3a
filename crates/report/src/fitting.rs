//! Keeps a page small, and says what that has cost.

use std::io;

use serde_json::{Value as Json, json};

/// With Plotly and the scripts, a page then stays under 8 MB.
const MAX_DATA_BYTES: usize = 3_000_000;

/// What may be thinned, with its name and the file that has it whole.
const PARTS: [(&str, &str, &str); 8] = [
    ("/series/figures", "figures over the run", "series.csv"),
    ("/summary/windows", "windows", "summary.json"),
    ("/summary/nodes", "nodes", "summary.json"),
    ("/scene/replay", "steps of the replay", "scene.json"),
    ("/scene/faults", "faults of the replay", "scene.json"),
    ("/figures", "figures", "summary.csv"),
    ("/findings", "findings", "findings.csv"),
    ("/cases", "cases' settings", "about.json"),
];

struct Counter(usize);

impl io::Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn bytes(value: &Json) -> usize {
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map_or(0, |()| counter.0)
}

fn count(part: &Json) -> usize {
    part.as_array().map(Vec::len).or(part.as_object().map(|all| all.len())).unwrap_or(0)
}

/// The later items of a part matter less, except among nodes.
fn drop_a_quarter(part: &mut Json, is_spread: bool) {
    let (all, mut places) = (count(part), 0..);
    let mut stays =
        || places.next().is_some_and(|at| if is_spread { at % 4 != 1 } else { at < all * 3 / 4 });
    match part {
        Json::Array(items) => items.retain(|_| stays()),
        Json::Object(fields) => fields.retain(|_, _| stays()),
        _ => {}
    }
}

/// Thins the largest parts of one of a page's `folders` until it fits its share.
pub(crate) fn fit(folder: &mut Json, folders: usize) {
    let counts = |folder: &Json| PARTS.map(|part| folder.pointer(part.0).map_or(0, count));
    let mut before = counts(folder);
    before[5] += folder["figures_left_out"].as_u64().unwrap_or(0) as usize;
    while bytes(folder) > MAX_DATA_BYTES / folders {
        let size = |path: &'static str| {
            Some((bytes(folder.pointer(path).filter(|part| count(part) > 1)?), path))
        };
        let Some((_, path)) = PARTS.iter().filter_map(|part| size(part.0)).max() else { break };
        folder
            .pointer_mut(path)
            .into_iter()
            .for_each(|part| drop_a_quarter(part, path == "/summary/nodes"));
    }
    let cuts = PARTS
        .iter()
        .zip(before.into_iter().zip(counts(folder)))
        .filter(|(_, (all, kept))| kept < all);
    let note = |((_, name, file), (all, kept)): (&(_, _, _), _)| {
        format!("To stay small, the page has {kept} of the {all} {name}; {file} has all.")
    };
    folder["left_out"] = json!(Vec::from_iter(cuts.map(note)));
}
