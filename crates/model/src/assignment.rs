//! One change that the timeline makes.

use chainsim_settings::{Error, Result, Value};
use serde::de::DeserializeOwned;

/// A new value for a setting that may change during a run.
#[derive(Clone, Debug)]
pub struct Assignment {
    /// Which of the family's changeable paths it is.
    pub pattern: &'static str,
    /// What stands for the pattern's `*`, if it has one.
    pub name: String,
    /// The whole new value at that path.
    pub value: Value,
}

impl Assignment {
    /// The dotted path.
    pub fn path(&self) -> String {
        self.pattern.replace('*', &self.name)
    }

    /// The new value as a type.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        self.value.parse().map_err(|error| error.under(&self.path()))
    }

    /// An error about this change.
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        self.value.error(message).under(&self.path())
    }
}
