//! The figures that describe an SP-GiST tree.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Shape {
    /// Live leaf tuples, nulls included.
    pub leaf_tuples: u64,
    pub inner_tuples: u64,
    /// Inner tuples above the average row.
    pub mean_depth: f64,
    /// Rows by depth, in at most 16 bands of equal width.
    pub rows_by_depth: Vec<DepthBand>,
    /// Children of the average inner tuple.
    pub fan_out: f64,
    pub leaf_pages: u64,
    pub inner_pages: u64,
    /// Pages with no live tuple.
    pub free_pages: u64,
    pub leaf_fill_percent: f64,
    pub inner_fill_percent: f64,
    pub all_the_same_tuples: u64,
    pub dead_tuples: u64,
    pub redirect_tuples: u64,
    pub placeholder_tuples: u64,
    pub nulls: NullsTree,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DepthBand {
    pub from: u32,
    pub to: u32,
    pub rows: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NullsTree {
    pub leaf_tuples: u64,
    pub inner_tuples: u64,
    pub depth: u32,
}
