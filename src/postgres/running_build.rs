//! The builds that other connections are running, as the server's views show them.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::Version;
use super::connect::Session;
use crate::error::{Context, Result};
use crate::os::process::Process;
use crate::record::{InvalidIndex, Partitions};
use crate::text::Text;
use crate::workload::sql::{MigrationStep, ReindexScope, Statement, literal, split};

/// The server and the kernel note a process's start at slightly different moments.
const SAME_START_SECONDS: f64 = 2.0;

const REWRITING: &str = "rewriting the table";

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
    xact_start: Option<String>,
    pub has_progress: bool,
    /// With `relid`, what tells one part of a `REINDEX` or a `VACUUM FULL` from the next.
    rebuilt_oid: Option<String>,
    relid: Option<String>,
    /// Without its schema, if it is in our database.
    pub rebuilt_index: Option<String>,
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
        let may_build = "(p.pid IS NOT NULL OR query ~* 'index|alter')";
        let mut found = RunningBuild::active(session, may_build)?;
        found.retain(|build| build.has_progress || build.statement().is_some());
        Ok(found)
    }

    /// `None` once its statement has ended.
    pub fn again(&self, session: &mut Session) -> Result<Option<RunningBuild>> {
        let now = RunningBuild::active(session, &format!("a.pid = {}", self.pid))?.pop();
        Ok(now.filter(|now| now.query_start == self.query_start))
    }

    fn active(session: &mut Session, condition: &str) -> Result<Vec<RunningBuild>> {
        let progress = progress_query(session.version);
        let rows: Vec<String> = session.rows(&format!(
            "WITH progress AS ({progress})
             SELECT to_jsonb(a) || coalesce(to_jsonb(p), '{{}}') || jsonb_build_object(
                 'has_progress', p.pid IS NOT NULL,
                 'has_company', EXISTS (SELECT FROM progress o WHERE o.relid = p.relid AND o.pid <> p.pid),
                 'query_start', extract(epoch FROM query_start)::text,
                 'xact_start', extract(epoch FROM xact_start)::text,
                 'rebuilt_index', (SELECT regexp_replace(relname, '_cc(new|old)[0-9]*$', '') FROM pg_class
                                   WHERE oid = p.rebuilt_oid AND a.datname = current_database()),
                 'running_seconds', extract(epoch FROM clock_timestamp() - query_start),
                 'backend_seconds', extract(epoch FROM clock_timestamp() - backend_start),
                 'table', (SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class
                           WHERE oid = p.relid AND a.datname = current_database()))
             FROM pg_stat_activity a LEFT JOIN progress p ON p.pid = a.pid
             WHERE {condition} AND a.datname IS NOT NULL
             AND (p.pid IS NOT NULL OR state = 'active')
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

    /// The first that builds an index, or else the one that the server shows to be at it.
    pub fn statement(&self) -> Option<Statement> {
        let all = self.statements();
        let only = all.first().filter(|_| all.len() == 1 && self.has_progress);
        all.iter().find(|it| it.builds_index()).or(only).cloned()
    }

    pub fn statements_that_build(&self) -> usize {
        self.statements()
            .iter()
            .filter(|it| it.builds_index())
            .count()
    }

    /// Whether the time since its statement began is all that of one index.
    pub fn builds_one_index(&self) -> bool {
        let mut steps = self.statement().unwrap_or_default().migration_steps();
        steps.retain(|it| !matches!(it, MigrationStep::LockExclusively(_)));
        match &steps[..] {
            [MigrationStep::CreateIndex | MigrationStep::AddConstraint { .. }] => true,
            [MigrationStep::Reindex(reindex)] => reindex.scope == ReindexScope::Index,
            _ => false,
        }
    }

    /// Whether a `VACUUM FULL` or a `CLUSTER` has yet to come to the table's indexes.
    pub fn is_rewriting(&self) -> bool {
        self.phase
            .as_ref()
            .is_some_and(|it| it.starts_with(REWRITING))
    }

    /// Whether a `REINDEX CONCURRENTLY` has put its new index in place already.
    pub fn has_swapped(&self) -> bool {
        self.phase
            .as_ref()
            .is_some_and(|it| it.starts_with("waiting for readers"))
    }

    /// For when its statement has ended.
    pub fn is_still_in_its_transaction(&self, session: &mut Session) -> Result<bool> {
        session.has_rows(&format!(
            "SELECT FROM pg_stat_activity WHERE pid = {} AND state NOT LIKE '%aborted%'
             AND extract(epoch FROM xact_start)::text = {}",
            self.pid,
            literal(self.xact_start.as_deref().unwrap_or_default())
        ))
    }

    pub fn is_one_of_several_statements(&self) -> bool {
        self.statements().len() > 1
    }

    /// Whether by `now` its statement is at another index, or a statement that was sent with it runs.
    pub fn has_moved_on(&self, now: &RunningBuild) -> bool {
        if !self.has_progress {
            return false;
        }
        if !now.has_progress {
            return !self.builds_one_index() || self.is_one_of_several_statements();
        }
        // A concurrent rebuild goes by the numbers of both its indexes.
        let index = |it: &RunningBuild| it.rebuilt_index.clone().or(it.rebuilt_oid.clone());
        index(self) != index(now) || (self.relid != now.relid && self.partitions().is_none())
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

/// A `VACUUM FULL` or `CLUSTER` rebuilds its table's indexes in the order of their numbers. Their
/// builds report their progress too, in places that its view leaves out.
fn progress_query(version: Version) -> String {
    if version < 120_000 {
        return "SELECT 0 AS pid, 0::oid AS relid, 0::oid AS rebuilt_oid WHERE false".into();
    }
    let builds =
        "SELECT pid, relid, CASE WHEN command LIKE 'REINDEX%' THEN index_relid END AS rebuilt_oid,
                         phase, blocks_total, blocks_done, tuples_total, tuples_done,
                         partitions_total, partitions_done
                  FROM pg_stat_progress_create_index";
    // Those places are known only up to this version.
    if version >= 190_000 {
        return builds.into();
    }
    format!(
        "{builds} UNION ALL
         SELECT pid, c.relid, CASE WHEN is_building THEN all_oids[index_rebuild_count + 1] END,
                CASE WHEN is_building THEN concat_ws(': ', 'building index', (
                         SELECT pg_indexam_progress_phasename(relam, nullif(param11, 1)) FROM pg_class
                         WHERE oid = all_oids[index_rebuild_count + 1]))
                     ELSE '{REWRITING}: ' || phase END,
                CASE WHEN is_building THEN param16 ELSE heap_blks_total END,
                CASE WHEN is_building THEN param17 ELSE heap_blks_scanned END,
                param12, param13, 0, 0
         FROM pg_stat_progress_cluster c JOIN pg_stat_get_progress_info('CLUSTER') USING (pid),
              LATERAL (SELECT phase IN ('rebuilding index', 'performing final cleanup'),
                              array_agg(indexrelid ORDER BY indexrelid)
                       FROM pg_index WHERE indrelid = c.relid AND c.datname = current_database())
                  indexes (is_building, all_oids)
         WHERE c.datname <> current_database() OR all_oids[index_rebuild_count + 1] IS NOT NULL"
    )
}

pub fn is_any_connected(session: &mut Session, backends: &BTreeSet<i32>) -> Result<bool> {
    let numbers = Vec::from_iter(backends.iter().map(i32::to_string)).join(",");
    session.has_rows(&format!(
        "SELECT FROM pg_stat_activity WHERE pid = ANY ('{{{numbers}}}'::int[])"
    ))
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
#[derive(Debug, Clone, Deserialize)]
pub struct StoredIndex {
    oid: String,
    file: String,
    /// Without its schema.
    pub name: String,
}

impl StoredIndex {
    pub fn is_among(&self, others: &[StoredIndex]) -> bool {
        others
            .iter()
            .any(|it| it.oid == self.oid && it.file == self.file)
    }
}

/// Unlike `indexes::list`, this takes no lock on them.
pub fn valid_indexes(session: &mut Session, table: &str) -> Result<Vec<StoredIndex>> {
    session.rows(&format!(
        "SELECT c.oid, relfilenode AS file, relname AS name
         FROM pg_index JOIN pg_class c ON c.oid = indexrelid
         WHERE indrelid = to_regclass({}) AND indisvalid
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
