//! `spgbench gate` on a stored run, with scripted figures.

use serde_json::{Value, json};

use crate::common::{Sandbox, in_project};

/// Copies the format 1 fixture to `name`, with one value replaced for each edit.
fn stored(sandbox: &Sandbox, name: &str, edits: &[(&str, Value)]) {
    sandbox
        .sh(&format!(
            "rm -rf {name}; cp -r {} {name}",
            in_project("tests/fixtures/format-1").display()
        ))
        .exits(0);
    let mut run = sandbox.json(&format!("{name}/run.json"));
    for (pointer, value) in edits {
        *run.pointer_mut(pointer).unwrap() = value.clone();
    }
    sandbox.write(&format!("{name}/run.json"), run.to_string());
}

/// The fixture's variants are baseline, control and procinfo.
fn timed(low: f64, high: f64) -> (&'static str, Value) {
    let comparison = |variant, low: f64, high: f64| json!({"variant": variant, "against": "baseline", "metric": "cpu", "ratio": (low + high) / 2.0, "low": low, "high": high, "verdict": "unclear"});
    (
        "/comparisons",
        json!([
            comparison("control", 1.5, 1.6),
            comparison("procinfo", low, high)
        ]),
    )
}

#[test]
fn a_rule_fails_only_when_the_whole_interval_breaks_it() {
    let sandbox = Sandbox::new();
    for (low, high, rule, lenient, strict) in [
        (1.00, 1.04, "--max-slowdown 5", 0, 0),
        (1.04, 1.06, "--max-slowdown 5", 0, 4),
        (1.06, 1.08, "--max-slowdown 5%", 3, 3),
        (0.80, 0.85, "--require-speedup procinfo=10", 0, 0),
        (0.85, 0.95, "--require-speedup procinfo=10", 0, 4),
        (0.92, 0.95, "--require-speedup procinfo=10", 3, 3),
        (1.0, 1.0, "--max-share spg_do_insert=90", 0, 0),
        (1.0, 1.0, "--max-share spgdoinsert=1", 3, 3),
    ] {
        stored(&sandbox, "run", &[timed(low, high)]);
        sandbox.run(&format!("gate run {rule}")).exits(lenient);
        sandbox
            .run(&format!("gate run {rule} --strict"))
            .exits(strict);
    }
    sandbox
        .run("gate run --require-speedup nobody=1")
        .exits(2)
        .says("no variant");
    sandbox
        .run("gate run --max-share nothing_like_it=1")
        .exits(2)
        .says("no function");
    sandbox.run("gate tmp").exits(2).says("not a run folder");
}

#[test]
fn a_changed_index_or_a_wrong_result_always_fails() {
    let sandbox = Sandbox::new();
    for edit in [
        ("/variants/2/index/digest", json!("0")),
        ("/variants/0/queries/wrong", json!(["a query"])),
    ] {
        stored(&sandbox, "run", &[edit]);
        sandbox
            .sh("GITHUB_STEP_SUMMARY=summary.md spgbench gate run")
            .exits(3)
            .says("FAIL");
    }
    assert_eq!(
        sandbox
            .read("summary.md")
            .matches("### spgbench gate: FAIL")
            .count(),
        2
    );
}

#[test]
fn an_older_run_is_compared_by_exact_figures_and_never_by_seconds() {
    let sandbox = Sandbox::new();
    stored(&sandbox, "new", &[]);
    for (edit, code, evidence) in [
        (("/variants/2/seconds", json!(1e-9)), 0, "PASS"),
        (
            ("/variants/2/instructions", json!(1000)),
            3,
            "procinfo: instructions 1,000 ->",
        ),
        (
            ("/variants/0/counters/allocations", json!(5)),
            3,
            "baseline: allocations 5 ->",
        ),
        (("/variants/0/index/pages", json!(3)), 3, "index pages 3 ->"),
        (
            ("/variants/2/instructions", json!(null)),
            4,
            "--count-instructions",
        ),
        (("/workload/digest", json!("0")), 2, "different rows"),
    ] {
        stored(&sandbox, "old", &[edit]);
        sandbox
            .run("gate new --baseline old --max-slowdown 2 --strict")
            .exits(code)
            .says(evidence);
    }
}

#[test]
fn format_1_opens_whole_and_a_newer_format_is_refused_by_name() {
    let sandbox = Sandbox::new();
    stored(&sandbox, "run", &[]);
    assert_eq!(
        sandbox.run("show run --json").json(),
        sandbox.json("run/run.json")
    );
    sandbox
        .run("compare run:baseline run:procinfo --out diff")
        .exits(0)
        .says("index_get_proc_info");
    stored(
        &sandbox,
        "run",
        &[("/format", json!(99)), ("/variants", json!("changed"))],
    );
    sandbox.run("show run").exits(2).says("run has format 99");
}
