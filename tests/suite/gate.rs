//! `spgbench gate` on stored runs with scripted figures.

use serde_json::{Value, json};

use crate::common::{Ran, Sandbox};
use crate::stored_run::{BASELINE, CONTROL, PROCINFO, StoredRun, comparison};

const PASS: i32 = 0;
const REFUSED: i32 = 2;
const FAIL: i32 = 3;
const INCONCLUSIVE: i32 = 4;

fn gate(run: &StoredRun, rules: &str) -> Ran {
    run.command(&format!("gate run {rules}"))
}

fn against(old: &StoredRun, new: &StoredRun) -> Ran {
    let sandbox = Sandbox::new();
    old.write(&sandbox, "old");
    new.write(&sandbox, "new");
    sandbox.run("gate new --baseline old --max-slowdown 2")
}

fn engine() -> StoredRun {
    StoredRun::of_engine()
}

fn with_workers(run: StoredRun, variant: usize) -> StoredRun {
    run.variant(variant, "workers", json!({"requested": 2, "started": 2}))
}

fn by_wall_time(run: StoredRun) -> StoredRun {
    run.set("/comparisons/0/metric", json!("wall"))
}

fn waiting(run: StoredRun, share: f64) -> StoredRun {
    run.set("/comparisons/0/extra_waiting", json!(share))
}

#[test]
fn a_rule_fails_only_when_the_whole_interval_breaks_it() {
    for (low, high, rule, code) in [
        (1.00, 1.04, "--max-slowdown 5", PASS),
        (1.04, 1.06, "--max-slowdown 5", INCONCLUSIVE),
        (1.06, 1.08, "--max-slowdown 5%", FAIL),
        (0.80, 0.85, "--require-speedup procinfo=10", PASS),
        (0.85, 0.95, "--require-speedup procinfo=10", INCONCLUSIVE),
        (0.92, 0.95, "--require-speedup procinfo=10", FAIL),
    ] {
        gate(&engine().timed(low, high), rule).exits(code);
    }
}

#[test]
fn an_inconclusive_rule_does_not_pass_unless_that_is_asked_for() {
    // A steady 12% between two folders of binaries, with the allowance for their layouts.
    let run = engine().timed(1.009, 1.243);
    for (flags, code) in [
        ("", INCONCLUSIVE),
        ("--strict", INCONCLUSIVE),
        ("--no-strict", PASS),
        ("--strict --no-strict", PASS),
        ("--no-strict --strict", INCONCLUSIVE),
    ] {
        let ran = gate(&run, &format!("--max-slowdown 2 {flags}"));
        ran.exits(code).says("INCONCLUSIVE");
    }
    gate(&run, "--max-slowdown 0.5 --no-strict").exits(FAIL);
}

#[test]
fn a_share_is_judged_under_either_spelling_of_its_function() {
    gate(&engine(), "--max-share spg_do_insert=90").exits(PASS);
    gate(&engine(), "--max-share spgdoinsert=1").exits(FAIL);
}

#[test]
fn unknown_names_are_refused() {
    for (command, cause) in [
        ("gate run --require-speedup nobody=1", "no variant"),
        ("gate run --require-speedup baseline=1", "baseline itself"),
        ("gate run --max-share nothing_like_it=1", "no function"),
        ("gate tmp", "not a run folder"),
    ] {
        engine().command(command).exits(REFUSED).says(cause);
    }
}

#[test]
fn time_or_counts_alone_can_fail_a_rule() {
    gate(&engine().timed(8.0, 9.0).counted(1.0), "--max-slowdown 2").exits(FAIL);
    gate(&engine().timed(0.9, 1.0).counted(1.1), "--max-slowdown 2").exits(FAIL);
    gate(&engine().timed(0.9, 1.1).counted(1.1), "--max-slowdown 2").exits(FAIL);
}

#[test]
fn counts_settle_an_inconclusive_time() {
    gate(&engine().timed(0.9, 1.1).counted(1.0), "--max-slowdown 2").exits(PASS);
}

#[test]
fn noisy_counts_do_not_undo_a_clear_pass_by_time() {
    let counted = |low, high| {
        let time = comparison("procinfo", "cpu", 0.9975, 1.0025);
        let counts = comparison("procinfo", "instructions", low, high);
        engine().set("/comparisons", json!([time, counts]))
    };
    gate(&counted(0.96, 1.05), "--max-slowdown 1")
        .exits(PASS)
        .says("time settles");
    gate(&counted(1.02, 1.11), "--max-slowdown 1").exits(FAIL);
}

#[test]
fn an_older_count_fails_only_beyond_the_spread_between_counts() {
    let counted = |count: u64| {
        engine()
            .variant(PROCINFO, "instructions", json!(count))
            .variant(PROCINFO, "instructions_spread", json!(0.01))
    };
    for (count, code) in [(1010, PASS), (1040, INCONCLUSIVE), (1060, FAIL)] {
        against(&counted(1000), &counted(count)).exits(code);
    }
}

#[test]
fn an_index_is_identical_or_different_only_if_the_rebuilds_of_each_side_agree() {
    for (before, after, code, evidence) in [
        (
            &["a", "a"][..],
            &["a", "a"][..],
            PASS,
            "both have the digest a",
        ),
        (&["a", "a"], &["b", "b"], FAIL, "with the digests b and a"),
        (
            &["a", "a"],
            &["a", "b"],
            INCONCLUSIVE,
            "builds of procinfo differ",
        ),
        (
            &["a", "b"],
            &["c", "c"],
            INCONCLUSIVE,
            "builds of baseline differ",
        ),
        (&["a"], &["b", "b"], INCONCLUSIVE, "a side has only one"),
        (&[], &[], INCONCLUSIVE, "were not read"),
    ] {
        let run = StoredRun::of_servers()
            .digested(BASELINE, before)
            .digested(PROCINFO, after);
        gate(&run, "--require-identical").exits(code).says(evidence);
    }
    gate(&engine(), "--require-identical").exits(PASS);
}

#[test]
fn an_index_can_be_required_to_be_that_of_an_older_run() {
    let built = |digest| {
        let run = StoredRun::of_servers().digested(BASELINE, &["a", "a"]);
        run.digested(PROCINFO, &[digest, digest])
    };
    let sandbox = Sandbox::new();
    built("b").write(&sandbox, "old");
    for (digest, code) in [("b", PASS), ("a", FAIL)] {
        built(digest).write(&sandbox, "new");
        let ran = sandbox.run("gate new --baseline old --require-identical");
        ran.exits(code).says("against the older run's procinfo");
    }
}

#[test]
fn a_pass_says_how_far_the_index_was_checked() {
    let run = StoredRun::of_servers().variant(CONTROL, "index/checked_by", json!("amcheck"));
    gate(&run, "").exits(PASS).says(
        "100 searches agreed with a scan; there was no structural check of the index of baseline \
         or procinfo",
    );
}

#[test]
fn counts_do_not_vouch_for_a_time_far_past_the_rule() {
    let one_round = json!([{
        "variant": "procinfo", "against": "baseline", "metric": "wall",
        "ratio": 9.0, "verdict": "unclear",
    }]);
    let run = engine().set("/comparisons", one_round).counted(1.0);
    gate(&run, "--max-slowdown 2").exits(INCONCLUSIVE);
}

#[test]
fn counts_are_not_judged_where_either_side_had_workers() {
    for variant in [BASELINE, PROCINFO] {
        let timed = |low, high| by_wall_time(with_workers(engine(), variant).timed(low, high));
        gate(&timed(0.9, 1.1).counted(1.0), "--max-slowdown 2")
            .exits(INCONCLUSIVE)
            .says("parallel workers");
        gate(&timed(0.9, 1.0).counted(1.5), "--max-slowdown 2").exits(PASS);
    }
}

#[test]
fn cpu_time_cannot_pass_a_parallel_build() {
    let run = with_workers(engine(), BASELINE).timed(0.9, 1.0);
    gate(&run, "--max-slowdown 2").exits(INCONCLUSIVE);
}

#[test]
fn waiting_that_cpu_time_leaves_out_fails_a_rule() {
    let run = waiting(engine().timed(0.99, 1.11), 0.1).counted(1.0);
    let ran = gate(&run, "--max-slowdown 2").exits(FAIL);
    ran.says("from waiting");
}

#[test]
fn counts_do_not_vouch_for_a_time_that_is_seen_to_be_slower_or_to_wait() {
    let slower = engine().timed(1.005, 1.17);
    let waits = waiting(by_wall_time(engine().timed(0.97, 1.2)), 0.08);
    for run in [slower, waits] {
        gate(&run.counted(1.0), "--max-slowdown 1").exits(INCONCLUSIVE);
    }
}

#[test]
fn a_variant_without_a_profile_does_not_pass_a_share() {
    let run = engine().variant(PROCINFO, "profile", Value::Null);
    let ran = gate(&run, "--max-share spg_do_insert=90").exits(INCONCLUSIVE);
    ran.says("procinfo has no profile");
}

#[test]
fn a_variant_that_has_fallen_behind_its_own_baseline_fails_against_an_older_run() {
    let old = engine().timed(0.95, 1.0);
    against(&old, &engine().timed(0.98, 1.1)).exits(PASS);
    let ran = against(&old, &engine().timed(8.0, 9.0)).exits(FAIL);
    ran.says("time against baseline");
}

#[test]
fn the_evidence_states_an_allowance_for_layout() {
    let run = engine().timed(0.9, 1.1);
    let run = run.set("/comparisons/0/layout_allowance", json!(0.05));
    gate(&run, "--max-slowdown 2").says("allowance of 5.0% for code layout");
}

#[test]
fn a_changed_or_damaged_index_or_a_wrong_result_always_fails() {
    for (key, value, evidence) in [
        ("index/digest", json!("0"), "procinfo has digest 0"),
        ("index/problems", json!(["page 3 is torn"]), "page 3"),
        ("queries/wrong", json!(["a query"]), "differs from a scan"),
    ] {
        let run = engine().variant(PROCINFO, key, value);
        gate(&run, "").exits(FAIL).says(evidence);
    }
}

#[test]
fn a_failed_variant_fails_with_its_error() {
    for variant in [BASELINE, CONTROL, PROCINFO] {
        let ran = gate(&engine().failed(variant), "--require-speedup procinfo=1");
        ran.exits(FAIL).says("failed: the server crashed");
    }
}

#[test]
fn a_variant_that_was_stopped_is_not_said_to_change_the_index() {
    let run = engine().unfinished(PROCINFO).set("/stopped", json!("^C"));
    gate(&run, "--max-slowdown 2").exits(INCONCLUSIVE);
}

#[test]
fn a_run_with_nothing_to_judge_does_not_pass() {
    let mut run = StoredRun::of_servers();
    for variant in [BASELINE, CONTROL, PROCINFO] {
        run = run
            .variant(variant, "queries", Value::Null)
            .variant(variant, "index", Value::Null);
    }
    gate(&run, "").exits(INCONCLUSIVE).says("no rule applies");
}

#[test]
fn queries_that_never_used_the_index_are_not_right() {
    let run = engine().variant(PROCINFO, "queries/unused", json!(100));
    let ran = gate(&run, "").exits(INCONCLUSIVE);
    ran.says("no query used the index of procinfo");
}

#[test]
fn a_lost_profile_stops_only_the_rule_that_needs_it() {
    for damage in ["rm", "sed -i '$d'", "truncate -s 0"] {
        let sandbox = Sandbox::new();
        engine().write(&sandbox, "run");
        sandbox.sh(&format!("{damage} run/control.folded")).exits(0);
        sandbox.run("gate run --max-slowdown 5").exits(PASS);
        let ran = sandbox.run("gate run --max-share memset=90");
        ran.exits(REFUSED).says("control.folded");
    }
}

#[test]
fn each_gate_adds_to_the_jobs_summary() {
    let sandbox = Sandbox::new();
    engine().failed(PROCINFO).write(&sandbox, "run");
    for _ in 0..2 {
        let command = "GITHUB_STEP_SUMMARY=summary.md spgbench gate run";
        sandbox.sh(command).exits(FAIL);
    }
    let summary = sandbox.read("summary.md");
    assert_eq!(summary.matches("### spgbench gate: FAIL").count(), 2);
}

#[test]
fn an_older_run_is_compared_by_counts_and_never_by_seconds() {
    for (key, value, code, evidence) in [
        ("seconds", json!(1e-9), PASS, "PASS"),
        ("instructions", json!(1000), FAIL, "instructions 1,000 ->"),
        ("counters/allocations", json!(5), FAIL, "allocations 5 ->"),
        ("index/pages", json!(3), FAIL, "index size +2666.7%"),
        ("instructions", Value::Null, INCONCLUSIVE, "--count-instr"),
    ] {
        let old = engine().variant(PROCINFO, key, value);
        against(&old, &engine()).exits(code).says(evidence);
    }
}

#[test]
fn an_older_run_of_other_rows_or_another_statement_is_refused() {
    for (pointer, cause) in [
        ("/workload/digest", "different rows"),
        ("/workload/statement", "different statements"),
    ] {
        let old = engine().set(pointer, json!("other"));
        against(&old, &engine()).exits(REFUSED).says(cause);
    }
}

#[test]
fn an_unrecorded_statement_is_no_difference() {
    let unrecorded = engine().set("/workload/statement", json!(""));
    against(&unrecorded, &engine()).exits(PASS);
}

#[test]
fn a_servers_index_that_no_search_checked_does_not_pass() {
    let run = StoredRun::of_servers().variant(PROCINFO, "queries", serde_json::Value::Null);
    run.command("gate run")
        .exits(4)
        .says("no search checked the index of procinfo");
}

#[test]
fn a_judged_variant_that_has_disappeared_fails() {
    let renamed = |variant| engine().variant(variant, "name", json!("gone"));
    let ran = against(&renamed(PROCINFO), &engine());
    ran.exits(FAIL).says("gone: the older run has it");
    against(&renamed(CONTROL), &engine()).exits(PASS);
}

#[test]
fn a_servers_index_has_grown_only_beyond_the_spread_between_rebuilds() {
    let built = |pages: &[u64]| {
        StoredRun::of_servers()
            .variant(PROCINFO, "index/pages", json!(pages[0]))
            .variant(PROCINFO, "index/rebuilt_pages", json!(pages))
    };
    let old = built(&[100, 108, 104]);
    against(&old, &built(&[80, 83, 79])).exits(PASS);
    against(&old, &built(&[109, 100, 106])).exits(INCONCLUSIVE);
    against(&old, &built(&[109, 103, 110])).exits(INCONCLUSIVE);
    against(&old, &built(&[150, 153, 149])).exits(FAIL);
    let once = built(&[109]).variant(PROCINFO, "index/digest", json!("another"));
    against(&built(&[100]), &once).exits(INCONCLUSIVE);
}

#[test]
fn older_counts_are_not_judged_where_a_build_had_workers() {
    let old = StoredRun::of_servers().variant(PROCINFO, "instructions", json!(1000));
    against(&with_workers(old, PROCINFO), &StoredRun::of_servers())
        .exits(INCONCLUSIVE)
        .says("parallel workers");
}

#[test]
fn another_processor_makes_instructions_inconclusive() {
    let old = engine().set("/machine/processor", json!("another"));
    let ran = against(&old, &engine()).exits(INCONCLUSIVE);
    ran.says("different processors");
}

#[test]
fn counters_hold_on_another_processor() {
    let new = engine()
        .variant(BASELINE, "instructions", Value::Null)
        .variant(PROCINFO, "instructions", Value::Null);
    let old = new.clone().set("/machine/processor", json!("another"));
    against(&old, &new).exits(PASS);
    against(&old.variant(PROCINFO, "counters/frees", json!(1)), &new).exits(FAIL);
}

#[test]
fn queries_and_writes_are_judged_by_their_whole_intervals() {
    for (key, rule) in [
        ("/query_comparisons", "--max-query-slowdown 5"),
        ("/write_comparisons", "--max-write-slowdown 5"),
    ] {
        gate(&StoredRun::of_servers(), rule).exits(INCONCLUSIVE);
        for (low, high, code) in [
            (0.9, 1.04, PASS),
            (1.04, 1.06, INCONCLUSIVE),
            (1.06, 2.0, FAIL),
        ] {
            let timed = json!([comparison("procinfo", "wall", low, high)]);
            gate(&StoredRun::of_servers().set(key, timed), rule).exits(code);
        }
    }
}

fn sized(before: &[u64], after: &[u64]) -> StoredRun {
    StoredRun::of_servers()
        .variant(BASELINE, "index/rebuilt_pages", json!(before))
        .variant(PROCINFO, "index/rebuilt_pages", json!(after))
}

#[test]
fn growth_is_judged_beyond_the_spread_between_rebuilds() {
    for (after, code) in [
        (&[99, 100, 101][..], PASS),
        (&[104, 105, 107], INCONCLUSIVE),
        (&[120], INCONCLUSIVE),
        (&[119, 120, 121], FAIL),
    ] {
        gate(&sized(&[99, 100, 101], after), "--max-growth 5").exits(code);
    }
}

#[test]
fn growth_under_the_writes_counts_too() {
    let grown = |pages: [u64; 3]| {
        let writes = |pages: [u64; 3]| {
            let bytes = pages.map(|pages| pages * 8192);
            json!({"seconds": 1.0, "growth_bytes": 0, "bytes_after": bytes})
        };
        sized(&[100; 3], &[100; 3])
            .variant(BASELINE, "writes", writes([100; 3]))
            .variant(PROCINFO, "writes", writes(pages))
    };
    gate(&grown([120; 3]), "--max-growth 5")
        .exits(FAIL)
        .says("after the writes +20.0%");
    gate(&grown([101, 108, 115]), "--max-growth 5").exits(INCONCLUSIVE);
}

#[test]
fn recall_passes_or_fails_only_if_every_build_does() {
    gate(&StoredRun::of_servers(), "--min-recall 90").exits(INCONCLUSIVE);
    gate(&StoredRun::of_servers(), "--min-recall 0.9").exits(REFUSED);
    for (builds, code) in [
        ([0.9, 0.94], PASS),
        ([0.89, 0.93], INCONCLUSIVE),
        ([0.8, 0.88], FAIL),
    ] {
        let run = StoredRun::of_servers()
            .variant(
                PROCINFO,
                "queries/recall",
                json!((builds[0] + builds[1]) / 2.0),
            )
            .variant(PROCINFO, "queries/rebuilt_recall", json!(builds));
        gate(&run, "--min-recall 90").exits(code);
    }
}
