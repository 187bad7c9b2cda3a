//! The resolved scenario, as YAML.

use std::path::{Path, PathBuf};

use chainsim_settings::InputFile;
use serde_json::Value as Json;

use crate::Study;

/// `relocate` gives the path to write for each input file.
pub(crate) fn scenario_yaml(study: &Study, mut relocate: impl FnMut(&Path) -> PathBuf) -> String {
    let mut scenario = study.driver.plan.resolve(study.model.settings());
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
