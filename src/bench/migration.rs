//! Finds the builds that a migration will make on the server of `--from`, which is only read.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::ForecastConfig;
use crate::error::{Result, bad_input};
use crate::measure::Remarks;
use crate::measure::forecast::{BuildTerms, Limits};
use crate::os::stop::Stop;
use crate::postgres::connect::{Session, redact};
use crate::postgres::import::{BUILD_SETTINGS, PlannedTable, read_only, table_named};
use crate::postgres::indexes::{self, IndexInfo};
use crate::postgres::settings::Setting;
use crate::postgres::{limits, reindex};
use crate::record::forecast::Lock;
use crate::record::{LiveIndex, Warning};
use crate::units;
use crate::workload::sql::{MigrationStep, Names, Reindex, Statement, literal, quoted_identifier};

const SEARCH_PATH: &str = "search_path";

pub struct PlannedBuild {
    pub terms: BuildTerms,
    /// With its schema, as SQL.
    pub table: String,
    /// Builds the same index on a copy of the table.
    pub on_sample: Statement,
    /// The migration's own, as far as they bear on a build.
    pub settings: Vec<Setting>,
    /// Earlier statements that change its keys, and so are run on each sample too.
    pub updates: Vec<String>,
    pub live_index: Option<LiveIndex>,
}

#[derive(Default)]
pub struct Migration {
    /// In the order in which they will run.
    pub builds: Vec<PlannedBuild>,
    /// What the copy of each table needs.
    pub tables: BTreeMap<String, PlannedTable>,
    pub remarks: Remarks,
}

struct FileSetting {
    setting: Setting,
    is_local: bool,
}

struct Planner<'a> {
    config: &'a ForecastConfig,
    session: Session,
    stop: Stop,
    migration: Migration,
    role_limits: Vec<Setting>,
    /// Later ones win.
    settings: Vec<FileSetting>,
    /// The number of the statement that is looked at, and of the one that began its transaction.
    number: usize,
    begun_at: Option<usize>,
    new_tables: BTreeSet<String>,
    freed_names: BTreeSet<String>,
    /// By their schema, as SQL, and their name.
    taken_names: BTreeSet<(String, String)>,
    /// Functions and the like by their names, in the migration's order.
    definitions: Vec<(String, Statement)>,
    extensions: Vec<String>,
    updates: BTreeMap<String, Vec<Statement>>,
    other_lines: BTreeSet<usize>,
}

impl Migration {
    pub fn plan(config: &ForecastConfig, stop: Stop) -> Result<Migration> {
        let mut session = read_only(&config.from, &[], stop)?;
        let mut planner = Planner {
            config,
            role_limits: limits::of_role(&mut session)?,
            session,
            stop,
            migration: Migration::default(),
            settings: Vec::new(),
            number: 0,
            begun_at: None,
            new_tables: BTreeSet::new(),
            freed_names: BTreeSet::new(),
            taken_names: BTreeSet::new(),
            definitions: Vec::new(),
            extensions: Vec::new(),
            updates: BTreeMap::new(),
            other_lines: BTreeSet::new(),
        };
        if let Some(name) = &config.like_index {
            let index = indexes::named(&mut planner.session, name)?;
            planner.rebuild(&index, false)?.terms.statement = redact(&definition(&index));
        }
        for (number, statement) in config.statements.iter().enumerate() {
            planner.number = number;
            for step in statement.migration_steps() {
                let followed = planner.follow(statement, step);
                followed.map_err(|error| config.at(statement, error))?;
            }
        }
        Ok(planner.finish())
    }
}

fn definition(index: &IndexInfo) -> String {
    index.statement_on(&quoted_identifier(&index.bare_name), &index.table)
}

impl Planner<'_> {
    fn follow(&mut self, statement: &Statement, step: MigrationStep) -> Result<()> {
        match step {
            MigrationStep::Set {
                name,
                value,
                is_local,
            } => self.set(&name, value, is_local)?,
            MigrationStep::Begin => self.begun_at = self.begun_at.or(Some(self.number)),
            MigrationStep::Commit => {
                self.begun_at = None;
                self.settings.retain(|it| !it.is_local);
            }
            MigrationStep::CreateIndex => self.create_index(statement)?,
            MigrationStep::AddConstraint {
                table,
                name,
                action,
            } => self.add_constraint(&table, name, &action)?,
            MigrationStep::AddColumn { table, action } => {
                if let Some(table) = self.table(&table)? {
                    let sql = Statement::of_text(&format!("ALTER TABLE {table} {action}"));
                    let planned = self.planned_table(&table, &action);
                    planned.additions.push(sql);
                    planned.has_new_columns = true;
                }
            }
            MigrationStep::Reindex(reindex) => self.reindex(&reindex)?,
            MigrationStep::FreeName(name) => {
                self.taken_names.retain(|(_, taken)| *taken != name);
                self.freed_names.insert(name);
            }
            MigrationStep::CreateTable(name) => drop(self.new_tables.insert(name)),
            MigrationStep::Update { table } => {
                self.other_lines.insert(statement.line);
                if let Some(table) = self.table(&table)? {
                    self.updates
                        .entry(table)
                        .or_default()
                        .push(statement.clone());
                }
            }
            MigrationStep::Define(name) => self.definitions.push((name, statement.clone())),
            MigrationStep::CreateExtension(name) => self.extensions.push(name),
            MigrationStep::Trivial => {}
            MigrationStep::Other => drop(self.other_lines.insert(statement.line)),
        }
        Ok(())
    }

    fn set(&mut self, name: &str, value: Option<String>, is_local: bool) -> Result<()> {
        match value {
            // The server only warns of it.
            Some(_) if is_local && self.begun_at.is_none() => {}
            Some(value) => {
                let setting = Setting::new(name, &value);
                self.settings.push(FileSetting { setting, is_local });
            }
            None => (self.settings).retain(|it| name != "all" && it.setting.name != name),
        }
        if [SEARCH_PATH, "all"].contains(&name) {
            let path = self.settings_where(|it| it.name == SEARCH_PATH);
            self.session = read_only(&self.config.from, &path, self.stop)?;
        }
        Ok(())
    }

    fn settings_where(&self, is_wanted: impl Fn(&Setting) -> bool) -> Vec<Setting> {
        let all = self.settings.iter().map(|it| it.setting.clone());
        all.filter(is_wanted).collect()
    }

    /// With its schema, as SQL. `None` for one that the migration itself creates.
    fn table(&mut self, written: &str) -> Result<Option<String>> {
        let names = Names::outside_strings(written).all;
        match table_named(&mut self.session, written.trim()) {
            Err(_) if !names.is_disjoint(&self.new_tables) => Ok(None),
            table => table.map(Some),
        }
    }

    /// `sql` names columns or functions that the copy needs.
    fn planned_table(&mut self, table: &str, sql: &str) -> &mut PlannedTable {
        let planned = self.migration.tables.entry(table.into()).or_default();
        planned.table = table.into();
        planned.definitions += &format!("{sql}\n");
        planned
    }

    fn note_new_table(&mut self, table: &str) {
        let table = table.trim().into();
        (self.migration.remarks.warnings).push(Warning::NewTable { table });
    }

    fn create_index(&mut self, statement: &Statement) -> Result<()> {
        let index = statement.as_create_index().expect("that is its step");
        let Some(table) = self.table(index.table)? else {
            self.note_new_table(index.table);
            return Ok(());
        };
        let taken = self.take_name(&table, index.name.as_deref())?;
        if taken.is_some() && index.is_optional {
            let name = index.name.unwrap_or_default();
            let note = format!("{name} exists already, so IF NOT EXISTS will build nothing");
            self.migration.remarks.notes.push(note);
            return Ok(());
        }
        let lock = if index.is_concurrent {
            Lock::ShareUpdateExclusive
        } else {
            Lock::Share
        };
        let obstacles = [taken, self.missing_tablespace(statement.tablespace())?];
        let build = self.add(&table, statement, index.definition, lock)?;
        build.terms.index = index.name.unwrap_or_default();
        build
            .terms
            .obstacles
            .extend(obstacles.into_iter().flatten());
        Ok(())
    }

    fn add_constraint(&mut self, written: &str, name: Option<String>, action: &str) -> Result<()> {
        let Some(table) = self.table(written)? else {
            self.note_new_table(written);
            return Ok(());
        };
        let statement = Statement::of_text(&format!("ALTER TABLE {written} {action}"));
        let taken = self.take_name(&table, name.as_deref())?;
        let obstacles = [taken, self.missing_tablespace(statement.tablespace())?];
        let build = self.add(&table, &statement, action, Lock::AccessExclusive)?;
        build.terms.index = name.unwrap_or_default();
        build
            .terms
            .obstacles
            .extend(obstacles.into_iter().flatten());
        Ok(())
    }

    fn reindex(&mut self, reindex: &Reindex) -> Result<()> {
        let mut all = reindex::rebuilt_by(&mut self.session, reindex)?;
        all.retain(|index| !self.freed_names.contains(&index.bare_name));
        let missing = self.missing_tablespace(reindex.tablespace.clone())?;
        let mut spared = 0;
        for index in &all {
            if self.config.is_collated_only && !reindex::depends_on_libc(&mut self.session, index)?
            {
                spared += 1;
                continue;
            }
            let build = self.rebuild(index, reindex.is_concurrent)?;
            build.terms.obstacles.extend(missing.clone());
        }
        if spared > 0 {
            self.migration.remarks.notes.push(format!(
                "--collated-only leaves out {spared} of {}, whose keys use no collation of the C library",
                units::plural(all.len(), "build")
            ));
        }
        Ok(())
    }

    fn rebuild(&mut self, index: &IndexInfo, is_concurrent: bool) -> Result<&mut PlannedBuild> {
        let bytes = indexes::bytes_in_all(&mut self.session, index)?;
        let mut sql = definition(index);
        let (lock, keyword) = match is_concurrent {
            true => (Lock::ShareUpdateExclusive, "CONCURRENTLY "),
            false => (Lock::ShareAndExclusiveIndex, ""),
        };
        // No partitioned index can be created concurrently, though it can be rebuilt so.
        if index.file.is_some() && index.exclusion.is_none() {
            sql = sql.replacen("INDEX ", &format!("INDEX {keyword}"), 1);
        }
        let stored = Statement::of_text(&index.definition);
        let keys = stored.as_create_index().map_or("", |it| it.definition);
        let build = self.add(&index.table, &Statement::of_text(&sql), keys, lock)?;
        let name = index.name.clone();
        build.terms.statement = format!("REINDEX INDEX {keyword}{name}");
        build.terms.index = name.strip_prefix("public.").unwrap_or(&name).into();
        build.terms.replaced_bytes = bytes;
        build.live_index = Some(LiveIndex { name, bytes }).filter(|_| index.is_valid);
        Ok(build)
    }

    /// `definition` is all that follows the table in the statement.
    fn add(
        &mut self,
        table: &str,
        statement: &Statement,
        definition: &str,
        lock: Lock,
    ) -> Result<&mut PlannedBuild> {
        let own_limits = self.settings_where(limits::is_limit);
        let all_limits = [&self.role_limits[..], &own_limits, &self.config.limits].concat();
        let limit = |name| limits::in_force(&all_limits, name);
        let mut terms = BuildTerms {
            index: String::new(),
            statement: redact(&statement.text),
            lock,
            replaced_bytes: 0,
            statement_number: self.number,
            transaction: self.begun_at.unwrap_or(self.number),
            limits: Limits {
                temp_bytes: limit(limits::TEMP_FILE_LIMIT)?,
                statement_seconds: limit(limits::STATEMENT_TIMEOUT)?,
                transaction_seconds: limit(limits::TRANSACTION_TIMEOUT)?,
            },
            obstacles: Vec::new(),
        };
        if lock == Lock::ShareUpdateExclusive && self.begun_at.is_some() {
            let obstacle = "CONCURRENTLY cannot run between BEGIN and COMMIT";
            terms.obstacles.push(obstacle.into());
        }
        let updates = self.updates_of_keys(table, definition);
        let settings = self.settings_where(|it| {
            BUILD_SETTINGS.contains(&it.name.as_str()) || it.name == SEARCH_PATH
        });
        let paths = settings.iter().filter(|it| it.name == SEARCH_PATH);
        let paths = Vec::from_iter(paths.map(|it| it.value.clone()));
        for sql in [definition.into()].iter().chain(&updates).chain(&paths) {
            self.planned_table(table, sql);
        }
        let builds = &mut self.migration.builds;
        builds.push(PlannedBuild {
            terms,
            table: table.into(),
            on_sample: Statement::of_text(&statement.without_tablespace()),
            settings,
            updates,
            live_index: None,
        });
        Ok(builds.last_mut().expect("one was just added"))
    }

    fn updates_of_keys(&self, table: &str, definition: &str) -> Vec<String> {
        let keys = Names::outside_strings(definition).all;
        let changes_key =
            |it: &&Statement| it.assigned_columns().iter().any(|it| keys.contains(it));
        let all = self.updates.get(table).into_iter().flatten();
        all.filter(changes_key).map(|it| it.text.clone()).collect()
    }

    /// Says why, if the table's schema has the name already.
    fn take_name(&mut self, table: &str, name: Option<&str>) -> Result<Option<String>> {
        let Some(name) = name else { return Ok(None) };
        let schema: String = self.session.row(&format!(
            "SELECT relnamespace::regnamespace FROM pg_class WHERE oid = {}::regclass",
            literal(table)
        ))?;
        let exists = self.session.has_rows(&format!(
            "SELECT FROM pg_class WHERE relnamespace = {}::regnamespace AND relname = {}::name",
            literal(&schema),
            literal(name)
        ))?;
        let is_new = self.taken_names.insert((schema.clone(), name.into()));
        let is_taken = !is_new || (exists && !self.freed_names.contains(name));
        Ok(is_taken.then(|| format!("the name {name:?} is taken in the schema {schema}")))
    }

    fn missing_tablespace(&mut self, name: Option<String>) -> Result<Option<String>> {
        let Some(name) = name else { return Ok(None) };
        let sql = format!(
            "SELECT FROM pg_tablespace WHERE spcname = {}",
            literal(&name)
        );
        let is_missing = !self.session.has_rows(&sql)?;
        Ok(is_missing.then(|| format!("the server has no tablespace called {name:?}")))
    }

    fn finish(self) -> Migration {
        let mut migration = self.migration;
        let indexed = BTreeSet::from_iter(migration.builds.iter().map(|it| &it.table));
        migration.tables.retain(|table, _| indexed.contains(table));
        for planned in migration.tables.values_mut() {
            planned.extensions.clone_from(&self.extensions);
            // A definition may use those before it.
            for (name, statement) in self.definitions.iter().rev() {
                if Names::everywhere(&planned.definitions).all.contains(name) {
                    planned.definitions += &format!("{}\n", statement.text);
                    planned.additions.insert(0, statement.clone());
                }
            }
        }
        if let Some(&first_line) = self.other_lines.first() {
            let count = self.other_lines.len();
            let warning = Warning::OtherStatements { count, first_line };
            migration.remarks.warnings.push(warning);
        }
        migration
    }
}

pub fn refuse_reaching_outside(build: &PlannedBuild) -> Result<()> {
    let mut updates = build.updates.iter().map(|sql| Statement::of_text(sql));
    match updates.find_map(|it| it.reaches_outside_database()) {
        Some(words) => Err(bad_input!(
            "{words} in an UPDATE would reach outside the database that builds the samples"
        )),
        None => Ok(()),
    }
}
