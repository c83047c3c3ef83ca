//! Goes through a migration's statements, and keeps what each leaves for the builds after it.

use std::collections::{BTreeMap, BTreeSet};

use super::Migration;
use super::names::IndexNames;
use crate::config::ForecastConfig;
use crate::error::Result;
use crate::os::stop::Stop;
use crate::postgres::connect::{Session, redact};
use crate::postgres::import::{PlannedTable, read_only, table_named};
use crate::postgres::settings::Setting;
use crate::postgres::{functions, indexes, limits};
use crate::record::Warning;
use crate::record::forecast::Lock;
use crate::text::joined_lines;
use crate::workload::sql::{
    MigrationStep, Names, NewColumn, Statement, bare_name, literal, text_array,
};

pub(super) const SEARCH_PATH: &str = "search_path";

struct FileSetting {
    setting: Setting,
    is_local: bool,
}

/// What the statements so far do to one table.
#[derive(Default)]
pub(super) struct TableChanges {
    pub updates: Vec<Statement>,
    /// The line at which each of these columns is renamed, converted or dropped.
    pub redefined: BTreeMap<String, usize>,
    is_replaced: bool,
}

pub(super) struct Planner<'a> {
    pub config: &'a ForecastConfig,
    pub session: Session,
    stop: Stop,
    pub migration: Migration,
    pub role_limits: Vec<Setting>,
    /// Later ones win.
    settings: Vec<FileSetting>,
    /// The number of the statement that is looked at, and of the one that began its transaction.
    pub number: usize,
    pub begun_at: Option<usize>,
    /// The strongest that the transaction has taken on each table.
    locks: BTreeMap<String, Lock>,
    pub names: IndexNames,
    pub changes: BTreeMap<String, TableChanges>,
    new_tables: BTreeSet<String>,
    /// The line at which a table gets each of these names.
    pub renamed_tables: BTreeMap<String, usize>,
    /// Functions and the like by their names, in the migration's order.
    definitions: Vec<(String, Statement)>,
    extensions: Vec<String>,
    /// By their numbers.
    others: BTreeMap<usize, Statement>,
    /// The latest of those that may remove rows, names or keys.
    pub unfollowed_line: Option<usize>,
    /// Why statements since the last build will fail, which keeps the next from running.
    pub conflicts: Vec<String>,
    /// Of every `UPDATE` so far.
    pub update_lines: Vec<usize>,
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
            locks: BTreeMap::new(),
            names: IndexNames::default(),
            changes: BTreeMap::new(),
            new_tables: BTreeSet::new(),
            renamed_tables: BTreeMap::new(),
            definitions: Vec::new(),
            extensions: Vec::new(),
            others: BTreeMap::new(),
            unfollowed_line: None,
            conflicts: Vec::new(),
            update_lines: Vec::new(),
        };
        if let Some(name) = &config.like_index {
            let index = indexes::named(&mut planner.session, name)?;
            planner.rebuild(&index, false)?.terms.statement = redact(&index.own_statement());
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
                self.locks.clear();
                self.settings.retain(|it| !it.is_local);
            }
            MigrationStep::CreateIndex => self.create_index(statement)?,
            MigrationStep::AddConstraint {
                table,
                name,
                action,
                unless_exists,
            } => {
                if !self.has_column(&table, unless_exists.as_deref())? {
                    self.add_constraint(statement, &table, name, &action)?;
                }
            }
            MigrationStep::AddColumn { table, column } => {
                self.add_column(statement, &table, &column)?;
            }
            MigrationStep::Reindex(reindex) => self.reindex(&reindex)?,
            MigrationStep::FreeName { name, is_dropped } => {
                self.names.free(name, is_dropped);
                if !is_dropped {
                    self.unfollowed_line = Some(statement.line);
                }
            }
            MigrationStep::LockExclusively(relation) => {
                if let Some(table) = indexes::table_of(&mut self.session, &relation)? {
                    self.take_lock(&table, Lock::AccessExclusive);
                }
            }
            MigrationStep::RedefineColumn { table, column } => {
                if let Some(changes) = self.changes_of(&table)? {
                    changes.redefined.insert(column, statement.line);
                }
            }
            MigrationStep::ChangeType {
                table,
                column,
                action,
            } => self.change_type(statement, &table, column, &action)?,
            MigrationStep::RenameTable(name) => {
                self.renamed_tables.insert(name, statement.line);
                self.unfollowed_line = Some(statement.line);
            }
            MigrationStep::Rewrite(table) => {
                if let Some(table) = self.present_table(&table)? {
                    self.note_rewrite(statement, table);
                }
            }
            MigrationStep::CreateTable { table, is_optional } => {
                if let Some(changes) = self.changes_of(&table)? {
                    changes.is_replaced |= !is_optional;
                }
                self.new_tables.insert(bare_name(&table));
            }
            MigrationStep::Update { table } => {
                self.update_lines.push(statement.line);
                self.others.insert(self.number, statement.clone());
                if let Some(changes) = self.changes_of(&table)? {
                    changes.updates.push(statement.clone());
                }
            }
            MigrationStep::Define(name) => self.definitions.push((name, statement.clone())),
            MigrationStep::CreateExtension(name) => self.extensions.push(name),
            MigrationStep::Trivial => {}
            MigrationStep::Other => {
                self.others.insert(self.number, statement.clone());
                if statement.may_remove_conflicts() {
                    self.unfollowed_line = Some(statement.line);
                }
            }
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

    pub fn settings_where(&self, is_wanted: impl Fn(&Setting) -> bool) -> Vec<Setting> {
        let all = self.settings.iter().map(|it| it.setting.clone());
        all.filter(is_wanted).collect()
    }

    /// Returns the strongest lock that the table then has.
    pub fn take_lock(&mut self, table: &str, lock: Lock) -> Lock {
        if self.begun_at.is_none() {
            return lock;
        }
        let held = self.locks.entry(table.into()).or_insert(lock);
        *held = lock.max(*held);
        *held
    }

    /// With its schema, as SQL. `None` for one that the migration itself creates.
    pub fn table(&mut self, written: &str) -> Result<Option<String>> {
        let is_replaced = |table: &String| self.changes.get(table).is_some_and(|it| it.is_replaced);
        match table_named(&mut self.session, written.trim()) {
            Err(_) if self.new_tables.contains(&bare_name(written)) => Ok(None),
            table => table.map(|table| Some(table).filter(|table| !is_replaced(table))),
        }
    }

    /// For a statement that builds nothing, whose table need not be found.
    fn present_table(&mut self, written: &str) -> Result<Option<String>> {
        match indexes::table_of(&mut self.session, written)? {
            Some(_) => self.table(written),
            None => Ok(None),
        }
    }

    fn changes_of(&mut self, written: &str) -> Result<Option<&mut TableChanges>> {
        let table = self.present_table(written)?;
        Ok(table.map(|table| self.changes.entry(table).or_default()))
    }

    /// `sql` names columns or functions that the copy needs.
    pub fn planned_table(&mut self, table: &str, sql: &str) -> &mut PlannedTable {
        let planned = self.migration.tables.entry(table.into()).or_default();
        planned.table = table.into();
        planned.definitions += &format!("{sql}\n");
        planned
    }

    fn has_column(&mut self, written_table: &str, column: Option<&str>) -> Result<bool> {
        let Some(column) = column else {
            return Ok(false);
        };
        let changes = self.changes_of(written_table)?;
        if changes.is_some_and(|it| it.redefined.contains_key(column)) {
            return Ok(false);
        }
        self.session.has_rows(&format!(
            "SELECT FROM pg_attribute WHERE attrelid = to_regclass({}) AND attname = {}::name",
            literal(written_table),
            literal(column)
        ))
    }

    fn add_column(&mut self, statement: &Statement, written: &str, new: &NewColumn) -> Result<()> {
        let Some(table) = self.present_table(written)? else {
            return Ok(());
        };
        if self.has_column(&table, new.is_optional.then_some(&new.name))? {
            return Ok(());
        }
        let changes = self.changes.entry(table.clone()).or_default();
        if !changes.redefined.contains_key(&new.name) {
            let sql = Statement::of_text(&format!("ALTER TABLE {table} {}", new.action));
            let planned = self.planned_table(&table, &new.action);
            planned.additions.push(sql);
            planned.has_new_columns = true;
        }
        let stays_null = format!(
            "SELECT FROM {table} WHERE NOT EXISTS
                 (SELECT FROM pg_type WHERE typname = ANY({}) AND typdefaultbin IS NOT NULL) LIMIT 1",
            text_array(&Names::outside_strings(&new.action).all)
        );
        if new.lacks_value && self.session.has_rows(&stays_null)? {
            self.conflicts.push(format!(
                "line {} adds a NOT NULL column without a default to a table with rows",
                statement.line
            ));
        }
        let called = functions::called_in(&mut self.session, &new.default)?;
        let defines_any = !(self.definitions.is_empty() && self.extensions.is_empty());
        let calls_new =
            defines_any && Names::outside_strings(&new.default).called.len() > called.len();
        if new.is_computed || calls_new || called.iter().any(|it| it.is_volatile) {
            self.note_rewrite(statement, table);
        }
        Ok(())
    }

    /// The builds of a table share one copy, so that has the new type only if none needs the old.
    fn change_type(
        &mut self,
        statement: &Statement,
        written: &str,
        column: String,
        action: &str,
    ) -> Result<()> {
        let Some(table) = self.present_table(written)? else {
            return Ok(());
        };
        if Names::outside_strings(&self.planned_table(&table, "").definitions)
            .all
            .contains(&column)
        {
            self.changes
                .entry(table)
                .or_default()
                .redefined
                .insert(column, statement.line);
        } else {
            let sql = Statement::of_text(&format!("ALTER TABLE {table} {action}"));
            self.planned_table(&table, action).additions.push(sql);
        }
        Ok(())
    }

    fn note_rewrite(&mut self, statement: &Statement, table: String) {
        let line = statement.line;
        (self.migration.remarks.warnings).push(Warning::TableRewrite { line, table });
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
        if !self.others.is_empty() {
            let statements = self.others.values().map(in_brief).collect();
            (migration.remarks.warnings).push(Warning::OtherStatements { statements });
        }
        migration
    }
}

/// Its first words, and its line.
fn in_brief(statement: &Statement) -> String {
    let text = joined_lines(&redact(&statement.text));
    let words = Vec::from_iter(text.split(' ').take(3)).join(" ");
    format!("{words} on line {}", statement.line)
}
