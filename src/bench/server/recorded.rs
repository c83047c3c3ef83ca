//! What the record says of a workload that ran on servers.

use super::load::{SetUp, table_definition};
use crate::bench::stored;
use crate::measure::{Remarks, WorkloadFacts};
use crate::postgres::catalog::Fingerprint;
use crate::postgres::connect::redact;
use crate::record::{WorkloadInfo, hex_digest};
use crate::units;
use crate::workload::sql::Statement;
use crate::workload::{Dataset, Experiment, Workload};

/// More than this would bury a mail, and is most likely rows.
const MOST_SQL_BYTES: usize = 16 << 10;

/// `rows` is `None` if no build finished.
pub fn workload_facts(
    workload: &Workload,
    set_up: Option<&SetUp>,
    rows: Option<Fingerprint>,
) -> WorkloadFacts {
    let named = |name: &str| WorkloadInfo {
        name: name.into(),
        rows: rows.map_or(0, |found| found.rows),
        digest: rows.map(|found| hex_digest(found.hash)).unwrap_or_default(),
        statement: set_up.map(|it| it.statement.clone()).unwrap_or_default(),
        ..WorkloadInfo::default()
    };
    let (info, notes) = match workload {
        Workload::Table(dataset) => {
            let sql = Some(sql_of_dataset(dataset));
            (
                WorkloadInfo {
                    sql,
                    ..stored::workload_info(dataset)
                },
                notes_on_dataset(dataset),
            )
        }
        Workload::Script(script) => {
            let sql = set_up.and_then(|it| it.sql.clone());
            (
                WorkloadInfo {
                    sql,
                    ..named(&script.name)
                },
                Vec::new(),
            )
        }
        Workload::Imported(name) => (named(name), Vec::new()),
    };
    WorkloadFacts {
        info,
        remarks: Remarks {
            notes,
            warnings: Vec::new(),
        },
    }
}

fn notes_on_dataset(dataset: &Dataset) -> Vec<String> {
    let mut notes = dataset.notes.clone();
    if let Experiment::BtreeConcurrently { late_rows: 1.. } = dataset.experiment {
        notes.push(
            "late_rows acts only in the engine: on a server all rows are there from the start"
                .into(),
        );
    }
    notes
}

fn sql_of_dataset(dataset: &Dataset) -> String {
    let rows = units::plural(dataset.rows.len(), "row");
    format!(
        "{};\nCOPY t FROM STDIN; -- {rows}, left out here",
        table_definition(dataset)
    )
}

/// The statements of a script, as far as there is room for them.
#[derive(Default)]
pub struct RecordedSql {
    lines: Vec<String>,
    bytes: usize,
    left_out: usize,
    first_line_left_out: usize,
}

impl RecordedSql {
    pub fn add(&mut self, statement: &Statement) {
        self.bytes += statement.text.len();
        if self.bytes <= MOST_SQL_BYTES {
            self.lines.push(sql_of_statement(statement));
            return;
        }
        if self.left_out == 0 {
            self.first_line_left_out = statement.line;
        }
        self.left_out += 1;
    }

    pub fn text(&self) -> String {
        let mut lines = self.lines.clone();
        if self.left_out > 0 {
            let (rest, line) = (
                units::plural(self.left_out, "statement"),
                self.first_line_left_out,
            );
            lines.push(format!("-- {rest} from line {line} on, left out here"));
        }
        lines.join("\n")
    }
}

fn sql_of_statement(statement: &Statement) -> String {
    let text = &statement.text;
    // A secret can stand in too many ways to hide only the secret itself.
    if redact(text) != *text || text.to_lowercase().contains("password") {
        return format!(
            "-- line {} may hold a password, and is left out here",
            statement.line
        );
    }
    let end = if statement.ends_in_comment() {
        "\n;"
    } else {
        ";"
    };
    match &statement.copy_data {
        None if let Some(file) = &statement.copy_file => {
            format!(
                "{text}{end} -- the rows of {:?}",
                file.display().to_string()
            )
        }
        Some(data) => format!(
            "{text}{end} -- {}, left out here",
            units::plural(data.lines().count(), "line")
        ),
        None => format!("{text}{end}"),
    }
}
