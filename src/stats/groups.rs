//! How much groups of measurements differ from each other, beyond the noise within each.

use statrs::distribution::{ContinuousCDF, FisherSnedecor};

/// The chance that noise alone is taken for a difference between the groups.
const RISK: f64 = 0.05;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum GroupEffect {
    /// No group has two measurements, so nothing tells its own effect from noise.
    Unknown,
    WithinNoise,
    /// The standard deviation of the groups' true means.
    Deviation(f64),
}

/// A one-way analysis of variance with random effects. No group is empty.
pub fn group_effect(groups: &[Vec<f64>]) -> GroupEffect {
    let size = |group: &Vec<f64>| group.len() as f64;
    let count: f64 = groups.iter().map(size).sum();
    let (among, within) = (groups.len() as f64 - 1.0, count - groups.len() as f64);
    let Ok(by_chance) = FisherSnedecor::new(among, within) else {
        return GroupEffect::Unknown;
    };
    let overall = groups.iter().flatten().sum::<f64>() / count;
    let (mut between, mut noise) = (0.0, 0.0);
    for group in groups {
        let mean = group.iter().sum::<f64>() / size(group);
        between += size(group) * (mean - overall).powi(2) / among;
        noise += group
            .iter()
            .map(|value| (value - mean).powi(2))
            .sum::<f64>()
            / within;
    }
    if between <= noise * by_chance.inverse_cdf(1.0 - RISK) {
        return GroupEffect::WithinNoise;
    }
    let squared_sizes: f64 = groups.iter().map(|group| size(group).powi(2)).sum();
    let typical_size = (count - squared_sizes / count) / among;
    GroupEffect::Deviation(((between - noise) / typical_size).sqrt())
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn drawn(deviation: f64, groups: usize, repeats: usize, seed: u64) -> GroupEffect {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
        let mut normal = || random.sample::<f64, _>(rand_distr::StandardNormal);
        let group = |_| {
            let mean = deviation * normal();
            (0..repeats).map(|_| mean + 0.05 * normal()).collect()
        };
        group_effect(&(0..groups).map(group).collect::<Vec<_>>())
    }

    #[test]
    fn noise_alone_is_seldom_put_down_to_the_groups() {
        let is_claim = |seed: &u64| drawn(0.0, 12, 2, *seed) != GroupEffect::WithinNoise;
        let claims = (0..1000).filter(is_claim).count();
        assert!((30..=70).contains(&claims), "{claims} of 1000");
    }

    #[test]
    fn the_groups_own_deviation_is_found_without_the_noise() {
        let GroupEffect::Deviation(found) = drawn(0.03, 2000, 3, 1) else {
            panic!("it was not found");
        };
        assert!((found - 0.03).abs() < 0.003, "{found}");
    }

    #[test]
    fn single_measurements_tell_nothing() {
        assert_eq!(drawn(0.3, 64, 1, 1), GroupEffect::Unknown);
    }
}
