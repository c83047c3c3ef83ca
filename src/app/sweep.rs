//! `spgbench sweep`: a run for each cell of a grid, going on where an earlier try stopped.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::build::{SavedRun, analyse_and_save};
use super::occasion;
use super::reply::{Reply, to_json};
use super::results_folder::{Destination, Printout};
use super::sweep_folder::SweepFolder;
use crate::bench::{self, Carrier, ServerBench};
use crate::error::{Error, Result, bad_input};
use crate::measure::{Host, Ui, measure};
use crate::os::stop::Stop;
use crate::record::sweep::{Cell, Inputs, MissingCell, Sweep};
use crate::record::{Run, TOOL};
use crate::report::{self, plain, sweep};
use crate::spec::{CellSpec, Shard, Spec, SweepSpec};

pub struct SweepRequest {
    pub spec: SweepSpec,
    pub shard: Shard,
    pub budget: Option<Duration>,
    pub timeout: Option<Duration>,
    pub destination: Destination,
}

pub fn run(request: &SweepRequest, ui: &dyn Ui) -> Result<Reply> {
    let SweepRequest {
        spec,
        shard,
        destination,
        ..
    } = request;
    for cell in &spec.cells {
        report::check_labels(&cell.spec.variant_names())?;
    }
    let host = Host {
        stop: Stop::install(request.timeout)?,
        ui,
    };
    let inputs = spec.inputs()?;
    let folder = SweepFolder::claim_or_resume(spec.local_key(*shard, &inputs), destination, ui)?;
    let mut sweeping = Sweeping {
        record: Sweep {
            tool: TOOL.into(),
            command: occasion::now().command,
            key: spec.key(&inputs),
            inputs,
            progress: Some(folder.progress()),
            axes: spec.axes.clone(),
            stopped: None,
            cells: Vec::new(),
            missing: spec
                .cells
                .iter()
                .map(|cell| MissingCell::from(cell.values.clone()))
                .collect(),
        },
        folder,
        host,
        carrier: None,
        trouble: None,
    };
    let mut open_cells = Vec::new();
    for (_, cell) in spec
        .cells
        .iter()
        .enumerate()
        .filter(|(at, _)| shard.has(*at))
    {
        match sweeping.folder.finished(cell) {
            Some(run) => sweeping.add(cell, &run)?,
            None => open_cells.push(cell),
        }
    }
    for cell in &open_cells {
        bench::require_disk_space(&cell.spec)
            .map_err(|error| error.at(sweeping.record.name_of(&cell.values)))?;
    }
    if let Some(first) = open_cells.first() {
        bench::get_ready(&first.spec, &spec.settings, &host)?;
        sweeping.carrier =
            bench::import_for_runs(&first.spec, open_cells.len(), &spec.settings, &host)?;
    }
    if let Err(error) = sweeping.measure_all(&open_cells, request.budget) {
        if sweeping.record.cells.is_empty() {
            return Err(error);
        }
        sweeping.record.stopped = Some(error.to_string());
        sweeping.trouble = Some(match error {
            Error::Input(_) => error,
            _ if destination.overwrite => {
                error.then("the same command without --overwrite goes on from here")
            }
            _ => error.then("the same command goes on from here"),
        });
    }

    let Sweeping {
        folder,
        record,
        trouble,
        ..
    } = sweeping;
    let printout = Printout {
        json: to_json(&record)?,
        text: plain::terminal(&sweep::describe(&record)),
        pointer: "Report",
    };
    Ok(destination.reply(printout, folder.save(&record), trouble))
}

struct Sweeping<'a> {
    folder: SweepFolder,
    record: Sweep,
    host: Host<'a>,
    /// For `--from`, whose table is read once for all cells.
    carrier: Option<Rc<Carrier>>,
    /// The first thing that went wrong.
    trouble: Option<Error>,
}

impl Sweeping<'_> {
    /// Time that one cell leaves over goes to those after it.
    fn measure_all(&mut self, cells: &[&CellSpec], budget: Option<Duration>) -> Result<()> {
        let started = Instant::now();
        for (done, cell) in cells.iter().enumerate() {
            let name = self.record.name_of(&cell.values);
            self.host
                .ui
                .say(&format!("cell {} of {}: {name}", done + 1, cells.len()));
            let left = budget.map(|budget| budget.saturating_sub(started.elapsed()));
            let share = left.map(|left| left.as_secs_f64() / (cells.len() - done) as f64);
            self.note_inputs(cell.inputs()?)?;
            match self.measure(cell, share) {
                Ok(run) => self.add(cell, &run)?,
                // What stops the first cell, such as a slip in the SQL, would stop all of them.
                Err(error) if error.is_stop() || self.record.cells.is_empty() => {
                    return Err(error.at(name));
                }
                // The cell stays missing, which is no failure of a variant. A smaller one may fit.
                Err(error) if error.machine_fault().is_some() => {
                    let error = error.at(name);
                    self.record.stopped.get_or_insert(error.to_string());
                    self.trouble.get_or_insert(error);
                }
                Err(error) => {
                    self.record
                        .explain_missing(&cell.values, Some(error.to_string()));
                    self.trouble.get_or_insert(error.at(name));
                }
            }
            self.folder.note_progress(&self.record)?;
        }
        Ok(())
    }

    fn measure(&mut self, cell: &CellSpec, budget_seconds: Option<f64>) -> Result<Run> {
        let spec = Spec {
            budget_seconds,
            ..cell.spec.clone()
        };
        let workload = bench::load_workload(&spec, &self.host)?;
        let output = self.folder.claim_cell(cell)?;
        let occasion = occasion::now();
        let mut bench = match self.carrier {
            Some(_) => Box::new(ServerBench::new(&spec, &workload).sharing(self.carrier.clone())),
            None => bench::for_spec(&spec, &workload, &self.host)?,
        };
        let outcome = measure(&mut *bench, &spec, &self.host)?;
        let SavedRun {
            opened,
            saved,
            trouble,
        } = analyse_and_save(&spec, &outcome, occasion, output);
        if opened.run.stopped.is_some() {
            self.host.stop.check()?;
        }
        saved?;
        if let Some(error) = trouble.clone().filter(Error::ends_run) {
            return Err(error);
        }
        if let Some(error) = trouble {
            self.trouble
                .get_or_insert(error.at(self.record.name_of(&cell.values)));
        }
        Ok(opened.run)
    }

    fn add(&mut self, cell: &CellSpec, run: &Run) -> Result<()> {
        self.note_inputs(cell.inputs_seen_in(run))?;
        self.record.add(Cell::of_run(
            cell.values.clone(),
            self.folder.name_for(cell),
            run,
            cell.spec.judged_together,
        ));
        Ok(())
    }

    /// Fails if they are not those of the other cells.
    fn note_inputs(&mut self, inputs: Inputs) -> Result<()> {
        self.record.inputs.join(inputs).map_err(|input| {
            bad_input!(
                "{input} changed in the course of the sweep, so its cells do not belong together; \
                 pass --overwrite to start anew"
            )
        })
    }
}
