//! Finds the statements that build indexes, and follows each on a thread of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::monitor::{Connection, POLL_EVERY, StatementMonitor};
use super::status::StatusBoard;
use crate::error::{Error, Result, bad_input};
use crate::measure::{RunContext, WatchOutcome};
use crate::os::stop::Stop;
use crate::postgres::connect::{Address, Session, redact};
use crate::postgres::import::read_only;
use crate::postgres::running_build::{
    RunningBuild, hidden_connections, invalid_indexes, is_any_connected,
};
use crate::postgres::settings::Setting;
use crate::record::NoBuild;
use crate::text::joined_lines;

/// A script may open a new connection for each of its statements.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub struct JobMonitor {
    address: Address,
    /// The value of `--pid`.
    pid: Option<i32>,
    /// To the database of the address.
    first: Connection,
    /// One for each database, which all its builds share.
    connections: BTreeMap<String, Connection>,
    /// Those that were running at the start.
    pub builds: Vec<RunningBuild>,
    /// How many more there are that this user may not see.
    pub hidden_builds: usize,
}

fn connect(address: &Address, stop: Stop) -> Result<Session> {
    // A request that waits for a lock holds up those behind it.
    read_only(address, &[Setting::new("lock_timeout", "200ms")], stop)
}

impl JobMonitor {
    pub fn new(address: &Address, pid: Option<i32>, stop: Stop) -> Result<JobMonitor> {
        let mut session = connect(address, stop)?;
        let mut builds = RunningBuild::all(&mut session)?;
        if let Some(pid) = pid.filter(|_| !builds.is_empty()) {
            let listing = Vec::from_iter(builds.iter().map(describe)).join("; ");
            builds.retain(|build| build.pid == pid);
            if builds.is_empty() {
                return Err(bad_input!(
                    "--pid {pid}: that process is building no index; these are: {listing}"
                ));
            }
        }
        let (hidden, builds): (Vec<_>, Vec<_>) =
            builds.into_iter().partition(RunningBuild::is_hidden);
        if let Some(first) = hidden.first().filter(|_| builds.is_empty()) {
            return Err(bad_input!(
                "process {} is building an index, but this user may not see its progress; connect as \
                 its user, or as a member of pg_monitor",
                first.pid
            ));
        }
        let database: String = session.row("SELECT current_database()")?;
        let first = Connection {
            session: Arc::new(Mutex::new(session)),
            is_in_its_database: true,
        };
        Ok(JobMonitor {
            address: address.clone(),
            pid,
            connections: BTreeMap::from([(database, first.clone())]),
            first,
            builds,
            hidden_builds: hidden.len(),
        })
    }

    pub fn no_build(&self) -> Result<NoBuild> {
        let session = &mut *self.first.lock();
        Ok(NoBuild {
            is_building: false,
            is_standby: session.row("SELECT pg_is_in_recovery()")?,
            invalid_indexes: invalid_indexes(session)?,
            hidden_connections: hidden_connections(session)?,
            builds: Vec::new(),
        })
    }

    /// Only a build's own database knows its table. If that is closed to us, the views still say most.
    fn connection_for(&mut self, build: &RunningBuild, stop: Stop) -> Connection {
        let open = || match connect(&self.address.in_database(&build.datname), stop) {
            Ok(session) => Connection {
                session: Arc::new(Mutex::new(session)),
                is_in_its_database: true,
            },
            Err(_) => Connection {
                is_in_its_database: false,
                ..self.first.clone()
            },
        };
        let known = self.connections.entry(build.datname.clone());
        known.or_insert_with(open).clone()
    }

    /// Returns each index's build, and why it ended early if it did. With `follows`, it goes on to
    /// later statements for as long as a connection that has built is left.
    pub fn watch(
        mut self,
        follows: bool,
        is_profiled: bool,
        context: &RunContext,
    ) -> (Vec<WatchOutcome>, Option<Error>) {
        let (board, outcomes) = (StatusBoard::new(context.ui), Mutex::new(Vec::new()));
        let mut known = BTreeSet::new();
        let mut found = std::mem::take(&mut self.builds);
        let ended = std::thread::scope(|scope| {
            let mut threads = Vec::new();
            let mut last_alive = Instant::now();
            loop {
                for build in found.drain(..) {
                    if !known.insert((build.pid, build.query_start.clone())) {
                        continue;
                    }
                    let monitor = StatementMonitor {
                        connection: self.connection_for(&build, context.stop),
                        board: &board,
                        outcomes: &outcomes,
                        is_profiled,
                        stop: context.stop,
                    };
                    threads.push(scope.spawn(move || monitor.follow(build, follows)));
                }
                if !follows || last_alive.elapsed() > LONGEST_PAUSE {
                    break;
                }
                std::thread::sleep(POLL_EVERY);
                // A stop between two builds is how this is meant to end.
                if context.stop.check().is_err() {
                    break;
                }
                let pids = BTreeSet::from_iter(known.iter().map(|(pid, _)| *pid));
                let session = &mut *self.first.lock();
                let looked = is_any_connected(session, &pids)
                    .and_then(|is_alive| Ok((is_alive, RunningBuild::all(session)?)));
                match looked {
                    Err(error) if error.is_stop() => break,
                    Err(error) => return Err(error),
                    Ok((is_alive, builds)) => {
                        found = builds;
                        found.retain(|it| {
                            !it.is_hidden() && self.pid.is_none_or(|pid| it.pid == pid)
                        });
                        if is_alive || pids.is_empty() || !found.is_empty() {
                            last_alive = Instant::now();
                        }
                    }
                }
            }
            let ends = threads
                .into_iter()
                .map(|it| it.join().expect("a monitor does not panic"));
            Vec::from_iter(ends).into_iter().collect::<Result<()>>()
        });
        (
            outcomes.into_inner().expect("no monitor panics"),
            ended.err(),
        )
    }
}

fn describe(build: &RunningBuild) -> String {
    let statement = build.statement();
    let statement = statement.map(|statement| joined_lines(&redact(&statement.text)));
    format!(
        "{} in {} ({})",
        build.pid,
        build.datname,
        statement.as_deref().unwrap_or("statement unknown")
    )
}
