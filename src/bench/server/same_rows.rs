//! Makes sure that all variants build on the same rows.

use std::collections::BTreeSet;

use super::loaded::LoadedVariant;
use super::undo::undo_build;
use crate::error::{Result, bad_input};
use crate::postgres::catalog::Fingerprint;
use crate::postgres::row_file::RowFile;

/// The tables that hold the indexed rows: for a partitioned table, its partitions.
pub fn indexed_tables(loaded: &LoadedVariant) -> Vec<String> {
    let with_rows = loaded.indexes.iter().filter(|index| index.file.is_some());
    let tables: BTreeSet<&String> = with_rows.map(|index| &index.table).collect();
    if tables.is_empty() {
        // The one workload that builds nothing scans this table.
        return vec!["t".into()];
    }
    tables.into_iter().cloned().collect()
}

/// Finds what the last build made, and the rows that it covers.
pub fn find_built(loaded: &mut LoadedVariant, must_build: bool) -> Result<Fingerprint> {
    loaded.indexes = loaded
        .database
        .with_session(|session, database| database.built_indexes(session))?;
    if must_build && loaded.indexes.iter().all(|index| index.file.is_none()) {
        return Err(bad_input!(
            "the measured statement built no index; with IF NOT EXISTS, one of that name may \
             exist already, and a partitioned table needs partitions and no ONLY"
        ));
    }
    let tables = indexed_tables(loaded);
    loaded.database.with_session(|session, _| {
        let mut all = Fingerprint::default();
        for table in tables {
            all = all.plus(Fingerprint::of(session, &format!("ONLY {table}"))?);
        }
        Ok(all)
    })
}

/// Replaces this variant's rows, which set-up made with `random()` or the like.
pub fn take_rows_from(loaded: &mut LoadedVariant, other: &mut LoadedVariant) -> Result<()> {
    let tables = indexed_tables(other)
        .into_iter()
        .zip(indexed_tables(loaded));
    loaded.database.with_session(|receiver, database| {
        undo_build(receiver, database)?;
        for (source, target) in tables {
            receiver.execute(&format!("TRUNCATE ONLY {target}"))?;
            let rows = RowFile::written_by(|file| {
                let sql = format!("SET LOCAL extra_float_digits = 3; COPY {source} TO STDOUT");
                other
                    .database
                    .with_session(|sender, _| sender.copy_out(&sql, file))
            })?;
            rows.load(receiver, &format!("COPY {target} FROM STDIN"))?;
        }
        Ok(())
    })
}
