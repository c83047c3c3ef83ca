//! What the gate is asked, and which figures may answer.

use crate::record::{Quantity, Run};

/// `NAME=PERCENT`.
#[derive(Debug, Clone)]
pub struct Bound {
    pub name: String,
    pub percent: f64,
}

#[derive(Debug, Clone, Default)]
pub struct Rules {
    pub older: Option<Run>,
    pub max_slowdown: Option<f64>,
    pub speedups: Vec<Bound>,
    pub shares: Vec<Bound>,
    pub limits: Vec<Limit>,
    pub min_recall: Option<f64>,
    pub requires_identical: bool,
}

/// The most that a variant may lose in one quantity.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    pub quantity: Quantity,
    pub percent: f64,
}

/// Instructions are counted in a single-user backend, so they describe another build.
pub const COUNTS_MISS_WORKERS: &str =
    "instructions are not judged, as a timed build had parallel workers and a counted one has none";
