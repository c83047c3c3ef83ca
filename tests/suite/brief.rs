//! The brief reports: their limits, what they never cut, and the best of several settings.

use serde_json::{Value, json};

use crate::common::{Sandbox, in_project, unwrapped};
use crate::postgres::{NEWEST, bindir};
use crate::stored_run::{BASELINE, CONTROL, PROCINFO, StoredRun, comparison};

const FORMATS: [&str; 3] = ["terminal", "mail", "markdown"];
const SUBJECTS: [&str; 3] = [
    "Inline the comparison of keys in GIN's accumulator, which is hot",
    "Compare <b>int4</b> keys | directly",
    "Sort trigrams with a specialised sort",
];

#[track_caller]
fn assert_fits(text: &str, lines: usize, columns: usize) {
    assert!(text.lines().count() <= lines, "{text}");
    let fits = |line: &str| line.chars().count() <= columns;
    assert!(text.lines().all(fits), "{text}");
}

#[track_caller]
fn assert_is_brief(sandbox: &Sandbox, run: &str) {
    let [terminal, mail, markdown] = FORMATS.map(|format| {
        let ran = sandbox.run(&format!("show {run} --format {format}"));
        ran.exits(0).out
    });
    // `build` adds two lines for the path of the report.
    assert_fits(&terminal, 22, 80);
    assert_fits(&mail, 40, 72);
    let (visible, folded) = markdown.split_once("<details>").unwrap();
    let lines = visible.lines().filter(|line| !line.is_empty());
    assert!(lines.count() <= 10, "{visible}");
    assert!(folded.contains("Measured by") && folded.ends_with("</details>\n"));
}

fn shown(run: &StoredRun, options: &str) -> String {
    unwrapped(&run.command(&format!("show run {options}")).exits(0).out)
}

#[track_caller]
fn assert_says(text: &str, expected: &str) {
    assert!(text.contains(expected), "no {expected:?} in\n{text}");
}

#[test]
fn every_stored_run_is_brief() {
    for run in [
        "reports/sample",
        "tests/fixtures/format-1",
        "tests/fixtures/format-1-b365fda/commits",
        "tests/fixtures/format-1-b365fda/servers",
        "tests/fixtures/format-1-b365fda/watch",
        "tests/fixtures/format-2/run",
    ] {
        assert_is_brief(&Sandbox::new(), in_project(run).to_str().unwrap());
    }
}

#[test]
fn the_main_job_has_its_answer_table_and_causes_on_one_screen() {
    let build = "build --opt=all --rows 5000 --runs 1 --samples 50 --out run";
    let sandbox = Sandbox::new();
    let printed = sandbox.run(build).exits(0).out;
    // Noise may bring a warning, which is never cut.
    let warnings = printed.split("\n\n").filter(|it| it.starts_with("warning"));
    let allowance: usize = warnings.map(|it| it.lines().count() + 1).sum();
    assert_fits(&printed, 24 + allowance, 80);
    let places = ["indexes are identical", "is-reset", "-> memset", "Report:"];
    let text = unwrapped(&printed);
    assert!(
        places.map(|it| text.find(it).unwrap()).is_sorted(),
        "{text}"
    );
    assert!(!printed.contains("pages read"));
    sandbox.run("show run --full").says("pages read");
}

/// Three patches, of which the last changes nothing.
fn series(name: impl Fn(usize) -> String, source: impl Fn(usize) -> Value) -> StoredRun {
    let run = StoredRun::of_servers();
    let mut variants = vec![run.at("/variants/0").clone()];
    let (mut totals, mut steps) = (Vec::new(), Vec::new());
    for (at, total, step) in [(1, 0.96, 0.96), (2, 0.72, 0.75), (3, 0.72, 1.0)] {
        let mut variant = run.at("/variants/2").clone();
        variant["name"] = json!(name(at));
        variant["source"] = source(at);
        totals.push(comparison(&name(at), "cpu", total - 0.01, total + 0.01));
        let mut step = comparison(&name(at), "cpu", step - 0.01, step + 0.01);
        step["against"] = variants[at - 1]["name"].clone();
        steps.push(step);
        variants.push(variant);
    }
    run.set("/variants", json!(variants))
        .set("/comparisons", json!(totals))
        .set("/steps", json!(steps))
        .set(
            "/workload/sql",
            json!("INSERT INTO t VALUES (1);\n".repeat(50)),
        )
}

#[test]
fn a_series_has_a_row_for_each_patch_by_number_and_subject() {
    let hash = |at: usize| format!("{at}abcdef123");
    let commit = |at: usize| json!({"commit": hash(at).repeat(4), "subject": SUBJECTS[at - 1], "patches": [], "layouts": 8});
    let stem = |at: usize| format!("000{at}-A-long-name-such-as-git-format-patch-gives");
    let patch = |at: usize| {
        let file = json!({"file": stem(at) + ".patch", "sha256": "0"});
        json!({"subject": "The base", "patch_subject": SUBJECTS[at - 1], "patches": [file], "layouts": 8})
    };
    for run in [series(hash, commit), series(stem, patch)] {
        let sandbox = Sandbox::new();
        run.write(&sandbox, "run");
        assert_is_brief(&sandbox, "run");
        for format in ["terminal", "mail"] {
            let text = shown(&run, &format!("--format {format}"));
            assert!(
                text.starts_with("0003 is 28.0% faster than baseline"),
                "{text}"
            );
            assert_says(
                &text,
                "0002 22.0 ms -25.0% -26.0% to -24.0% Compare <b>int4</b>",
            );
            assert_says(&text, "same Sort trigrams");
        }
        let mail = shown(&run, "--format mail");
        for part in ["which is hot", "CREATE INDEX", "machine:", "command:"] {
            assert_says(&mail, part);
        }
        let markdown = shown(&run, "--format markdown");
        assert_says(&markdown, r"&lt;b&gt;int4&lt;/b&gt; keys \| directly");
        sandbox.run("show run:0002").exits(0);
    }
}

#[test]
fn warnings_and_failures_are_never_cut_but_notes_are_counted() {
    let many = |what: &str| Vec::from_iter((10..60).map(|at| format!("{what} {at}")));
    let run = StoredRun::of_engine()
        .failed(PROCINFO)
        .set("/warnings", json!(many("doubt")))
        .set("/notes", json!(many("aside")));
    for format in FORMATS {
        let text = shown(&run, &format!("--format {format}"));
        let visible = text.split("<details>").next().unwrap();
        assert_says(visible, "procinfo failed: the server crashed");
        assert_eq!(visible.matches("doubt ").count(), 50);
        assert!(!visible.contains("aside"));
    }
    assert_says(&shown(&run, ""), "--full shows 50 more notes");
    assert_eq!(shown(&run, "--full").matches("aside ").count(), 50);
}

/// `control` has 64MB and `procinfo` 1GB, with these ratios to the baseline's 4MB.
fn settings(ratios: [f64; 2]) -> StoredRun {
    let timed = |name, ratio: f64| comparison(name, "cpu", ratio - 0.02, ratio + 0.02);
    let comparisons = json!([timed("control", ratios[0]), timed("procinfo", ratios[1])]);
    let mut run = StoredRun::of_servers()
        .variant(CONTROL, "role", json!("server"))
        .set("/comparisons", comparisons);
    for (variant, memory) in [(BASELINE, "4MB"), (CONTROL, "64MB"), (PROCINFO, "1GB")] {
        let settings = json!({"maintenance_work_mem": memory, "fsync": "off"});
        run = run.variant(variant, "server/settings", settings);
    }
    run
}

#[test]
fn the_best_setting_is_named_with_its_sql_and_no_surer_than_it_is() {
    let slow_searches = json!([comparison("procinfo", "wall", 1.5, 1.6)]);
    let mut trade_off = settings([1.15, 0.7]).set("/query_comparisons", slow_searches);
    for variant in [BASELINE, PROCINFO] {
        trade_off = trade_off.variant(variant, "queries/seconds", json!(0.1));
    }
    for (run, start, memory) in [
        (
            settings([0.7, 1.3]),
            "the best is control, which builds fastest. control is 30.0% faster",
            "64MB",
        ),
        (settings([1.2, 1.3]), "the best is baseline, which", "4MB"),
        (
            settings([0.71, 0.7]),
            "procinfo looks best, but cannot be told from control.",
            "1GB",
        ),
        (
            trade_off,
            "none is best in everything: procinfo builds fastest; baseline searches fastest",
            "1GB",
        ),
    ] {
        let text = shown(&run, "");
        assert!(
            text.starts_with(&format!("Of 3 settings, {start}")),
            "{text}"
        );
        assert_says(
            &text,
            &format!("SET maintenance_work_mem = '{memory}'; CREATE INDEX"),
        );
    }
}

#[test]
fn one_that_may_search_far_slower_is_not_recommended() {
    let unclear_searches = json!([comparison("control", "wall", 0.95, 2.7)]);
    let mut run = settings([0.7, 1.3]).set("/query_comparisons", unclear_searches);
    for variant in [BASELINE, CONTROL] {
        run = run.variant(variant, "queries/seconds", json!(0.1));
    }
    let text = shown(&run, "");
    assert_says(
        &text,
        "the best is not known: control may be far worse than baseline in query time",
    );
    assert!(!text.contains("SET "), "{text}");
}

#[test]
fn variants_with_different_code_or_servers_have_no_best_setting() {
    for key in ["server/version", "server/started"] {
        let run = settings([0.7, 1.3]).variant(CONTROL, key, json!("16.1"));
        assert!(shown(&run, "").starts_with("procinfo is 30.0% slower"));
    }
}

#[test]
fn recall_is_in_the_first_sentence() {
    for mut run in [settings([0.7, 1.3]), StoredRun::of_servers()] {
        for variant in [BASELINE, CONTROL, PROCINFO] {
            run = run.variant(variant, "queries/recall", json!(0.975));
        }
        let text = shown(&run, "");
        assert_says(text.split(". ").next().unwrap(), "97.5%");
    }
}

#[test]
fn the_full_report_tabulates_only_the_settings_that_differ() {
    let phases = json!([{"name": "scanning", "seconds": 0.03}]);
    let run = settings([0.7, 1.3]).variant(BASELINE, "phases", phases);
    let text = shown(&run, "--full");
    assert_says(&text, "maintenance_work_mem 4MB 64MB 1GB");
    assert_says(&text, "fsync = off");
    assert!(
        !text.contains("off off") && !text.contains("Phases"),
        "{text}"
    );
}

#[test]
fn a_sweep_names_the_definition_with_the_smallest_index() {
    let Some(server) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let sql = "CREATE TABLE t AS SELECT generate_series(1, 5000) k;
               CREATE INDEX ON t (k) WITH (fillfactor = :fill)";
    let options = "--vary fill=10,100 --vary work_mem=5MB --runs 3 --no-profile";
    let ran = sandbox
        .write("w.sql", sql)
        .run(&format!("sweep w.sql --server {server} {options}"))
        .exits(0);
    // Whatever the clock says, the size keeps it among the best.
    let lead = unwrapped(ran.out.split("\n\n").next().unwrap());
    assert!(
        lead.starts_with("Of 2 definitions at work_mem=5MB") && lead.contains("fill=100"),
        "{lead}"
    );
    // A slow moment can cast doubt on it, and nothing is recommended then.
    let sql = "SET work_mem = '5MB'; CREATE INDEX ON t (k) WITH (fillfactor = 100);";
    assert_ne!(
        unwrapped(&ran.out).contains(sql),
        lead.contains("is not known")
    );
}

#[test]
fn bisect_leads_with_a_speed_up() {
    let file = in_project("tests/fixtures/format-2/bisect/bisect.json");
    let mut found: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    found["culprits"] = json!([]);
    found["speedups"] =
        json!([{"commit": "abc", "subject": "Hoist", "ratio": 0.8, "low": 0.75, "high": 0.85}]);
    found["probes"][0]["outcome"] = json!("faster");
    let sandbox = Sandbox::new();
    let ran = sandbox
        .write("bisect.json", found.to_string())
        .run("show .");
    let lead = "abc made the build 20.0% faster (95% interval 15.0 to 25.0%): Hoist.";
    assert_eq!(ran.exits(0).out.lines().next(), Some(lead));
}

#[test]
fn callers_are_compared_under_the_first_profiles_names() {
    let sandbox = Sandbox::new();
    sandbox
        .write("before", "main;spgDoInsert;cmp 3\nmain 1\n")
        .write("after", "main;spg_do_insert;cmp 1\nmain 1\n");
    let found = sandbox
        .run("compare before after --callers cmp --json")
        .json();
    assert_eq!(found["callers"].as_array().unwrap().len(), 1, "{found}");
}
