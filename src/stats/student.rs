//! How wide a 95% interval is, by Student's t distribution and Bonferroni's correction.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// The chance that any of the intervals that are judged together misses the truth.
pub const RISK: f64 = 0.05;

/// Standard errors in half an interval that misses the truth with this `risk`.
pub fn t_factor(degrees_of_freedom: usize, risk: f64) -> f64 {
    let t = StudentsT::new(0.0, 1.0, degrees_of_freedom as f64)
        .expect("callers have at least one degree of freedom");
    t.inverse_cdf(1.0 - risk / 2.0)
}

/// How many times wider a 95% interval of known variance is as one of `intervals` judged together.
pub fn widening(intervals: usize) -> f64 {
    let factor = |intervals: usize| Normal::standard().inverse_cdf(1.0 - 0.025 / intervals as f64);
    factor(intervals) / factor(1)
}
