//! The contents of `scale.json`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::document::{Kind, Metadata, Record};
use super::forecast::Needs;
use super::{Clock, Diagnosis};
use crate::record::Interval;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Scaling {
    #[serde(flatten)]
    pub metadata: Metadata,
    pub workload: String,
    #[serde(rename = "metric")]
    pub clock: Clock,
    pub variants: Vec<Growth>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unfitted: Vec<Unfitted>,
    /// On servers: those of the largest size.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diagnoses: Vec<Diagnosis>,
}

impl Record for Scaling {
    const KIND: Kind = Kind::Scale;

    fn metadata_mut(&mut self) -> &mut Metadata {
        &mut self.metadata
    }
}

/// A variant that finished too few sizes for a trend.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Unfitted {
    pub name: String,
    pub points: Vec<GrowthPoint>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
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

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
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
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Forecast {
    pub rows: u64,
    pub seconds: f64,
    /// At the ends of the exponent's interval.
    #[serde(flatten)]
    pub interval: Option<Interval>,
    /// On servers.
    #[serde(flatten)]
    pub needs: Option<Needs>,
}
