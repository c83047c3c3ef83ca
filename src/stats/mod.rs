//! Pure functions on numbers: ratios and their intervals, spreads and growth exponents. It uses no
//! other module.

pub mod groups;
mod growth;
mod looks;
mod ratio;
pub mod spread;
mod student;
pub mod unseen;

use std::ops::RangeInclusive;

pub use growth::fit_power_law;
pub use looks::Looks;
pub use ratio::{Lengthening, Pair, Ratio, compare};
use statrs::statistics::{Data, Median};
pub use student::widening;

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    Data::new(values.into_iter().collect::<Vec<_>>()).median()
}

/// Wilson's 95% interval, in percent, for a share of samples.
pub fn share_interval(percent: f64, samples: u64) -> RangeInclusive<f64> {
    const Z: f64 = 1.96;
    let share = percent / 100.0;
    let pull = Z * Z / samples as f64;
    let centre = (share + pull / 2.0) / (1.0 + pull);
    let half_width = (pull * share * (1.0 - share) + pull * pull / 4.0).sqrt() / (1.0 + pull);
    100.0 * (centre - half_width).max(0.0)..=100.0 * (centre + half_width).min(1.0)
}
