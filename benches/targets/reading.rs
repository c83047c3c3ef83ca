//! Reading large files: `perf script` beside inferno, `compare` beside `show`, and rows at ten
//! times the size.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufWriter, Write};

use rand::{RngExt, SeedableRng};
use spgbench::testing::stats::median;

use crate::common::{BINARY, command, cost, number, once, scratch, seconds};

/// About 4,000 distinct stacks of 12 to 24 frames, whatever the size.
fn write_perf_script(megabytes: usize) -> String {
    let path = scratch(&format!("script-{megabytes}.txt"));
    let (mut file, mut written) = (BufWriter::new(File::create(&path).unwrap()), 0);
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    while written < megabytes * 1_000_000 {
        let stack: usize = random.random_range(0..4000);
        let mut sample = format!(
            "postgres  5298   {:.6}:    1003009 cpu-clock: \n",
            written as f64 / 1e6
        );
        for depth in 0..12 + stack % 13 {
            let function = (stack >> depth) * 31 % 997 + depth;
            sample += &format!(
                "\t{:>16x} heapam_index_build_{function}+0x{:x} \
                 (/usr/lib/postgresql/bin/postgres)\n",
                0x20_0000 + function * 64,
                random.random_range(0..512)
            );
        }
        written += sample.len() + 1;
        writeln!(file, "{sample}").unwrap();
    }
    path.display().to_string()
}

/// Needs `cargo install inferno`.
pub fn profiles() {
    let show = |file: &str| cost(command(BINARY, &format!("show {file} --format folded")));
    let file = write_perf_script(100);
    let pairs: Vec<_> = (0..9)
        .map(|_| {
            (
                show(&file),
                cost(command(
                    "inferno-collapse-perf",
                    &format!("--nthreads 1 {file}"),
                )),
            )
        })
        .collect();
    let (ours, theirs) = (
        median(pairs.iter().map(|pair| pair.0.seconds)),
        median(pairs.iter().map(|pair| pair.1.seconds)),
    );
    println!(
        "100 MB: spgbench {ours:.2} s, inferno-collapse-perf {theirs:.2} s: {:.2} times \
         (target 1); {:.0} MB",
        ours / theirs,
        pairs[0].0.megabytes
    );
    let larger = write_perf_script(1000);
    let cost = show(&larger);
    println!(
        "1 GB of the same stacks: {:.2} s, {:.0} MB",
        cost.seconds, cost.megabytes
    );
    std::fs::remove_file(larger).unwrap();
}

/// 100,000 distinct stacks of 15 to 45 frames among 5,000 functions. Each function has four
/// callees, and calls the first most often.
fn write_folded(seed: u64) -> String {
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
    let mut stacks = BTreeSet::new();
    while stacks.len() < 100_000 {
        let mut stack = vec![0];
        for depth in 1..random.random_range(15..=45) {
            let callee = if random.random_bool(0.8) {
                1
            } else {
                random.random_range(2..=4)
            };
            stack.push((stack[depth - 1] * 31 + callee * 977) % 5000);
        }
        stacks.insert(stack);
    }
    let path = scratch(&format!("stacks-{seed}.folded"));
    let mut file = BufWriter::new(File::create(&path).unwrap());
    for stack in stacks {
        let names = stack
            .iter()
            .map(|function| format!("heapam_index_build_{function}"));
        let line = Vec::from_iter(names).join(";");
        writeln!(file, "{line} {}", random.random_range(1..100)).unwrap();
    }
    path.display().to_string()
}

pub fn comparison() {
    let [before, after] = [1, 2].map(write_folded);
    let out = scratch("comparison").display().to_string();
    let show = cost(command(BINARY, &format!("show {before}")));
    println!(
        "show, of one profile: {:.2} s, {:.0} MB",
        show.seconds, show.megabytes
    );
    for (name, arguments) in [
        ("compare --json", format!("compare {before} {after} --json")),
        (
            "compare --out",
            format!("compare {before} {after} --overwrite --out {out}"),
        ),
        ("show --format svg", format!("show {before} --format svg")),
        ("show --format html", format!("show {before} --format html")),
    ] {
        let cost = cost(command(BINARY, &arguments));
        println!(
            "{name}: {:.2} s, {:.1} times show; {:.0} MB (target 200)",
            cost.seconds,
            cost.seconds / show.seconds,
            cost.megabytes
        );
    }
}

pub fn rows() {
    for rows in [1_000_000u64, 10_000_000] {
        let path = scratch("rows.csv");
        let mut file = BufWriter::new(File::create(&path).unwrap());
        writeln!(file, "id,low,high")
            .and_then(|()| {
                (0..rows).try_for_each(|i| writeln!(file, "{i},{0},{0}0", i * 7919 % 1_000_003))
            })
            .unwrap();
        drop(file);
        let mut built = serde_json::Value::Null;
        let whole = seconds(|| {
            built = once(&format!(
                "--data {} --column low,high --type int4range --base bulk",
                path.display()
            ))
        });
        println!(
            "{rows} rows of CSV load in {:.2} s; {:.0} MB with a bulk build",
            whole - number(&built["wall_seconds"]),
            number(&built["peak_memory_bytes"]) / 1e6
        );
    }
}
