//! Reading large files: `perf script` beside inferno, and rows at ten times the size.

use std::fs::File;
use std::io::{BufWriter, Write};

use rand::{RngExt, SeedableRng};
use spgbench::stats::median;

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
