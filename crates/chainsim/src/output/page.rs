//! The report that lies in a results folder.

use crate::output::{replace_file, scenario_yaml, without_folders};
use crate::summary::FORMAT;
use crate::{Error, Study};
use chainsim_model::Figure;
use serde_json::{Value as Json, json};
use std::io::Read;
use std::path::Path;

pub(crate) const REPORT: &str = "report.html";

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

/// What a sweep or a search was asked for. `study` is its first point.
pub(crate) fn about(study: &Study, command: Option<Vec<String>>, interrupted: bool) -> Json {
    json!({
        "format": FORMAT,
        "protocol": study.protocol,
        "scenario": scenario_yaml(study, |path| path.file_name().unwrap_or_default().into()),
        "command": command.map(|words| shell_words::join(words.iter().map(|word| without_folders(word, 1)))),
        "interrupted": interrupted,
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
