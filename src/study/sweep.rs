//! `spgbench sweep`: a run for each cell of a grid.

use std::fs;
use std::path::Path;

use serde::Serialize;
use serde::de::IgnoredAny;

use super::run_folders::RunFolders;
use super::runner::{Conclusion, Runner, Study};
use crate::app::metadata;
use crate::app::run_folder::{MeasuredRun, SavedRun};
use crate::config::{CellConfig, RunConfig, Shard, SweepConfig, WorkloadConfig};
use crate::error::{Error, MachineFault, Result};
use crate::measure::BudgetCut;
use crate::record::folder::{Output, remove_run};
use crate::record::sweep::{Cell, MissingCell, Sweep};
use crate::record::{Kind, Record, Run, Warning};
use crate::report::html::SweepCell;
use crate::{bench, report};

const CELLS: RunFolders = RunFolders { prefix: "cells-" };

pub struct SweepStudy {
    pub config: SweepConfig,
    pub shard: Shard,
}

impl Study for SweepStudy {
    type Record = Sweep;

    fn key(&self) -> Result<String> {
        self.config.local_key(self.shard)
    }

    fn run(&self, runner: &mut Runner) -> Result<Conclusion<Sweep>> {
        let config = &self.config;
        for cell in &config.cells {
            report::check_labels(&cell.config.variant_names())?;
        }
        let inputs = config.inputs()?;
        let mut sweeping = Sweeping {
            record: Sweep {
                metadata: runner.metadata.clone(),
                key: config.key(&inputs),
                inputs,
                axes: config.axes.clone(),
                cells: Vec::new(),
                missing: config
                    .cells
                    .iter()
                    .map(|cell| MissingCell::from(cell.values.clone()))
                    .collect(),
            },
            cells_folder: CELLS.choose(runner)?,
            trouble: None,
        };
        let mut open_cells = Vec::new();
        let numbered = config.cells.iter().enumerate();
        for (_, cell) in numbered.filter(|(at, _)| self.shard.has(*at)) {
            let folder = runner.output.path().join(sweeping.folder_of(cell));
            match runner
                .replay::<IgnoredAny>(&cell.key())
                .and_then(|_| Run::read(&folder).ok())
            {
                Some(run) => sweeping.add(cell, &run)?,
                None => open_cells.push(cell),
            }
        }
        for cell in &open_cells {
            bench::require_disk_space(&cell.config)
                .map_err(|error| error.at(sweeping.record.name_of(&cell.values)))?;
        }
        if let Some(first) = open_cells.first() {
            runner.prepare(&first.config, open_cells.len(), &config.settings)?;
        } else if matches!(
            config.cells[0].config.workload,
            WorkloadConfig::Imported { .. }
        ) {
            let time = runner.metadata.started.clone().unwrap_or_default();
            sweeping
                .record
                .metadata
                .warnings
                .push(Warning::SourceNotReadAgain { time });
        }
        if let Err(error) = sweeping.measure_all(&open_cells, runner) {
            if sweeping.record.cells.is_empty() {
                // This fails if an earlier try has left cells there.
                let _ = fs::remove_dir(runner.output.path().join(&sweeping.cells_folder));
                return Err(error);
            }
            sweeping.record.metadata.stopped = Some(error.to_string());
            sweeping.trouble = Some(error);
        }
        Ok(Conclusion {
            record: sweeping.record,
            trouble: sweeping.trouble,
        })
    }

    fn remove_earlier(record: &Sweep, folder: &Path) {
        let kept = record.cells.iter().map(|cell| cell.run.as_str());
        CELLS.remove_others(folder, &Vec::from_iter(kept));
    }
}

/// The journal notes only that a cell is whole, since its run has a folder.
#[derive(Serialize)]
struct Measured {
    #[serde(skip)]
    run: Run,
    trouble: Option<Error>,
}

struct Sweeping {
    record: Sweep,
    cells_folder: String,
    /// The first thing that went wrong.
    trouble: Option<Error>,
}

impl Sweeping {
    /// The cell's run folder, inside the sweep's.
    fn folder_of(&self, cell: &CellConfig) -> String {
        format!("{}/{}", self.cells_folder, cell.key())
    }

    /// Time that one cell leaves over goes to those after it. Each try has the whole budget, so that
    /// one which ran out of it can be repeated.
    fn measure_all(&mut self, cells: &[&CellConfig], runner: &mut Runner) -> Result<()> {
        runner.renew_budget();
        for (done, cell) in cells.iter().enumerate() {
            let name = self.record.name_of(&cell.values);
            runner
                .context
                .ui
                .say(&format!("cell {} of {}: {name}", done + 1, cells.len()));
            let mut config = cell.config.clone();
            config.stopping.budget_seconds = runner
                .seconds_left()
                .map(|left| left / (cells.len() - done) as f64);
            self.record.inputs.add_of_same_study(cell.inputs()?)?;
            let work = |runner: &mut Runner| self.measure(cell, &config, runner);
            match runner.perform(&cell.key(), work, |measured| measured.trouble.is_none()) {
                Ok(Measured { run, trouble }) => {
                    self.add(cell, &run)?;
                    self.trouble = self.trouble.take().or(trouble.map(|error| error.at(name)));
                }
                Err(error) => self.note_failure(cell, error)?,
            }
            runner.publish(&self.record)?;
        }
        Ok(())
    }

    fn measure(
        &self,
        cell: &CellConfig,
        config: &RunConfig,
        runner: &mut Runner,
    ) -> Result<Measured> {
        let (context, in_budget) = (runner.context, runner.stop_for_budget());
        let workload = bench::load_workload(config, &context)?;
        let folder = runner.output.path().join(self.folder_of(cell));
        remove_run(&folder);
        let output = Output::claim(&folder, &[], true)?;
        let metadata = metadata::now(Kind::Run);
        let measured = runner.measure(config, &workload, in_budget);
        let is_overrun = |error: &Error| error.is_stop() && context.stop.check().is_ok();
        let outcome = match measured {
            Ok(outcome) if !outcome.stopped.as_ref().is_some_and(is_overrun) => outcome,
            Ok(mut outcome) if outcome.is_timed => {
                outcome.stopped = None;
                outcome.cut_by_budget.push(BudgetCut::Counts);
                outcome
            }
            Err(error) if !is_overrun(&error) => return Err(error),
            _ => {
                let budget = runner.budget_seconds();
                return Err(Error::Stopped(format!(
                    "--budget {budget} is too little for all cells, so raise it or leave it out"
                )));
            }
        };
        let place = SweepCell {
            name: self.record.name_of(&cell.values),
            folder: self.folder_of(cell),
        };
        let SavedRun {
            opened,
            saved,
            trouble,
        } = MeasuredRun::of(config, &outcome, metadata)
            .in_sweep(place)
            .save(output);
        if outcome.stopped.is_some() {
            context.stop.check()?;
        }
        saved?;
        if let Some(error) = trouble.clone().filter(Error::ends_run) {
            return Err(error);
        }
        let run = opened.run;
        Ok(Measured { run, trouble })
    }

    /// Fails if the sweep cannot go on.
    fn note_failure(&mut self, cell: &CellConfig, error: Error) -> Result<()> {
        let placed = error.clone().at(self.record.name_of(&cell.values));
        // What stops the first cell, such as a slip in the SQL, would stop all of them.
        if error.is_stop() || self.record.cells.is_empty() {
            return Err(placed);
        }
        match error.machine_fault() {
            Some(MachineFault::ServerUnavailable) => return Err(placed),
            // The cell stays missing, which is no failure of a variant. A smaller one may fit.
            Some(_) => {
                self.record
                    .metadata
                    .stopped
                    .get_or_insert(placed.to_string());
            }
            None => self
                .record
                .explain_missing(&cell.values, Some(error.to_string())),
        }
        self.trouble.get_or_insert(placed);
        Ok(())
    }

    fn add(&mut self, cell: &CellConfig, run: &Run) -> Result<()> {
        self.record
            .inputs
            .add_of_same_study(cell.inputs_seen_in(run))?;
        self.record
            .add(Cell::of_run(cell.values.clone(), self.folder_of(cell), run));
        Ok(())
    }
}
