//! The record of `sweep`. Each of its cells is a run folder of its own.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Run;
use super::folder::read_json;
pub use super::sweep_cell::{Cell, CellValues, WorseIndex};
use crate::error::{Result, bad_input};
use crate::limits;

pub const SWEEP_FILE: &str = "sweep.json";
pub const PROGRESS_FILE: &str = "sweep-progress.json";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sweep {
    pub tool: String,
    pub command: String,
    /// Equal for the shards of one sweep.
    pub key: String,
    #[serde(default)]
    pub inputs: Inputs,
    /// Lets the same command know this sweep as its own. Merged shards have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<SweepProgress>,
    pub axes: Vec<Axis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<String>,
    /// The worst first.
    pub cells: Vec<Cell>,
    /// Those of other shards, and those that did not finish.
    pub missing: Vec<MissingCell>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Axis {
    pub name: String,
    pub values: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MissingCell {
    pub values: CellValues,
    /// Why it could not be measured, if that was tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
}

/// What lets an interrupted sweep go on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SweepProgress {
    pub key: String,
    /// Each sweep that replaces another has its cells in a new subfolder, with this number.
    pub generation: u32,
}

/// What the cells were measured on, beyond the command's own text: a digest or a version for each
/// of such names as `the file of --data`. Cells belong together only if they agree in all of them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Inputs(BTreeMap<String, String>);

impl Inputs {
    /// The version of each variant's server and the modules that it loaded, which only a run shows.
    pub fn seen_in(run: &Run) -> Inputs {
        let mut inputs = Inputs::default();
        for variant in &run.variants {
            // What we compile is known by its commit, since each machine has its own compiler.
            let is_compiled = variant
                .source
                .as_ref()
                .is_some_and(|own| own.commit.is_some());
            let Some(server) = variant.server.as_ref().filter(|_| !is_compiled) else {
                continue;
            };
            let name = &variant.name;
            inputs.insert(format!("the version of {name}"), &server.version);
            // The first of each name is the trial's, which ran in the first folder of a pool.
            for binary in server.binaries.iter().rev() {
                inputs.insert(format!("the {} of {name}", binary.file), &binary.sha256);
            }
        }
        inputs
    }

    pub fn insert(&mut self, name: String, digest: &str) {
        self.0.insert(name, digest.into());
    }

    /// Adds the other's. If the two disagree it adds nothing, and fails with the input's name.
    pub fn join(&mut self, other: Inputs) -> Result<(), String> {
        for (name, digest) in &other.0 {
            if self.0.get(name).is_some_and(|own| own != digest) {
                return Err(name.clone());
            }
        }
        self.0.extend(other.0);
        Ok(())
    }
}

/// The product of the axes, of which the last changes fastest.
pub fn all_cells(axes: &[Axis]) -> Vec<CellValues> {
    let mut cells = vec![CellValues::new()];
    for axis in axes {
        let mut extended = Vec::new();
        for cell in &cells {
            for value in &axis.values {
                let mut cell = cell.clone();
                cell.insert(axis.name.clone(), value.clone());
                extended.push(cell);
            }
        }
        cells = extended;
    }
    cells
}

/// `rows=10k, order=shuffled`, for those of the axes that it has.
pub fn cell_name(axes: &[Axis], values: &CellValues) -> String {
    let part = |axis: &Axis| Some(format!("{}={}", axis.name, values.get(&axis.name)?));
    let parts: Vec<String> = axes.iter().filter_map(part).collect();
    parts.join(", ")
}

impl Sweep {
    /// Whether a folder holds a sweep. A run in the same folder goes first.
    pub fn is_in(folder: &Path) -> bool {
        folder.join(SWEEP_FILE).exists() && !folder.join(super::folder::RUN_FILE).exists()
    }

    pub fn name_of(&self, values: &CellValues) -> String {
        cell_name(&self.axes, values)
    }

    pub fn add(&mut self, cell: Cell) {
        self.missing.retain(|missing| missing.values != cell.values);
        let place = self
            .cells
            .partition_point(|other| other.is_at_least_as_bad_as(&cell));
        self.cells.insert(place, cell);
    }

    pub fn explain_missing(&mut self, values: &CellValues, why: Option<String>) {
        if let Some(missing) = self
            .missing
            .iter_mut()
            .find(|missing| missing.values == *values)
        {
            missing.why = missing.why.take().or(why);
        }
    }

    pub fn read(folder: &Path) -> Result<Sweep> {
        let path = folder.join(SWEEP_FILE);
        if !path.exists() {
            return Err(bad_input!(
                "{} is not the folder of a sweep: it has no {SWEEP_FILE}",
                folder.display()
            ));
        }
        let sweep: Sweep = read_json(&path)?;
        let is_inside = |cell: &Cell| {
            let mut parts = Path::new(&cell.run).components();
            !cell.run.is_empty() && parts.all(|part| matches!(part, Component::Normal(_)))
        };
        let mut sizes = sweep.axes.iter().map(|axis| axis.values.len());
        let count = sizes
            .try_fold(1, usize::checked_mul)
            .filter(|count| *count <= limits::CELLS);
        let is_complete = count == Some(sweep.cells.len() + sweep.missing.len());
        if sweep.axes.is_empty() || !is_complete || !sweep.cells.iter().all(is_inside) {
            return Err(bad_input!(
                "{} is damaged: its cells do not match its axes, or lie outside its folder",
                path.display()
            ));
        }
        Ok(sweep)
    }

    /// One or more shards as one sweep. Each cell's `run` then includes its shard's folder.
    pub fn read_shards(folders: &[PathBuf]) -> Result<Sweep> {
        let mut whole = Sweep::read(&folders[0])?;
        whole.cells.clear();
        whole.progress = None;
        whole.missing = all_cells(&whole.axes)
            .into_iter()
            .map(MissingCell::from)
            .collect();
        for folder in folders {
            let shard = Sweep::read(folder)?;
            let not_shards = |difference: &str| {
                bad_input!(
                    "{} and {} are not shards of one sweep: they differ in {difference}",
                    folders[0].display(),
                    folder.display()
                )
            };
            let joined = whole.inputs.join(shard.inputs);
            joined.map_err(|input| not_shards(&input))?;
            if shard.key != whole.key {
                return Err(not_shards(
                    "their workload, queries, writes, variants or --vary",
                ));
            }
            whole.stopped = whole.stopped.or(shard.stopped);
            for missing in shard.missing {
                whole.explain_missing(&missing.values, missing.why);
            }
            for mut cell in shard.cells {
                if whole.cells.iter().any(|other| other.values == cell.values) {
                    return Err(bad_input!(
                        "{} measured the cell {} a second time; give each shard once",
                        folder.display(),
                        whole.name_of(&cell.values)
                    ));
                }
                cell.run = folder.join(&cell.run).to_string_lossy().into();
                whole.add(cell);
            }
        }
        Ok(whole)
    }
}

impl From<CellValues> for MissingCell {
    fn from(values: CellValues) -> MissingCell {
        MissingCell { values, why: None }
    }
}
