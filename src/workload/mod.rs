//! What to build: TOML, SQL and data files become rows and an index definition.
//! Uses the engine's value types; starts nothing.

pub mod builtin;
pub mod data;
mod file;
mod generate;
mod order;
pub mod script;
pub mod sql;

use std::path::Path;

pub use file::{Experiment, Recipe, value_type_named};
pub use order::{Order, arrange};
use script::Script;

use crate::engine::rows::Rows;
use crate::engine::toggle::Toggle;
use crate::error::{Result, bad_input};
use crate::os::machine::require_memory;
use crate::{limits, text, units};

pub const DEFAULT_SEED: u64 = 1;

pub enum Workload {
    Table(Dataset),
    Script(Script),
    /// An index on a running server, by name.
    LikeIndex(String),
}

/// Rows that we hold, for the engine or for servers.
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

/// A workload argument, read and checked but with no rows made yet.
pub enum Source {
    Recipe(Recipe),
    Script(Script),
}

impl Source {
    pub fn open(argument: &str) -> Result<Source> {
        let path = Path::new(argument);
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        match path
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase()
            .as_str()
        {
            "toml" => {
                Recipe::parse(&text::read(path, limits::TOML_BYTES)?, &stem).map(Source::Recipe)
            }
            "sql" => {
                Script::parse(&text::read(path, limits::SQL_BYTES)?, &stem).map(Source::Script)
            }
            _ => match builtin::named(argument) {
                Err(_) if path.is_file() => Err(bad_input!(
                    "{argument}: a workload file ends in .toml or .sql; for a file of rows use --data"
                )),
                found => found.map(Source::Recipe),
            },
        }
    }
}

impl Dataset {
    /// What is measured, as SQL on the table `t(v)`.
    pub fn statement(&self) -> String {
        let index = |method: &str, opclass: Option<&str>, fillfactor: Option<u8>| {
            let opclass = opclass.map_or(String::new(), |opclass| {
                format!(" {}", sql::identifier(opclass))
            });
            let options = fillfactor.map_or(String::new(), |fillfactor| {
                format!(" WITH (fillfactor = {fillfactor})")
            });
            format!(
                "CREATE INDEX t_idx ON t USING {} (v{opclass}){options}",
                sql::identifier(method)
            )
        };
        match &self.experiment {
            Experiment::Spgist(definition) => index(
                "spgist",
                Some(definition.class.name),
                Some(definition.fillfactor),
            ),
            Experiment::CountScan => "SELECT count(*) FROM t".into(),
            Experiment::BtreeConcurrently { .. } => {
                "CREATE INDEX CONCURRENTLY t_idx ON t USING btree (v)".into()
            }
            Experiment::OnServers {
                method,
                opclass,
                fillfactor,
            } => index(method, opclass.as_deref(), *fillfactor),
        }
    }
}

impl Recipe {
    pub fn table(&self, overrides: Overrides) -> Result<Dataset> {
        let count = overrides.rows.unwrap_or(self.rows);
        let (order, seed) = (
            overrides.order.unwrap_or(self.order),
            overrides.seed.unwrap_or(self.seed),
        );
        // The rows, their rearranged copy and the keys that sort them.
        require_memory(
            count as u64 * 128,
            &format!("making {}", units::plural(count, "row")),
            "lower --rows",
        )?;
        let rows = generate::rows(&self.values, self.value_type, count, seed)
            .map_err(|error| error.at(&self.name))?;
        Ok(Dataset {
            name: self.name.clone(),
            experiment: self.experiment.clone(),
            rows: arrange(rows, order, seed),
            order: Some(order),
            seed,
            probes: self.probes.clone(),
            notes: Vec::new(),
        })
    }
}
