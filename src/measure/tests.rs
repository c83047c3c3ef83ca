//! Schedules, stops, failures, verdicts and warnings, on scripted times.

use rand::{RngExt, SeedableRng};

use super::outcome::LayoutSupply;
use super::scripted::{ScriptedBench, ScriptedVariant, Stage, taking};
use crate::error::Error;
use crate::record::judgement::Status;
use crate::record::{Clock, Quantity, Role, Run, Schedule, ServerInfo, Verdict, Workers};
use crate::spec::{Goal, LossLimit};

fn run(variants: impl Into<Vec<ScriptedVariant>>) -> Run {
    ScriptedBench::of(variants).run()
}

fn verdicts(run: &Run) -> Vec<Verdict> {
    run.comparisons
        .iter()
        .map(|comparison| comparison.verdict)
        .collect()
}

fn rounds(run: &Run) -> Vec<usize> {
    run.variants
        .iter()
        .map(|variant| variant.samples.len())
        .collect()
}

fn warns(run: &Run, words: &str) -> bool {
    run.metadata
        .warnings
        .iter()
        .any(|warning| warning.to_string().contains(words))
}

fn crash() -> Error {
    Error::Failure("crashed".into())
}

fn interrupt() -> Error {
    Error::Stopped("interrupted".into())
}

/// Other code than that of `taking`, in as many layouts as `layouts` gives.
fn patched(seconds: f64, layouts: LayoutSupply) -> ScriptedVariant {
    ScriptedVariant {
        binary: 2,
        layouts,
        ..taking("patched", seconds)
    }
}

fn relinked(name: &'static str, seconds: f64) -> ScriptedVariant {
    ScriptedVariant {
        layouts: LayoutSupply::Unlimited,
        ..taking(name, seconds)
    }
}

#[test]
fn intervals_widen_for_the_runs_that_are_judged_together() {
    let width = |runs| {
        let mut bench = ScriptedBench::of([taking("a", 1.0), taking("b", 1.0)]);
        bench.spec.judged_together = runs;
        let interval = bench
            .run()
            .comparisons
            .iter()
            .next()
            .unwrap()
            .interval
            .unwrap();
        interval.high - interval.low
    };
    assert!(width(20) > 1.5 * width(1));
}

/// A patch whose times swing by this share from one layout to the next.
fn swinging(seconds: f64, swing: f64) -> ScriptedBench {
    let patch = ScriptedVariant {
        swing,
        ..patched(seconds, LayoutSupply::Unlimited)
    };
    ScriptedBench::of([relinked("a", 0.4), patch])
}

fn half_width(run: &Run) -> f64 {
    let interval = run.comparisons.iter().next().unwrap().interval.unwrap();
    (interval.high - interval.low) / 2.0
}

#[test]
fn the_timing_ends_once_the_verdict_is_settled_and_its_interval_is_useful() {
    for (seconds, verdict, widest, expected) in [
        (0.3, Verdict::Faster, 0.06, 6..=8),
        (0.384, Verdict::Faster, 0.02, 20..=35),
        (0.4, Verdict::Same, 0.02, 20..=40),
    ] {
        let run = swinging(seconds, 0.03).run();
        assert_eq!(verdicts(&run), [verdict]);
        assert!(half_width(&run) <= widest);
        assert!(expected.contains(&rounds(&run)[0]), "{:?}", rounds(&run));
    }
}

/// A bench that is timed until its variant's loss is known to be within `share`, or beyond it.
fn limited(seconds: f64, swing: f64, share: f64) -> ScriptedBench {
    let mut bench = swinging(seconds, swing);
    bench.spec.stopping.goal = Goal::OnlyLimits;
    bench.spec.collect.explains_only_losses = true;
    bench.spec.loss_limits.push(LossLimit {
        quantity: Quantity::BuildTime,
        variant: 1,
        share,
    });
    bench
}

#[test]
fn with_a_limit_the_timing_ends_once_that_is_decided_and_only_a_loss_is_profiled() {
    for (seconds, share, status, expected) in [
        (0.4, 0.2, Status::Pass, 6..=6),
        (0.4, 0.02, Status::Pass, 20..=45),
        (0.42, 0.02, Status::Fail, 12..=25),
        (0.4, -0.2, Status::Fail, 6..=6),
        (0.408, 0.02, Status::Inconclusive, 200..=400),
    ] {
        let run = limited(seconds, 0.03, share).run();
        let time = run.comparisons.iter().next().unwrap();
        assert_eq!(time.status_within(share), status);
        assert!(expected.contains(&rounds(&run)[0]), "{:?}", rounds(&run));
        assert_eq!(run.baseline().profile.is_some(), status != Status::Pass);
    }
}

#[test]
fn counts_that_decide_a_limit_end_the_timing() {
    let mut bench = limited(0.4, 0.1, 0.02);
    bench.spec.collect.instructions = true;
    let run = bench.run();
    assert!((7..=20).contains(&rounds(&run)[0]), "{:?}", rounds(&run));
    assert!(half_width(&run) < 0.13);
    assert!(rounds(&limited(0.4, 0.1, 0.02).run())[0] > 100);
}

#[test]
fn a_run_that_may_end_early_has_wider_intervals_than_a_fixed_one_of_its_length() {
    let early = swinging(0.384, 0.03).run();
    let mut fixed = swinging(0.384, 0.03);
    fixed.spec.layouts = Some(rounds(&early)[0] as u32);
    let fixed = fixed.run();
    assert_eq!(rounds(&fixed), rounds(&early));
    assert!(half_width(&early) > 1.4 * half_width(&fixed));
}

#[test]
fn a_precision_is_reached_or_else_the_budget_holds() {
    for (budget, is_reached) in [(1000.0, true), (60.0, false)] {
        let mut bench = swinging(0.384, 0.03);
        bench.spec.stopping.goal = Goal::Precision(0.006);
        bench.spec.stopping.budget_seconds = Some(budget);
        let run = bench.run();
        assert_eq!((0.0058..0.00601).contains(&half_width(&run)), is_reached);
        assert!(bench.spent_seconds <= budget);
        assert_eq!(warns(&run, "wider than --precision"), !is_reached);
    }
}

#[test]
fn a_precision_has_narrower_intervals_unless_the_user_chose_when_to_stop() {
    let until_precise = |mut bench: ScriptedBench| {
        bench.spec.stopping.goal = Goal::Precision(0.01);
        bench.run()
    };
    let whole = until_precise(swinging(0.4, 0.03));
    let swinging = ScriptedVariant {
        swing: 0.03,
        ..patched(0.4, LayoutSupply::Unlimited)
    };
    let stopping = swinging.failing(Stage::Round(rounds(&whole)[0] - 2), interrupt());
    let stopped = until_precise(ScriptedBench::of([relinked("a", 0.4), stopping]));
    assert!(half_width(&stopped) > 1.2 * half_width(&whole));
}

#[test]
fn a_precision_that_one_layout_rules_out_is_a_warning() {
    let mut bench = ScriptedBench::of([taking("a", 0.1), patched(0.095, LayoutSupply::One)]);
    bench.spec.stopping.goal = Goal::Precision(0.01);
    assert!(warns(&bench.run(), "only one code layout"));
}

#[test]
fn a_budget_without_room_for_profiles_leaves_none() {
    let mut bench = swinging(0.3, 0.0);
    bench.spec.stopping.budget_seconds = Some(1.0);
    let run = bench.run();
    assert!(run.variants.iter().all(|it| it.profile.is_none()));
    assert_eq!(run.metadata.notes, ["--budget left no time for profiles"]);
}

#[test]
fn the_timing_waits_for_the_least_clear_variant() {
    let noisy = ScriptedVariant {
        swing: 0.03,
        binary: 3,
        ..relinked("noisy", 0.384)
    };
    let clear = patched(0.3, LayoutSupply::Unlimited);
    let run = run([relinked("a", 0.4), clear, noisy]);
    assert_eq!(verdicts(&run), [Verdict::Faster; 2]);
    assert!(rounds(&run)[0] > 20);
}

#[test]
fn no_run_of_hours_is_advised() {
    for (seconds, is_advised) in [(0.4, true), (40.0, false)] {
        let patch = ScriptedVariant {
            swing: 0.06,
            ..patched(0.99 * seconds, LayoutSupply::Unlimited)
        };
        let mut bench = ScriptedBench::of([relinked("a", seconds), patch]);
        bench.spec.layouts = Some(10);
        let comparison = bench.run().comparisons.iter().next().unwrap().clone();
        assert_eq!(comparison.verdict, Verdict::Unclear);
        assert_eq!(comparison.layouts_to_settle.is_some(), is_advised);
    }
}

#[test]
fn like_busy_builds_share_a_core_and_are_compared_by_cpu_time() {
    let run = run([taking("a", 1.0), taking("b", 1.5)]);
    assert_eq!(
        (run.schedule, run.comparisons.iter().next().unwrap().clock),
        (Schedule::Paired, Some(Clock::Cpu))
    );
}

#[test]
fn time_that_the_context_took_is_no_reason_against_sharing_a_core() {
    let robbed = ScriptedVariant {
        busy_share: 0.5,
        stolen_share: 0.45,
        ..taking("b", 2.2)
    };
    assert_eq!(run([taking("a", 1.0), robbed]).schedule, Schedule::Paired);
}

/// A build of this much CPU time, which a busy machine makes last `wall` seconds.
fn queueing(name: &'static str, cpu: f64, wall: f64) -> ScriptedVariant {
    ScriptedVariant {
        busy_share: cpu / wall,
        queued_share: 1.0 - cpu / wall,
        ..taking(name, wall)
    }
}

#[test]
fn time_in_the_queue_for_a_core_does_not_make_builds_unequal() {
    let run = run([queueing("a", 0.489, 1.6), taking("b", 0.296)]);
    assert_eq!(run.schedule, Schedule::Paired);
    assert!(!warns(&run, "queue"));
    let note = "69.4% of the wall time of a's warm-up was spent in the queue";
    assert!(
        run.metadata
            .notes
            .iter()
            .any(|found| found.starts_with(note))
    );
}

#[test]
fn a_wall_time_that_is_mostly_queueing_is_a_warning() {
    let busy = run([queueing("a", 0.415, 0.911)]);
    assert!(warns(
        &busy,
        "54.4% of a's wall time was spent in the queue"
    ));
    assert!(warns(&busy, "a build takes about 415 ms"));
    assert!(
        run([queueing("a", 0.415, 0.45)])
            .metadata
            .warnings
            .is_empty()
    );
}

/// Harmless patches, each compiled once, whose times differ only by the luck of their layouts.
#[test]
fn the_allowance_holds_for_all_comparisons_together() {
    const RUNS: usize = 1000;
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    for patches in [1, 5] {
        let mut has_false_verdict = || {
            let mut variants = vec![taking("master", 1.0)];
            for name in &["a", "b", "c", "d", "e"][..patches] {
                // The spread at which the allowance for one comparison is a 95% interval.
                let luck =
                    1.11_f64.powf(random.sample::<f64, _>(rand_distr::StandardNormal) / 1.96);
                variants.push(ScriptedVariant {
                    name,
                    ..patched(luck, LayoutSupply::One)
                });
            }
            verdicts(&run(variants))
                .into_iter()
                .any(Verdict::is_difference)
        };
        let wrong = (0..RUNS).filter(|_| has_false_verdict()).count();
        assert!(
            (30..=70).contains(&wrong),
            "{wrong} of {RUNS} with {patches}"
        );
    }
}

#[test]
fn any_other_builds_go_in_turn_and_are_compared_by_wall_time() {
    let b = || taking("b", 1.0);
    let workers = Workers {
        requested: 2,
        started: 2,
    };
    for (other, reason) in [
        (taking("b", 3.5), "very unequal"),
        (
            ScriptedVariant {
                busy_share: 0.5,
                ..b()
            },
            "waits for I/O",
        ),
        (ScriptedVariant { workers, ..b() }, "parallel workers"),
        (
            ScriptedVariant {
                is_own_server: false,
                ..b()
            },
            "running server",
        ),
    ] {
        let run = run([taking("a", 1.0), other]);
        assert_eq!(
            (run.schedule, run.comparisons.iter().next().unwrap().clock),
            (Schedule::InTurn, Some(Clock::Wall))
        );
        assert!(
            run.schedule_reason.contains(reason),
            "{}",
            run.schedule_reason
        );
    }
}

#[test]
fn the_rounds_follow_the_length_of_a_build() {
    for (seconds, expected) in [(0.01, 20), (2.0, 11), (600.0, 5)] {
        assert_eq!(rounds(&run([taking("a", seconds)])), [expected]);
    }
}

#[test]
fn each_verdict_has_its_case_though_the_machine_drifts() {
    let noisy = ScriptedVariant {
        swing: 0.2,
        is_own_server: false,
        ..taking("noisy", 0.1)
    };
    let run = run([
        taking("a", 0.1),
        taking("b", 0.095),
        taking("c", 0.105),
        taking("d", 0.1),
        noisy,
    ]);
    assert_eq!(
        verdicts(&run),
        [
            Verdict::Faster,
            Verdict::Slower,
            Verdict::Same,
            Verdict::Unclear
        ]
    );
    assert!(run.comparisons.iter().nth(3).unwrap().rounds_to_settle > Some(20));
}

#[test]
fn one_round_is_unclear() {
    let mut bench = ScriptedBench::of([taking("a", 1.0), taking("b", 0.6)]);
    bench.spec.rounds = Some(1);
    assert_eq!(verdicts(&bench.run()), [Verdict::Unclear]);
}

#[test]
fn other_binaries_in_one_layout_prove_no_small_gain() {
    let run = run([taking("a", 0.1), patched(0.095, LayoutSupply::One)]);
    let comparison = &run.comparisons.iter().next().unwrap();
    assert_eq!(
        (comparison.verdict, comparison.layout_allowance),
        (Verdict::Unclear, Some(0.11))
    );
    assert_eq!(comparison.rounds_to_settle, None);
}

#[test]
fn other_binaries_in_one_layout_still_prove_a_large_gain() {
    assert_eq!(
        verdicts(&run([taking("a", 0.1), patched(0.08, LayoutSupply::One)])),
        [Verdict::Faster]
    );
}

#[test]
fn many_layouts_need_no_allowance() {
    let run = run([relinked("a", 0.1), patched(0.095, LayoutSupply::Unlimited)]);
    let comparison = &run.comparisons.iter().next().unwrap();
    assert_eq!(
        (comparison.verdict, comparison.layout_allowance),
        (Verdict::Faster, None)
    );
    assert_eq!((rounds(&run), run.legs[5].layout), (vec![6, 6], 5));
}

#[test]
fn layouts_on_one_side_alone_keep_the_allowance() {
    let run = run([taking("a", 0.1), patched(0.095, LayoutSupply::Unlimited)]);
    assert!(
        run.comparisons
            .iter()
            .next()
            .unwrap()
            .layout_allowance
            .is_some()
    );
}

#[test]
fn copies_of_one_binary_are_no_layouts() {
    let copies = ScriptedVariant {
        distinct_layouts: Some(1),
        ..patched(0.095, LayoutSupply::Pooled(6))
    };
    let run = run([relinked("a", 0.1), copies]);
    assert!(
        run.comparisons
            .iter()
            .next()
            .unwrap()
            .layout_allowance
            .is_some()
    );
    assert!(warns(&run, "some layouts of patched are the same binaries"));
}

#[test]
fn more_rounds_on_the_same_layouts_do_not_shrink_their_luck() {
    let lucky = ScriptedVariant {
        swing: 0.06,
        ..patched(0.098, LayoutSupply::Unlimited)
    };
    let mut bench = ScriptedBench::of([relinked("a", 0.1), lucky]);
    bench.spec.layouts = Some(10);
    bench.spec.rounds = Some(1000);
    let comparison = bench.run().comparisons.iter().next().unwrap().clone();
    assert_eq!(
        (comparison.verdict, comparison.rounds_to_settle),
        (Verdict::Unclear, None)
    );
    assert!(comparison.layouts_to_settle > Some(10));
}

#[test]
fn pools_of_unequal_size_use_the_smaller_and_say_so() {
    let larger = ScriptedVariant {
        layouts: LayoutSupply::Pooled(8),
        ..taking("a", 0.1)
    };
    let run = run([larger, patched(0.1, LayoutSupply::Pooled(6))]);
    assert_eq!(rounds(&run), [24, 24]);
    assert!(warns(&run, "only the first 6 of a's 8 folders"));
}

#[test]
fn a_variant_that_fails_is_left_behind_with_what_it_finished() {
    for (step, finished) in [
        (Stage::Load, 0),
        (Stage::WarmupBuild, 0),
        (Stage::Round(3), 3),
        (Stage::Profile, 6),
    ] {
        let run = run([
            taking("a", 0.1),
            taking("b", 0.1).failing(step, crash()),
            taking("c", 0.09),
        ]);
        assert_eq!(rounds(&run), [6, finished, 6], "{step:?}");
        assert_eq!(run.variants[1].error.as_deref(), Some("crashed"));
        assert_eq!(run.variants[1].seconds.is_some(), finished > 0);
        assert_eq!(run.time_comparison("c").unwrap().verdict, Verdict::Faster);
        assert_eq!(run.metadata.stopped, None);
    }
}

#[test]
fn without_its_baseline_a_run_times_the_others_and_compares_nothing() {
    let run = run([
        taking("a", 0.1).failing(Stage::WarmupBuild, crash()),
        taking("b", 0.1),
    ]);
    assert_eq!(
        (rounds(&run), run.comparisons.iter().count()),
        (vec![0, 20], 0)
    );
}

#[test]
fn when_every_variant_has_failed_the_run_ends_with_the_first_error() {
    let other = Error::Failure("later".into());
    let run = run([
        taking("a", 0.1).failing(Stage::WarmupBuild, crash()),
        taking("b", 0.1).failing(Stage::WarmupBuild, other),
    ]);
    assert_eq!(run.metadata.stopped.as_deref(), Some("variant a: crashed"));
}

#[test]
fn a_stop_keeps_whole_rounds_and_blames_no_variant() {
    let run = run([
        taking("a", 0.1),
        taking("b", 0.08).failing(Stage::Round(5), interrupt()),
    ]);
    assert_eq!(
        (rounds(&run), verdicts(&run)),
        (vec![5, 5], vec![Verdict::Faster])
    );
    assert_eq!(
        run.metadata.stopped.as_deref(),
        Some("variant b: interrupted")
    );
    assert_eq!(run.variants[1].error, None);
}

#[test]
fn a_stop_in_the_first_build_keeps_its_samples() {
    let run = run([taking("a", 0.1).failing(Stage::WarmupBuild, interrupt())]);
    assert_eq!(run.variants[0].seconds, None);
    assert_eq!(
        run.variants[0].profile.as_ref().unwrap().top[0].symbol,
        "in_the_first_build"
    );
}

#[test]
fn before_any_build_there_is_nothing_to_keep_and_the_bench_still_clears_up() {
    for error in [interrupt(), Error::Input("bad setting".into())] {
        let mut bench = ScriptedBench::of([
            taking("a", 0.1),
            taking("b", 0.1).failing(Stage::Load, error.clone()),
        ]);
        assert_eq!(bench.try_run().unwrap_err().exit_code(), error.exit_code());
        assert!(bench.has_finished);
    }
}

#[test]
fn a_control_that_differs_is_a_warning() {
    let engine = |name, role, seconds| ScriptedVariant {
        role: Some(role),
        ..taking(name, seconds)
    };
    for (seconds, is_warned) in [(0.1, false), (0.105, true)] {
        let run = run([
            engine("baseline", Role::Baseline, 0.1),
            engine("control", Role::Control, seconds),
        ]);
        assert_eq!(
            warns(&run, "the control runs the baseline's own code"),
            is_warned
        );
    }
}

#[test]
fn identical_code_is_a_warning() {
    assert!(warns(
        &run([taking("a", 0.1), taking("b", 0.1)]),
        "a and b have identical code"
    ));
    assert!(
        run([taking("a", 0.1), patched(0.1, LayoutSupply::One)])
            .metadata
            .warnings
            .is_empty()
    );
}

#[test]
fn another_compiler_or_assertions_are_warnings() {
    let server = ServerInfo {
        compiler: "clang".into(),
        assertions: true,
        ..ServerInfo::default()
    };
    let run = run([
        taking("a", 0.1),
        ScriptedVariant {
            server,
            ..taking("b", 0.1)
        },
    ]);
    assert!(warns(&run, "differ in compiler"));
    assert!(warns(&run, "b was built with assertions"));
}

#[test]
fn instructions_are_compared_beside_time() {
    let fewer = ScriptedVariant {
        instructions: 995_000,
        ..taking("b", 0.1)
    };
    let mut bench = ScriptedBench::of([taking("a", 0.1), fewer]);
    bench.spec.collect.instructions = true;
    assert_eq!(verdicts(&bench.run()), [Verdict::Same, Verdict::Faster]);
}

#[test]
fn waiting_that_cpu_time_leaves_out_widens_the_interval() {
    let sleeper = ScriptedVariant {
        busy_share: 1.0 / 1.1,
        ..taking("b", 1.1)
    };
    let run = run([taking("a", 1.0), sleeper]);
    let comparison = &run.comparisons.iter().next().unwrap();
    assert_eq!(comparison.clock, Some(Clock::Cpu));
    assert_eq!(comparison.verdict, Verdict::Unclear);
    assert!(comparison.interval.unwrap().high > 1.1);
    assert!(warns(&run, "CPU time leaves out waiting"));
}

#[test]
fn a_small_change_seen_in_few_layouts_is_doubted() {
    for (layouts, is_doubted) in [(3, true), (6, false)] {
        let small = patched(0.095, LayoutSupply::Unlimited);
        let mut bench = ScriptedBench::of([relinked("a", 0.1), small]);
        bench.spec.layouts = Some(layouts);
        assert_eq!(warns(&bench.run(), "can agree by chance"), is_doubted);
    }
}

#[test]
fn random_layouts_may_repeat() {
    let small = ScriptedVariant {
        distinct_layouts: Some(24),
        ..patched(0.095, LayoutSupply::Unlimited)
    };
    let run = run([relinked("a", 0.1), small]);
    assert_eq!(verdicts(&run), [Verdict::Faster]);
    assert!(run.metadata.warnings.is_empty());
}
