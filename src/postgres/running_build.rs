//! The builds that other connections are running, as the server's views show them.

use serde::Deserialize;

use super::connect::Session;
use crate::error::{Context, Result};
use crate::os::process::Process;
use crate::record::{InvalidIndex, Partitions};
use crate::text::Text;
use crate::workload::sql::{Statement, literal, split};

/// The server and the kernel note a process's start at slightly different moments.
const SAME_START_SECONDS: f64 = 2.0;

/// A row of `pg_stat_activity` with that of `pg_stat_progress_create_index`. What this version
/// lacks, or this user may not see, is `None`.
#[derive(Debug, Clone, Deserialize)]
pub struct RunningBuild {
    pub pid: i32,
    pub datname: String,
    query: Option<String>,
    /// Tells one statement of the backend from its next.
    pub query_start: Option<String>,
    pub running_seconds: Option<f64>,
    backend_seconds: Option<f64>,
    wait_event_type: Option<String>,
    wait_event: Option<String>,
    /// Before 9.6.
    waiting: Option<bool>,
    has_progress: bool,
    pub phase: Option<String>,
    /// As SQL, if it is in our database.
    pub table: Option<String>,
    /// Whether another build is at the same table.
    pub has_company: bool,
    partitions_done: Option<u64>,
    partitions_total: Option<u64>,
    pub blocks_done: Option<u64>,
    pub blocks_total: Option<u64>,
    pub tuples_done: Option<u64>,
    pub tuples_total: Option<u64>,
}

impl RunningBuild {
    /// With those that still wait for their first lock, which the progress view lacks.
    pub fn all(session: &mut Session) -> Result<Vec<RunningBuild>> {
        let mut found = RunningBuild::active(session, "true")?;
        found.retain(|build| build.has_progress || build.statement().is_some());
        Ok(found)
    }

    /// `None` once its statement has ended.
    pub fn again(&self, session: &mut Session) -> Result<Option<RunningBuild>> {
        let now = RunningBuild::active(session, &format!("a.pid = {}", self.pid))?.pop();
        Ok(now.filter(|now| now.query_start == self.query_start))
    }

    fn active(session: &mut Session, condition: &str) -> Result<Vec<RunningBuild>> {
        let progress = if session.version >= 120_000 {
            "pg_stat_progress_create_index"
        } else {
            "(SELECT 0 AS pid, 0::oid AS relid WHERE false)"
        };
        let rows: Vec<String> = session.rows(&format!(
            "SELECT to_jsonb(a) || coalesce(to_jsonb(p), '{{}}') || jsonb_build_object(
                 'has_progress', p.pid IS NOT NULL,
                 'has_company', EXISTS (SELECT FROM {progress} o WHERE o.relid = p.relid AND o.pid <> p.pid),
                 'query_start', extract(epoch FROM query_start)::text,
                 'running_seconds', extract(epoch FROM clock_timestamp() - query_start),
                 'backend_seconds', extract(epoch FROM clock_timestamp() - backend_start),
                 'table', (SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class
                           WHERE oid = p.relid AND a.datname = current_database()))
             FROM pg_stat_activity a LEFT JOIN {progress} p ON p.pid = a.pid
             WHERE {condition} AND a.datname IS NOT NULL
             AND (p.pid IS NOT NULL OR state = 'active' AND query ~* 'index|alter')
             AND to_jsonb(a)->>'backend_type' IS DISTINCT FROM 'parallel worker'
             ORDER BY a.pid"
        ))?;
        let parse =
            |json: &String| serde_json::from_str(json).or_fail("cannot read the server's activity");
        rows.iter().map(parse).collect()
    }

    /// The statements that the client sent together.
    fn statements(&self) -> Vec<Statement> {
        let query = self.query.as_deref().unwrap_or_default();
        // The server cuts a long query short, perhaps inside a quote.
        split(&Text::new("", query)).unwrap_or_else(|_| vec![Statement::of_text(query)])
    }

    /// The first that builds an index.
    pub fn statement(&self) -> Option<Statement> {
        self.statements().into_iter().find(Statement::builds_index)
    }

    pub fn is_one_of_several_statements(&self) -> bool {
        self.statements().len() > 1
    }

    /// Whether by `now` the build is over, and a statement that was sent with it runs.
    pub fn was_followed_by(&self, now: &RunningBuild) -> bool {
        self.has_progress && !now.has_progress && self.is_one_of_several_statements()
    }

    pub fn partitions(&self) -> Option<Partitions> {
        Some(Partitions {
            done: self.partitions_done?,
            total: self.partitions_total.filter(|total| *total > 0)?,
        })
    }

    /// On another machine, or in a container, the backend's number means another process here.
    pub fn is_on_this_machine(&self) -> bool {
        let here = Process(self.pid);
        let is_postgres = here.title().is_some_and(|it| it.starts_with("postgres"));
        let ages = here.age().zip(self.backend_seconds);
        is_postgres && ages.is_some_and(|(here, there)| (here - there).abs() < SAME_START_SECONDS)
    }

    pub fn is_hidden(&self) -> bool {
        self.query_start.is_none()
    }

    pub fn waits_for_lock(&self) -> bool {
        self.waiting == Some(true) || self.wait_event_type.as_deref() == Some("Lock")
    }

    /// As in `IO: DataFileRead`. `None` while it computes.
    pub fn wait(&self) -> Option<String> {
        match (&self.wait_event_type, &self.wait_event) {
            (Some(kind), Some(event)) => Some(format!("{kind}: {event}")),
            _ if self.waits_for_lock() => Some("Lock".into()),
            _ => None,
        }
    }
}

/// How many other connections do something that this user may not see.
pub fn hidden_connections(session: &mut Session) -> Result<u64> {
    session.row(
        "SELECT count(*) FROM pg_stat_activity
         WHERE state IS NULL AND datname IS NOT NULL AND usename <> current_user",
    )
}

/// The invalid indexes of this database. A partitioned index is invalid merely until all its partitions have one.
pub fn invalid_indexes(session: &mut Session) -> Result<Vec<InvalidIndex>> {
    session.rows(
        "SELECT format('%s.%I', relnamespace::regnamespace, relname) AS name,
                indrelid::regclass AS table, indisready AS slows_writes
         FROM pg_index JOIN pg_class c ON c.oid = indexrelid
         WHERE NOT indisvalid AND relkind = 'i' ORDER BY 1",
    )
}

/// A valid index, as it is stored now. A rebuild gives it another file.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct StoredIndex {
    pub name: String,
    file: String,
}

/// All of the table's, or the one with this `name`. Unlike `indexes::list`, this takes no lock on them.
pub fn valid_indexes(
    session: &mut Session,
    table: &str,
    name: Option<&str>,
) -> Result<Vec<StoredIndex>> {
    let name = name.map_or("relname".into(), literal);
    session.rows(&format!(
        "SELECT indexrelid::regclass AS name, relfilenode AS file
         FROM pg_index JOIN pg_class c ON c.oid = indexrelid
         WHERE indrelid = to_regclass({}) AND indisvalid AND relname = {name}::name
         ORDER BY indexrelid",
        literal(table)
    ))
}

/// The definition of the index that a `REINDEX` is at, unless its lock keeps us from reading it.
pub fn definition_in_progress(session: &mut Session, backend: i32) -> Result<Option<Statement>> {
    if session.version < 120_000 {
        return Ok(None);
    }
    let mut rows: Vec<Option<String>> = session.rows(&format!(
        "SELECT pg_get_indexdef(index_relid) FROM pg_stat_progress_create_index
         WHERE pid = {backend} AND index_relid <> 0 AND datname = current_database()
         AND NOT EXISTS (SELECT FROM pg_locks WHERE relation = relid AND mode = 'AccessExclusiveLock')"
    ))?;
    let definition = rows.pop().flatten();
    Ok(definition.as_deref().map(Statement::of_text))
}
