//! What one backend is doing, as a second connection sees it. Each query is a transaction of its
//! own: in an open one the views stand still, and it would hold up CONCURRENTLY.

use super::connect::{Row, Session};
use crate::error::Result;

#[derive(Debug, Clone)]
pub struct BuildProgress {
    pub phase: String,
    /// Of the phase.
    pub percent: Option<u32>,
}

/// `None` between builds, and before version 12.
pub fn progress(session: &mut Session, backend: i32) -> Result<Option<BuildProgress>> {
    if session.version < 120_000 {
        return Ok(None);
    }
    let rows = session.rows(&format!(
        "SELECT phase, floor(100 * CASE WHEN tuples_total > 0 \
                                   THEN tuples_done / tuples_total::float8 \
                                   ELSE blocks_done / nullif(blocks_total, 0)::float8 END) \
         FROM pg_stat_progress_create_index WHERE pid = {backend}"
    ))?;
    let progress = |row: &Row| BuildProgress {
        phase: row.text(0).into(),
        percent: row.text(1).parse().ok(),
    };
    Ok(rows.first().map(progress))
}

/// The process numbers of the backend's parallel workers.
pub fn workers(session: &mut Session, backend: i32) -> Result<Vec<i32>> {
    let are_its_own = match session.version {
        ..110_000 => return Ok(Vec::new()),
        // Before `leader_pid`, a worker shows its leader's statement.
        110_000..130_000 => format!(
            "query = (SELECT query FROM pg_stat_activity WHERE pid = {backend}) \
             AND datname = current_database()"
        ),
        _ => format!("leader_pid = {backend}"),
    };
    let rows = session.rows(&format!(
        "SELECT pid FROM pg_stat_activity WHERE backend_type = 'parallel worker' AND {are_its_own}"
    ))?;
    Ok(rows.iter().map(|row| row.number(0)).collect())
}

/// Of the whole server. `None` where the server or the user's rights refuse to tell.
pub fn wal_position(session: &mut Session) -> Result<Option<u64>> {
    let function = if session.version >= 100_000 {
        "pg_current_wal_insert_lsn"
    } else {
        "pg_current_xlog_insert_location"
    };
    match session.row(&format!("SELECT {function}() - '0/0'")) {
        Ok(row) => Ok(Some(row.number(0))),
        Err(error) if error.sqlstate().is_some() => Ok(None),
        Err(error) => Err(error),
    }
}
