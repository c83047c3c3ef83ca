//! How much longer a server's build takes while it is sampled.
//!
//! The machine's speed drifts within seconds, so this takes many short builds in random order.
//! A rate four times ours stands beside it, to show that a cost would be seen.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;
use spgbench::testing::profile::{BinaryCache, Recording, SERVER_HZ};
use spgbench::testing::stats::{Pair, compare};

use crate::common::{RANGES, Server};
use crate::sampler::sampled_build;
use crate::shared::NEWEST;

const ROUNDS: usize = 3600;
/// The first is the plain build.
const RATES: [Option<u64>; 3] = [None, Some(SERVER_HZ), Some(4 * SERVER_HZ)];

pub fn run() {
    let mut server = Server::start(NEWEST, &RANGES.replace('N', "5000"));
    let binaries = BinaryCache::default();
    let mut rounds = Vec::new();
    let mut order: Vec<usize> = (0..RATES.len()).collect();
    let mut random = Pcg64::seed_from_u64(1);
    for _ in 0..ROUNDS {
        let mut seconds = [0.0; RATES.len()];
        order.shuffle(&mut random);
        for arm in order.iter().copied() {
            let mut recording = Recording::default();
            seconds[arm] = sampled_build(&mut server, RATES[arm], &binaries, &mut recording);
        }
        rounds.push(seconds);
    }
    println!("wall time against a plain build's (target: under 1.02 at {SERVER_HZ} Hz)");
    for (arm, rate) in RATES.iter().enumerate().skip(1) {
        let pair = |seconds: &[f64; 3]| Pair {
            variant: seconds[arm],
            against: seconds[0],
        };
        let blocks = rounds
            .chunks(24)
            .map(|block| block.iter().map(pair).collect());
        let ratio = compare(&Vec::from_iter(blocks), 1);
        let hz = rate.unwrap_or(0);
        println!(
            "{hz:>5} Hz: {:.4}, {:.4?}",
            ratio.value,
            ratio.interval().unwrap()
        );
    }
}
