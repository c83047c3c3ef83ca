//! Runs the measured statement once, while it is watched, metered and perhaps sampled.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::cpu::{Meter, Metered, ServerProcesses};
use super::messages;
use super::undo::undo_build;
use super::watcher::Watcher;
use super::workspace::Workspace;
use crate::bench::phases::{Timeline, validation_seconds};
use crate::error::{Error, Result, failure};
use crate::measure::{Recording, Timing, Ui};
use crate::postgres::activity::{BuildProgress, wal_position};
use crate::postgres::connect::{Notice, Session};
use crate::postgres::locks::LOCK_NOT_AVAILABLE;
use crate::profile::sample::HZ;
use crate::profile::sample::remote::{KERNEL, STATEMENT, Sampler};
use crate::record::Phase;
use crate::units;

const DRAIN_EVERY: Duration = Duration::from_millis(5);
/// A short build is polled often, and a long one seldom.
const SHORTEST_POLL: Duration = Duration::from_millis(10);
const LONGEST_POLL: Duration = Duration::from_millis(100);

/// Where a build's samples go.
pub struct Sampling<'a> {
    pub recording: &'a mut Recording,
    /// Sampling workers means following every process that the postmaster starts.
    pub follows_workers: bool,
}

/// A build that can start at once.
pub struct ReadyBuild {
    builder: Session,
    watcher: Watcher,
    processes: Option<ServerProcesses>,
    statement: String,
    needs_transaction: bool,
}

/// The building connection is handed back, since temporary tables live in it.
pub struct FinishedBuild {
    pub timing: Timing,
    pub builder: Session,
    pub processes: Option<ServerProcesses>,
}

struct Execution {
    result: Result<()>,
    start: Instant,
    end: Instant,
}

impl ReadyBuild {
    pub fn new(workspace: &mut Workspace, variant: &str) -> Result<ReadyBuild> {
        let watching = workspace.connect()?;
        let mut builder = workspace.session()?;
        undo_build(&mut builder, workspace)?;
        Ok(ReadyBuild {
            processes: workspace.processes(&mut builder, &watching)?,
            watcher: Watcher::new(watching, variant, builder.pid),
            builder,
            statement: workspace.loaded.statement.clone(),
            needs_transaction: workspace.is_in_users_database(),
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

    /// The samples are kept even if the build fails or is stopped.
    pub fn run(mut self, mut sampling: Option<Sampling>, ui: &dyn Ui) -> Result<FinishedBuild> {
        let mut sampler = sampling.as_mut().and_then(|sampling| self.attach(sampling));
        let wal_before = wal_position(&mut self.watcher.session)?;
        if self.needs_transaction {
            // Our settings come with the BEGIN. Before version 13, a timeout that is lifted in the
            // statement's own message would still end it.
            self.builder.execute("BEGIN")?;
        }
        self.builder.take_notices();
        let mut meter = self.processes.clone().and_then(Meter::start);
        let Execution { result, start, end } = self.execute(&mut sampler, &mut meter, ui);

        let notices = self.builder.take_notices();
        let mut usage = messages::usage(&notices);
        usage.workers.started = usage.workers.started.max(self.watcher.workers.len() as u32);
        let metered = meter.and_then(|meter| meter.read(usage.workers.started > 0));
        let wall = (end - start).as_secs_f64();
        let cpu = metered.as_ref().map(|metered| metered.cpu);
        if let (Some(sampler), Some(sampling)) = (sampler, sampling) {
            self.keep_samples(sampler, sampling, metered.as_ref());
        }
        result.map_err(|error| with_progress(error, wall, &self.watcher))?;
        if self.needs_transaction {
            self.builder.execute("COMMIT")?;
        }

        usage.wal_bytes = self.wal_since(wal_before)?;
        usage.queued = metered.as_ref().map_or(0.0, |metered| metered.queued);
        usage.stolen = metered.as_ref().map_or(0.0, |metered| metered.stolen);
        usage.peak_memory = metered.map(|metered| metered.peak_memory);
        usage.blockers = self.watcher.blockers.all();
        let phases = self.phases(&notices, start, end);
        let validation_seconds = validation_seconds(&phases);
        Ok(FinishedBuild {
            timing: Timing {
                wall,
                cpu,
                phases,
                validation_seconds,
                server: Some(usage),
                ..Timing::default()
            },
            builder: self.builder,
            processes: self.processes,
        })
    }

    fn wal_since(&mut self, before: Option<u64>) -> Result<Option<u64>> {
        let now = wal_position(&mut self.watcher.session)?;
        Ok(now.zip(before).map(|(now, then)| now.saturating_sub(then)))
    }

    /// Before version 12 there is no view of progress, but the sorts say when they begin and end.
    fn phases(&self, notices: &[Notice], start: Instant, end: Instant) -> Vec<Phase> {
        if self.builder.version >= 120_000 {
            self.watcher.timeline.phases(start, end)
        } else {
            Timeline::from_trace_sort(notices).phases(start, end)
        }
    }

    fn attach(&self, sampling: &mut Sampling) -> Option<Sampler> {
        let processes = self.processes.as_ref()?;
        match Sampler::attach(
            processes.backend,
            sampling.follows_workers,
            &processes.helpers,
        ) {
            Ok(sampler) => Some(sampler),
            Err(refusal) => {
                sampling.recording.refusal = Some(refusal);
                None
            }
        }
    }

    /// The statement runs on a thread of its own, and this one watches until it ends.
    fn execute(
        &mut self,
        sampler: &mut Option<Sampler>,
        meter: &mut Option<Meter>,
        ui: &dyn Ui,
    ) -> Execution {
        let ReadyBuild {
            builder,
            watcher,
            statement,
            ..
        } = self;
        let pause = if sampler.is_some() {
            DRAIN_EVERY
        } else {
            SHORTEST_POLL
        };
        std::thread::scope(|scope| {
            let (hangs_up_when_done, done) = mpsc::channel::<()>();
            let building = scope.spawn(move || {
                let start = Instant::now();
                let result = builder.execute(statement);
                let end = Instant::now();
                drop(hangs_up_when_done);
                Execution { result, start, end }
            });
            let started = Instant::now();
            let mut next_poll = started + SHORTEST_POLL;
            while done.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                if let Some(sampler) = sampler {
                    sampler.drain();
                }
                if Instant::now() < next_poll {
                    continue;
                }
                // If the server is in trouble, the builder's error says more than ours would.
                for worker in watcher.poll(ui).unwrap_or_default() {
                    if let Some(meter) = meter {
                        meter.see_worker(worker);
                    }
                }
                next_poll =
                    Instant::now() + (started.elapsed() / 20).clamp(SHORTEST_POLL, LONGEST_POLL);
            }
            building.join().expect("the builder does not panic")
        })
    }

    /// `metered` is `None` if the backend has died.
    fn keep_samples(&self, mut sampler: Sampler, sampling: Sampling, metered: Option<&Metered>) {
        let recording = sampling.recording;
        sampler.drain();
        let (lost, sees_kernel) = (sampler.lost, sampler.sees_kernel);
        // On a server that others use too, a new process may be anyone's.
        let is_own_server = self
            .processes
            .as_ref()
            .is_some_and(|processes| processes.postmaster.is_some());
        let before = recording.stacks.total();
        sampler.finish(
            |process| is_own_server || self.watcher.workers.contains(&process),
            &mut recording.stacks,
        );
        let taken = recording.stacks.total() - before + lost as f64;
        let seconds = match metered {
            Some(metered) if sampling.follows_workers => metered.cpu,
            Some(metered) => metered.cpu - metered.workers_cpu,
            None => taken / HZ as f64,
        };
        if !sees_kernel {
            // Left out, the kernel's time would be spread over all other functions.
            let missing = (seconds * HZ as f64 - taken).round().max(0.0);
            recording.stacks.add_named([STATEMENT, KERNEL], missing);
            recording.infers_kernel = true;
        }
        recording.lost += lost;
        recording.seconds += seconds;
    }
}

/// Says how far a build had come, and whom it was waiting for.
fn with_progress(error: Error, seconds: f64, watcher: &Watcher) -> Error {
    let mut when = format!("the build had run for {}", units::seconds(seconds));
    if let Some(BuildProgress { phase, percent }) = &watcher.progress {
        when += &format!(", and was in the phase {phase:?}");
        if let Some(percent) = percent {
            when += &format!(" with {percent}% of it done");
        }
    }
    let mut blockers = watcher.blockers.current();
    if error.sqlstate() == Some(LOCK_NOT_AVAILABLE) {
        // The last look may have come after the wait had ended.
        blockers = watcher.blockers.all();
    }
    if let Some(blocker) = blockers.last() {
        when += &format!("; it was waiting for {}", blocker.with_table());
    }
    error.then(&when)
}
