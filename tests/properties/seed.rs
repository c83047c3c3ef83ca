//! The same cases on every run.

use proptest::test_runner::{Config, RngSeed};

pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(2012),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    }
}
