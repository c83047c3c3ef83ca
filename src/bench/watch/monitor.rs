//! Looks at one running build again and again, until it ends or we are stopped.

use std::time::{Duration, Instant};

use super::progress_rate::{ProgressRate, WorkDone};
use crate::bench::blockers::BlockerLog;
use crate::bench::phases::PhaseLog;
use crate::bench::recorder::{ProcessRecorder, Sampling};
use crate::bench::stats::{Access, stats};
use crate::error::Result;
use crate::measure::{Facts, RunContext, VariantOutcome, WatchOutcome};
use crate::os::process::Process;
use crate::postgres::catalog::server_info;
use crate::postgres::connect::{Session, redact};
use crate::postgres::running_build::{
    RunningBuild, StoredIndex, definition_in_progress, valid_indexes,
};
use crate::postgres::temp_files::TempFiles;
use crate::postgres::{activity, locks};
use crate::profile::Recording;
use crate::profile::sample::remote::BuildProcesses;
use crate::profile::sample::{BinaryCache, GENTLE_HZ};
use crate::profile::sources::read_unchanged;
use crate::record::{BuildState, Progress, Warning, Watched, WorkUnit, WorkloadInfo};
use crate::units;
use crate::workload::sql::Statement;

const DRAIN_EVERY: Duration = Duration::from_millis(25);
const POLL_EVERY: Duration = Duration::from_millis(250);
/// A log gets a line this often, and whenever there is news.
const SAY_EVERY: Duration = Duration::from_secs(30);

pub struct BuildMonitor {
    session: Session,
    /// As it was last seen.
    build: RunningBuild,
    table: Option<String>,
    /// If a `CREATE INDEX` gives one.
    index_name: Option<String>,
    indexes_before: Vec<StoredIndex>,
    temp_files: TempFiles,
    workload: WorkloadInfo,
    facts: Facts,
    seen: Seen,
}

/// What adds up over the polls.
#[derive(Default)]
struct Seen {
    /// Since the watching began.
    last_poll: Option<Duration>,
    rate: ProgressRate,
    phases: PhaseLog,
    blockers: BlockerLog,
    workers: Vec<Process>,
    most_workers: usize,
    temp_bytes: u64,
    most_temp_bytes: u64,
    /// Workers may have left by the later phases.
    has_seen_the_scan: bool,
    had_company: bool,
    /// To another table, as `REINDEX SCHEMA` does, or to a later statement before it has committed.
    has_moved_on: bool,
}

/// What makes a line worth saying when it changes.
#[derive(PartialEq, Default)]
struct News {
    phase: Option<String>,
    has_rate: bool,
    is_slowing: bool,
    blockers: Vec<i32>,
}

/// A refusal leaves a gap in what we know, and is no reason to stop watching.
fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.sqlstate().is_some() => Ok(None),
        result => result.map(Some),
    }
}

fn work_done(build: &RunningBuild) -> Option<WorkDone> {
    let count = |unit, done: Option<u64>, total: Option<u64>| {
        Some(WorkDone {
            unit,
            done: done?,
            total: total.filter(|total| *total > 0)?,
        })
    };
    // Outside the scans and the loading, the counts are left over from the phase before.
    let is_idle = |phase: &String| phase.starts_with("waiting") || phase.contains("sorting");
    if build.phase.as_ref().is_some_and(is_idle) {
        return None;
    }
    count(WorkUnit::Rows, build.tuples_done, build.tuples_total).or(count(
        WorkUnit::Pages,
        build.blocks_done,
        build.blocks_total,
    ))
}

impl BuildMonitor {
    pub(super) fn new(
        mut session: Session,
        build: RunningBuild,
        is_in_its_database: bool,
    ) -> Result<BuildMonitor> {
        let mut monitor = BuildMonitor {
            temp_files: TempFiles::visible(&mut session)?,
            facts: Facts {
                server: Some(server_info(&mut session, &[])?),
                ..Facts::default()
            },
            build: build.again(&mut session)?.unwrap_or(build),
            session,
            table: None,
            index_name: None,
            indexes_before: Vec::new(),
            workload: WorkloadInfo::default(),
            seen: Seen::default(),
        };
        if is_in_its_database {
            monitor.read_the_table()?;
        }
        let info = &mut monitor.workload;
        info.name = monitor
            .table
            .clone()
            .unwrap_or(monitor.build.datname.clone());
        info.rows = monitor.facts.stats.as_ref().map_or(0, |stats| stats.rows);
        info.statement = monitor
            .build
            .statement()
            .map(|statement| redact(&statement.text))
            .unwrap_or_default();
        Ok(monitor)
    }

    pub fn name(&self) -> String {
        format!("pid-{}", self.build.pid)
    }

    fn read_the_table(&mut self) -> Result<()> {
        let session = &mut self.session;
        let typed = self
            .build
            .statement()
            .filter(|statement| statement.as_create_index().is_some());
        self.index_name = typed
            .as_ref()
            .and_then(|typed| typed.as_create_index()?.name);
        let definition = match typed {
            Some(statement) => Some(statement),
            None => unless_refused(definition_in_progress(session, self.build.pid))?.flatten(),
        };
        if let Some(mut index) = definition.as_ref().and_then(Statement::as_create_index) {
            // Its session may look in other schemas than ours.
            index.table = self.build.table.as_deref().unwrap_or(index.table);
            self.facts.stats = unless_refused(stats(session, &index, Access::CatalogsOnly))?;
        }
        let from_stats = self.facts.stats.as_ref().map(|stats| stats.table.clone());
        self.table = self.build.table.clone().or(from_stats);
        if let Some(table) = &self.table {
            match unless_refused(valid_indexes(session, table, self.index_name.as_deref()))? {
                Some(indexes) => self.indexes_before = indexes,
                None => self.table = None,
            }
        }
        Ok(())
    }

    /// A stop, or a lost connection, ends it with what was seen so far.
    pub fn watch(mut self, is_profiled: bool, context: &RunContext) -> WatchOutcome {
        let mut recording = is_profiled.then(Recording::default);
        let binaries = BinaryCache::default();
        let mut recorder = self.recorder(recording.as_mut().map(|recording| Sampling {
            hz: GENTLE_HZ,
            binaries: &binaries,
            recording,
        }));
        let started = Instant::now();
        let followed = self.follow(started, &mut recorder, context);
        let ended = Instant::now();
        // A build that ended did so at an unknown time after the last poll.
        let last_seen = match self.seen.last_poll {
            Some(poll) if followed.is_ok() && poll >= POLL_EVERY => started + poll,
            _ => ended,
        };
        recorder.stop(last_seen - started);
        self.facts.timeline = Some(recorder.finish(started..last_seen, &self.seen.phases, None));
        if let Some(recording) = &mut recording {
            recording.keep_sources(read_unchanged);
        }
        let state = followed.and_then(|()| self.state_after_its_end());
        let watched = Watched {
            pid: self.build.pid,
            state: *state.as_ref().unwrap_or(&BuildState::Running),
            running_seconds: self.build.running_seconds.unwrap_or(0.0),
            watched_seconds: (ended - started).as_secs_f64(),
            progress: self.progress(),
            blockers: self.seen.blockers.current(),
        };
        self.conclude_facts();
        WatchOutcome {
            name: self.name(),
            workload: self.workload,
            watched,
            phases: self.seen.phases.phases(started, ended),
            most_workers: self.seen.most_workers as u32,
            most_temp_bytes: self.seen.most_temp_bytes,
            blockers: self.seen.blockers.all(),
            seen: VariantOutcome {
                facts: self.facts,
                recording,
                ..VariantOutcome::default()
            },
            stopped: state.err(),
        }
    }

    fn recorder<'a>(&mut self, sampling: Option<Sampling<'a>>) -> ProcessRecorder<'a> {
        // If the connection is lost, the first poll says so.
        let seen = activity::of_build(&mut self.session, self.build.pid, &[]).unwrap_or_default();
        let workers = activity::workers_among(&seen);
        let allowed = activity::most_workers(&mut self.session).unwrap_or(0);
        let members = BuildProcesses {
            most_workers: allowed.max(workers.len()),
            ..BuildProcesses::alone(Process(self.build.pid))
        };
        ProcessRecorder::start(members, &workers, self.build.is_on_this_machine(), sampling)
    }

    fn follow(
        &mut self,
        started: Instant,
        recorder: &mut ProcessRecorder,
        context: &RunContext,
    ) -> Result<()> {
        let mut said: Option<(Instant, News)> = None;
        loop {
            let polled = Instant::now();
            self.note(polled - started, recorder)?;
            let (line, news) = self.status();
            context.ui.doing(&line);
            if said
                .as_ref()
                .is_none_or(|(at, known)| *known != news || at.elapsed() > SAY_EVERY)
            {
                context.ui.say(&line);
                said = Some((Instant::now(), news));
            }
            while polled.elapsed() < POLL_EVERY {
                context.stop.check()?;
                std::thread::sleep(DRAIN_EVERY);
                recorder.drain();
            }
            match self.build.again(&mut self.session)? {
                Some(now) if self.build.was_followed_by(&now) => {
                    self.seen.has_moved_on = true;
                    return Ok(());
                }
                Some(now) => self.build = now,
                None => return Ok(()),
            }
        }
    }

    fn note(&mut self, elapsed: Duration, recorder: &mut ProcessRecorder) -> Result<()> {
        let BuildMonitor {
            session,
            build,
            table,
            seen,
            ..
        } = self;
        seen.had_company |= build.has_company;
        if let (Some(first), Some(now)) = (table, &build.table) {
            seen.has_moved_on |= now != first && !now.starts_with("pg_toast.");
        }
        if let Some(phase) = &build.phase {
            let work = work_done(build);
            seen.phases.enter(Instant::now(), phase);
            seen.rate
                .see(build.running_seconds.unwrap_or(0.0), phase, work);
            seen.has_seen_the_scan |= phase.starts_with("building")
                && work.is_some_and(|work| work.unit == WorkUnit::Pages && work.done > 0);
        }
        // Asking takes the lock manager's own locks, so it is done only when there is cause.
        let mut blockers = Vec::new();
        if build.waits_for_lock() {
            blockers = locks::blockers(session, build.pid)?;
        }
        seen.blockers.see(blockers);
        let members = activity::of_build(session, build.pid, &[])?;
        recorder.poll(elapsed, &members);
        seen.last_poll = Some(elapsed);
        seen.workers = activity::workers_among(&members);
        seen.most_workers = seen.most_workers.max(seen.workers.len());
        seen.temp_bytes = unless_refused(self.temp_files.bytes(session, build.pid))?.unwrap_or(0);
        seen.most_temp_bytes = seen.most_temp_bytes.max(seen.temp_bytes);
        Ok(())
    }

    fn progress(&self) -> Option<Progress> {
        Some(Progress {
            partitions: self.build.partitions(),
            ..self.seen.rate.progress()?
        })
    }

    fn status(&self) -> (String, News) {
        let progress = self.progress();
        let blockers = self.seen.blockers.current();
        let running = units::seconds(self.build.running_seconds.unwrap_or(0.0));
        let mut parts = vec![match &progress {
            Some(progress) => format!("after {running}, {progress}"),
            None => format!("after {running}, with no progress to be seen"),
        }];
        if !self.seen.workers.is_empty() {
            parts.push(units::plural(self.seen.workers.len(), "worker"));
        }
        if self.seen.temp_bytes > 0 {
            parts.push(format!(
                "{} of temporary files",
                units::bytes(self.seen.temp_bytes)
            ));
        }
        for blocker in &blockers {
            let since = match blocker.waited_seconds {
                0.0 => String::new(),
                seconds => format!(" since {} ago", units::seconds(seconds)),
            };
            parts.push(format!("waiting{since} for {}", blocker.with_table()));
        }
        if let Some(event) = self.build.wait().filter(|_| blockers.is_empty()) {
            parts.push(format!("waiting on {event}"));
        }
        let rate = progress.as_ref().and_then(|progress| progress.rate);
        let news = News {
            phase: progress.map(|Progress { phase, .. }| phase),
            has_rate: rate.is_some(),
            is_slowing: rate.is_some_and(|rate| rate.fallen_from.is_some()),
            blockers: blockers.iter().map(|blocker| blocker.pid).collect(),
        };
        (parts.join("; "), news)
    }

    fn state_after_its_end(&mut self) -> Result<BuildState> {
        self.seen.blockers.see(Vec::new());
        let Some(table) = self.table.as_ref().filter(|_| !self.seen.has_moved_on) else {
            return Ok(BuildState::Ended);
        };
        let now = valid_indexes(&mut self.session, table, self.index_name.as_deref())?;
        let may_be_anothers = self.seen.had_company && self.index_name.is_none();
        if now.iter().all(|index| self.indexes_before.contains(index)) {
            Ok(BuildState::NoIndex)
        } else if may_be_anothers {
            Ok(BuildState::Ended)
        } else {
            Ok(BuildState::Built)
        }
    }

    fn conclude_facts(&mut self) {
        if let Some(stats) = self
            .facts
            .stats
            .as_mut()
            .filter(|_| !self.seen.has_seen_the_scan)
        {
            stats.parallelism = None;
        }
        if self.build.is_one_of_several_statements() {
            self.facts.remarks.warnings.push(Warning::SeveralStatements);
        }
        let notes = &mut self.facts.remarks.notes;
        notes.push("the settings are those that a new connection gets; the build's own session may have changed them".into());
        if self.session.version < 120_000 {
            notes
                .push("before version 12, a server does not report the progress of a build".into());
        }
        match self.temp_files {
            TempFiles::Hidden => notes
                .push("this user may not see temporary files; a member of pg_monitor may".into()),
            TempFiles::OfSerialSorts if self.seen.most_workers > 0 => {
                notes
                    .push("only a superuser may see the temporary files of a parallel sort".into());
            }
            _ => {}
        }
    }
}
