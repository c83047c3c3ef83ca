//! The record of `hunt`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Interval;

pub const HUNT_FILE: &str = "hunt.json";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Hunt {
    pub tool: String,
    pub command: String,
    /// The baseline comes first.
    pub variants: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<String>,
    /// How many shapes were measured.
    pub tried: usize,
    /// Each was confirmed on fresh rounds. The worst comes first.
    pub losses: Vec<Loss>,
    /// How many suspicions were measured again and did not hold.
    pub dismissed: usize,
    /// What looked like a loss, but fresh rounds left it open, or there was no time for them.
    pub unconfirmed: Vec<Suspicion>,
    /// Shapes on which no side could be measured.
    pub skipped: Vec<SkippedShape>,
    /// The values that the tried shapes had for each of their parts.
    pub covered: BTreeMap<String, Vec<String>>,
    /// What was compared.
    pub metrics: BTreeSet<LossMetric>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LossMetric {
    BuildTime,
    Size,
    QueryTime,
    WriteTime,
    Recall,
    /// A wrong answer, or a damaged index.
    Answers,
    /// An error, a crash, or work that does not end.
    Failure,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Loss {
    pub shape: String,
    /// The side that loses. For `answers` and `failure` it may be the baseline.
    pub variant: String,
    pub metric: LossMetric,
    /// Variant divided by baseline. Left out for `answers` and `failure`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ratio: Option<f64>,
    #[serde(flatten)]
    pub interval: Option<Interval>,
    /// What went wrong, for `answers` and `failure`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    /// The `.sql` file in the hunt's folder that repeats it.
    pub workload: String,
    /// Those that grew beyond sampling noise, in the build or in one pass over the queries.
    pub functions: Vec<GrownFunction>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GrownFunction {
    pub symbol: String,
    pub before_ms: f64,
    pub after_ms: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Suspicion {
    pub shape: String,
    pub variant: String,
    pub metric: LossMetric,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SkippedShape {
    pub shape: String,
    pub why: String,
}

impl LossMetric {
    /// From the ratio of a variant to its baseline. Only for recall is lower worse.
    pub fn times_worse(self, ratio: f64) -> f64 {
        match self {
            LossMetric::Recall => 1.0 / ratio,
            _ => ratio,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            LossMetric::BuildTime => "build time",
            LossMetric::Size => "size",
            LossMetric::QueryTime => "query time",
            LossMetric::WriteTime => "write time",
            LossMetric::Recall => "recall",
            LossMetric::Answers => "right answers",
            LossMetric::Failure => "failures",
        }
    }
}
