//! Puts a workload's rows on a server.

use std::collections::BTreeSet;
use std::io::{BufWriter, Write};

use super::measured::HiddenBuild;
use super::messages;
use crate::error::{Error, Result, bad_input};
use crate::postgres::connect::Session;
use crate::postgres::settings::{self, Setting};
use crate::record::{LiveIndex, Warning};
use crate::units;
use crate::workload::Dataset;
use crate::workload::script::Script;
use crate::workload::sql::{CreateIndex, Statement};

/// The SQLSTATEs for an unknown role or setting. SET gives the second for an unknown role.
const UNDEFINED_OBJECT: &str = "42704";
const INVALID_VALUE: &str = "22023";
const INSUFFICIENT_PRIVILEGE: &str = "42501";
const UNDEFINED_FUNCTION: &str = "42883";

#[derive(Default)]
pub struct SetUp {
    /// What is measured.
    pub statement: String,
    /// What every connection that builds is given.
    pub settings: Vec<Setting>,
    pub libraries: Vec<String>,
    pub live_index: Option<LiveIndex>,
    pub hidden_builds: Vec<HiddenBuild>,
    /// What the server said meanwhile.
    pub notices: Vec<String>,
    pub notes: Vec<String>,
    pub warnings: Vec<Warning>,
}

pub fn table_definition(dataset: &Dataset) -> String {
    format!(
        "CREATE TABLE t (v {}) WITH (autovacuum_enabled = off)",
        dataset.rows.value_type.name()
    )
}

pub fn load_dataset(session: &mut Session, dataset: &Dataset) -> Result<SetUp> {
    let rows = &dataset.rows;
    let write_rows = |writer: &mut dyn Write| {
        let mut writer = BufWriter::with_capacity(1 << 16, writer);
        for value in rows.values() {
            match value.and_then(|value| rows.value_type.decode(value)) {
                Some(value) => writeln!(writer, "{}", copy_text(&value.to_string()))?,
                None => writeln!(writer, "\\N")?,
            }
        }
        writer.flush()
    };
    // Loaded in the creating transaction, rows get the TIDs that the engine gives them.
    session.in_one_transaction(|session| {
        session.execute(&table_definition(dataset))?;
        session.copy_in("COPY t FROM STDIN", write_rows)
    })?;
    Ok(SetUp {
        statement: dataset.statement(),
        ..SetUp::default()
    })
}

fn copy_text(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('\n', "\\n")
        .replace('\r', "\\r")
        .replace('\t', "\\t")
}

pub fn load_script(session: &mut Session, script: &Script) -> Result<SetUp> {
    let login = settings::current(session, "session_authorization")?;
    session.execute("SELECT setseed(0)")?;
    let mut skipped = Vec::new();
    let mut hidden_builds = Vec::new();
    for statement in &script.setup {
        let place =
            |error: Error| error.at(format_args!("{}, line {}", script.file, statement.line));
        let run = |session: &mut Session| run_or_skip(session, statement);
        let (refusal, hidden) = HiddenBuild::during(session, statement, run).map_err(place)?;
        skipped.extend(refusal.map(place));
        hidden_builds.extend(hidden);
    }
    let notices = messages::for_the_user(&session.take_notices());

    // Asked before the COMMIT, since a SET LOCAL in the build's own transaction holds for it.
    let custom: BTreeSet<String> = script
        .setup
        .iter()
        .flat_map(Statement::custom_settings)
        .collect();
    let mut settings = settings::in_force(session, &Vec::from_iter(custom), &login)?;
    // A dump empties the path and qualifies every name. Queries and our own statements do not.
    settings.retain(|setting| {
        setting.name != "search_path" || !["", "\"\""].contains(&&*setting.value)
    });
    if session.in_transaction() {
        session.execute("COMMIT")?;
    }
    let mut notes = Vec::new();
    if let Some(first) = skipped.first() {
        notes.push(format!(
            "skipped {} for roles, settings or statistics that the server cannot take; \
             the first: {first}",
            units::plural(skipped.len(), "statement")
        ));
    }
    Ok(SetUp {
        statement: script.build.text.clone(),
        settings,
        libraries: script
            .setup
            .iter()
            .filter_map(Statement::loaded_library)
            .collect(),
        hidden_builds,
        notices,
        notes,
        ..SetUp::default()
    })
}

/// Shrinks the table of the measured statement to its first rows.
pub fn keep_first_rows(session: &mut Session, statement: &str, rows: usize) -> Result<()> {
    let way_out = "write :rows in the workload where the number of rows belongs";
    let statement = Statement::of_text(statement);
    let Some(CreateIndex { table, .. }) = statement.as_create_index() else {
        return Err(bad_input!(
            "--rows: only the table of a CREATE INDEX can be cut short; {way_out}"
        ));
    };
    let table = table.trim();
    let has: usize = session.row(&format!("SELECT count(*) FROM {table}"))?;
    if has < rows {
        let has = units::plural(has, "row");
        return Err(bad_input!(
            "--rows {rows}: the workload gives {table} only {has}; {way_out}"
        ));
    }
    session
        .execute(&format!(
            "DELETE FROM {table} WHERE (tableoid, ctid) IN (SELECT tableoid, ctid FROM {table} OFFSET {rows})"
        ))
        .and_then(|()| session.execute(&format!("VACUUM FULL {table}")))
        .map_err(|error| error.at(format_args!("--rows: cutting {table} short")).then(way_out))
}

pub fn run_statement(session: &mut Session, statement: &Statement) -> Result<()> {
    match &statement.copy_data {
        Some(data) => session.copy_in(&statement.text, |writer| writer.write_all(data.as_bytes())),
        None => session.execute(&statement.text),
    }
}

/// A dump names the roles of the server that it came from, and has settings and statistics that an
/// older one cannot take. Returns the server's refusal if the statement was skipped.
fn run_or_skip(session: &mut Session, statement: &Statement) -> Result<Option<Error>> {
    let harmless: &[&str] = if statement.concerns_roles() {
        &[UNDEFINED_OBJECT, INVALID_VALUE, INSUFFICIENT_PRIVILEGE]
    } else if statement.is_dump_setting() {
        &[UNDEFINED_OBJECT, INVALID_VALUE]
    } else if statement.restores_statistics() {
        &[UNDEFINED_FUNCTION]
    } else {
        return run_statement(session, statement).map(|()| None);
    };
    match session.try_statement(|session| run_statement(session, statement)) {
        Err(error)
            if error
                .sqlstate()
                .is_some_and(|state| harmless.contains(&state)) =>
        {
            Ok(Some(error))
        }
        result => result.map(|()| None),
    }
}
