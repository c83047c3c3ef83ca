//! How one variant compares with another.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A difference within this share is not worth a patch.
pub const SAME_WITHIN: f64 = 0.02;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Metric {
    Cpu,
    Wall,
    /// Not a time: it misses cache effects.
    Instructions,
}

/// What was timed. Each has its own list of comparisons.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Build,
    Queries,
    Writes,
}

impl Work {
    pub const ALL: [Work; 3] = [Work::Build, Work::Queries, Work::Writes];

    pub fn time_name(self) -> &'static str {
        match self {
            Work::Build => "build time",
            Work::Queries => "query time",
            Work::Writes => "write time",
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    pub variant: String,
    pub against: String,
    pub metric: Metric,
    /// Variant divided by against: below 1 is faster.
    pub ratio: f64,
    /// 95%, corrected for the number of variants. Left out when there was too little work.
    #[serde(flatten)]
    pub interval: Option<Interval>,
    pub verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rounds_to_settle: Option<u32>,
    /// The number of code layouts at which an unclear verdict should become clear.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layouts_to_settle: Option<u32>,
    /// The share by which the interval was widened, because the two sides run different binaries
    /// in one code layout each. It grows with the number of comparisons.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layout_allowance: Option<f64>,
    /// How much longer the variant slept or waited for I/O and locks, as a share of the other
    /// side's time. An interval of CPU time is extended by it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra_waiting: Option<f64>,
    /// With build time: whether both sides built the same pages. Left out where the rebuilds of
    /// one side differ, or the pages were not read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identical: Option<bool>,
}

impl Comparison {
    /// The difference in waiting that `ratio` leaves out.
    pub fn missed_waiting(&self) -> Option<f64> {
        self.extra_waiting.filter(|_| self.metric == Metric::Cpu)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Faster,
    Slower,
    Same,
    Unclear,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Faster => "faster",
            Verdict::Slower => "slower",
            Verdict::Same => "same",
            Verdict::Unclear => "unclear",
        }
    }

    pub fn is_difference(self) -> bool {
        matches!(self, Verdict::Faster | Verdict::Slower)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// Moves the upper end by a positive `share`, or the lower end by a negative one.
    pub fn extended_by(self, share: f64) -> Interval {
        Interval {
            low: (self.low + share.min(0.0)).max(0.0),
            high: self.high + share.max(0.0),
        }
    }

    pub fn verdict(self) -> Verdict {
        if self.high < 1.0 {
            Verdict::Faster
        } else if self.low > 1.0 {
            Verdict::Slower
        } else if self.low >= 1.0 - SAME_WITHIN && self.high <= 1.0 + SAME_WITHIN {
            Verdict::Same
        } else {
            Verdict::Unclear
        }
    }
}

impl From<RangeInclusive<f64>> for Interval {
    fn from(range: RangeInclusive<f64>) -> Interval {
        Interval {
            low: *range.start(),
            high: *range.end(),
        }
    }
}
