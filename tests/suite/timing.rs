//! When a run ends by itself, what a budget leaves out, and what the cache spares a second run.

use serde_json::Value;

use crate::common::{Sandbox, mentions, number, program, variant};
use crate::from_git::Project;
use crate::postgres::{NEWEST, bindir};
use crate::running::QUICK;

const TABLE: &str = "CREATE TABLE t AS SELECT generate_series(1, 20000) k; CREATE INDEX ON t (k);";

fn rounds(run: &Value) -> usize {
    run["variants"][0]["samples"].as_array().unwrap().len()
}

#[test]
fn a_large_change_ends_the_run_long_before_its_limit() {
    let Some(project) = Project::new() else {
        return;
    };
    project.commit_steps(1000, "Take ten times the steps");
    let options = "--git main~ --git main --schedule paired --no-profile --json";
    let run = project.sandbox.sh(&project.line("build", options)).json();
    assert_eq!(run["comparisons"][0]["verdict"], "slower");
    assert!((6..50).contains(&rounds(&run)), "{}", rounds(&run));
    assert_eq!(run["variants"][1]["source"]["layouts"], rounds(&run));
}

#[test]
fn a_terminal_shows_the_interval_as_it_narrows() {
    let Some(bindir) = program("script").and(bindir(NEWEST)) else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox.write("w.sql", TABLE);
    let build = format!(
        "stty cols 100; exec spgbench build w.sql --server a={bindir} --server b={bindir} \
         --precision 0.0001 --no-profile"
    );
    let interval = r"b [-+][0-9.]+% \([-+][0-9.]+% to [-+][0-9.]+%\), [0-9]+ rounds, at most";
    // Once the interval is seen, Ctrl-C is typed.
    let typing = format!(
        "for _ in $(seq 1200); do grep -Eqs '{interval}' seen && break; sleep 0.1; done; printf '\\003'"
    );
    sandbox.sh(&format!(
        "({typing}) | TERM=xterm script -qfc '{build}' seen"
    ));
    sandbox.sh(&format!("grep -Eq '{interval}' seen")).exits(0);
}

#[test]
fn a_budget_that_is_spent_keeps_two_rounds_and_says_what_it_left_out() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    sandbox.write("w.sql", TABLE);
    let servers = format!("--server a={bindir} --server b={bindir}");
    let run = sandbox
        .run(&format!(
            "build w.sql {servers} --budget 0.01 --precision 0.01 --json"
        ))
        .json();
    assert_eq!(rounds(&run), 2);
    assert!(mentions(
        &run["notes"],
        "--budget left no time for profiles"
    ));
    assert!(mentions(&run["warnings"], "wider than --precision asks"));
}

#[test]
fn the_engine_ends_at_its_precision() {
    let build = "build --opt labels --rows 5000 --precision 30 --no-profile --json";
    let run = Sandbox::new().run(build).json();
    assert!(rounds(&run) < 50 && !mentions(&run["warnings"], "--precision"));
    for comparison in run["comparisons"].as_array().unwrap() {
        let [ratio, low] = ["ratio", "low"].map(|key| number(&comparison[key]));
        assert!(ratio - low <= 0.3, "{comparison}");
    }
}

#[test]
fn flags_that_contradict_each_other_are_refused() {
    let sandbox = Sandbox::new();
    for (flags, words) in [
        ("--precision 1 --runs 3", "cannot be used with"),
        ("--budget 9 --runs 3", "cannot be used with"),
        ("--precision 0", "above 0"),
        ("--precision 1 --opt none", "only one variant"),
    ] {
        sandbox.run(&format!("build {flags}")).exits(2).says(words);
    }
}

#[test]
fn a_sweep_ends_a_cell_that_would_overrun_its_budget() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    sandbox.write("w.sql", format!("SELECT pg_sleep(:pause); {TABLE}"));
    sandbox
        .run(&format!(
            "sweep w.sql --server {bindir} --vary pause=900,0 --budget 2"
        ))
        .exits(1)
        .says("--budget 2 is too little for all cells");
    sandbox.assert_clean();
}

#[test]
fn without_queries_none_are_timed() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    sandbox.write("w.sql", TABLE);
    let build = format!("build w.sql --server a={bindir} --server b={bindir} {QUICK} --json");
    for (flag, has_queries) in [("", true), ("--no-queries", false)] {
        let run = sandbox.run(&format!("{build} {flag}")).json();
        assert_eq!(variant(&run, "b")["queries"].is_object(), has_queries);
    }
}

#[test]
fn a_blank_cluster_comes_from_the_cache_if_it_is_whole() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let check = "SELECT 1 / (current_setting('max_connections')::int - 77);";
    sandbox.write("w.sql", format!("{check} {TABLE}"));
    let build = |cache: &str| {
        let build = format!("spgbench build w.sql --server {bindir} --runs 1 --no-profile");
        sandbox.sh(&format!("SPGBENCH_CACHE={cache} {build}"))
    };
    build("$PWD/cache").exits(0);
    let mark =
        "sed -i 's/^max_connections = 100/max_connections =  77/' cache/*/content/postgresql.conf";
    sandbox.sh(mark).exits(0);
    build("$PWD/cache").says("division by zero");
    sandbox.sh("rm cache/*/content/global/pg_control").exits(0);
    build("$PWD/cache").exits(0);
    build("/dev/null/cache").exits(0);
}

#[test]
#[ignore = "slow"]
fn only_changed_code_or_rows_are_counted_again() {
    let (Some(project), Some(valgrind)) = (Project::new(), program("valgrind")) else {
        return;
    };
    let sandbox = &project.sandbox;
    // Every use of Callgrind leaves a line, whichever user the server runs as.
    let log = sandbox.path("counted").display().to_string();
    let logging = format!(
        "#!/bin/sh\ncase $* in *--tool=callgrind*) echo >>{log};; esac\nexec {} \"$@\"\n",
        valgrind.display()
    );
    sandbox.write("valgrind", logging).write("counted", "");
    sandbox.sh("chmod 755 valgrind; chmod 666 counted").exits(0);
    let build = |first_key: u32| {
        let table = format!("CREATE TABLE t AS SELECT {first_key} + generate_series(1, 90) k");
        let index = "CREATE INDEX ON t (busywork(k))";
        sandbox.write(
            "w.sql",
            format!("CREATE EXTENSION busywork; {table}; {index}"),
        );
        let build = project.line("build", "--git old=main~ --git new=main --runs 2 --json");
        let run = sandbox.sh(&format!("PATH=$PWD:$PATH {build}")).json();
        (run, sandbox.read("counted").lines().count())
    };
    project.commit_steps(200, "Double the steps");
    let (first, counted) = build(0);
    assert_eq!(counted, 2);

    sandbox
        .sh("git -C extension reset -q --hard main~")
        .exits(0);
    project.commit_steps(300, "Treble the steps");
    let (second, counted) = build(0);
    assert_eq!(counted, 3);
    assert_eq!(
        variant(&second, "old")["work"],
        variant(&first, "old")["work"]
    );
    let causes = &second["comparisons"][0]["causes"];
    assert!(mentions(causes, "mix.c"), "{causes}");

    assert_eq!(build(1).1, 5);
}
