//! Whether two sets of rebuilds differ. A server may make random choices while it builds, so the
//! size of one index, or the pages that queries read in it, is only a sample.

use std::ops::RangeInclusive;

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The chance that equal sources are called different, in one comparison and in all of a sweep's.
const RISK: f64 = 0.01;
const RISK_TOGETHER: f64 = 0.05;
/// Pages are whole, so a few equal counts do not show that there is no spread.
const SMALLEST_DEVIATION: f64 = 0.5;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RebuildDifference {
    /// Too few builds were looked at to know the spread.
    Unknown,
    WithinSpread,
    /// The mean after, divided by the mean before.
    Ratio(f64),
}

/// Student's t-test with a pooled variance, on counts, as one of this many `comparisons`.
pub fn compare_rebuilds(before: &[u64], after: &[u64], comparisons: usize) -> RebuildDifference {
    match margin(before, after, RISK.min(RISK_TOGETHER / comparisons as f64)) {
        None => RebuildDifference::Unknown,
        Some(margin) if (mean(after) - mean(before)).abs() <= margin => {
            RebuildDifference::WithinSpread
        }
        Some(_) => RebuildDifference::Ratio(mean(after) / mean(before)),
    }
}

/// Where the mean after, divided by the mean before, lies. `None` for too few builds.
pub fn ratio_interval(before: &[u64], after: &[u64]) -> Option<RangeInclusive<f64>> {
    let margin = margin(before, after, RISK)?;
    Some((mean(after) - margin).max(0.0) / mean(before)..=(mean(after) + margin) / mean(before))
}

/// How far the two means may lie apart by chance.
fn margin(before: &[u64], after: &[u64], risk: f64) -> Option<f64> {
    if before.len() < 2 || after.len() < 2 {
        return None;
    }
    let degrees_of_freedom = (before.len() + after.len() - 2) as f64;
    let variance = (squared_deviations(before) + squared_deviations(after)) / degrees_of_freedom;
    let deviation = variance.sqrt().max(SMALLEST_DEVIATION);
    let error = deviation * (1.0 / before.len() as f64 + 1.0 / after.len() as f64).sqrt();
    let factor = StudentsT::new(0.0, 1.0, degrees_of_freedom)
        .expect("there are two or more degrees of freedom")
        .inverse_cdf(1.0 - risk / 2.0);
    Some(factor * error)
}

/// The factor by which two counts of instructions may differ by chance, where counting one build
/// twice gave a difference of the share `spread`.
pub fn count_margin(spread: f64) -> f64 {
    // The C library's work depends a little on addresses.
    const LEAST: f64 = 1e-4;
    1.0 + (3.0 * spread).max(LEAST)
}

/// Shares as counts, so that their spread can be judged like that of pages.
pub fn per_thousand(shares: &[f64]) -> Vec<u64> {
    shares
        .iter()
        .map(|share| (1e3 * share).round() as u64)
        .collect()
}

pub fn mean(counts: &[u64]) -> f64 {
    counts.iter().map(|count| *count as f64).sum::<f64>() / counts.len() as f64
}

fn squared_deviations(counts: &[u64]) -> f64 {
    let mean = mean(counts);
    let squared = |count: &u64| (*count as f64 - mean).powi(2);
    counts.iter().map(squared).sum()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn one_source_against_itself_hardly_ever_differs() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let mut builds = || [0; 3].map(|_| random.random_range(1240..1280));
        let claims = (0..1000)
            .filter(|_| {
                compare_rebuilds(&builds(), &builds(), 1) != RebuildDifference::WithinSpread
            })
            .count();
        assert!(claims <= 25, "{claims} of 1000");
    }

    #[test]
    fn one_page_is_no_difference_even_without_a_visible_spread() {
        let found = compare_rebuilds(&[63, 63, 63], &[62, 62, 62], 1);
        assert_eq!(found, RebuildDifference::WithinSpread);
    }

    #[test]
    fn a_third_smaller_shows_in_three_builds_a_side() {
        let found = compare_rebuilds(&[290, 300, 310], &[195, 200, 205], 1);
        assert_eq!(found, RebuildDifference::Ratio(2.0 / 3.0));
    }

    #[test]
    fn the_largest_of_many_differences_must_be_clearer() {
        let among = |count| compare_rebuilds(&[290, 300, 310], &[340, 350, 360], count);
        assert_eq!(among(1), RebuildDifference::Ratio(350.0 / 300.0));
        assert_eq!(among(100), RebuildDifference::WithinSpread);
    }

    #[test]
    fn one_build_says_nothing_of_the_spread() {
        let found = compare_rebuilds(&[300], &[100, 100], 1);
        assert_eq!(found, RebuildDifference::Unknown);
    }
}
