//! The columns of the user's table.

use crate::error::Result;
use crate::postgres::connect::{Row, Session};
use crate::workload::sql::{literal, quoted_identifier};

#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    /// Its type and collation, as SQL.
    pub declaration: String,
    /// What follows `ALTER COLUMN name`, where it is not stored as its type is by default.
    pub storage: Vec<String>,
    pub may_be_read: bool,
    pub is_collatable: bool,
}

impl Column {
    pub fn all_of(session: &mut Session, table: &str) -> Result<Vec<Column>> {
        let rows = session.rows(&format!(
            "SELECT attname, concat(format_type(atttypid, atttypmod),
                        (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname)
                         FROM pg_collation c WHERE c.oid = attcollation AND c.oid <> typcollation)),
                    has_column_privilege(attrelid, attnum, 'SELECT'), attcollation <> 0,
                    'SET STORAGE ' || CASE nullif(attstorage, typstorage) WHEN 'p' THEN 'PLAIN'
                        WHEN 'm' THEN 'MAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'x' THEN 'EXTENDED' END,
                    CASE to_jsonb(a)->>'attcompression' WHEN 'l' THEN 'SET COMPRESSION lz4' END
             FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
             WHERE attrelid = {}::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
            literal(table)
        ))?;
        let column = |row: &Row| Column {
            name: row.text(0).into(),
            declaration: row.text(1).into(),
            may_be_read: row.is_true(2),
            is_collatable: row.is_true(3),
            storage: [4, 5]
                .into_iter()
                .filter_map(|at| row.optional(at))
                .collect(),
        };
        Ok(rows.iter().map(column).collect())
    }

    pub fn sql_name(&self) -> String {
        quoted_identifier(&self.name)
    }
}

pub fn listed(columns: &[Column]) -> String {
    let names: Vec<String> = columns.iter().map(Column::sql_name).collect();
    names.join(", ")
}
