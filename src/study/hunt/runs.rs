//! The runs that a hunt asks for, on real servers and within a time limit each.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::alone::{Ending, SoloRun};
use super::reading::{Reading, ShapeResult, smallest_loss};
use super::search::{MOST_CONFIRMATIONS, ShapeRunner};
use super::suspect::Suspect;
use crate::app::run_folder::MeasuredRun;
use crate::bench;
use crate::config::shape::TableShape;
use crate::config::{HuntConfig, RunConfig};
use crate::error::{Error, Result};
use crate::measure::Outcome;
use crate::os::stop::Stop;
use crate::profile::compare::{aligned, changes};
use crate::profile::{Profile, Recording};
use crate::record::hunt::{GrownFunction, LossKind};
use crate::record::{LoadedRun, Metadata, Quantity, Warning};
use crate::spec::Goal;
use crate::study::runner::Runner;

/// Loading and checking take longer than these do.
const SCREENING_ROUNDS: u32 = 4;
/// For what is compared between rebuilds. A time gets rounds until it is clear.
const CONFIRMING_ROUNDS: u32 = 12;
/// A confirmation's budget, in screenings of its shape.
const CONFIRMING_OVER_SCREENING: f64 = 6.0;
/// For the plain shape, by which the limit for all others is set.
const FIRST_LIMIT: Duration = Duration::from_secs(120);
const SHORTEST_LIMIT: Duration = Duration::from_secs(10);
const LIMIT_OVER_PLAIN: u32 = 10;
const MOST_GROWN_FUNCTIONS: usize = 5;

pub struct ServerShapeRunner<'a, 'b> {
    config: &'a HuntConfig,
    runner: &'a mut Runner<'b>,
    pub plain: PlainRun,
    /// By the shape in words.
    screening_seconds: HashMap<String, f64>,
}

/// What the run on the plain shape says of all others too.
#[derive(Default, Serialize, Deserialize)]
pub struct PlainRun {
    took: Duration,
    pub warnings: Vec<Warning>,
    pub notes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Screening {
    result: ShapeResult,
    plain: Option<PlainRun>,
}

/// The runs on one shape.
struct ShapeRuns<'a> {
    config: &'a HuntConfig,
    shape: &'a TableShape,
    /// The time limit of one screening.
    limit: Duration,
    /// That of one confirmation.
    budget_seconds: f64,
    /// Ends them when the budget does.
    stop: Stop,
}

enum Attempt {
    Ended(Box<(LoadedRun, Outcome)>),
    /// No side got as far as a build.
    Failed(Error),
    OutOfTime,
    OutOfBudget,
}

impl<'a, 'b> ServerShapeRunner<'a, 'b> {
    pub fn new(config: &'a HuntConfig, runner: &'a mut Runner<'b>) -> Self {
        ServerShapeRunner {
            config,
            runner,
            plain: PlainRun::default(),
            screening_seconds: HashMap::new(),
        }
    }

    fn step<T: Serialize + DeserializeOwned>(
        &mut self,
        doing: &str,
        shape: &TableShape,
        work: impl FnOnce(&ShapeRuns, &mut Runner) -> Result<T>,
    ) -> Result<T> {
        let limit = SHORTEST_LIMIT.max(LIMIT_OVER_PLAIN * self.plain.took);
        let screening_seconds = self
            .screening_seconds
            .get(&shape.to_string())
            .unwrap_or(&0.0);
        let runs = ShapeRuns {
            config: self.config,
            shape,
            limit,
            budget_seconds: CONFIRMING_OVER_SCREENING * screening_seconds,
            stop: self.runner.stop_for_budget(),
        };
        let name = format!("{doing} {shape}");
        let announced = |runner: &mut Runner| {
            let (spent, budget) = (runner.spent_seconds().floor(), runner.budget_seconds());
            runner
                .context
                .ui
                .say(&format!("{spent} of {budget:.0} s: {name}"));
            work(&runs, runner)
        };
        self.runner.step(&name, announced, |_| true)
    }
}

/// `stop` is that of the budget.
fn attempt(
    config: &RunConfig,
    limit: Duration,
    stop: Stop,
    runner: &mut Runner,
) -> Result<Attempt> {
    let workload = bench::load_workload(config, &runner.context)?;
    let measured = runner.measure(config, &workload, stop.within(limit));
    runner.context.stop.check()?;
    match measured {
        Ok(Outcome {
            stopped: Some(error),
            ..
        })
        | Err(error)
            if error.ends_run() =>
        {
            if !error.is_stop() {
                Err(error)
            } else if stop.check().is_err() {
                Ok(Attempt::OutOfBudget)
            } else {
                Ok(Attempt::OutOfTime)
            }
        }
        Ok(outcome) => {
            let opened = MeasuredRun::of(config, &outcome, runner.metadata.clone()).opened;
            Ok(Attempt::Ended(Box::new((opened, outcome))))
        }
        Err(error) => Ok(Attempt::Failed(error)),
    }
}

impl ShapeRuns<'_> {
    /// All variants, for a few rounds.
    fn screen(&self, runner: &mut Runner) -> Result<Screening> {
        let is_plain = self.shape.features().is_empty();
        let limit = if is_plain { FIRST_LIMIT } else { self.limit };
        let started = Instant::now();
        let config = self
            .config
            .on_shape(self.shape, &self.all_variants(), SCREENING_ROUNDS);
        let mut plain = None;
        // Without the plain shape, a hunt would have nothing to say.
        let stop = if is_plain {
            runner.context.stop
        } else {
            self.stop
        };
        let result = match attempt(&config, limit, stop, runner)? {
            Attempt::Ended(ended) => {
                let result = ShapeResult::of_run(&ended.0.run);
                let Metadata {
                    warnings, notes, ..
                } = ended.0.run.metadata;
                plain = is_plain.then(|| PlainRun {
                    took: started.elapsed(),
                    warnings,
                    notes,
                });
                result
            }
            Attempt::Failed(error) if is_plain => return Err(error),
            Attempt::Failed(error) => ShapeResult {
                shared_fault: Some(format!("failed: {error}")),
                ..ShapeResult::default()
            },
            Attempt::OutOfTime => self.try_each_alone(limit, runner)?,
            Attempt::OutOfBudget => ShapeResult::unfinished(),
        };
        Ok(Screening { result, plain })
    }

    /// After a run that was out of time: gives each side the limit to itself, to see which is slow.
    fn try_each_alone(&self, limit: Duration, runner: &mut Runner) -> Result<ShapeResult> {
        let mut runs = Vec::new();
        for (at, variant) in self.config.run.variants.iter().enumerate() {
            let started = Instant::now();
            let ending = match attempt(
                &self.config.on_shape(self.shape, &[at], 1),
                limit,
                self.stop,
                runner,
            )? {
                Attempt::Ended(ended) => {
                    Ending::of_variant(ended.0.run.baseline(), started.elapsed())
                }
                Attempt::Failed(error) => Ending::Failed(error.to_string()),
                Attempt::OutOfTime => Ending::OutOfTime,
                Attempt::OutOfBudget => return Ok(ShapeResult::unfinished()),
            };
            runs.push(SoloRun {
                variant: variant.name().into(),
                ending,
            });
        }
        Ok(ShapeResult::of_solo_runs(&runs, limit))
    }

    fn confirm(&self, suspects: &[Suspect], runner: &mut Runner) -> Result<ShapeResult> {
        if suspects[0].reading.is_fault() {
            return Ok(self.screen(runner)?.result);
        }
        let mut config = self.confirmation(suspects);
        let left = runner.seconds_left().unwrap_or(f64::INFINITY);
        config.stopping.budget_seconds = Some(match config.rounds {
            Some(_) => left,
            None => left.min(self.budget_seconds),
        });
        let limit = FIRST_LIMIT + self.limit * config.rounds.unwrap_or(CONFIRMING_ROUNDS);
        let Attempt::Ended(ended) = attempt(&config, limit, self.stop, runner)? else {
            return Ok(ShapeResult::default());
        };
        let (opened, outcome) = *ended;
        let query_samples = outcome
            .variants
            .iter()
            .flat_map(|variant| &variant.facts.query_samples);
        let query_profiles: Vec<Profile> = query_samples.map(profile_of).collect();
        let grown = [
            (Quantity::BuildTime, grown_functions(&opened.profiles)),
            (Quantity::QueryTime, grown_functions(&query_profiles)),
        ];
        Ok(ShapeResult {
            grown: grown.into(),
            ..ShapeResult::of_run(&opened.run)
        })
    }

    fn all_variants(&self) -> Vec<usize> {
        (0..self.config.run.variants.len()).collect()
    }

    fn confirmation(&self, suspects: &[Suspect]) -> RunConfig {
        let Suspect { shape, reading } = &suspects[0];
        let readings = || suspects.iter().map(|suspect| &suspect.reading);
        let names = self.config.run.variant_names();
        let mut sides = self.all_variants();
        sides.retain(|at| *at == 0 || names[*at] == reading.variant);
        let asked = self.config.run.layouts.or(self.config.run.rounds);
        let mut config = self
            .config
            .on_shape(shape, &sides, asked.unwrap_or(CONFIRMING_ROUNDS));
        let time_of =
            |reading: &Reading| Quantity::times().find(|it| reading.metric == LossKind::Worse(*it));
        let times: Option<Vec<Quantity>> = readings().map(time_of).collect();
        if asked.is_none() && times.is_some() {
            config.rounds = None;
            config.awaited = times;
            config.stopping.goal = Goal::Limit(smallest_loss(Quantity::BuildTime));
        }
        // Valgrind would take as long as the rounds. `build` on the loss's workload gives its causes.
        config.collect.skips_counts = true;
        config.judged_together = MOST_CONFIRMATIONS * suspects.len();
        let is_about =
            |quantity| readings().any(|reading| reading.metric == LossKind::Worse(quantity));
        config.collect.profiles = is_about(Quantity::BuildTime);
        config.collect.query_profiles = is_about(Quantity::QueryTime);
        config
    }
}

impl ShapeRunner for ServerShapeRunner<'_, '_> {
    fn screen(&mut self, shape: &TableShape) -> Result<ShapeResult> {
        let before = self.runner.spent_seconds();
        let Screening { result, plain } =
            self.step("screening", shape, |runs, runner| runs.screen(runner))?;
        let seconds = self.runner.spent_seconds() - before;
        self.screening_seconds.insert(shape.to_string(), seconds);
        if let Some(plain) = plain {
            self.plain = plain;
        }
        Ok(result)
    }

    fn confirm(&mut self, suspects: &[Suspect]) -> Result<ShapeResult> {
        let shape = &suspects[0].shape;
        let kinds: Vec<&str> = suspects
            .iter()
            .map(|suspect| suspect.reading.metric.name())
            .collect();
        let doing = format!("confirming a loss in {} on", kinds.join(" and "));
        self.step(&doing, shape, |runs, runner| runs.confirm(suspects, runner))
    }

    fn spent(&self) -> f64 {
        self.runner.spent_seconds() / self.runner.budget_seconds()
    }
}

fn profile_of(recording: &Recording) -> Profile {
    Profile {
        seconds: Some(recording.seconds),
        samples: Some(recording.stacks.total() as u64),
        ..Profile::of_stacks("", recording.stacks.clone())
    }
}

/// Empty unless both sides have a profile.
fn grown_functions(profiles: &[Profile]) -> Vec<GrownFunction> {
    let [before, after] = profiles else {
        return Vec::new();
    };
    let mut grown = Vec::new();
    let after = aligned(before, after);
    for change in changes(before, &after) {
        if let (Some(before_ms), Some(after_ms)) = (change.before_ms, change.after_ms)
            && after_ms > before_ms
            && change.within_noise == Some(false)
        {
            let symbol = change.symbol;
            grown.push(GrownFunction {
                symbol,
                before_ms,
                after_ms,
            });
        }
    }
    grown.truncate(MOST_GROWN_FUNCTIONS);
    grown
}
