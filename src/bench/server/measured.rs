//! Makes sure that the measured statement is the build that the user means: its index has rows, and
//! no other build is hidden in a `DO` block, a procedure or a function.

use super::load::run_statement;
use super::loaded::LoadedVariant;
use super::writes::in_copy;
use crate::error::{Error, Result, bad_input};
use crate::postgres::connect::Session;
use crate::postgres::functions;
use crate::postgres::indexes::{self, IndexInfo};
use crate::postgres::queries::{QUERY_CANCELED, SearchableIndex};
use crate::units;
use crate::workload::script::{HIDDEN_BUILD_ADVICE, Script};
use crate::workload::sql::Statement;

/// How long a statement after the measured one may run: so many times the build, or so many seconds.
const LONGEST_OVER_BUILD: f64 = 10.0;
const SHORTEST_LIMIT_SECONDS: f64 = 60.0;

/// The indexes that the code in one statement of a script has built.
pub struct HiddenBuild {
    line: usize,
    /// One or more, largest first.
    indexes: Vec<IndexInfo>,
}

impl HiddenBuild {
    /// Does the `work` of running `statement`, and asks the server what that has built.
    pub fn during<T>(
        session: &mut Session,
        statement: &Statement,
        work: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<(T, Option<HiddenBuild>)> {
        if !runs_users_code(session, statement)? {
            return Ok((work(session)?, None));
        }
        let before = indexes::list(session)?;
        let tables: Vec<String> = session.rows(
            "SELECT format('%I.%I', nspname, relname) FROM pg_class
             JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p')",
        )?;
        let value = work(session)?;
        let mut indexes = indexes::list(session)?;
        indexes.retain(|index| {
            // A key that comes with a new table is filled by inserts, and is never built.
            let came_with_table = index.constraint.is_some() && !tables.contains(&index.table);
            !came_with_table && before.iter().all(|old| old.name != index.name)
        });
        let line = statement.line;
        let found = Some(HiddenBuild { line, indexes }).filter(|it| !it.indexes.is_empty());
        Ok((value, found))
    }

    fn bytes(&self) -> u64 {
        self.indexes.iter().map(|index| index.bytes).sum()
    }

    fn describe(&self, script: &Script) -> String {
        let first = &self.indexes[0].name;
        let what = match self.indexes.len() - 1 {
            0 => format!("the index {first}"),
            more => format!("the index {first} and {more} more"),
        };
        format!(
            "{}, line {}: the code in this statement builds {what} ({})",
            script.file,
            self.line,
            units::bytes(self.bytes())
        )
    }

    fn refusal(&self, script: &Script) -> Error {
        bad_input!(
            "{}, which cannot be timed there, and the index of line {} would be timed in its place; \
             {HIDDEN_BUILD_ADVICE}",
            self.describe(script),
            script.build.line
        )
    }
}

fn runs_users_code(session: &mut Session, statement: &Statement) -> Result<bool> {
    // A dump has thousands of calls of the server's own functions.
    if !statement.starts_with(&["SELECT"]) || statement.starts_with(&["SELECT", "pg_catalog"]) {
        return Ok(statement.runs_procedure());
    }
    let called = functions::called_in(session, &statement.text)?;
    Ok(called.iter().any(|function| function.may_run_ddl))
}

/// After the warm-up build. `table_rows` are those of the indexed tables.
pub fn refuse_empty_index(
    loaded: &mut LoadedVariant,
    table_rows: u64,
    script: Option<&Script>,
) -> Result<()> {
    let Some(largest) = loaded.indexes.first() else {
        return Ok(());
    };
    let (name, table) = (&largest.name, &largest.table);
    let cause = if table_rows == 0 {
        format!("{table} is empty when it is built; load the rows before the index")
    } else {
        let has_rows = loaded.database.with_session(|session, _| {
            for index in SearchableIndex::all_of(session, &loaded.indexes)? {
                if index.has_rows(session)? {
                    return Ok(true);
                }
            }
            Ok(false)
        })?;
        if has_rows {
            return Ok(());
        }
        format!("no row of {table} meets its WHERE clause; change the clause or the rows")
    };
    let error = bad_input!("the index {name} has no rows to time, because {cause}");
    Err(match script {
        Some(script) => error.at(format_args!("{}, line {}", script.file, script.build.line)),
        None => error,
    })
}

/// After the warm-up build of the script's own last build, which took `seconds`. A hidden build
/// may be the one that is meant if it comes later, is larger, or is on the same table.
pub fn refuse_hidden_builds(
    loaded: &mut LoadedVariant,
    script: &Script,
    seconds: f64,
) -> Result<()> {
    let measured: u64 = loaded.indexes.iter().map(|index| index.bytes).sum();
    for hidden in &loaded.database.set_up.hidden_builds {
        let is_on_measured_table =
            |index: &IndexInfo| loaded.indexes.iter().any(|own| own.table == index.table);
        if hidden.bytes() > measured || hidden.indexes.iter().any(is_on_measured_table) {
            return Err(hidden.refusal(script));
        }
        let note = format!("{}, as set-up that is not timed", hidden.describe(script));
        loaded.facts.remarks.notes.push(note);
    }
    match later_hidden_build(loaded, script, seconds)? {
        Some(hidden) => Err(hidden.refusal(script)),
        None => Ok(()),
    }
}

/// Runs the statements after the measured one on a copy of the database, as far as the last
/// that runs the user's code.
fn later_hidden_build(
    loaded: &mut LoadedVariant,
    script: &Script,
    seconds: f64,
) -> Result<Option<HiddenBuild>> {
    let unknown = |statement: &Statement, why: &str| {
        bad_input!(
            "{}, line {}: the code in this statement may build an index after the measured one \
             on line {}, and {why}; remove the statement, or {HIDDEN_BUILD_ADVICE}",
            script.file,
            statement.line,
            script.build.line
        )
    };
    let tried = loaded.database.with_session(|session, _| {
        for (at, statement) in script.later.iter().enumerate().rev() {
            // A function that is made after the measured statement is not known here yet.
            let follows_definition = statement.starts_with(&["SELECT"])
                && script.later[..at].iter().any(Statement::creates_function);
            if follows_definition || runs_users_code(session, statement)? {
                return Ok(&script.later[..=at]);
            }
        }
        Ok(&[])
    })?;
    let Some(last) = tried.last() else {
        return Ok(None);
    };
    if !loaded.database.is_temporary() || loaded.database.has_temporary_tables {
        let why = "it cannot be tried on a running server or beside temporary tables";
        return Err(unknown(last, why));
    }
    let reaches_outside =
        |it: &&Statement| it.runs_procedure() && it.reaches_outside_database().is_some();
    if let Some(statement) = tried.iter().find(reaches_outside) {
        return Err(unknown(
            statement,
            "it cannot be tried, as it acts outside its database",
        ));
    }
    let limit = (LONGEST_OVER_BUILD * seconds).max(SHORTEST_LIMIT_SECONDS);
    in_copy(loaded, |session| {
        session.execute(&format!("SET statement_timeout = '{limit:.0}s'"))?;
        let is_contained = |it: &&Statement| it.reaches_outside_database().is_none();
        for statement in tried.iter().filter(is_contained) {
            let may_build = runs_users_code(session, statement).unwrap_or(false);
            match HiddenBuild::during(session, statement, |session| {
                run_statement(session, statement)
            }) {
                Ok(((), None)) => {}
                Ok(((), found)) => return Ok(found),
                Err(error) if error.sqlstate() == Some(QUERY_CANCELED) && may_build => {
                    let why = format!("it did not end within {}", units::seconds(limit));
                    return Err(unknown(statement, &why));
                }
                // As in psql, a statement that fails builds nothing, and the next one runs.
                Err(error) if error.sqlstate().is_some() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    })
}
