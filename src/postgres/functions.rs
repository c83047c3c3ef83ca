//! The functions that an index calls, as the catalogs describe them.

use super::connect::Session;
use crate::error::Result;
use crate::workload::sql::{Names, text_array};

pub struct Function {
    pub name: String,
    /// As `ALTER FUNCTION` takes it.
    pub signature: String,
    pub is_built_in: bool,
    pub is_parallel_safe: bool,
    /// The tables that its body names.
    pub reads: Vec<String>,
}

/// One for each name. Of several with one name, a built-in one is taken to be meant.
pub fn called_in(session: &mut Session, sql: &str) -> Result<Vec<Function>> {
    let names = Names::outside_strings(sql);
    let rows = session.rows(&format!(
        "SELECT DISTINCT ON (proname) proname, p.oid::regprocedure, p.oid < 16384,
                coalesce(to_jsonb(p)->>'proparallel', 's') = 's',
                CASE WHEN lanname NOT IN ('internal', 'c') THEN pg_get_functiondef(p.oid) END
         FROM pg_proc p JOIN pg_language l ON l.oid = prolang
         JOIN pg_namespace n ON n.oid = pronamespace
         WHERE proname = ANY({}) AND (pg_function_is_visible(p.oid) OR nspname = ANY({}))
         ORDER BY proname, p.oid",
        text_array(&names.called),
        text_array(&names.all)
    ))?;
    let mut functions = Vec::new();
    for row in rows {
        functions.push(Function {
            name: row.text(0).into(),
            signature: row.text(1).into(),
            is_built_in: row.is_true(2),
            is_parallel_safe: row.is_true(3),
            reads: tables_read_by(session, row.text(4))?,
        });
    }
    Ok(functions)
}

/// The user's tables and views that follow a `FROM` or `JOIN` in a function's definition.
pub fn tables_read_by(session: &mut Session, definition: &str) -> Result<Vec<String>> {
    let names = Names::everywhere(definition).read;
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let rows = session.rows(&format!(
        "SELECT DISTINCT relname FROM pg_class
         WHERE relname = ANY({}) AND oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm', 'f')
         ORDER BY 1",
        text_array(&names)
    ))?;
    Ok(rows.iter().map(|row| row.text(0).into()).collect())
}
