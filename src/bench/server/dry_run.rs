//! Tries the user's statements on an empty table, so that a slip shows before anything is built.

use super::database::TestDatabase;
use crate::config::RunConfig;
use crate::error::{Error, Result};
use crate::postgres::connect::Session;
use crate::postgres::indexes;
use crate::postgres::queries::SearchableKey;
use crate::workload::sql::{CreateIndex, Statement};

/// The classes of SQLSTATE for bad syntax or names, bad values, and what is not supported.
const FAULTS_OF_THE_TEXT: [&str; 4] = ["42", "3F", "22", "0A"];

/// Returns how the index can be searched. It is for a database of our own, and leaves no trace.
pub fn dry_run(database: &mut TestDatabase, config: &RunConfig) -> Result<Option<SearchableKey>> {
    let statement = Statement::of_text(&database.set_up.statement);
    let Some(index) = statement.as_create_index() else {
        return Ok(None);
    };
    database.with_session(|session, database| {
        session.rolled_back(|session| {
            if !empty_table(session, &index)? {
                return Ok(None);
            }
            session.without_redaction(|session| {
                let created = session.execute(&index.for_a_transaction());
                created.map_err(|error| as_bad_input(error, &statement.text))?;
                explain_queries_and_writes(session, config)
            })?;
            let is_old = |name: &str| database.before.indexes.iter().any(|old| old.name == name);
            let mut new = indexes::list(session)?.into_iter();
            match new.find(|index| !index.is_partition && !is_old(&index.name)) {
                Some(index) => SearchableKey::of(session, &index).map(Some),
                None => Ok(None),
            }
        })
    })
}

/// Returns false for what cannot be emptied, such as a materialized view.
fn empty_table(session: &mut Session, index: &CreateIndex) -> Result<bool> {
    const UNDEFINED_TABLE: &str = "42P01";
    match session.execute(&format!("TRUNCATE {} CASCADE", index.table)) {
        Ok(()) => Ok(true),
        Err(error) if error.sqlstate() == Some(UNDEFINED_TABLE) => {
            Err(as_bad_input(error, "the index's table"))
        }
        Err(error) if error.sqlstate().is_some() => Ok(false),
        Err(error) => Err(error),
    }
}

fn explain_queries_and_writes(session: &mut Session, config: &RunConfig) -> Result<()> {
    let mut run = |sql: &str, place: &str| {
        let result = session.execute(sql);
        result.map_err(|error| as_bad_input(error, place))
    };
    if let Some(writes) = &config.writes {
        run("SAVEPOINT writes", &writes.file)?;
        for (statement, sql) in writes.dry_run() {
            run(&sql, &writes.place(statement))?;
        }
        // Their settings are not those of the queries.
        run("ROLLBACK TO writes", &writes.file)?;
    }
    if let Some(set) = &config.queries {
        for setting in &set.settings {
            run(setting, &format!("--queries: {setting}"))?;
        }
        for query in &set.queries {
            run(&format!("EXPLAIN {query}"), &format!("--queries: {query}"))?;
        }
    }
    Ok(())
}

pub fn as_bad_input(error: Error, place: &str) -> Error {
    let is_of_the_text = |state: &str| {
        FAULTS_OF_THE_TEXT
            .iter()
            .any(|class| state.starts_with(class))
    };
    if error.sqlstate().is_some_and(is_of_the_text) {
        Error::Input(error.to_string()).at(place)
    } else {
        error.at(place)
    }
}
