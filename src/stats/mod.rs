//! Pure functions: intervals, verdicts and growth exponents.

mod growth;
mod ratio;
pub mod spread;

use crate::record::Interval;
pub use growth::{PowerLaw, fit_power_law};
pub use ratio::{Pair, Ratio, compare};
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::{Data, Median};

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    Data::new(values.into_iter().collect::<Vec<_>>()).median()
}

/// Wilson's 95% interval, in percent, for a share of samples.
pub fn share_interval(percent: f64, samples: u64) -> std::ops::RangeInclusive<f64> {
    const Z: f64 = 1.96;
    let (share, pull) = (percent / 100.0, Z * Z / samples as f64);
    let centre = (share + pull / 2.0) / (1.0 + pull);
    let half_width = (pull * share * (1.0 - share) + pull * pull / 4.0).sqrt() / (1.0 + pull);
    100.0 * (centre - half_width).max(0.0)..=100.0 * (centre + half_width).min(1.0)
}

/// Standard errors in half a 95% interval that is one of `intervals` judged together.
fn t_factor(degrees_of_freedom: usize, intervals: usize) -> f64 {
    let t = StudentsT::new(0.0, 1.0, degrees_of_freedom as f64)
        .expect("callers have at least one degree of freedom");
    t.inverse_cdf(1.0 - 0.025 / intervals as f64)
}
