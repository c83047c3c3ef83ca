//! Verdicts on PostgreSQL's own source, compiled from git and timed over code layouts.

use serde_json::Value;
use spgbench::testing::stats::median;

use crate::common::{build, comparison, is_difference, number, seconds};
use crate::source::{
    BUILD_FILE, add_dead_code, branch, build_from, described, percent, repository, take_out_labels,
    take_out_procinfo,
};

const WORKLOAD: &str = "range-series --rows 15000 --no-profile";

/// The change that each single layout showed, in percent.
fn by_layout(run: &Value) -> Vec<f64> {
    let change =
        |leg: &Value| 100.0 * (number(&leg["seconds"][1]) / number(&leg["seconds"][0]) - 1.0);
    run["legs"].as_array().unwrap().iter().map(change).collect()
}

/// Every trial is a run of its own, with the fewest layouts that a run takes by default.
pub fn dead_code() {
    let repository = repository("15");
    branch(&repository, "dead-code", || add_dead_code(&repository));
    let arguments = format!("{WORKLOAD} --git main --git dead-code --layouts 12 --runs 12");
    let runs: Vec<Value> = (0..20)
        .map(|_| build_from(&repository, &arguments))
        .collect();
    let wrong = runs
        .iter()
        .filter(|run| is_difference(&run["comparisons"][0]))
        .count();
    println!("dead code called different in {wrong} of 20 (target 2)");

    let changes: Vec<f64> = runs.iter().flat_map(by_layout).collect();
    let deviation =
        (changes.iter().map(|change| change * change).sum::<f64>() / changes.len() as f64).sqrt();
    let lowest = changes.iter().copied().fold(f64::MAX, f64::min);
    let highest = changes.iter().copied().fold(f64::MIN, f64::max);
    println!(
        "single layouts read {lowest:+.1}% to {highest:+.1}%, with a deviation of \
         {deviation:.1} points"
    );
    // A bias that is too small for one trial to see would show here.
    let count = changes.len() as f64;
    let mean = changes.iter().sum::<f64>() / count;
    let error = 2.0 * deviation / count.sqrt();
    println!("all {count} layouts together: {mean:+.2}%, give or take {error:.2}");
}

/// After the table is scanned, the build spins for 3% of the CPU time that the scan took.
pub fn planted() {
    let repository = repository("15");
    branch(&repository, "planted", || {
        let clock = "#include <time.h>\n\nstatic double planted_start;\n\n\
                     static double\nplanted_clock(void)\n{\n\tstruct timespec now;\n\n\
                     \tclock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);\n\
                     \treturn now.tv_sec + now.tv_nsec / 1e9;\n}\n\ntypedef struct";
        repository.edit(BUILD_FILE, "typedef struct", clock);
        let scan = "reltuples = table_index_build_scan(";
        repository.edit(
            BUILD_FILE,
            scan,
            &format!("planted_start = planted_clock();\n\t{scan}"),
        );
        let after_scan = "MemoryContextDelete(buildstate.tmpCtx);";
        let spin = "for (double end = 1.03 * planted_clock() - 0.03 * planted_start; \
                    planted_clock() < end;) {}";
        repository.edit(BUILD_FILE, after_scan, &format!("{spin}\n\t{after_scan}"));
    });
    let arguments = format!("{WORKLOAD} --git main --git planted");
    // This one compiles, so that the trials need not.
    build_from(&repository, &format!("{arguments} --runs 1"));
    // Half the layouts that such a run takes by default, which only makes the trial harder.
    let arguments = format!("{arguments} --layouts 32");
    let mut longest: f64 = 0.0;
    let mut found = Vec::new();
    for _ in 0..10 {
        let mut run = Value::Null;
        longest = longest.max(seconds(|| run = build_from(&repository, &arguments)));
        let comparison = run["comparisons"][0].clone();
        println!(
            "  {} in {} layouts",
            described(&comparison),
            by_layout(&run).len()
        );
        found.push(comparison);
    }
    let slower = found
        .iter()
        .filter(|comparison| comparison["verdict"] == "slower")
        .count();
    let typical = median(found.iter().map(|comparison| percent(comparison, "ratio")));
    println!(
        "planted 3% found in {slower} of 10 (target 9), as {typical:+.1}%; longest run \
         {longest:.0} s (target 600)"
    );
}

/// The two optimizations that were published, on a real server and in the engine.
pub fn published() {
    let repository = repository("15");
    branch(&repository, "neither", || {
        take_out_procinfo(&repository);
        take_out_labels(&repository);
    });
    branch(&repository, "procinfo", || take_out_labels(&repository));
    branch(&repository, "labels", || take_out_procinfo(&repository));
    let variants = "--git neither --git procinfo --git labels --git procinfo+labels=main";
    let on_server = build_from(&repository, &format!("{WORKLOAD} {variants}"));
    // The base has what PostgreSQL 15 does besides.
    let toggles = "--base is-reset+short-values --opt procinfo,labels,procinfo+labels";
    let in_engine = build(&format!("{WORKLOAD} {toggles}"));
    for name in ["procinfo", "labels", "procinfo+labels"] {
        let [server, engine] =
            [&on_server, &in_engine].map(|run| described(comparison(run, name, "cpu")));
        println!("{name}: PostgreSQL 15 {server}, the engine {engine}");
    }
}
