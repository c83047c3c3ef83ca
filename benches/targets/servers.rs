//! Verdicts on real servers: two known changes, and a server against itself.

use crate::common::{
    BINARY, build, command, is_difference, number, output, scratch, server_folder,
};
use crate::shared::NEWEST;

pub fn run() {
    let gist = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/workloads/examples/gist-points.toml"
    );
    for (workload, old, new) in [
        ("int-concurrently", "9.5.4", "9.6.3"),
        (gist, "13.23", "14.23"),
    ] {
        build(&format!(
            "{workload} --server {} --server {}",
            server_folder(old),
            server_folder(new)
        ));
        println!(
            "{}",
            output(command(
                BINARY,
                &format!("show {}", scratch("run").display())
            ))
        );
    }
    let itself = format!(
        "--rows 15000 --runs 6 --no-profile --server a={0} --server b={0}",
        server_folder(NEWEST)
    );
    let runs: Vec<_> = (0..20).map(|_| build(&itself)).collect();
    let wrong = runs
        .iter()
        .filter(|run| is_difference(&run["comparisons"][0]))
        .count();
    let paired = runs
        .iter()
        .filter(|run| run["schedule"] == "paired")
        .count();
    let width = spgbench::testing::stats::median(runs.iter().map(|run| {
        50.0 * (number(&run["comparisons"][0]["high"]) - number(&run["comparisons"][0]["low"]))
    }));
    println!(
        "18.6 against itself: faster or slower in {wrong} of 20 (target 3); {paired} \
         paired; median interval +-{width:.1}%"
    );
}
