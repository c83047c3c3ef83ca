//! How long an answer takes with default flags, and how often it is wrong, on PostgreSQL's own source.

use std::time::SystemTime;

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use serde_json::Value;
use spgbench::testing::measure::{DEFAULT_LOOKS, Goal, replay};
use spgbench::testing::stats::{Pair, median};

use crate::common::{is_difference, number, scratch, seconds, trials};
use crate::source::{
    BUILD_FILE, add_dead_code, branch, build_from, described, percent, plant_slowdown, repository,
};

/// A build of about 0.4 s.
const RANGES: &str = "range-series --rows 22000";
const TRIGRAMS: &str = "\
    CREATE EXTENSION pg_trgm;\n\
    CREATE TABLE t AS SELECT md5(i::text) AS v FROM generate_series(1, 30000) i;\n\
    CREATE INDEX ON t USING gin (v gin_trgm_ops);\n";
const GIN_FILE: &str = "src/backend/access/gin/gininsert.c";

fn layouts(run: &Value) -> &[Value] {
    run["legs"].as_array().unwrap()
}

/// Each turn edits one file of the working tree, which is compiled, timed, profiled and counted.
pub fn turns() {
    let repository = repository("15");
    let trigrams = scratch("trigrams.sql");
    std::fs::write(&trigrams, TRIGRAMS).unwrap();
    for (name, workload, file) in [
        ("SP-GiST", RANGES.into(), BUILD_FILE),
        ("GIN", trigrams.display().to_string(), GIN_FILE),
    ] {
        let turn = |percent: f64| {
            repository.git(&["restore", "."]);
            // No earlier turn has had this very slowdown, so the cache does not have it.
            let unique =
                f64::from(SystemTime::UNIX_EPOCH.elapsed().unwrap().subsec_micros()) * 1e-8;
            plant_slowdown(&repository, file, percent + unique);
            let mut run = Value::Null;
            let arguments = format!("{workload} --git main --git .");
            let taken = seconds(|| run = build_from(&repository, &arguments));
            (run, taken)
        };
        // The first turn compiles the baseline too, and counts it.
        turn(25.0);
        for (percent, target) in [(4.0, 100), (25.0, 60)] {
            let in_builds = (0..trials(5)).map(|_| {
                let (run, taken) = turn(percent);
                let (build, comparison) = (&run["variants"][0]["seconds"], &run["comparisons"][0]);
                assert_eq!(comparison["evidence"], "instructions");
                println!(
                    "  {taken:.1} s for a build of {:.2} s: {} in {} layouts",
                    number(build),
                    described(comparison),
                    layouts(&run).len()
                );
                taken / number(build)
            });
            let typical = median(in_builds);
            println!("{name}, {percent}%: a turn takes {typical:.0} builds (target {target})");
        }
    }
}

fn holds(comparison: &Value, truth: f64) -> bool {
    (number(&comparison["low"])..=number(&comparison["high"])).contains(&truth)
}

/// Dead code, which only moves the other code, in runs that end by themselves.
pub fn equal_code() {
    let repository = repository("15");
    branch(&repository, "dead-code", || add_dead_code(&repository));
    let arguments = format!("{RANGES} --no-profile --git main --git dead-code");
    let runs = Vec::from_iter((0..trials(40)).map(|_| {
        let run = build_from(&repository, &arguments);
        let comparison = described(&run["comparisons"][0]);
        println!("  {comparison} in {} layouts", layouts(&run).len());
        run
    }));
    let count = |test: fn(&Value) -> bool| {
        let comparisons = runs.iter().map(|run| &run["comparisons"][0]);
        comparisons.filter(|comparison| test(comparison)).count()
    };
    println!(
        "of {} runs, {} call it different, {} miss the truth (target 5% each) and {} are unclear",
        runs.len(),
        count(is_difference),
        count(|comparison| !holds(comparison, 1.0)),
        count(|comparison| comparison["verdict"] == "unclear"),
    );

    let pair = |leg: &Value| Pair {
        variant: number(&leg["seconds"][1]),
        against: number(&leg["seconds"][0]),
    };
    let rounds: Vec<Pair> = runs.iter().flat_map(layouts).map(pair).collect();
    let changes = Vec::from_iter(rounds.iter().map(|round| 100.0 * (round.ratio() - 1.0)));
    let squares: f64 = changes.iter().map(|change| change * change).sum();
    println!(
        "{} layouts read {:+.1}% to {:+.1}%, with a deviation of {:.1} points; together {:+.2}%",
        rounds.len(),
        changes.iter().copied().fold(f64::MAX, f64::min),
        changes.iter().copied().fold(f64::MIN, f64::max),
        (squares / rounds.len() as f64).sqrt(),
        100.0 * (Pair::sum(&rounds).ratio() - 1.0)
    );
    for truth in [1.0, 1.01, 1.02, 0.96, 0.75] {
        replay_with_truth(&rounds, truth);
    }
}

/// Draws from the recorded `rounds`, with the variant's times multiplied by `truth`.
fn replay_with_truth(rounds: &[Pair], truth: f64) {
    const REPLAYS: usize = 1000;
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    let mut next = || {
        let Pair { variant, against } = *rounds.choose(&mut random).unwrap();
        let variant = variant * truth;
        Pair { variant, against }
    };
    let replays = (0..REPLAYS).map(|_| replay(DEFAULT_LOOKS, Goal::Verdict, 0.0, &mut next));
    let replays = Vec::from_iter(replays);
    let leaving_out = |ratio: f64| {
        let intervals = replays.iter().flat_map(|it| it.estimate.interval());
        let without = intervals.filter(|it| !(it.low..=it.high).contains(&ratio));
        without.count()
    };
    println!(
        "{REPLAYS} replays at {truth}: {} miss the truth, {} call it different; median {} layouts",
        leaving_out(truth),
        leaving_out(1.0),
        median(replays.iter().map(|it| it.rounds as f64))
    );
}

/// A slowdown of 1%, which takes `--precision` to find.
pub fn planted() {
    let repository = repository("15");
    branch(&repository, "planted", || {
        plant_slowdown(&repository, BUILD_FILE, 1.0)
    });
    let arguments = format!("{RANGES} --git main --git planted");
    // This one compiles, so that the trials need not.
    build_from(&repository, &format!("{arguments} --runs 1 --no-profile"));
    let arguments = format!("{arguments} --precision 0.6 --budget 300");
    let mut longest: f64 = 0.0;
    let found = Vec::from_iter((0..trials(10)).map(|_| {
        let mut run = Value::Null;
        let taken = seconds(|| run = build_from(&repository, &arguments));
        longest = longest.max(taken);
        let comparison = run["comparisons"][0].clone();
        let (change, layouts) = (described(&comparison), layouts(&run).len());
        println!("  {change} in {layouts} layouts and {taken:.0} s");
        comparison
    }));
    let slower = found.iter().filter(|it| it["verdict"] == "slower");
    println!(
        "planted 1% found in {} of {} (target 9 of 10), as {:+.1}%; longest run {longest:.0} s \
         (target 300)",
        slower.count(),
        found.len(),
        median(found.iter().map(|it| percent(it, "ratio")))
    );
}
