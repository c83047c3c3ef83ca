//! A table with its partitions, as the catalogs describe them.

use serde::Deserialize;

use super::connect::Session;
use crate::error::Result;
use crate::workload::sql::{literal, quoted_identifier};

/// The table itself, or one of its partitions.
#[derive(Debug, Clone, Deserialize)]
pub struct SourceTable {
    /// As they are spelled, without quotes.
    pub schema: String,
    pub name: String,
    /// The position of the table that it is a partition of.
    #[serde(skip)]
    pub parent: Option<usize>,
    oid: u32,
    parent_oid: Option<u32>,
    /// `FOR VALUES …`, for a partition.
    pub bound: String,
    /// What follows `PARTITION BY`, for a table that has partitions.
    pub partition_key: Option<String>,
    pub access_method: Option<String>,
    pub is_permanent: bool,
    pub is_foreign: bool,
    pub parallel_workers: Option<u32>,
    /// The values that are stored out of line, which `pages` is without.
    pub toast_bytes: u64,
    pub pages: u64,
    /// As the last VACUUM or ANALYZE found them.
    pub all_visible_pages: u64,
    /// As the server last counted them.
    pub rows: u64,
}

impl SourceTable {
    pub fn sql_name(&self) -> String {
        let [schema, name] = [&self.schema, &self.name].map(|name| quoted_identifier(name));
        format!("{schema}.{name}")
    }

    pub fn holds_rows(&self) -> bool {
        self.partition_key.is_none()
    }
}

/// Defines `tree`: a table or an index with its partitions at all levels.
pub fn partition_tree(root: &str) -> String {
    format!(
        "WITH RECURSIVE tree (oid, parent, level) AS (
             SELECT {}::regclass::oid, 0::oid, 0
             UNION ALL
             SELECT inhrelid, inhparent, level + 1 FROM tree
             JOIN pg_class p ON p.oid = tree.oid AND p.relkind IN ('p', 'I')
             JOIN pg_inherits ON inhparent = tree.oid)",
        literal(root)
    )
}

/// The table comes first, and every partition after its parent.
pub fn tables(session: &mut Session, root: &str) -> Result<Vec<SourceTable>> {
    let partitioning = if session.version >= 100_000 {
        "pg_get_expr(c.relpartbound, c.oid) AS bound, pg_get_partkeydef(c.oid) AS partition_key"
    } else {
        "NULL AS bound, NULL AS partition_key"
    };
    let mut tables: Vec<SourceTable> = session.rows(&format!(
        "{} SELECT c.oid, parent AS parent_oid, c.relkind = 'f' AS is_foreign, n.nspname AS schema,
                   c.relname AS name, {partitioning}, quote_ident(am.amname) AS access_method,
                   c.relpersistence = 'p' AS is_permanent, c.relallvisible AS all_visible_pages,
                   coalesce(pg_relation_size(nullif(c.reltoastrelid, 0)), 0) AS toast_bytes,
                   greatest(c.reltuples::bigint, pg_stat_get_live_tuples(c.oid)) AS rows,
                   coalesce(pg_relation_size(c.oid), 0) / current_setting('block_size')::int AS pages,
                   (SELECT substring(option_value FROM '^[0-9]+') FROM pg_options_to_table(c.reloptions)
                    WHERE option_name = 'parallel_workers') AS parallel_workers
            FROM tree JOIN pg_class c ON c.oid = tree.oid
         JOIN pg_namespace n ON n.oid = c.relnamespace
         LEFT JOIN pg_am am ON am.oid = c.relam
         ORDER BY level, c.relname, n.nspname",
        partition_tree(root)
    ))?;
    let oids: Vec<u32> = tables.iter().map(|table| table.oid).collect();
    for table in &mut tables {
        table.parent = oids.iter().position(|oid| Some(*oid) == table.parent_oid);
    }
    Ok(tables)
}

/// Overrules what the planner would choose from the table's size and the memory. It is for a table
/// of our own.
pub fn set_parallel_workers(session: &mut Session, root: &str, workers: u32) -> Result<()> {
    for table in tables(session, root)? {
        if table.holds_rows() {
            let name = table.sql_name();
            session.execute(&format!(
                "ALTER TABLE {name} SET (parallel_workers = {workers})"
            ))?;
        }
    }
    Ok(())
}
