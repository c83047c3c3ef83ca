//! What the warm-up build shows of the measured statement.

use super::loaded::LoadedVariant;
use super::script_run::BuiltIndex;
use crate::error::{Result, bad_input};
use crate::measure::{ListedBuild, Timing};
use crate::postgres::queries::SearchableIndex;

/// Completes the list of a script's builds.
pub fn list_measured_builds(loaded: &mut LoadedVariant, warmup: &Timing) -> Result<()> {
    let mut builds = loaded.database.set_up.builds.clone();
    if let Some((at, usage)) = loaded
        .database
        .set_up
        .unlisted_at
        .zip(warmup.server.as_ref())
    {
        let built = (loaded.database)
            .with_session(|session, _| BuiltIndex::all_of(session, &usage.indexes, warmup.wall))?;
        let measured = |it: &BuiltIndex| ListedBuild {
            is_measured: true,
            ..it.listed()
        };
        builds.splice(at..at, built.iter().map(measured));
    }
    loaded.facts.builds = builds;
    Ok(())
}

/// After the warm-up build. `table_rows` are those of the indexed tables.
pub fn refuse_empty_index(loaded: &mut LoadedVariant, table_rows: u64) -> Result<()> {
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
    Err(match &loaded.database.set_up.place {
        Some(place) => error.at(place),
        None => error,
    })
}
