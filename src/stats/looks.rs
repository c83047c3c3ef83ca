//! Intervals that hold whenever a run stops: Jennison and Turnbull's repeated confidence intervals,
//! with Pocock's boundary, which takes the same risk at every look.

use statrs::distribution::{Continuous, ContinuousCDF, Normal};

/// By how many of its steps a random walk overshoots a boundary, on average (Siegmund).
const OVERSHOOT: f64 = 0.583;

/// The rounds after which a run may stop. They are fixed before any is timed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Looks {
    pub first: usize,
    pub last: usize,
}

impl Looks {
    /// For a run of a fixed length.
    pub const fn only_after(rounds: usize) -> Looks {
        Looks {
            first: rounds,
            last: rounds,
        }
    }

    pub fn are_several(self) -> bool {
        self.last > self.first
    }

    /// The chance of missing the truth that each look may take, for `risk` that any of them does.
    pub fn risk_of_each(self, risk: f64) -> f64 {
        if !self.are_several() {
            return risk;
        }
        let (mut low, mut high) = (0.0, 10.0);
        while high - low > 1e-4 {
            let boundary = (low + high) / 2.0;
            if self.chance_of_crossing(boundary) > risk {
                low = boundary;
            } else {
                high = boundary;
            }
        }
        2.0 * Normal::standard().sf(high)
    }

    /// Siegmund's approximation for a boundary of this many standard errors.
    fn chance_of_crossing(self, boundary: f64) -> f64 {
        let first_crossing_at = |rounds: usize| {
            let rounds = rounds as f64;
            // An estimated variance moves between looks too, which matters while rounds are few.
            let for_variance = 1.0 + boundary.powi(2) / (rounds - 1.0);
            (-OVERSHOOT * boundary / rounds.sqrt()).exp() * for_variance / rounds
        };
        let later: f64 = (self.first + 1..=self.last).map(first_crossing_at).sum();
        let normal = Normal::standard();
        2.0 * normal.sf(boundary) + boundary * normal.pdf(boundary) * later
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::stats::student::t_factor;

    /// In how many of `RUNS` runs on pure noise the interval ever leaves out the truth.
    fn runs_that_ever_miss(looks: Looks, risk_of_each: f64) -> usize {
        let factor = |rounds: usize| t_factor(rounds - 1, risk_of_each);
        let factors: Vec<f64> = (looks.first..=looks.last).map(factor).collect();
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let mut ever_misses = || {
            let (mut sum, mut squares) = (0.0, 0.0);
            (1..=looks.last).any(|rounds| {
                let value: f64 = random.sample(rand_distr::StandardNormal);
                sum += value;
                squares += value * value;
                let count = rounds as f64;
                let variance = (squares - sum * sum / count) / (count - 1.0);
                rounds >= looks.first
                    && sum.abs() > factors[rounds - looks.first] * (variance * count).sqrt()
            })
        };
        (0..RUNS).filter(|_| ever_misses()).count()
    }

    const RUNS: usize = 20_000;

    #[test]
    fn all_looks_together_miss_the_truth_in_at_most_one_run_of_twenty() {
        for last in [8, 20, 300] {
            let looks = Looks { first: 6, last };
            let missed = runs_that_ever_miss(looks, looks.risk_of_each(0.05));
            assert!(
                (RUNS * 3 / 100..=RUNS / 20).contains(&missed),
                "{missed} of {RUNS} with up to {last} rounds"
            );
        }
    }

    #[test]
    fn plain_intervals_would_miss_far_more_often() {
        let looks = Looks {
            first: 6,
            last: 300,
        };
        assert!(runs_that_ever_miss(looks, 0.05) > RUNS / 4);
    }
}
