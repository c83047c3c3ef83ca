//! Looks at a variant's build for a diagnosis, and tries a fix in a transaction that is rolled back.

use std::time::Instant;

use super::loaded::LoadedVariant;
use super::undo::undo_build;
use crate::bench::stats::{Access, covered_rows, stats};
use crate::error::Result;
use crate::measure::{Fix, TableStats};
use crate::os::disk::free_shared_memory;
use crate::os::machine::require_memory;
use crate::os::process::Process;
use crate::postgres::connect::Session;
use crate::postgres::indexes::{self, IndexInfo};
use crate::postgres::queries::QUERY_CANCELED;
use crate::postgres::table_tree::set_parallel_workers;
use crate::record::TriedFix;
use crate::workload::sql::{CreateIndex, IndexKey, Statement};

/// Noise can pass for a gain in so short a build, so both sides are then built again.
const SHORT_SECONDS: f64 = 0.5;

struct Attempt {
    seconds: f64,
    /// It was ended for being plainly slower.
    unfinished: bool,
    /// Whether much time in the queue for a core is left out of `seconds`.
    has_queued: bool,
    index_bytes: u64,
    heap_pages_read: Option<u64>,
}

/// The measured statement if it is a `CREATE INDEX`, and otherwise that of what it has built.
pub fn index_definition(loaded: &LoadedVariant) -> Option<Statement> {
    let statement = Statement::of_text(&loaded.database.set_up.statement);
    if statement.as_create_index().is_some() {
        return Some(statement);
    }
    let whole = loaded.indexes.iter().find(|index| !index.is_partition);
    Some(Statement::of_text(
        &whole.or(loaded.indexes.first())?.definition,
    ))
}

/// `None` if the index is not known yet.
pub fn table_stats(loaded: &mut LoadedVariant) -> Result<Option<TableStats>> {
    let definition = index_definition(loaded);
    let Some(index) = definition.as_ref().and_then(Statement::as_create_index) else {
        return Ok(None);
    };
    loaded.database.with_session(|session, database| {
        let mut found = stats(session, &index, Access::Rows)?;
        found.live_index.clone_from(&database.set_up.live_index);
        found.free_shared_memory = free_shared_memory().filter(|_| database.is_temporary());
        Ok(Some(found))
    })
}

/// Before the warm-up build, so that one that never ends is diagnosed too, and again after it.
pub fn note_table_stats(loaded: &mut LoadedVariant) -> Result<()> {
    // What several builds use together says nothing about any one of them.
    if loaded.facts.stats.is_some() || loaded.database.set_up.steps.len() > 1 {
        return Ok(());
    }
    match table_stats(loaded) {
        Ok(found) => loaded.facts.stats = found,
        Err(error) if error.sqlstate().is_none() => return Err(error),
        // The build's own error will say more.
        Err(_) if loaded.indexes.is_empty() => {}
        Err(error) => {
            let note = format!(
                "the build of {} could not be diagnosed: {error}",
                loaded.name
            );
            loaded.facts.remarks.notes.push(note);
        }
    }
    Ok(())
}

/// Without the fix, the measured statement takes `seconds`.
pub fn try_fix(loaded: &mut LoadedVariant, fix: &Fix, seconds: f64) -> Result<Option<TriedFix>> {
    let definition = index_definition(loaded);
    let Some(index) = definition.as_ref().and_then(Statement::as_create_index) else {
        return Ok(None);
    };
    // A running server gets no experiment that the user did not ask for.
    if !loaded.database.is_temporary() {
        return Ok(None);
    }
    // A forecast changes the settings from one sample to the next, and keeps no statistics.
    let stats = match loaded.facts.stats.clone() {
        Some(known) => Some(known),
        None => table_stats(loaded)?,
    };
    let index_bytes = loaded.indexes.iter().map(|index| index.bytes).sum();
    let measured = Statement::of_text(&loaded.database.set_up.statement);
    let Some(stats) = stats.filter(|stats| !fix.may_crash(stats)) else {
        return Ok(None);
    };
    let mut attempt = |fix| attempt(loaded, &index, &stats, fix, seconds);
    let Some(fixed) = attempt(Some(fix))? else {
        return Ok(None);
    };
    let mut tried = TriedFix {
        seconds_before: seconds,
        seconds: fixed.seconds,
        unfinished: fixed.unfinished,
        index_bytes_before: Some(index_bytes),
        index_bytes: Some(fixed.index_bytes).filter(|_| !fixed.unfinished),
        heap_pages_read: fixed.heap_pages_read,
    };
    let does_more = measured
        .as_create_index()
        .is_none_or(|index| index.is_concurrent);
    let seems_to_gain = tried.speedup() >= TriedFix::CLEAR_SPEEDUP;
    let is_doubtful = seems_to_gain && seconds < SHORT_SECONDS;
    // The measured builds had the same queue in their time.
    let is_flattered = seems_to_gain && fixed.has_queued;
    if (does_more || is_doubtful || is_flattered)
        && let Some(plain) = attempt(None)?
    {
        tried.seconds_before = seconds.min(plain.seconds);
        tried.index_bytes_before = Some(plain.index_bytes);
    }
    if is_doubtful && let Some(again) = attempt(Some(fix))? {
        tried.seconds = tried.seconds.min(again.seconds);
    }
    Ok(Some(tried))
}

/// `None` if the fix does not apply to this index.
fn attempt(
    loaded: &mut LoadedVariant,
    index: &CreateIndex,
    stats: &TableStats,
    fix: Option<&Fix>,
    usual_seconds: f64,
) -> Result<Option<Attempt>> {
    let workers = (stats.parallelism.as_ref()).map(|_| stats.planned_workers());
    let is_logged = loaded.indexes.iter().all(|index| index.is_permanent);
    loaded.database.with_session(|session, database| {
        session.rolled_back(|session| {
            undo_build(session, database)?;
            let copy = TrialTable::new(is_logged, workers);
            let Some(statement) = prepare(session, index, stats, fix, &copy)? else {
                return Ok(None);
            };
            let limit = fix.and_then(|fix| time_limit(fix, usual_seconds));
            let before = indexes::list(session)?;
            if let Some(limit) = limit {
                let limit = (1e3 * limit).min(f64::from(i32::MAX)) as u64;
                session.execute(&format!("SET LOCAL statement_timeout = {limit}"))?;
            }
            let backend = Process(session.pid);
            let queued = || backend.scheduling().map_or(0.0, |time| time.queued);
            let (started, queued_before) = (Instant::now(), queued());
            let result = session.execute(&statement);
            let wall = started.elapsed().as_secs_f64();
            let mut seconds = wall;
            // A busy machine's queue for a core would pass for a gain or a loss. Workers that lack
            // cores gain nothing, so there it counts.
            let has_workers = workers > Some(0) || matches!(fix, Some(Fix::Workers { .. }));
            if !has_workers {
                seconds -= queued() - queued_before;
            }
            match result {
                Err(error) if limit.is_some() && error.sqlstate() == Some(QUERY_CANCELED) => {
                    return Ok(Some(Attempt {
                        seconds,
                        unfinished: true,
                        has_queued: false,
                        index_bytes: 0,
                        heap_pages_read: None,
                    }));
                }
                built => built?,
            }
            let mut built: Vec<IndexInfo> = indexes::list(session)?;
            built.retain(|index| before.iter().all(|old| old.name != index.name));
            let mut heap_pages_read = None;
            if fix == Some(&Fix::Btree) && index.method != "hash" {
                heap_pages_read = loaded.queries.heap_pages_read(session, &built)?;
            }
            Ok(Some(Attempt {
                seconds,
                unfinished: false,
                has_queued: wall > TriedFix::CLEAR_SPEEDUP.sqrt() * seconds,
                index_bytes: built.iter().map(|index| index.bytes).sum(),
                heap_pages_read,
            }))
        })
    })
}

/// The seconds after which a fix that can make a build far slower has plainly failed.
fn time_limit(fix: &Fix, usual_seconds: f64) -> Option<f64> {
    match fix {
        Fix::ShuffledRows => Some(usual_seconds.max(1.0)),
        Fix::Workers { .. } => Some(3.0 * usual_seconds.max(1.0)),
        _ => None,
    }
}

/// A changed copy of the table.
struct TrialTable {
    name: String,
    persistence: &'static str,
    /// The workers of the measured build. With more, they would pass for the fix's gain.
    workers: Option<u32>,
}

impl TrialTable {
    fn new(is_logged: bool, workers: Option<u32>) -> TrialTable {
        TrialTable {
            name: "spgbench_trial".into(),
            persistence: if is_logged { "" } else { "UNLOGGED" },
            workers,
        }
    }

    fn create(&self, session: &mut Session, query: &str) -> Result<()> {
        let TrialTable {
            name,
            persistence,
            workers,
        } = self;
        session.execute(&format!("CREATE {persistence} TABLE {name} AS {query}"))?;
        match workers {
            Some(workers) => set_parallel_workers(session, name, *workers),
            None => Ok(()),
        }
    }
}

/// Sets the fix up, and returns the statement to time.
fn prepare(
    session: &mut Session,
    index: &CreateIndex,
    stats: &TableStats,
    fix: Option<&Fix>,
    copy: &TrialTable,
) -> Result<Option<String>> {
    let table = index.table.trim();
    let keys = index.keys();
    let same_keys: Vec<String> = keys.iter().map(IndexKey::to_string).collect();
    match fix {
        None => {}
        Some(Fix::Memory { bytes }) => {
            require_memory(*bytes, "it", "use a larger machine")?;
            session.execute(&format!(
                "SET LOCAL maintenance_work_mem = {}",
                bytes / 1024
            ))?;
        }
        Some(Fix::Workers { count, changes }) => {
            // This is the SQL of the advice. The rollback undoes its SETs too.
            for change in changes {
                session.execute(&change.sql())?;
            }
            // A forecast's sample gets the whole table's workers by this option, which outranks
            // every setting.
            let option = stats.parallelism.as_ref().and_then(|it| it.table_option);
            if option.is_some_and(|workers| workers < *count) {
                set_parallel_workers(session, table, *count)?;
            }
        }
        Some(Fix::ShuffledRows) => {
            copy.create(session, &format!("SELECT * FROM {table} ORDER BY random()"))?;
            return Ok(Some(index.with_keys(&copy.name, &same_keys)));
        }
        Some(Fix::StoredKeys) => return store_keys(session, index, copy),
        Some(Fix::CCollation) => return in_c_collation(session, index),
        Some(Fix::Btree) => return Ok(Some(stats.btree_statement())),
    }
    Ok(Some(index.with_keys(table, &same_keys)))
}

fn store_keys(
    session: &mut Session,
    index: &CreateIndex,
    copy: &TrialTable,
) -> Result<Option<String>> {
    let mut stored = String::new();
    let mut keys = Vec::new();
    for (at, key) in index.keys().iter().enumerate() {
        if key.column.is_some() {
            keys.push(key.to_string());
        } else {
            // Rows that the index leaves out may be ones on which the expression fails.
            let covered = index.predicate().unwrap_or("true");
            stored += &format!(
                ", CASE WHEN {covered} THEN {} END AS spgbench_key_{at}",
                key.expression
            );
            keys.push(format!("spgbench_key_{at} {}", key.modifiers));
        }
    }
    if stored.is_empty() {
        return Ok(None);
    }
    copy.create(session, &format!("SELECT *{stored} FROM {}", index.table))?;
    Ok(Some(index.with_keys(&copy.name, &keys)))
}

fn in_c_collation(session: &mut Session, index: &CreateIndex) -> Result<Option<String>> {
    let mut has_text = false;
    let mut keys = Vec::new();
    for key in index.keys() {
        let collated = format!("{} COLLATE \"C\"", key.expression);
        let probe = format!(
            "SELECT {collated} FROM {} LIMIT 0",
            covered_rows(index, index.table)
        );
        match session.try_statement(|session| session.execute(&probe)) {
            Ok(()) => {
                has_text = true;
                keys.push(format!("{collated} {}", key.modifiers_but_collation));
            }
            Err(error) if error.sqlstate().is_some() => keys.push(key.to_string()),
            Err(error) => return Err(error),
        }
    }
    Ok(has_text.then(|| index.with_keys(index.table, &keys)))
}
