//! The folder of a sweep. An earlier sweep in it stays whole until the new one has finished.

use std::fs;
use std::path::{Path, PathBuf};

use super::reply::to_json;
use super::results_folder::{Destination, shown_path};
use crate::error::{Result, bad_input};
use crate::measure::Ui;
use crate::record::Run;
use crate::record::folder::{Output, RUN_FILE, read_json, read_run, remove_run};
use crate::record::sweep::{PROGRESS_FILE, SWEEP_FILE, Sweep, SweepProgress};
use crate::report::{html, markdown, plain, sweep};
use crate::spec::CellSpec;

const PAGE_FILE: &str = "sweep.html";
const MARKDOWN_FILE: &str = "sweep.md";
const MAIL_FILE: &str = "sweep.mail.txt";
const CELLS_PREFIX: &str = "cells-";

pub struct SweepFolder {
    output: Output,
    progress: SweepProgress,
    /// Whether the record in it is that of another sweep.
    holds_earlier: bool,
}

fn cells_folder(generation: u32) -> String {
    format!("{CELLS_PREFIX}{generation}")
}

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.map(|entry| entry.path())
}

/// Those of the sweep that was replaced, and of tries that were given up.
fn remove_other_cells(folder: &Path, own_generation: u32) {
    for cells in subfolders(folder) {
        let name = cells.file_name().unwrap_or_default().to_string_lossy();
        let generation = name.strip_prefix(CELLS_PREFIX).map(str::parse::<u32>);
        if matches!(generation, Some(Ok(other)) if other != own_generation) {
            subfolders(&cells).for_each(|run| remove_run(&run));
            // This fails if the user keeps files there.
            let _ = fs::remove_dir(&cells);
        }
    }
}

impl SweepFolder {
    /// The folder of an unfinished sweep with this key, or else the one that the user asked for,
    /// which may hold this sweep finished.
    pub fn claim_or_resume(
        key: String,
        destination: &Destination,
        ui: &dyn Ui,
    ) -> Result<SweepFolder> {
        for folder in destination.places_to_resume() {
            let Ok(progress) = read_json::<SweepProgress>(&folder.join(PROGRESS_FILE)) else {
                continue;
            };
            if destination.overwrite {
                break;
            }
            if progress.key == key {
                ui.say(&format!(
                    "going on with the sweep in {}",
                    shown_path(&folder)
                ));
                return Ok(SweepFolder::new(
                    Output::claim(&folder, &[], true)?,
                    progress,
                ));
            }
            if destination.folder.is_some() {
                return Err(bad_input!(
                    "{} holds an unfinished sweep with other options, binaries or workloads; pass \
                     --overwrite to start anew, or choose another --out",
                    folder.display()
                ));
            }
        }
        if let Some(folder) = destination
            .folder
            .as_ref()
            .filter(|_| !destination.overwrite)
            && let Some(progress) = Sweep::read(folder).ok().and_then(|sweep| sweep.progress)
            && progress.key == key
        {
            ui.say(&format!(
                "{} holds this sweep already, so its whole cells are kept; pass --overwrite to \
                 measure them again",
                shown_path(folder)
            ));
            return Ok(SweepFolder::new(
                Output::claim(folder, &[], true)?,
                progress,
            ));
        }
        let files = [SWEEP_FILE, PAGE_FILE, MARKDOWN_FILE, MAIL_FILE].map(String::from);
        let output = destination.claim("sweep", &files)?;
        let is_free = |generation: &u32| !output.path().join(cells_folder(*generation)).exists();
        let generation = (1..).find(is_free).expect("some number is free");
        Ok(SweepFolder::new(output, SweepProgress { key, generation }))
    }

    fn new(output: Output, progress: SweepProgress) -> SweepFolder {
        let own = cells_folder(progress.generation);
        let is_own = |sweep: &Sweep| {
            sweep
                .cells
                .iter()
                .all(|cell| Path::new(&cell.run).starts_with(&own))
        };
        SweepFolder {
            holds_earlier: Sweep::read(output.path()).is_ok_and(|sweep| !is_own(&sweep)),
            output,
            progress,
        }
    }

    pub fn progress(&self) -> SweepProgress {
        self.progress.clone()
    }

    /// The cell's run folder, inside this one.
    pub fn name_for(&self, cell: &CellSpec) -> String {
        format!("{}/{}", cells_folder(self.progress.generation), cell.key())
    }

    /// What an earlier try has measured of it, if that is a whole run.
    pub fn finished(&self, cell: &CellSpec) -> Option<Run> {
        let run = read_run(&self.output.path().join(self.name_for(cell))).ok()?;
        let has_failure = run.variants.iter().any(|variant| variant.error.is_some());
        Some(run).filter(|run| run.stopped.is_none() && !has_failure)
    }

    pub fn claim_cell(&self, cell: &CellSpec) -> Result<Output> {
        let folder = self.output.path().join(self.name_for(cell));
        if folder.join(RUN_FILE).exists() {
            remove_run(&folder);
        }
        Output::claim(&folder, &[], true)
    }

    /// After this, even a kill leaves a sweep that can be shown and can go on.
    pub fn note_progress(&self, record: &Sweep) -> Result<()> {
        self.output
            .write_at_once(PROGRESS_FILE, to_json(&self.progress)?)?;
        if !self.holds_earlier {
            self.output.write_at_once(SWEEP_FILE, to_json(record)?)?;
        }
        Ok(())
    }

    /// Returns the file to open first.
    pub fn save(self, record: &Sweep) -> Result<PathBuf> {
        let SweepFolder {
            output,
            progress,
            holds_earlier,
        } = self;
        let folder = output.path().to_path_buf();
        if record.stopped.is_some() && holds_earlier {
            return Ok(folder.join(PROGRESS_FILE));
        }
        let blocks = sweep::describe(record);
        output.write(SWEEP_FILE, to_json(record)?)?;
        output.write(MARKDOWN_FILE, markdown::render(&blocks))?;
        output.write(MAIL_FILE, plain::mail(&blocks))?;
        output.write(PAGE_FILE, html::sweep_page(record))?;
        output.commit()?;
        remove_other_cells(&folder, progress.generation);
        let has_failed_cell = record.missing.iter().any(|cell| cell.why.is_some());
        if record.stopped.is_none() && !has_failed_cell {
            // If it stays, the same command only prints this result again.
            let _ = fs::remove_file(folder.join(PROGRESS_FILE));
        }
        Ok(folder.join(PAGE_FILE))
    }
}
