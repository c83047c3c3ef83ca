//! Whether one variant waits longer than another, which neither CPU time nor a count would show.

use crate::measure::outcome::Outcome;
use crate::record::{Clock, Interval};
use crate::stats::{Pair, compare};

/// Less than this share of a build, or these seconds, is the jitter of starting a statement.
const SMALLEST_SHARE: f64 = 0.01;
const SMALLEST_SECONDS: f64 = 0.002;
/// Every run asks, so the interval is as wide as for this many comparisons.
const CAUTION: usize = 10;

/// How much longer `at` waited than `against`, as a share of the time of `against`. `None` unless
/// the rounds show a difference.
pub fn extra_waiting(outcome: &Outcome, clock: Clock, [at, against]: [usize; 2]) -> Option<f64> {
    let mut rounds = Vec::new();
    for leg in outcome.legs() {
        if let (Some(variant), Some(against)) = (&leg.timings[at], &leg.timings[against]) {
            let seconds = against.seconds(clock);
            let extra = variant.waiting()? - against.waiting()?;
            rounds.push(vec![Pair {
                variant: seconds + extra,
                against: seconds,
            }]);
        }
    }
    let ratio = compare(&rounds, CAUTION);
    let is_real = Interval::from(ratio.interval()?).verdict().is_difference();
    let share = ratio.value - 1.0;
    let total: f64 = rounds.iter().map(|round| round[0].against).sum();
    let seconds = share * total / rounds.len() as f64;
    if is_real && share.abs() > SMALLEST_SHARE && seconds.abs() > SMALLEST_SECONDS {
        Some(share)
    } else {
        None
    }
}
