//! How one variant compares with another.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::judgement::Status;
use super::quantity::{Definition, Quantity, Test};
use crate::profile::causes::Explanation;

/// A difference within this share is not worth a patch.
pub const SAME_WITHIN: f64 = 0.02;

/// How a time was taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    Cpu,
    Wall,
    /// Valgrind's count, which misses cache effects.
    Instructions,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    pub quantity: Quantity,
    pub variant: String,
    pub against: String,
    /// For a time, and for instructions.
    #[serde(rename = "metric", skip_serializing_if = "Option::is_none")]
    pub clock: Option<Clock>,
    /// Variant divided by against.
    pub ratio: f64,
    /// 95% for a time and 99% between rebuilds, corrected for the number of comparisons. Left out
    /// when there was too little work.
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
    /// With build time: why. Left out without profiles.
    #[serde(flatten)]
    pub explanation: Option<Explanation>,
}

/// Whether a change is for the better.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Better,
    Worse,
    Neither,
}

impl Direction {
    /// `Neither` unless the whole interval lies beyond what is negligible.
    pub fn of(quantity: Quantity, interval: Interval) -> Direction {
        let negligible = quantity.definition().negligible;
        let ends = [interval.low, interval.high].map(|end| quantity.times_worse(end));
        if ends.iter().all(|end| *end > 1.0 + negligible) {
            Direction::Worse
        } else if ends.iter().all(|end| *end < 1.0 - negligible) {
            Direction::Better
        } else {
            Direction::Neither
        }
    }
}

impl Comparison {
    pub fn new(
        quantity: Quantity,
        [variant, against]: [&str; 2],
        ratio: f64,
        interval: Option<Interval>,
    ) -> Comparison {
        let Definition {
            test,
            is_higher_better,
            ..
        } = quantity.definition();
        let verdict = match (interval.map_or(Verdict::Unclear, Interval::verdict), test) {
            (verdict, Test::Rebuilds { .. }) if verdict.is_difference() => {
                if (ratio > 1.0) == is_higher_better {
                    Verdict::Better
                } else {
                    Verdict::Worse
                }
            }
            (verdict, _) => verdict,
        };
        Comparison {
            quantity,
            variant: variant.into(),
            against: against.into(),
            clock: None,
            ratio,
            interval,
            verdict,
            rounds_to_settle: None,
            layouts_to_settle: None,
            layout_allowance: None,
            extra_waiting: None,
            identical: None,
            explanation: None,
        }
    }

    /// `Neither` for a quantity that is not decisive.
    pub fn direction(&self) -> Direction {
        if !self.quantity.definition().is_decisive || !self.verdict.is_difference() {
            return Direction::Neither;
        }
        Direction::of(
            self.quantity,
            self.interval.unwrap_or((self.ratio..=self.ratio).into()),
        )
    }

    /// Whether the variant loses more than the share `limit`. A negative one asks for a gain.
    pub fn status_within(&self, limit: f64) -> Status {
        let as_loss = |Interval { low, high }| {
            if self.quantity.definition().is_higher_better {
                // Mirrored about 1, a fall is a rise.
                return Interval::from(2.0 - high..=2.0 - low);
            }
            // The upper end holds the waiting already.
            let waited = self.missed_waiting().unwrap_or(0.0).max(0.0);
            Interval::from(low + waited..=high)
        };
        Status::of_ceiling(self.interval.map(as_loss), 1.0 + limit)
    }

    /// The difference in waiting that `ratio` leaves out.
    pub fn missed_waiting(&self) -> Option<f64> {
        self.extra_waiting
            .filter(|_| self.clock == Some(Clock::Cpu))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Faster,
    Slower,
    /// These two are for what is neither a time nor instructions.
    Better,
    Worse,
    Same,
    Unclear,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Faster => "faster",
            Verdict::Slower => "slower",
            Verdict::Better => "better",
            Verdict::Worse => "worse",
            Verdict::Same => "same",
            Verdict::Unclear => "unclear",
        }
    }

    pub fn is_difference(self) -> bool {
        !matches!(self, Verdict::Same | Verdict::Unclear)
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
