//! The temporary files of a GIN build with workers.
//!
//! Each process collects lists of rows in memory, and moves them to a sort of its own whenever that
//! is full. It then joins the lists of each key, and writes them for the leader. A key is stored
//! again with each of its lists, so the files follow the number of lists more than the rows.

use super::gin_keys::{Keys, MEMORY_A_KEY, MEMORY_A_LIST_BYTE};
use crate::measure::stats::{SORT_SLOT_BYTES, TableStats};
use crate::record::forecast::Estimate;

/// What a file has with each list, besides the key as the index stores it.
const HEADER_BYTES: f64 = 20.0;
/// Keys are taken to be spread by chance, and the processes to share the rows equally.
const DOUBT: f64 = 1.4;

/// If the table is read in this many batches, each key has a list in those that hold a row of it.
fn lists(keys: &Keys, batches: f64) -> f64 {
    keys.count * batches * (1.0 - (1.0 - 1.0 / batches).powf(keys.places))
}

/// With `extra` bytes for each list.
fn written(all: &[Keys], batches: f64, extra: f64) -> f64 {
    let bytes = |keys: &Keys| {
        lists(keys, batches) * (keys.key_bytes + HEADER_BYTES + extra)
            + keys.count * keys.list_bytes
    };
    all.iter().map(bytes).sum()
}

/// How many batches of `batch_bytes` the processes collect. More batches hold more lists, which take
/// more memory, so the count is raised until it holds them.
fn batches(all: &[Keys], processes: f64, batch_bytes: f64) -> f64 {
    let needed = |batches: f64| {
        let memory = |keys: &Keys| {
            lists(keys, batches) * MEMORY_A_KEY + keys.count * keys.list_bytes * MEMORY_A_LIST_BYTE
        };
        (all.iter().map(memory).sum::<f64>() / batch_bytes).ceil()
    };
    let mut batches = processes;
    while needed(batches) > batches {
        batches = needed(batches);
    }
    batches
}

/// The most at one time. If a process's own sort needs a file, that stays while it writes for the leader.
pub fn bytes(all: &[Keys], stats: &TableStats) -> Estimate {
    let processes = f64::from(1 + stats.planned_workers());
    // Collecting gets half of the memory, and so does each sort.
    let memory = stats.memory_bytes as f64 / 2.0;
    let batches = batches(all, processes, memory / processes);
    let for_the_leader = written(all, processes, 0.0);
    // The last run for the leader is written later, and on average fills half of its memory.
    let both = written(all, batches, 0.0) + (for_the_leader - memory / 2.0).max(0.0);
    let in_memory = written(all, batches, SORT_SLOT_BYTES);
    Estimate::within(1.0, DOUBT).map(|error| match error * in_memory > memory {
        true => error * both.max(for_the_leader),
        false => error * for_the_leader,
    })
}
