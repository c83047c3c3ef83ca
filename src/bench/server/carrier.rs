//! `--from`: brings a table from the server that has it to the workspaces that index it.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use super::ground::Ground;
use super::import_consent::ImportPlan;
use super::import_schema::SchemaImport;
use super::workspace::Workspace;
use crate::error::{Context, Result};
use crate::measure::Host;
use crate::os::machine::available_memory;
use crate::postgres::connect::Session;
use crate::postgres::locale::Locale;
use crate::postgres::origin::{Blueprint, Origin};
use crate::postgres::settings::{self, Setting};
use crate::spec::{ServerSource, ServerVariant, Spec, WorkloadSpec};
use crate::units;

pub struct Carrier {
    origin: Origin,
    pub blueprint: Blueprint,
    /// The most `shared_buffers` that this machine has for each variant.
    most_buffer_bytes: u64,
    /// Reading into a file holds the user's table only as long as it must, and gives every variant
    /// of every run the same rows. The file has no name.
    fetched: RefCell<Option<File>>,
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
    /// `None` for a spec without `--from`. It writes nothing anywhere, and has the user agree to
    /// what follows. `work` says what is done with each copy on a running server.
    pub fn new(spec: &Spec, work: &str, host: &Host) -> Result<Option<Carrier>> {
        let WorkloadSpec::Carried { from, wanted } = &spec.workload else {
            return Ok(None);
        };
        host.ui.doing("looking at the table");
        let origin = Origin {
            address: from.clone(),
            stop: host.stop,
        };
        let blueprint = origin.blueprint(wanted, other_sql(spec).as_deref())?;
        let plan = ImportPlan {
            blueprint: &blueprint,
            from,
            spec,
            work,
        };
        plan.get_consent(host)?;
        Ok(Some(Carrier {
            origin,
            blueprint,
            most_buffer_bytes: available_memory() / (2 * spec.variants.len().max(2) as u64),
            fetched: RefCell::default(),
        }))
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
        let mut workspace = Workspace::for_import(ground, self.origin.stop)?;
        let mut administrator = workspace.connect()?;
        let mut notes = Vec::new();
        let mut settings = Vec::new();
        for setting in self.source_settings(variant, &mut notes) {
            let is_possible = if setting.is_for_connections(&mut administrator)? {
                setting.is_allowed(&mut administrator)?
            } else {
                workspace.is_temporary()
            };
            if is_possible {
                settings.push(setting);
            } else if settings::current(&mut administrator, &setting.name)
                .ok()
                .as_ref()
                != Some(&setting.value)
            {
                let setting = setting.as_argument();
                notes.push(format!("the setting {setting} was not carried over"));
            }
        }
        settings.extend(variant.settings.iter().cloned());
        workspace.take_settings(&settings)?;

        let statement = match &variant.index {
            Some(index) => index.without_tablespace(),
            None => self.blueprint.statement.clone(),
        };
        // There are no rows yet for a message to quote.
        let mut administrator = workspace.connect()?;
        administrator.redacts_values = false;
        workspace.fill(|owner| {
            owner.redacts_values = false;
            let import = SchemaImport {
                blueprint: &self.blueprint,
                owner,
                administrator: &mut administrator,
            };
            import.run(statement)
        })?;
        workspace.loaded.notes.extend(notes);
        workspace.loaded.warnings.extend(warnings);
        Ok(workspace)
    }

    /// Those that the variant does not set itself.
    fn source_settings(&self, variant: &ServerVariant, notes: &mut Vec<String>) -> Vec<Setting> {
        let is_set = |name: &str| {
            let mut own = variant.settings.iter();
            own.any(|setting| setting.name.eq_ignore_ascii_case(name))
        };
        let mut settings = self.blueprint.settings.clone();
        settings.retain(|setting| !is_set(&setting.name));
        let buffers = settings
            .iter_mut()
            .find(|setting| setting.name == "shared_buffers");
        if let Some(buffers) = buffers
            && self.blueprint.shared_buffer_bytes > self.most_buffer_bytes
            && !matches!(variant.source, ServerSource::Running(_))
        {
            notes.push(format!(
                "shared_buffers is {} at --from, but this machine has only {} for each variant",
                buffers.value,
                units::bytes(self.most_buffer_bytes)
            ));
            buffers.value = format!("{}kB", self.most_buffer_bytes / 1024);
        }
        settings
    }

    /// Reads the rows on this share of the table's pages.
    pub fn fetch(&self, share: f64) -> Result<()> {
        let unwritable = "cannot keep the table's rows in TMPDIR";
        let mut writer =
            BufWriter::with_capacity(1 << 16, tempfile::tempfile().or_fail(unwritable)?);
        self.origin
            .copy_rows(&self.blueprint, share, &mut writer)
            .map_err(|error| error.at("--from"))?;
        writer.flush().or_fail(unwritable)?;
        self.fetched
            .replace(Some(writer.into_inner().or_fail(unwritable)?));
        Ok(())
    }

    pub fn has_fetched(&self) -> bool {
        self.fetched.borrow().is_some()
    }

    /// Replaces the copy's rows with those that were fetched last, if any were.
    pub fn deliver(&self, session: &mut Session) -> Result<()> {
        let table = &self.blueprint.table;
        let receiving = self.blueprint.receiving_statement();
        session.in_one_transaction(|session| {
            session.execute(&format!("TRUNCATE {table}"))?;
            if let Some(file) = self.fetched.borrow_mut().as_mut() {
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
