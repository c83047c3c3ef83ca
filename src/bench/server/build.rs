//! Runs the measured statement once, while it is watched, metered and perhaps sampled.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use super::cpu::{Meter, ServerProcesses};
use super::database::TestDatabase;
use super::load::BuildStep;
use super::messages;
use super::poller::ProgressPoller;
use super::undo::undo_build;
use crate::bench::phases::{PhaseLog, validation_seconds};
use crate::bench::recorder::{ProcessRecorder, Sampling};
use crate::error::{Error, Result, failure};
use crate::measure::{StepTiming, Timing, Ui};
use crate::os::process::Process;
use crate::postgres::activity::{self, BuildProgress, wal_position};
use crate::postgres::connect::Session;
use crate::postgres::locks::LOCK_NOT_AVAILABLE;
use crate::profile::sample::remote::BuildProcesses;
use crate::record::Timeline;
use crate::units;

const DRAIN_EVERY: Duration = Duration::from_millis(5);
/// A short build is polled often, and a long one seldom.
const SHORTEST_POLL: Duration = Duration::from_millis(10);
const LONGEST_POLL: Duration = Duration::from_millis(100);

/// What is kept of a build besides its timing, even if it fails or is stopped.
pub struct Observation<'a> {
    pub sampling: Option<Sampling<'a>>,
    pub timeline: &'a mut Option<Timeline>,
    /// It is given up when the build ends, before its samples are named.
    pub turn: Option<MutexGuard<'a, ()>>,
}

/// A build that can start at once.
pub struct ReadyBuild {
    builder: Session,
    poller: ProgressPoller,
    processes: Option<ServerProcesses>,
    steps: Vec<BuildStep>,
}

/// The building connection is handed back, since temporary tables live in it.
pub struct FinishedBuild {
    pub timing: Timing,
    pub builder: Session,
    pub processes: Option<ServerProcesses>,
}

struct Execution {
    result: Result<Vec<StepTiming>>,
    start: Instant,
    end: Instant,
}

impl ReadyBuild {
    pub fn new(database: &mut TestDatabase, variant: &str) -> Result<ReadyBuild> {
        let watching = database.connect()?;
        let mut builder = database.session()?;
        undo_build(&mut builder, database)?;
        Ok(ReadyBuild {
            processes: database.processes(&mut builder, &watching)?,
            poller: ProgressPoller::new(watching, variant, builder.pid),
            builder,
            steps: database.set_up.steps_or_statement(),
        })
    }

    pub fn pin(&self, core: usize) -> Result<()> {
        if self
            .processes
            .as_ref()
            .is_some_and(|processes| processes.pin(core))
        {
            return Ok(());
        }
        Err(failure!(
            "its backend cannot be moved to one core; use --schedule in-turn"
        ))
    }

    pub fn run(self, ui: &dyn Ui) -> Result<FinishedBuild> {
        self.build(None, ui)
    }

    pub fn run_observed(self, observation: Observation, ui: &dyn Ui) -> Result<FinishedBuild> {
        self.build(Some(observation), ui)
    }

    fn build(mut self, mut observation: Option<Observation>, ui: &dyn Ui) -> Result<FinishedBuild> {
        let members = match observation {
            Some(_) => Some(self.members()?),
            None => None,
        };
        let wal_before = wal_position(&mut self.poller.session)?;
        self.builder.take_notices();
        let sampling = observation.as_mut().and_then(|it| it.sampling.take());
        let is_local = self.processes.is_some();
        let mut recorder =
            members.map(|members| ProcessRecorder::start(members, &[], is_local, sampling));
        let mut meter = self.processes.clone().and_then(Meter::start);
        let Execution { result, start, end } = self.execute(&mut recorder, &mut meter, ui);
        if let Some(recorder) = &mut recorder {
            recorder.stop(end - start);
        }
        if let Some(observation) = &mut observation {
            observation.turn = None;
        }

        let notices = self.builder.take_notices();
        let mut usage = messages::usage(&notices, end);
        usage.workers.started = usage.workers.started.max(self.poller.workers.len() as u32);
        let metered = meter.and_then(|meter| meter.read(usage.workers.started > 0));
        let wall = (end - start).as_secs_f64();
        let cpu = metered.as_ref().map(|metered| metered.cpu);
        // Before version 12 there is no view of progress, but sorts say when they begin and end.
        if self.builder.version < 120_000 {
            self.poller.phases = PhaseLog::from_trace_sort(&notices);
        }
        // Naming the samples can take seconds, in which the server writes more WAL.
        let result = result.map_err(|error| with_progress(error, wall, &self.poller));
        let wal_bytes = result.clone().and_then(|_| self.count_wal(wal_before));
        if let (Some(recorder), Some(observation)) = (recorder, observation) {
            let workers_cpu = metered.as_ref().map(|metered| metered.workers_cpu);
            *observation.timeline =
                Some(recorder.finish(start..end, &self.poller.phases, workers_cpu));
        }

        usage.wal_bytes = wal_bytes?;
        usage.queued = metered.as_ref().map_or(0.0, |metered| metered.queued);
        usage.workers_cpu = metered.as_ref().map_or(0.0, |metered| metered.workers_cpu);
        usage.stolen = metered.as_ref().map_or(0.0, |metered| metered.stolen);
        usage.memory = metered.and_then(|metered| metered.memory);
        usage.blockers = self.poller.blockers.all();
        let phases = self.poller.phases.phases(start, end);
        let validation_seconds = validation_seconds(&phases);
        Ok(FinishedBuild {
            timing: Timing {
                wall,
                cpu,
                phases,
                validation_seconds,
                steps: result?,
                server: Some(usage),
                ..Timing::default()
            },
            builder: self.builder,
            processes: self.processes,
        })
    }

    fn count_wal(&mut self, before: Option<u64>) -> Result<Option<u64>> {
        let now = wal_position(&mut self.poller.session)?;
        Ok(now.zip(before).map(|(now, then)| now.saturating_sub(then)))
    }

    fn members(&mut self) -> Result<BuildProcesses> {
        let Some(processes) = &self.processes else {
            return Ok(BuildProcesses::alone(Process(self.builder.pid)));
        };
        Ok(BuildProcesses {
            leader: processes.backend,
            helpers: processes.helpers.clone(),
            most_workers: activity::most_workers(&mut self.builder)?,
        })
    }

    /// The statement runs on a thread of its own, and this one watches until it ends.
    fn execute(
        &mut self,
        recorder: &mut Option<ProcessRecorder>,
        meter: &mut Option<Meter>,
        ui: &dyn Ui,
    ) -> Execution {
        let ReadyBuild {
            builder,
            poller,
            steps,
            processes,
        } = self;
        let backend = processes.as_ref().map(|it| it.backend);
        let pause = if recorder.as_ref().is_some_and(ProcessRecorder::is_sampling) {
            DRAIN_EVERY
        } else {
            SHORTEST_POLL
        };
        let start = &OnceLock::new();
        std::thread::scope(|scope| {
            let (hangs_up_when_done, done) = mpsc::channel::<()>();
            let building = scope.spawn(move || {
                let start = *start.get_or_init(Instant::now);
                let result = (steps.iter())
                    .map(|step| run_step(builder, step, backend))
                    .collect();
                let end = Instant::now();
                drop(hangs_up_when_done);
                Execution { result, start, end }
            });
            let started = *start.wait();
            let mut next_poll = started + SHORTEST_POLL;
            while done.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                recorder.iter_mut().for_each(ProcessRecorder::drain);
                if Instant::now() < next_poll {
                    continue;
                }
                let asked = started.elapsed();
                let helpers = recorder.as_ref().map(ProcessRecorder::helpers);
                // If the server is in trouble, the builder's error says more than ours would.
                let members = poller
                    .poll(helpers.unwrap_or_default(), ui)
                    .unwrap_or_default();
                if let Some(recorder) = recorder {
                    recorder.poll(asked, &members);
                }
                if let Some(meter) = meter {
                    meter.poll(&activity::workers_among(&members));
                }
                next_poll =
                    Instant::now() + (started.elapsed() / 20).clamp(SHORTEST_POLL, LONGEST_POLL);
            }
            building.join().expect("the builder does not panic")
        })
    }
}

fn run_step(
    builder: &mut Session,
    step: &BuildStep,
    backend: Option<Process>,
) -> Result<StepTiming> {
    for statement in &step.before {
        builder.execute(statement)?;
    }
    let used = || Some(backend?.scheduling()?.running);
    let (used_before, start) = (used(), Instant::now());
    builder.execute(&step.build)?;
    Ok(StepTiming {
        wall: start.elapsed().as_secs_f64(),
        cpu: used().zip(used_before).map(|(now, then)| now - then),
    })
}

/// Says how far a build had come, and whom it was waiting for.
fn with_progress(error: Error, seconds: f64, poller: &ProgressPoller) -> Error {
    let mut when = format!("the build had run for {}", units::seconds(seconds));
    if let Some(BuildProgress { phase, percent }) = &poller.progress {
        when += &format!(", and was in the phase {phase:?}");
        if let Some(percent) = percent {
            when += &format!(" with {percent}% of it done");
        }
    }
    let mut blockers = poller.blockers.current();
    if error.sqlstate() == Some(LOCK_NOT_AVAILABLE) {
        // The last poll may have come after the wait had ended.
        blockers = poller.blockers.all();
    }
    if let Some(blocker) = blockers.last() {
        when += &format!("; it was waiting for {}", blocker.with_table());
    }
    error.then(&when)
}
