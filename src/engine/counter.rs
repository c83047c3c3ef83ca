//! Exact counts of what a build does, per thread.
//!
//! Where a toggle skips a counted event it counts the skip instead. So each variant makes the same
//! number of increments, and none gets credit for a counter that it avoids.

use std::cell::Cell;
use std::collections::BTreeMap;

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
    ProcinfoReuses "procinfo_reuses"
    MemsetCalls "memset_calls"
    InlineClears "inline_clears"
    AllocationsWritingFlag "allocations_writing_flag"
    AllocationsSparingFlag "allocations_sparing_flag"
    AllocationsAvoided "allocations_avoided"
    Frees "frees"
    FreesAvoided "frees_avoided"
    ResetsByAllocator "resets_by_allocator"
    ResetsByFlag "resets_by_flag"
    ResetsAvoided "resets_avoided"
    BufferReads "buffer_reads"
    Picksplits "picksplits"
    MoveLeafs "move_leafs"
    AddNodes "add_nodes"
    SplitTuples "split_tuples"
    RandomDraws "random_draws"
    RowsCounted "rows_counted"
    TidComparisons "tid_comparisons"
    TidSortBytes "tid_sort_bytes"
    ValidationInserts "validation_inserts"
}

/// The counters of which more is worse. The others count what was saved, or describe the rows.
pub const COSTS: &[&str] = &[
    "choose_calls",
    "procinfo_lookups",
    "memset_calls",
    "allocations",
    "frees",
    "resets",
    "resets_by_allocator",
    "buffer_reads",
    "picksplits",
    "tid_comparisons",
    "tid_sort_bytes",
];

thread_local! {
    static COUNTS: [Cell<u64>; NAMES.len()] = const { [const { Cell::new(0) }; NAMES.len()] };
}

#[inline(always)]
pub fn count(counter: Counter) {
    add(counter, 1);
}

#[inline(always)]
pub fn add(counter: Counter, amount: u64) {
    COUNTS.with(|counts| counts[counter as usize].update(|count| count + amount));
}

/// This thread's counts since the last call.
pub fn take() -> Counts {
    COUNTS.with(|counts| Counts(counts.each_ref().map(Cell::take)))
}

#[derive(Debug, Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Counts([u64; NAMES.len()]);

impl Counts {
    pub fn of(&self, counter: Counter) -> u64 {
        self.0[counter as usize]
    }

    pub fn absorb(&mut self, other: &Counts) {
        self.0
            .iter_mut()
            .zip(other.0)
            .for_each(|(count, more)| *count += more);
    }

    /// The totals that every run reports, and whatever else happened at all.
    pub fn by_name(&self) -> BTreeMap<String, u64> {
        let always = [
            Counter::ChooseCalls,
            Counter::ProcinfoLookups,
            Counter::MemsetCalls,
            Counter::Frees,
        ];
        let always = always.map(|counter| (NAMES[counter as usize], self.of(counter)));
        let totals = [
            (
                "allocations",
                self.of(Counter::AllocationsWritingFlag) + self.of(Counter::AllocationsSparingFlag),
            ),
            (
                "resets",
                self.of(Counter::ResetsByAllocator) + self.of(Counter::ResetsByFlag),
            ),
        ];
        let others = NAMES
            .iter()
            .copied()
            .zip(self.0)
            .filter(|(_, count)| *count > 0);
        others
            .chain(always)
            .chain(totals)
            .map(|(name, count)| (name.to_string(), count))
            .collect()
    }
}
