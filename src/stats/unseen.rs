//! How many kinds a larger sample would add, from how many were seen once, twice and three times.
//!
//! Each kind is taken to turn up at a rate of its own, and the rates to have a gamma distribution.
//! Its two parameters follow from the ratios of the three counts.

/// How many kinds were seen once, twice and three times.
#[derive(Debug, Clone, Copy, Default)]
pub struct RareKinds(pub [f64; 3]);

impl RareKinds {
    /// In a sample that is `reach` times as large. The rates are taken to be as unequal as the
    /// counts say, plus `standard_errors`.
    pub fn unseen(self, reach: f64, standard_errors: f64) -> f64 {
        let [once, twice, thrice] = self.0;
        let further = (reach - 1.0).max(0.0);
        if once == 0.0 || twice == 0.0 {
            return once * further;
        }
        let repeating = 2.0 * twice / once;
        let error = 3.0 * (thrice + 1.0).sqrt() / twice;
        let inequality = 3.0 * thrice / twice - repeating + standard_errors * error;
        // At 0 all rates are equal, and the formula below has that as its limit.
        let inequality = inequality.clamp(1e-6, 1.0);
        let shape = repeating / inequality - 1.0;
        let growth = (inequality * further).ln_1p();
        if shape.abs() < 1e-6 {
            return once / inequality * growth;
        }
        once / (shape * inequality) * -(-shape * growth).exp_m1()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use rand::{RngExt, SeedableRng};

    use super::*;

    /// The estimate for a million draws from the first 50,000, divided by the truth.
    fn ratio(kind: fn(f64) -> f64) -> f64 {
        let mut random = rand_pcg::Pcg64::seed_from_u64(1);
        let mut counts: HashMap<u64, usize> = HashMap::new();
        let mut estimate = 0.0;
        for drawn in 1..=1_000_000 {
            *counts.entry(kind(random.random()) as u64).or_default() += 1;
            if drawn == 50_000 {
                let seen = |times| counts.values().filter(|count| **count == times).count() as f64;
                estimate = counts.len() as f64 + RareKinds([1, 2, 3].map(seen)).unseen(20.0, 0.0);
            }
        }
        estimate / counts.len() as f64
    }

    #[test]
    fn unique_repeated_and_skewed_kinds_are_all_foreseen() {
        let kinds: [fn(f64) -> f64; 3] = [|u| u * 1e15, |u| u * 1e5, |u| u.powi(4) * 1e6];
        for ratio in kinds.map(ratio) {
            assert!((0.8..1.25).contains(&ratio), "{ratio}");
        }
    }
}
