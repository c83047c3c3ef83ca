//! A server's indexes: finding them, and reading their pages.

use std::path::Path;

use serde::Deserialize;

use super::catalog::IN_USER_SCHEMA;
use super::connect::Session;
use super::table_tree::partition_tree;
use super::{index_file, raw_pages};
use crate::engine::page::{PAGE_SIZE, Page};
use crate::error::{Result, bad_input};
use crate::workload::sql::{Statement, literal, quoted_identifier};

/// Names are quoted for SQL, but for `bare_name`. `name` and `table` have their schema.
#[derive(Debug, Clone, Deserialize)]
pub struct IndexInfo {
    pub name: String,
    pub bare_name: String,
    pub table: String,
    pub table_name: String,
    pub method: String,
    pub bytes: u64,
    /// Relative to the data folder. A partitioned index has none.
    pub file: Option<String>,
    /// Whether it is one partition of another index.
    pub is_partition: bool,
    pub is_permanent: bool,
    /// Not after a failed `CREATE INDEX CONCURRENTLY`, which may have left it empty.
    pub is_valid: bool,
    /// The constraint that it belongs to.
    pub constraint: Option<String>,
    /// The operator class of the first key.
    pub opclass: String,
    /// The definition of its constraint, if that is checked by a further scan, as `EXCLUDE` is.
    pub exclusion: Option<String>,
    pub definition: String,
}

/// Largest first.
pub(super) fn find(session: &mut Session, condition: &str) -> Result<Vec<IndexInfo>> {
    session.rows(&format!(
        "SELECT format('%I.%I', n.nspname, c.relname) AS name, c.relname AS bare_name,
                format('%I.%I', n.nspname, t.relname) AS table, quote_ident(t.relname) AS table_name,
                am.amname AS method, coalesce(pg_relation_size(c.oid), 0) AS bytes,
                pg_relation_filepath(c.oid) AS file,
                EXISTS (SELECT 1 FROM pg_inherits WHERE inhrelid = c.oid) AS is_partition,
                t.relpersistence = 'p' AS is_permanent, quote_ident(k.conname) AS constraint,
                o.opcname AS opclass, pg_get_indexdef(c.oid) AS definition,
                CASE WHEN i.indisexclusion THEN pg_get_constraintdef(k.oid) END AS exclusion,
                i.indisvalid AS is_valid
         FROM pg_index i
         JOIN pg_class c ON c.oid = i.indexrelid
         JOIN pg_class t ON t.oid = i.indrelid
         JOIN pg_namespace n ON n.oid = c.relnamespace
         JOIN pg_am am ON am.oid = c.relam
         JOIN pg_opclass o ON o.oid = i.indclass[0]
         LEFT JOIN pg_constraint k ON k.conindid = c.oid AND k.contype IN ('p', 'u', 'x')
         WHERE {condition} ORDER BY bytes DESC, 1"
    ))
}

/// The indexes of all schemas but the system's. Largest first.
pub fn list(session: &mut Session) -> Result<Vec<IndexInfo>> {
    find(session, IN_USER_SCHEMA)
}

/// An index by the name that the user would type in psql, or exactly as it is spelled.
pub fn named(session: &mut Session, name: &str) -> Result<IndexInfo> {
    let mut found = match find(session, &format!("c.oid = {}::regclass", literal(name))) {
        // The name does not resolve, or cannot be read as one.
        Err(error) if error.sqlstate().is_some_and(is_bad_name) => Vec::new(),
        found => found?,
    };
    if found.is_empty() {
        found = find(session, &format!("c.relname = {}", literal(name)))?;
    }
    match found.len() {
        0 => Err(bad_input!(
            "--like-index: this database has no index called {name:?}"
        )),
        1 => Ok(found.remove(0)),
        _ => Err(bad_input!(
            "--like-index: several schemas have an index called {name:?}; put the schema before it"
        )),
    }
}

pub struct RecentIndex {
    /// For a partition, the index that it is a part of.
    pub whole: IndexInfo,
    /// Of its own table.
    pub rows: u64,
    /// Whether it is a key from the transaction that made its table, and so was filled by inserts.
    pub came_with_table: bool,
}

/// Of the indexes with this name, in any schema, the one that was built before so many `newer` ones.
pub fn recently_built(
    session: &mut Session,
    bare_name: &str,
    newer: usize,
) -> Result<Option<RecentIndex>> {
    #[derive(Deserialize)]
    struct Found {
        root: u32,
        table: String,
        is_populated: bool,
        is_as_old_as_table: bool,
    }
    // REINDEX CONCURRENTLY builds under another name.
    let mut found: Vec<Found> = session.rows(&format!(
        "WITH RECURSIVE built AS (
             SELECT c.oid, indrelid::regclass AS table, t.relispopulated AS is_populated,
                    c.xmin = t.xmin AS is_as_old_as_table
             FROM pg_class c JOIN pg_index ON indexrelid = c.oid JOIN pg_class t ON t.oid = indrelid
             WHERE c.relname = regexp_replace({}, '_ccnew[0-9]*$', '')::name
             ORDER BY age(c.xmin), c.oid DESC OFFSET {newer} LIMIT 1),
         up (root, level) AS (
             SELECT oid, 0 FROM built
             UNION ALL SELECT inhparent, level + 1 FROM up JOIN pg_inherits ON inhrelid = root)
         SELECT * FROM built, up ORDER BY level DESC LIMIT 1",
        literal(bare_name)
    ))?;
    let Some(found) = found.pop() else {
        return Ok(None);
    };
    let condition = format!("c.oid = {} AND {IN_USER_SCHEMA}", found.root);
    let Some(whole) = find(session, &condition)?.pop() else {
        return Ok(None);
    };
    // Without autovacuum, a build of version 18 leaves its count of the rows out of the catalog.
    let mut rows = 0;
    if found.is_populated {
        // No index has the ctid, so that even a script that forbids other scans has none asked.
        rows = session.row(&format!("SELECT count(ctid) FROM ONLY {}", found.table))?;
    }
    Ok(Some(RecentIndex {
        came_with_table: found.is_as_old_as_table && whole.constraint.is_some(),
        whole,
        rows,
    }))
}

/// The table of this name, or that of the index of this name, with its schema and as SQL.
pub fn table_of(session: &mut Session, relation: &str) -> Result<Option<String>> {
    if relation.is_empty() {
        return Ok(None);
    }
    let mut found = session.rows(&format!(
        "SELECT format('%s.%I', relnamespace::regnamespace, relname)
         FROM pg_class, to_regclass({}) named WHERE relkind IN ('r', 'p', 'm')
         AND oid IN (named, (SELECT indrelid FROM pg_index WHERE indexrelid = named))",
        literal(relation)
    ))?;
    Ok(found.pop())
}

/// Changes when the table gains or loses rows, or is rewritten. `None` if it is gone.
pub fn storage_of(session: &mut Session, table: &str) -> Result<Option<String>> {
    if !session.row::<bool>(&format!(
        "SELECT to_regclass({}) IS NOT NULL",
        literal(table)
    ))? {
        return Ok(None);
    }
    session.row(&format!(
        "{} SELECT string_agg(pg_relation_filenode(oid) || ':' || pg_relation_size(oid), ' ' ORDER BY oid)
                   || ' ' || (SELECT count(ctid) FROM {table})
            FROM tree",
        partition_tree(table)
    ))
}

fn is_bad_name(sqlstate: &str) -> bool {
    ["42", "3F", "0A", "22"]
        .iter()
        .any(|class| sqlstate.starts_with(class))
}

/// With all its partitions.
pub fn bytes_in_all(session: &mut Session, index: &IndexInfo) -> Result<u64> {
    let tree = partition_tree(&index.name);
    session.row(&format!(
        "{tree} SELECT coalesce(sum(pg_relation_size(oid)), 0) FROM tree"
    ))
}

pub fn total_pages(indexes: &[IndexInfo]) -> usize {
    indexes
        .iter()
        .map(|index| index.bytes as usize / PAGE_SIZE)
        .sum()
}

impl IndexInfo {
    /// Builds it again under its own name.
    pub fn own_statement(&self) -> String {
        self.statement_on(&quoted_identifier(&self.bare_name), &self.table)
    }

    /// Builds the same index on `table`, with the check of its constraint if that takes a scan.
    pub fn statement_on(&self, name: &str, table: &str) -> String {
        match &self.exclusion {
            Some(rule) => format!("ALTER TABLE {table} ADD CONSTRAINT {name} {rule}"),
            None => Statement::of_text(&self.definition).with_index_and_table(name, table),
        }
    }

    /// It also drops the foreign keys that need the index.
    pub fn drop_statement(&self) -> String {
        match &self.constraint {
            Some(name) => format!(
                "ALTER TABLE {} DROP CONSTRAINT IF EXISTS {name} CASCADE",
                self.table
            ),
            None => format!("DROP INDEX IF EXISTS {} CASCADE", self.name),
        }
    }

    /// From the data folder of a cluster of ours, and otherwise through pageinspect.
    pub fn pages(&self, session: &mut Session, data: Option<&Path>) -> Result<Vec<Page>> {
        if let (Some(data), Some(file), true) = (data, &self.file, self.is_permanent) {
            session.execute("CHECKPOINT")?;
            return Ok(index_file::read(&data.join(file))?.pages);
        }
        let mut pages = Vec::new();
        raw_pages::for_each_page(session, &self.name, |page| pages.push(page))?;
        Ok(pages)
    }
}
