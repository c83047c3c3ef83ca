//! The columns of the user's table.

use serde::Deserialize;

use crate::error::Result;
use crate::postgres::Version;
use crate::postgres::connect::Session;
use crate::workload::sql::{literal, quoted_identifier};

#[derive(Debug, Clone, Deserialize)]
pub struct Column {
    pub name: String,
    /// Its type and collation, and the expression of a virtual column, as SQL.
    pub declaration: String,
    /// What follows `ALTER COLUMN name`, where it is not stored as its type is by default.
    pub storage: Option<String>,
    pub compression: Option<String>,
    pub may_be_read: bool,
    pub is_collatable: bool,
    /// Computed whenever it is read, and so neither stored nor copied.
    pub is_virtual: bool,
}

impl Column {
    pub fn all_of(session: &mut Session, table: &str) -> Result<Vec<Column>> {
        session.rows(&format!(
            "SELECT attname AS name, concat(format_type(atttypid, atttypmod),
                        (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname)
                         FROM pg_collation c WHERE c.oid = attcollation AND c.oid <> typcollation),
                        (SELECT format(' GENERATED ALWAYS AS (%s) VIRTUAL', pg_get_expr(adbin, adrelid))
                         FROM pg_attrdef WHERE is_virtual AND adrelid = attrelid AND adnum = attnum)) AS declaration,
                    has_column_privilege(attrelid, attnum, 'SELECT') AS may_be_read,
                    attcollation <> 0 AS is_collatable,
                    'SET STORAGE ' || CASE nullif(attstorage, typstorage) WHEN 'p' THEN 'PLAIN'
                        WHEN 'm' THEN 'MAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'x' THEN 'EXTENDED' END AS storage,
                    CASE to_jsonb(a)->>'attcompression' WHEN 'l' THEN 'SET COMPRESSION lz4' END AS compression,
                    is_virtual
             FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid,
                  LATERAL (SELECT (to_jsonb(a)->>'attgenerated' = 'v') IS TRUE) kind (is_virtual)
             WHERE attrelid = {}::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
            literal(table)
        ))
    }

    pub fn sql_name(&self) -> String {
        quoted_identifier(&self.name)
    }

    /// For `CREATE TABLE`. `None` if that version cannot have the column.
    pub fn definition(&self, version: Version) -> Option<String> {
        if self.is_virtual && version < 180_000 {
            return None;
        }
        Some(format!("{} {}", self.sql_name(), self.declaration))
    }
}

/// The names of those that are copied, as SQL.
pub fn stored_names(columns: &[Column]) -> Vec<String> {
    let stored = columns.iter().filter(|column| !column.is_virtual);
    stored.map(Column::sql_name).collect()
}
