//! What to build: TOML, SQL and data files become rows and an index definition.
//! Uses the engine's value types; starts nothing.

pub mod builtin;
pub mod client_encoding;
pub mod data;
mod dataset;
pub mod dump;
mod experiment;
mod generate;
mod order;
pub mod queries;
mod recipe;
pub mod script;
pub mod sql;
pub mod writes;

use std::sync::Arc;

pub use dataset::{DEFAULT_SEED, Dataset, Overrides};
pub use experiment::Experiment;
pub use order::{Order, arrange};
pub use recipe::{Recipe, value_type_named};
use script::Script;

pub enum Workload {
    Table(Box<Dataset>),
    Script(Arc<Script>),
    /// The name of an index or a table on the server of `--from`.
    Imported(String),
}
