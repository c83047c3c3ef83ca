//! Plans the builds of one statement, and finds what stands in their way.

use super::planner::{Planner, SEARCH_PATH};
use super::{LeftOutBuild, PlannedBuild};
use crate::error::{Result, failure};
use crate::measure::forecast::{BuildTerms, Limits};
use crate::postgres::connect::redact;
use crate::postgres::import::BUILD_SETTINGS;
use crate::postgres::indexes::{self, IndexInfo};
use crate::postgres::{limits, reindex};
use crate::record::forecast::Lock;
use crate::record::{LiveIndex, Warning};
use crate::units;
use crate::workload::sql::{
    Names, Reindex, ReindexScope, Statement, bare_name, literal, without_public,
};

impl Planner<'_> {
    /// The table of a new index. `None` if the index gets no forecast, which is then said.
    fn table_to_index(
        &mut self,
        statement: &Statement,
        written: &str,
        definition: &str,
    ) -> Result<Option<String>> {
        if let Some(&line) = self.renamed_tables.get(&bare_name(written)) {
            self.leave_out(statement, line, &format!("the table {}", written.trim()));
            return Ok(None);
        }
        let Some(table) = self.table(written)? else {
            let table = written.trim().into();
            (self.migration.remarks.warnings).push(Warning::NewTable { table });
            return Ok(None);
        };
        let keys = Names::outside_strings(definition).all;
        let mut redefined = self
            .changes
            .get(&table)
            .into_iter()
            .flat_map(|it| &it.redefined);
        if let Some((column, &line)) = redefined.find(|(column, _)| keys.contains(*column)) {
            self.leave_out(statement, line, &format!("the column {column}"));
            return Ok(None);
        }
        let is_concurrent = statement
            .as_create_index()
            .is_some_and(|it| it.is_concurrent);
        if statement.spares_partitions() && !is_concurrent && self.is_partitioned(&table)? {
            let line = statement.line;
            let note =
                format!("line {line} says ONLY of a partitioned table, and so builds nothing");
            self.migration.remarks.notes.push(note);
            return Ok(None);
        }
        Ok(Some(table))
    }

    fn leave_out(&mut self, statement: &Statement, line: usize, what: &str) {
        self.migration.left_out.push(LeftOutBuild {
            statement: redact(&statement.text),
            why: failure!(
                "line {line} renames, converts or drops {what}, and a forecast sees only the present \
                 one; forecast the build alone, on what is there now"
            ),
        });
    }

    pub fn create_index(&mut self, statement: &Statement) -> Result<()> {
        let index = statement.as_create_index().expect("that is its step");
        let Some(table) = self.table_to_index(statement, index.table, index.definition)? else {
            return Ok(());
        };
        let mut taken = (self.names).take(&mut self.session, &table, index.name.as_deref())?;
        let name = index.name.clone().unwrap_or_default();
        if index.is_optional && taken.take().is_some() {
            let note = format!("{name} exists already, so IF NOT EXISTS will build nothing");
            let notes = &mut self.migration.remarks.notes;
            let Some(line) = self.unfollowed_line else {
                notes.push(note);
                return Ok(());
            };
            notes.push(format!(
                "{note}, unless a statement such as line {line} drops it"
            ));
        }
        let lock = if index.is_concurrent {
            Lock::ShareUpdateExclusive
        } else {
            Lock::Share
        };
        let conflicts = [taken, self.missing_tablespace(statement.tablespace())?];
        let is_refused = index.is_concurrent && self.is_partitioned(&table)?;
        let build = self.add(&table, statement, index.definition, lock)?;
        if is_refused {
            let obstacle = "CONCURRENTLY cannot create an index on a partitioned table";
            build.terms.obstacles.push(obstacle.into());
            let plain = Statement::of_text(&index.for_a_transaction());
            build.on_sample = Statement::of_text(&plain.without_tablespace());
        }
        build.terms.index = name;
        (build.terms.conflicts).extend(conflicts.into_iter().flatten());
        Ok(())
    }

    pub fn add_constraint(
        &mut self,
        whole: &Statement,
        written: &str,
        name: Option<String>,
        action: &str,
    ) -> Result<()> {
        let Some(table) = self.table_to_index(whole, written, action)? else {
            return Ok(());
        };
        let statement = Statement::of_text(&format!("ALTER TABLE {written} {action}"));
        let mut conflicts = vec![
            (self.names).take(&mut self.session, &table, name.as_deref())?,
            self.missing_tablespace(statement.tablespace())?,
        ];
        if statement.adds_primary_key() {
            conflicts.push(self.names.take_primary_key(&mut self.session, &table)?);
        }
        let build = self.add(&table, &statement, action, Lock::AccessExclusive)?;
        build.terms.index = name.unwrap_or_default();
        (build.terms.conflicts).extend(conflicts.into_iter().flatten());
        Ok(())
    }

    pub fn reindex(&mut self, reindex: &Reindex) -> Result<()> {
        let mut all = reindex::rebuilt_by(&mut self.session, reindex)?;
        let mut conflicts = Vec::from_iter(self.missing_tablespace(reindex.tablespace.clone())?);
        if reindex.scope != ReindexScope::Index {
            all.retain(|index| !self.names.is_dropped(&index.bare_name));
        } else if all.iter().any(|it| self.names.is_gone(&it.bare_name)) {
            conflicts.push("an earlier statement drops or renames it".into());
        }
        let commits = match reindex.scope {
            ReindexScope::Schema | ReindexScope::Database => true,
            ReindexScope::Index | ReindexScope::Table => self.is_partitioned(&reindex.name)?,
        };
        let mut obstacle = (commits && self.begun_at.is_some()).then(|| {
            "a REINDEX of several tables or partitions cannot run between BEGIN and COMMIT".into()
        });
        let mut spared = 0;
        for index in &all {
            if self.config.is_collated_only && !reindex::depends_on_libc(&mut self.session, index)?
            {
                spared += 1;
                continue;
            }
            let terms = &mut self.rebuild(index, reindex.is_concurrent)?.terms;
            // The statement fails once, at its first build.
            terms.conflicts.append(&mut conflicts);
            terms.obstacles.extend(obstacle.take());
        }
        if spared > 0 {
            self.migration.remarks.notes.push(format!(
                "--collated-only leaves out {spared} of {}, whose keys use no collation of the C library",
                units::plural(all.len(), "build")
            ));
        }
        Ok(())
    }

    pub fn rebuild(&mut self, index: &IndexInfo, is_concurrent: bool) -> Result<&mut PlannedBuild> {
        let bytes = indexes::bytes_in_all(&mut self.session, index)?;
        let mut sql = index.own_statement();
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
        build.terms.index = without_public(&name).into();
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
            conflicts: std::mem::take(&mut self.conflicts),
            unfollowed_line: self.unfollowed_line,
            held_lock: self.take_lock(table, lock),
        };
        if lock == Lock::ShareUpdateExclusive && self.begun_at.is_some() {
            let obstacle = "CONCURRENTLY cannot run between BEGIN and COMMIT";
            terms.obstacles.push(obstacle.into());
        }
        let repeated = self.updates_of_keys(table, definition);
        let is_unrepeated = |line: &&usize| repeated.iter().all(|it| it.line != **line);
        let other_update_line = self.update_lines.iter().rfind(is_unrepeated).copied();
        let updates = Vec::from_iter(repeated.iter().map(|it| it.text.clone()));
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
            other_update_line,
            live_index: None,
        });
        Ok(builds.last_mut().expect("one was just added"))
    }

    fn updates_of_keys(&self, table: &str, definition: &str) -> Vec<&Statement> {
        let keys = Names::outside_strings(definition).all;
        let changes_key =
            |it: &&Statement| it.assigned_columns().iter().any(|it| keys.contains(it));
        let all = self
            .changes
            .get(table)
            .into_iter()
            .flat_map(|it| &it.updates);
        all.filter(changes_key).collect()
    }

    /// Of a table or an index.
    fn is_partitioned(&mut self, name: &str) -> Result<bool> {
        self.session.has_rows(&format!(
            "SELECT FROM pg_class WHERE oid = {}::regclass AND relkind IN ('p', 'I')",
            literal(name)
        ))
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
}
