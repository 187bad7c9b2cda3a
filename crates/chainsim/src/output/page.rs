//! The report that lies in a results folder.

use crate::output::{replace_file, scenario_yaml, without_folders};
use crate::summary::FORMAT;
use crate::{Error, Study};
use chainsim_model::Figure;
use chainsim_report::{Checksum, settings_of};
use chainsim_settings::Place;
use serde_json::{Value as Json, json};
use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

pub(crate) const REPORT: &str = "report.html";
/// A larger sweep lists the settings of its first point only.
const MAX_CASES: usize = 1_000;

pub(crate) fn no_report(file: &Path) -> Error {
    Error::input(format!("{} exists and is no report; choose another place", file.display()))
}

/// An empty file counts too.
pub(crate) fn is_report(file: &Path) -> bool {
    let (opening, mut start) = (chainsim_report::OPENING.as_bytes(), Vec::new());
    let read = std::fs::File::open(file)
        .and_then(|old| old.take(opening.len() as u64).read_to_end(&mut start));
    read.is_ok() && opening.starts_with(&start)
}

pub(crate) fn meanings<'a>(figures: impl IntoIterator<Item = &'a Figure>) -> Json {
    figures.into_iter().map(|figure| (figure.name, figure.meaning)).collect()
}

/// The page of a folder that has just been written.
pub(crate) fn page_of(folder: &Path, figures: &[Figure]) -> Result<String, Error> {
    Ok(chainsim_report::page(&[chainsim_report::read(folder)?], &meanings(figures)))
}

/// What a sweep or a search was asked for. It has at least one point.
pub(crate) fn about(points: &[&Study], command: Option<Vec<String>>, interrupted: bool) -> Json {
    let mut sums = HashMap::new();
    let mut settings = |study: &Study| {
        let scenario = scenario_yaml(study, |path| {
            let sum = sums.entry(path.to_owned()).or_insert_with(|| Checksum::of_file(path).ok());
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            sum.map_or(name.to_string(), |sum| format!("{name}#{sum}")).into()
        });
        settings_of(&scenario, &Place::file(Path::new(REPORT))).unwrap_or_default().0
    };
    let (study, first) = (points[0], settings(points[0]));
    let case = |point: &&Study| {
        let own = settings(point);
        let paths =
            first.keys().chain(own.keys()).filter(|path| first.get(*path) != own.get(*path));
        Json::from_iter(paths.map(|path| (path.clone(), json!(own.get(path)))))
    };
    let cases = (points.len() <= MAX_CASES).then(|| Vec::from_iter(points.iter().map(case)));
    json!({
        "format": FORMAT,
        "protocol": study.protocol,
        "scenario": scenario_yaml(study, |path| path.file_name().unwrap_or_default().into()),
        "command": command.map(|words| shell_words::join(words.iter().map(|word| without_folders(word, 1)))),
        "interrupted": interrupted,
        "settings": first,
        "cases": cases,
    })
}

/// Writes the report of a sweep or a search into its folder.
pub(crate) fn add_to(folder: &Path, study: &Study) -> Result<(), Error> {
    let file = folder.join(REPORT);
    match file.exists() && !is_report(&file) {
        true => Err(no_report(&file)),
        false => replace_file(&file, page_of(folder, &study.figures)?),
    }
}
