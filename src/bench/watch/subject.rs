//! Which index a watched build makes, and whether it has made it.

use super::unless_refused;
use crate::bench::stats::{Access, stats};
use crate::error::Result;
use crate::measure::TableStats;
use crate::postgres::connect::Session;
use crate::postgres::indexes::table_of;
use crate::postgres::running_build::{
    RunningBuild, StoredIndex, definition_in_progress, valid_indexes,
};
use crate::record::BuildState;
use crate::workload::sql::{MigrationStep, Statement, without_public};

const LONGEST_NAME: usize = 63;

#[derive(Clone, Default)]
pub struct Subject {
    /// As SQL.
    pub table: Option<String>,
    /// If the statement or the server gives one.
    pub index: Option<String>,
    pub stats: Option<TableStats>,
    /// `None` if they could not be read while the build had yet to commit.
    indexes_before: Option<Vec<StoredIndex>>,
}

impl Subject {
    /// Without the catalogs of its database.
    pub fn as_typed(build: &RunningBuild) -> Subject {
        let statement = build.statement().unwrap_or_default();
        let typed = statement.as_create_index().and_then(|index| index.name);
        let constraint = statement
            .migration_steps()
            .into_iter()
            .find_map(|step| match step {
                MigrationStep::AddConstraint { name, .. } => name,
                _ => None,
            });
        let is_first = build.statements_that_build() == 1;
        Subject {
            index: (build.rebuilt_index.clone()).or(typed.or(constraint).filter(|_| is_first)),
            ..Subject::default()
        }
    }

    pub fn read(session: &mut Session, build: &RunningBuild) -> Result<Subject> {
        let mut subject = Subject::as_typed(build);
        let typed = build
            .statement()
            .filter(|it| it.as_create_index().is_some());
        let definition = match typed.filter(|_| build.statements_that_build() == 1) {
            Some(statement) => Some(statement),
            None => unless_refused(definition_in_progress(session, build.pid))?.flatten(),
        };
        if let Some(mut index) = definition.as_ref().and_then(Statement::as_create_index) {
            // Its session may look in other schemas than ours.
            index.table = build.table.as_deref().unwrap_or(index.table);
            subject.stats = unless_refused(stats(session, &index, Access::CatalogsOnly))?;
        }
        let from_stats = subject.stats.as_ref().map(|stats| stats.table.clone());
        subject.table = build.table.clone().or(from_stats);
        if let Some(table) = &subject.table {
            let before = unless_refused(valid_indexes(session, table))?;
            let now = build.again(session)?;
            let is_pending = now.is_some_and(|now| !build.has_moved_on(&now) && !now.has_swapped());
            subject.indexes_before = before.filter(|_| is_pending);
        }
        Ok(subject)
    }

    /// A statement commits the rebuilds of a table together. So if this one was seen too late to know
    /// the indexes before it, those of an `earlier` one will do.
    pub fn continue_from(&mut self, earlier: &Subject) {
        if self.indexes_before.is_none() && self.table == earlier.table {
            self.indexes_before.clone_from(&earlier.indexes_before);
        }
    }

    /// What a line or a table calls the build.
    pub fn label(&self, build: &RunningBuild) -> String {
        let table = self.table.as_deref().map(without_public);
        match (&self.index, table) {
            (Some(index), _) => index.clone(),
            (None, Some(table)) if build.is_rewriting() => format!("the rewrite of {table}"),
            (None, Some(table)) => format!("an index on {table}"),
            (None, None) => format!("an index in {}", build.datname),
        }
    }

    /// Once its statement has ended. `had_company` says that another build was at the same table.
    pub fn state(
        &self,
        session: &mut Session,
        build: &RunningBuild,
        had_company: bool,
    ) -> Result<BuildState> {
        let Some((table, before)) = self.table.as_ref().zip(self.indexes_before.as_ref()) else {
            return Ok(BuildState::Ended);
        };
        // Asked first, so that a commit between the two questions is seen.
        let is_uncommitted = build.is_still_in_its_transaction(session)?;
        let now = valid_indexes(session, table)?;
        let new = Vec::from_iter(now.iter().filter(|index| !index.is_among(before)));
        // The server cuts a long name short.
        let is_ours = |index: &&StoredIndex| match &self.index {
            Some(name) => name[..name.floor_char_boundary(LONGEST_NAME)] == index.name,
            None => !had_company,
        };
        // The index or its table may have been renamed at once.
        let may_be_ours = !new.is_empty() && (!had_company || self.index.is_none());
        Ok(if new.iter().any(is_ours) {
            BuildState::Built
        } else if may_be_ours
            || is_uncommitted
            || (build.is_rewriting() && now.is_empty())
            || table_of(session, table)?.is_none()
        {
            BuildState::Ended
        } else {
            BuildState::NoIndex
        })
    }
}
