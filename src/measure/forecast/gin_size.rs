//! The size of a GIN index, which does not follow its rows.
//!
//! A key's list of rows lies beside it on a half-full page until it is too long, and then moves to
//! full pages of its own. The room that it leaves is not given back.

use super::gin_keys::{Keys, LIST_HEAD, MEMORY_A_KEY, MEMORY_A_LIST_BYTE};
use crate::measure::stats::{PAGE_BYTES, TableStats};
use crate::record::forecast::Estimate;

const PAGE: f64 = PAGE_BYTES as f64;
const LONGEST_ENTRY: f64 = 2712.0;
const POINTER: f64 = 4.0;
const LIST_BYTES_A_PAGE: f64 = 8050.0;
/// Entry pages split in halves. Keys that arrive in one sorted pass never fill them again.
const FILL_AFTER_ONE_PASS: f64 = 0.5;
const FILL_AFTER_MANY: f64 = 0.63;
const DOUBT: f64 = 1.25;

/// How often the build fills its memory and adds to the lists. Workers hand each list over whole.
fn passes(all: &[Keys], stats: &TableStats) -> f64 {
    if stats.planned_workers() > 0 {
        return 1.0;
    }
    let memory = |keys: &Keys| keys.count * (MEMORY_A_KEY + MEMORY_A_LIST_BYTE * keys.list_bytes);
    (all.iter().map(memory).sum::<f64>() / stats.memory_bytes as f64)
        .ceil()
        .max(1.0)
}

pub fn bytes(all: &[Keys], stats: &TableStats) -> Estimate {
    let passes = passes(all, stats);
    let fill = FILL_AFTER_MANY - (FILL_AFTER_MANY - FILL_AFTER_ONE_PASS) / passes;
    let mut pages = 2.0;
    for keys in all {
        let room = LONGEST_ENTRY - keys.key_bytes - LIST_HEAD;
        let mut beside_key = keys.list_bytes + LIST_HEAD;
        if keys.list_bytes > room {
            let added_in_a_pass = keys.list_bytes / passes;
            beside_key = (room / added_in_a_pass).floor() * added_in_a_pass;
            let leaves = (keys.list_bytes / LIST_BYTES_A_PAGE).ceil();
            let root = if leaves > 1.0 { 1.0 } else { 0.0 };
            pages += keys.count * (leaves + root);
        }
        pages += keys.count * (POINTER + keys.key_bytes + beside_key) / (fill * PAGE);
    }
    Estimate::within(pages * PAGE, DOUBT)
}
