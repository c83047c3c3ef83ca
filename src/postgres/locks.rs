//! Who holds up a statement. None of these queries waits for a lock itself.

use super::connect::{APPLICATION, Session};
use super::settings::Setting;
use crate::error::{Error, Result};
use crate::record::Blocker;
use crate::workload::sql::literal;

pub const LOCK_NOT_AVAILABLE: &str = "55P03";

/// In the user's own database, a statement of ours that waits for a lock holds up others.
pub fn short_lock_waits() -> Setting {
    Setting::new("lock_timeout", "5s")
}

/// A `Blocker`'s fields in `pg_stat_activity a`.
const HOLDER_COLUMNS: &str = "a.usename AS user, a.application_name AS application, a.state,
    extract(epoch FROM clock_timestamp() - a.xact_start) AS transaction_seconds";

/// The other connections that the backend is waiting for. Before version 14, the server does not
/// say for how long.
pub fn blockers(session: &mut Session, backend: i32) -> Result<Vec<Blocker>> {
    let blocking = if session.version >= 90600 {
        format!("SELECT DISTINCT unnest(pg_blocking_pids({backend}))")
    } else {
        format!(
            "SELECT DISTINCT coalesce(held.pid, 0) FROM pg_locks held, pg_locks wanted
             WHERE wanted.pid = {backend} AND NOT wanted.granted AND held.granted
             AND held.pid IS DISTINCT FROM wanted.pid AND (held.virtualxid = wanted.virtualxid
                 OR (held.database, held.relation) = (wanted.database, wanted.relation))"
        )
    };
    connections(session, &blocking, &backend.to_string())
}

/// The other connections that wait for the backend, or for one that does.
pub fn queued_behind(session: &mut Session, backend: i32) -> Result<Vec<Blocker>> {
    if session.version < 90600 {
        return Ok(Vec::new());
    }
    let queue = format!(
        "WITH RECURSIVE waiting AS (SELECT pid, pg_blocking_pids(pid) AS behind FROM pg_stat_activity
                                    WHERE wait_event_type = 'Lock'),
         queue (pid) AS (SELECT {backend} UNION SELECT w.pid FROM waiting w JOIN queue q ON q.pid = ANY(behind))
         SELECT pid FROM queue WHERE pid <> {backend}"
    );
    connections(session, &queue, "listed.pid")
}

/// Those of the query `pids`, each with the lock that the process `waiter` is waiting for.
fn connections(session: &mut Session, pids: &str, waiter: &str) -> Result<Vec<Blocker>> {
    let wanted = format!("FROM pg_locks l WHERE l.pid = {waiter} AND NOT granted LIMIT 1");
    session.rows(&format!(
        "SELECT pid, {HOLDER_COLUMNS}, (SELECT relation::regclass {wanted}) AS table,
                greatest(0, (SELECT extract(epoch FROM clock_timestamp() - (to_jsonb(l)->>'waitstart')::timestamptz)
                 {wanted})) AS waited_seconds
         FROM ({pids}) listed (pid) LEFT JOIN pg_stat_activity a USING (pid)
         WHERE application_name IS DISTINCT FROM '{APPLICATION}' ORDER BY pid"
    ))
}

/// Adds the table and the holder to a lock timeout, which the server's own message lacks. The
/// statement was reading `relation`, a table or an index.
pub fn explain_timeout(error: Error, session: &mut Session, relation: &str) -> Error {
    if error.sqlstate() != Some(LOCK_NOT_AVAILABLE) {
        return error;
    }
    match exclusive_holder(session, relation) {
        Ok(Some(holder)) => error.then(&format!("it waited for {}", holder.with_table())),
        _ => error.then(&format!(
            "it waited for a lock on {relation}, which is free again"
        )),
    }
}

/// Only one mode keeps a reader out, and it does so even while it is still being waited for.
fn exclusive_holder(session: &mut Session, relation: &str) -> Result<Option<Blocker>> {
    let holders = session.rows(&format!(
        "WITH RECURSIVE named (oid) AS (SELECT to_regclass({})::oid),
         related (oid) AS (
             SELECT oid FROM named
             UNION SELECT indrelid FROM pg_index, named WHERE indexrelid = named.oid
             UNION SELECT inhrelid FROM related JOIN pg_inherits ON inhparent = related.oid)
         SELECT coalesce(l.pid, 0) AS pid, {HOLDER_COLUMNS}, relation::regclass AS table, 0 AS waited_seconds
         FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid)
         WHERE mode = 'AccessExclusiveLock' AND relation IN (SELECT oid FROM related)
         AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
         ORDER BY granted DESC, relation",
        literal(relation)
    ))?;
    Ok(holders.into_iter().next())
}
