//! Looks at one running statement again and again, index by index, until it ends or we are stopped.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::partitions::PartitionPace;
use super::progress_rate::{ProgressRate, WorkDone};
use super::status::{Status, StatusBoard};
use super::subject::Subject;
use super::unless_refused;
use crate::bench::blockers::BlockerLog;
use crate::bench::phases::PhaseLog;
use crate::bench::recorder::{ProcessRecorder, Sampling};
use crate::error::Result;
use crate::measure::{Facts, VariantOutcome, WatchOutcome};
use crate::os::process::Process;
use crate::os::stop::Stop;
use crate::postgres::catalog::server_info;
use crate::postgres::connect::{Session, redact};
use crate::postgres::running_build::RunningBuild;
use crate::postgres::temp_files::TempFiles;
use crate::postgres::{activity, locks};
use crate::profile::Recording;
use crate::profile::sample::remote::BuildProcesses;
use crate::profile::sample::{BinaryCache, GENTLE_HZ};
use crate::profile::sources::read_unchanged;
use crate::record::{BuildState, Progress, Warning, Watched, WorkUnit, WorkloadInfo};

const DRAIN_EVERY: Duration = Duration::from_millis(25);
pub const POLL_EVERY: Duration = Duration::from_millis(250);
/// Between polls, a young build is looked for after this share of its time, so that its end is not missed by much.
const LOOK_AFTER_SHARE: f64 = 0.05;
/// Beyond this, as while a profile starts, the time that was seen is only a lower bound.
const LONGEST_UNSEEN_SHARE: f64 = 0.2;
/// Listing a queue stops the lock manager once for each waiter, so a pause this many times as long
/// follows it.
const PAUSE_AFTER_QUEUE: u32 = 100;
const LONGEST_COMMIT: Duration = Duration::from_secs(1);
const LOCK_PHASE: &str = "waiting for a lock";
/// A graph slows a little as it grows, and to less than this share once it is built on disk.
const GRAPH_ON_DISK_BELOW: f64 = 0.4;

#[derive(Clone)]
pub struct Connection {
    pub session: Arc<Mutex<Session>>,
    pub is_in_its_database: bool,
}

impl Connection {
    pub fn lock(&self) -> MutexGuard<'_, Session> {
        self.session.lock().expect("no monitor panics")
    }
}

pub struct StatementMonitor<'a> {
    pub connection: Connection,
    pub board: &'a StatusBoard<'a>,
    pub outcomes: &'a Mutex<Vec<WatchOutcome>>,
    pub is_profiled: bool,
    pub stop: Stop,
}

/// Follows one index of the statement.
struct IndexMonitor<'a> {
    statement: &'a StatementMonitor<'a>,
    /// As it was last seen at this index.
    build: RunningBuild,
    sighted: Instant,
    subject: Subject,
    temp_files: TempFiles,
    facts: Facts,
    seen: Seen,
}

/// What adds up over the polls.
#[derive(Default)]
struct Seen {
    /// Since the watching began.
    last_poll: Option<Duration>,
    rate: ProgressRate,
    /// The least share of its earlier rate that the build has had.
    steepest_fall: Option<f64>,
    partitions: PartitionPace,
    phases: PhaseLog,
    blockers: BlockerLog,
    queued: BlockerLog,
    next_look_at_queue: Duration,
    most_workers: usize,
    most_temp_bytes: u64,
    most_memory_bytes: Option<u64>,
    /// Workers may have left by the later phases.
    has_seen_the_scan: bool,
    had_company: bool,
}

impl StatementMonitor<'_> {
    /// `follows` says that statements which were sent with a build are waited for.
    pub fn follow(&self, first: RunningBuild, follows: bool) -> Result<()> {
        let (pid, binaries) = (first.pid, BinaryCache::default());
        let mut outcomes = Vec::new();
        let ended = self.follow_indexes(first, follows, &binaries, &mut outcomes);
        self.outcomes
            .lock()
            .expect("no monitor panics")
            .extend(outcomes);
        self.board.remove(pid);
        ended
    }

    fn follow_indexes(
        &self,
        first: RunningBuild,
        follows: bool,
        binaries: &BinaryCache,
        outcomes: &mut Vec<WatchOutcome>,
    ) -> Result<()> {
        // In its own database, the views also name its table.
        let mut build = first.again(&mut self.connection.lock())?.unwrap_or(first);
        let mut earlier = None;
        loop {
            let is_rebuild = build.rebuilt_index.is_some();
            let mut monitor = IndexMonitor::new(self, build)?;
            if is_rebuild && !monitor.build.is_one_of_several_statements() {
                if let Some(earlier) = &earlier {
                    monitor.subject.continue_from(earlier);
                }
                earlier = Some(monitor.subject.clone());
            }
            let (mut outcome, next) = monitor.watch(outcomes.is_empty(), binaries);
            let is_same = |it: &WatchOutcome| {
                is_rebuild && it.label == outcome.label && it.workload.name == outcome.workload.name
            };
            if let Some(at) = outcomes.iter().position(is_same) {
                outcome = outcomes.remove(at).with_later_visit(outcome);
            }
            if is_rebuild && outcome.watched.state == BuildState::NoIndex {
                roll_back(outcomes, &outcome.workload.name);
            }
            outcomes.push(outcome);
            let mut next = next?;
            while let Some(now) = next.as_ref().filter(|it| !it.has_progress) {
                let is_last = now.is_one_of_several_statements() && now.statements_that_build() < 2;
                if is_last && !follows {
                    return Ok(());
                }
                std::thread::sleep(POLL_EVERY);
                next = now.again(&mut self.connection.lock())?;
            }
            match next {
                Some(next) => build = next,
                None => return Ok(()),
            }
        }
    }

    fn subject_of(&self, build: &RunningBuild) -> Result<Subject> {
        if !self.connection.is_in_its_database {
            return Ok(Subject::as_typed(build));
        }
        Subject::read(&mut self.connection.lock(), build)
    }
}

/// One statement commits the new indexes of a table together, or none of them.
fn roll_back(earlier: &mut [WatchOutcome], failed_table: &str) {
    // A table's TOAST index comes last, and most likely belongs to the one that was seen before it.
    let (table, state) = match earlier.last() {
        Some(last) if failed_table.starts_with("pg_toast.") => {
            (last.workload.name.clone(), BuildState::Ended)
        }
        _ => (failed_table.into(), BuildState::NoIndex),
    };
    let is_lost =
        |it: &&mut WatchOutcome| it.workload.name == table && it.watched.state == BuildState::Built;
    for outcome in earlier.iter_mut().filter(is_lost) {
        outcome.watched.state = state;
    }
}

impl<'a> IndexMonitor<'a> {
    fn new(statement: &'a StatementMonitor<'a>, build: RunningBuild) -> Result<IndexMonitor<'a>> {
        let sighted = Instant::now();
        let subject = statement.subject_of(&build)?;
        let session = &mut *statement.connection.lock();
        Ok(IndexMonitor {
            statement,
            build,
            sighted,
            subject,
            temp_files: TempFiles::visible(session)?,
            facts: Facts {
                server: Some(server_info(session, &[])?),
                ..Facts::default()
            },
            seen: Seen::default(),
        })
    }

    /// Also returns how the statement stands, if it goes on to something else. A stop, or a lost
    /// connection, ends it with what was seen so far.
    fn watch(
        mut self,
        is_first: bool,
        binaries: &BinaryCache,
    ) -> (WatchOutcome, Result<Option<RunningBuild>>) {
        let first_seen = self.build.running_seconds.unwrap_or(0.0);
        let mut recording = self.statement.is_profiled.then(Recording::default);
        let mut recorder = self.recorder(recording.as_mut().map(|recording| Sampling {
            hz: GENTLE_HZ,
            binaries,
            recording,
        }));
        let started = Instant::now();
        let was_under_way = is_first && self.build.has_progress;
        let followed = self.follow(started, &mut recorder);
        let ended = Instant::now();
        let ended_unseen = followed.is_ok() && self.unseen_share() > LONGEST_UNSEEN_SHARE;
        // A build that ended did so at an unknown time after the last poll.
        let last_seen = match self.seen.last_poll {
            Some(poll) if followed.is_ok() && poll >= POLL_EVERY => started + poll,
            _ => ended,
        };
        recorder.stop(last_seen - started);
        let state = followed.clone().and_then(|next| self.state_before(next));
        self.facts.timeline = Some(recorder.finish(started..last_seen, &self.seen.phases, None));
        if let Some(recording) = &mut recording {
            recording.keep_sources(read_unchanged);
        }
        let watched = Watched {
            pid: self.build.pid,
            state: *state.as_ref().unwrap_or(&BuildState::Running),
            running_seconds: self.build.running_seconds.unwrap_or(0.0),
            watched_seconds: (ended - started).as_secs_f64(),
            progress: self.progress(),
            blockers: self.seen.blockers.current(),
            queued: self.seen.queued.all(),
        };
        self.conclude_facts();
        let is_whole_statement = is_first && self.build.builds_one_index();
        let outcome = WatchOutcome {
            label: self.subject.label(&self.build),
            seconds: if is_whole_statement {
                watched.running_seconds
            } else {
                // Starting and ending a profile takes time, in which the server's clock goes on.
                (watched.running_seconds - first_seen).max(watched.watched_seconds)
            },
            began_unseen: was_under_way && !is_whole_statement,
            ended_unseen: ended_unseen && is_whole_statement,
            is_slowing: self.is_slowing(&watched),
            workload: self.workload(),
            watched,
            phases: self.seen.phases.phases(started, ended),
            most_workers: self.seen.most_workers as u32,
            most_temp_bytes: self.seen.most_temp_bytes,
            most_memory_bytes: self.seen.most_memory_bytes,
            blockers: self.seen.blockers.all(),
            seen: VariantOutcome {
                facts: self.facts,
                recording,
                ..VariantOutcome::default()
            },
        };
        (outcome, state.and(followed))
    }

    fn recorder<'r>(&mut self, sampling: Option<Sampling<'r>>) -> ProcessRecorder<'r> {
        let mut session = self.statement.connection.lock();
        // If the connection is lost, the first poll says so.
        let seen = activity::of_build(&mut session, self.build.pid, &[]).unwrap_or_default();
        let workers = activity::workers_among(&seen);
        let allowed = activity::most_workers(&mut session).unwrap_or(0);
        drop(session);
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
    ) -> Result<Option<RunningBuild>> {
        let statement = self.statement;
        loop {
            let polled = Instant::now();
            let status = self.poll(polled - started, recorder)?;
            statement.board.show(self.build.pid, status);
            loop {
                statement.stop.check()?;
                std::thread::sleep(DRAIN_EVERY);
                recorder.drain();
                let is_due = polled.elapsed() >= POLL_EVERY;
                if !is_due && self.unseen_share() < LOOK_AFTER_SHARE {
                    continue;
                }
                let now = self.build.again(&mut statement.connection.lock())?;
                let Some(now) = now.clone().filter(|now| !self.build.has_moved_on(now)) else {
                    return Ok(now);
                };
                self.sighted = Instant::now();
                // Before its first lock, the server does not say what a statement is at.
                if now.has_progress && !self.build.has_progress {
                    self.subject = statement.subject_of(&now)?;
                }
                self.build = now;
                if is_due {
                    break;
                }
            }
        }
    }

    /// The time since the build was last seen, as a share of what it had run by then.
    fn unseen_share(&self) -> f64 {
        self.sighted.elapsed().as_secs_f64() / self.build.running_seconds.unwrap_or(f64::INFINITY)
    }

    fn poll(&mut self, elapsed: Duration, recorder: &mut ProcessRecorder) -> Result<Status> {
        self.note_progress();
        let (build, seen) = (&self.build, &mut self.seen);
        let mut session = self.statement.connection.lock();
        // Asking takes the lock manager's own locks, so it is done only when there is cause.
        let mut blockers = Vec::new();
        if build.waits_for_lock() {
            blockers = locks::blockers(&mut session, build.pid)?;
        }
        seen.blockers.see(blockers);
        if elapsed >= seen.next_look_at_queue {
            let asked = Instant::now();
            seen.queued
                .see(locks::queued_behind(&mut session, build.pid)?);
            seen.next_look_at_queue = elapsed + PAUSE_AFTER_QUEUE * asked.elapsed();
        }
        let members = activity::of_build(&mut session, build.pid, &[])?;
        let temp_bytes =
            unless_refused(self.temp_files.bytes(&mut session, build.pid))?.unwrap_or(0);
        drop(session);
        recorder.poll(elapsed, &members);
        let workers = activity::workers_among(&members).len();
        let is_local = build.is_on_this_machine();
        let visible = members.iter().filter(|_| is_local);
        let memory_bytes = visible
            .filter_map(|it| it.process.private_memory())
            .reduce(|a, b| a + b);
        seen.last_poll = Some(elapsed);
        seen.most_workers = seen.most_workers.max(workers);
        seen.most_temp_bytes = seen.most_temp_bytes.max(temp_bytes);
        seen.most_memory_bytes = seen.most_memory_bytes.max(memory_bytes);
        Ok(Status {
            label: self.subject.label(build),
            running_seconds: build.running_seconds.unwrap_or(0.0),
            progress: self.progress(),
            workers,
            temp_bytes,
            memory_bytes,
            blockers: self.seen.blockers.current(),
            queued: self.seen.queued.current(),
            wait: build.wait(),
        })
    }

    fn method(&self) -> &str {
        self.subject.stats.as_ref().map_or("", |it| &it.method)
    }

    fn note_progress(&mut self) {
        let pauses = ["btree", "brin", "gin", "ivfflat"].contains(&self.method());
        let (build, seen) = (&self.build, &mut self.seen);
        seen.had_company |= build.has_company;
        let phase = build.phase.as_deref();
        let is_named_wait = phase.is_some_and(|it| it.starts_with("waiting"));
        let booked = if build.waits_for_lock() && !is_named_wait {
            Some(LOCK_PHASE)
        } else {
            phase
        };
        if let Some(booked) = booked {
            seen.phases.enter(Instant::now(), booked);
        }
        let Some(phase) = phase else { return };
        let (seconds, work) = (build.running_seconds.unwrap_or(0.0), WorkDone::of(build));
        seen.rate.pauses = pauses || phase.contains("scanning") || phase.ends_with("in tree");
        seen.rate.see(seconds, phase, work);
        if let Some(rate) = seen.rate.progress().and_then(|it| it.rate)
            && let Some(earlier) = rate.fallen_from.filter(|_| seen.blockers.all().is_empty())
        {
            let share = rate.per_second / earlier;
            seen.steepest_fall = Some(seen.steepest_fall.map_or(share, |it| it.min(share)));
        }
        let scan = work.filter(|it| it.unit == WorkUnit::Pages && phase.starts_with("building"));
        seen.has_seen_the_scan |= scan.is_some_and(|work| work.done > 0);
        if let Some(partitions) = build.partitions() {
            seen.partitions
                .see(seconds, partitions.done, scan.map(|it| it.total));
        } else if let Some((stats, scan)) = self.subject.stats.as_mut().zip(scan) {
            // The catalogs know nothing of a table that has just been filled.
            (stats.pages, stats.largest_part_pages) = (scan.total, scan.total);
            let rows = build
                .tuples_done
                .filter(|_| stats.rows == 0 && 10 * scan.done > scan.total);
            stats.rows = rows.map_or(stats.rows, |rows| rows * scan.total / scan.done);
        }
    }

    fn progress(&self) -> Option<Progress> {
        let (partitions, now) = (self.build.partitions(), self.build.running_seconds?);
        let pages = self.subject.stats.as_ref().map_or(0, |stats| stats.pages);
        Some(Progress {
            partitions,
            seconds_left_in_all: partitions
                .and_then(|it| self.seen.partitions.seconds_left(now, it, pages)),
            // No other connection can see when the graph will outgrow its session's memory.
            left_is_lower_bound: self.method() == "hnsw",
            ..self.seen.rate.progress()?
        })
    }

    fn is_slowing(&self, watched: &Watched) -> bool {
        if self.method() == "hnsw" {
            return self
                .seen
                .steepest_fall
                .is_some_and(|it| it < GRAPH_ON_DISK_BELOW);
        }
        let rate = watched.progress.as_ref().and_then(|it| it.rate);
        rate.is_some_and(|rate| rate.fallen_from.is_some())
    }

    /// `next` is how the statement stands, if it has not ended.
    fn state_before(&mut self, next: Option<RunningBuild>) -> Result<BuildState> {
        self.seen.blockers.see(Vec::new());
        match next {
            Some(_) if self.build.is_one_of_several_statements() => Ok(BuildState::Ended),
            // A statement that fails goes on to nothing.
            Some(next) if next.has_progress => Ok(BuildState::Built),
            _ => {
                self.wait_for_commit()?;
                let session = &mut self.statement.connection.lock();
                (self.subject).state(session, &self.build, self.seen.had_company)
            }
        }
    }

    /// A statement leaves the progress view a moment before it commits.
    fn wait_for_commit(&self) -> Result<()> {
        let started = Instant::now();
        while started.elapsed() < LONGEST_COMMIT {
            let now = self.build.again(&mut self.statement.connection.lock())?;
            if now.is_none_or(|now| now.has_progress) {
                break;
            }
            std::thread::sleep(DRAIN_EVERY);
        }
        Ok(())
    }

    fn workload(&self) -> WorkloadInfo {
        let statement = self.build.statement();
        WorkloadInfo {
            name: (self.subject.table.clone()).unwrap_or(self.build.datname.clone()),
            rows: self.facts.stats.as_ref().map_or(0, |stats| stats.rows),
            statement: statement.map(|it| redact(&it.text)).unwrap_or_default(),
            ..WorkloadInfo::default()
        }
    }

    fn conclude_facts(&mut self) {
        self.facts.stats = self.subject.stats.clone();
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
        if self.statement.connection.lock().version < 120_000 {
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
