//! The engine's speed beside real servers', and what each built-in workload costs.

use serde_json::Value;
use spgbench::testing::stats::{Pair, compare, median};
use spgbench::testing::workload::builtin;

use crate::common::{
    BINARY, RANGES, Server, build, build_command, comparison, cost, number, once, scratch,
};
use crate::shared::{DEBIAN, NEWEST};

pub fn against_servers() {
    let mut servers = [DEBIAN, NEWEST].map(|version| {
        (
            version,
            Server::start(version, &RANGES.replace('N', "100000")),
            Vec::new(),
        )
    });
    let mut engine = Vec::new();
    for _ in 0..3 {
        engine.push(number(&once("")["wall_seconds"]));
        servers
            .iter_mut()
            .for_each(|(_, server, times)| times.push(server.time_build()));
    }
    let whole = cost(build_command(BINARY, "--opt=all"));
    let engine = median(engine);
    println!(
        "one baseline build {engine:.1} s; the default command {:.0} s and {:.0} MB (target 500)",
        whole.seconds, whole.megabytes
    );
    for (version, _, times) in servers {
        let server = median(times);
        println!(
            "PostgreSQL {version} {server:.1} s: one build {:.2} times that (target \
             1.25), the command {:.1} times (target 4 for {NEWEST})",
            engine / server,
            whole.seconds / server
        );
    }
    let run = std::fs::read(scratch("run").join("run.json")).unwrap();
    let run: Value = serde_json::from_slice(&run).unwrap();
    for found in run["comparisons"].as_array().unwrap() {
        println!(
            "{}: ratio {:.3}, within {:.2} points",
            found["variant"],
            number(&found["ratio"]),
            margin(number(&found["low"]), number(&found["high"]))
        );
    }
}

pub fn workloads() {
    for recipe in builtin::all()
        .unwrap()
        .iter()
        .filter(|recipe| recipe.name != builtin::DEFAULT)
    {
        let whole = cost(build_command(BINARY, &recipe.name));
        let answer = crate::common::output(crate::common::command(
            BINARY,
            &format!("show {}", scratch("run").display()),
        ));
        println!(
            "{}: {:.0} s (target 60), {:.0} MB\n{answer}",
            recipe.name, whole.seconds, whole.megabytes
        );
    }
}

/// Half the width of an interval of ratios, in points.
fn margin(low: f64, high: f64) -> f64 {
    50.0 * (high - low)
}

/// The sorts in lock step, beside as many whole builds in turn.
pub fn sorts() {
    let run = build("int-concurrently --no-profile");
    let found = comparison(&run, "tid-int8", "cpu");
    let rounds = run["variants"][0]["samples"].as_array().unwrap().len();
    println!(
        "{rounds} rounds in lock step: ratio {:.3}, within {:.1} points (target 5)",
        number(&found["ratio"]),
        margin(number(&found["low"]), number(&found["high"]))
    );

    let whole = |options| number(&once(&format!("int-concurrently {options}"))["cpu_seconds"]);
    let pair = |_| {
        vec![Pair {
            variant: whole("--base tid-int8"),
            against: whole(""),
        }]
    };
    let comparisons = run["comparisons"].as_array().unwrap().len();
    let in_turn = compare(&(0..rounds).map(pair).collect::<Vec<_>>(), comparisons);
    let interval = in_turn.interval().unwrap();
    println!(
        "{rounds} rounds of whole builds in turn: ratio {:.3}, within {:.1} points",
        in_turn.value,
        margin(*interval.start(), *interval.end())
    );
}

/// All processes of the command, beside one process that holds the whole table.
pub fn scan_memory() {
    let whole_table = number(&once("count-scan")["peak_memory_bytes"]) / 1e6;
    let megabytes = cost(build_command(BINARY, "count-scan")).megabytes;
    println!(
        "count-scan takes {megabytes:.0} MB (target 500): {:.2} times one scan of the whole table",
        megabytes / whole_table
    );
}
