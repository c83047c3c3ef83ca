//! The rules of the findings, on made-up facts. `tests/suite/diagnoses.rs` has the real servers.

use super::*;
use crate::measure::outcome::ServerUsage;
use crate::measure::survey::{CalledFunction, MEGABYTE, Parallelism, Survey};

fn btree_of_a_gigabyte() -> Survey {
    Survey {
        version: 180_000,
        method: "btree".into(),
        rows: 10_000_000,
        pages: 131_072,
        largest_part_pages: 131_072,
        memory_bytes: 1024 * MEGABYTE,
        parallelism: Some(Parallelism {
            allowed: 4,
            is_raised: true,
            fewest_pages: 1024,
            table_option: None,
        }),
        ..Survey::default()
    }
}

#[test]
fn each_rule_of_the_planner_lowers_the_workers() {
    let planned = |change: fn(&mut Survey)| {
        let mut survey = btree_of_a_gigabyte();
        change(&mut survey);
        survey.planned_workers()
    };
    assert_eq!(planned(|_| ()), 4);
    assert_eq!(planned(|survey| survey.memory_bytes = 96 * MEGABYTE), 2);
    assert_eq!(planned(|survey| survey.largest_part_pages = 3071), 1);
    assert_eq!(planned(|survey| survey.largest_part_pages = 3072), 2);
    assert_eq!(planned(|survey| survey.method = "gist".into()), 0);
    assert_eq!(
        planned(|survey| survey.functions.push(CalledFunction::default())),
        0
    );
}

#[test]
fn no_reason_is_given_for_workers_that_it_does_not_explain() {
    let survey = Survey {
        memory_bytes: 48 * MEGABYTE,
        ..btree_of_a_gigabyte()
    };
    let found = |started: u32| {
        let mut usage = ServerUsage::default();
        usage.workers.started = started;
        let case = Case {
            survey: Some(&survey),
            usage: Some(&usage),
            seconds: Some(1.0),
            ..Case::default()
        };
        case.diagnoses(&Cures::new()).len()
    };
    assert_eq!([found(0), found(3)], [1, 0]);
}

#[test]
fn a_gain_of_milliseconds_proves_nothing() {
    let survey = Survey {
        collation: Some("de_DE".into()),
        ..Survey::default()
    };
    let case = Case {
        survey: Some(&survey),
        ..Case::default()
    };
    let found = |seconds_before: f64| {
        let tried = TriedCure {
            seconds_before,
            seconds: seconds_before / 4.0,
            ..TriedCure::default()
        };
        case.diagnoses(&Cures::from([(DiagnosisKind::Collation, tried)]))
            .len()
    };
    assert_eq!([found(0.02), found(2.0)], [0, 1]);
}
