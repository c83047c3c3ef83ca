//! A `.sql` workload: a psql script or a dump, of whose index builds some are measured.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::client_encoding::SqlFile;
use super::dump::Packing;
use super::sql::{Names, PsqlFile, Reading, ScriptServer, Statement};
use crate::error::{Error, Result, bad_input};
use crate::text::{Charset, Text};

#[derive(Debug, Clone, serde::Serialize)]
pub struct Script {
    pub name: String,
    pub file: String,
    /// As far as they can be told without a server.
    pub statements: Vec<Statement>,
    /// Only for a script whose statements depend on a server's answers.
    live: Option<PsqlFile>,
    pub measured: MeasuredBuilds,
    /// What is measured if the script builds no index.
    pub default_build: Option<Statement>,
    /// The varied variables that the script uses.
    pub used_variables: BTreeSet<String>,
    /// Whether the user named it as the workload, so that `-v` holds for it.
    pub is_users_file: bool,
}

/// The value of `--measure`.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
pub enum MeasuredBuilds {
    /// Those of the last statement that builds an index.
    #[default]
    Last,
    Named(String),
    All,
}

impl MeasuredBuilds {
    pub fn of_flag(value: Option<&str>) -> MeasuredBuilds {
        match value {
            None => MeasuredBuilds::Last,
            Some(all) if all.eq_ignore_ascii_case("all") => MeasuredBuilds::All,
            Some(name) => MeasuredBuilds::Named(name.into()),
        }
    }
}

/// What the command line gives a script.
#[derive(Debug, Clone, Default)]
pub struct ScriptInputs {
    /// The file of `--setup`.
    pub setup: Option<Text>,
    /// From `-v`.
    pub initial_variables: BTreeMap<String, String>,
    pub varied_variables: BTreeMap<String, String>,
    pub measured: MeasuredBuilds,
    pub default_build: Option<Statement>,
    /// The value of `--encoding`.
    pub charset: Charset,
    /// Where the servers' own pg_restore may be.
    pub program_folders: Vec<PathBuf>,
}

impl Script {
    pub fn open(path: &Path, inputs: &ScriptInputs) -> Result<Script> {
        let file = match Packing::of(path) {
            Some(packing) => {
                SqlFile::decode(packing.unpack(path, inputs.charset, &inputs.program_folders)?)?
            }
            None => SqlFile::read(path, inputs.charset)?,
        };
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Ok(Script {
            is_users_file: true,
            ..Script::of_file(&file, name.trim_end_matches(".sql"), inputs)?
        })
    }

    pub fn parse(text: &Text, name: &str) -> Result<Script> {
        let file = SqlFile::from(text.clone());
        Script::of_file(&file, name, &ScriptInputs::default())
    }

    fn of_file(file: &SqlFile, name: &str, inputs: &ScriptInputs) -> Result<Script> {
        let psql = PsqlFile {
            text: file.text.clone(),
            setup: inputs.setup.clone(),
            charset: file.charset,
            initial_variables: inputs.initial_variables.clone(),
            varied_variables: inputs.varied_variables.clone(),
        };
        let mut split = psql.split()?;
        file.remove_declarations(&mut split.statements)?;
        let script = Script {
            name: name.to_string(),
            file: file.text.name.clone(),
            statements: split.statements,
            live: Some(psql).filter(|_| split.needs_server),
            measured: inputs.measured.clone(),
            default_build: inputs.default_build.clone(),
            used_variables: split.used_variables,
            is_users_file: false,
        };
        if script.last_possible_build().is_none() && script.default_build.is_none() {
            return Err(script.builds_nothing());
        }
        Ok(script)
    }

    pub fn builds_nothing(&self) -> Error {
        bad_input!(
            "{}: there is no CREATE INDEX or REINDEX to measure, no ALTER TABLE that only adds a \
             PRIMARY KEY, UNIQUE or EXCLUDE constraint, and no code that builds an index on rows; \
             add one, or give it with --index",
            self.file
        )
    }

    /// The position of the last statement that plainly builds an index, if the text alone tells it.
    pub fn last_plain_build(&self) -> Option<usize> {
        let last = self.statements.iter().rposition(Statement::builds_index);
        last.filter(|_| self.live.is_none())
    }

    /// The position of the last statement that builds an index, or runs code that may.
    pub fn last_possible_build(&self) -> Option<usize> {
        if self.live.is_some() {
            return Some(usize::MAX);
        }
        let called = |it: &Statement| Names::outside_strings(&it.text).called;
        let definitions = self.statements.iter().filter(|it| it.creates_function());
        let defined: BTreeSet<String> = definitions.flat_map(called).collect();
        self.statements.iter().rposition(|it| {
            let calls_own = || it.starts_with(&["SELECT"]) && !called(it).is_disjoint(&defined);
            it.builds_index() || it.runs_procedure() || calls_own()
        })
    }

    /// Gives the server one statement after another, for as long as it wants them.
    pub fn run(&self, server: &mut dyn ScriptServer) -> Result<()> {
        if let Some(live) = &self.live {
            return live.run(server);
        }
        for statement in &self.statements {
            let reading = server.execute(statement);
            if reading.map_err(|error| error.at(statement.place(&self.file)))? == Reading::Ends {
                break;
            }
        }
        Ok(())
    }
}
