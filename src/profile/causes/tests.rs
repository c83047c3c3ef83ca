use super::*;
use crate::profile::Stacks;
use crate::profile::work::Work;
use crate::profile::work::example::{Stack, profile, work};

const SCAN: [Stack; 2] = [("build", 1, 1000), ("build;insert", 1, 500)];

fn build(further: &[Stack]) -> Profile {
    profile(&[&SCAN, further].concat())
}

/// Each cause as its function, its symbol, what replaced that, and its instructions for each row.
fn causes(before: &Profile, after: &Profile) -> Vec<String> {
    let causes = explain(before, after).unwrap().causes;
    let said = |cause: &Cause| {
        let added = cause.added_instructions().unwrap() / before.work.as_ref().unwrap().rows as f64;
        let now = cause.replaced_by.as_ref().map(|new| format!(" now {new}"));
        format!(
            "{} {}{} {added:+}",
            cause.function(),
            cause.symbol,
            now.unwrap_or_default()
        )
    };
    causes.iter().map(said).collect()
}

#[test]
fn a_hoisted_call_is_a_cause_at_its_caller_and_its_callees_are_none() {
    let lookup = |calls| {
        build(&[
            ("build;insert;lookup", calls, 20),
            ("build;insert;lookup;hash", calls, 30),
        ])
    };
    assert_eq!(causes(&lookup(9), &lookup(1)), ["insert lookup -400"]);
    assert_eq!(causes(&lookup(1), &lookup(9)), ["insert lookup +400"]);
    assert_eq!(causes(&lookup(9), &lookup(9)), [""; 0]);
}

#[test]
fn a_slower_body_is_one_cause_and_its_callers_are_none() {
    let choose = |instructions| build(&[("build;insert;choose", 10, instructions)]);
    assert_eq!(causes(&choose(50), &choose(80)), ["choose choose +300"]);
}

#[test]
fn a_replaced_or_renamed_function_is_one_change() {
    let before = build(&[
        ("build;insert;qsort", 1, 300),
        ("build;insert;qsort;cmp", 20, 10),
    ]);
    let replaced = build(&[("build;insert;sort_ints", 1, 150)]);
    assert_eq!(
        causes(&before, &replaced),
        ["insert qsort now sort_ints -350"]
    );
    let renamed = build(&[
        ("build;insert;order", 1, 300),
        ("build;insert;order;cmp", 20, 10),
    ]);
    assert_eq!(causes(&before, &renamed), ["insert qsort now order +0"]);
}

#[test]
fn an_inlined_function_is_one_change_with_what_its_caller_took_over() {
    let before = build(&[
        ("build;insert;wrap", 10, 12),
        ("build;insert;wrap;cmp", 10, 30),
    ]);
    let after = profile(&[
        SCAN[0],
        ("build;insert", 1, 540),
        ("build;insert;cmp", 10, 30),
    ]);
    assert_eq!(causes(&before, &after), ["insert wrap -80"]);
}

#[test]
fn skipping_the_cheap_calls_of_a_function_is_no_change_in_it() {
    let (before, after) = (
        build(&[("build;insert;reset", 20, 50)]),
        build(&[("build;insert;reset", 10, 90)]),
    );
    assert_eq!(causes(&before, &after), ["insert reset -100"]);
}

#[test]
fn a_shorter_copy_is_a_change_of_its_caller() {
    let copy = |instructions| {
        build(&[
            ("build;memset", 1, 900),
            ("build;insert;memset", 5, instructions),
        ])
    };
    assert_eq!(causes(&copy(100), &copy(20)), ["insert memset -400"]);
}

#[test]
fn two_edits_of_one_function_are_no_replacement() {
    let before = build(&[
        ("build;insert;lookup", 10, 40),
        ("build;insert;check", 1, 30),
    ]);
    let after = build(&[("build;insert;check", 11, 30)]);
    assert_eq!(
        causes(&before, &after),
        ["insert lookup -400", "insert check +300"]
    );
}

#[test]
fn a_little_less_work_everywhere_is_diffuse() {
    let side = |instructions| {
        let stack = |nth| (&*format!("build;f{nth}").leak(), 1, instructions);
        build(&Vec::from_iter((0..200).map(stack)))
    };
    let explanation = explain(&side(100), &side(70)).unwrap();
    assert!(explanation.causes.is_empty() && explanation.diffuse);
    assert!(!explain(&side(100), &side(100)).unwrap().diffuse);
}

#[test]
fn a_random_build_is_judged_against_its_repeat() {
    let counted = |distances: [u64; 2], instructions| {
        let [mut first, second] = distances.map(|calls| {
            work(&[&SCAN[..], &[("build;insert;distance", calls, instructions)]].concat())
        });
        first.set_repeat(second);
        Profile::of_work("", first.into())
    };
    let before = counted([100, 102], 50);
    assert_eq!(causes(&before, &counted([105, 103], 50)), [""; 0]);
    assert_eq!(
        causes(&before, &counted([105, 103], 40)),
        ["distance distance -800"]
    );
}

fn sampled(stacks: &[(&str, f64)], work: Option<Work>) -> Profile {
    let mut all = Stacks::default();
    for (stack, samples) in stacks {
        all.add_named(stack.split(';'), *samples);
    }
    Profile {
        seconds: Some(all.total() / 1e3),
        samples: Some(all.total() as u64),
        work: work.map(Into::into),
        ..Profile::of_stacks("", all)
    }
}

#[test]
fn time_that_moved_without_work_is_shifted() {
    let side = |insert| {
        sampled(
            &[("build", 1000.0), ("build;insert", insert)],
            Some(work(&SCAN)),
        )
    };
    let explanation = explain(&side(500.0), &side(900.0)).unwrap();
    assert!(explanation.causes.is_empty());
    let shifted = Vec::from_iter(
        explanation
            .shifted
            .iter()
            .map(|it| (&*it.symbol, it.ms.unwrap().round())),
    );
    assert_eq!(shifted, [("insert", 400.0)]);
}

#[test]
fn samples_alone_show_a_replacement_as_one_gain_if_the_clock_agrees() {
    let before = sampled(&[("build", 400.0), ("build;qsort;cmp", 600.0)], None);
    let after = sampled(&[("build", 400.0), ("build;sort_ints", 240.0)], None);
    let explanation = explain(&before, &after).unwrap();
    let [cause] = &explanation.causes[..] else {
        panic!("{explanation:?}");
    };
    assert_eq!(
        (&*cause.symbol, cause.replaced_by.as_deref()),
        ("qsort", Some("sort_ints"))
    );
    assert_eq!(cause.ms.unwrap().round(), -360.0);
    assert!(explanation.given_the_clock(false).causes.is_empty());
}
