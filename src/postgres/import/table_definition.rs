//! All that it takes to make the user's table again on another server, and to fill it.

use std::collections::BTreeSet;
use std::io::Write;

use super::SourceServer;
use super::columns::{Column, stored_names};
use super::dependencies::{Dependency, create_schema};
use super::extent::{Extent, sample_clause};
use super::wal::SourceWal;
use crate::error::{Result, bad_input};
use crate::os::disk;
use crate::os::process::Process;
use crate::postgres::connect::Session;
use crate::postgres::functions::tables_read_by;
use crate::postgres::locale::Locale;
use crate::postgres::settings::{Setting, no_time_limits, shared_buffer_bytes};
use crate::postgres::table_tree::{SourceTable, tables};
use crate::postgres::{Version, indexes};
use crate::record::LiveIndex;
use crate::workload::sql::{Names, Statement, literal, quoted_identifier, text_array};

/// The settings that decide how a build goes.
pub const BUILD_SETTINGS: [&str; 10] = [
    "default_toast_compression",
    "effective_cache_size",
    "maintenance_work_mem",
    "max_parallel_maintenance_workers",
    "max_parallel_workers",
    "max_worker_processes",
    "min_parallel_table_scan_size",
    "shared_buffers",
    "wal_compression",
    "work_mem",
];
const PADDING_COLUMN: &str = "spgbench_padding";

/// The index that is to be built.
#[derive(Debug, Clone, serde::Serialize)]
pub enum Wanted {
    /// One that exists, by name.
    Like(String),
    /// One or more `CREATE INDEX` on the same table.
    New(Vec<Statement>),
    /// Those of a migration on one table, which each variant names itself.
    Planned(PlannedTable),
}

#[derive(Debug, Clone, Default, serde::Serialize)]
pub struct PlannedTable {
    /// With its schema, as SQL.
    pub table: String,
    /// SQL with the names of all columns and functions that the builds need.
    pub definitions: String,
    /// What the migration creates before the builds: columns, functions and types.
    pub additions: Vec<Statement>,
    pub has_new_columns: bool,
    pub extensions: Vec<String>,
}

impl Wanted {
    /// The index or the table, as the user wrote it.
    pub fn name(&self) -> &str {
        match self {
            Wanted::Like(name) => name,
            Wanted::Planned(planned) => &planned.table,
            Wanted::New(statements) => statements[0]
                .as_create_index()
                .map_or("", |index| index.table.trim()),
        }
    }
}

#[derive(Debug, Clone)]
pub struct TableDefinition {
    /// With its schema, as SQL.
    pub table: String,
    /// Builds the first index that is wanted.
    pub statement: String,
    pub live_index: Option<LiveIndex>,
    pub version: Version,
    pub locale: Locale,
    pub settings: Vec<Setting>,
    pub shared_buffer_bytes: u64,
    /// The limits on time that this user has there, and that reading lifts.
    pub time_limits: Vec<Setting>,
    pub tables: Vec<SourceTable>,
    pub extent: Extent,
    /// For a forecast.
    pub wal: Option<SourceWal>,
    /// What `/dev/shm` has free, if the server runs on this machine.
    pub free_shared_memory: Option<u64>,
    pub dependencies: Vec<Dependency>,
    /// What is known beforehand to be left behind, each with the reason.
    pub left_behind: Vec<String>,
    columns: Vec<Column>,
}

/// What the catalogs say of the index that is wanted.
struct Subject {
    table: String,
    statement: String,
    /// All that follows the table in each definition.
    definitions: String,
    live_index: Option<LiveIndex>,
}

impl Subject {
    fn find(session: &mut Session, wanted: &Wanted) -> Result<Subject> {
        let definition = |statement: &Statement| {
            let index = statement.as_create_index();
            index.map_or(String::new(), |index| format!("{}\n", index.definition))
        };
        match wanted {
            Wanted::New(statements) => Ok(Subject {
                table: table_named(session, wanted.name())?,
                statement: statements[0].without_tablespace(),
                definitions: statements.iter().map(definition).collect(),
                live_index: None,
            }),
            Wanted::Planned(planned) => Ok(Subject {
                table: planned.table.clone(),
                statement: String::new(),
                definitions: planned.definitions.clone(),
                live_index: None,
            }),
            Wanted::Like(name) => {
                let index = indexes::named(session, name)?;
                let name = quoted_identifier(&index.bare_name);
                let live_index = LiveIndex {
                    name: index.name.clone(),
                    bytes: indexes::bytes_in_all(session, &index)?,
                };
                Ok(Subject {
                    statement: index.statement_on(&name, &index.table),
                    definitions: definition(&Statement::of_text(&index.definition)),
                    live_index: Some(live_index).filter(|_| index.is_valid),
                    table: index.table,
                })
            }
        }
    }
}

pub fn table_named(session: &mut Session, name: &str) -> Result<String> {
    let mut found: Vec<String> = session.rows(&format!(
        "SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class
         WHERE oid = to_regclass({}) AND relkind IN ('r', 'p', 'm')",
        literal(name)
    ))?;
    match found.pop() {
        Some(table) => Ok(table),
        None => Err(bad_input!(
            "--from: this database has no table called {name}"
        )),
    }
}

impl SourceServer {
    /// `other_sql` is what will run on the copy besides the builds. It may use any column.
    pub fn table_definition(
        &self,
        wanted: &Wanted,
        other_sql: Option<&str>,
    ) -> Result<TableDefinition> {
        self.test_lock_guard()?;
        self.read(wanted.name(), |session| {
            TableDefinition::read(session, wanted, other_sql)
        })
    }

    /// Writes the rows on this share of the table's pages, for `TableDefinition::receiving_statement`.
    pub fn copy_rows(
        &self,
        table_definition: &TableDefinition,
        share: f64,
        writer: &mut dyn Write,
    ) -> Result<()> {
        if table_definition.extent.pages == 0 {
            return Ok(());
        }
        // An index-only scan would give the rows in another order.
        let sql = format!(
            "SET LOCAL enable_indexonlyscan = off; SET LOCAL enable_seqscan = on;
             COPY (SELECT {} FROM {} {}) TO STDOUT (ENCODING {})",
            table_definition.column_names(),
            source(&table_definition.tables),
            sample_clause(share, &table_definition.tables),
            literal(&table_definition.locale.encoding)
        );
        self.read(&table_definition.table, |session| {
            session.redacts_values = true;
            session.copy_out(&sql, writer)
        })
    }
}

/// An index does not cover tables that merely inherit.
fn source(tables: &[SourceTable]) -> String {
    let only = if tables[0].holds_rows() { "ONLY" } else { "" };
    format!("{only} {}", tables[0].sql_name())
}

impl TableDefinition {
    fn read(
        session: &mut Session,
        wanted: &Wanted,
        other_sql: Option<&str>,
    ) -> Result<TableDefinition> {
        let subject = Subject::find(session, wanted)?;
        let tables = tables(session, &subject.table)?;
        let mut sql = subject.definitions.clone();
        sql.extend(
            tables
                .iter()
                .filter_map(|table| table.partition_key.as_deref()),
        );
        let mut names = Names::outside_strings(&sql).all;

        let mut columns = Column::all_of(session, &subject.table)?;
        let planned = match wanted {
            Wanted::Planned(planned) => Some(planned),
            _ => None,
        };
        // Rows cannot be copied without a column.
        if planned.is_some_and(|it| it.has_new_columns) {
            let first = columns.iter().find(|it| it.may_be_read && !it.is_virtual);
            names.extend(first.map(|it| it.name.clone()));
        }
        let is_column = |name: &String| columns.iter().any(|column| column.name == *name);
        let uses_whole_row = names.contains(&tables[0].name) && !is_column(&tables[0].name);
        if !uses_whole_row && other_sql.is_none() {
            columns.retain(|column| names.contains(&column.name));
        }
        if stored_names(&columns).is_empty() {
            return Err(bad_input!(
                "--from: {} names no stored column of {}",
                subject.definitions.trim(),
                subject.table
            ));
        }
        refuse_unreadable(session, &subject.table, &tables, &columns)?;
        let wal = planned.map(|_| SourceWal::of(session, &tables, &source(&tables)));
        let mut extent = Extent::of(session, &tables, &source(&tables), &columns)?;
        if uses_whole_row || other_sql.is_some() {
            extent.padding = 0;
        }

        sql.extend(
            columns
                .iter()
                .map(|column| format!("\n{}", column.declaration)),
        );
        sql += &format!("\n{}", other_sql.unwrap_or_default());
        let mut dependencies = Dependency::all_in(session, &sql)?;
        if let Some(planned) = planned {
            dependencies.extend(
                planned
                    .extensions
                    .iter()
                    .map(|it| Dependency::extension(it)),
            );
            dependencies.extend(planned.additions.iter().map(Dependency::addition));
        }
        Ok(TableDefinition {
            left_behind: left_behind(session, &tables, &dependencies)?,
            table: subject.table,
            statement: subject.statement,
            live_index: subject.live_index,
            version: session.version,
            locale: Locale::of_database(session)?,
            settings: build_settings(session)?,
            shared_buffer_bytes: shared_buffer_bytes(session)?,
            time_limits: time_limits(session)?,
            tables,
            extent,
            wal: wal.transpose()?,
            free_shared_memory: free_shared_memory(session)?,
            dependencies,
            columns,
        })
    }

    pub fn has_text(&self) -> bool {
        self.columns.iter().any(|column| column.is_collatable)
    }

    pub fn column_names(&self) -> String {
        stored_names(&self.columns).join(", ")
    }

    /// What a copy takes on disk, without its index.
    pub fn copy_bytes(&self) -> u64 {
        let extent = &self.extent;
        extent.rows * (extent.row_bytes + extent.padding) + extent.toast_bytes
    }

    /// Without rows. Returns how its columns could not be stored.
    pub fn create_tables(&self, session: &mut Session) -> Result<Vec<String>> {
        if !self.tables[0].holds_rows() && session.version < 110_000 {
            return Err(bad_input!(
                "before PostgreSQL 11, a partitioned table cannot have an index; use a newer --server, or name one partition"
            ));
        }
        let mut refusals = Vec::new();
        for table in &self.tables {
            create_schema(session, &quoted_identifier(&table.schema))?;
            session.execute(&self.definition(table, session.version))?;
        }
        if self.extent.padding > 0 {
            // The server would compress the filler before it moved a large key out of line.
            session.execute(&format!(
                "ALTER TABLE {} ALTER {PADDING_COLUMN} SET STORAGE PLAIN",
                self.table
            ))?;
        }
        for column in &self.columns {
            if column.definition(session.version).is_none() {
                refusals.push(format!(
                    "the virtual column {:?}, which needs PostgreSQL 18",
                    column.name
                ));
                continue;
            }
            for clause in column.storage.iter().chain(&column.compression) {
                let sql = format!(
                    "ALTER TABLE {} ALTER {} {clause}",
                    self.table,
                    column.sql_name()
                );
                match session.execute(&sql) {
                    Err(error) if error.sqlstate().is_some() => refusals.push(format!(
                        "{clause} for the column {:?}: {error}",
                        column.name
                    )),
                    altered => altered?,
                }
            }
        }
        Ok(refusals)
    }

    fn definition(&self, table: &SourceTable, version: Version) -> String {
        let is_unlogged = !table.is_permanent && table.holds_rows();
        let persistence = if is_unlogged { "UNLOGGED" } else { "" };
        let layout = match table.parent {
            Some(parent) => format!(
                "PARTITION OF {} {}",
                self.tables[parent].sql_name(),
                table.bound
            ),
            None => format!("({})", self.column_definitions(version).join(", ")),
        };
        let options = match (&table.partition_key, table.parallel_workers) {
            (Some(key), _) => format!("PARTITION BY {key}"),
            (None, Some(workers)) if version >= 90600 => {
                format!("WITH (autovacuum_enabled = off, parallel_workers = {workers})")
            }
            (None, _) => "WITH (autovacuum_enabled = off)".into(),
        };
        format!(
            "CREATE {persistence} TABLE {} {layout} {options}",
            table.sql_name()
        )
    }

    fn column_definitions(&self, version: Version) -> Vec<String> {
        let definition = |column: &Column| column.definition(version);
        let mut definitions: Vec<String> = self.columns.iter().filter_map(definition).collect();
        if let bytes @ 1.. = self.extent.padding {
            definitions.push(format!(
                "{PADDING_COLUMN} text DEFAULT repeat('x', {bytes})"
            ));
        }
        definitions
    }

    /// For the transaction that has emptied the table. Frozen rows are read as a settled table's are.
    pub fn receiving_statement(&self) -> String {
        let can_freeze = self.tables[0].holds_rows();
        let encoding = literal(&self.locale.encoding);
        let (table, columns) = (&self.table, self.column_names());
        format!("COPY {table} ({columns}) FROM STDIN (ENCODING {encoding}, FREEZE {can_freeze})")
    }
}

fn refuse_unreadable(
    session: &mut Session,
    table: &str,
    tables: &[SourceTable],
    columns: &[Column],
) -> Result<()> {
    if let Some(column) = columns.iter().find(|column| !column.may_be_read) {
        return Err(bad_input!(
            "--from: this user may not read the column {:?} of {table}; it needs SELECT",
            column.name
        ));
    }
    if let Some(foreign) = tables.iter().find(|table| table.is_foreign) {
        return Err(bad_input!(
            "--from: the partition {:?} is a foreign table, which has no index; name one partition",
            foreign.name
        ));
    }
    if session.row(&format!("SELECT row_security_active({})", literal(table)))? {
        return Err(bad_input!(
            "--from: row security hides rows of {table} from this user, but an index holds them \
             all; connect as a role with BYPASSRLS"
        ));
    }
    Ok(())
}

fn left_behind(
    session: &mut Session,
    tables: &[SourceTable],
    dependencies: &[Dependency],
) -> Result<Vec<String>> {
    let mut left = Vec::new();
    let mut methods = tables
        .iter()
        .filter_map(|table| table.access_method.as_ref());
    if let Some(method) = methods.find(|method| *method != "heap") {
        left.push(format!(
            "the table method {method}: the copy is an ordinary table"
        ));
    }
    for dependency in dependencies {
        for name in tables_read_by(session, dependency.statement().unwrap_or_default())? {
            if name != tables[0].name {
                left.push(format!(
                    "the table {name:?}, which {} reads: only the indexed table is copied",
                    dependency.title()
                ));
            }
        }
    }
    Ok(left)
}

/// With the schemas that the user's names resolve in.
fn build_settings(session: &mut Session) -> Result<Vec<Setting>> {
    session.rows(&format!(
        "SELECT name, current_setting(name) AS value FROM pg_settings WHERE name = ANY({})
         UNION ALL SELECT 'search_path', string_agg(quote_ident(name), ', ')
         FROM unnest(current_schemas(false)) name",
        text_array(&BUILD_SETTINGS.map(String::from))
    ))
}

/// A remote or contained server's process number means something else here.
fn free_shared_memory(session: &mut Session) -> Result<Option<u64>> {
    let dbname: String = session.row("SELECT current_database()")?;
    let title = Process(session.pid).title().unwrap_or_default();
    let is_local = title.starts_with("postgres") && title.contains(&dbname);
    let is_elsewhere = session.has_rows(
        "SELECT FROM pg_settings WHERE name = 'dynamic_shared_memory_type' AND setting <> 'posix'",
    )?;
    Ok(disk::free_shared_memory().filter(|_| is_local && !is_elsewhere))
}

fn time_limits(session: &mut Session) -> Result<Vec<Setting>> {
    let lifted = no_time_limits(session.version);
    let names: BTreeSet<String> = lifted.into_iter().map(|setting| setting.name).collect();
    // `reset_val` is the value without our own.
    session.rows(&format!(
        "SELECT name, reset_val || unit AS value FROM pg_settings
         WHERE name = ANY({}) AND reset_val <> '0' ORDER BY name",
        text_array(&names)
    ))
}
