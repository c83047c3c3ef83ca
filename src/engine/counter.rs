//! Exact counts of what a build does, per thread.
//!
//! Where a toggle skips a counted event it counts the skip instead. So each variant makes the same
//! number of increments, and none gets credit for a counter that it avoids.

use std::cell::Cell;

#[derive(Debug, Clone, Copy)]
pub enum Counter {
    ChooseCalls,
    ProcinfoLookups,
    ProcinfoReuses,
    MemsetCalls,
    InlineClears,
    AllocationsWritingFlag,
    AllocationsSparingFlag,
    AllocationsAvoided,
    Frees,
    FreesAvoided,
    ResetsByAllocator,
    ResetsByFlag,
    ResetsAvoided,
    BufferReads,
    Picksplits,
    MoveLeafs,
    AddNodes,
    SplitTuples,
    RandomDraws,
    RowsCounted,
    TidComparisons,
    TidSortBytes,
    /// The last one, which `COUNTERS` relies on.
    ValidationInserts,
}

const COUNTERS: usize = Counter::ValidationInserts as usize + 1;

thread_local! {
    static COUNTS: [Cell<u64>; COUNTERS] = const { [const { Cell::new(0) }; COUNTERS] };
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
pub struct Counts([u64; COUNTERS]);

impl Counts {
    pub fn of(&self, counter: Counter) -> u64 {
        self.0[counter as usize]
    }

    pub fn absorb(&mut self, other: &Counts) {
        for (count, more) in self.0.iter_mut().zip(other.0) {
            *count += more;
        }
    }
}
