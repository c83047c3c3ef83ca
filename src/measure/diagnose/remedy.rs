//! The changes that can be tried on a build.

use super::case::set_memory;
use crate::error::Result;
use crate::measure::outcome::Remarks;
use crate::measure::survey::{Survey, is_safe_for_parallel_hnsw};
use crate::record::TriedCure;
use crate::units;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Remedy {
    /// As `maintenance_work_mem`.
    Memory {
        bytes: u64,
    },
    /// The `changes` are those that give the build this many.
    Workers {
        count: u32,
        changes: Vec<WorkerChange>,
    },
    ShuffledRows,
    /// The values of the index's expressions, computed beforehand.
    StoredKeys,
    CCollation,
    /// On the same keys.
    Btree,
}

/// One step towards more workers. The trial runs the SQL that the advice prints.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum WorkerChange {
    Pool { workers: u32 },
    AnyTableSize,
    Memory { bytes: u64 },
    TableOption { table: String, workers: u32 },
    ParallelSafe { signature: String },
}

impl WorkerChange {
    pub fn sql(&self) -> String {
        match self {
            WorkerChange::Pool { workers } => format!("SET max_parallel_workers = {workers};"),
            WorkerChange::AnyTableSize => "SET min_parallel_table_scan_size = 0;".into(),
            WorkerChange::Memory { bytes } => set_memory(*bytes),
            WorkerChange::TableOption { table, workers } => {
                format!("ALTER TABLE {table} SET (parallel_workers = {workers});")
            }
            WorkerChange::ParallelSafe { signature } => {
                format!("ALTER FUNCTION {signature} PARALLEL SAFE;")
            }
        }
    }
}

impl Remedy {
    /// Whether a build with it could bring the server down, should that build get workers.
    pub fn may_crash(&self, survey: &Survey) -> bool {
        let memory_bytes = self.memory_bytes().unwrap_or(survey.memory_bytes);
        survey.method == "hnsw" && !is_safe_for_parallel_hnsw(memory_bytes)
    }

    /// The `maintenance_work_mem` that it sets, if any.
    fn memory_bytes(&self) -> Option<u64> {
        match self {
            Remedy::Memory { bytes } => Some(*bytes),
            Remedy::Workers { changes, .. } => changes.iter().find_map(|change| match change {
                WorkerChange::Memory { bytes } => Some(*bytes),
                _ => None,
            }),
            _ => None,
        }
    }

    /// A trial only explains the result, so its failure becomes a note.
    pub fn unless_failed(
        &self,
        result: Result<Option<TriedCure>>,
        remarks: &mut Remarks,
    ) -> Result<Option<TriedCure>> {
        match result {
            Err(error) if !error.is_stop() => {
                remarks
                    .notes
                    .push(format!("{self} could not be tried: {error}"));
                Ok(None)
            }
            result => result,
        }
    }
}

impl std::fmt::Display for Remedy {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Remedy::Memory { bytes } => {
                write!(out, "a build with {} of memory", units::bytes(*bytes))
            }
            Remedy::Workers { count, .. } => {
                write!(out, "a build with {}", units::plural(*count, "worker"))
            }
            Remedy::ShuffledRows => out.write_str("a build of the same rows shuffled"),
            Remedy::StoredKeys => out.write_str("a build on stored keys"),
            Remedy::CCollation => out.write_str("a build in the C collation"),
            Remedy::Btree => out.write_str("a btree on the same keys"),
        }
    }
}
