//! What one backend is doing, as a second connection sees it. Each query is a transaction of its
//! own: in an open one the views stand still, and it would hold up CONCURRENTLY.

use serde::Deserialize;

use super::connect::Session;
use crate::error::Result;
use crate::os::process::Process;
use crate::record::ProcessRole;

#[derive(Debug, Clone, Deserialize)]
pub struct BuildProgress {
    pub phase: String,
    /// The progress of the phase.
    pub percent: Option<u32>,
}

/// `None` between builds, and before version 12.
pub fn progress(session: &mut Session, backend: i32) -> Result<Option<BuildProgress>> {
    if session.version < 120_000 {
        return Ok(None);
    }
    // At a scan's first page, the server counts all pages as done.
    let mut rows = session.rows(&format!(
        "SELECT phase, floor(100 * CASE WHEN tuples_total > 0 \
                                   THEN tuples_done / tuples_total::float8 \
                                   ELSE nullif(blocks_done, blocks_total) / nullif(blocks_total, 0)::float8 END) AS percent \
         FROM pg_stat_progress_create_index WHERE pid = {backend}"
    ))?;
    Ok(rows.pop())
}

/// A process that works for a build, at one moment.
#[derive(Debug, Clone)]
pub struct Activity {
    pub process: Process,
    pub role: ProcessRole,
    /// As in `IO: DataFileRead`. `None` while it computes.
    pub wait: Option<String>,
}

#[derive(Deserialize)]
struct WaitingProcess {
    pid: i32,
    wait: Option<String>,
}

/// The backend unless it is idle, its parallel workers, and those of `helpers` that can be seen.
pub fn of_build(session: &mut Session, backend: i32, helpers: &[Process]) -> Result<Vec<Activity>> {
    let is_its_worker = match session.version {
        ..110_000 => "false".into(),
        // Before `leader_pid`, a worker shows its leader's statement.
        110_000..130_000 => format!(
            "backend_type = 'parallel worker' AND datname = current_database() \
             AND query = (SELECT query FROM pg_stat_activity WHERE pid = {backend})"
        ),
        _ => format!("backend_type = 'parallel worker' AND leader_pid = {backend}"),
    };
    let wait = match session.version {
        ..90_600 => "CASE WHEN waiting THEN 'Lock' END",
        // A helper in an `Activity` wait is idle, and holds nothing up.
        _ => "nullif(wait_event_type, 'Activity') || ': ' || wait_event",
    };
    let numbers: Vec<String> = helpers.iter().map(|helper| helper.0.to_string()).collect();
    let rows = session.rows(&format!(
        "SELECT pid, {wait} AS wait FROM pg_stat_activity
         WHERE pid = {backend} AND state NOT LIKE 'idle%' OR {is_its_worker}
         OR pid = ANY ('{{{}}}'::int[]) ORDER BY pid",
        numbers.join(",")
    ))?;
    let activity = |row: WaitingProcess| {
        let process = Process(row.pid);
        let role = if process.0 == backend {
            ProcessRole::Leader
        } else if helpers.contains(&process) {
            ProcessRole::Helper
        } else {
            ProcessRole::Worker
        };
        Activity {
            process,
            role,
            wait: row.wait,
        }
    };
    Ok(rows.into_iter().map(activity).collect())
}

pub fn workers_among(members: &[Activity]) -> Vec<Process> {
    let workers = members.iter().filter(|it| it.role == ProcessRole::Worker);
    workers.map(|worker| worker.process).collect()
}

/// How many parallel workers a build in this session can have at once.
pub fn most_workers(session: &mut Session) -> Result<usize> {
    if session.version < 110_000 {
        return Ok(0);
    }
    session.row(
        "SELECT least(current_setting('max_parallel_maintenance_workers')::int, \
                      current_setting('max_worker_processes')::int)",
    )
}

/// The WAL position of the whole server. `None` where the server or the user's rights refuse to tell.
pub fn wal_position(session: &mut Session) -> Result<Option<u64>> {
    let function = if session.version >= 100_000 {
        "pg_current_wal_insert_lsn"
    } else {
        "pg_current_xlog_insert_location"
    };
    match session.row(&format!("SELECT {function}() - '0/0'")) {
        Ok(position) => Ok(Some(position)),
        Err(error) if error.sqlstate().is_some() => Ok(None),
        Err(error) => Err(error),
    }
}
