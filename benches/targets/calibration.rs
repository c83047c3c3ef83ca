//! How often the verdicts are wrong, beside hyperfine on the same pairs of builds.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use spgbench::stats::median;

use crate::common::{
    BINARY, build_command, command, comparison, compile, is_difference, json, number, output,
    scratch, seconds,
};

const SHORT: &str = "--rows 8000";
const PLANTED: &str = "--rows 20000";

/// Runs `trial` `count` times: the first half idle, the second beside a spinning thread.
fn idle_and_busy<T>(count: usize, mut trial: impl FnMut() -> T) -> [Vec<T>; 2] {
    let idle = (0..count / 2).map(|_| trial()).collect();
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| while !std::hint::black_box(&done).load(Ordering::Relaxed) {});
        let busy = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            (0..count / 2).map(|_| trial()).collect()
        }));
        done.store(true, Ordering::Relaxed);
        [idle, busy.unwrap()]
    })
}

/// hyperfine gives no verdict. As its users do, we believe a ratio whose stated error excludes 1.
fn hyperfine(binary: &Path, rows: &str, runs: u32, second: &str) -> std::cmp::Ordering {
    let file = scratch("hyperfine.json");
    let mut hyperfine = command(
        "hyperfine",
        &format!(
            "-N --style none --runs {runs} --export-json {}",
            file.display()
        ),
    );
    hyperfine
        .env("SPGBENCH_PLANT_EVERY", "50")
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

pub fn run() {
    let planted = compile("planted", "--features planted");
    let equal = idle_and_busy(200, || {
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
        "equal builds called different (target 15): spgbench {}, hyperfine {}",
        tally(&equal, |trial| trial.0),
        tally(&equal, |trial| trial.1)
    );

    let with_planted = |every: &str, arguments: &str| {
        let mut command =
            build_command(&planted, &format!("{arguments} --opt planted --no-profile"));
        command.env("SPGBENCH_PLANT_EVERY", every);
        json(command)
    };
    let (mut longest, mut ratios) = (0.0f64, Vec::new());
    let slower = idle_and_busy(40, || {
        let mut run = Value::Null;
        longest = longest.max(seconds(|| {
            run = with_planted("50", &format!("{PLANTED} --runs 4"))
        }));
        ratios.push(number(&comparison(&run, "planted", "cpu")["ratio"]));
        (
            comparison(&run, "planted", "cpu")["verdict"] == "slower",
            hyperfine(&planted, PLANTED, 4, "--base planted").is_gt(),
        )
    });
    println!(
        "planted 2% found (target 36): spgbench {}, hyperfine {}",
        tally(&slower, |trial| trial.0),
        tally(&slower, |trial| trial.1)
    );
    println!(
        "median ratio {:.4}; longest run {longest:.1} s (target 20)",
        median(ratios)
    );

    let counted = idle_and_busy(4, || {
        comparison(
            &with_planted("200", &format!("{SHORT} --runs 1 --count-instructions")),
            "planted",
            "instructions",
        )
        .clone()
    });
    println!(
        "planted 0.5% found by instructions: {}, ratio {:.4}",
        tally(&counted, |found| found["verdict"] == "slower"),
        number(&counted[0][0]["ratio"])
    );
}
