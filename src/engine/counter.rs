//! Exact counts of what a build does, per thread.

use std::cell::Cell;
use std::collections::BTreeMap;

use super::layout::TIMED;

macro_rules! counters {
    ($($variant:ident $name:literal)*) => {
        #[derive(Debug, Clone, Copy)]
        pub enum Counter { $($variant),* }
        const NAMES: &[&str] = &[$($name),*];
    };
}

counters! {
    ChooseCalls "choose_calls"
    ProcinfoLookups "procinfo_lookups"
    MemsetCalls "memset_calls"
    Allocations "allocations"
    Frees "frees"
    Resets "resets"
    AllocatorResets "allocator_resets"
    ResetFlagWrites "reset_flag_writes"
    DetoastCopies "detoast_copies"
    BufferReads "buffer_reads"
    Picksplits "picksplits"
    MoveLeafs "move_leafs"
    AddNodes "add_nodes"
    SplitTuples "split_tuples"
    RandomDraws "random_draws"
    RowsCounted "rows_counted"
    TidComparisons "tid_comparisons"
    TidFmgrCalls "tid_fmgr_calls"
    TidSortBytes "tid_sort_bytes"
    ValidationInserts "validation_inserts"
}

thread_local! {
    static COUNTS: [Cell<u64>; NAMES.len()] = const { [const { Cell::new(0) }; NAMES.len()] };
}

/// Counts one event in the counting copies; compiles to nothing in the timed ones.
#[inline(always)]
pub fn count<const L: usize>(counter: Counter) {
    if L >= TIMED {
        add(counter, 1);
    }
}

/// Counts off the hot path, where every variant pays the same.
#[inline(always)]
pub fn add(counter: Counter, amount: u64) {
    COUNTS.with(|counts| counts[counter as usize].update(|count| count + amount));
}

pub fn get(counter: Counter) -> u64 {
    COUNTS.with(|counts| counts[counter as usize].get())
}

/// Every counter by name, leaving them at zero.
pub fn take() -> BTreeMap<String, u64> {
    COUNTS.with(|counts| NAMES.iter().zip(counts).map(|(name, count)| (name.to_string(), count.take())).collect())
}
