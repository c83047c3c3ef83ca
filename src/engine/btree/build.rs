//! The whole statement, and its first part: the sorted build.

use super::steps::{ConcurrentBuild, Pacer, Work, not_inlined};
use super::tree::{Btree, Entry, SortTuple, bt_load};
use super::validate;
use crate::engine::heap::{HeapScan, Snapshot, heap_getnext};
use crate::engine::layout::{ALL_COPIES, copies};
use crate::engine::memory::{MemoryContext, Pbox};
use crate::engine::page::Page;
use crate::engine::toggle::Toggles;

/// Nothing is done before the first step.
pub fn build_concurrently(heap: &[Page], toggles: Toggles, layout: usize) -> ConcurrentBuild<'_> {
    type BuildFn = fn(&[Page], Toggles, Pacer) -> Work;
    const BUILDS: [BuildFn; ALL_COPIES] = copies!(define_index);
    let pacer = Pacer::new();
    ConcurrentBuild {
        work: BUILDS[layout](heap, toggles, pacer.clone()),
        pacer,
    }
}

fn define_index<const L: usize>(heap: &[Page], toggles: Toggles, pacer: Pacer) -> Work<'_> {
    Box::pin(async move {
        let mut tree = not_inlined(btbuild::<L>(heap, toggles, &pacer)).await;
        not_inlined(validate::validate_index::<L>(
            &mut tree, heap, toggles, &pacer,
        ))
        .await;
        tree
    })
}

async fn btbuild<const L: usize>(heap: &[Page], toggles: Toggles, pacer: &Pacer) -> Btree {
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
    let compare = |a: &SortTuple, b: &SortTuple| {
        comparator(&a.key, &b.key).then_with(|| a.tuple.row.cmp(&b.tuple.row))
    };
    pacer.sort(&mut slots, &compare).await;
    pacer.pause().await;
    bt_load(&slots)
}
