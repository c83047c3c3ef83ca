//! Counts a build's instructions in a single-user backend under Valgrind.

use super::undo::undo_build;
use super::workspace::Workspace;
use crate::bench::callgrind;
use crate::error::{Result, failure};
use crate::measure::Instructions;
use crate::postgres::settings::Setting;
use crate::workload::sql::Statement;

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

/// Counts twice, because some builds draw random numbers.
pub fn count_instructions(workspace: &mut Workspace) -> Result<Instructions> {
    let function = counted_function(&Statement::of_text(&workspace.loaded.statement));
    let count = count_once(workspace, function)?;
    let again = count_once(workspace, function)?;
    Ok(Instructions {
        count,
        spread: count.abs_diff(again) as f64 / count as f64,
    })
}

fn count_once(workspace: &mut Workspace, function: &str) -> Result<u64> {
    workspace.restart()?;
    workspace.with_session(|session, workspace| undo_build(session, workspace))?;
    let mut settings = workspace.chosen_settings();
    settings.retain(|setting| !setting.is_identity());
    if !workspace.loaded.libraries.is_empty() {
        settings.push(Setting::new(
            "session_preload_libraries",
            &workspace.loaded.libraries.join(","),
        ));
    }
    if workspace.holds_import {
        // A failure shows the end of the log, where a notice may quote a row.
        settings.push(Setting::new("log_min_messages", "panic"));
    }
    let arguments: Vec<String> = settings.iter().map(Setting::as_argument).collect();
    let statement = workspace.loaded.statement.clone();
    let cluster = workspace
        .cluster()
        .ok_or_else(|| failure!("only a temporary cluster can run under Valgrind"))?;
    let file = cluster.home().join("counts");
    callgrind::count(function, &file, |wrapper| {
        cluster.run_single_user(wrapper, &arguments, &statement)
    })
}
