//! Makes sure that all variants build on the same rows.

use std::collections::BTreeSet;

use super::contender::Contender;
use super::undo::undo_build;
use crate::error::{Result, bad_input};
use crate::postgres::catalog::Fingerprint;

impl Contender {
    /// The tables that hold the indexed rows: for a partitioned table, its partitions.
    fn indexed_tables(&self) -> Vec<String> {
        let with_rows = self.indexes.iter().filter(|index| index.file.is_some());
        let tables: BTreeSet<&String> = with_rows.map(|index| &index.table).collect();
        if tables.is_empty() {
            // The one workload that builds nothing scans this table.
            return vec!["t".into()];
        }
        tables.into_iter().cloned().collect()
    }

    /// Finds what the last build made, and the rows that it covers.
    pub fn find_built(&mut self, must_build: bool) -> Result<Fingerprint> {
        self.indexes = self
            .workspace
            .with_session(|session, workspace| workspace.built_indexes(session))?;
        if must_build && self.indexes.iter().all(|index| index.file.is_none()) {
            return Err(bad_input!(
                "the measured statement built no index; with IF NOT EXISTS, one of that name may \
                 exist already, and a partitioned table needs partitions and no ONLY"
            ));
        }
        let tables = self.indexed_tables();
        self.workspace.with_session(|session, _| {
            let mut all = Fingerprint::default();
            for table in tables {
                all = all.plus(Fingerprint::of(session, &format!("ONLY {table}"))?);
            }
            Ok(all)
        })
    }

    /// Replaces this variant's rows, which set-up made with `random()` or the like.
    pub fn take_rows_from(&mut self, other: &mut Contender) -> Result<()> {
        let tables = other
            .indexed_tables()
            .into_iter()
            .zip(self.indexed_tables());
        self.workspace.with_session(|receiver, workspace| {
            undo_build(receiver, workspace)?;
            for (source, target) in tables {
                receiver.execute(&format!("TRUNCATE ONLY {target}"))?;
                other.workspace.with_session(|sender, _| {
                    sender.in_one_transaction(|sender| {
                        sender.execute("SET LOCAL extra_float_digits = 3")?;
                        let receiving = format!("COPY {target} FROM STDIN");
                        sender.copy_to(&format!("COPY {source} TO STDOUT"), receiver, &receiving)
                    })
                })?;
            }
            Ok(())
        })
    }
}
