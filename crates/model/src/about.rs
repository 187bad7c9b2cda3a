//! What a scenario says of itself, for the first screen of its report.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Outline, Plan, Roster};

/// What the report opens with. It changes no result.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct About {
    /// The heading.
    title: Option<String>,
    /// What the scenario is for, in a sentence.
    purpose: Option<String>,
    /// The figures that it is about. One of a window or of a node is written `NAME/FIGURE`.
    figures: Option<Vec<String>>,
}

impl About {
    /// A note for each figure that no run of the family can have.
    pub fn notices(&self, family: &Outline, plan: &Plan, roster: &Roster) -> Vec<String> {
        let notice = |path: &String| {
            let (part, name) =
                path.rsplit_once('/').map_or((None, &**path), |(part, name)| (Some(part), name));
            let is_part = |part: &&str| {
                plan.window_names().any(|window| window == *part)
                    || roster.names().iter().any(|node| &**node == *part)
            };
            let why = match part.filter(|part| !is_part(part)) {
                Some(part) => format!("there is no window or node `{part}`"),
                None if family.figures.iter().any(|figure| figure.name == name) => return None,
                None => format!("`{}` has no such figure", family.name),
            };
            Some(format!("note: `{path}` in `about.figures` has no effect, as {why}"))
        };
        self.figures.iter().flatten().filter_map(notice).collect()
    }
}
