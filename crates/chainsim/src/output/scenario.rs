//! The resolved scenario, as YAML.

use std::path::{Path, PathBuf};

use chainsim_settings::InputFile;
use indexmap::IndexMap;
use serde_json::Value as Json;

use crate::Study;

pub(super) const INPUTS: &str = "inputs";

/// The scenario as it reads beside copies of its input files, and where each copy goes.
pub(crate) fn portable_scenario(study: &Study) -> (String, IndexMap<PathBuf, PathBuf>) {
    let mut inputs = IndexMap::new();
    (scenario_yaml(study, |path| copy_name(&mut inputs, path)), inputs)
}

/// Where the copy of an input goes. It keeps its name, unless another input has that name.
fn copy_name(inputs: &mut IndexMap<PathBuf, PathBuf>, original: &Path) -> PathBuf {
    let name = original.file_name().unwrap_or_default().to_string_lossy();
    let prefixes = std::iter::once(String::new()).chain((2..).map(|n| format!("{n}-")));
    let mut names = prefixes.map(|prefix| PathBuf::from(format!("{INPUTS}/{prefix}{name}")));
    let free = names.find(|copy| inputs.values().all(|taken| taken != copy)).unwrap_or_default();
    inputs.entry(original.to_owned()).or_insert(free).clone()
}

/// `relocate` gives the path to write for each input file.
pub(crate) fn scenario_yaml(study: &Study, mut relocate: impl FnMut(&Path) -> PathBuf) -> String {
    let mut scenario = study.driver.plan.resolve(study.model.environment().sections());
    tidy(&mut scenario, &mut relocate, false);
    serde_saphyr::to_string(&scenario).expect("settings are plain data")
}

/// Writes paths plainly, and leaves out what is unset. In a timeline's `set`, null clears a
/// setting, so there it stays.
fn tidy(value: &mut Json, relocate: &mut impl FnMut(&Path) -> PathBuf, keep_null: bool) {
    if let Some(path) = value.get(InputFile::MARK).and_then(Json::as_str) {
        *value = relocate(Path::new(path)).to_string_lossy().into();
    }
    match value {
        Json::Array(items) => items.iter_mut().for_each(|item| tidy(item, relocate, keep_null)),
        Json::Object(fields) => fields.retain(|key, field| {
            tidy(field, relocate, keep_null || key == "set");
            keep_null || !field.is_null()
        }),
        _ => {}
    }
}

impl Study {
    /// The scenario with its defaults filled in, as YAML that can be run again.
    pub fn resolved(&self) -> String {
        scenario_yaml(self, |path| std::path::absolute(path).unwrap_or(path.to_owned()))
    }
}
