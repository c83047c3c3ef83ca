//! Which indexes a `REINDEX` rebuilds.

use super::catalog::IN_USER_SCHEMA;
use super::connect::Session;
use super::indexes::{IndexInfo, find};
use super::table_tree::partition_tree;
use crate::error::{Result, bad_input};
use crate::workload::sql::{Reindex, ReindexScope, literal};

const IS_WHOLE: &str = "NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid)";

/// Without those of the catalogs and of TOAST. A partitioned index stands for its partitions.
pub fn rebuilt_by(session: &mut Session, reindex: &Reindex) -> Result<Vec<IndexInfo>> {
    let name = literal(&reindex.name);
    let relation = |kinds: &str| {
        format!("SELECT FROM pg_class WHERE oid = to_regclass({name}) AND relkind IN ({kinds})")
    };
    let (noun, exists, condition) = match reindex.scope {
        ReindexScope::Index => (
            "index",
            relation("'i', 'I'"),
            format!("c.oid = {name}::regclass"),
        ),
        ReindexScope::Table => (
            "table",
            relation("'r', 'p', 'm'"),
            format!(
                "t.oid = {name}::regclass OR {IS_WHOLE} AND t.oid IN ({} SELECT oid FROM tree)",
                partition_tree(&reindex.name)
            ),
        ),
        ReindexScope::Schema => (
            "schema",
            format!("SELECT WHERE to_regnamespace({name}) IS NOT NULL"),
            format!("n.oid = {name}::regnamespace AND {IS_WHOLE}"),
        ),
        ReindexScope::Database => (
            "database",
            format!(
                "SELECT WHERE {name} IN ('', quote_ident(current_database()), '\"' || current_database() || '\"')
                 OR lower({name}) = current_database()"
            ),
            IS_WHOLE.into(),
        ),
    };
    if !session.has_rows(&exists)? {
        return Err(match reindex.scope {
            ReindexScope::Database => {
                bad_input!("--from leads to another database than {}", reindex.name)
            }
            _ => bad_input!(
                "the database of --from has no {noun} called {}",
                reindex.name
            ),
        });
    }
    let condition = format!("({condition}) AND {IN_USER_SCHEMA} AND t.relpersistence <> 't'");
    let mut found = find(session, &condition)?;
    if reindex.is_concurrent && reindex.scope != ReindexScope::Index {
        found.retain(|index| index.is_valid && index.exclusion.is_none());
    }
    found.sort_by(|a, b| a.table.cmp(&b.table));
    Ok(found)
}

/// Whether a key has a collation of the C library's, other than C and POSIX.
pub fn depends_on_libc(session: &mut Session, index: &IndexInfo) -> Result<bool> {
    // As JSON, a column that this version lacks is null.
    session.has_rows(&format!(
        "SELECT FROM pg_index, pg_collation k, pg_database d
         WHERE indexrelid = {}::regclass AND k.oid = ANY(indcollation) AND datname = current_database()
         AND CASE WHEN collname = 'default'
                  THEN coalesce(to_jsonb(d)->>'datlocprovider', 'c') = 'c'
                       AND NOT ARRAY[datcollate::text, datctype::text] <@ '{{C,POSIX}}'
                  ELSE coalesce(to_jsonb(k)->>'collprovider', 'c') = 'c'
                       AND NOT ARRAY[collcollate::text, collctype::text] <@ '{{C,POSIX}}' END",
        literal(&index.name)
    ))
}
