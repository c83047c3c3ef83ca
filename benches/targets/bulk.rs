//! `bulk` beside PostgreSQL 18 and one sort of the same keys, and its index beside that of inserts.

use std::hint::black_box;
use std::net::{Ipv4Addr, Ipv6Addr};

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use spgbench::testing::engine::{INET_OPS, OpClass, Rows, TEXT_OPS};
use spgbench::testing::stats::median;
use spgbench::testing::workload::{Order, Overrides, builtin};

use crate::common::{RANGES, Server, build, number, once, scratch, seconds};
use crate::shared::{BULK_WORKLOADS, BulkOverInserts, NEWEST};

const MILLION: usize = 1_000_000;
/// Debian's `wamerican-insane` puts 660,000 words here.
const WORD_LIST: &str = "/usr/share/dict/words";

/// Of the server's build and of the engine's, which take turns.
fn median_seconds(server: &mut Server, arguments: &str) -> (f64, f64) {
    let pair = |_| {
        (
            server.time_build(),
            number(&once(arguments)["wall_seconds"]),
        )
    };
    let (theirs, ours): (Vec<f64>, Vec<f64>) = (0..3).map(pair).unzip();
    (median(theirs), median(ours))
}

pub fn speed() {
    for (rows, order, sql_order, target) in [
        (100_000, "ordered", "", 100),
        (1_000_000, "shuffled", "ORDER BY random()", 10),
    ] {
        let mut server = Server::start(
            NEWEST,
            &format!("{} {sql_order}", RANGES.replace('N', &rows.to_string())),
        );
        let arguments = format!("--base bulk --rows {rows} --order {order}");
        let (theirs, ours) = median_seconds(&mut server, &arguments);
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
    let mut on_all_cores = Vec::new();
    for seed in 0..5 {
        keys.shuffle(&mut rand_pcg::Pcg64Mcg::seed_from_u64(seed));
        sorts.push(seconds(|| black_box(&mut keys).sort_unstable()));
        let built = once(large);
        builds.push(number(&built["wall_seconds"]));
        on_all_cores.push(number(&built["cpu_seconds"]));
        peak = peak.max(number(&built["peak_memory_bytes"]));
    }
    let run = build(&format!("{large} --opt none --runs 1 --no-profile"));
    let size = number(&run["variants"][0]["index"]["bytes"]);
    let (sort, bulk) = (median(sorts), median(builds));
    println!(
        "10 million shuffled ranges: sort_unstable {sort:.2} s, bulk {bulk:.2} s: {:.1} \
         times, and {:.1} times in the CPU time of all cores (target 2)",
        bulk / sort,
        median(on_all_cores) / sort
    );
    println!(
        "memory with the rows {:.0} MB, index {:.0} MB: {:.1} times (target 3)",
        peak / 1e6,
        size / 1e6,
        peak / size
    );
}

/// Text and inet, at a million shuffled rows.
pub fn radix() {
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    compare("words", &TEXT_OPS, &values_of("words", &TEXT_OPS));
    if let Ok(list) = std::fs::read_to_string(WORD_LIST) {
        let mut words: Vec<String> = list.lines().cycle().take(MILLION).map(Into::into).collect();
        words.shuffle(&mut random);
        compare(WORD_LIST, &TEXT_OPS, &words);
    } else {
        println!("{WORD_LIST} is missing, so no real words are measured");
    }

    let urls = (0..MILLION).map(|_| {
        let [shop, shelf, id] = [40, 300, MILLION].map(|count| random.random_range(0..count));
        format!("https://shop{shop}.example.org/catalogue/{shelf}/products/by-number/item?id={id}")
    });
    compare("URLs", &TEXT_OPS, &urls.collect::<Vec<_>>());

    compare("networks", &INET_OPS, &values_of("networks", &INET_OPS));
    let addresses = (0..MILLION).map(|row| {
        if row % 3 == 0 {
            let host = u128::from(random.random::<u64>()) << 32;
            Ipv6Addr::from_bits(0x2001_0DB8 << 96 | host).to_string()
        } else {
            let mask = random.random_range(24..=32);
            format!("{}/{mask}", Ipv4Addr::from_bits(random.random()))
        }
    });
    compare("both families", &INET_OPS, &addresses.collect::<Vec<_>>());
}

fn values_of(workload: &str, class: &OpClass) -> Vec<String> {
    let overrides = Overrides {
        rows: Some(MILLION),
        order: Some(Order::Shuffled),
        seed: None,
    };
    let table = builtin::named(workload).unwrap().table(overrides).unwrap();
    let stored = table.rows.values().flatten();
    stored
        .map(|value| class.decode(value).unwrap().to_string())
        .collect()
}

/// The server and `bulk` get the same values in the same order.
fn compare(name: &str, class: &'static OpClass, values: &[String]) {
    let value_type = class.types[0];
    let (file, lines) = (scratch("values.txt"), values.join("\n") + "\n");
    std::fs::write(&file, &lines).unwrap();
    let mut server = Server::empty(NEWEST);
    server.run(&format!("CREATE TABLE t (v {})", value_type.name()));
    server
        .session
        .copy_in("COPY t FROM STDIN", |out| out.write_all(lines.as_bytes()))
        .unwrap();
    server.run("VACUUM t");
    let arguments = format!(
        "--base bulk --data {} --type {}",
        file.display(),
        value_type.name()
    );
    let (theirs, ours) = median_seconds(&mut server, &arguments);

    let (mut rows, mut buffer) = (Rows::new(value_type), Vec::new());
    for value in values {
        rows.push(Some(value_type.parse(value).unwrap().encode(&mut buffer)));
    }
    let BulkOverInserts { size, pages_read } = BulkOverInserts::of_rows(class, &rows);
    println!(
        "{name}: PostgreSQL 18 {theirs:.2} s, bulk {:.0} ms: {:.0} times faster (target 10); \
         over inserts, size {size:.2} and pages read {pages_read:.2} (target 1)",
        1e3 * ours,
        theirs / ours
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
