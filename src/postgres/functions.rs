//! The functions that an index calls, as the catalogs describe them.

use serde::Deserialize;

use super::connect::Session;
use crate::error::Result;
use crate::workload::sql::{Names, text_array};

#[derive(Deserialize)]
pub struct Function {
    pub name: String,
    /// As `ALTER FUNCTION` takes it.
    pub signature: String,
    pub is_built_in: bool,
    pub is_parallel_safe: bool,
    pub is_volatile: bool,
    /// Whether it is a volatile function of the user's in SQL or a procedural language.
    pub may_run_ddl: bool,
    /// The tables that its body names.
    #[serde(skip)]
    pub reads: Vec<String>,
    pub definition: String,
}

/// One for each name. Of several with one name, a built-in one is taken to be meant.
pub fn called_in(session: &mut Session, sql: &str) -> Result<Vec<Function>> {
    let names = Names::outside_strings(sql);
    let mut functions: Vec<Function> = session.rows(&format!(
        "SELECT DISTINCT ON (proname) proname AS name, p.oid::regprocedure AS signature,
                p.oid < 16384 AS is_built_in, provolatile = 'v' AS is_volatile,
                coalesce(to_jsonb(p)->>'proparallel', 's') = 's' AS is_parallel_safe,
                p.oid >= 16384 AND provolatile = 'v' AND lanname NOT IN ('internal', 'c') AS may_run_ddl,
                CASE WHEN lanname NOT IN ('internal', 'c') THEN pg_get_functiondef(p.oid) END AS definition
         FROM pg_proc p JOIN pg_language l ON l.oid = prolang
         JOIN pg_namespace n ON n.oid = pronamespace
         WHERE proname = ANY({}) AND (pg_function_is_visible(p.oid) OR nspname = ANY({}))
         ORDER BY proname, p.oid",
        text_array(&names.called),
        text_array(&names.all)
    ))?;
    for function in &mut functions {
        function.reads = tables_read_by(session, &function.definition)?;
    }
    Ok(functions)
}

/// The user's tables and views that follow a `FROM` or `JOIN` in a function's definition.
pub fn tables_read_by(session: &mut Session, definition: &str) -> Result<Vec<String>> {
    let names = Names::everywhere(definition).read;
    if names.is_empty() {
        return Ok(Vec::new());
    }
    session.rows(&format!(
        "SELECT DISTINCT relname FROM pg_class
         WHERE relname = ANY({}) AND oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm', 'f')
         ORDER BY 1",
        text_array(&names)
    ))
}
