//! How wide a 95% interval is, by Student's t distribution and Bonferroni's correction.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// Standard errors in half a 95% interval that is one of `intervals` judged together.
pub fn t_factor(degrees_of_freedom: usize, intervals: usize) -> f64 {
    let t = StudentsT::new(0.0, 1.0, degrees_of_freedom as f64)
        .expect("callers have at least one degree of freedom");
    t.inverse_cdf(1.0 - 0.025 / intervals as f64)
}

/// How many times wider a 95% interval of known variance is as one of `intervals` judged together.
pub fn widening(intervals: usize) -> f64 {
    let factor = |intervals: usize| Normal::standard().inverse_cdf(1.0 - 0.025 / intervals as f64);
    factor(intervals) / factor(1)
}
