//! Whether two sets of rebuilds differ. A server may make random choices while it builds, so the
//! size of one index, or the pages that queries read in it, is only a sample.

use std::ops::RangeInclusive;

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The chance that equal sources are called different, in one comparison and in all of a sweep's.
const RISK: f64 = 0.01;
const RISK_TOGETHER: f64 = 0.05;

/// Where the mean after, divided by the mean before, lies, as one of this many `comparisons`. It is
/// Student's t-test with a pooled variance. `None` for too few builds.
pub fn ratio_interval(
    before: &[f64],
    after: &[f64],
    resolution: f64,
    comparisons: usize,
) -> Option<RangeInclusive<f64>> {
    if before.len() < 2 || after.len() < 2 {
        return None;
    }
    if before.len().min(after.len()) > 2
        && before.iter().chain(after).all(|value| *value == before[0])
    {
        return Some(1.0..=1.0);
    }
    let degrees_of_freedom = (before.len() + after.len() - 2) as f64;
    let variance = (squared_deviations(before) + squared_deviations(after)) / degrees_of_freedom;
    // Values come in steps, so a few equal ones do not show that there is no spread.
    let deviation = variance.sqrt().max(resolution / 2.0);
    let error = deviation * (1.0 / before.len() as f64 + 1.0 / after.len() as f64).sqrt();
    let risk = RISK.min(RISK_TOGETHER / comparisons as f64);
    let factor = StudentsT::new(0.0, 1.0, degrees_of_freedom)
        .expect("there are two or more degrees of freedom")
        .inverse_cdf(1.0 - risk / 2.0);
    let margin = factor * error;
    Some((mean(after) - margin).max(0.0) / mean(before)..=(mean(after) + margin) / mean(before))
}

/// The factor by which two counts of instructions may differ by chance, where counting one build
/// twice gave a difference of the share `spread`.
pub fn count_margin(spread: f64) -> f64 {
    // The C library's work depends a little on addresses.
    const LEAST: f64 = 1e-4;
    1.0 + (3.0 * spread).max(LEAST)
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn squared_deviations(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn differ(before: [u32; 3], after: [u32; 3], comparisons: usize) -> bool {
        let interval = ratio_interval(
            &before.map(f64::from),
            &after.map(f64::from),
            1.0,
            comparisons,
        );
        !interval.unwrap().contains(&1.0)
    }

    #[test]
    fn one_source_against_itself_hardly_ever_differs() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let mut builds = || [0; 3].map(|_| random.random_range(1240..1280));
        let claims = (0..1000).filter(|_| differ(builds(), builds(), 1)).count();
        assert!(claims <= 25, "{claims} of 1000");
    }

    #[test]
    fn one_page_is_no_difference_even_without_a_visible_spread() {
        assert!(!differ([63; 3], [62; 3], 1));
        assert_eq!(
            ratio_interval(&[63.0; 3], &[63.0; 3], 1.0, 1),
            Some(1.0..=1.0)
        );
    }

    #[test]
    fn a_third_smaller_shows_in_three_builds_a_side() {
        assert!(differ([290, 300, 310], [195, 200, 205], 1));
    }

    #[test]
    fn the_largest_of_many_differences_must_be_clearer() {
        assert!(differ([290, 300, 310], [340, 350, 360], 1));
        assert!(!differ([290, 300, 310], [340, 350, 360], 100));
    }

    #[test]
    fn one_build_says_nothing_of_the_spread() {
        assert_eq!(ratio_interval(&[300.0], &[100.0, 100.0], 1.0, 1), None);
    }
}
