//! `--from`: brings a table from the server that has it to the workspaces that index it.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use super::ground::Ground;
use super::load::Loaded;
use super::rehearsal::as_bad_input;
use super::workspace::Workspace;
use crate::error::{Context, Error, Result, bad_input};
use crate::measure::Host;
use crate::postgres::connect::Session;
use crate::postgres::locale::Locale;
use crate::postgres::major;
use crate::postgres::origin::{Blueprint, Dependency, Origin};
use crate::postgres::settings::{self, Scope};
use crate::spec::{ServerSource, ServerVariant, Spec, WorkloadSpec};
use crate::units;
use crate::workload::sql::Statement;

pub struct Carrier {
    origin: Origin,
    pub blueprint: Blueprint,
    /// Reading into a file holds the user's table only as long as it must, and gives every variant
    /// the same rows. The file has no name.
    fetched: Option<File>,
}

/// The user's queries and writes, which run on the copy too.
fn other_sql(spec: &Spec) -> Option<String> {
    let queries = spec.queries.iter().flat_map(|set| &set.queries);
    let writes = spec.writes.iter().flat_map(|set| &set.statements);
    let all: Vec<&str> = queries
        .chain(writes.map(|write| &write.text))
        .map(String::as_str)
        .collect();
    Some(all.join("\n;\n")).filter(|sql| !sql.is_empty())
}

impl Carrier {
    /// `None` for a spec without `--from`. It writes nothing anywhere.
    pub fn inspect(spec: &Spec, host: &Host) -> Result<Option<Carrier>> {
        let WorkloadSpec::Carried { from, wanted } = &spec.workload else {
            return Ok(None);
        };
        host.ui.doing("looking at the table");
        let origin = Origin {
            address: from.clone(),
            stop: host.stop,
        };
        Ok(Some(Carrier {
            blueprint: origin.blueprint(wanted, other_sql(spec).as_deref())?,
            origin,
            fetched: None,
        }))
    }

    /// Asks before rows go to a running server. `work` says what is done with each copy there.
    pub fn get_consent(&self, spec: &Spec, work: &str, host: &Host) -> Result<()> {
        let running = spec
            .servers()
            .into_iter()
            .filter_map(|variant| match &variant.source {
                ServerSource::Running(address) => Some(format!("{address:?}")),
                _ => None,
            });
        let mut places: Vec<String> = running.collect();
        let copies = units::plural(places.len(), "scratch database");
        places.dedup();
        if places.is_empty() {
            return Ok(());
        }
        for dependency in &self.blueprint.dependencies {
            let statement = Statement::of_text(dependency.statement().unwrap_or_default());
            if let Some(words) = statement.reaches_outside_database() {
                return Err(bad_input!(
                    "--from: {words} in {} would reach outside the scratch database of a running \
                     server; use --server BINDIR",
                    dependency.title()
                ));
            }
        }
        if spec.is_agreed {
            return Ok(());
        }
        let Blueprint { table, extent, .. } = &self.blueprint;
        let cost = format!(
            "--from copies {} of {table} (up to {}, in {}) into {copies} on {}, and {work}, with the \
             memory and workers that it has at --from. The rows and every build also go to the WAL \
             there, and so to replicas and archives",
            self.blueprint.column_names(),
            units::plural(extent.rows, "row"),
            units::bytes(self.blueprint.tables.iter().map(|table| table.bytes).sum()),
            places.join(" and "),
        );
        host.ui.confirm(&cost, host.stop)
    }

    /// With the table, but without its rows. `make_ground` makes a database with this locale.
    pub fn workspace(
        &self,
        variant: &ServerVariant,
        mut make_ground: impl FnMut(&Locale) -> Result<Ground>,
    ) -> Result<Workspace> {
        let locale = &self.blueprint.locale;
        let mut warnings = Vec::new();
        let ground = match make_ground(locale) {
            Err(error) if error.sqlstate().is_some() => {
                let ground = make_ground(&Locale::c(&locale.encoding))?;
                if self.blueprint.has_text() {
                    warnings.push(format!(
                        "the locale {:?} was not carried over ({error}). Text is sorted as in \
                         \"C\" instead, which can be several times faster; install the locale",
                        locale.collation_name()
                    ));
                }
                ground
            }
            ground => ground?,
        };
        let mut workspace = Workspace::new(ground, &variant.settings, self.origin.stop)?;
        let statement = match &variant.index {
            Some(index) => index.without_tablespace(),
            None => self.blueprint.statement.clone(),
        };
        workspace.fill(|session| self.furnish(session, statement))?;
        workspace.loaded.warnings.extend(warnings);
        Ok(workspace)
    }

    fn furnish(&self, session: &mut Session, statement: String) -> Result<Loaded> {
        let blueprint = &self.blueprint;
        let mut loaded = Loaded {
            statement,
            ..Loaded::default()
        };
        // A newer version may store the same rows in a third of the space.
        if major(session.version) == major(blueprint.version) {
            loaded.live_index.clone_from(&blueprint.live_index);
        } else if blueprint.live_index.is_some() {
            loaded.notes.push("the size of the live index is not judged, since the copy is on another major version".into());
        }
        for setting in &blueprint.settings {
            match setting.check(session) {
                Ok(()) => loaded.settings.push(setting.clone()),
                Err(error) if error.sqlstate().is_none() => return Err(error),
                Err(_) => loaded.notes.push(format!(
                    "the setting {} was not carried over",
                    setting.as_argument()
                )),
            }
        }
        settings::apply(session, &loaded.settings, Scope::Session)?;
        session.execute("SET check_function_bodies = off")?;

        // The table needs its types, and a function may need the table.
        let mut refused = create_all(session, blueprint.dependencies.iter().collect())?;
        let tables = blueprint.create_tables(session);
        refused = create_all(
            session,
            refused.iter().map(|refusal| refusal.dependency).collect(),
        )?;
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
        let rehearsed = session
            .rolled_back(|session| session.execute(rehearsal.as_ref().unwrap_or(&statement.text)));
        rehearsed.map_err(|error| explain(as_bad_input(error, &statement.text)))?;

        let not_carried = left_behind.iter().chain(&unstored);
        loaded
            .warnings
            .extend(not_carried.map(|what| format!("--from did not carry over {what}")));
        for dependency in &blueprint.dependencies {
            loaded.warnings.extend(dependency.difference(session)?);
        }
        Ok(loaded)
    }

    /// Reads the rows on this share of the table's pages.
    pub fn fetch(&mut self, share: f64) -> Result<()> {
        let unwritable = "cannot keep the table's rows in TMPDIR";
        let mut writer =
            BufWriter::with_capacity(1 << 16, tempfile::tempfile().or_fail(unwritable)?);
        self.origin
            .copy_rows(&self.blueprint, share, &mut writer)
            .map_err(|error| error.at("--from"))?;
        writer.flush().or_fail(unwritable)?;
        self.fetched = Some(writer.into_inner().or_fail(unwritable)?);
        Ok(())
    }

    pub fn has_fetched(&self) -> bool {
        self.fetched.is_some()
    }

    /// Replaces the copy's rows with those that were fetched last, if any were.
    pub fn deliver(&mut self, session: &mut Session) -> Result<()> {
        let table = &self.blueprint.table;
        let receiving = self.blueprint.receiving_statement();
        session.in_one_transaction(|session| {
            session.execute(&format!("TRUNCATE {table}"))?;
            if let Some(file) = &mut self.fetched {
                session.copy_in(&receiving, |writer| {
                    file.rewind()?;
                    io::copy(file, writer).map(drop)
                })?;
            }
            // A hash index is sized from the count that this records.
            session.execute(&format!(
                "SET LOCAL default_statistics_target = 10; ANALYZE {table}"
            ))
        })
    }
}

struct Refusal<'a> {
    dependency: &'a Dependency,
    error: Error,
}

/// Tries again for as long as that helps, since one may need another.
fn create_all<'a>(
    session: &mut Session,
    mut pending: Vec<&'a Dependency>,
) -> Result<Vec<Refusal<'a>>> {
    loop {
        let mut refused = Vec::new();
        for dependency in &pending {
            match dependency.create(session) {
                Ok(()) => {}
                Err(error) if error.is_stop() => return Err(error),
                Err(error) => refused.push(Refusal { dependency, error }),
            }
        }
        if refused.len() == pending.len() {
            return Ok(refused);
        }
        pending = refused.iter().map(|refusal| refusal.dependency).collect();
    }
}
