//! A `.sql` workload: the last statement that builds an index is measured, and all before it is
//! set-up.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::client_encoding::SqlFile;
use super::sql::{Statement, split_with_variables};
use crate::error::{Error, Result, bad_input};
use crate::text::{Charset, Text};
use crate::units;

pub const HIDDEN_BUILD_ADVICE: &str = "write the CREATE INDEX that you mean as the file's last \
    statement, outside any DO block or function, or give it with --index";

#[derive(Debug, Clone, serde::Serialize)]
pub struct Script {
    pub name: String,
    pub file: String,
    pub setup: Vec<Statement>,
    pub build: Statement,
    /// The statements after the measured one, which have no part in the measurement.
    #[serde(skip)]
    pub later: Vec<Statement>,
    /// The command line's variables that the script uses.
    pub used_variables: BTreeSet<String>,
    pub notes: Vec<String>,
}

/// What the command line gives a script.
#[derive(Debug, Clone, Default)]
pub struct ScriptInputs {
    pub variables: BTreeMap<String, String>,
    /// What is measured if the script builds no index.
    pub default_build: Option<Statement>,
    /// The value of `--encoding`.
    pub charset: Charset,
}

impl Script {
    pub fn open(path: &Path, inputs: &ScriptInputs) -> Result<Script> {
        let file = SqlFile::read(path, inputs.charset)?;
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
            return Err(nothing_to_measure(&text.name, &setup));
        };
        let later = setup.split_off(last + 1);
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
        if !later.is_empty() {
            notes.push(format!(
                "{}: left out {} after the measured one on line {}",
                text.name,
                units::plural(later.len(), "statement"),
                build.line
            ));
        }
        Ok(Script {
            name: name.to_string(),
            file: text.name.clone(),
            setup,
            build,
            later,
            used_variables: split.used_variables,
            notes,
        })
    }
}

fn nothing_to_measure(file: &str, statements: &[Statement]) -> Error {
    match statements.iter().rfind(|it| it.runs_procedure()) {
        Some(statement) => bad_input!(
            "{file}, line {}: a build inside a DO block or a procedure cannot be timed, and no \
             other statement builds an index; {HIDDEN_BUILD_ADVICE}",
            statement.line
        ),
        None => bad_input!(
            "{file}: there is no CREATE INDEX or REINDEX to measure, and no ALTER TABLE that \
             only adds a PRIMARY KEY, UNIQUE or EXCLUDE constraint; {HIDDEN_BUILD_ADVICE}"
        ),
    }
}
