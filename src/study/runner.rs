//! Runs a study: claims its folder, times its steps against the budget, notes each in the journal,
//! and saves the result.

use std::path::Path;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::journal::Journal;
use crate::app::results_folder::{Printout, save};
use crate::app::{Destination, Ending, Reply, metadata};
use crate::bench::{self, SharedImport};
use crate::config::{RunConfig, digest_of_file};
use crate::error::{Context, Error, Result};
use crate::measure::{Outcome, RunContext, Ui, measure};
use crate::os::stop::Stop;
use crate::postgres::settings::Setting;
use crate::record::folder::{Output, to_json};
use crate::record::{Metadata, Record};
use crate::report::document::Reported;
use crate::workload::Workload;

/// A step that is under way may go on for this share of the budget after its end.
const OVERTIME: f64 = 0.1;

pub trait Study {
    type Record: Reported;

    /// Equal for two commands that measure the same thing.
    fn key(&self) -> Result<String>;

    /// What a new folder is named after.
    fn subject(&self) -> &str {
        Self::Record::KIND.name()
    }

    /// The files that it may write.
    fn file_names() -> Vec<String> {
        Self::Record::file_names()
    }

    /// Does all its measuring in the runner's steps. It fails only if there is nothing to report.
    fn run(&self, runner: &mut Runner) -> Result<Conclusion<Self::Record>>;

    /// How the command ends if nothing went wrong.
    fn ending(&self, _record: &Self::Record) -> Ending {
        Ending::Success
    }

    /// Removes what an earlier study left in the folder, once `record` has replaced it.
    fn remove_earlier(_record: &Self::Record, _folder: &Path) {}
}

pub struct Conclusion<R> {
    pub record: R,
    /// What ended it early, or else the first thing that went wrong.
    pub trouble: Option<Error>,
}

pub struct StudyRequest<S> {
    pub study: S,
    pub budget: Option<Duration>,
    pub timeout: Option<Duration>,
    pub destination: Destination,
}

pub struct Runner<'a> {
    pub context: RunContext<'a>,
    pub metadata: Metadata,
    pub output: Output,
    journal: Journal,
    budget: Option<Duration>,
    /// The seconds of the steps so far, replayed ones too.
    spent: f64,
    import: Option<SharedImport>,
}

impl<S: Study> StudyRequest<S> {
    pub fn run(&self, ui: &dyn Ui) -> Result<Reply> {
        let (destination, kind) = (&self.destination, S::Record::KIND);
        let context = RunContext {
            stop: Stop::install(self.timeout)?,
            ui,
        };
        // Another build of spgbench may have another engine, so it goes on with no study of this one.
        let key = format!(
            "{} {}",
            self.study.key()?,
            digest_of_file("/proc/self/exe".as_ref()).or_fail("cannot read spgbench's own file")?
        );
        let metadata = metadata::now(kind);
        let found = Journal::find(kind, &key, destination)?;
        let is_resumed = found.is_some();
        let (output, journal) = match found {
            Some((folder, mut journal)) => {
                ui.say(&journal.resuming_note(kind, &folder));
                // A finished result stays as it is unless this try ends without a stop.
                journal.holds_earlier |= journal.is_finished;
                (Output::claim(&folder, &[], true)?, journal)
            }
            None => {
                let output = destination.claim(self.study.subject(), &S::file_names())?;
                let holds_earlier = output.path().join(kind.file()).exists();
                (
                    output,
                    Journal::new(key, metadata.started.clone(), holds_earlier),
                )
            }
        };
        let mut runner = Runner {
            context,
            metadata: Metadata {
                started: journal.started.clone(),
                ..metadata
            },
            output,
            journal,
            budget: self.budget,
            spent: 0.0,
            import: None,
        };
        let journal_file = runner.output.path().join(kind.journal_file());
        let earlier_journal = std::fs::read(&journal_file).ok();
        let concluded = self.study.run(&mut runner);
        let is_first_stop = |error: &Error| error.is_stop() && earlier_journal.is_none();
        if concluded.as_ref().is_err_and(|error| !is_first_stop(error)) && !is_resumed {
            // A study that fails with nothing to report leaves the folder as it found it.
            let _ = match earlier_journal {
                Some(journal) => std::fs::write(&journal_file, journal),
                None => std::fs::remove_file(&journal_file),
            };
        }
        let Conclusion {
            mut record,
            trouble,
        } = concluded?;
        let is_stopped = record.metadata_mut().stopped.is_some();
        let saved = if is_stopped && runner.journal.holds_earlier {
            Ok(journal_file)
        } else {
            runner.finish::<S>(&mut record, !is_stopped)
        };
        let trouble = trouble.map(|error| match error {
            Error::Input(_) => error,
            _ if !is_stopped => error,
            _ if destination.overwrite => {
                error.then("the same command without --overwrite goes on from here")
            }
            _ => error.then("the same command goes on from here"),
        });
        let mut reply = destination.reply(Printout::of(&record)?, saved, trouble);
        if matches!(reply.ending, Ending::Success) {
            reply.ending = self.study.ending(&record);
        }
        Ok(reply)
    }
}

impl Runner<'_> {
    /// The result of `work`, or that of an earlier try. One that `is_final` refuses, such as a
    /// failure that may pass, is measured again by the next try.
    pub fn step<T: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        work: impl FnOnce(&mut Self) -> Result<T>,
        is_final: impl Fn(&T) -> bool,
    ) -> Result<T> {
        match self.replay(name) {
            Some(result) => Ok(result),
            None => self.perform(name, work, is_final),
        }
    }

    pub fn replay<T: DeserializeOwned>(&mut self, name: &str) -> Option<T> {
        let replayed = self.journal.replay(name)?;
        self.spent += replayed.seconds;
        Some(replayed.result)
    }

    pub fn perform<T: Serialize>(
        &mut self,
        name: &str,
        work: impl FnOnce(&mut Self) -> Result<T>,
        is_final: impl Fn(&T) -> bool,
    ) -> Result<T> {
        let started = Instant::now();
        let result = work(self);
        let seconds = started.elapsed().as_secs_f64();
        self.spent += seconds;
        let result = result?;
        if is_final(&result) {
            let json = serde_json::to_value(&result).or_fail("cannot write JSON")?;
            self.journal.add(name, seconds, json);
            self.write_journal()?;
        }
        Ok(result)
    }

    fn write_journal(&self) -> Result<()> {
        self.output
            .write_at_once(&self.metadata.kind.journal_file(), to_json(&self.journal)?)
    }

    pub fn spent_seconds(&self) -> f64 {
        self.spent
    }

    /// Infinite without a budget.
    pub fn budget_seconds(&self) -> f64 {
        self.budget
            .map_or(f64::INFINITY, |budget| budget.as_secs_f64())
    }

    /// What is left of the budget between two steps.
    pub fn seconds_left(&self) -> Option<f64> {
        Some((self.budget?.as_secs_f64() - self.spent).max(0.0))
    }

    /// Gives the steps that follow the whole budget.
    pub fn renew_budget(&mut self) {
        self.spent = 0.0;
    }

    /// Ends the next step if it would overrun the budget.
    pub fn stop_for_budget(&self) -> Stop {
        let Some(budget) = self.budget else {
            return self.context.stop;
        };
        let latest = (1.0 + OVERTIME) * budget.as_secs_f64() - self.spent;
        let latest = Duration::try_from_secs_f64(latest.max(0.0)).unwrap_or(Duration::MAX);
        self.context.stop.within(latest)
    }

    /// Compiles the variants, checks the `varied` settings, and has the user agree once to this many
    /// runs. None of that counts against the budget.
    pub fn prepare(&mut self, config: &RunConfig, runs: usize, varied: &[Setting]) -> Result<()> {
        bench::get_ready(config, varied, &self.context)?;
        self.import = bench::import_for_runs(config, runs, varied, &self.context)?;
        Ok(())
    }

    pub fn measure(
        &mut self,
        config: &RunConfig,
        workload: &Workload,
        stop: Stop,
    ) -> Result<Outcome> {
        let context = RunContext {
            stop,
            ..self.context
        };
        let mut bench = bench::for_config(config, workload, self.import.as_ref(), &context)?;
        measure(&mut *bench, &config.spec(), &context)
    }

    /// After this, even a kill leaves a result that can be shown.
    pub fn publish<R: Record>(&self, record: &R) -> Result<()> {
        if self.journal.holds_earlier {
            return Ok(());
        }
        self.output.write_at_once(&R::KIND.file(), to_json(record)?)
    }

    fn finish<S: Study>(
        mut self,
        record: &mut S::Record,
        is_finished: bool,
    ) -> Result<std::path::PathBuf> {
        self.journal.is_finished = is_finished;
        self.journal.holds_earlier = false;
        self.output
            .write(&self.metadata.kind.journal_file(), to_json(&self.journal)?)?;
        let folder = self.output.path().to_path_buf();
        let first_to_open = save(record, self.output)?;
        S::remove_earlier(record, &folder);
        Ok(first_to_open)
    }
}
