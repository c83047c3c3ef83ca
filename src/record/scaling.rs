//! The contents of `scale.json`.

use serde::Serialize;

use super::Metric;
use crate::record::Interval;

#[derive(Debug, Serialize)]
pub struct Scaling {
    pub tool: String,
    pub command: String,
    pub workload: String,
    pub metric: Metric,
    pub warnings: Vec<String>,
    pub variants: Vec<Growth>,
}

#[derive(Debug, Serialize)]
pub struct Growth {
    pub name: String,
    /// Time grows as rows to this power.
    pub exponent: f64,
    #[serde(flatten)]
    pub interval: Option<Interval>,
    /// The same fit for choose calls, which have no noise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choose_calls_exponent: Option<f64>,
    pub points: Vec<GrowthPoint>,
    pub forecast: Forecast,
}

#[derive(Debug, Serialize)]
pub struct GrowthPoint {
    pub rows: u64,
    pub seconds: f64,
    pub samples: Vec<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pages: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choose_calls: Option<u64>,
}

/// Extrapolated, not measured.
#[derive(Debug, Serialize)]
pub struct Forecast {
    pub rows: u64,
    pub seconds: f64,
    /// At the ends of the exponent's interval.
    #[serde(flatten)]
    pub interval: Option<Interval>,
}
