//! The rules of the findings, on made-up facts. `tests/suite/diagnoses.rs` has the real servers.

use super::*;
use crate::measure::outcome::ServerUsage;
use crate::measure::survey::{CalledFunction, Coverage, MEGABYTE, Parallelism, Survey};
use crate::record::{Index, LiveIndex};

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

#[test]
fn the_memory_for_a_sort_is_for_the_rows_that_go_into_it() {
    let needed = |survey: Survey| {
        // A million rows of 40 bytes fill the array of the sort.
        let usage = ServerUsage {
            sort_bytes: Some(40 << 20),
            ..ServerUsage::default()
        };
        let survey = Survey {
            rows: 4 << 20,
            ..survey
        };
        survey.memory_needed(Some(&usage), survey.rows)
    };
    let in_four_parts = Survey {
        largest_part_pages: 131_072 / 4,
        ..btree_of_a_gigabyte()
    };
    let partial = |coverage| Survey {
        coverage,
        ..btree_of_a_gigabyte()
    };
    assert_eq!(needed(in_four_parts), Some(46 * MEGABYTE));
    assert_eq!(needed(partial(Coverage::Share(0.25))), Some(46 * MEGABYTE));
    assert_eq!(needed(partial(Coverage::Unknown)), None);
}

#[test]
fn a_graph_has_only_the_rows_of_its_predicate() {
    let fitting = |coverage| {
        let survey = Survey {
            coverage,
            graph_bytes_a_row: Some(1000),
            ..btree_of_a_gigabyte()
        };
        survey.share_in_graph_memory()
    };
    assert!(fitting(Coverage::All).unwrap() < 0.11);
    assert_eq!(fitting(Coverage::Share(0.01)), Some(1.0));
    assert_eq!(fitting(Coverage::Unknown), None);
}

#[test]
fn bloat_is_foreseen_only_beyond_the_range_of_the_size() {
    let survey = Survey {
        live_index: Some(LiveIndex {
            name: "live".into(),
            bytes: 300 * MEGABYTE,
        }),
        ..Survey::default()
    };
    let index = Index {
        bytes: 100 * MEGABYTE,
        ..Index::default()
    };
    let found = |most: u64| {
        let case = Case {
            standpoint: Standpoint::Forecast,
            survey: Some(&survey),
            index: Some(&index),
            most_index_bytes: Some(most * MEGABYTE),
            ..Case::default()
        };
        case.diagnoses(&Cures::new()).len()
    };
    assert_eq!([found(110), found(250)], [1, 0]);
}
