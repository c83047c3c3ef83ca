//! Rows that we hold, for the engine or for servers.

use super::experiment::Experiment;
use super::order::Order;
use crate::engine::rows::Rows;
use crate::engine::toggle::Toggle;

pub const DEFAULT_SEED: u64 = 1;

#[derive(Clone)]
pub struct Dataset {
    pub name: String,
    pub experiment: Experiment,
    pub rows: Rows,
    /// `None` for the order of the user's file.
    pub order: Option<Order>,
    pub seed: u64,
    pub probes: Vec<Toggle>,
    /// What the reader of the rows wants the user to know.
    pub notes: Vec<String>,
}

/// What the command line changes about a workload.
#[derive(Debug, Clone, Copy, Default, serde::Serialize)]
pub struct Overrides {
    pub rows: Option<usize>,
    pub order: Option<Order>,
    pub seed: Option<u64>,
}

impl Dataset {
    /// What is measured, as SQL on the table `t(v)`.
    pub fn statement(&self) -> String {
        self.experiment.statement()
    }
}
