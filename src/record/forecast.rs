//! The contents of `forecast.json`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::document::{Kind, Metadata, Record};
use super::{Diagnosis, ServerInfo};

/// The figures at the top are those of all builds together.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct BuildForecast {
    #[serde(flatten)]
    pub metadata: Metadata,
    pub statement: String,
    pub table: String,
    /// Estimated, unless the table is small.
    pub rows: u64,
    pub seconds: Estimate,
    /// Whether a build will do work that no sample did, so that only `seconds.low` holds.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub time_is_lower_bound: bool,
    #[serde(flatten)]
    pub needs: Needs,
    /// The most disk that new indexes and temporary files take at one time, without the WAL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_disk_bytes: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_memory_bytes: Option<Estimate>,
    /// From `--jobs`: how many builds run at once, and how long all of them then take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jobs: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window_seconds: Option<Estimate>,
    /// The figures of which only the range can be told.
    #[serde(default)]
    pub unknown: Vec<UnknownFigure>,
    /// In the order in which they start.
    #[serde(default)]
    pub builds: Vec<IndexForecast>,
    /// How many further builds have no forecast, and are in no total.
    #[serde(default)]
    pub builds_left_out: usize,
    /// The `SET` statements to run the builds with.
    #[serde(default)]
    pub settings: Vec<String>,
    /// The address of the running server that built the samples. Otherwise the time is for `machine`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub built_on: Option<String>,
    pub server: ServerInfo,
    /// Of the longest build, smallest first.
    pub samples: Vec<MeasuredSample>,
    /// What it took to read, load and build them, and to try the fixes.
    pub sampling_seconds: f64,
    pub diagnoses: Vec<Diagnosis>,
}

impl BuildForecast {
    pub fn empty(metadata: Metadata, built_on: Option<String>) -> BuildForecast {
        BuildForecast {
            metadata: Metadata {
                machine: metadata.machine.filter(|_| built_on.is_none()),
                ..metadata
            },
            statement: String::new(),
            table: String::new(),
            rows: 0,
            seconds: Estimate::default(),
            time_is_lower_bound: false,
            needs: Needs::default(),
            peak_disk_bytes: None,
            peak_memory_bytes: None,
            jobs: None,
            window_seconds: None,
            unknown: Vec::new(),
            builds: Vec::new(),
            builds_left_out: 0,
            settings: Vec::new(),
            built_on,
            server: ServerInfo::default(),
            samples: Vec::new(),
            sampling_seconds: 0.0,
            diagnoses: Vec::new(),
        }
    }
}

impl Record for BuildForecast {
    const KIND: Kind = Kind::Forecast;

    fn metadata_mut(&mut self) -> &mut Metadata {
        &mut self.metadata
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct IndexForecast {
    pub index: String,
    /// What builds it alone.
    pub statement: String,
    pub table: String,
    pub rows: u64,
    pub lock: Lock,
    pub starts_after_seconds: f64,
    pub seconds: Estimate,
    #[serde(flatten)]
    pub needs: Needs,
    pub peak_memory_bytes: Estimate,
    /// The part of that which it sets aside in `/dev/shm`.
    pub shared_memory_bytes: u64,
    pub unknown: Vec<UnknownFigure>,
    /// A diagnosis says why.
    pub will_fail: bool,
}

/// What a build holds on its table, with what its transaction has taken before it.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Lock {
    ShareUpdateExclusive,
    #[default]
    Share,
    /// SHARE, and ACCESS EXCLUSIVE on the index, which the planner opens for nearly every query.
    ShareAndExclusiveIndex,
    AccessExclusive,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct UnknownFigure {
    pub figure: Figure,
    pub why: String,
}

/// By its key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Figure {
    Seconds,
    IndexBytes,
    TempBytes,
    WalBytes,
}

impl Figure {
    pub const ALL: [Figure; 4] = [
        Figure::Seconds,
        Figure::IndexBytes,
        Figure::TempBytes,
        Figure::WalBytes,
    ];

    pub fn of(self, seconds: Estimate, needs: &Needs) -> Option<Estimate> {
        match self {
            Figure::Seconds => Some(seconds),
            Figure::IndexBytes => Some(needs.index_bytes),
            Figure::TempBytes => Some(needs.temp_bytes),
            Figure::WalBytes => needs.wal_bytes,
        }
    }

    pub fn is_among(self, unknown: &[UnknownFigure]) -> bool {
        unknown.iter().any(|it| it.figure == self)
    }

    /// Whether its own range allows that it is off by a factor of 3, and by enough to matter.
    pub fn is_vague(self, Estimate { value, low, high }: Estimate) -> bool {
        let negligible = if self == Figure::Seconds { 1.0 } else { 1e6 };
        high - low > negligible && (high > 3.0 * value || value > 3.0 * low)
    }
}

/// What a build needs besides time.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Needs {
    pub index_bytes: Estimate,
    /// The most at one time. Format 1 has the sum over all partitions.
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

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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

    /// The range reaches `amount` further each way.
    pub fn blurred(self, amount: f64) -> Estimate {
        Estimate {
            low: (self.low - amount).max(0.0),
            high: self.high + amount,
            ..self
        }
    }

    pub fn larger(self, other: Estimate) -> Estimate {
        Estimate {
            value: self.value.max(other.value),
            low: self.low.max(other.low),
            high: self.high.max(other.high),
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

/// The errors of one machine's samples lean the same way, so the ends are added too.
impl std::iter::Sum for Estimate {
    fn sum<I: Iterator<Item = Estimate>>(all: I) -> Estimate {
        all.fold(Estimate::default(), |sum, next| Estimate {
            value: sum.value + next.value,
            low: sum.low + next.low,
            high: sum.high + next.high,
        })
    }
}
