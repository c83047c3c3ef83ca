//! The file of `--writes`.

use serde::Serialize;

use super::sql::{self, Statement};
use crate::error::{Result, bad_input};
use crate::text::Text;

const WRITING: [&str; 8] = [
    "INSERT", "UPDATE", "DELETE", "MERGE", "COPY", "WITH", "DO", "CALL",
];
const PLANNABLE: [&str; 5] = ["INSERT", "UPDATE", "DELETE", "MERGE", "WITH"];
const ALSO_ALLOWED: [&str; 5] = ["SET", "BEGIN", "COMMIT", "SELECT", "VACUUM"];

#[derive(Debug, Clone, Serialize)]
pub struct WriteSet {
    pub file: String,
    pub statements: Vec<Statement>,
}

fn starts_with_any(statement: &Statement, words: &[&str]) -> bool {
    words.iter().any(|word| statement.starts_with(&[word]))
}

impl WriteSet {
    pub fn parse(text: &Text) -> Result<WriteSet> {
        let set = WriteSet {
            file: text.name.clone(),
            statements: sql::split(text)?,
        };
        for statement in &set.statements {
            if !starts_with_any(statement, &WRITING) && !starts_with_any(statement, &ALSO_ALLOWED) {
                return Err(bad_input!(
                    "{}: a file of writes may hold only {} and {}",
                    set.place(statement),
                    WRITING.join(", "),
                    ALSO_ALLOWED.join(", ")
                ));
            }
        }
        let mut statements = set.statements.iter();
        if !statements.any(|statement| starts_with_any(statement, &WRITING)) {
            return Err(bad_input!("{} holds no statement that writes", set.file));
        }
        Ok(set)
    }

    pub fn place(&self, statement: &Statement) -> String {
        format!("{}, line {}", self.file, statement.line)
    }

    /// SQL that checks the statements inside a transaction, without writing.
    pub fn dry_run(&self) -> Vec<(&Statement, String)> {
        let mut checks = Vec::new();
        for statement in &self.statements {
            if starts_with_any(statement, &PLANNABLE) {
                checks.push((statement, format!("EXPLAIN {}", statement.text)));
            } else if statement.starts_with(&["SET"])
                && !statement.starts_with(&["SET", "TRANSACTION"])
            {
                checks.push((statement, statement.text.clone()));
            }
            // What follows may need a table or a setting that this one makes.
            if starts_with_any(statement, &["SELECT", "WITH", "DO", "CALL"]) {
                break;
            }
        }
        checks
    }
}
