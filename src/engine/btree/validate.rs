//! The validation pass: collect the index's TIDs, sort them, and insert the heap rows that are
//! missing.

use std::cmp::Ordering;
use std::hint::black_box;

use super::phase::BuildStage;
use super::steps::Pacer;
use super::tree::{Btree, Entry};
use crate::engine::calls::{count_call, count_call_in};
use crate::engine::counter::{Counter, add, count};
use crate::engine::fmgr::{CallInfo, FmgrInfo, invoke};
use crate::engine::heap::{HeapScan, Snapshot, heap_getnext};
use crate::engine::layout::scatter;
use crate::engine::memory::{MemoryContext, Pbox};
use crate::engine::page::Page;
use crate::engine::tid::Tid;
use crate::engine::toggle::{Toggle, Toggles};

/// A 6-byte value's chunk and header.
const COPY_SIZE: usize = 24;

/// A slot of the sort, 24 bytes whatever the datum is.
struct SortDatum<D> {
    datum: D,
    _tuple_and_flags: [u64; 2],
}

pub(super) type Comparator = fn(&i64, &i64) -> Ordering;
type TidBytes = [u8; 6];
type TidFn = fn(&mut CallInfo<&TidBytes, &TidBytes>) -> i64;

pub(super) async fn validate_index<const L: usize>(
    tree: &mut Btree,
    heap: &[Page],
    toggles: Toggles,
    pacer: &Pacer,
) {
    pacer.begin(BuildStage::TidCollect).await;
    // Sorting integers by value, not copies of TIDs through the function manager, is the `tid-int8`
    // toggle.
    if toggles.has(Toggle::TidInt8) {
        let comparator = black_box(btint8fastcmp::<L> as Comparator);
        let encode = |tid: Tid| {
            count(Counter::AllocationsAvoided);
            tid.to_int8()
        };
        let decode = |encoded: i64| {
            count(Counter::FreesAvoided);
            Tid::from_int8(encoded)
        };
        let sorted = collect_and_sort::<L, _>(tree, encode, comparator, 0, pacer).await;
        validate_index_heapscan::<L>(
            tree,
            heap,
            sorted.into_iter().map(|slot| decode(slot.datum)),
        );
    } else {
        let context = MemoryContext::new::<L>(toggles);
        let info = black_box(FmgrInfo {
            function: bttidcmp::<L> as TidFn,
            extra: (),
        });
        let shim = black_box(
            comparison_shim::<L> as fn(&FmgrInfo<TidFn>, &TidBytes, &TidBytes) -> Ordering,
        );
        let copy = |tid: Tid| Pbox::new(&context, tid.to_bytes());
        let sorted =
            collect_and_sort::<L, _>(tree, copy, |a, b| shim(&info, a, b), COPY_SIZE, pacer).await;
        let read_and_free = |copy: Pbox<TidBytes>| {
            let tid = Tid::from_bytes(*copy);
            copy.pfree::<L>();
            tid
        };
        validate_index_heapscan::<L>(
            tree,
            heap,
            sorted.into_iter().map(|slot| read_and_free(slot.datum)),
        );
    }
}

async fn collect_and_sort<const L: usize, D>(
    tree: &Btree,
    to_datum: impl Fn(Tid) -> D,
    compare: impl Fn(&D, &D) -> Ordering,
    bytes_by_reference: usize,
    pacer: &Pacer,
) -> Vec<SortDatum<D>> {
    let mut slots = btvacuumscan(tree, to_datum);
    add(
        Counter::TidSortBytes,
        (slots.len() * (size_of::<SortDatum<D>>() + bytes_by_reference)) as u64,
    );
    pacer.begin(BuildStage::TidSort).await;
    let counted = |a: &SortDatum<D>, b: &SortDatum<D>| {
        count(Counter::TidComparisons);
        compare(&a.datum, &b.datum)
    };
    pacer.sort(&mut slots, &counted).await;
    pacer.begin(BuildStage::Merge).await;
    slots
}

#[inline(never)]
fn btvacuumscan<D>(tree: &Btree, to_datum: impl Fn(Tid) -> D) -> Vec<SortDatum<D>> {
    count_call();
    let mut slots = Vec::new();
    // Driven from inside, the iterator over pages and their entries compiles to two plain loops.
    tree.entries().for_each(|entry| {
        slots.push(SortDatum {
            datum: to_datum(entry.row),
            _tuple_and_flags: [0; 2],
        })
    });
    slots
}

#[inline(never)]
fn validate_index_heapscan<const L: usize>(
    tree: &mut Btree,
    heap: &[Page],
    indexed: impl Iterator<Item = Tid>,
) {
    count_call_in::<L>();
    let mut indexed = indexed.peekable();
    let mut scan = HeapScan::new(heap, Snapshot::Late);
    while let Some(tuple) = heap_getnext::<L>(&mut scan) {
        while indexed.next_if(|tid| *tid < tuple.tid).is_some() {}
        if indexed.peek() != Some(&tuple.tid) {
            count(Counter::ValidationInserts);
            tree.insert(Entry::of(tuple));
        }
    }
}

#[inline(never)]
fn comparison_shim<const L: usize>(info: &FmgrInfo<TidFn>, a: &TidBytes, b: &TidBytes) -> Ordering {
    scatter!(L);
    invoke(&info.function, &info.extra, (a, b)).cmp(&0)
}

#[inline(never)]
fn bttidcmp<const L: usize>(call: &mut CallInfo<&TidBytes, &TidBytes>) -> i64 {
    scatter!(L);
    item_pointer_compare::<L>(call.args.0, call.args.1) as i64
}

#[inline(never)]
fn item_pointer_compare<const L: usize>(a: &TidBytes, b: &TidBytes) -> Ordering {
    scatter!(L);
    Tid::from_bytes(*a).cmp(&Tid::from_bytes(*b))
}

#[inline(never)]
pub(super) fn btint8fastcmp<const L: usize>(a: &i64, b: &i64) -> Ordering {
    scatter!(L);
    a.cmp(b)
}
