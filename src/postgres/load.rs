//! Puts a workload's rows on a server.

use std::io::{BufWriter, Write};

use super::catalog;
use super::connect::Session;
use crate::error::Result;
use crate::workload::script::Script;
use crate::workload::{Dataset, Workload};

#[derive(Default)]
pub struct Loaded {
    /// What is measured.
    pub statement: String,
    /// What gives a new connection the workload's settings.
    pub preamble: Vec<String>,
    pub notices: Vec<String>,
}

/// `schema` is ours, where the database is the user's.
pub fn load(session: &mut Session, workload: &Workload, schema: Option<&str>) -> Result<Loaded> {
    match workload {
        Workload::Table(table) => load_table(session, table),
        Workload::Script(script) => run_setup(session, script),
        Workload::LikeIndex(name) => copy_index(
            session,
            name,
            schema.expect("an index is copied only to a schema"),
        ),
    }
}

fn load_table(session: &mut Session, table: &Dataset) -> Result<Loaded> {
    let rows = &table.rows;
    // Loaded in the creating transaction, rows get the TIDs that the engine gives them.
    session.execute(&format!(
        "BEGIN; CREATE TABLE t (v {}) WITH (autovacuum_enabled = off)",
        rows.value_type.name()
    ))?;
    session.copy_in("COPY t FROM STDIN", |writer| {
        let mut writer = BufWriter::with_capacity(1 << 16, writer);
        for value in rows.values().map(|value| rows.value_type.decode(value?)) {
            let escaped = |text: String| {
                text.replace('\\', "\\\\")
                    .replace('\n', "\\n")
                    .replace('\r', "\\r")
                    .replace('\t', "\\t")
            };
            writeln!(
                writer,
                "{}",
                value.map_or("\\N".into(), |value| escaped(value.to_string()))
            )?;
        }
        writer.flush()
    })?;
    session.execute("COMMIT")?;
    Ok(Loaded {
        statement: table.statement(),
        ..Loaded::default()
    })
}

fn run_setup(session: &mut Session, script: &Script) -> Result<Loaded> {
    session.execute("SELECT setseed(0)")?;
    let mut preamble = Vec::new();
    for statement in &script.setup {
        let done = match &statement.copy_data {
            Some(data) => {
                session.copy_in(&statement.text, |writer| writer.write_all(data.as_bytes()))
            }
            None => session.execute(&statement.text),
        };
        done.map_err(|error| error.at(format_args!("{}, line {}", script.file, statement.line)))?;
        if statement.sets_session() {
            // Each build is a transaction of its own, which SET LOCAL would not outlast.
            let is_local = statement.starts_with(&["SET", "LOCAL"]);
            preamble.push(if is_local {
                format!(
                    "SET {}",
                    statement.text[3..].trim_start().get(5..).unwrap_or("")
                )
            } else {
                statement.text.clone()
            });
        }
    }
    let notices = session
        .take_notices()
        .into_iter()
        .filter(|notice| notice.is_for_user)
        .map(|notice| notice.text)
        .collect();
    // The script may have opened a transaction around its build.
    session.execute("COMMIT")?;
    Ok(Loaded {
        statement: script.build.text.clone(),
        preamble,
        notices,
    })
}

fn copy_index(session: &mut Session, name: &str, schema: &str) -> Result<Loaded> {
    let index = catalog::user_index(session, name)?;
    let copy = format!("{schema}.{}", index.table_name);
    let unlogged = if index.is_permanent { "" } else { "UNLOGGED" };
    session.execute(&format!(
        "CREATE {unlogged} TABLE {copy} (LIKE {} INCLUDING STORAGE) WITH (autovacuum_enabled = off)",
        index.table
    ))?;
    session.execute(&format!("INSERT INTO {copy} SELECT * FROM {}", index.table))?;
    // Queries that name the table then find the copy.
    let search_path = format!(
        "SELECT set_config('search_path', '{schema}, ' || current_setting('search_path'), false)"
    );
    Ok(Loaded {
        statement: index.definition_on("copied_index", &copy),
        preamble: vec![search_path],
        ..Loaded::default()
    })
}
