//! What the gate is asked, and which figures may answer.

use crate::record::{Role, Run, Variant};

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
}

/// The control and the probes are there to explain, not to be judged.
pub fn is_judged(variant: &Variant) -> bool {
    !matches!(variant.role, Role::Control | Role::Probe)
}

/// Instructions are counted in a single-user backend, so they describe another build.
pub const COUNTS_MISS_WORKERS: &str =
    "instructions are not judged, as a timed build had parallel workers and a counted one has none";
