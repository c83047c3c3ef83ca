//! `--vary` and `--shard`: the cells of a sweep, each with a `Spec` of its own.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use clap::ValueEnum;

use super::digest::digest_of;
use super::inputs::{InputFiles, installations_of};
use super::rows::row_count;
use super::run::Spec;
use super::shape::{self, TableShape};
use super::variant::{ServerSource, VariantSpec};
use super::workload::WorkloadSpec;
use crate::error::{Result, bad_input, unknown_name};
use crate::limits;
use crate::postgres::cluster::Installation;
use crate::postgres::settings::Setting;
use crate::record::Run;
use crate::record::sweep::{Axis, CellValues, Inputs, all_cells};
use crate::workload::Order;

const WORKLOAD: &str = "workload";

pub struct SweepSpec {
    pub axes: Vec<Axis>,
    /// The last axis changes fastest.
    pub cells: Vec<CellSpec>,
    /// Every value of the settings that are varied.
    pub settings: Vec<Setting>,
}

pub struct CellSpec {
    pub values: CellValues,
    pub spec: Spec,
}

/// One of several parts of a sweep, counted from 1.
#[derive(Debug, Clone, Copy, serde::Serialize)]
pub struct Shard {
    number: usize,
    of: usize,
}

impl Shard {
    pub const WHOLE: Shard = Shard { number: 1, of: 1 };

    pub fn parse(text: &str) -> Result<Shard> {
        let (number, of) = text.split_once('/').unwrap_or_default();
        match (number.trim().parse(), of.trim().parse()) {
            (Ok(number @ 1..), Ok(of)) if number <= of => Ok(Shard { number, of }),
            _ => Err(bad_input!(
                "write it as I/N, with I from 1 to N, such as 2/3"
            )),
        }
    }

    pub fn has(self, cell: usize) -> bool {
        cell % self.of == self.number - 1
    }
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

fn reads_a_stream(workload: &WorkloadSpec) -> bool {
    let is_pipe = matches!(workload, WorkloadSpec::Data { path, .. }
        if path.exists() && !path.is_file() && !path.is_dir());
    is_pipe || workload.reads_standard_input()
}

impl SweepSpec {
    /// `open` reads the named workload, or else the command's own, with these psql variables.
    /// `make` gives a workload the command's variants.
    pub fn new(
        varied: &[String],
        open: impl Fn(Option<&str>, BTreeMap<String, String>) -> Result<WorkloadSpec>,
        make: impl Fn(WorkloadSpec) -> Result<Spec>,
    ) -> Result<SweepSpec> {
        let mut sweep = SweepSpec {
            axes: parse_axes(varied)?,
            cells: Vec::new(),
            settings: Vec::new(),
        };
        let all = all_cells(&sweep.axes);
        let mut by_workload: BTreeMap<Option<&String>, Spec> = BTreeMap::new();
        for values in &all {
            let name = values.get(WORKLOAD);
            let workload = || open(name.map(String::as_str), as_variables(values));
            let mut spec = match by_workload.entry(name) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(new) => new.insert(make(workload()?)?).clone(),
            };
            if values.keys().any(|name| spec.workload.uses_variable(name)) {
                spec.workload = workload()?;
            }
            if reads_a_stream(&spec.workload) {
                return Err(bad_input!(
                    "sweep reads its rows once for each cell, so --data needs a file"
                ));
            }
            for (name, value) in values {
                let varied = sweep.vary(&mut spec, name, value);
                varied.map_err(|error| error.at(format_args!("--vary {name}={value}")))?;
            }
            spec.workload.check_overrides(spec.overrides)?;
            spec.judged_together = all.len() * spec.kinds_of_work();
            sweep.add_cell(values.clone(), spec)?;
        }
        Ok(sweep)
    }

    fn add_cell(&mut self, values: CellValues, spec: Spec) -> Result<()> {
        let cell = CellSpec { values, spec };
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

    fn vary(&mut self, spec: &mut Spec, name: &str, value: &str) -> Result<()> {
        if name == WORKLOAD || spec.workload.uses_variable(name) {
            return Ok(());
        }
        let name = name.to_lowercase();
        let overrides = &mut spec.overrides;
        match (name.as_str(), &mut spec.workload) {
            ("rows" | "order" | "seed", WorkloadSpec::Script(script)) => {
                return Err(bad_input!(
                    "{} makes its own rows; write :{name} in it where the value belongs",
                    script.file
                ));
            }
            ("rows", _) => overrides.rows = Some(row_count(value)?),
            ("seed", _) => overrides.seed = Some(shape::seed(value)?),
            (_, WorkloadSpec::Shape(workload)) if TableShape::has_word(&name) => {
                // The command's own --order would otherwise win over the cell's.
                if name == "order" {
                    overrides.order = None;
                }
                workload.shape.set(&name, value)?;
            }
            ("order", _) => overrides.order = Some(order_named(value)?),
            _ => self.vary_setting(spec, Setting::new(&name, value))?,
        }
        Ok(())
    }

    fn vary_setting(&mut self, spec: &mut Spec, setting: Setting) -> Result<()> {
        for variant in &mut spec.variants {
            let VariantSpec::Server(server) = variant else {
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
            files.add_those_of(&cell.spec)?;
        }
        files.digests()
    }

    /// Equal for the shards of one sweep, wherever each machine keeps its servers and its rows.
    pub fn key(&self, inputs: &Inputs) -> String {
        let portable = |CellSpec { values, spec }: &CellSpec| {
            let variants: Vec<String> = spec.variants.iter().map(portable_digest).collect();
            let mut workload = spec.workload.clone();
            if let WorkloadSpec::Data { path, .. } = &mut workload {
                path.clear();
            }
            let statements = (&spec.queries, &spec.writes);
            digest_of(&(values, variants, workload, spec.overrides, statements))
        };
        digest_of(&(inputs, self.cells.iter().map(portable).collect::<Vec<_>>()))
    }

    /// Equal as long as the cells that were measured still stand for the same files.
    pub fn local_key(&self, shard: Shard, inputs: &Inputs) -> String {
        let cells: Vec<String> = self.cells.iter().map(CellSpec::key).collect();
        // All cells have the same servers.
        let variants = self.cells[0].spec.servers();
        let servers = variants
            .iter()
            .flat_map(|own| installations_of(&own.source));
        let modules: Vec<_> = servers.map(Installation::module_times).collect();
        digest_of(&(shard, cells, inputs, modules))
    }
}

fn order_named(name: &str) -> Result<Order> {
    if name.eq_ignore_ascii_case("sorted") {
        return Ok(Order::Ordered);
    }
    let known = Order::value_variants().iter().map(|order| order.name());
    Order::from_str(name, true).map_err(|_| unknown_name("order", name, known))
}

fn portable_digest(variant: &VariantSpec) -> String {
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

impl CellSpec {
    /// It names the cell's run folder.
    pub fn key(&self) -> String {
        digest_of(&self.spec)
    }

    /// The digests of the files that it measures on, as they are now.
    pub fn inputs(&self) -> Result<Inputs> {
        let mut files = InputFiles::default();
        files.add_those_of(&self.spec)?;
        files.digests()
    }

    /// What its run has shown of the servers, and of rows that came from one.
    pub fn inputs_seen_in(&self, run: &Run) -> Inputs {
        let mut inputs = Inputs::seen_in(run);
        // A cell in which no variant built has seen no rows.
        if matches!(self.spec.workload, WorkloadSpec::Carried { .. }) && run.workload.rows > 0 {
            inputs.insert("the rows of the table".into(), &run.workload.digest);
        }
        inputs
    }
}
