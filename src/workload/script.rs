//! A `.sql` workload: the last statement that builds an index is measured, and all before it is
//! set-up.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::client_encoding::SqlFile;
use super::sql::{Statement, split_with_variables};
use crate::error::{Result, bad_input};
use crate::text::{Text, Undecoded};
use crate::{limits, units};

#[derive(Debug, Clone, serde::Serialize)]
pub struct Script {
    pub name: String,
    pub file: String,
    pub setup: Vec<Statement>,
    pub build: Statement,
    /// Those of the command line's variables that it uses.
    pub used_variables: BTreeSet<String>,
    pub notes: Vec<String>,
}

/// What the command line gives a script.
#[derive(Debug, Clone, Default)]
pub struct ScriptInputs {
    pub variables: BTreeMap<String, String>,
    /// What is measured if the script builds no index.
    pub default_build: Option<Statement>,
}

impl Script {
    pub fn open(path: &Path, inputs: &ScriptInputs) -> Result<Script> {
        let file = SqlFile::decode(Undecoded::read(path, limits::SQL_BYTES)?)?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Script::of_file(&file, &name, inputs)
    }

    pub fn parse(text: &Text, name: &str) -> Result<Script> {
        let file = SqlFile::from(text.clone());
        Script::of_file(&file, name, &ScriptInputs::default())
    }

    fn of_file(file: &SqlFile, name: &str, inputs: &ScriptInputs) -> Result<Script> {
        let text = &file.text;
        let split = split_with_variables(text, &inputs.variables)?;
        let mut setup = split.statements;
        file.remove_declarations(&mut setup)?;
        if !setup.iter().any(Statement::builds_index) {
            setup.extend(inputs.default_build.clone());
        }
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
            used_variables: split.used_variables,
            notes,
        })
    }
}
