//! `--vary`: the cells of a sweep, each with a `RunConfig` of its own.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use clap::ValueEnum;

use super::digest::digest_of;
use super::inputs::{InputFiles, digest_with_inputs};
use super::rows::row_count;
use super::run::RunConfig;
use super::shape::{self, TableShape};
use super::shard::Shard;
use super::variant::{ServerSource, VariantConfig};
use super::workload::WorkloadConfig;
use crate::error::{Result, bad_input, unknown_name};
use crate::limits;
use crate::postgres::settings::Setting;
use crate::record::Run;
use crate::record::sweep::{Axis, CellValues, Inputs, all_cells};
use crate::workload::Order;

const WORKLOAD: &str = "workload";

pub struct SweepConfig {
    pub axes: Vec<Axis>,
    /// The last axis changes fastest.
    pub cells: Vec<CellConfig>,
    /// Every value of the settings that are varied.
    pub settings: Vec<Setting>,
}

pub struct CellConfig {
    pub values: CellValues,
    pub config: RunConfig,
}

fn parse_axes(texts: &[String]) -> Result<Vec<Axis>> {
    let mut axes: Vec<Axis> = Vec::new();
    for text in texts {
        let (name, values) = text.split_once('=').unwrap_or_default();
        let values: Vec<String> = values.split(',').map(|value| value.trim().into()).collect();
        let name = name.trim().trim_start_matches(':').to_string();
        if name.is_empty() || values.contains(&String::new()) {
            return Err(bad_input!("--vary {text}: write it as NAME=A,B,..."));
        }
        if (1..values.len()).any(|at| values[..at].contains(&values[at])) {
            return Err(bad_input!("--vary {text}: a value is given twice"));
        }
        if axes
            .iter()
            .any(|axis| axis.name.eq_ignore_ascii_case(&name))
        {
            return Err(bad_input!(
                "--vary {name} is given twice; list all its values in one"
            ));
        }
        axes.push(Axis { name, values });
        if axes.iter().map(|axis| axis.values.len()).product::<usize>() > limits::CELLS {
            return Err(bad_input!(
                "--vary makes more than the limit of {} cells",
                limits::CELLS
            ));
        }
    }
    Ok(axes)
}

/// A script's `:rows` gets a number that SQL can read.
fn as_variables(values: &CellValues) -> BTreeMap<String, String> {
    let mut variables = values.clone();
    variables.remove(WORKLOAD);
    if let Some(rows) = variables.get_mut("rows")
        && let Ok(count) = row_count(rows)
    {
        *rows = count.to_string();
    }
    variables
}

fn reads_a_stream(workload: &WorkloadConfig) -> bool {
    let is_pipe = matches!(workload, WorkloadConfig::Data { path, .. }
        if path.exists() && !path.is_file() && !path.is_dir());
    is_pipe || workload.reads_standard_input()
}

impl SweepConfig {
    /// `open` reads the named workload, or else the command's own, with these psql variables.
    /// `make` gives a workload the command's variants.
    pub fn new(
        varied: &[String],
        open: impl Fn(Option<&str>, BTreeMap<String, String>) -> Result<WorkloadConfig>,
        make: impl Fn(WorkloadConfig) -> Result<RunConfig>,
    ) -> Result<SweepConfig> {
        let mut sweep = SweepConfig {
            axes: parse_axes(varied)?,
            cells: Vec::new(),
            settings: Vec::new(),
        };
        let all = all_cells(&sweep.axes);
        let mut by_workload: BTreeMap<Option<&String>, RunConfig> = BTreeMap::new();
        for values in &all {
            let name = values.get(WORKLOAD);
            let workload = || open(name.map(String::as_str), as_variables(values));
            let mut config = match by_workload.entry(name) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(new) => new.insert(make(workload()?)?).clone(),
            };
            if values
                .keys()
                .any(|name| config.workload.uses_variable(name))
            {
                config.workload = workload()?;
            }
            if reads_a_stream(&config.workload) {
                return Err(bad_input!(
                    "sweep reads its rows once for each cell, so --data needs a file"
                ));
            }
            for (name, value) in values {
                let varied = sweep.vary(&mut config, name, value);
                varied.map_err(|error| error.at(format_args!("--vary {name}={value}")))?;
            }
            config.workload.check_overrides(config.overrides)?;
            config.judged_together = all.len() * config.kinds_of_work();
            sweep.add_cell(values.clone(), config)?;
        }
        Ok(sweep)
    }

    fn add_cell(&mut self, values: CellValues, config: RunConfig) -> Result<()> {
        let cell = CellConfig { values, config };
        // Comparing with the one before catches the likely slip, and stays cheap.
        if self
            .cells
            .last()
            .is_some_and(|last| last.key() == cell.key())
        {
            return Err(bad_input!("--vary: two values of one name mean the same"));
        }
        self.cells.push(cell);
        Ok(())
    }

    fn vary(&mut self, config: &mut RunConfig, name: &str, value: &str) -> Result<()> {
        if name == WORKLOAD || config.workload.uses_variable(name) {
            return Ok(());
        }
        let name = name.to_lowercase();
        let overrides = &mut config.overrides;
        match (name.as_str(), &mut config.workload) {
            ("rows" | "order" | "seed", WorkloadConfig::Script(script)) => {
                return Err(bad_input!(
                    "{} makes its own rows; write :{name} in it where the value belongs",
                    script.file
                ));
            }
            ("rows", _) => overrides.rows = Some(row_count(value)?),
            ("seed", _) => overrides.seed = Some(shape::seed(value)?),
            (_, WorkloadConfig::Shape(workload)) if TableShape::has_word(&name) => {
                // The command's own --order would otherwise win over the cell's.
                if name == "order" {
                    overrides.order = None;
                }
                workload.shape.set(&name, value)?;
            }
            ("order", _) => overrides.order = Some(order_named(value)?),
            _ => self.vary_setting(config, Setting::new(&name, value))?,
        }
        Ok(())
    }

    fn vary_setting(&mut self, config: &mut RunConfig, setting: Setting) -> Result<()> {
        for variant in &mut config.variants {
            let VariantConfig::Server(server) = variant else {
                return Err(bad_input!(
                    "the engine can vary only rows, order, seed and workload; \
                     a setting needs --server or --git"
                ));
            };
            if server.settings.iter().any(|own| own.name == setting.name) {
                return Err(bad_input!("{} has that setting already", server.name));
            }
            server.settings.push(setting.clone());
        }
        if !self.settings.contains(&setting) {
            self.settings.push(setting);
        }
        Ok(())
    }

    /// The digests of the files that any cell measures on, as they are now.
    pub fn inputs(&self) -> Result<Inputs> {
        let mut files = InputFiles::default();
        for cell in &self.cells {
            files.add_those_of(&cell.config)?;
        }
        files.digests()
    }

    /// Equal for the shards of one sweep, wherever each machine keeps its servers and its rows.
    pub fn key(&self, inputs: &Inputs) -> String {
        let portable = |CellConfig { values, config }: &CellConfig| {
            let variants: Vec<String> = config.variants.iter().map(portable_digest).collect();
            let mut workload = config.workload.clone();
            if let WorkloadConfig::Data { path, .. } = &mut workload {
                path.clear();
            }
            let statements = (&config.queries, &config.writes);
            digest_of(&(values, variants, workload, config.overrides, statements))
        };
        digest_of(&(inputs, self.cells.iter().map(portable).collect::<Vec<_>>()))
    }

    /// Equal as long as the cells that were measured still stand for the same files.
    pub fn local_key(&self, shard: Shard) -> Result<String> {
        let configs: Vec<RunConfig> = self.cells.iter().map(|cell| cell.config.clone()).collect();
        Ok(digest_of(&(shard, digest_with_inputs(&configs)?)))
    }
}

fn order_named(name: &str) -> Result<Order> {
    if name.eq_ignore_ascii_case("sorted") {
        return Ok(Order::Ordered);
    }
    let known = Order::value_variants().iter().map(|order| order.name());
    Order::from_str(name, true).map_err(|_| unknown_name("order", name, known))
}

fn portable_digest(variant: &VariantConfig) -> String {
    let Some(server) = variant.server() else {
        return digest_of(variant);
    };
    let code = match &server.source {
        ServerSource::Folders(pool) => pool[0].version_text.clone(),
        ServerSource::Running(_) => String::new(),
        ServerSource::Git(git) => {
            let options = &git.options;
            let version = options.server.as_ref().map(|server| &server.version_text);
            digest_of(&(&git.revision, &options.configure, &options.make, version))
        }
    };
    digest_of(&(&server.name, code, &server.settings, &server.index))
}

impl CellConfig {
    /// It names the cell's run folder.
    pub fn key(&self) -> String {
        digest_of(&self.config)
    }

    /// The digests of the files that it measures on, as they are now.
    pub fn inputs(&self) -> Result<Inputs> {
        let mut files = InputFiles::default();
        files.add_those_of(&self.config)?;
        files.digests()
    }

    /// What its run has shown of the servers, and of rows that came from one.
    pub fn inputs_seen_in(&self, run: &Run) -> Inputs {
        let mut inputs = Inputs::seen_in(run);
        // A cell in which no variant built has seen no rows.
        if matches!(self.config.workload, WorkloadConfig::Imported { .. }) && run.workload.rows > 0
        {
            inputs.insert("the rows of the table".into(), &run.workload.digest);
        }
        inputs
    }
}
