//! A profile's lines of source.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Line {
    /// The function as the stacks name it, even if the line is of one that was inlined into it.
    pub symbol: String,
    pub file: String,
    pub line: u32,
    /// The line's share of the whole profile.
    pub self_percent: f64,
    /// The share of the functions that were called from this line.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub calls_percent: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inlined: Option<InlinedLine>,
}

/// Says that a line is of a function that the compiler put into `symbol`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct InlinedLine {
    pub function: String,
    /// The place in `symbol`'s own body that it stands for.
    pub into_file: String,
    pub into_line: u32,
}

fn is_zero(percent: &f64) -> bool {
    *percent == 0.0
}
