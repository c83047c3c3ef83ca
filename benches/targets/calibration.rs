//! How often the verdicts are wrong, beside hyperfine on the same pairs of builds.

use std::path::Path;

use serde_json::Value;
use spgbench::testing::stats::median;

use crate::common::{
    BINARY, beside_a_hog, build_command, command, comparison, compile, is_difference, json, number,
    output, scratch, seconds,
};

const SHORT: &str = "--rows 8000";
const PLANTED: &str = "--rows 20000";
/// One row in this many descends twice, which is 1% more work.
const ONE_PERCENT: &str = "100";
const HALF_A_PERCENT: &str = "200";

/// Half of them run beside a busy loop.
fn trials() -> usize {
    crate::common::trials(100).next_multiple_of(2)
}

/// Runs `trial` `count` times: the first half idle, the second beside a spinning thread.
fn idle_and_busy<T>(count: usize, mut trial: impl FnMut() -> T) -> [Vec<T>; 2] {
    let idle = (0..count / 2).map(|_| trial()).collect();
    let busy = beside_a_hog(|| (0..count / 2).map(|_| trial()).collect());
    [idle, busy]
}

/// hyperfine gives no verdict. As its users do, we believe a ratio whose stated error excludes 1.
fn hyperfine(binary: &Path, rows: &str, runs: u64, second: &str) -> std::cmp::Ordering {
    let file = scratch("hyperfine.json");
    let mut hyperfine = command(
        "hyperfine",
        &format!(
            "-N --style none --runs {runs} --export-json {}",
            file.display()
        ),
    );
    hyperfine
        .env("SPGBENCH_PLANT_EVERY", ONE_PERCENT)
        .args(["", second].map(|more| format!("{} internal-once {rows} {more}", binary.display())));
    output(hyperfine);
    let results =
        &serde_json::from_slice::<Value>(&std::fs::read(file).unwrap()).unwrap()["results"];
    let [a, b] = [0, 1].map(|side| number(&results[side]["mean"]));
    let error = (number(&results[0]["stddev"]) / a).hypot(number(&results[1]["stddev"]) / b)
        * a.max(b)
        / a.min(b);
    if a.max(b) / a.min(b) - error > 1.0 {
        b.total_cmp(&a)
    } else {
        std::cmp::Ordering::Equal
    }
}

fn tally<T>(halves: &[Vec<T>; 2], test: impl Fn(&T) -> bool) -> String {
    let [idle, busy] = halves
        .each_ref()
        .map(|half| half.iter().filter(|trial| test(trial)).count());
    format!(
        "{} of {} ({idle} idle, {busy} busy)",
        idle + busy,
        2 * halves[0].len()
    )
}

/// A run of the baseline, its control and the planted slowdown.
fn planted_run(binary: &Path, every: &str, arguments: &str) -> Value {
    let mut command = build_command(binary, &format!("{arguments} --opt planted --no-profile"));
    command.env("SPGBENCH_PLANT_EVERY", every);
    json(command)
}

struct PlantedTrial {
    seconds: f64,
    ratio: f64,
    is_found: bool,
    is_found_by_hyperfine: bool,
    is_false_alarm: bool,
}

/// With the default number of rounds. hyperfine gets as many builds.
fn planted_trial(binary: &Path) -> PlantedTrial {
    let mut run = Value::Null;
    let seconds = seconds(|| run = planted_run(binary, ONE_PERCENT, PLANTED));
    let planted = comparison(&run, "planted", "cpu");
    let builds = run["variants"][0]["samples"].as_array().unwrap().len() as u64;
    PlantedTrial {
        seconds,
        ratio: number(&planted["ratio"]),
        is_found: planted["verdict"] == "slower",
        is_found_by_hyperfine: hyperfine(binary, PLANTED, builds.max(2), "--base planted").is_gt(),
        is_false_alarm: is_difference(comparison(&run, "control", "cpu")),
    }
}

fn one_percent(binary: &Path) {
    let halves = idle_and_busy(trials(), || planted_trial(binary));
    println!(
        "planted 1% found (target 9 in 10): spgbench {}, hyperfine {}",
        tally(&halves, |trial| trial.is_found),
        tally(&halves, |trial| trial.is_found_by_hyperfine)
    );
    // A run's two comparisons share its 5%, so the intervals promise 2.5 in 100 for this one.
    println!(
        "the control of those runs called different (target 5 in 100): {}",
        tally(&halves, |trial| trial.is_false_alarm)
    );
    let all = || halves.iter().flatten();
    println!(
        "median ratio {:.4}; longest run {:.1} s (target 30)",
        median(all().map(|trial| trial.ratio)),
        all().map(|trial| trial.seconds).fold(0.0, f64::max)
    );
}

/// Short runs with one comparison, which has the whole 5% to itself.
fn equal_builds() {
    let halves = idle_and_busy(2 * trials(), || {
        let run = json(build_command(
            BINARY,
            &format!("{SHORT} --opt control --runs 3 --no-profile"),
        ));
        (
            is_difference(comparison(&run, "control", "cpu")),
            hyperfine(BINARY.as_ref(), SHORT, 3, "").is_ne(),
        )
    });
    println!(
        "equal builds called different in short runs (5 in 100 promised): spgbench {}, hyperfine {}",
        tally(&halves, |trial| trial.0),
        tally(&halves, |trial| trial.1)
    );
}

fn by_instructions(binary: &Path) {
    let arguments = format!("{SHORT} --runs 1 --count-instructions");
    let halves = idle_and_busy(trials().min(4), || {
        let run = planted_run(binary, HALF_A_PERCENT, &arguments);
        comparison(&run, "planted", "instructions").clone()
    });
    println!(
        "planted 0.5% found by instructions: {}, ratio {:.4}",
        tally(&halves, |found| found["verdict"] == "slower"),
        number(&halves[0][0]["ratio"])
    );
}

pub fn run() {
    let planted = compile("planted", "--features planted");
    one_percent(&planted);
    equal_builds();
    by_instructions(&planted);
}
