//! What a server can tell about itself, its indexes and their rows.

use std::path::Path;

use super::connect::{Row, Session};
use crate::engine::page::{PAGE_SIZE, Page};
use crate::error::{Result, bad_input};
use crate::record::ServerInfo;
use crate::workload::sql::literal;

/// Settings that bear on a build, or on how it is measured.
const RECORDED_SETTINGS: &str = "'block_size', 'data_checksums', 'fsync', 'full_page_writes', 'maintenance_work_mem', \
    'max_parallel_maintenance_workers', 'max_parallel_workers', 'server_encoding', 'shared_buffers', 'wal_compression', 'wal_level', 'work_mem'";

/// Names are quoted for SQL, and `name` and `table` are qualified.
#[derive(Debug, Clone)]
pub struct IndexInfo {
    pub name: String,
    pub bare_name: String,
    pub table: String,
    pub table_name: String,
    pub method: String,
    pub bytes: u64,
    pub table_bytes: u64,
    /// Relative to the data folder. Empty for a partitioned index.
    pub file: String,
    pub is_permanent: bool,
    /// The first key column, unless it is an expression.
    pub column: String,
    pub column_type: String,
    pub opclass: String,
    definition: String,
}

fn find_indexes(session: &mut Session, condition: &str) -> Result<Vec<IndexInfo>> {
    let rows = session.rows(&format!(
        "SELECT format('%I.%I', n.nspname, c.relname), c.relname, format('%I.%I', n.nspname, t.relname), quote_ident(t.relname), am.amname,
                pg_relation_size(c.oid), pg_table_size(t.oid), pg_relation_filepath(c.oid), t.relpersistence = 'p',
                quote_ident(a.attname), format_type(a.atttypid, NULL), o.opcname, pg_get_indexdef(c.oid)
         FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_class t ON t.oid = i.indrelid
         JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_am am ON am.oid = c.relam JOIN pg_opclass o ON o.oid = i.indclass[0]
         LEFT JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum = i.indkey[0] AND i.indpred IS NULL
         WHERE {condition} ORDER BY 6 DESC, 1"
    ))?;
    let index = |row: &Row| IndexInfo {
        name: row.text(0).into(),
        bare_name: row.text(1).into(),
        table: row.text(2).into(),
        table_name: row.text(3).into(),
        method: row.text(4).into(),
        bytes: row.number(5),
        table_bytes: row.number(6),
        file: row.text(7).into(),
        is_permanent: row.text(8) == "t",
        column: row.text(9).into(),
        column_type: row.text(10).into(),
        opclass: row.text(11).into(),
        definition: row.text(12).into(),
    };
    Ok(rows.iter().map(index).collect())
}

/// The indexes of one schema, or of all but the system's. Largest first.
pub fn indexes(session: &mut Session, schema: Option<&str>) -> Result<Vec<IndexInfo>> {
    let everywhere = "n.nspname !~ '^(pg_catalog|pg_toast|information_schema)'".to_string();
    find_indexes(
        session,
        &schema.map_or(everywhere, |schema| {
            format!("n.nspname = {}", literal(schema))
        }),
    )
}

/// An index by the name that the user would type in psql, or exactly as it is spelled.
pub fn user_index(session: &mut Session, name: &str) -> Result<IndexInfo> {
    let typed =
        find_indexes(session, &format!("c.oid = {}::regclass", literal(name))).unwrap_or_default();
    let found = if typed.is_empty() {
        find_indexes(session, &format!("c.relname = {}", literal(name)))?
    } else {
        typed
    };
    match <[IndexInfo; 1]>::try_from(found) {
        Ok([index]) => Ok(index),
        Err(found) if found.is_empty() => Err(bad_input!(
            "--like-index: this database has no index called {name:?}"
        )),
        Err(_) => Err(bad_input!(
            "--like-index: several schemas have an index called {name:?}; put the schema before it"
        )),
    }
}

impl IndexInfo {
    /// The same index under another name, on another table.
    pub fn definition_on(&self, name: &str, table: &str) -> String {
        let outside_quotes = |(at, _): &(usize, &str)| {
            self.definition[..*at]
                .matches('"')
                .count()
                .is_multiple_of(2)
        };
        let using = self
            .definition
            .match_indices(" USING ")
            .find(outside_quotes)
            .map_or(0, |(at, _)| at);
        let unique = if self.definition.starts_with("CREATE UNIQUE") {
            "UNIQUE "
        } else {
            ""
        };
        format!(
            "CREATE {unique}INDEX {name} ON {table}{}",
            &self.definition[using..]
        )
    }

    /// Through the data folder of a cluster of ours, else through pageinspect.
    pub fn pages(&self, session: &mut Session, data: Option<&Path>) -> Result<Vec<Page>> {
        if let Some(data) = data.filter(|_| self.is_permanent) {
            session.execute("CHECKPOINT")?;
            return Ok(crate::postgres::index_file::read(&data.join(&self.file))?.pages);
        }
        session.execute("CREATE EXTENSION IF NOT EXISTS pageinspect")?;
        let page = |block: u64| {
            let hex = session.row(&format!(
                "SELECT encode(get_raw_page({}, {block}), 'hex')",
                literal(&self.name)
            ))?;
            let bytes = hex
                .text(0)
                .as_bytes()
                .chunks(2)
                .filter_map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok());
            let mut page: Page = bytemuck::try_pod_read_unaligned(&bytes.collect::<Vec<u8>>())
                .map_err(|_| bad_input!("its pages are not of 8 kB"))?;
            // In shared buffers a checksum is out of date.
            page.store_checksum(0);
            Ok(page)
        };
        (0..self.bytes / PAGE_SIZE as u64).map(page).collect()
    }
}

/// Rows and a hash of them that does not depend on their order or on the server's version.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fingerprint {
    pub rows: u64,
    pub hash: u64,
}

/// `source` is a table, or a query in brackets.
pub fn fingerprint(session: &mut Session, source: &str) -> Result<Fingerprint> {
    // With more digits, versions before 12 print floats differently from later ones.
    let row = session.row(&format!(
        "SET LOCAL extra_float_digits = 0;
         SELECT count(*), sum(('x' || substr(md5(ROW(source.*)::text), 1, 15))::bit(60)::bigint) % 18446744073709551616 FROM {source} source"
    ))?;
    Ok(Fingerprint {
        rows: row.number(0),
        hash: row.number(1),
    })
}

pub fn server_info(session: &mut Session, also: &[&str]) -> Result<ServerInfo> {
    let row = session.row(
        "SELECT current_setting('server_version'), version(), current_setting('debug_assertions')",
    )?;
    let also: String = also
        .iter()
        .map(|name| format!(", lower({})", literal(name)))
        .collect();
    let settings = session.rows(&format!(
        "SELECT name, current_setting(name) FROM pg_settings WHERE lower(name) IN ({RECORDED_SETTINGS}{also})
         UNION ALL SELECT 'lc_collate', datcollate::text FROM pg_database WHERE datname = current_database()"
    ))?;
    // One level, under the name that it has had since 9.6.
    let value = |row: &Row| row.text(1).replace("hot_standby", "replica");
    Ok(ServerInfo {
        version: row.text(0).into(),
        compiler: row
            .text(1)
            .split_once("compiled by ")
            .map_or("", |(_, compiler)| compiler.trim_end_matches(", 64-bit"))
            .into(),
        flags: None,
        binaries: Vec::new(),
        assertions: row.text(2) == "on",
        settings: settings
            .iter()
            .map(|row| (row.text(0).into(), value(row)))
            .collect(),
    })
}
