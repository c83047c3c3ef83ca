//! `bulk` beside PostgreSQL 18, and beside one sort of the same keys.

use std::hint::black_box;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use spgbench::stats::median;

use crate::common::{RANGES, Server, build, number, once, seconds};

pub fn run() {
    for (rows, order, sql_order, target) in
        [(100_000, "ordered", "", 100), (1_000_000, "shuffled", "ORDER BY random()", 10)]
    {
        let mut server = Server::start("18.6", &format!("{} {sql_order}", RANGES.replace('N', &rows.to_string())));
        let pair = |_| {
            (server.time_build(), number(&once(&format!("--base bulk --rows {rows} --order {order}"))["wall_seconds"]))
        };
        let (theirs, ours): (Vec<f64>, Vec<f64>) = (0..3).map(pair).unzip();
        let (theirs, ours) = (median(theirs), median(ours));
        println!(
            "{rows} {order} ranges: PostgreSQL 18 {theirs:.2} s, bulk {:.1} ms: {:.0} times faster (target {target})",
            1e3 * ours,
            theirs / ours
        );
    }

    let large = "--base bulk --rows 10M --order shuffled";
    let mut keys: Vec<(i32, i32)> = (1..=10_000_000).map(|i| (i - 10, i + 10)).collect();
    let (mut sorts, mut builds, mut peak) = (Vec::new(), Vec::new(), 0.0f64);
    for seed in 0..5 {
        keys.shuffle(&mut rand_pcg::Pcg64Mcg::seed_from_u64(seed));
        sorts.push(seconds(|| black_box(&mut keys).sort_unstable()));
        let built = once(large);
        builds.push(number(&built["wall_seconds"]));
        peak = peak.max(number(&built["peak_memory_bytes"]));
    }
    let size = number(&build(&format!("{large} --opt none --runs 1 --no-profile"))["variants"][0]["index"]["bytes"]);
    let (sort, bulk) = (median(sorts), median(builds));
    println!(
        "10 million shuffled ranges: sort_unstable {sort:.2} s, bulk {bulk:.2} s: {:.1} times (target 5)",
        bulk / sort
    );
    println!(
        "memory with the rows {:.0} MB, index {:.0} MB: {:.1} times (target 3)",
        peak / 1e6,
        size / 1e6,
        peak / size
    );

    for workload in ["range-series", "points-quad", "points-kd", "boxes"] {
        let run = build(&format!("{workload} --order shuffled --opt bulk --runs 1 --no-profile"));
        let both = |figure: &str| [0, 2].map(|variant| number(run["variants"][variant].pointer(figure).unwrap()));
        println!(
            "{workload}, shuffled inserts and bulk: pages {:?}, pages read {:?}",
            both("/index/pages"),
            both("/queries/pages_read")
        );
    }
}
