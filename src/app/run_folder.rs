//! Writes the folder of one run.

use std::path::PathBuf;

use super::reply::Reply;
use super::results_folder::{Destination, Printout};
use crate::config::{RunConfig, VariantConfig};
use crate::error::{Error, Result};
use crate::measure::{Outcome, VariantOutcome, analyse};
use crate::record::folder::{Output, RUN_FILE, to_json};
use crate::record::{Kind, LoadedRun, Metadata, Run};
use crate::report::html::SweepCell;
use crate::report::{self, brief, plain, summary};

/// A run that is still in memory.
pub struct MeasuredRun<'a> {
    pub opened: LoadedRun,
    /// Why the run is not whole: it was stopped, or a variant failed.
    pub trouble: Option<Error>,
    measured: &'a [VariantOutcome],
    /// Empty for a build that was watched.
    configs: &'a [VariantConfig],
    cell: Option<SweepCell>,
}

pub struct SavedRun {
    pub opened: LoadedRun,
    /// The file to open first.
    pub saved: Result<PathBuf>,
    /// Why the run or its folder is not whole.
    pub trouble: Option<Error>,
}

impl<'a> MeasuredRun<'a> {
    pub fn of(config: &'a RunConfig, outcome: &'a Outcome, metadata: Metadata) -> MeasuredRun<'a> {
        let mut variants = config.variants.iter().zip(&outcome.variants);
        let first_failure = variants.find_map(|(variant, measured)| {
            Some(
                measured
                    .error
                    .clone()?
                    .at(format_args!("variant {}", variant.name())),
            )
        });
        let run = analyse(&config.spec(), outcome, metadata);
        MeasuredRun {
            configs: &config.variants,
            ..MeasuredRun::new(
                run,
                &outcome.variants,
                outcome.stopped.clone().or(first_failure),
            )
        }
    }

    pub fn new(
        run: Run,
        measured: &'a [VariantOutcome],
        trouble: Option<Error>,
    ) -> MeasuredRun<'a> {
        let names = run.variants.iter().map(|variant| variant.name.clone());
        let named: Vec<(String, &VariantOutcome)> = names.zip(measured).collect();
        let stacks = named.iter().filter_map(|(name, measured)| {
            Some((name.clone(), measured.samples()?.stacks.clone()))
        });
        let mut opened = LoadedRun::new(run, stacks.collect());
        for (name, measured) in named {
            if let Some(work) = measured.work() {
                opened.add_work(&name, Ok(work.clone().into()));
            }
            if let Some(recording) = measured.samples() {
                let sources = Ok(recording.sources.clone());
                opened.sources.insert(name.clone(), sources);
                let code = recording.code.hottest();
                opened
                    .code
                    .extend(code.map(|code| (name.clone(), Ok(code))));
            }
            if let Some(timeline) = &measured.facts.timeline {
                opened.timelines.insert(name, Ok(timeline.clone()));
            }
        }
        MeasuredRun {
            opened,
            trouble,
            measured,
            configs: &[],
            cell: None,
        }
    }

    /// Its page then names the cell, and leads back to the sweep's.
    pub fn in_sweep(self, cell: SweepCell) -> MeasuredRun<'a> {
        MeasuredRun {
            cell: Some(cell),
            ..self
        }
    }

    pub fn save(mut self, output: Output) -> SavedRun {
        let saved = self.write(output);
        SavedRun {
            opened: self.opened,
            saved,
            trouble: self.trouble,
        }
    }

    fn write(&mut self, mut output: Output) -> Result<PathBuf> {
        let run = &self.opened.run;
        let compares_nothing = run.variants.len() > 1 && !run.comparisons.has_build_times();
        if run.metadata.stopped.is_some() || compares_nothing {
            output = output.sparing_earlier(Kind::Run)?;
        }
        let Err(error) = self.write_derived_files(&output) else {
            return Ok(self.commit(output)?.join("report.html"));
        };
        // This frees the room for what cannot be made again.
        let folder = output
            .unstage_all()
            .and_then(|()| output.sparing_earlier(Kind::Run))
            .and_then(|output| self.commit(output));
        let folder = folder.map_err(|_| error.clone())?;
        self.trouble.get_or_insert(error);
        Ok(folder.join(RUN_FILE))
    }

    fn commit(&mut self, output: Output) -> Result<PathBuf> {
        report::write_samples(&self.opened, &output)?;
        output.commit_record(&mut self.opened.run)
    }

    fn write_derived_files(&self, output: &Output) -> Result<()> {
        report::write_reports(&self.opened, self.cell.as_ref(), output)?;
        for (variant, measured) in self.configs.iter().zip(self.measured) {
            let name = variant.name();
            if let Some(mut pages) = measured.facts.index_file.as_ref() {
                output.write_from(&format!("{name}.idx"), &mut pages)?;
            }
            if let Some(changes) = variant.working_tree_changes() {
                output.write(&format!("{name}.uncommitted.patch"), changes)?;
            }
        }
        Ok(())
    }
}

impl SavedRun {
    /// `is_full` asks for the whole report in place of the brief one.
    pub fn reply(self, destination: &Destination, is_full: bool) -> Result<Reply> {
        let printout = Printout {
            json: to_json(&self.opened.run)?,
            text: if is_full {
                plain::terminal(&summary::full(&self.opened))
            } else {
                brief::terminal(&self.opened)
            },
            pointer: "Report",
        };
        Ok(destination.reply(printout, self.saved, self.trouble))
    }
}
