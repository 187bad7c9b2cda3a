//! What a study is made of, whatever its protocol.
//!
//! The nodes' names, the stop, the timeline, windows, figures, tables and events. The [`Driver`]
//! takes a [`Run`] to its stop. `dyn` ends there; inside a run, everything is generic.
//!
//! This crate is a part of `chainsim`. Only what that re-exports stays the same between releases.

mod about;
mod assignment;
mod backlog;
mod common;
mod conditions;
mod drift;
mod driver;
mod events;
mod faults;
mod figures;
mod finality;
mod group;
mod histogram;
mod membership;
mod moment;
mod node_list;
mod nodes;
mod one_or_more;
mod outline;
mod periods;
mod plan;
mod position;
mod roster;
mod run;
mod scale;
mod scene;
mod selector;
mod series_file;
mod stakes;
mod tables;
mod timeline;
mod trace;
mod turns;
mod window;

pub use about::About;
pub use assignment::Assignment;
pub use backlog::{Backlog, Load};
pub use common::{COMMON_FIGURES, CommonTally, Made};
pub use conditions::{Conditions, LEAST_PERIOD, MAX_RATE};
pub use drift::Drift;
pub use driver::{Driver, Journey, StopReason};
pub use events::{AnyObserver, Event, EventType, Events, Observer};
pub use faults::Fault;
pub use figures::{Figure, Figures, Finding, Measurements, Sum, gini, ratio};
pub use finality::{Confirmations, USUAL_CONFIRMATIONS};
pub use group::{Group, MAX_NODES, NodeGroup, Weight};
pub use histogram::{Delays, Histogram};
pub use membership::{Joiner, Membership};
pub use node_list::weight_column;
pub use nodes::Nodes;
pub use outline::{Outline, Sections};
pub use periods::Periods;
pub use plan::{Plan, Stop};
pub use position::Position;
pub use roster::{Label, Name, Roster};
pub use run::{Goal, Input, PendingMessage, Progress, Run, RunSetup};
pub use scale::Scale;
pub use scene::{DagCell, Focus, Mark, Marks, Replay, Scene, Step, Trouble};
pub use selector::Selector;
pub use stakes::whole_stakes;
pub use tables::{Cell, TableLayout, TableWriter};
pub use trace::{Encoding, Trace};
pub use turns::Turns;
pub use window::Axis;
