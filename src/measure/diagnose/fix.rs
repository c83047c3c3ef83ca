//! The changes that can be tried on a build.

use super::input::set_memory;
use crate::error::Result;
use crate::measure::outcome::Remarks;
use crate::measure::stats::{TableStats, is_safe_for_parallel_hnsw};
use crate::record::TriedFix;
use crate::units;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fix {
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

impl Fix {
    /// Whether a build with it could bring the server down, should that build get workers.
    pub fn may_crash(&self, stats: &TableStats) -> bool {
        let memory_bytes = self.memory_bytes().unwrap_or(stats.memory_bytes);
        stats.method == "hnsw" && !is_safe_for_parallel_hnsw(memory_bytes)
    }

    /// The `maintenance_work_mem` that it sets, if any.
    fn memory_bytes(&self) -> Option<u64> {
        match self {
            Fix::Memory { bytes } => Some(*bytes),
            Fix::Workers { changes, .. } => changes.iter().find_map(|change| match change {
                WorkerChange::Memory { bytes } => Some(*bytes),
                _ => None,
            }),
            _ => None,
        }
    }

    /// A trial only explains the result, so its failure becomes a note, unless it is the machine's.
    pub fn unless_failed(
        &self,
        result: Result<Option<TriedFix>>,
        remarks: &mut Remarks,
    ) -> Result<Option<TriedFix>> {
        match result {
            Err(error) if !error.ends_run() => {
                remarks
                    .notes
                    .push(format!("{self} could not be tried: {error}"));
                Ok(None)
            }
            result => result,
        }
    }
}

impl std::fmt::Display for Fix {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Fix::Memory { bytes } => {
                write!(out, "a build with {} of memory", units::bytes(*bytes))
            }
            Fix::Workers { count, .. } => {
                write!(out, "a build with {}", units::plural(*count, "worker"))
            }
            Fix::ShuffledRows => out.write_str("a build of the same rows shuffled"),
            Fix::StoredKeys => out.write_str("a build on stored keys"),
            Fix::CCollation => out.write_str("a build in the C collation"),
            Fix::Btree => out.write_str("a btree on the same keys"),
        }
    }
}
