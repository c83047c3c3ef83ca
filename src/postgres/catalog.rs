//! What a server can tell about itself and about a table's rows.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::connect::Session;
use super::settings::{self, Setting};
use crate::error::Result;
use crate::record::ServerInfo;
use crate::workload::sql::literal;

/// Settings that bear on a build, or on how it is measured.
const RECORDED_SETTINGS: [&str; 13] = [
    "block_size",
    "data_checksums",
    "fsync",
    "full_page_writes",
    "io_method",
    "maintenance_work_mem",
    "max_parallel_maintenance_workers",
    "max_parallel_workers",
    "server_encoding",
    "shared_buffers",
    "wal_compression",
    "wal_level",
    "work_mem",
];

/// A condition on `pg_namespace n`: it is any schema but the system's.
pub(super) const IN_USER_SCHEMA: &str = "n.nspname !~ '^(pg_catalog|pg_toast|information_schema)'";

/// Rows, and a hash of them that does not depend on their order or on the server's version.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub struct Fingerprint {
    pub rows: u64,
    pub hash: u64,
}

impl Fingerprint {
    /// `source` is what follows FROM: a table, or a query in brackets.
    pub fn of(session: &mut Session, source: &str) -> Result<Fingerprint> {
        // With more digits, versions before 12 print floats differently from later ones.
        session.row(&format!(
            "SET LOCAL extra_float_digits = 0; \
             SELECT count(*) AS rows, coalesce(sum(('x' || substr(md5(ROW(source.*)::text), 1, 15)) \
                                  ::bit(60)::bigint), 0) % 18446744073709551616 AS hash \
             FROM {source} source"
        ))
    }

    /// The fingerprint of both sets of rows together.
    pub fn plus(self, other: Fingerprint) -> Fingerprint {
        Fingerprint {
            rows: self.rows + other.rows,
            hash: self.hash.wrapping_add(other.hash),
        }
    }
}

/// `also` names further settings to record.
pub fn server_info(session: &mut Session, also: &[&str]) -> Result<ServerInfo> {
    let banner: String = session.row("SELECT version()")?;
    let wanted = RECORDED_SETTINGS.iter().chain(also);
    let names: Vec<String> = wanted.map(|name| literal(&name.to_lowercase())).collect();
    let recorded: Vec<Setting> = session.rows(&format!(
        "SELECT name, current_setting(name) AS value FROM pg_settings WHERE lower(name) IN ({}) \
         UNION ALL SELECT 'lc_collate', datcollate::text FROM pg_database \
         WHERE datname = current_database()",
        names.join(", ")
    ))?;
    // One WAL level had another name before 9.6.
    let entry = |Setting { name, value }| (name, value.replace("hot_standby", "replica"));
    let (_, compiler) = banner.split_once("compiled by ").unwrap_or_default();
    Ok(ServerInfo {
        version: settings::current(session, "server_version")?,
        compiler: compiler.trim_end_matches(", 64-bit").into(),
        assertions: settings::current(session, "debug_assertions")? == "on",
        settings: recorded.into_iter().map(entry).collect(),
        ..ServerInfo::default()
    })
}

/// Its names are quoted for SQL.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct NotNullColumn {
    /// A partition's column follows its parent's, so it sorts last.
    pub is_inherited: bool,
    pub table: String,
    pub column: String,
}

/// The columns of all schemas but the system's.
pub fn not_null_columns(session: &mut Session) -> Result<BTreeSet<NotNullColumn>> {
    let columns = session.rows(&format!(
        "SELECT attinhcount > 0 AS is_inherited, format('%I.%I', nspname, relname) AS table, \
         quote_ident(attname) AS column \
         FROM pg_attribute JOIN pg_class c ON c.oid = attrelid \
         JOIN pg_namespace n ON n.oid = relnamespace \
         WHERE attnotnull AND attnum > 0 AND relkind IN ('r', 'p') AND {IN_USER_SCHEMA}"
    ))?;
    Ok(columns.into_iter().collect())
}
