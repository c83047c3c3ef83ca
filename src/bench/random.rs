//! Chance that is new in every run.

use std::hash::{BuildHasher, RandomState};

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

/// The order of variants must owe nothing to `--seed`, or every run would share its bias.
pub fn unseeded_random() -> Pcg64Mcg {
    Pcg64Mcg::seed_from_u64(RandomState::new().hash_one(0))
}
