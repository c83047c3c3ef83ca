//! The whole statement, and its first part: the sorted build.

use super::phase::{BuildStage, OnPhase};
use super::tree::{Btree, Entry, SortTuple, bt_load};
use super::validate;
use crate::engine::heap::{HeapScan, Snapshot, heap_getnext};
use crate::engine::layout::{COPIES, copies};
use crate::engine::memory::{MemoryContext, Pbox};
use crate::engine::page::Page;
use crate::engine::sort::pg_qsort;
use crate::engine::toggle::Toggles;

pub fn build_concurrently(
    heap: &[Page],
    toggles: Toggles,
    layout: usize,
    on_phase: OnPhase,
) -> Btree {
    type BuildFn = fn(&[Page], Toggles, OnPhase) -> Btree;
    const BUILDS: [BuildFn; COPIES] = copies!(define_index);
    BUILDS[layout](heap, toggles, on_phase)
}

#[inline(never)]
fn define_index<const L: usize>(heap: &[Page], toggles: Toggles, on_phase: OnPhase) -> Btree {
    let mut tree = btbuild::<L>(heap, toggles);
    on_phase(BuildStage::Build);
    validate::validate_index::<L>(&mut tree, heap, toggles, on_phase);
    tree
}

#[inline(never)]
fn btbuild<const L: usize>(heap: &[Page], toggles: Toggles) -> Btree {
    let context = MemoryContext::new::<L>(toggles);
    let (mut scan, mut slots) = (HeapScan::new(heap, Snapshot::Early), Vec::new());
    while let Some(entry) = heap_getnext::<L>(&mut scan).map(Entry::of) {
        slots.push(SortTuple {
            key: entry.key,
            tuple: Pbox::new(&context, entry),
            _flags: 0,
        });
    }
    let comparator = std::hint::black_box(validate::btint8fastcmp::<L> as validate::Comparator);
    pg_qsort(&mut slots, &|a, b| {
        comparator(&a.key, &b.key).then_with(|| a.tuple.row.cmp(&b.tuple.row))
    });
    bt_load(&slots)
}
