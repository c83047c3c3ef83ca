//! `SELECT count(*)`: a scan that allocates nothing and resets its per-tuple context for every row.

use std::hint::black_box;

use super::counter::{Counter, add, count};
use super::fmgr::{CallInfo, FmgrInfo, IntFn, function_call2_coll};
use super::heap::{HeapScan, Snapshot, heap_getnext};
use super::layout::{ALL_COPIES, copies, scatter};
use super::memory::{
    FLAG_EARLY, FLAG_INSIDE, FLAG_LATE, MemoryContext, flag_place, memory_context_reset,
};
use super::page::Page;
use super::toggle::{Toggle, Toggles};
use crate::engine::calls::count_call_in;

pub fn count_rows(heap: &[Page], toggles: Toggles, layout: usize) -> u64 {
    const PLANS: [fn(&[Page], Toggles) -> i64; ALL_COPIES] = copies!(executor_run);
    let rows = PLANS[layout](heap, toggles) as u64;
    add(Counter::RowsCounted, rows);
    rows
}

/// A row costs a few nanoseconds, which a run-time branch would rival: each variant has its own
/// loop.
#[inline(never)]
fn executor_run<const L: usize>(heap: &[Page], toggles: Toggles) -> i64 {
    count_call_in::<L>();
    let aggregate = match flag_place(toggles) {
        _ if toggles.has(Toggle::NoReset) => exec_agg::<L, false, FLAG_INSIDE>,
        FLAG_INSIDE => exec_agg::<L, true, FLAG_INSIDE>,
        FLAG_EARLY => exec_agg::<L, true, FLAG_EARLY>,
        _ => exec_agg::<L, true, FLAG_LATE>,
    };
    let transition = black_box(FmgrInfo {
        function: int8inc::<L> as IntFn,
        extra: (),
    });
    aggregate(
        &mut HeapScan::new(heap, Snapshot::Late),
        &mut MemoryContext::new::<L>(toggles),
        &transition,
    )
}

#[inline(never)]
fn exec_agg<const L: usize, const RESETS: bool, const FLAG: u8>(
    scan: &mut HeapScan,
    per_tuple: &mut MemoryContext,
    transition: &FmgrInfo<IntFn>,
) -> i64 {
    scatter!(L);
    let mut state = 0;
    while heap_getnext::<L>(scan).is_some() {
        state = function_call2_coll::<L, _, _, _, _>(transition, state, 1);
        if RESETS {
            memory_context_reset::<L, FLAG>(per_tuple);
        } else {
            count(Counter::ResetsAvoided);
        }
    }
    state
}

#[inline(never)]
fn int8inc<const L: usize>(call: &mut CallInfo<i64, i64>) -> i64 {
    scatter!(L);
    call.args.0 + call.args.1
}
