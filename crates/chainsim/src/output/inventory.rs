//! `files.json`: which files of a folder chainsim wrote, and what they held.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path};

use chainsim_report::INVENTORY;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::replace_file;
use crate::Error;
use crate::output::page::{REPORT, is_report};
use crate::summary::FORMAT;
use chainsim_report::Checksum;

/// Who wrote what now stands under a name.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Author {
    Nobody,
    Chainsim,
    /// chainsim did, and someone has changed it since.
    Editor,
    Stranger,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Inventory {
    format: u32,
    pub(super) files: BTreeMap<String, Checksum>,
}

impl Default for Inventory {
    fn default() -> Self {
        Self { format: FORMAT, files: BTreeMap::new() }
    }
}

fn json_has(path: &Path, key: &str) -> bool {
    let found = fs::read(path).ok().and_then(|bytes| serde_json::from_slice::<Json>(&bytes).ok());
    found.is_some_and(|found| found["format"].is_u64() && found.get(key).is_some())
}

impl Inventory {
    /// Results of format 1 may have none, and it is then made from those of `names` that look
    /// like theirs.
    pub(crate) fn read(folder: &Path, names: &[&str]) -> Result<Self, Error> {
        let path = folder.join(INVENTORY);
        let Ok(bytes) = fs::read(&path) else {
            let own = names.iter().filter(|name| looks_like_ours(folder, name));
            let sums = own.filter_map(|&name| {
                Some((name.into(), Checksum::of_file(&folder.join(name)).ok()?))
            });
            return Ok(Self { files: sums.collect(), ..Self::default() });
        };
        let is_inside = |name: &String| {
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
        };
        let found = serde_json::from_slice::<Self>(&bytes).ok();
        found
            .filter(|found| found.format == FORMAT && found.files.keys().all(is_inside))
            .ok_or_else(|| {
                Error::input(format!(
                    "{} is not a list that this release of chainsim wrote; choose another folder",
                    path.display()
                ))
            })
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<(), Error> {
        replace_file(&folder.join(INVENTORY), format!("{:#}\n", serde_json::json!(self)))
    }

    pub(crate) fn author(&self, folder: &Path, name: &str) -> Author {
        let path = folder.join(name);
        match self.files.get(name) {
            _ if path.symlink_metadata().is_err() => Author::Nobody,
            // `chainsim report` draws it anew, so it is known by its opening.
            _ if name == REPORT && is_report(&path) => Author::Chainsim,
            Some(&sum) if Checksum::of_file(&path).ok() == Some(sum) => Author::Chainsim,
            Some(_) => Author::Editor,
            None => Author::Stranger,
        }
    }
}

fn looks_like_ours(folder: &Path, name: &str) -> bool {
    let starts_with = |openings: &[&str]| {
        let mut start = Vec::new();
        File::open(folder.join(name)).and_then(|file| file.take(16).read_to_end(&mut start)).ok();
        openings.iter().any(|opening| start.starts_with(opening.as_bytes()))
    };
    let is_of_run = || json_has(&folder.join("summary.json"), "metrics");
    match name {
        "about.json" => json_has(&folder.join(name), "scenario"),
        "threshold.json" => json_has(&folder.join(name), "tried"),
        REPORT => false,
        _ if json_has(&folder.join("sweep.json"), "points") => name.ends_with(".csv"),
        "scenario.yaml" => starts_with(&["format: 1\n"]) && is_of_run(),
        _ if name.ends_with(".csv") => starts_with(&["run,", "axis,", "delay,"]) && is_of_run(),
        _ => is_of_run(),
    }
}
