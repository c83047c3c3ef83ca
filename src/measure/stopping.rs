//! When a comparison of times is clear enough to end the timing.

use crate::record::{Interval, SAME_WITHIN, Verdict};
use crate::spec::Goal;
use crate::stats::{Looks, Pair, Ratio, compare};

/// A change is known well enough when its interval reaches this share of it to each side.
const USEFUL_SHARE_OF_CHANGE: f64 = 0.25;
/// Noise of this share of an allowance widens the interval by only a twentieth.
const NEGLIGIBLE_SHARE_OF_ALLOWANCE: f64 = 1.0 / 3.0;

/// One comparison of times, as far as the rounds have come.
#[derive(Debug, Clone, Copy)]
pub struct Estimate {
    pub ratio: Ratio,
    /// A difference in waiting that CPU time leaves out, as a share of the build.
    pub missed_waiting: Option<f64>,
}

impl Estimate {
    pub fn interval(self) -> Option<Interval> {
        let interval = Interval::from(self.ratio.interval()?);
        Some(interval.extended_by(self.missed_waiting.unwrap_or(0.0)))
    }

    /// Whether the goal is met, or no further round would bring it nearer.
    pub fn is_clear(self, goal: Goal) -> bool {
        let (Some(interval), Some(noise)) = (self.interval(), self.ratio.noise()) else {
            return false;
        };
        let (ratio, allowance) = (self.ratio.value, self.ratio.allowance());
        if noise < NEGLIGIBLE_SHARE_OF_ALLOWANCE * allowance {
            return true;
        }
        let change = 1.0 - ratio.min(1.0 / ratio);
        let is_useful = |points: f64| noise <= points.max(USEFUL_SHARE_OF_CHANGE * change);
        let is_settled = |is_decided: bool| is_decided || self.missed_waiting.is_some();
        match goal {
            Goal::Verdict => {
                is_useful(SAME_WITHIN) && is_settled(interval.verdict() != Verdict::Unclear)
            }
            Goal::Precision(points) => self.ratio.reach().is_some_and(|reach| reach <= points),
            Goal::Limit(limit) => {
                is_settled(!(interval.low..=interval.high).contains(&(1.0 + limit)))
            }
            Goal::OnlyLimits => true,
            Goal::Threshold(threshold) => match against_threshold(ratio, interval, threshold) {
                Verdict::Same => true,
                verdict => is_useful(threshold) && is_settled(verdict != Verdict::Unclear),
            },
        }
    }
}

/// `Same` is within the `threshold`, a share. A difference of under half of it stays `Unclear`
/// until it is shown to be within it.
pub fn against_threshold(ratio: f64, Interval { low, high }: Interval, threshold: f64) -> Verdict {
    let limit = 1.0 + threshold;
    if high < limit && low > 1.0 / limit {
        Verdict::Same
    } else if low > 1.0 && ratio > limit.sqrt() {
        Verdict::Slower
    } else if high < 1.0 && ratio < 1.0 / limit.sqrt() {
        Verdict::Faster
    } else {
        Verdict::Unclear
    }
}

pub struct Replayed {
    pub estimate: Estimate,
    pub rounds: usize,
}

/// Where a comparison of two variants would end on given rounds, each in a layout of its own.
pub fn replay(
    looks: Looks,
    goal: Goal,
    allowance: f64,
    mut next_round: impl FnMut() -> Pair,
) -> Replayed {
    let mut groups = Vec::from_iter((1..looks.first).map(|_| vec![next_round()]));
    loop {
        groups.push(vec![next_round()]);
        let estimate = Estimate {
            ratio: compare(&groups, 1)
                .with_allowance(allowance)
                .with_looks(looks),
            missed_waiting: None,
        };
        let rounds = groups.len();
        if rounds == looks.last || estimate.is_clear(goal) {
            return Replayed { estimate, rounds };
        }
    }
}
