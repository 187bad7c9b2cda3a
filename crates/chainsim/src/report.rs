//! The report of saved results.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use chainsim_engine::Time;
use chainsim_model::Focus;
use serde_json::{Value as Json, json};

use crate::output::page::{is_report, meanings, no_report};
use crate::output::{replace_file, scene_json};
use crate::{Error, Registry, Scenario, Study, execute};

/// As many as there are colours that all readers can tell apart.
const MAX_FOLDERS: usize = 8;

/// One HTML page about the saved results of a study, a sweep or a threshold, or about several.
pub struct Report<'a> {
    paths: Vec<PathBuf>,
    folders: Vec<Json>,
    registry: &'a Registry,
}

impl<'a> Report<'a> {
    /// Reads one results folder, or up to eight to compare.
    pub fn open(
        folders: impl IntoIterator<Item = impl Into<PathBuf>>,
        registry: &'a Registry,
    ) -> Result<Self, Error> {
        let paths: Vec<PathBuf> = folders.into_iter().map(Into::into).collect();
        if !(1..=MAX_FOLDERS).contains(&paths.len()) {
            return Err(Error::input(format!("a report takes from 1 to {MAX_FOLDERS} folders")));
        }
        let mut folders =
            paths.iter().map(|path| chainsim_report::read(path)).collect::<Result<Vec<_>, _>>()?;
        if paths.len() > 1 {
            let axes = |folder: &Json| -> Json {
                let axes = folder["axes"].as_array().into_iter().flatten();
                json!(BTreeSet::from_iter(axes.filter_map(|axis| axis["name"].as_str())))
            };
            let shape = |folder: &Json| (folder["kind"].clone(), axes(folder));
            let is_odd = |folder: &Json| {
                shape(folder) != shape(&folders[0]) || folder["kind"] == "threshold"
            };
            if let Some(odd) = folders.iter().position(is_odd) {
                return Err(Error::input(format!(
                    "{} cannot be compared with the others; give folders of `run`, or of sweeps over the same settings",
                    paths[odd].display()
                )));
            }
            for (folder, name) in folders.iter_mut().zip(names(&paths)) {
                // A comparison draws neither.
                (folder["scene"], folder["blocks"]) = (Json::Null, Json::Null);
                folder["name"] = name.into();
            }
        }
        Ok(Self { paths, folders, registry })
    }

    /// Makes a run again from the saved scenario, to show another part of it: another run, another
    /// window of the replay, or the messages of another height. The folder stays as it is.
    pub fn look_at(
        mut self,
        run: Option<u32>,
        window: Option<(Time, Time)>,
        height: Option<u64>,
    ) -> Result<Self, Error> {
        let ([path], Some(saved)) = (&self.paths[..], self.folders[0].get("scene")) else {
            return Err(Error::input("only the report of one folder of `run` has a replay"));
        };
        let study =
            Study::with_registry(&Scenario::load(path.join("scenario.yaml"))?, self.registry)?;
        let saved_run = saved["run"].as_u64().unwrap_or(0) as u32;
        let (run, runs) = (run.unwrap_or(saved_run), study.driver.plan.runs);
        if run >= runs {
            return Err(Error::input(format!(
                "there is no run {run}; they count from 0 to {}",
                runs - 1
            )));
        } else if height.is_some() && saved["height"].is_null() {
            return Err(Error::input(format!(
                "`{}` has no sequence chart of a height",
                study.protocol
            )));
        }
        let mut focus = Focus::default();
        (focus.from, focus.to) = window.unwrap_or((focus.from, focus.to));
        focus.height = height;
        let is_same_run = run == saved_run;
        let mut made = execute::scene(&study, run, focus, is_same_run && window.is_some())?;
        match window {
            Some(_) => made.trouble = None,
            None => execute::turn_replay_to_trouble(&study, run, &mut made)?,
        }
        let mut scene = scene_json(run, &made, study.model.environment().roster());
        if is_same_run {
            let kept = &["marks", "chance_marks", "height", "sequence", "line_every"]
                [..if height.is_some() { 2 } else { 5 }];
            kept.iter()
                .filter(|&&key| !saved[key].is_null())
                .for_each(|&key| scene[key] = saved[key].clone());
            for (id, node) in saved["nodes"].as_object().into_iter().flatten() {
                scene["nodes"][id] = node.clone();
            }
        } else {
            self.folders[0]["blocks"] = chainsim_report::read_blocks(path, run)?;
        }
        self.folders[0]["scene"] = scene;
        Ok(self)
    }

    /// The page, which needs no other file and no network.
    pub fn to_html(&self) -> String {
        let is_used = |name: &str| self.folders.iter().any(|folder| folder["protocol"] == name);
        let families = self.registry.families().map(|family| family.outline());
        let figures =
            families.filter(|family| is_used(family.name)).flat_map(|family| family.figures);
        chainsim_report::page(&self.folders, &meanings(Vec::from_iter(figures).iter()))
    }

    /// Writes the page. It replaces an earlier report, but no other file.
    pub fn save(&self, file: impl AsRef<Path>) -> Result<(), Error> {
        let file = file.as_ref();
        if file.is_file() && !is_report(file) {
            return Err(no_report(file));
        }
        std::fs::create_dir_all(file.parent().unwrap_or(file)).map_err(Error::writing(file))?;
        replace_file(file, self.to_html())
    }
}

/// Each folder's own name or, if two share one, the paths from where they part.
fn names(paths: &[PathBuf]) -> Vec<String> {
    let own: indexmap::IndexSet<_> = paths.iter().filter_map(|path| path.file_name()).collect();
    match own.len() == paths.len() {
        true => own.iter().map(|name| name.to_string_lossy().into_owned()).collect(),
        false => {
            let is_shared = |part: &usize| {
                paths.iter().all(|path| path.iter().nth(*part) == paths[0].iter().nth(*part))
            };
            let shared =
                (0..paths[0].iter().count().saturating_sub(1)).take_while(is_shared).count();
            let own = |path: &PathBuf| {
                path.iter().skip(shared).collect::<PathBuf>().to_string_lossy().into_owned()
            };
            paths.iter().map(own).collect()
        }
    }
}
