//! Puts a workload's rows on a server.

use std::io::{BufWriter, Write};

use crate::error::{Result, bad_input};
use crate::measure::ListedBuild;
use crate::postgres::connect::Session;
use crate::postgres::settings::Setting;
use crate::postgres::{Version, major};
use crate::record::{LiveIndex, Warning};
use crate::units;
use crate::workload::Dataset;
use crate::workload::sql::{CreateIndex, Statement};

#[derive(Default)]
pub struct SetUp {
    /// What is measured.
    pub statement: String,
    /// Where a script has it.
    pub place: Option<String>,
    /// The parts of `statement`, if each is timed by itself too.
    pub steps: Vec<BuildStep>,
    /// Every index that a script builds, in its order.
    pub builds: Vec<ListedBuild>,
    /// Where the measured statement's belong in `builds`, until the warm-up has shown them.
    pub unlisted_at: Option<usize>,
    /// A script's statements, for the record.
    pub sql: Option<String>,
    /// What every connection that builds is given.
    pub settings: Vec<Setting>,
    pub libraries: Vec<String>,
    pub live_index: Option<LiveIndex>,
    /// What the server said meanwhile.
    pub notices: Vec<String>,
    pub notes: Vec<String>,
    pub warnings: Vec<Warning>,
}

/// One of several builds that are measured together.
#[derive(Clone)]
pub struct BuildStep {
    /// What gives the build the settings that it has in its script, and frees its name.
    pub before: Vec<String>,
    pub build: String,
}

impl SetUp {
    pub fn steps_or_statement(&self) -> Vec<BuildStep> {
        if !self.steps.is_empty() {
            return self.steps.clone();
        }
        let (before, build) = (Vec::new(), self.statement.clone());
        vec![BuildStep { before, build }]
    }

    /// A newer version may store the same rows in a third of the space.
    pub fn take_live_index(&mut self, index: Option<LiveIndex>, versions: [Version; 2]) {
        if major(versions[0]) == major(versions[1]) {
            self.live_index = index;
        } else if index.is_some() {
            self.notes.push("the size of the live index is not judged, since the copy is on another major version".into());
        }
    }

    /// For `--index`.
    pub fn replace_measured(&mut self, statement: &str) {
        self.statement = statement.into();
        self.place = None;
        self.steps.clear();
        let first = self.builds.iter().position(|it| it.is_measured);
        self.unlisted_at = self.unlisted_at.or(first);
        self.builds.retain(|it| !it.is_measured);
    }
}

impl BuildStep {
    pub fn statements(&self) -> impl Iterator<Item = &str> {
        self.before.iter().chain([&self.build]).map(String::as_str)
    }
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
