//! The record of `sweep`. Each of its cells is a run folder of its own.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Run;
use super::document::{Kind, Metadata, Record};
pub use super::sweep_cell::{Cell, CellValues};
use crate::error::{Result, bad_input};
use crate::limits;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Sweep {
    #[serde(flatten)]
    pub metadata: Metadata,
    /// Equal for the shards of one sweep.
    pub key: String,
    pub inputs: Inputs,
    pub axes: Vec<Axis>,
    /// The worst first.
    pub cells: Vec<Cell>,
    /// The cells of other shards, and those that did not finish.
    pub missing: Vec<MissingCell>,
}

impl Record for Sweep {
    const KIND: Kind = Kind::Sweep;

    fn metadata_mut(&mut self) -> &mut Metadata {
        &mut self.metadata
    }

    fn damage(&self) -> Option<&'static str> {
        let is_inside = |cell: &Cell| {
            let mut parts = Path::new(&cell.run).components();
            !cell.run.is_empty() && parts.all(|part| matches!(part, Component::Normal(_)))
        };
        let mut sizes = self.axes.iter().map(|axis| axis.values.len());
        let count = sizes
            .try_fold(1, usize::checked_mul)
            .filter(|count| *count <= limits::CELLS);
        let is_complete = count == Some(self.cells.len() + self.missing.len());
        let is_sound = !self.axes.is_empty() && is_complete && self.cells.iter().all(is_inside);
        (!is_sound).then_some("its cells do not match its axes, or lie outside its folder")
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Axis {
    pub name: String,
    pub values: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct MissingCell {
    pub values: CellValues,
    /// Why it could not be measured, if that was tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
}

/// What the cells were measured on, beyond the command's own text: a digest or a version for each
/// of such names as `the file of --data`. Cells belong together only if they agree in all of them.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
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
            // The first of each name is the warm-up's, which ran in the first folder of a pool.
            for binary in server.binaries.iter().rev() {
                inputs.insert(format!("the {} of {name}", binary.file), &binary.sha256);
            }
        }
        inputs
    }

    pub fn insert(&mut self, name: String, digest: &str) {
        self.0.insert(name, digest.into());
    }

    /// Fails if they are not those of the study's other runs.
    pub fn add_of_same_study(&mut self, other: Inputs) -> Result<()> {
        self.join(other).map_err(|input| {
            bad_input!(
                "{input} changed in the course of the measuring, so the runs do not belong together; \
                 pass --overwrite to start anew"
            )
        })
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

    /// One or more shards as one sweep. Each cell's `run` then includes its shard's folder.
    pub fn read_shards(folders: &[PathBuf]) -> Result<Sweep> {
        let mut whole = Sweep::read(&folders[0])?;
        whole.cells.clear();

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
            whole.metadata.stopped = whole.metadata.stopped.or(shard.metadata.stopped);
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
