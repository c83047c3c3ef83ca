//! Student's t distribution.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// Standard errors in half a 95% interval that is one of `intervals` judged together.
pub fn t_factor(degrees_of_freedom: usize, intervals: usize) -> f64 {
    let t = StudentsT::new(0.0, 1.0, degrees_of_freedom as f64)
        .expect("callers have at least one degree of freedom");
    t.inverse_cdf(1.0 - 0.025 / intervals as f64)
}
