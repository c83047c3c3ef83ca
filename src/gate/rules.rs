//! What the gate is asked, and which figures may answer.

use serde::Serialize;

use crate::record::{Quantity, Run};

/// `NAME=PERCENT`.
#[derive(Debug, Clone, Serialize)]
pub struct Bound {
    pub name: String,
    pub percent: f64,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Rules {
    pub older: Option<Run>,
    pub max_slowdown: Option<f64>,
    pub speedups: Vec<Bound>,
    pub shares: Vec<Bound>,
    pub limits: Vec<Limit>,
    pub min_recall: Option<f64>,
    pub requires_identical: bool,
}

impl Rules {
    /// Whether any rule could fail for two variants that run the same code.
    pub fn has_absolute(&self) -> bool {
        !self.speedups.is_empty() || !self.shares.is_empty() || self.min_recall.is_some()
    }

    pub fn has_relative(&self) -> bool {
        self.max_slowdown.is_some() || !self.limits.is_empty() || self.requires_identical
    }

    pub fn only_absolute(&self) -> Rules {
        Rules {
            max_slowdown: None,
            limits: Vec::new(),
            requires_identical: false,
            ..self.clone()
        }
    }
}

/// The most that a variant may lose in one quantity.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Limit {
    pub quantity: Quantity,
    pub percent: f64,
}

/// Instructions are counted in a single-user backend, so they describe another build.
pub const COUNTS_MISS_WORKERS: &str =
    "instructions are not judged, as a timed build had parallel workers and a counted one has none";
