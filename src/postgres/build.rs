//! Runs the measured statement once, and watches it from a second connection.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::connect::{APPLICATION, Session};
use super::phases::{Logged, Timeline};
use super::site::Site;
use crate::error::{Result, failure};
use crate::os::process::{Process, Scheduling};
use crate::profile::Stacks;
use crate::profile::sample::remote::Sampler;
use crate::record::Phase;

pub const UNSEEN_BACKEND: &str = "its backend is not a process that this machine can see";
const DRAIN_EVERY: Duration = Duration::from_millis(5);
const POLL_EVERY: std::ops::RangeInclusive<Duration> =
    Duration::from_millis(10)..=Duration::from_millis(100);

#[derive(Debug, Clone)]
pub struct Observation {
    pub wall: f64,
    /// `None` where the backend is not a process of this machine.
    pub usage: Option<Usage>,
    pub wal_bytes: u64,
    pub phases: Vec<Phase>,
    pub workers_started: u32,
    pub logged: Logged,
    /// Other connections that held the build up.
    pub blockers: BTreeSet<String>,
}

#[derive(Debug, Clone, Copy)]
pub struct Usage {
    /// With the workers'.
    pub cpu: f64,
    /// The backend's time in the queue for a core.
    pub queued: f64,
    pub peak_memory: u64,
}

/// The samples of one or more builds.
#[derive(Default)]
pub struct Sampling {
    pub stacks: Stacks,
    pub lost: u64,
    pub misses_kernel: bool,
    pub workers: bool,
    /// Why there are none.
    pub refusal: Option<String>,
}

/// What the watcher reports as the build goes.
pub enum Event<'a> {
    Phase { name: &'a str, percent: Option<u32> },
    Blocked(&'a str),
}

/// A build that is ready to start at once.
pub struct Prepared {
    builder: Session,
    watch: Watch,
    backend: Option<Process>,
    statement: String,
    is_temporary: bool,
}

struct Watch {
    session: Session,
    backend_pid: i32,
    timeline: Timeline,
    workers: BTreeMap<Process, Usage>,
    blockers: BTreeSet<String>,
}

impl Prepared {
    pub fn new(site: &mut Site) -> Result<Prepared> {
        let (session, mut builder) = (site.connect()?, site.session()?);
        site.drop_built(&mut builder)?;
        builder.execute("SET statement_timeout = 0")?;
        for wish in [
            "trace_sort = on",
            "log_temp_files = 0",
            "client_min_messages = debug1",
        ] {
            // Each only adds detail, and a server may lack it or deny it to this user.
            let _ = builder.execute(&format!("SET {wish}"));
        }
        let watch = Watch {
            session,
            backend_pid: builder.pid,
            timeline: Timeline::default(),
            workers: BTreeMap::new(),
            blockers: BTreeSet::new(),
        };
        Ok(Prepared {
            backend: site.backend(&mut builder)?,
            builder,
            watch,
            statement: site.statement.clone(),
            is_temporary: site.is_temporary(),
        })
    }

    pub fn pin(&self, core: usize) -> Result<()> {
        let pinned = self.backend.and_then(|backend| backend.pin(core).ok());
        pinned.ok_or_else(|| {
            failure!("its backend cannot be moved to one core; use --schedule in-turn")
        })
    }

    /// Returns the building connection too, for `Site::release`.
    pub fn run(
        self,
        mut sampling: Option<&mut Sampling>,
        on_event: &dyn Fn(Event),
    ) -> Result<(Observation, Session)> {
        let Prepared {
            mut builder,
            mut watch,
            backend,
            statement,
            is_temporary,
        } = self;
        let mut sampler = sampling.as_mut().and_then(|sampling| {
            let attached = backend.map_or(Err(UNSEEN_BACKEND.into()), |backend| {
                Sampler::attach(backend, sampling.workers, &[])
            });
            attached
                .map_err(|refusal| sampling.refusal = Some(refusal))
                .ok()
        });
        let wal_start = watch.wal_position()?;
        builder.take_notices();
        let postmaster = backend.and_then(Process::parent).filter(|_| is_temporary);
        let ended_children = || postmaster.and_then(Process::children_cpu);
        let (before, children_before) = (backend.and_then(Process::scheduling), ended_children());

        let start = Instant::now();
        let (outcome, end, after) = std::thread::scope(|scope| {
            let (sender, finished) = mpsc::channel::<()>();
            let building = scope.spawn(|| {
                let _hangs_up_when_done = sender;
                (
                    builder.execute(&statement),
                    Instant::now(),
                    backend.and_then(Process::scheduling),
                )
            });
            let mut next_poll = start + *POLL_EVERY.start();
            while finished.recv_timeout(if sampler.is_some() {
                DRAIN_EVERY
            } else {
                *POLL_EVERY.start()
            }) == Err(RecvTimeoutError::Timeout)
            {
                sampler.iter_mut().for_each(Sampler::drain);
                if Instant::now() >= next_poll {
                    // If the server is in trouble, the builder's error says more than ours.
                    let _ = watch.poll(backend.is_some(), on_event);
                    next_poll = Instant::now()
                        + (start.elapsed() / 20).clamp(*POLL_EVERY.start(), *POLL_EVERY.end());
                }
            }
            building.join().expect("the builder does not panic")
        });
        outcome?;

        let notices = builder.take_notices();
        let logged = Logged::read(&notices);
        if let (Some(sampler), Some(sampling)) = (sampler, sampling) {
            (sampling.lost, sampling.misses_kernel) =
                (sampling.lost + sampler.lost, !sampler.sees_kernel);
            sampler.finish(
                |process| is_temporary || watch.workers.contains_key(&process),
                &mut sampling.stacks,
            );
        }
        let workers_started = logged.workers_heard.max(watch.workers.len() as u32);
        // Polling misses the end of a worker's life. A postmaster of ours has the whole of it.
        let polled: f64 = watch.workers.values().map(|worker| worker.cpu).sum();
        let reaped = ended_children()
            .zip(children_before)
            .filter(|_| workers_started > 0)
            .map_or(0.0, |(now, before)| now - before);
        let usage = |(before, after): (Scheduling, Scheduling)| Usage {
            cpu: after.running - before.running + polled.max(reaped),
            queued: after.queued - before.queued,
            peak_memory: backend.and_then(Process::peak_private_memory).unwrap_or(0)
                + watch
                    .workers
                    .values()
                    .map(|worker| worker.peak_memory)
                    .sum::<u64>(),
        };
        let usage = before.zip(after).map(usage);
        let phases = if builder.version >= 120_000 {
            watch.timeline.phases(start, end)
        } else {
            Timeline::from_trace_sort(&notices).phases(start, end)
        };
        let wal_bytes = watch.wal_position()?.saturating_sub(wal_start);
        builder.execute("RESET client_min_messages")?;
        Ok((
            Observation {
                wall: (end - start).as_secs_f64(),
                usage,
                wal_bytes,
                phases,
                workers_started,
                logged,
                blockers: watch.blockers,
            },
            builder,
        ))
    }
}

impl Watch {
    fn wal_position(&mut self) -> Result<u64> {
        let function = if self.session.version >= 100_000 {
            "pg_current_wal_insert_lsn"
        } else {
            "pg_current_xlog_insert_location"
        };
        Ok(self
            .session
            .row(&format!("SELECT {function}() - '0/0'"))?
            .number(0))
    }

    /// Each query is a transaction of its own: an open one would hold up CONCURRENTLY.
    fn poll(&mut self, sees_processes: bool, on_event: &dyn Fn(Event)) -> Result<()> {
        let (pid, version) = (self.backend_pid, self.session.version);
        if version >= 120_000 {
            let progress = "SELECT phase, 100 * CASE WHEN tuples_total > 0 THEN tuples_done / tuples_total::float8 \
                            ELSE blocks_done / nullif(blocks_total, 0)::float8 END FROM pg_stat_progress_create_index";
            for row in self
                .session
                .rows(&format!("{progress} WHERE pid = {pid}"))?
            {
                self.timeline.enter(Instant::now(), row.text(0));
                on_event(Event::Phase {
                    name: row.text(0),
                    percent: row
                        .text(1)
                        .parse::<f64>()
                        .ok()
                        .map(|percent| percent as u32),
                });
            }
        }
        if version >= 110_000 {
            let led = if version >= 130_000 {
                format!("leader_pid = {pid}")
            } else {
                "datname = current_database()".into()
            };
            for row in self.session.rows(&format!(
                "SELECT pid FROM pg_stat_activity WHERE backend_type = 'parallel worker' AND {led}"
            ))? {
                let process = Process(row.number(0));
                let seen = self.workers.entry(process).or_insert(Usage {
                    cpu: 0.0,
                    queued: 0.0,
                    peak_memory: 0,
                });
                if sees_processes {
                    seen.cpu = process.scheduling().map_or(seen.cpu, |time| time.running);
                    seen.peak_memory = seen
                        .peak_memory
                        .max(process.peak_private_memory().unwrap_or(0));
                }
            }
        }
        let blocking = if version >= 90600 {
            format!("pg_blocking_pids({pid})")
        } else {
            format!(
                "SELECT held.pid FROM pg_locks held JOIN pg_locks wanted USING (virtualxid) WHERE wanted.pid = {pid} AND NOT wanted.granted"
            )
        };
        let others = format!(
            "SELECT pid, usename, application_name FROM pg_stat_activity WHERE pid = ANY({blocking}) AND application_name <> '{APPLICATION}'"
        );
        for row in self.session.rows(&others)? {
            let blocker = format!(
                "process {} (user {:?}, application {:?})",
                row.text(0),
                row.text(1),
                row.text(2)
            );
            if self.blockers.insert(blocker.clone()) {
                on_event(Event::Blocked(&blocker));
            }
        }
        Ok(())
    }
}
