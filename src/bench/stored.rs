//! The engine's figures as the record stores them. A field of the engine can be renamed freely,
//! because only this file joins it to its key.

use std::collections::BTreeMap;

use crate::engine::counter::{Counter, Counts};
use crate::engine::spgist::shape::{RowsAtDepths, TreeFigures};
use crate::record::counters::*;
use crate::record::{DepthBand, NullsTree, Shape, WorkloadInfo, hex_digest};
use crate::workload::Dataset;

const KEYS: &[(Counter, &str)] = &[
    (Counter::ChooseCalls, CHOOSE_CALLS),
    (Counter::ProcinfoLookups, PROCINFO_LOOKUPS),
    (Counter::ProcinfoReuses, PROCINFO_REUSES),
    (Counter::MemsetCalls, MEMSET_CALLS),
    (Counter::InlineClears, INLINE_CLEARS),
    (Counter::AllocationsWritingFlag, ALLOCATIONS_WRITING_FLAG),
    (Counter::AllocationsSparingFlag, ALLOCATIONS_SPARING_FLAG),
    (Counter::AllocationsAvoided, ALLOCATIONS_AVOIDED),
    (Counter::Frees, FREES),
    (Counter::FreesAvoided, FREES_AVOIDED),
    (Counter::ResetsByAllocator, RESETS_BY_ALLOCATOR),
    (Counter::ResetsByFlag, RESETS_BY_FLAG),
    (Counter::ResetsAvoided, RESETS_AVOIDED),
    (Counter::BufferReads, BUFFER_READS),
    (Counter::Picksplits, PICKSPLITS),
    (Counter::MoveLeafs, MOVE_LEAFS),
    (Counter::AddNodes, ADD_NODES),
    (Counter::SplitTuples, SPLIT_TUPLES),
    (Counter::RandomDraws, RANDOM_DRAWS),
    (Counter::RowsCounted, ROWS_COUNTED),
    (Counter::TidComparisons, TID_COMPARISONS),
    (Counter::TidSortBytes, TID_SORT_BYTES),
    (Counter::ValidationInserts, VALIDATION_INSERTS),
];

/// Stored even when they are zero.
const ALWAYS: [&str; 4] = [CHOOSE_CALLS, PROCINFO_LOOKUPS, MEMSET_CALLS, FREES];

pub fn counters(counts: &Counts) -> BTreeMap<String, u64> {
    let mut stored = BTreeMap::new();
    for (counter, key) in KEYS {
        if counts.of(*counter) > 0 || ALWAYS.contains(key) {
            stored.insert(key.to_string(), counts.of(*counter));
        }
    }
    let allocations =
        counts.of(Counter::AllocationsWritingFlag) + counts.of(Counter::AllocationsSparingFlag);
    let resets = counts.of(Counter::ResetsByAllocator) + counts.of(Counter::ResetsByFlag);
    stored.insert(ALLOCATIONS.into(), allocations);
    stored.insert(RESETS.into(), resets);
    stored
}

pub fn shape(tree: &TreeFigures) -> Shape {
    let band = |band: &RowsAtDepths| DepthBand {
        from: band.from,
        to: band.to,
        rows: band.rows,
    };
    Shape {
        leaf_tuples: tree.leaf_tuples,
        inner_tuples: tree.inner_tuples,
        mean_depth: tree.mean_depth,
        rows_by_depth: tree.rows_by_depth.iter().map(band).collect(),
        fan_out: tree.fan_out,
        leaf_pages: tree.leaf_pages,
        inner_pages: tree.inner_pages,
        free_pages: tree.free_pages,
        leaf_fill_percent: tree.leaf_fill_percent,
        inner_fill_percent: tree.inner_fill_percent,
        all_the_same_tuples: tree.all_the_same_tuples,
        dead_tuples: tree.dead_tuples,
        redirect_tuples: tree.redirect_tuples,
        placeholder_tuples: tree.placeholder_tuples,
        nulls: NullsTree {
            leaf_tuples: tree.nulls.leaf_tuples,
            inner_tuples: tree.nulls.inner_tuples,
            depth: tree.nulls.depth,
        },
    }
}

pub fn workload_info(dataset: &Dataset) -> WorkloadInfo {
    WorkloadInfo {
        name: dataset.name.clone(),
        rows: dataset.rows.len() as u64,
        order: Some(
            dataset
                .order
                .map_or("as given", |order| order.name())
                .into(),
        ),
        seed: Some(dataset.seed),
        digest: hex_digest(dataset.rows.digest()),
        statement: dataset.statement(),
        sql: None,
        search: None,
    }
}
