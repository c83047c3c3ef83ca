//! Creates an imported table in a test database, with its types, functions and extensions, but no rows.

use super::dry_run::as_bad_input;
use super::load::SetUp;
use crate::error::{Error, Result};
use crate::postgres::connect::Session;
use crate::postgres::import::{Dependency, TableDefinition};
use crate::record::Warning;
use crate::workload::sql::Statement;

pub struct SchemaImport<'a> {
    pub table_definition: &'a TableDefinition,
    /// Gets the imported objects, and runs all imported code.
    pub owner: &'a mut Session,
    pub administrator: &'a mut Session,
}

struct Refusal<'a> {
    dependency: &'a Dependency,
    error: Error,
}

impl<'a> SchemaImport<'a> {
    /// Also tries `statement`, the build, on the empty table.
    pub fn run(mut self, statement: String) -> Result<SetUp> {
        let table_definition = self.table_definition;
        let mut set_up = SetUp {
            statement,
            ..SetUp::default()
        };
        let versions = [self.owner.version, table_definition.version];
        set_up.take_live_index(table_definition.live_index.clone(), versions);
        self.owner.execute("SET check_function_bodies = off")?;

        // An extension's script runs as a superuser, and so before there is any imported code.
        let (software, own): (Vec<_>, Vec<_>) = table_definition
            .dependencies
            .iter()
            .partition(|dependency| dependency.is_installed_software());
        let mut refused = self.create_all(software)?;
        // The table needs its types, and a function may need the table.
        let waiting = self.create_all(own)?;
        let tables = table_definition.create_tables(self.owner);
        refused
            .extend(self.create_all(waiting.iter().map(|refusal| refusal.dependency).collect())?);

        let mut left_behind = table_definition.left_behind.clone();
        left_behind.extend(
            refused
                .iter()
                .map(|refusal| format!("{}: {}", refusal.dependency.title(), refusal.error)),
        );
        let explain = |error: Error| match &left_behind[..] {
            [] => error,
            all => error.then(&format!("--from could not carry over {}", all.join("; "))),
        };
        let unstored = tables.map_err(|error| explain(error.at(&table_definition.table)))?;
        let statement = Statement::of_text(&set_up.statement);
        let dry_run = statement
            .as_create_index()
            .map(|index| index.for_a_transaction());
        let dry_run_result = self
            .owner
            .rolled_back(|session| session.execute(dry_run.as_ref().unwrap_or(&statement.text)));
        dry_run_result.map_err(|error| explain(as_bad_input(error, &statement.text)))?;

        let not_carried = left_behind.iter().chain(&unstored);
        set_up
            .warnings
            .extend(not_carried.map(|what| Warning::NotImported(what.clone())));
        for dependency in &table_definition.dependencies {
            set_up.warnings.extend(dependency.difference(self.owner)?);
        }
        Ok(set_up)
    }

    /// Tries again for as long as that helps, since one may need another.
    fn create_all(&mut self, mut pending: Vec<&'a Dependency>) -> Result<Vec<Refusal<'a>>> {
        loop {
            let mut refused = Vec::new();
            for dependency in &pending {
                match dependency.create(self.owner, self.administrator) {
                    Ok(()) => {}
                    Err(error) if error.ends_run() => return Err(error),
                    Err(error) => refused.push(Refusal { dependency, error }),
                }
            }
            if refused.len() == pending.len() {
                return Ok(refused);
            }
            pending = refused.iter().map(|refusal| refusal.dependency).collect();
        }
    }
}
