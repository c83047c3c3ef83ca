//! `spgbench build` and `scale` on the engine.

use serde_json::json;

use crate::common::{Sandbox, named, number, program, share, variant};

const VARIANTS: [&str; 6] = ["control", "memset", "procinfo", "labels", "is-reset", "all"];

#[test]
fn the_main_job_gives_a_verdict_and_a_flamegraph_for_every_toggle() {
    let sandbox = Sandbox::new();
    let ran = sandbox
        .run("build --opt=all --rows 12000 --runs 2 --out run")
        .exits(0);
    assert_eq!(
        ran.says("the indexes are identical")
            .says("Report: run/report.html")
            .err,
        ""
    );
    let run = sandbox.json("run/run.json");
    for name in VARIANTS {
        let comparison = named(&run["comparisons"], "variant", name);
        let [low, ratio, high] = ["low", "ratio", "high"].map(|key| number(&comparison[key]));
        assert!(low < ratio && ratio < high, "{comparison}");
        for extension in ["svg", "diff.svg", "diff-reverse.svg"] {
            assert!(
                sandbox
                    .read(&format!("run/{name}.{extension}"))
                    .contains("spg_do_insert")
            );
        }
    }
    sandbox.assert_clean();
}

#[test]
fn each_toggle_moves_its_own_counter_and_no_page() {
    let run = Sandbox::new()
        .run("build --rows 12000 --runs 1 --no-profile --json")
        .json();
    let count = |name: &str, counter: &str| number(&variant(&run, name)["counters"][counter]);
    let calls = count("baseline", "choose_calls");
    assert_eq!(count("baseline", "procinfo_lookups"), calls);
    assert_eq!(count("procinfo", "procinfo_lookups"), 12000.0);
    assert_eq!(
        count("baseline", "allocations") - count("labels", "allocations"),
        calls
    );
    assert_eq!(count("baseline", "memset_calls"), calls);
    assert_eq!(count("memset", "memset_calls"), 0.0);
    assert_eq!(
        count("is-reset", "allocations_writing_flag"),
        count("is-reset", "allocations")
    );
    assert!(count("baseline", "allocations_writing_flag") < count("baseline", "allocations") / 2.0);
    for name in VARIANTS {
        assert_eq!(
            variant(&run, name)["index"],
            variant(&run, "baseline")["index"]
        );
    }
}

#[test]
fn the_profile_names_the_functions_of_the_hot_path() {
    let run = Sandbox::new()
        .run("build --opt procinfo --rows 12000 --runs 1 --json")
        .json();
    let baseline = variant(&run, "baseline");
    assert!(number(&baseline["profile"]["samples"]) >= 1000.0);
    for symbol in [
        "spg_do_insert",
        "range_deserialize",
        "function_call2_coll",
        "spg_extract_node_labels",
        "spg_range_quad_choose",
        "index_get_proc_info",
        "range_cmp_bounds",
        "alloc_set_alloc",
        "memset",
    ] {
        assert!(share(baseline, symbol) > 0.0, "{symbol}");
    }
    assert!(share(variant(&run, "procinfo"), "index_get_proc_info") < 0.5);
}

#[test]
fn a_runs_perf_table_reads_back_as_its_profile() {
    let sandbox = Sandbox::new();
    let run = sandbox
        .run("build --opt none --rows 5000 --runs 1 --out run --json")
        .json();
    let table = sandbox.run("show run/baseline.txt --json").json();
    let top = &variant(&run, "baseline")["profile"]["top"][0];
    assert_eq!(table["symbols"][0]["symbol"], top["symbol"]);
}

#[test]
fn ordered_rows_are_diagnosed_in_a_mail_of_72_columns() {
    let sandbox = Sandbox::new();
    sandbox
        .run("build --rows 12000 --runs 1 --no-profile --out run")
        .exits(0);
    let mail = sandbox.read("run/report.mail.txt");
    assert!(mail.contains("ORDER BY random()"), "{mail}");
    assert!(
        mail.lines().all(|line| line.chars().count() <= 72),
        "{mail}"
    );
}

#[test]
fn legs_in_fresh_processes_build_what_one_process_builds() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "mixed.toml",
        "type = 'int8range'\nrows = 40000\n[values]\ndistribution = 'skewed'\nnulls = \
         0.1\nempty = 0.1\n",
    );
    let build = |more: &str| {
        sandbox
            .run(&format!(
                "build mixed.toml --opt none --no-profile --json {more}"
            ))
            .json()
    };
    let (cut, whole, reseeded) = (
        build("--runs 1"),
        build("--runs 48"),
        build("--runs 1 --seed 2"),
    );
    assert!(
        cut["legs"].as_array().unwrap().len() > 1
            && number(&cut["variants"][0]["counters"]["random_draws"]) > 0.0
    );
    for key in ["index", "counters"] {
        assert_eq!(cut["variants"][0][key], whole["variants"][0][key]);
        assert_ne!(cut["variants"][0][key], reseeded["variants"][0][key]);
    }
    assert_eq!(cut["diagnoses"], json!([]));
}

#[test]
fn one_row_works_and_is_unclear() {
    for workload in ["range-series", "words", "count-scan", "int-concurrently"] {
        let run = Sandbox::new()
            .run(&format!(
                "build {workload} --rows 1 --runs 3 --no-profile --json"
            ))
            .json();
        assert!(
            run["comparisons"]
                .as_array()
                .unwrap()
                .iter()
                .all(|comparison| comparison["verdict"] == "unclear"),
            "{run}"
        );
    }
}

#[test]
fn the_count_scan_and_the_concurrent_build_report_their_own_figures() {
    let sandbox = Sandbox::new();
    let scan = sandbox
        .run("build count-scan --rows 50000 --runs 2 --no-profile --json")
        .json();
    let counters = |name| &variant(&scan, name)["counters"];
    assert_eq!(
        [
            &counters("baseline")["resets_by_allocator"],
            &counters("is-reset")["resets_by_flag"],
            &counters("no-reset")["rows_counted"]
        ],
        [50000; 3]
    );
    assert_eq!(counters("no-reset")["resets"], 0);

    sandbox.write(
        "late.toml",
        "type = 'int4'\nrows = 20000\nlate_rows = 700\norder = 'shuffled'\n",
    );
    let run = sandbox
        .run("build late.toml --runs 2 --no-profile --json")
        .json();
    for (name, slot) in [("baseline", 48), ("tid-int8", 24)] {
        let built = variant(&run, name);
        assert_eq!(
            [
                &built["counters"]["validation_inserts"],
                &built["counters"]["tid_sort_bytes"]
            ],
            [700, 19300 * slot]
        );
        assert!(
            number(&named(&built["phases"], "name", "tid-sort")["seconds"]) > 0.0
                && number(&built["concurrent_over_plain"]) > 1.0
        );
    }
}

#[test]
fn short_values_copies_at_every_level() {
    let run = Sandbox::new()
        .run("build --rows 3000 --opt short-values --runs 1 --no-profile --json")
        .json();
    let count = |name, counter: &str| number(&variant(&run, name)["counters"][counter]);
    assert_eq!(
        count("short-values", "allocations") - count("baseline", "allocations"),
        count("baseline", "choose_calls") - 3000.0
    );
}

#[test]
fn bad_input_is_refused_before_any_work() {
    let sandbox = Sandbox::new();
    sandbox
        .write("broken.toml", "type = 'point'\nrows = = 3")
        .write("typo.toml", "type = 'point'\nrows = 3\nrow = 1")
        .write("file", "");
    sandbox
        .write(
            "wide.toml",
            "type = 'int4range'\nrows = 9\n[values]\nmin = 2147483647",
        )
        .write("a.sql", "CREATE INDEX ON t (v)");
    for (arguments, message) in [
        (
            "--opt procinf",
            "no toggle is called \"procinf\"; did you mean \"procinfo\"?",
        ),
        ("range-serie", "did you mean \"range-series\"?"),
        ("--rows 0", "from 1 to"),
        ("--rows 1e12", "the limit of 500,000,000"),
        ("broken.toml", "broken.toml, line 2"),
        ("typo.toml", "line 3: unknown field `row`"),
        ("wide.toml", "row 1: the bound"),
        ("missing.toml", "cannot read missing.toml"),
        ("a.sql", "give a server"),
        ("--out file/run", "cannot write to file/run"),
        ("--opt tid-int8", "does nothing in this workload"),
        ("--rows 6M --opt none", "quadratic"),
    ] {
        sandbox
            .run(&format!("build {arguments}"))
            .exits(2)
            .says(message);
    }
    assert_eq!(sandbox.listing("reports"), [""; 0]);
}

#[test]
fn a_run_replaces_another_only_when_told_and_spares_the_users_files() {
    let sandbox = Sandbox::new();
    let quick = "build --rows 300 --runs 1 --no-profile --out run";
    sandbox
        .run(&format!("{quick} --opt labels --keep-index"))
        .exits(0);
    let first = sandbox.write("run/notes.txt", "mine").read("run/run.json");
    sandbox.run(quick).exits(2).says("--overwrite");
    assert_eq!(sandbox.read("run/run.json"), first);
    sandbox
        .run(&format!("{quick} --opt none --overwrite"))
        .exits(0);
    assert_eq!(
        sandbox.listing("run"),
        [
            "notes.txt",
            "report.html",
            "report.mail.txt",
            "report.md",
            "run.json",
            "variants.csv"
        ]
    );
}

#[test]
fn instruction_counts_repeat_and_show_a_toggle() {
    let Some(_) = program("valgrind") else { return };
    let run = Sandbox::new()
        .run("build --rows 2000 --opt procinfo --runs 1 --no-profile --count-instructions --json")
        .json();
    let counted: Vec<_> = run["comparisons"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|found| found["metric"] == "instructions")
        .map(|found| &found["verdict"])
        .collect();
    assert_eq!(counted, ["same", "faster"]);
}

#[test]
fn scale_tells_a_chain_from_a_tree() {
    let sandbox = Sandbox::new();
    let exponent = |more: &str| {
        let scaled = sandbox
            .run(&format!(
                "scale --rows 10000,20000,40000 --runs 1 --out plot --overwrite --json {more}"
            ))
            .json();
        assert_eq!(scaled["variants"][0]["points"][2]["rows"], 40000);
        number(&scaled["variants"][0]["choose_calls_exponent"])
    };
    assert!((exponent("") - 2.0).abs() < 0.05);
    assert!(exponent("--order shuffled") < 1.3);
    roxmltree::Document::parse(&sandbox.read("plot/scale.svg")).unwrap();
    sandbox
        .run("scale --rows 500,500")
        .exits(2)
        .says("two or more different");
}

#[test]
fn a_stopped_scale_keeps_the_sizes_that_finished() {
    let sandbox = Sandbox::new();
    let command = "scale --rows 1000,2000,1M --runs 1 --yes --timeout 6 --out plot";
    sandbox
        .run(command)
        .exits(1)
        .says("grows as")
        .says("stopped by --timeout");
    let points = &sandbox.json("plot/scale.json")["variants"][0]["points"];
    assert_eq!(points.as_array().unwrap().len(), 2);
    sandbox
        .run("show plot")
        .exits(0)
        .says("the run ended early");
}

#[test]
fn a_scale_that_finished_one_size_gives_its_time_and_no_trend() {
    let sandbox = Sandbox::new();
    let command = "scale --rows 1000,1M --runs 1 --yes --timeout 6 --out plot";
    sandbox
        .run(command)
        .exits(1)
        .says("one size is too few for a trend");
    assert_eq!(
        sandbox.json("plot/scale.json")["unfitted"][0]["points"][0]["rows"],
        1000
    );
    roxmltree::Document::parse(&sandbox.read("plot/scale.svg")).unwrap();
}
