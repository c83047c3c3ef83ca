//! What one run says of each variant, in each way that it could lose.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::record::hunt::{FaultKind, GrownFunction, LossKind};
use crate::record::{Comparison, Direction, Interval, Quantity, Run, Variant};

/// It ranks a fault above any ratio.
const SEVERITY_OF_A_FAULT: f64 = 100.0;
/// A loss is looked for from this many times what is negligible, and never below `SMALLEST_LOSS`.
const SUSPICIOUS_OVER_NEGLIGIBLE: f64 = 2.5;
const SMALLEST_LOSS: f64 = 0.01;
/// About 40%.
const LARGE_SEVERITY: f64 = 0.33;

/// The share from which a loss in this quantity is looked for.
pub fn smallest_loss(quantity: Quantity) -> f64 {
    SMALLEST_LOSS.max(SUSPICIOUS_OVER_NEGLIGIBLE * quantity.definition().negligible)
}

/// What one run on one shape showed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ShapeResult {
    pub readings: Vec<Reading>,
    /// The build time of the slowest variant.
    pub build_seconds: f64,
    /// What went wrong on every side, and so is nobody's loss.
    pub shared_fault: Option<String>,
    /// The functions that grew in the last variant, if the run took profiles.
    pub grown: BTreeMap<Quantity, Vec<GrownFunction>>,
    /// The budget ended first, so it says nothing of the shape.
    pub is_unfinished: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reading {
    pub variant: String,
    pub metric: LossKind,
    pub observation: Observation,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Observation {
    /// The ratio of the variant to the baseline.
    Ratio {
        value: f64,
        interval: Option<Interval>,
    },
    Fault(String),
}

impl Reading {
    /// The logarithm of the factor by which the variant is worse.
    pub fn severity(&self) -> f64 {
        match (self.metric, &self.observation) {
            (LossKind::Worse(quantity), Observation::Ratio { value, .. }) => {
                quantity.times_worse(value.max(1e-6)).ln()
            }
            _ => SEVERITY_OF_A_FAULT,
        }
    }

    pub fn is_fault(&self) -> bool {
        matches!(self.observation, Observation::Fault(_))
    }

    pub fn is_large(&self) -> bool {
        self.severity() >= LARGE_SEVERITY
    }

    /// Whether it is large enough to matter, if it is real.
    pub fn is_suspicious(&self) -> bool {
        let smallest = match self.metric {
            LossKind::Worse(quantity) => smallest_loss(quantity),
            LossKind::Fault(_) => SMALLEST_LOSS,
        };
        self.severity() >= smallest.ln_1p()
    }

    /// Whether its whole interval shows that any loss is too small to matter.
    pub fn is_ruled_out(&self) -> bool {
        let (LossKind::Worse(quantity), Observation::Ratio { interval, .. }) =
            (self.metric, &self.observation)
        else {
            return false;
        };
        let is_small = |end: f64| quantity.times_worse(end) < 1.0 + smallest_loss(quantity);
        interval.is_some_and(|it| is_small(it.low) && is_small(it.high))
    }

    /// Whether its whole interval shows a loss.
    pub fn is_certain_loss(&self) -> bool {
        let (LossKind::Worse(quantity), Observation::Ratio { interval, .. }) =
            (self.metric, &self.observation)
        else {
            return true;
        };
        self.is_suspicious()
            && interval
                .is_some_and(|interval| Direction::of(quantity, interval) == Direction::Worse)
    }
}

impl ShapeResult {
    pub fn unfinished() -> ShapeResult {
        ShapeResult {
            is_unfinished: true,
            ..ShapeResult::default()
        }
    }

    pub fn of_run(run: &Run) -> ShapeResult {
        let seconds = run.variants.iter().filter_map(|variant| variant.seconds);
        let mut shape_result = ShapeResult {
            build_seconds: seconds.fold(0.0, f64::max),
            ..ShapeResult::default()
        };
        if run.variants.iter().all(|variant| variant.fault().is_some()) {
            shape_result.shared_fault = run.baseline().fault();
        } else {
            shape_result
                .readings
                .extend(run.variants.iter().filter_map(fault));
        }
        for quantity in Quantity::decisive() {
            shape_result
                .readings
                .extend(run.comparisons.all(quantity).map(ratio));
        }
        shape_result
    }

    pub fn reading(&self, variant: &str, metric: LossKind) -> Option<&Reading> {
        let mut readings = self.readings.iter();
        readings.find(|reading| reading.variant == variant && reading.metric == metric)
    }
}

fn fault(variant: &Variant) -> Option<Reading> {
    Some(Reading {
        variant: variant.name.clone(),
        metric: match variant.error {
            Some(_) => LossKind::Fault(FaultKind::Failure),
            None => LossKind::Fault(FaultKind::Answers),
        },
        observation: Observation::Fault(variant.fault()?),
    })
}

fn ratio(comparison: &Comparison) -> Reading {
    Reading {
        variant: comparison.variant.clone(),
        metric: LossKind::Worse(comparison.quantity),
        observation: Observation::Ratio {
            value: comparison.ratio,
            interval: comparison.interval,
        },
    }
}
