//! A checked scenario.

use chainsim_node::Environment;

use crate::parameters::{LoadChange, Parameters};

pub(crate) struct LeiosModel {
    /// It has a workload if the load is given as `transactions`.
    pub(crate) environment: Environment,
    pub(crate) parameters: Parameters,
    /// By assignment of the timeline: what it does to the load of Leios's own keys.
    pub(crate) changes: Vec<Option<LoadChange>>,
}
