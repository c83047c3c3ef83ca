//! What the gate is asked, and which figures may answer.

use crate::record::Run;

/// `NAME=PERCENT`.
#[derive(Debug, Clone)]
pub struct Bound {
    pub name: String,
    pub percent: f64,
}

#[derive(Debug, Default)]
pub struct Rules {
    pub older: Option<Run>,
    pub max_slowdown: Option<f64>,
    pub speedups: Vec<Bound>,
    pub shares: Vec<Bound>,
    pub worth: WorthRules,
    pub requires_identical: bool,
}

/// The rules about the index itself, each in percent.
#[derive(Debug, Clone, Copy, Default)]
pub struct WorthRules {
    pub max_query_slowdown: Option<f64>,
    pub max_write_slowdown: Option<f64>,
    pub max_growth: Option<f64>,
    pub min_recall: Option<f64>,
}

/// Instructions are counted in a single-user backend, so they describe another build.
pub const COUNTS_MISS_WORKERS: &str =
    "instructions are not judged, as a timed build had parallel workers and a counted one has none";
