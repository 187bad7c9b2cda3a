//! From text to typed, checked settings.
//!
//! A file is parsed to a [`Value`] that keeps positions. Overrides and variables act on that
//! tree, and only then is it converted to types, so every [`Error`] can name a file and a line.
//!
//! This crate is a part of `chainsim`. Only what that re-exports stays the same between releases.

mod catalog;
mod convert;
mod distribution;
mod error;
mod file;
mod limit;
mod path;
mod share;
mod shorthand;
mod table;
mod units;
mod value;
mod vars;

pub use catalog::Catalog;
pub use distribution::Distribution;
pub use error::{Error, Place, Result, closest, unknown};
pub use file::{InputFile, ending, read_text};
pub use limit::TimeLimit;
pub use shorthand::Shorthand;
pub use table::{DateOrder, Row, Table};
pub use units::{
    Amount, Bandwidth, Bytes, Duration, Fraction, HashRate, Hashes, Quantity, Rate, in_base_unit,
};
pub use value::{Entry, Value, same_key};
pub use vars::{substitute_vars, vars_used};
