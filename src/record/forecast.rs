//! The contents of `forecast.json`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::document::{Kind, Metadata, Record};
use super::{Diagnosis, ServerInfo};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct BuildForecast {
    #[serde(flatten)]
    pub metadata: Metadata,
    pub statement: String,
    pub table: String,
    /// Estimated, unless the table is small.
    pub rows: u64,
    pub seconds: Estimate,
    /// Whether the build will meet a memory cliff that no sample met, so that only `seconds.low`
    /// holds.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub time_is_lower_bound: bool,
    #[serde(flatten)]
    pub needs: Needs,
    /// The address of the running server that built the samples. Otherwise the time is for `machine`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub built_on: Option<String>,
    pub server: ServerInfo,
    /// Smallest first.
    pub samples: Vec<MeasuredSample>,
    /// What it took to read, load and build them, and to try the fixes.
    pub sampling_seconds: f64,
    pub diagnoses: Vec<Diagnosis>,
}

impl Record for BuildForecast {
    const KIND: Kind = Kind::Forecast;

    fn metadata_mut(&mut self) -> &mut Metadata {
        &mut self.metadata
    }
}

/// What a build needs besides time.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Needs {
    pub index_bytes: Estimate,
    pub temp_bytes: Estimate,
    /// Left out if the server that built the samples does not tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wal_bytes: Option<Estimate>,
    /// The workers that will be planned, besides the leader.
    pub workers: u32,
    /// The `maintenance_work_mem` that holds the whole sort or graph. Left out if there is neither.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_bytes: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct MeasuredSample {
    pub rows: u64,
    pub seconds: f64,
    pub index_bytes: u64,
    pub temp_bytes: u64,
}

impl Estimate {
    /// The range reaches `factor` times further each way.
    pub fn within(value: f64, factor: f64) -> Estimate {
        Estimate {
            value,
            low: value / factor,
            high: value * factor,
        }
    }

    pub fn widened(self, factor: f64) -> Estimate {
        Estimate {
            low: self.low / factor,
            high: self.high * factor,
            ..self
        }
    }

    /// `change` must keep the order of numbers.
    pub fn map(self, change: impl Fn(f64) -> f64) -> Estimate {
        Estimate {
            value: change(self.value),
            low: change(self.low),
            high: change(self.high),
        }
    }
}
