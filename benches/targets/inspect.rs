//! How `inspect` grows with the default table, whose tree is a chain.

use std::path::{Path, PathBuf};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use spgbench::testing::engine::{RANGE_OPS, Toggles};
use spgbench::testing::stats::median;
use spgbench::testing::workload::{Overrides, builtin};

use crate::common::{BINARY, command, output, scratch};
use crate::shared::build_index;

fn index_file(rows: usize) -> PathBuf {
    let overrides = Overrides {
        rows: Some(rows),
        ..Overrides::default()
    };
    let table = builtin::named(builtin::DEFAULT).unwrap().table(overrides);
    let pages = build_index(&RANGE_OPS, &table.unwrap().rows, Toggles::default());
    let file = scratch(&format!("chain-{rows}.idx"));
    std::fs::write(&file, bytemuck::cast_slice(&pages)).unwrap();
    file
}

fn cpu_seconds_of_children() -> f64 {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
    (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6
}

fn cpu_seconds(file: &Path, options: &str) -> f64 {
    let mut inspect = command(BINARY, &format!("inspect {options}"));
    inspect.arg(file);
    let before = cpu_seconds_of_children();
    output(inspect);
    cpu_seconds_of_children() - before
}

pub fn run() {
    let [small, large] = [10_000, 100_000].map(index_file);
    let with_class = "--opclass range_ops";
    let cases = [(&small, with_class), (&large, with_class), (&large, "")];
    let rounds: Vec<[f64; 3]> = (0..21)
        .map(|_| cases.map(|(file, options)| cpu_seconds(file, options)))
        .collect();
    let [small, large, without_class] =
        [0, 1, 2].map(|case| median(rounds.iter().map(|round| round[case])));
    println!(
        "100,000 rows take {:.0} ms of CPU: {:.1} times as much as 10,000 (target 15), and {:.1} \
         times as much as without --opclass",
        1e3 * large,
        large / small,
        large / without_class
    );
}
