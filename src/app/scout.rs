//! The runs that a hunt asks for, on real servers and within a time limit each.

use std::time::{Duration, Instant};

use super::build::with_profiles;
use super::occasion;
use crate::bench::{self, BlankClusters, ServerBench};
use crate::error::{Error, Result};
use crate::measure::hunt::{
    Ending, MOST_CONFIRMATIONS, Reading, Scout, Sighting, SoloRun, Suspect,
};
use crate::measure::{Host, Outcome, analyse, measure};
use crate::profile::compare::{aligned, changes};
use crate::profile::{Profile, Recording};
use crate::record::Opened;
use crate::record::hunt::{GrownFunction, LossMetric};
use crate::spec::shape::TableShape;
use crate::spec::{HuntSpec, Spec};

const SCREENING_ROUNDS: u32 = 2;
const CONFIRMING_ROUNDS: u32 = 12;
/// These are enough for a large loss.
const FEWER_CONFIRMING_ROUNDS: u32 = 8;
/// For the plain shape, by which the limit for all others is set.
const FIRST_LIMIT: Duration = Duration::from_secs(120);
const SHORTEST_LIMIT: Duration = Duration::from_secs(10);
const LIMIT_OVER_PLAIN: u32 = 10;
const MOST_GROWN_FUNCTIONS: usize = 5;

pub struct ServerScout<'a> {
    spec: &'a HuntSpec,
    host: Host<'a>,
    budget: Duration,
    started: Instant,
    /// For one screening.
    limit: Duration,
    blanks: BlankClusters,
    /// Those of the run on the plain shape, which hold for all others too.
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

enum Attempt {
    Ended(Box<(Opened, Outcome)>),
    /// No side got as far as a build.
    Failed(Error),
    OutOfTime,
}

impl<'a> ServerScout<'a> {
    pub fn new(spec: &'a HuntSpec, host: Host<'a>, budget: Duration) -> Self {
        ServerScout {
            spec,
            host,
            budget,
            started: Instant::now(),
            limit: FIRST_LIMIT,
            blanks: BlankClusters::default(),
            warnings: Vec::new(),
            notes: Vec::new(),
        }
    }

    fn announce(&self, doing: &str, shape: &TableShape) {
        let seconds = self.started.elapsed().as_secs();
        let budget = self.budget.as_secs();
        self.host
            .ui
            .say(&format!("{seconds} of {budget} s: {doing} {shape}"));
    }

    fn attempt(&mut self, spec: &Spec, limit: Duration) -> Result<Attempt> {
        let host = Host {
            stop: self.host.stop.within(limit),
            ..self.host
        };
        let workload = bench::load_workload(spec, &host)?;
        let mut servers = ServerBench::new(spec, &workload).reusing(&mut self.blanks);
        let measured = measure(&mut servers, spec, &host);
        self.host.stop.check()?;
        match measured {
            Ok(Outcome {
                stopped: Some(error),
                ..
            })
            | Err(error)
                if error.ends_run() =>
            {
                if error.is_stop() {
                    Ok(Attempt::OutOfTime)
                } else {
                    Err(error)
                }
            }
            Ok(outcome) => {
                let opened = with_profiles(analyse(spec, &outcome, occasion::now()), &outcome);
                Ok(Attempt::Ended(Box::new((opened, outcome))))
            }
            Err(error) => Ok(Attempt::Failed(error)),
        }
    }

    /// All variants, for a few rounds.
    fn run_briefly(&mut self, shape: &TableShape) -> Result<Sighting> {
        let is_plain = shape.features().is_empty();
        let limit = if is_plain { FIRST_LIMIT } else { self.limit };
        let started = Instant::now();
        let spec = self
            .spec
            .on_shape(shape, &self.all_variants(), SCREENING_ROUNDS);
        match self.attempt(&spec, limit)? {
            Attempt::Ended(ended) => {
                let run = &ended.0.run;
                if is_plain {
                    self.limit = SHORTEST_LIMIT.max(LIMIT_OVER_PLAIN * started.elapsed());
                    self.warnings.clone_from(&run.warnings);
                    self.notes.clone_from(&run.notes);
                }
                Ok(Sighting::of_run(run))
            }
            Attempt::Failed(error) if is_plain => Err(error),
            Attempt::Failed(error) => Ok(Sighting {
                shared_fault: Some(format!("failed: {error}")),
                ..Sighting::default()
            }),
            Attempt::OutOfTime => self.try_each_alone(shape),
        }
    }

    /// After a run that was out of time: gives each side the limit to itself, to see which is slow.
    fn try_each_alone(&mut self, shape: &TableShape) -> Result<Sighting> {
        let mut runs = Vec::new();
        for (at, variant) in self.spec.run.variants.iter().enumerate() {
            let started = Instant::now();
            let ending = match self.attempt(&self.spec.on_shape(shape, &[at], 1), self.limit)? {
                Attempt::Ended(ended) => {
                    Ending::of_variant(ended.0.run.baseline(), started.elapsed())
                }
                Attempt::Failed(error) => Ending::Failed(error.to_string()),
                Attempt::OutOfTime => Ending::OutOfTime,
            };
            let variant = variant.name().into();
            runs.push(SoloRun { variant, ending });
        }
        Ok(Sighting::of_solo_runs(&runs, self.limit))
    }

    fn all_variants(&self) -> Vec<usize> {
        (0..self.spec.run.variants.len()).collect()
    }

    fn confirmation(&self, suspects: &[Suspect]) -> Spec {
        let Suspect { shape, reading } = &suspects[0];
        let readings = || suspects.iter().map(|suspect| &suspect.reading);
        let names = self.spec.run.variant_names();
        let mut sides = self.all_variants();
        sides.retain(|at| *at == 0 || names[*at] == reading.variant);
        let default = if readings().all(Reading::is_large) {
            FEWER_CONFIRMING_ROUNDS
        } else {
            CONFIRMING_ROUNDS
        };
        let rounds = self
            .spec
            .run
            .layouts
            .or(self.spec.run.rounds)
            .unwrap_or(default);
        let mut spec = self.spec.on_shape(shape, &sides, rounds);
        spec.judged_together = MOST_CONFIRMATIONS * suspects.len();
        let is_about = |metric| readings().any(|reading| reading.metric == metric);
        spec.collect.profiles = is_about(LossMetric::BuildTime);
        spec.collect.query_profiles = is_about(LossMetric::QueryTime);
        spec
    }
}

impl Scout for ServerScout<'_> {
    fn screen(&mut self, shape: &TableShape) -> Result<Sighting> {
        self.announce("screening", shape);
        self.run_briefly(shape)
    }

    fn confirm(&mut self, suspects: &[Suspect]) -> Result<Sighting> {
        let Suspect { shape, reading } = &suspects[0];
        let metrics: Vec<&str> = suspects
            .iter()
            .map(|suspect| suspect.reading.metric.name())
            .collect();
        self.announce(
            &format!("confirming a loss in {} on", metrics.join(" and ")),
            shape,
        );
        if reading.is_fault() {
            return self.run_briefly(shape);
        }
        let spec = self.confirmation(suspects);
        let limit = FIRST_LIMIT + self.limit * spec.rounds.unwrap_or(1);
        let Attempt::Ended(ended) = self.attempt(&spec, limit)? else {
            return Ok(Sighting::default());
        };
        let (opened, outcome) = *ended;
        let query_samples = outcome
            .variants
            .iter()
            .flat_map(|variant| &variant.facts.query_samples);
        let query_profiles: Vec<Profile> = query_samples.map(profile_of).collect();
        let grown = [
            (LossMetric::BuildTime, grown_functions(&opened.profiles)),
            (LossMetric::QueryTime, grown_functions(&query_profiles)),
        ];
        Ok(Sighting {
            grown: grown.into(),
            ..Sighting::of_run(&opened.run)
        })
    }

    fn spent(&self) -> f64 {
        self.started.elapsed().div_duration_f64(self.budget)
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
    for change in changes(before, &aligned(before, after)) {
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
