//! Counts a build's instructions in a single-user backend under Valgrind.

use super::database::TestDatabase;
use super::undo::undo_build;
use crate::bench::callgrind;
pub use crate::bench::callgrind::Counted;
use crate::error::{Error, Result, failure};
use crate::measure::Instructions;
use crate::postgres::settings::Setting;
use crate::profile::work::Costs;
use crate::workload::sql::Statement;

/// In the server's message when `statement_timeout` ends a build.
pub const TIMED_OUT: &str = "statement timeout";

/// The function that holds all of the measured statement's work.
fn counted_function(statement: &Statement) -> &'static str {
    if statement.starts_with(&["CREATE"]) {
        "DefineIndex*"
    } else if statement.starts_with(&["SELECT"]) {
        "standard_ExecutorRun*"
    } else {
        // REINDEX does not pass through `DefineIndex`, and ALTER TABLE does work outside it.
        "standard_ProcessUtility*"
    }
}

/// The counts of the whole table.
pub struct WholeCount {
    pub first: Costs,
    /// Shows how much chance there is in the first.
    pub repeat: Option<Costs>,
}

impl WholeCount {
    pub fn of(database: &mut TestDatabase) -> Result<WholeCount> {
        let first = count_once(database, &[])?.costs;
        let repeat = None;
        Ok(WholeCount { first, repeat })
    }

    /// Whether the variants' counts serve as repeats of each other, so that none needs its own.
    pub fn agree(all: &[&WholeCount]) -> bool {
        const WITHIN: f64 = 1.001;
        let is_random = |it: &&WholeCount| it.first.without_lines(1).draws_random_numbers();
        let totals = || all.iter().map(|it| it.first.total());
        let (least, most) = (totals().min().unwrap_or(0), totals().max().unwrap_or(0));
        all.len() > 1 && most as f64 <= WITHIN * least as f64 && !all.iter().any(is_random)
    }

    pub fn repeat(&mut self, database: &mut TestDatabase) -> Result<()> {
        self.repeat = Some(count_once(database, &[])?.costs);
        Ok(())
    }

    pub fn instructions(&self) -> Instructions {
        let count = self.first.total();
        let again = self.repeat.as_ref().map_or(count, Costs::total);
        Instructions {
            count,
            spread: count.abs_diff(again) as f64 / count as f64,
        }
    }
}

/// `overrides` win over all other settings.
pub fn count_once(database: &mut TestDatabase, overrides: &[Setting]) -> Result<Counted> {
    let function = counted_function(&Statement::of_text(&database.set_up.statement));
    database.restart()?;
    database.with_session(|session, database| undo_build(session, database))?;
    let mut settings = database.chosen_settings();
    settings.retain(|setting| !setting.is_identity());
    settings.extend_from_slice(overrides);
    if !database.set_up.libraries.is_empty() {
        settings.push(Setting::new(
            "session_preload_libraries",
            &database.set_up.libraries.join(","),
        ));
    }
    let holds_import = database.holds_import;
    let arguments: Vec<String> = settings.iter().map(Setting::as_argument).collect();
    let statement = database.set_up.statement.clone();
    let cluster = database
        .cluster()
        .ok_or_else(|| failure!("only a temporary cluster can run under Valgrind"))?;
    let file = cluster.home().join("counts");
    callgrind::count(function, &file, |wrapper| {
        let built = cluster.run_single_user(wrapper, &arguments, &statement);
        built.map_err(|error| {
            if holds_import {
                without_log(error)
            } else {
                error
            }
        })
    })
}

/// A failure shows the end of the server's log, which may quote a row of an imported table.
fn without_log(error: Error) -> Error {
    const MESSAGE: &str =
        "the server failed in single-user mode; its log may quote a row, and is left out";
    match error {
        Error::Machine { fault, .. } => fault.error(MESSAGE),
        _ if error.to_string().contains(TIMED_OUT) => failure!("{TIMED_OUT}"),
        Error::Failure(_) | Error::Refused { .. } => failure!("{MESSAGE}"),
        other => other,
    }
}
