//! Which workload a run builds. Its file is read and checked, but no rows are made yet.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::engine::opclass::QUAD_POINT_OPS;
use crate::error::{Result, bad_input};
use crate::workload::script::Script;
use crate::workload::{Experiment, Overrides, Recipe, Workload, builtin, data, value_type_named};

#[derive(Debug, Clone, Serialize)]
pub enum WorkloadSpec {
    Recipe(Recipe),
    Data {
        path: PathBuf,
        selection: data::Selection,
        experiment: Experiment,
    },
    Script(Script),
    /// An index on a running server, by name.
    LikeIndex(String),
}

impl WorkloadSpec {
    /// A built-in workload's name, or a `.toml` or `.sql` file.
    pub fn named(argument: &str) -> Result<WorkloadSpec> {
        let path = Path::new(argument);
        let extension = path
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        match extension.as_str() {
            "toml" => Recipe::open(path).map(WorkloadSpec::Recipe),
            "sql" => Script::open(path).map(WorkloadSpec::Script),
            _ => match builtin::named(argument) {
                Err(_) if path.is_file() => Err(bad_input!(
                    "{argument}: a workload file ends in .toml or .sql; \
                     for a file of rows use --data"
                )),
                found => found.map(WorkloadSpec::Recipe),
            },
        }
    }

    pub fn of_data(
        path: &Path,
        type_name: &str,
        opclass: Option<&str>,
        columns: &[String],
        format: Option<data::Format>,
    ) -> Result<WorkloadSpec> {
        let value_type = value_type_named(type_name)?;
        let experiment = Experiment::for_type(value_type, opclass)?;
        let refuses_nan = match &experiment {
            Experiment::Spgist(index) => index.class.name == QUAD_POINT_OPS.name,
            _ => false,
        };
        let selection = data::Selection {
            columns: columns.to_vec(),
            value_type,
            format,
            refuses_nan,
        };
        Ok(WorkloadSpec::Data {
            path: path.to_path_buf(),
            selection,
            experiment,
        })
    }

    /// For the name of a run's folder.
    pub fn short_name(&self) -> &str {
        match self {
            WorkloadSpec::Recipe(recipe) => &recipe.name,
            WorkloadSpec::Data { .. } => "data",
            WorkloadSpec::Script(script) => &script.name,
            WorkloadSpec::LikeIndex(name) => name,
        }
    }

    pub fn reads_standard_input(&self) -> bool {
        matches!(self, WorkloadSpec::Data { path, .. } if path.as_os_str() == "-")
    }

    /// Makes or reads the rows.
    pub fn load(&self, overrides: Overrides) -> Result<Workload> {
        let Overrides { rows, order, seed } = overrides;
        match self {
            WorkloadSpec::Recipe(recipe) => recipe.table(overrides).map(Workload::Table),
            WorkloadSpec::Data {
                path,
                selection,
                experiment,
            } => data::table(path, selection, experiment.clone(), overrides).map(Workload::Table),
            _ if rows.is_some() || order.is_some() || seed.is_some() => Err(bad_input!(
                "--rows, --order and --seed cannot change the rows of a .sql workload \
                 or of --like-index"
            )),
            WorkloadSpec::Script(script) => Ok(Workload::Script(script.clone())),
            WorkloadSpec::LikeIndex(name) => Ok(Workload::LikeIndex(name.clone())),
        }
    }
}
