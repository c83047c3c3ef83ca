//! Checks of the engine's toggles, which need no repository.

use super::lines_without_warnings;
use crate::common::{Sandbox, named, number};

const SUITE: &str = "\
    opt = 'labels'\nrows = 12000\nmax-slowdown = 50\nbudget = 200\n\
    [[benchmark]]\nname = 'kept'\n\
    [[benchmark]]\nname = '<b>@team | #1 [x](y)/..'\nrequire-speedup = { labels = 90 }\n\
    [[benchmark]]\nname = 'open'\nrows = 5\nruns = 1\n";

#[test]
fn it_exits_as_the_gate_does_and_names_stay_text() {
    let sandbox = Sandbox::new();
    sandbox.write("spgbench.toml", SUITE);
    sandbox
        .run("check --out all")
        .exits(3)
        .says("spgbench failed 1 of 3 benchmarks.");
    let record = sandbox.json("all/check.json");
    let benchmarks = record["benchmarks"].as_array().unwrap();
    let results = Vec::from_iter(benchmarks.iter().map(|it| &it["result"]));
    assert_eq!(results, ["pass", "fail", "inconclusive"]);
    for benchmark in benchmarks {
        let run = sandbox.json(&format!(
            "all/{}/run.json",
            benchmark["run"].as_str().unwrap()
        ));
        let is_profiled = run["variants"][0]["profile"].is_object();
        assert!(!(is_profiled && benchmark["result"] == "pass"));
    }
    let comment = sandbox.read("all/comment.md");
    assert_eq!(lines_without_warnings(&comment), 8, "{comment}");
    assert!(
        comment.contains(r"&lt;b&gt;\@&#8288;team \| \#&#8288;1 \[x\](y)/.."),
        "{comment}"
    );
    assert_eq!(sandbox.run("show all --format markdown").out, comment);
    sandbox
        .run("show all --full")
        .exits(0)
        .says("index unchanged");

    sandbox
        .run("check --out all")
        .exits(3)
        .says("holds this check already");
    for (flags, code) in [
        ("1/3", 0),
        ("2/3", 3),
        ("3/3", 4),
        ("3/3 --no-strict", 0),
        ("4/4", 0),
    ] {
        let shard = sandbox.run(&format!("check --out all --overwrite --shard {flags}"));
        shard.exits(code).says("in shard");
    }
    assert_eq!(
        sandbox.listing("all"),
        ["check-progress.json", "check.json", "comment.md"]
    );
}

#[test]
fn paths_start_at_the_file() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir ci && seq 500 > ci/words.txt").exits(0);
    let suite = "[[benchmark]]\nname = 'own rows'\ndata = 'words.txt'\ntype = 'text'\n\
                 opt = 'memset'\nruns = 1\nrequire-identical = true";
    sandbox.write("ci/suite.toml", suite);
    sandbox.run("check --config ci/suite.toml").exits(0);
}

#[test]
fn bencher_gets_ratios_and_counts_and_no_seconds() {
    let sandbox = Sandbox::new();
    sandbox.write("spgbench.toml", SUITE);
    let record = sandbox.run("check --shard 1/3 --out one --json").json();
    let time = named(
        &record["benchmarks"][0]["comparisons"],
        "quantity",
        "build-time",
    );
    let of_check = sandbox.run("show one --format bencher").json();
    let metrics = &of_check["kept/labels"];
    let ratio = &metrics["build-time-vs-baseline"];
    for (ours, theirs) in [
        ("ratio", "value"),
        ("low", "lower_value"),
        ("high", "upper_value"),
    ] {
        assert_eq!(time[ours], ratio[theirs]);
    }
    assert!(number(&metrics["choose-calls"]["value"]) > 12000.0);
    for (measure, metric) in metrics.as_object().unwrap() {
        assert!(
            measure.contains("-vs-") || number(&metric["value"]).fract() == 0.0,
            "{measure}"
        );
    }
    let of_run = sandbox.run("show one/runs-1/kept --format bencher").json();
    assert_eq!(of_run["range-series/labels"], *metrics);
    assert!(of_run["range-series/control"].is_null());
}
