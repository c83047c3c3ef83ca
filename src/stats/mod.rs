//! Pure functions: intervals, verdicts and growth exponents.

mod growth;
mod ratio;

pub use growth::{PowerLaw, fit_power_law};
pub use ratio::{Interval, Pair, Ratio, Verdict, compare};
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::{Data, Median};

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    Data::new(values.into_iter().collect::<Vec<_>>()).median()
}

/// Standard errors in half a 95% interval that is one of `intervals` judged together.
fn t_factor(degrees_of_freedom: usize, intervals: usize) -> f64 {
    let t = StudentsT::new(0.0, 1.0, degrees_of_freedom as f64).expect("callers have at least one degree of freedom");
    t.inverse_cdf(1.0 - 0.025 / intervals as f64)
}
