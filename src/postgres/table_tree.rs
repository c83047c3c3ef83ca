//! A table with its partitions, as the catalogs describe them.

use super::connect::{Row, Session};
use crate::error::Result;
use crate::workload::sql::{literal, quoted_identifier};

/// The table itself, or one of its partitions.
#[derive(Debug, Clone)]
pub struct OriginalTable {
    /// As they are spelled, without quotes.
    pub schema: String,
    pub name: String,
    /// The position of the table that it is a partition of.
    pub parent: Option<usize>,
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
    /// As the server last counted them.
    pub rows: u64,
}

impl OriginalTable {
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
pub fn tables(session: &mut Session, root: &str) -> Result<Vec<OriginalTable>> {
    let partitioning = if session.version >= 100_000 {
        "pg_get_expr(c.relpartbound, c.oid), pg_get_partkeydef(c.oid)"
    } else {
        "NULL, NULL"
    };
    let rows = session.rows(&format!(
        "{} SELECT c.oid, parent, c.relkind = 'f', n.nspname, c.relname, {partitioning},
                quote_ident(am.amname),
                c.relpersistence = 'p', pg_relation_size(nullif(c.reltoastrelid, 0)),
                greatest(c.reltuples::bigint, pg_stat_get_live_tuples(c.oid)),
                pg_relation_size(c.oid) / current_setting('block_size')::int,
                (SELECT option_value FROM pg_options_to_table(c.reloptions)
                 WHERE option_name = 'parallel_workers')
         FROM tree JOIN pg_class c ON c.oid = tree.oid
         JOIN pg_namespace n ON n.oid = c.relnamespace
         LEFT JOIN pg_am am ON am.oid = c.relam
         ORDER BY level, c.relname, n.nspname",
        partition_tree(root)
    ))?;
    let table = |row: &Row| OriginalTable {
        parent: rows.iter().position(|other| other.text(0) == row.text(1)),
        schema: row.text(3).into(),
        name: row.text(4).into(),
        bound: row.text(5).into(),
        partition_key: row.optional(6),
        access_method: row.optional(7),
        is_permanent: row.is_true(8),
        toast_bytes: row.number(9),
        rows: row.number(10),
        pages: row.number(11),
        parallel_workers: row.optional(12),
        is_foreign: row.is_true(2),
    };
    Ok(rows.iter().map(table).collect())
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
