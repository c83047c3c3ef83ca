//! What to build: TOML, SQL and data files become rows and an index definition.
//! Uses the engine's value types; starts nothing.

pub mod builtin;
mod client_encoding;
pub mod data;
mod dataset;
mod experiment;
mod generate;
mod order;
mod recipe;
pub mod script;
pub mod sql;

use std::path::Path;

pub use dataset::{DEFAULT_SEED, Dataset, Overrides};
pub use experiment::Experiment;
pub use order::{Order, arrange};
pub use recipe::{Recipe, value_type_named};
use script::Script;

use crate::error::{Result, bad_input};

pub enum Workload {
    Table(Dataset),
    Script(Script),
    /// An index on a running server, by name.
    LikeIndex(String),
}

/// A workload argument, read and checked but with no rows made yet.
pub enum Source {
    Recipe(Recipe),
    Script(Script),
}

impl Source {
    pub fn open(argument: &str) -> Result<Source> {
        let path = Path::new(argument);
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("toml") => Recipe::open(path).map(Source::Recipe),
            Some("sql") => Script::open(path).map(Source::Script),
            _ => match builtin::named(argument) {
                Err(_) if path.is_file() => Err(bad_input!(
                    "{argument}: a workload file ends in .toml or .sql; \
                     for a file of rows use --data"
                )),
                found => found.map(Source::Recipe),
            },
        }
    }
}
