//! Exact work, and the causes and leads that follow from it.

use serde_json::{Value, json};

use crate::common::{Sandbox, mentions, named, number, program, variant};
use crate::postgres::{DEBIAN, NEWEST, bindir};
use crate::repository::run_of_edit;

fn causes<'a>(run: &'a Value, name: &str) -> &'a Value {
    &named(&run["comparisons"], "variant", name)["causes"]
}

/// Each as its caller and its symbol.
fn places(causes: &Value) -> Vec<String> {
    let place = |cause: &Value| format!("{} {}", cause["caller"], cause["symbol"]).replace('"', "");
    causes.as_array().unwrap().iter().map(place).collect()
}

#[test]
fn each_toggles_cause_is_the_call_that_it_removes_and_the_baseline_has_a_lead_there() {
    let sandbox = Sandbox::new();
    let run = sandbox
        .run("build --opt=all --rows 20000 --runs 2 --out run --json")
        .json();
    assert_eq!(places(causes(&run, "control")), [""; 0]);
    assert_eq!(places(causes(&run, "memset")), ["spg_do_insert memset"]);
    assert_eq!(
        places(causes(&run, "procinfo")),
        ["spg_do_insert index_get_proc_info"]
    );
    let mut of_labels = places(causes(&run, "labels"));
    of_labels.sort();
    let expected =
        ["memory_context_alloc", "pfree"].map(|it| format!("spg_extract_node_labels {it}"));
    assert_eq!(of_labels, expected);

    // The hoisted lookup is made once for each row.
    let rows = &variant(&run, "procinfo")["work"]["rows"];
    assert_eq!(&causes(&run, "procinfo")[0]["calls_after"], rows);

    let leads = &variant(&run, "baseline")["leads"];
    assert_eq!(
        named(leads, "callee", "index_get_proc_info")["kind"],
        "lookup"
    );
    assert_eq!(
        named(leads, "caller", "spg_extract_node_labels")["kind"],
        "allocation"
    );
    assert!(!mentions(
        &variant(&run, "all")["leads"],
        "spg_extract_node_labels"
    ));
    let shown = sandbox.run("show run:baseline").exits(0);
    shown
        .says("Where to look in baseline")
        .says("Look it up once");

    let callers = sandbox
        .run("show run:procinfo --callers index_get_proc_info --json")
        .json();
    let calls = &named(&callers["callers"], "symbol", "spg_do_insert")["variants"];
    assert_eq!(
        calls[0]["calls"],
        causes(&run, "procinfo")[0]["calls_before"]
    );
    assert_eq!(&calls[1]["calls"], rows);

    let compared = sandbox.run("compare run:memset run:procinfo --json").json();
    assert_eq!(compared["causes"][0]["replaced_by"], "memset");
    let lines = sandbox.run("compare run:memset run:procinfo --lines spg_do_insert");
    lines.exits(0).says("c_memset::<").says("calls per row");
    if program("objdump").is_some() {
        let code = sandbox
            .run("show run:baseline --lines spg_do_insert --asm --json")
            .json();
        let instructions = code["listings"][0]["instructions"].as_array().unwrap();
        let calling = instructions
            .iter()
            .filter(|it| number(&it["calls_percent"]) > 0.0);
        let texts = Vec::from_iter(calling.map(|it| it["text"].as_str().unwrap()));
        assert!(
            texts.len() > 2
                && texts
                    .iter()
                    .all(|it| it.contains("call") || it.starts_with("bl")),
            "{texts:?}"
        );
    }

    sandbox.write("run/memset.work.json", "{");
    sandbox
        .run("show run")
        .exits(0)
        .says("the counts of memset are left out");
}

#[test]
fn a_profile_gets_the_samples_that_are_asked_for() {
    let sandbox = Sandbox::new();
    let samples = |asked: u32| {
        let build = format!("build --rows 2000 --runs 1 --samples {asked} --json");
        number(&variant(&sandbox.run(&build).json(), "baseline")["profile"]["samples"])
    };
    assert!(samples(1500) >= 1500.0);
    assert!(samples(50) < 1000.0);
    sandbox.run("build --samples 0").exits(2).says("from 1 to");
}

/// A run in the folder `run`, of an extension before and after it folds twice in each step.
pub fn run_of_an_edit() -> Option<(Sandbox, Value)> {
    let bindir = program("valgrind").and(bindir(DEBIAN))?;
    let edit = [
        "mix_fold(mix_multiply(state))",
        "mix_fold(mix_fold(mix_multiply(state)))",
    ];
    Some(run_of_edit(&bindir, edit, 400_000))
}

#[test]
#[ignore = "slow"]
fn an_edit_of_an_extension_is_the_one_cause_counted_on_the_same_cut() {
    let Some((sandbox, run)) = run_of_an_edit() else {
        return;
    };
    let [rows, rows_after] =
        ["old", "new"].map(|name| number(&variant(&run, name)["work"]["rows"]));
    assert!(
        rows == rows_after && rows < 400_000.0,
        "{rows} {rows_after}"
    );
    assert_eq!(places(causes(&run, "new")), ["mix_repeatedly mix_fold"]);
    let cause = &causes(&run, "new")[0];
    let per_row = ["calls_before", "calls_after"].map(|key| number(&cause[key]) / rows);
    assert_eq!(per_row, [100.0, 200.0]);
    assert_eq!(
        [&cause["file"], &cause["line"]],
        [&json!("mix.c"), &json!(24)]
    );
    assert_eq!(
        named(&variant(&run, "old")["leads"], "callee", "mix_fold")["kind"],
        "call-overhead"
    );

    let code = sandbox
        .run("show run:old --lines mix_fold --asm --json")
        .json();
    assert_eq!(
        number(&code["listings"][0]["instructions"][0]["count"]),
        100.0 * rows
    );

    // Valgrind's own reader and ours both get the counts back from the export.
    for name in ["old", "new"] {
        sandbox
            .run(&format!("show run:{name} --format callgrind > {name}.out"))
            .exits(0);
    }
    let annotated = sandbox
        .sh("callgrind_annotate --auto=no old.out | tr -d ,")
        .exits(0);
    let fold = named(
        &variant(&run, "old")["work"]["functions"],
        "symbol",
        "mix_fold",
    );
    let line = annotated
        .out
        .lines()
        .find(|line| line.ends_with(":mix_fold"))
        .unwrap();
    assert!(
        line.trim()
            .starts_with(&format!("{} ", fold["instructions"])),
        "{line}"
    );
    let again = &sandbox.run("compare old.out new.out --json").json()["causes"][0];
    for key in [
        "symbol",
        "calls_after",
        "instructions_before",
        "instructions_after",
    ] {
        assert_eq!(again[key], cause[key]);
    }
}

#[test]
#[ignore = "slow"]
fn a_build_that_draws_random_numbers_has_no_cause_against_itself() {
    let Some(bindir) = program("valgrind").and(bindir(NEWEST)) else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        "w.sql",
        "CREATE EXTENSION vector;
         CREATE TABLE t AS SELECT ARRAY[sin(i), cos(3 * i), sin(7 * i)]::vector(3) v
         FROM generate_series(1, 1500) i;
         CREATE INDEX ON t USING hnsw (v vector_l2_ops);",
    );
    let build =
        format!("build w.sql --server a={bindir} --server b={bindir} --runs 2 --out run --json");
    assert_eq!(places(causes(&sandbox.run(&build).json(), "b")), [""; 0]);
    let work = sandbox.json("run/a.work.json");
    assert_ne!(work["repeat"]["functions"][0], work["functions"][0]);
    assert!(work["repeat"].is_object());
}

#[test]
fn without_valgrind_one_note_says_what_it_would_add() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let hidden = "mkdir bin && ln -s /usr/bin/* $(which spgbench) bin && rm -f bin/valgrind*";
    let build = format!(
        "build words --rows 20000 --server a={bindir} --server b={bindir} --runs 2 --samples 50 --json"
    );
    let run = sandbox
        .sh(&format!("{hidden} && PATH=$PWD/bin spgbench {build}"))
        .json();
    assert_eq!(
        run["notes"].to_string().matches("install valgrind").count(),
        1
    );
    assert_eq!(run["comparisons"][0]["evidence"], "samples");
}
