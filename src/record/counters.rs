//! The keys of a variant's `counters`.

pub const CHOOSE_CALLS: &str = "choose_calls";
pub const PROCINFO_LOOKUPS: &str = "procinfo_lookups";
pub const PROCINFO_REUSES: &str = "procinfo_reuses";
pub const MEMSET_CALLS: &str = "memset_calls";
pub const INLINE_CLEARS: &str = "inline_clears";
pub const ALLOCATIONS_WRITING_FLAG: &str = "allocations_writing_flag";
pub const ALLOCATIONS_SPARING_FLAG: &str = "allocations_sparing_flag";
pub const ALLOCATIONS_AVOIDED: &str = "allocations_avoided";
pub const FREES: &str = "frees";
pub const FREES_AVOIDED: &str = "frees_avoided";
pub const RESETS_BY_ALLOCATOR: &str = "resets_by_allocator";
pub const RESETS_BY_FLAG: &str = "resets_by_flag";
pub const RESETS_AVOIDED: &str = "resets_avoided";
pub const BUFFER_READS: &str = "buffer_reads";
pub const PICKSPLITS: &str = "picksplits";
pub const MOVE_LEAFS: &str = "move_leafs";
pub const ADD_NODES: &str = "add_nodes";
pub const SPLIT_TUPLES: &str = "split_tuples";
pub const RANDOM_DRAWS: &str = "random_draws";
pub const ROWS_COUNTED: &str = "rows_counted";
pub const TID_COMPARISONS: &str = "tid_comparisons";
pub const TID_SORT_BYTES: &str = "tid_sort_bytes";
pub const VALIDATION_INSERTS: &str = "validation_inserts";
pub const ALLOCATIONS: &str = "allocations";
pub const RESETS: &str = "resets";

/// The counters of which more is worse. The others count what was saved, or describe the rows.
pub const COSTS: &[&str] = &[
    CHOOSE_CALLS,
    PROCINFO_LOOKUPS,
    MEMSET_CALLS,
    ALLOCATIONS,
    FREES,
    RESETS,
    RESETS_BY_ALLOCATOR,
    BUFFER_READS,
    PICKSPLITS,
    TID_COMPARISONS,
    TID_SORT_BYTES,
];
