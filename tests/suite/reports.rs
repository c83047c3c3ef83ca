//! What `show --full` says about stored runs with scripted figures.

use serde_json::{Value, json};
use spgbench::testing::record::{LoadedRun, Output, Run};

use crate::common::{Sandbox, in_project, unwrapped};
use crate::stored_run::{BASELINE, CONTROL, PROCINFO, StoredRun, comparison};

const FORMATS: [&str; 4] = ["terminal", "mail", "markdown", "html"];

fn shown(run: &StoredRun, format: &str) -> String {
    let ran = run.command(&format!("show run --full --format {format}"));
    ran.exits(0).out
}

fn words(run: &StoredRun, format: &str) -> String {
    unwrapped(&shown(run, format))
}

fn headline(run: &StoredRun) -> String {
    shown(run, "terminal").lines().next().unwrap().to_string()
}

#[track_caller]
fn assert_says(text: &str, expected: &str) {
    assert!(text.contains(expected), "no {expected:?} in\n{text}");
}

#[track_caller]
fn assert_every_format_says(run: &StoredRun, expected: &str) {
    for format in FORMATS {
        assert_says(&words(run, format), expected);
    }
}

#[test]
fn two_variants_of_a_stored_run_can_be_compared() {
    let ran = StoredRun::of_engine().command("compare run:baseline run:procinfo --out diff");
    ran.exits(0).says("index_get_proc_info");
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let run = StoredRun::of_engine()
        .set("/format", json!(99))
        .set("/variants", json!("changed"));
    run.command("show run").exits(2).says("run has format 99");
}

#[test]
fn a_run_in_memory_writes_the_stacks_that_it_was_given() {
    let stored = LoadedRun::read(&in_project("tests/fixtures/format-1")).unwrap();
    let profiles = stored.profiles.into_iter();
    let stacks = profiles.map(|profile| (profile.title, profile.stacks.unwrap()));
    let opened = LoadedRun::new(stored.run, stacks.collect());
    let sandbox = Sandbox::new();
    let output = Output::claim(&sandbox.path("run"), &[], false).unwrap();
    spgbench::testing::report::write_samples(&opened, &output).unwrap();
    spgbench::testing::report::write_reports(&opened, None, &output).unwrap();
    let run: Run = opened.run.clone();
    let written = LoadedRun::with_profiles(run, &output.staged(""));
    assert_eq!(written.all_profiles().unwrap().len(), 3);
}

#[test]
fn a_truncated_profile_is_left_out_with_a_warning() {
    let sandbox = Sandbox::new();
    StoredRun::of_engine().write(&sandbox, "run");
    sandbox.sh("sed -i '$d' run/procinfo.folded").exits(0);
    let ran = sandbox.run("show run").exits(0);
    assert!(!ran.out.contains("index_get_proc_info"));
    ran.says("warning: the profile of procinfo is left out");
    sandbox.run("show run:baseline").exits(0);
    for command in ["show run:procinfo", "compare run:baseline run:procinfo"] {
        sandbox.run(command).exits(2).says("cut short");
    }
}

#[test]
fn a_failed_variant_leads_the_report_and_has_no_figures() {
    let run = StoredRun::of_engine().failed(PROCINFO);
    let expected = "procinfo failed. baseline takes 30.5 ms (median of 2 rounds).";
    assert_eq!(headline(&run), expected);
    assert_every_format_says(&run, "procinfo failed: the server crashed");
    let mail = shown(&run, "mail");
    let rows = mail.lines().filter(|line| line.starts_with("procinfo  "));
    let cells: Vec<&str> = rows.flat_map(str::split_whitespace).collect();
    assert_eq!(cells, ["procinfo", "failed"]);
}

#[test]
fn a_failed_baseline_leaves_the_others_own_times() {
    let run = StoredRun::of_engine().failed(BASELINE);
    assert_every_format_says(
        &run,
        "baseline failed, so there is no baseline to compare with. control takes 30.7 ms",
    );
}

#[test]
fn a_run_stopped_before_any_round_shows_only_its_profile() {
    let run = StoredRun::of_engine()
        .unfinished(BASELINE)
        .unfinished(CONTROL)
        .unfinished(PROCINFO)
        .set("/stopped", json!("the time limit passed"))
        .set("/schedule_reason", json!(""))
        .set(
            "/workload",
            json!({"name": "w", "rows": 0, "digest": "", "statement": ""}),
        );
    let expected = "No round finished, so there is no time to report.";
    assert_eq!(headline(&run), expected);
    assert_every_format_says(&run, "only for the 1.12 s that were sampled");
    let mail = words(&run, "mail");
    for made_up in ["0 rows", "0 rounds", "takes", "time changed", " ; "] {
        assert!(!mail.contains(made_up), "{made_up:?} in\n{mail}");
    }
}

fn rebuilt(before: &[u64], after: &[u64]) -> StoredRun {
    let mut run = StoredRun::of_servers();
    for (variant, pages) in [(BASELINE, before), (PROCINFO, after)] {
        run = run
            .variant(variant, "index/rebuilt_pages", json!(pages))
            .variant(variant, "queries/rebuilt_pages_read", json!(pages));
    }
    run
}

#[test]
fn a_servers_index_differs_beyond_the_spread() {
    let run = rebuilt(&[290, 300, 310], &[195, 200, 205]);
    let expected = "its index is 33.3% smaller and queries read 0.67 times as many pages.";
    assert_says(&headline(&run), expected);
}

#[test]
fn a_servers_index_does_not_differ_within_the_spread() {
    let run = rebuilt(&[290, 300, 310], &[285, 299, 295]);
    assert!(!headline(&run).contains("index"), "{}", headline(&run));
    assert_every_format_says(&run, "285 to 299");
}

#[test]
fn one_build_on_a_server_supports_no_claim_about_its_index() {
    let run = StoredRun::of_servers().variant(PROCINFO, "index/pages", json!(50));
    assert!(headline(&run).ends_with("would settle it)."));
}

#[test]
fn the_engines_index_is_compared_exactly() {
    let run = StoredRun::of_engine()
        .variant(PROCINFO, "index/digest", json!("0"))
        .variant(PROCINFO, "index/pages", json!(82));
    assert_says(&headline(&run), "its index is 1.20% smaller.");
}

#[test]
fn queries_that_did_not_use_the_index_are_shown_as_such() {
    let run = StoredRun::of_engine()
        .variant(PROCINFO, "index/digest", json!("0"))
        .variant(PROCINFO, "queries/unused", json!(100))
        .variant(PROCINFO, "queries/pages_read", json!(0));
    assert!(!headline(&run).contains("queries read"));
    assert_says(&words(&run, "mail"), "procinfo 664 kB 83 78 index not used");
}

#[test]
fn the_terminal_names_the_measured_statement() {
    let terminal = shown(&StoredRun::of_engine(), "terminal");
    assert_says(&terminal, "CREATE INDEX t_idx ON t USING spgist");
}

#[test]
fn an_allowance_for_layout_is_explained() {
    let run = StoredRun::of_servers().set("/comparisons/1/layout_allowance", json!(0.05));
    assert_every_format_says(&run, "the interval includes an allowance of 5.0%");
    assert_every_format_says(&run, "use --git, or give");
}

#[test]
fn the_layouts_that_would_settle_a_verdict_are_named() {
    let run = StoredRun::of_servers().set("/comparisons/1/layouts_to_settle", json!(90));
    assert_says(&headline(&run), "about 90 layouts would settle it");
    assert_says(&words(&run, "terminal"), "unclear (try --layouts 90)");
}

#[test]
fn the_spread_between_layouts_is_put_down_to_link_order_only_beyond_the_noise() {
    let noisy = StoredRun::of_servers().in_layouts(&[1.02, 0.91, 0.95]);
    assert_every_format_says(&noisy, "Each variant was timed in 3 code layouts.");
    assert_every_format_says(&noisy, "from noise and link order together");
    for format in ["terminal", "mail"] {
        assert_says(
            &words(&noisy, format),
            "procinfo 3 -9.0% -5.0% +2.0% within the noise",
        );
    }
    let timed = |rounds: usize| {
        let leg = |at: usize| {
            let seconds = [1.0, 1.0, [0.9, 1.0, 1.1][at % 3]];
            json!({"round": at, "layout": at % 3, "rows": 1, "seconds": seconds})
        };
        words(
            &noisy.clone().set("/legs", (0..rounds).map(leg).collect()),
            "terminal",
        )
    };
    assert_says(&timed(6), "+10.0% deviation 10.6%");
    assert_says(&timed(3), "+10.0% unknown Each layout was timed once");
}

/// Two branches, `control` and `procinfo`, with these ratios to the baseline.
fn branches(first: f64, second: f64) -> StoredRun {
    let timed = |name, ratio: f64| comparison(name, "cpu", ratio - 0.01, ratio + 0.01);
    StoredRun::of_servers()
        .variant(CONTROL, "role", json!("server"))
        .set(
            "/comparisons",
            json!([timed("control", first), timed("procinfo", second)]),
        )
}

#[test]
fn the_headline_leads_with_the_gravest_loss() {
    let wrong = |run: StoredRun| run.variant(CONTROL, "queries/wrong", json!(["a query"]));
    let slow_searches = json!([comparison("control", "wall", 1.2, 1.3)]);
    for (run, start) in [
        (branches(0.98, 0.9), "procinfo is 10.0% faster"),
        (branches(0.98, 1.4), "procinfo is 40.0% slower"),
        (branches(1.4, 1.1), "control is 40.0% slower"),
        (wrong(branches(0.98, 1.4)), "control builds 2.0% faster"),
        (
            branches(0.98, 0.9).set("/query_comparisons", slow_searches),
            "control builds 2.0% faster",
        ),
    ] {
        assert!(headline(&run).starts_with(start), "{}", headline(&run));
    }
}

#[test]
fn only_the_engines_all_keeps_its_headline_beside_a_loss() {
    for (role, start) in [
        ("optimization", "all is 10.0% faster"),
        ("server", "procinfo is 40.0% slower"),
    ] {
        let run = branches(0.9, 1.4)
            .variant(CONTROL, "name", json!("all"))
            .variant(CONTROL, "role", json!(role))
            .variant(PROCINFO, "role", json!(role))
            .set("/comparisons/0/variant", json!("all"));
        assert!(headline(&run).starts_with(start), "{}", headline(&run));
    }
}

#[test]
fn a_series_whose_first_commit_loses_still_gives_its_total() {
    let mut second = comparison("procinfo", "cpu", 0.63, 0.65);
    second["against"] = json!("control");
    let headline = headline(&branches(1.1, 0.7).set("/steps", json!([second])));
    assert!(
        headline.starts_with("control is 10.0% slower"),
        "{headline}"
    );
    assert_says(&headline, ". procinfo is 30.0% faster than baseline");
}

#[test]
fn the_times_of_a_row_agree_with_its_change() {
    let faster = json!([comparison("procinfo", "wall", 0.902, 0.942)]);
    let mut run = StoredRun::of_servers().set("/schedule", json!("in-turn"));
    for key in ["/comparisons", "/query_comparisons", "/write_comparisons"] {
        run = run.set(key, faster.clone());
    }
    for (variant, median) in [(BASELINE, 1.2), (PROCINFO, 1.33)] {
        for key in ["seconds", "wall_seconds", "cpu_seconds", "queries/seconds"] {
            run = run.variant(variant, key, json!(median));
        }
        let writes = json!({"seconds": median, "growth_bytes": 0, "bytes_after": []});
        let phases = json!([{"name": "scan", "seconds": median}, {"name": "sort", "seconds": 0}]);
        run = run
            .variant(variant, "writes", writes)
            .variant(variant, "phases", phases);
    }
    assert_eq!(
        words(&run, "terminal")
            .matches("procinfo 1.11 s -7.8%")
            .count(),
        3
    );
    for format in FORMATS {
        assert!(!shown(&run, format).contains("1.33 s"), "{format}");
    }
    assert_says(&shown(&run, "csv"), "\"procinfo\",1.106");
}

#[test]
fn profiles_say_that_they_are_cpu_time() {
    let run = StoredRun::of_servers().set("/comparisons/1/metric", json!("wall"));
    let said = "Profiles are CPU time, summed over the processes of a build.";
    assert_every_format_says(&run.clone().failed(PROCINFO), said);
    let page = run.command("show run --format html");
    page.says(said).says("The verdict is in wall time");
    let compared = run.command("compare run --out diff");
    compared.says("CPU time, summed over all processes");
}

#[test]
fn compare_keeps_the_warnings_of_a_run() {
    let run = StoredRun::of_engine().set("/warnings", json!(["it had assertions"]));
    for sides in ["run", "run:baseline ./run:procinfo"] {
        let ran = run.command(&format!("compare {sides} --out diff"));
        ran.says("warning: it had assertions");
        let printed = run.command(&format!("compare {sides} --json")).json();
        assert_eq!(printed["warnings"], json!(["it had assertions"]));
    }
}

#[test]
fn compare_finds_no_clear_change_between_runs_or_machines() {
    let sandbox = Sandbox::new();
    StoredRun::of_engine().write(&sandbox, "old");
    let slower = StoredRun::of_engine()
        .variant(BASELINE, "seconds", json!(0.09))
        .variant(BASELINE, "cpu_seconds", json!(0.09))
        .set("/warnings", json!(["it had assertions"]));
    let elsewhere = slower.clone().set("/machine/processor", json!("Slowcore"));
    for (run, cause) in [
        (slower, "are separate runs"),
        (elsewhere, "ran on different machines"),
    ] {
        run.write(&sandbox, "new");
        let ran = sandbox.run("compare old:baseline new:baseline").exits(0);
        assert!(!ran.out.contains("clear change"), "{}", ran.out);
        ran.says(cause).says("warning: new: it had assertions");
    }
    let printed = sandbox
        .run("compare old:baseline new:baseline --json")
        .json();
    for change in printed["symbols"].as_array().unwrap() {
        assert_eq!(change["change"], "unchanged");
    }
}

#[test]
fn a_series_has_a_row_for_each_commit_and_leads_with_a_step_that_loses() {
    let first = comparison("control", "cpu", 0.79, 0.81);
    let both = comparison("procinfo", "cpu", 0.87, 0.89);
    let mut second = comparison("procinfo", "cpu", 1.09, 1.11);
    second["against"] = json!("control");
    let source = |subject: &str| json!({"subject": subject, "layouts": 1, "patches": []});
    let run = StoredRun::of_servers()
        .variant(CONTROL, "role", json!("server"))
        .variant(CONTROL, "source", source("Hoist a lookup"))
        .variant(PROCINFO, "source", source("Add a check"))
        .set("/comparisons", json!([first, both]))
        .set("/steps", json!([first, second]));
    assert!(headline(&run).starts_with("procinfo is 10.0% slower than control"));
    assert_says(&headline(&run), "procinfo is 12.0% faster than baseline");
    let expected = "control -20.0% -20.0% -21.0% to -19.0% faster Hoist a lookup \
                    procinfo -12.0% +10.0% +9.0% to +11.0% slower Add a check";
    assert_says(&words(&run, "terminal"), expected);
}

/// A run with every fact of provenance, and the words among them that a reader would copy.
fn with_provenance() -> (StoredRun, Vec<String>) {
    let commit = "c".repeat(40);
    let [patch, binary] = ["a", "b"].map(|digit| digit.repeat(64));
    let flags = "-O2 -g -Wall -Wmissing-prototypes -Wpointer-arith -fwrapv -fno-strict-aliasing";
    let source = json!({
        "commit": commit, "subject": "Hoist", "layouts": 1, "patches": [], "compiler": "clang-19", "flags": flags,
        "patches": [{"file": "v2-0001-hoist-a-lookup.patch", "sha256": patch}],
        "recipe": format!("./configure --without-icu {flags}\nmake"),
    });
    let binaries: Value = json!([{"file": "postgres", "sha256": binary}]);
    let run = StoredRun::of_servers()
        .variant(PROCINFO, "source", source)
        .variant(PROCINFO, "server/binaries", binaries)
        .variant(PROCINFO, "server/flags", json!("-DSERVERS"))
        .set("/workload/sql", json!("CREATE TABLE trips (\n\tid int);"));
    let others = "Hoist clang-19 -fno-strict-aliasing -DSERVERS --without-icu gcc trips";
    let mut copied = vec![commit, patch, binary];
    copied.extend(others.split(' ').map(String::from));
    (run, copied)
}

#[test]
fn provenance_can_be_copied_from_the_mail_the_markdown_and_the_page() {
    let (run, copied) = with_provenance();
    for format in ["mail", "markdown", "html"] {
        let text = shown(&run, format);
        for word in &copied {
            assert_says(&text, word);
        }
    }
}

#[test]
fn a_mail_with_provenance_fits_72_columns() {
    let mail = shown(&with_provenance().0, "mail");
    let widest = mail.lines().map(|line| line.chars().count()).max();
    assert!(widest.unwrap() <= 72, "{mail}");
}

#[test]
fn a_workloads_name_starts_no_list_in_markdown() {
    let run = StoredRun::of_engine().set("/workload/name", json!("1. trips"));
    assert_says(&shown(&run, "markdown"), "\n1\\. trips: 6,000 rows");
}

#[test]
fn the_headline_states_a_trade_off_only_where_there_is_one() {
    let searching = |build: f64, low, high| {
        let searches = json!([comparison("procinfo", "wall", low, high)]);
        let run = StoredRun::of_servers().timed(0.98 * build, 1.02 * build);
        headline(&run.set("/query_comparisons", searches))
    };
    let faster = searching(1.0 / 14.0, 1.8, 2.0);
    assert!(faster.starts_with("procinfo builds 14.0 times faster than baseline"));
    assert_says(
        &faster,
        ", but searches are 1.90 times slower (1.80 to 2.00 times).",
    );
    assert_says(&searching(2.0, 0.7, 0.9), ", but searches are 20.0% faster");
    assert_says(
        &searching(2.0, 1.8, 2.0),
        "; searches are 1.90 times slower",
    );
    assert!(!searching(0.5, 1.01, 1.2).contains("searches"));
}
