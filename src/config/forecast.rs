//! What `forecast` is asked.

use std::path::Path;

use super::run::RunConfig;
use super::servers::{CompileFlags, ServerArgument, server_variants};
use super::variant::VariantConfig;
use super::workload::WorkloadConfig;
use crate::error::{Error, Result, bad_input};
use crate::postgres::connect::Address;
use crate::postgres::import::{PlannedTable, Wanted};
use crate::postgres::limits::is_limit;
use crate::postgres::settings::Setting;
use crate::spec::Collect;
use crate::text::{Charset, Text};
use crate::workload::client_encoding::SqlFile;
use crate::workload::sql::{MigrationStep, PsqlFile, Statement};

pub struct ForecastConfig {
    pub from: Address,
    /// Empty for `--like-index`.
    pub statements: Vec<Statement>,
    /// `None` for statements on the command line.
    file: Option<String>,
    pub like_index: Option<String>,
    pub is_collated_only: bool,
    /// The values of `--set` that the samples get.
    assignments: Vec<String>,
    /// Those that only the real build is held to.
    pub limits: Vec<Setting>,
}

impl ForecastConfig {
    /// `sql` is statements, or the name of a file of them.
    pub fn new(
        from: &str,
        sql: Option<&str>,
        like_index: Option<&str>,
        assignments: &[String],
        charset: Charset,
    ) -> Result<ForecastConfig> {
        let as_limit = |text: &String| {
            let (name, value) = text.split_once('=')?;
            Some(Setting::new(name.trim(), value)).filter(is_limit)
        };
        let mut config = ForecastConfig {
            from: Address::of_argument("--from", from)?,
            statements: Vec::new(),
            file: None,
            like_index: like_index.map(String::from),
            is_collated_only: false,
            assignments: assignments.to_vec(),
            limits: assignments.iter().filter_map(as_limit).collect(),
        };
        config.assignments.retain(|it| as_limit(it).is_none());
        if let Some(sql) = sql {
            config.read(sql, charset)?;
        }
        Ok(config)
    }

    fn read(&mut self, argument: &str, charset: Charset) -> Result<()> {
        let path = Path::new(argument);
        let file = if path.exists() || !argument.contains(char::is_whitespace) {
            self.file = Some(argument.into());
            SqlFile::read(path, charset)?
        } else {
            SqlFile::from(Text::new("forecast", argument))
        };
        let name = &file.text.name;
        let split = PsqlFile::without_variables(file.text.clone(), file.charset).split()?;
        if split.needs_server {
            return Err(bad_input!(
                "{name}: a forecast runs none of the statements, so it cannot follow \\gset, \
                 \\gexec or a variable such as :USER; write out what they give"
            ));
        }
        self.statements = split.statements;
        file.remove_declarations(&mut self.statements)?;
        let mut steps = self.statements.iter().flat_map(Statement::migration_steps);
        let builds = |step| {
            use MigrationStep::{AddConstraint, CreateIndex, Reindex};
            matches!(step, CreateIndex | AddConstraint { .. } | Reindex(_))
        };
        if !steps.any(builds) {
            return Err(bad_input!(
                "{name}: there is no whole CREATE INDEX or REINDEX to forecast, and no ALTER TABLE \
                 that adds a PRIMARY KEY, UNIQUE or EXCLUDE constraint"
            ));
        }
        Ok(())
    }

    /// Puts the statement's place before the error, if it stands in a file.
    pub fn at(&self, statement: &Statement, error: Error) -> Error {
        match &self.file {
            Some(file) => error.at(statement.place(file)),
            None => error,
        }
    }

    /// For one build, on `server`, which is a value of `--server`. `--set` wins over its `settings`.
    pub fn on_server(
        &self,
        server: &str,
        table: &PlannedTable,
        statement: &Statement,
        settings: &[Setting],
    ) -> Result<RunConfig> {
        let workload = WorkloadConfig::Imported {
            from: self.from.clone(),
            wanted: Wanted::Planned(table.clone()),
        };
        let servers = [ServerArgument::Server(server.into())];
        let flags = CompileFlags::default();
        let variants = server_variants(&servers, &[], &self.assignments, &flags, &workload)?;
        let Ok([mut variant]) = <[_; 1]>::try_from(variants) else {
            return Err(bad_input!(
                "--set: a forecast compares nothing, so give each setting once and without a label"
            ));
        };
        variant.index = Some(statement.clone().into());
        variant.settings.splice(..0, settings.iter().cloned());
        let variants = vec![VariantConfig::Server(variant)];
        Ok(RunConfig::new(workload, variants, Collect::default()))
    }
}
