//! Which workload a run builds. Its file is read and checked, but no rows are made yet.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::indexes::IndexChoice;
use super::shape::{SHAPE_PREFIX, ShapeWorkload, TableShape};
use crate::engine::opclass::QUAD_POINT_OPS;
use crate::error::{Result, bad_input};
use crate::postgres::connect::Address;
use crate::postgres::import::Wanted;
use crate::text::Charset;
use crate::workload::dump::Packing;
use crate::workload::script::{Script, ScriptInputs};
use crate::workload::{Experiment, Overrides, Recipe, Workload, builtin, data, value_type_named};

#[derive(Debug, Clone, Serialize)]
pub enum WorkloadConfig {
    Recipe(Recipe),
    Data {
        path: PathBuf,
        charset: Charset,
        selection: data::Selection,
        experiment: Experiment,
    },
    /// Shared, since a dump is large and a sweep has many configs.
    Script(Arc<Script>),
    Shape(ShapeWorkload),
    /// A table that is read on one server, to be indexed on others.
    Imported {
        from: Address,
        wanted: Wanted,
    },
}

/// What other flags add to a workload.
#[derive(Debug, Clone, Default)]
pub struct WorkloadInputs {
    pub script: ScriptInputs,
}

impl WorkloadInputs {
    pub fn in_encoding(charset: Charset) -> WorkloadInputs {
        let mut inputs = WorkloadInputs::default();
        inputs.script.charset = charset;
        inputs
    }

    pub fn shaped(&self, shape: TableShape) -> ShapeWorkload {
        ShapeWorkload {
            shape,
            setup: self.script.setup.clone(),
            build: self.script.default_build.clone(),
        }
    }
}

impl WorkloadConfig {
    /// A built-in workload's name, a shape, or a `.toml` or `.sql` file.
    pub fn named(argument: &str, inputs: &WorkloadInputs) -> Result<WorkloadConfig> {
        if let Some(words) = argument.strip_prefix(SHAPE_PREFIX) {
            let shape = TableShape::parse(words).map_err(|error| error.at(argument))?;
            return Ok(WorkloadConfig::Shape(inputs.shaped(shape)));
        }
        let path = Path::new(argument);
        let extension = path
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        match extension.as_str() {
            _ if extension == "sql" || extension == "psql" || Packing::of(path).is_some() => Ok(
                WorkloadConfig::Script(Script::open(path, &inputs.script)?.into()),
            ),
            _ if inputs.script.setup.is_some() => {
                Err(bad_input!("--setup is for a shape or a .sql workload"))
            }
            "toml" => Recipe::open(path, inputs.script.charset).map(WorkloadConfig::Recipe),
            _ => match builtin::named(argument) {
                Err(_) if path.is_file() => Err(bad_input!(
                    "{argument}: a workload file ends in .toml or .sql, or is a dump; \
                     for a file of rows use --data"
                )),
                found => found.map(WorkloadConfig::Recipe),
            },
        }
    }

    /// `--from`, with `--like-index` or else with new `indexes`.
    pub fn imported(
        from: Address,
        like_index: Option<&str>,
        indexes: &[IndexChoice],
    ) -> Result<WorkloadConfig> {
        let wanted = match like_index {
            Some(name) => Wanted::Like(name.into()),
            None if indexes.is_empty() => {
                return Err(bad_input!(
                    "--from needs the index to build: --like-index NAME, or --index 'CREATE INDEX ...'"
                ));
            }
            None => Wanted::New(
                indexes
                    .iter()
                    .map(|index| index.statement.clone())
                    .collect(),
            ),
        };
        Ok(WorkloadConfig::Imported { from, wanted })
    }

    pub fn uses_variable(&self, name: &str) -> bool {
        matches!(self, WorkloadConfig::Script(script) if script.used_variables.contains(name))
    }

    pub fn has_own_rows(&self) -> bool {
        matches!(
            self,
            WorkloadConfig::Script(_) | WorkloadConfig::Imported { .. }
        )
    }

    pub fn of_data(
        path: &Path,
        charset: Charset,
        type_name: &str,
        opclass: Option<&str>,
        columns: &[String],
        format: Option<data::Format>,
    ) -> Result<WorkloadConfig> {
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
        Ok(WorkloadConfig::Data {
            path: path.to_path_buf(),
            charset,
            selection,
            experiment,
        })
    }

    /// For the name of a run's folder.
    pub fn short_name(&self) -> &str {
        match self {
            WorkloadConfig::Recipe(recipe) => &recipe.name,
            WorkloadConfig::Data { .. } => "data",
            WorkloadConfig::Script(script) => &script.name,
            WorkloadConfig::Shape(_) => "shape",
            WorkloadConfig::Imported { wanted, .. } => wanted.name(),
        }
    }

    pub fn reads_standard_input(&self) -> bool {
        matches!(self, WorkloadConfig::Data { path, .. } if path.as_os_str() == "-")
    }

    /// `None` unless it is SQL.
    pub fn script(&self) -> Result<Option<Arc<Script>>> {
        Ok(match self {
            WorkloadConfig::Script(script) => Some(script.clone()),
            WorkloadConfig::Shape(workload) => Some(workload.script()?.into()),
            _ => None,
        })
    }

    pub fn check_overrides(&self, Overrides { rows, order, seed }: Overrides) -> Result<()> {
        if self.has_own_rows() && (rows.is_some() || order.is_some() || seed.is_some()) {
            return Err(bad_input!(
                "--rows, --order and --seed cannot change the rows of a .sql workload \
                 or of --like-index or --from; a script gets --rows where it says :rows"
            ));
        }
        Ok(())
    }

    /// Makes or reads the rows.
    pub fn load(&self, overrides: Overrides) -> Result<Workload> {
        self.check_overrides(overrides)?;
        match self {
            WorkloadConfig::Recipe(recipe) => recipe
                .table(overrides)
                .map(|dataset| Workload::Table(dataset.into())),
            WorkloadConfig::Data {
                path,
                charset,
                selection,
                experiment,
            } => data::table(path, *charset, selection, experiment.clone(), overrides)
                .map(|dataset| Workload::Table(dataset.into())),
            WorkloadConfig::Script(script) => Ok(Workload::Script(script.clone())),
            WorkloadConfig::Shape(workload) => {
                let overridden = ShapeWorkload {
                    shape: workload.shape.overridden(overrides),
                    ..workload.clone()
                };
                Ok(Workload::Script(overridden.script()?.into()))
            }
            WorkloadConfig::Imported { wanted, .. } => Ok(Workload::Imported(wanted.name().into())),
        }
    }
}
