//! `sweep.json`: what the runs in a folder are runs of, and which build made them.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{Parcel, Sweep};
use crate::Error;
use crate::output::replace_file;
use crate::summary::FORMAT;

pub(crate) const MANIFEST: &str = "sweep.json";

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    format: u32,
    pub(super) version: String,
    /// Empty if the release that wrote it did not tell its builds apart.
    #[serde(default)]
    build: String,
    axes: Vec<String>,
    /// Each point's labels, and a digest of its settings and input files.
    points: Vec<(Vec<String>, String)>,
}

impl Manifest {
    pub(super) fn of(sweep: &Sweep) -> Result<Self, Error> {
        let digest = |study| Ok::<_, Error>(Parcel::of(study)?.digest());
        let points =
            sweep.grid.points.iter().map(|point| Ok((point.labels.clone(), digest(&point.study)?)));
        Ok(Self {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            build: sweep.build.clone(),
            axes: sweep.grid.axes.clone(),
            points: points.collect::<Result<_, Error>>()?,
        })
    }

    pub(super) fn write(&self, folder: &Path) -> Result<(), Error> {
        replace_file(&folder.join(MANIFEST), format!("{:#}\n", json!(self)))
    }

    /// Refuses a folder of another sweep, and returns its manifest if another build wrote it. That
    /// may spell out the same scenario in other words, so its digests prove nothing.
    pub(super) fn other_build_in(&self, folder: &Path) -> Result<Option<Self>, Error> {
        let refuse = |problem: String| Error::input(format!("{} {problem}", folder.display()));
        let unreadable = |cause: String| refuse(format!("has no readable {MANIFEST}: {cause}"));
        let text = fs::read(folder.join(MANIFEST)).map_err(|e| unreadable(e.to_string()))?;
        let found: Json = serde_json::from_slice(&text).map_err(|e| unreadable(e.to_string()))?;
        if found["format"].as_u64().is_some_and(|format| format > FORMAT.into()) {
            return Err(refuse(format!(
                "has the newer format {}; update chainsim",
                found["format"]
            )));
        }
        let found: Self = serde_json::from_value(found).map_err(|e| unreadable(e.to_string()))?;
        let labels = |all: &Self| Vec::from_iter(all.points.iter().map(|point| point.0.clone()));
        let is_same_build = (&found.version, &found.build) == (&self.version, &self.build);
        if found == *self {
            Ok(None)
        } else if !is_same_build && found.axes == self.axes && labels(&found) == labels(self) {
            Ok(Some(found))
        } else {
            Err(refuse(
                "holds a sweep of another scenario, seed or grid; choose another folder".into(),
            ))
        }
    }
}
