//! `--from`: brings a table from the server that has it to the test databases that index it.

use std::cell::RefCell;

use super::database::TestDatabase;
use super::import_consent::ImportPlan;
use super::import_schema::SchemaImport;
use super::location::Location;
use crate::config::{RunConfig, ServerSource, ServerVariant, WorkloadConfig};
use crate::error::Result;
use crate::measure::RunContext;
use crate::os::machine::available_memory;
use crate::postgres::connect::Session;
use crate::postgres::import::{SourceServer, TableDefinition};
use crate::postgres::locale::Locale;
use crate::postgres::row_file::RowFile;
use crate::postgres::settings::{self, Setting};
use crate::record::Warning;
use crate::record::forecast::Estimate;
use crate::units;

pub struct TableImporter {
    source: SourceServer,
    pub table_definition: TableDefinition,
    /// The most `shared_buffers` that this machine has for each variant.
    most_buffer_bytes: u64,
    /// Reading into a file holds the user's table only as long as it must, and gives every variant
    /// of every run the same rows.
    fetched: RefCell<Vec<FetchedRows>>,
}

struct FetchedRows {
    /// Of the table's pages.
    share: f64,
    rows: RowFile,
}

/// The user's queries and writes, which run on the copy too.
fn other_sql(config: &RunConfig) -> Option<String> {
    let queries = config.queries.iter().flat_map(|set| &set.queries);
    let writes = config.writes.iter().flat_map(|set| &set.statements);
    let all: Vec<&str> = queries
        .chain(writes.map(|write| &write.text))
        .map(String::as_str)
        .collect();
    Some(all.join("\n;\n")).filter(|sql| !sql.is_empty())
}

impl TableImporter {
    /// `None` for a config without `--from`. It writes nothing anywhere, and has the user agree to
    /// what follows. `work` says what is done with each copy on a running server.
    pub fn new(
        config: &RunConfig,
        work: &str,
        context: &RunContext,
    ) -> Result<Option<TableImporter>> {
        let WorkloadConfig::Imported { from, wanted } = &config.workload else {
            return Ok(None);
        };
        context.ui.doing("looking at the table");
        let source = SourceServer {
            address: from.clone(),
            stop: context.stop,
        };
        let table_definition = source.table_definition(wanted, other_sql(config).as_deref())?;
        let plan = ImportPlan {
            table_definition: &table_definition,
            from,
            config,
            work,
        };
        plan.get_consent(context)?;
        Ok(Some(TableImporter {
            source,
            table_definition,
            most_buffer_bytes: available_memory() / (2 * config.variants.len().max(2) as u64),
            fetched: RefCell::default(),
        }))
    }

    /// With the table, but without its rows. `make_location` makes a database with this locale.
    pub fn database(
        &self,
        variant: &ServerVariant,
        mut make_location: impl FnMut(&Locale) -> Result<Location>,
    ) -> Result<TestDatabase> {
        let locale = &self.table_definition.locale;
        let mut warnings = Vec::new();
        let location = match make_location(locale) {
            Err(error) if error.sqlstate().is_some() => {
                let location = make_location(&Locale::c(&locale.encoding))?;
                if self.table_definition.has_text() {
                    warnings.push(Warning::MissingLocale {
                        locale: locale.collation_name().into(),
                        why: error.to_string(),
                    });
                }
                location
            }
            location => location?,
        };
        let mut database = TestDatabase::for_import(location, self.source.stop)?;
        let mut administrator = database.connect()?;
        let mut notes = Vec::new();
        let mut settings = Vec::new();
        for setting in self.source_settings(variant, &mut notes) {
            let is_possible = if setting.is_for_connections(&mut administrator)? {
                setting.is_allowed(&mut administrator)?
            } else {
                database.is_temporary()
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
        database.take_settings(&settings)?;

        let statement = match &variant.index {
            Some(index) => index.without_tablespace(),
            None => self.table_definition.statement.clone(),
        };
        // There are no rows yet for a message to quote.
        let mut administrator = database.connect()?;
        administrator.redacts_values = false;
        database.fill(|owner| {
            owner.redacts_values = false;
            let import = SchemaImport {
                table_definition: &self.table_definition,
                owner,
                administrator: &mut administrator,
            };
            import.run(statement)
        })?;
        database.set_up.notes.extend(notes);
        database.set_up.warnings.extend(warnings);
        Ok(database)
    }

    /// The source's settings that the variant does not set itself.
    fn source_settings(&self, variant: &ServerVariant, notes: &mut Vec<String>) -> Vec<Setting> {
        let is_set = |name: &str| {
            let mut own = variant.settings.iter();
            own.any(|setting| setting.name.eq_ignore_ascii_case(name))
        };
        let mut settings = self.table_definition.settings.clone();
        settings.retain(|setting| !is_set(&setting.name));
        let buffers = settings
            .iter_mut()
            .find(|setting| setting.name == "shared_buffers");
        if let Some(buffers) = buffers
            && self.table_definition.shared_buffer_bytes > self.most_buffer_bytes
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

    /// Reads the rows on this share of the table's pages, unless it has before.
    pub fn fetch(&self, share: f64) -> Result<()> {
        if self.fetched.borrow().iter().any(|it| it.share == share) {
            return Ok(());
        }
        let rows =
            RowFile::written_by(|file| self.source.copy_rows(&self.table_definition, share, file));
        let rows = rows.map_err(|error| error.at("--from").of_unavailable_server())?;
        self.fetched.borrow_mut().push(FetchedRows { share, rows });
        Ok(())
    }

    /// Frees the rows. Returns the WAL that the next to read the whole table will write for hint bits.
    pub fn finish(&self) -> Estimate {
        let TableDefinition { extent, wal, .. } = &self.table_definition;
        let shares = self.fetched.take().into_iter().map(|it| it.share);
        let share_read = shares.fold(extent.share_read, f64::max);
        wal.map_or_else(Estimate::default, |wal| wal.hint_bytes_after(share_read))
    }

    /// Replaces the copy's rows with those that were fetched for this share, if any were.
    pub fn deliver(&self, session: &mut Session, share: f64) -> Result<()> {
        let table = &self.table_definition.table;
        let receiving = self.table_definition.receiving_statement();
        session.in_one_transaction(|session| {
            session.execute(&format!("TRUNCATE {table}"))?;
            if let Some(fetched) = self.fetched.borrow().iter().find(|it| it.share == share) {
                fetched.rows.load(session, &receiving)?;
            }
            // A hash index is sized from the count that this records.
            session.execute(&format!(
                "SET LOCAL default_statistics_target = 10; ANALYZE {table}"
            ))
        })
    }
}
