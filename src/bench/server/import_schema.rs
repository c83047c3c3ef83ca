//! Creates an imported table in a workspace, with its types, functions and extensions, but no rows.

use super::load::Loaded;
use super::rehearsal::as_bad_input;
use crate::error::{Error, Result};
use crate::postgres::connect::Session;
use crate::postgres::major;
use crate::postgres::origin::{Blueprint, Dependency};
use crate::workload::sql::Statement;

pub struct SchemaImport<'a> {
    pub blueprint: &'a Blueprint,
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
    pub fn run(mut self, statement: String) -> Result<Loaded> {
        let blueprint = self.blueprint;
        let mut loaded = Loaded {
            statement,
            ..Loaded::default()
        };
        // A newer version may store the same rows in a third of the space.
        if major(self.owner.version) == major(blueprint.version) {
            loaded.live_index.clone_from(&blueprint.live_index);
        } else if blueprint.live_index.is_some() {
            loaded.notes.push("the size of the live index is not judged, since the copy is on another major version".into());
        }
        self.owner.execute("SET check_function_bodies = off")?;

        // An extension's script runs as a superuser, and so before there is any imported code.
        let (software, own): (Vec<_>, Vec<_>) = blueprint
            .dependencies
            .iter()
            .partition(|dependency| dependency.is_installed_software());
        let mut refused = self.create_all(software)?;
        // The table needs its types, and a function may need the table.
        let waiting = self.create_all(own)?;
        let tables = blueprint.create_tables(self.owner);
        refused
            .extend(self.create_all(waiting.iter().map(|refusal| refusal.dependency).collect())?);

        let mut left_behind = blueprint.left_behind.clone();
        left_behind.extend(
            refused
                .iter()
                .map(|refusal| format!("{}: {}", refusal.dependency.title(), refusal.error)),
        );
        let explain = |error: Error| match &left_behind[..] {
            [] => error,
            all => error.then(&format!("--from could not carry over {}", all.join("; "))),
        };
        let unstored = tables.map_err(|error| explain(error.at(&blueprint.table)))?;
        let statement = Statement::of_text(&loaded.statement);
        let rehearsal = statement
            .as_create_index()
            .map(|index| index.for_a_transaction());
        let rehearsed = self
            .owner
            .rolled_back(|session| session.execute(rehearsal.as_ref().unwrap_or(&statement.text)));
        rehearsed.map_err(|error| explain(as_bad_input(error, &statement.text)))?;

        let not_carried = left_behind.iter().chain(&unstored);
        loaded
            .warnings
            .extend(not_carried.map(|what| format!("--from did not carry over {what}")));
        for dependency in &blueprint.dependencies {
            loaded.warnings.extend(dependency.difference(self.owner)?);
        }
        Ok(loaded)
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
