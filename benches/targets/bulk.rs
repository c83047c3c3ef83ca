//! `bulk` beside PostgreSQL 18 and one sort of the same keys, and its index beside that of inserts.

use std::hint::black_box;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use spgbench::stats::median;

use crate::common::{RANGES, Server, build, number, once, seconds};
use crate::shared::{BULK_WORKLOADS, BulkOverInserts, NEWEST};

pub fn speed() {
    for (rows, order, sql_order, target) in [
        (100_000, "ordered", "", 100),
        (1_000_000, "shuffled", "ORDER BY random()", 10),
    ] {
        let mut server = Server::start(
            NEWEST,
            &format!("{} {sql_order}", RANGES.replace('N', &rows.to_string())),
        );
        let pair = |_| {
            (
                server.time_build(),
                number(
                    &once(&format!("--base bulk --rows {rows} --order {order}"))["wall_seconds"],
                ),
            )
        };
        let (theirs, ours): (Vec<f64>, Vec<f64>) = (0..3).map(pair).unzip();
        let (theirs, ours) = (median(theirs), median(ours));
        println!(
            "{rows} {order} ranges: PostgreSQL 18 {theirs:.2} s, bulk {:.1} ms: {:.0} \
             times faster (target {target})",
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
    let run = build(&format!("{large} --opt none --runs 1 --no-profile"));
    let size = number(&run["variants"][0]["index"]["bytes"]);
    let (sort, bulk) = (median(sorts), median(builds));
    println!(
        "10 million shuffled ranges: sort_unstable {sort:.2} s, bulk {bulk:.2} s: {:.1} \
         times (target 5)",
        bulk / sort
    );
    println!(
        "memory with the rows {:.0} MB, index {:.0} MB: {:.1} times (target 3)",
        peak / 1e6,
        size / 1e6,
        peak / size
    );
}

pub fn index() {
    let sizes: Vec<usize> = (0..=72)
        .map(|step| (250.0 * 4000f64.powf(f64::from(step) / 72.0)).round() as usize)
        .collect();
    for workload in BULK_WORKLOADS {
        let tables = sizes
            .par_iter()
            .flat_map(|rows| [1, 2].map(|seed| (*rows, seed)));
        let results: Vec<_> = tables
            .map(|(rows, seed)| (rows, BulkOverInserts::of_shuffled(workload, rows, seed)))
            .collect();
        let summary = |figure: fn(&BulkOverInserts) -> f64| {
            let ratios: Vec<f64> = results.iter().map(|(_, result)| figure(result)).collect();
            let worse: Vec<usize> = results
                .iter()
                .filter(|(_, result)| figure(result) > 1.0)
                .map(|(rows, _)| *rows)
                .collect();
            let highest = ratios.iter().copied().fold(0.0, f64::max);
            format!(
                "median {:.2}, highest {highest:.3}, above 1 at {worse:?} rows",
                median(ratios)
            )
        };
        println!(
            "{workload}, bulk over shuffled inserts in {} tables (target 1)",
            results.len()
        );
        println!(
            "  size: {}\n  pages read: {}",
            summary(|result| result.size),
            summary(|result| result.pages_read)
        );
    }
}
