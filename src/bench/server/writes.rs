//! `--writes`: runs the user's statements on a copy of the database, so that every round starts
//! from the same state. A rollback would leave dead rows and a grown index behind.

use std::time::{Duration, Instant};

use super::loaded::LoadedVariant;
use super::script_run::run_statement;
use super::undo::undo_build;
use crate::error::{Result, failure};
use crate::measure::{Timing, WriteCost};
use crate::postgres::activity::wal_position;
use crate::postgres::connect::Session;
use crate::postgres::indexes;
use crate::record::Warning;
use crate::workload::writes::WriteSet;

const COPY: &str = "spgbench_writes";
/// Writes that find their rows through the index may take hours without it.
const LONGEST_WITHOUT_INDEX: f64 = 3.0;
const SHORTEST_LIMIT: Duration = Duration::from_secs(1);

/// Adds the cost of the writes to the timing of the build that has just ended.
pub fn time_writes(
    loaded: &mut LoadedVariant,
    writes: &WriteSet,
    timing: &mut Timing,
) -> Result<()> {
    let with_index = in_copy(loaded, |session| {
        run_writes(loaded, session, writes, Duration::MAX)
    })?;
    let Some(with_index) = with_index else {
        let file = writes.file.clone();
        loaded
            .facts
            .remarks
            .warnings
            .push(Warning::WritesChangeNothing { file });
        return Ok(());
    };
    timing.writes = Some(with_index);
    if !loaded.writes_without_index {
        return Ok(());
    }
    let limit = Duration::from_secs_f64(LONGEST_WITHOUT_INDEX * with_index.seconds);
    let limit = limit.max(SHORTEST_LIMIT);
    let without = in_copy(loaded, |session| {
        undo_build(session, &loaded.database)?;
        session.execute(&format!("SET statement_timeout = {}", limit.as_millis()))?;
        run_writes(loaded, session, writes, limit)
    });
    match without {
        Ok(cost) => timing.writes_without_index = cost,
        Err(error) if error.ends_run() => return Err(error),
        Err(error) => {
            loaded.writes_without_index = false;
            loaded.facts.remarks.notes.push(format!(
                "the writes seem to need the index, so they are not timed without it: {error}"
            ));
        }
    }
    Ok(())
}

fn in_copy<T>(loaded: &LoadedVariant, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
    // Nobody may be connected to a database while it is copied.
    let mut outside = loaded.database.connect_to("template1")?;
    // As in older versions, the copy then starts at a checkpoint, and with cold buffers.
    let strategy = if outside.version >= 150_000 {
        "STRATEGY FILE_COPY"
    } else {
        ""
    };
    outside.execute(&format!(
        "CREATE DATABASE {COPY} TEMPLATE postgres {strategy}"
    ))?;
    let session = loaded.database.session_in(COPY);
    let result = session.and_then(|mut session| work(&mut session));
    let dropped = outside.execute(&format!("DROP DATABASE {COPY}"));
    result.and_then(|value| dropped.map(|()| value))
}

/// `None` if they changed nothing.
fn run_writes(
    loaded: &LoadedVariant,
    session: &mut Session,
    writes: &WriteSet,
    limit: Duration,
) -> Result<Option<WriteCost>> {
    session.execute("SELECT setseed(0)")?;
    let bytes_before = index_bytes(loaded, session)?;
    let transaction_before = next_transaction(session)?;
    let wal_before = wal_position(session)?;
    let started = Instant::now();
    for statement in &writes.statements {
        let result = run_statement(session, statement);
        result.map_err(|error| error.at(writes.place(statement)))?;
        if started.elapsed() > limit {
            return Err(failure!("they take far longer"));
        }
    }
    if session.in_transaction() {
        session.execute("COMMIT")?;
    }
    let seconds = started.elapsed().as_secs_f64();
    if next_transaction(session)? == transaction_before {
        return Ok(None);
    }
    let wal = wal_position(session)?.zip(wal_before);
    let bytes_after = index_bytes(loaded, session)?;
    Ok(Some(WriteCost {
        seconds,
        wal_bytes: wal.map(|(now, then)| now.saturating_sub(then)),
        growth_bytes: bytes_after.saturating_sub(bytes_before),
        bytes_after,
    }))
}

fn index_bytes(loaded: &LoadedVariant, session: &mut Session) -> Result<u64> {
    let mut all = indexes::list(session)?;
    all.retain(|index| loaded.indexes.iter().any(|built| built.name == index.name));
    Ok(all.iter().map(|index| index.bytes).sum())
}

/// Only a transaction that writes takes a number.
fn next_transaction(session: &mut Session) -> Result<u64> {
    session.row("SELECT txid_snapshot_xmax(txid_current_snapshot())")
}
