//! A scenario as written, before it is checked.

use std::collections::BTreeSet;
use std::path::Path;

use chainsim_settings::{Place, Value, closest, same_key, substitute_vars, vars_used};

use crate::{Error, PRESETS, Preset};

/// What to simulate. [`Study::new`](crate::Study::new) checks it.
#[derive(Clone, Debug)]
pub struct Scenario {
    tree: Value,
    /// Those used at any time, so that overriding a variable's only use is no error.
    vars_used: BTreeSet<String>,
    /// The arguments that would give this scenario; none if it came from no file or preset.
    arguments: Option<Vec<String>>,
}

impl Scenario {
    /// Reads a YAML or JSON file or, if there is no such file, the preset of that name.
    pub fn load(path_or_preset: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path_or_preset.as_ref();
        Ok(Self { arguments: Some(vec![path.to_string_lossy().into_owned()]), ..Self::read(path)? })
    }

    fn read(path: &Path) -> Result<Self, Error> {
        let name = path.to_string_lossy();
        if let Ok(preset) = Preset::find(&name)
            && !path.is_file()
        {
            return Self::from_text(preset.text, &format!("preset {}", preset.name));
        }
        if !path.exists() {
            let hint = closest(&name, PRESETS.iter().map(|preset| preset.name)).map_or_else(
                || "`chainsim presets` lists the presets".to_owned(),
                |preset| format!("did you mean the preset `{preset}`?"),
            );
            return Err(Error::input(format!("there is no file or preset `{name}`; {hint}")));
        }
        let tree = Value::read(path)?;
        if tree.get("set_up").is_none() || tree.get("intervals").is_none() {
            return Self::from_tree(tree);
        }
        // A scenario file of SymBChainSim holds conditions, and leaves the protocol to defaults.
        let mut wrapper =
            Value::from_yaml("protocol: {bft: {}}", &Place::file(path))?.without_positions();
        wrapper.set(
            "conditions.file",
            Value::scalar(
                std::path::absolute(path).unwrap_or(path.into()).to_string_lossy(),
                tree.place().clone(),
            ),
        )?;
        Self::from_tree(wrapper)
    }

    /// Parses YAML or JSON, which errors call `name`. Paths in it are relative to the working
    /// folder.
    pub fn from_text(text: &str, name: &str) -> Result<Self, Error> {
        Self::from_tree(Value::from_yaml(text, &Place::text(name))?)
    }

    /// A scenario from a tree of settings.
    #[doc(hidden)]
    pub fn from_tree(tree: Value) -> Result<Self, Error> {
        if tree.entries().is_none() {
            let fix = "it needs the keys `stop`, `nodes` and `protocol`";
            return Err(tree.error(format!("this is not a scenario; {fix}")).into());
        }
        let mut scenario = Self { tree, vars_used: BTreeSet::new(), arguments: None };
        vars_used(&scenario.tree, &mut scenario.vars_used);
        Ok(scenario)
    }

    /// Overrides the setting at a dotted path with a YAML value, such as `10s` or `{blocks: 5}`.
    pub fn set(&mut self, path: &str, value: &str) -> Result<(), Error> {
        self.set_value(path, self.parse_value(value, format!("--set {path}={value}"))?)?;
        self.arguments
            .iter_mut()
            .for_each(|words| words.extend(["--set".into(), format!("{path}={value}")]));
        Ok(())
    }

    /// The words of a command that takes this scenario.
    pub(crate) fn command(&self, name: &str) -> Option<Vec<String>> {
        Some([&["chainsim".into(), name.into()], &self.arguments.as_ref()?[..]].concat())
    }

    /// A typed value, which errors call `label`.
    pub(crate) fn parse_value(&self, text: &str, label: String) -> Result<Value, Error> {
        let mut holder = Value::map(Vec::new(), self.tree.place().clone());
        holder.set_text("value", text, label)?;
        Ok(holder.remove("value").unwrap_or(holder))
    }

    pub(crate) fn set_value(&mut self, path: &str, value: Value) -> Result<(), Error> {
        // Reaching into a count or a file would replace all those nodes in silence.
        if path.split_once('.').is_some_and(|(section, _)| same_key(section, "nodes"))
            && let Some(nodes) = self.tree.get("nodes").and_then(Value::text)
        {
            let cause = format!("`nodes` is `{nodes}`, not named groups; set it as a whole");
            return Err(value.error(cause).into());
        }
        self.tree.set(path, value)?;
        vars_used(&self.tree, &mut self.vars_used);
        Ok(())
    }

    pub(crate) fn sweep(&self) -> Option<&Value> {
        self.tree.get("sweep").filter(|section| !section.is_null())
    }

    /// The tree with its variables put in.
    pub(crate) fn expand(&self) -> Result<Value, Error> {
        let mut tree = self.tree.clone();
        tree.remove("sweep");
        substitute_vars(&mut tree, &self.vars_used)?;
        Ok(tree)
    }
}
