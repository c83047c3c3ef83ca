//! CREATE INDEX CONCURRENTLY for a btree on one int4 column: a sorted build, then validation.
//!
//! The tree has as many pages as a server's has for distinct keys. Its bytes are our own.

mod tree;
mod validate;

pub use tree::{Entry, Tree};

use super::heap::{HeapScan, Snapshot, heap_getnext};
use super::layout::{COPIES, copies};
use super::memory::{MemoryContext, Pbox};
use super::page::Page;
use super::sort::pg_qsort;
use super::toggle::Toggles;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// All that a plain CREATE INDEX does.
    Build,
    TidCollect,
    TidSort,
    Merge,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Phase::Build => "build",
            Phase::TidCollect => "tid-collect",
            Phase::TidSort => "tid-sort",
            Phase::Merge => "merge",
        }
    }
}

/// Is told of each phase as it ends.
pub type OnPhase<'a> = &'a mut dyn FnMut(Phase);

pub fn build_concurrently(
    heap: &[Page],
    toggles: Toggles,
    layout: usize,
    on_phase: OnPhase,
) -> Tree {
    type Build = fn(&[Page], Toggles, OnPhase) -> Tree;
    const BUILDS: [Build; COPIES] = copies!(define_index);
    BUILDS[layout](heap, toggles, on_phase)
}

#[inline(never)]
fn define_index<const L: usize>(heap: &[Page], toggles: Toggles, on_phase: OnPhase) -> Tree {
    let mut tree = btbuild::<L>(heap, toggles);
    on_phase(Phase::Build);
    validate::validate_index::<L>(&mut tree, heap, toggles, on_phase);
    tree
}

/// A slot of the sort: the key beside a pointer to the whole tuple, which breaks ties.
struct SortTuple<'c> {
    key: i64,
    tuple: Pbox<'c, Entry>,
    _flags: u64,
}

#[inline(never)]
fn btbuild<const L: usize>(heap: &[Page], toggles: Toggles) -> Tree {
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
    tree::bt_load(&slots)
}
