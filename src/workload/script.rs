//! A `.sql` workload: the last statement that builds an index is measured, and all before it is
//! set-up.

use std::path::Path;

use super::client_encoding::SqlFile;
use super::sql::{Statement, split};
use crate::error::{Result, bad_input};
use crate::text::{Text, Undecoded};
use crate::{limits, units};

#[derive(Debug, Clone, serde::Serialize)]
pub struct Script {
    pub name: String,
    pub file: String,
    pub setup: Vec<Statement>,
    pub build: Statement,
    pub notes: Vec<String>,
}

impl Script {
    pub fn open(path: &Path) -> Result<Script> {
        let file = SqlFile::decode(Undecoded::read(path, limits::SQL_BYTES)?)?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Script::of_file(&file, &name)
    }

    pub fn parse(text: &Text, name: &str) -> Result<Script> {
        Script::of_file(&SqlFile::from(text.clone()), name)
    }

    fn of_file(file: &SqlFile, name: &str) -> Result<Script> {
        let text = &file.text;
        let mut setup = split(text)?;
        file.remove_declarations(&mut setup)?;
        let Some(last) = setup.iter().rposition(Statement::builds_index) else {
            return Err(bad_input!(
                "{}: there is no CREATE INDEX or REINDEX to measure, \
                 and no ALTER TABLE that only adds a PRIMARY KEY, UNIQUE or EXCLUDE constraint",
                text.name
            ));
        };
        let left_out = setup.drain(last + 1..).count();
        let build = setup.remove(last);

        let mut notes = Vec::new();
        let earlier_builds = setup.iter().filter(|other| other.builds_index()).count();
        if earlier_builds > 0 {
            notes.push(format!(
                "{}: only the last index build, on line {}, is timed; the set-up includes {}",
                text.name,
                build.line,
                units::plural(earlier_builds, "earlier build")
            ));
        }
        if left_out > 0 {
            notes.push(format!(
                "{}: left out {} after the measured one on line {}",
                text.name,
                units::plural(left_out, "statement"),
                build.line
            ));
        }
        notes.extend(text.encoding_note());
        Ok(Script {
            name: name.to_string(),
            file: text.name.clone(),
            setup,
            build,
            notes,
        })
    }
}
