//! What makes the source server write more or less WAL for a build than a sample's server does.

use serde::Deserialize;
use serde_json::Value;

use crate::engine::page::PAGE_SIZE;
use crate::error::{Context, Result};
use crate::postgres::connect::Session;
use crate::postgres::table_tree::SourceTable;
use crate::record::forecast::Estimate;

const PROBED_PAGES: f64 = 500.0;

#[derive(Debug, Clone, Copy, Deserialize)]
pub struct SourceWal {
    pub is_minimal: bool,
    /// With `wal_level=minimal`, a smaller index is still logged.
    pub skip_threshold_bytes: u64,
    /// With checksums, the first reader of a written page logs all of it as it sets the hint bits.
    logs_hints: bool,
    is_standby: bool,
    /// What that costs for the whole table.
    #[serde(skip)]
    hint_bytes: Estimate,
}

impl SourceWal {
    /// Call it before anything else reads the table. `source` is what follows FROM.
    pub(super) fn of(session: &mut Session, tables: &[SourceTable], source: &str) -> Result<Self> {
        let mut wal: SourceWal = session.row(
            "SELECT current_setting('wal_level') = 'minimal' AS is_minimal,
                    coalesce((SELECT setting::bigint * 1024 FROM pg_settings
                              WHERE name = 'wal_skip_threshold'), 0) AS skip_threshold_bytes,
                    current_setting('data_checksums')::bool
                        OR current_setting('wal_log_hints')::bool AS logs_hints,
                    pg_is_in_recovery() AS is_standby",
        )?;
        let logged = || tables.iter().filter(|table| table.is_permanent);
        let pages: u64 = logged().map(|table| table.pages).sum();
        if !wal.logs_hints || pages == 0 {
            return Ok(wal);
        }
        let unvacuumed = logged().map(|it| it.pages.saturating_sub(it.all_visible_pages));
        let unvacuumed_bytes = (unvacuumed.sum::<u64>() * PAGE_SIZE as u64) as f64;
        // A standby sets no hint bit that it would have to log, and before 13 EXPLAIN tells no WAL.
        if wal.is_standby || session.version < 130_000 {
            wal.hint_bytes = Estimate {
                value: unvacuumed_bytes,
                low: 0.0,
                high: unvacuumed_bytes,
            };
            return Ok(wal);
        }
        let share = (PROBED_PAGES / pages as f64).min(1.0);
        let measured = logged_by_reading(session, source, share)? / share;
        // A page that was written since the last checkpoint is logged only after the next one.
        let unseen = bytes_since_checkpoint(session)? + 3.0 * PAGE_SIZE as f64 / share;
        let seen = Estimate::within(measured, 1.2);
        wal.hint_bytes = Estimate {
            high: seen.high + unseen.min((unvacuumed_bytes - measured).max(0.0)),
            ..seen
        };
        Ok(wal)
    }

    /// What is left of that cost once this share of the table has been read.
    pub fn hint_bytes_after(&self, share_read: f64) -> Estimate {
        let unread = if self.is_standby {
            1.0
        } else {
            1.0 - share_read
        };
        self.hint_bytes.map(|bytes| bytes * unread)
    }
}

/// The pages are others in every call, since reading them sets their hint bits.
fn logged_by_reading(session: &mut Session, source: &str, share: f64) -> Result<f64> {
    let plan: String = session.row(&format!(
        "EXPLAIN (ANALYZE, WAL, TIMING off, FORMAT JSON)
         SELECT count(*) FROM {source} TABLESAMPLE SYSTEM ({})",
        100.0 * share
    ))?;
    let plan: Value = serde_json::from_str(&plan).or_fail("cannot read the server's plan")?;
    Ok(plan[0]["Plan"]["WAL Bytes"].as_f64().unwrap_or(0.0))
}

/// Without limit for a role that may not ask.
fn bytes_since_checkpoint(session: &mut Session) -> Result<f64> {
    let since = "SELECT pg_current_wal_insert_lsn() - redo_lsn FROM pg_control_checkpoint()";
    match session.row(since) {
        Err(error) if error.sqlstate().is_some() => Ok(f64::INFINITY),
        bytes => bytes,
    }
}
