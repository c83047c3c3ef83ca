//! The rules of the findings, on made-up facts. `tests/suite/diagnoses.rs` has the real servers.

use super::*;
use crate::measure::outcome::ServerUsage;
use crate::measure::stats::{CalledFunction, Coverage, MEGABYTE, Parallelism, TableStats};
use crate::record::{Index, LiveIndex};

fn btree_of_a_gigabyte() -> TableStats {
    TableStats {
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
            ..Parallelism::default()
        }),
        ..TableStats::default()
    }
}

#[test]
fn each_rule_of_the_planner_lowers_the_workers() {
    let planned = |change: fn(&mut TableStats)| {
        let mut stats = btree_of_a_gigabyte();
        change(&mut stats);
        stats.planned_workers()
    };
    assert_eq!(planned(|_| ()), 4);
    assert_eq!(planned(|stats| stats.memory_bytes = 96 * MEGABYTE), 2);
    assert_eq!(planned(|stats| stats.largest_part_pages = 3071), 1);
    assert_eq!(planned(|stats| stats.largest_part_pages = 3072), 2);
    assert_eq!(planned(|stats| stats.method = "gist".into()), 0);
    assert_eq!(
        planned(|stats| stats.functions.push(CalledFunction::default())),
        0
    );
}

#[test]
fn no_reason_is_given_for_workers_that_it_does_not_explain() {
    let stats = TableStats {
        memory_bytes: 48 * MEGABYTE,
        ..btree_of_a_gigabyte()
    };
    let found = |started: u32| {
        let mut usage = ServerUsage::default();
        usage.workers.started = started;
        let input = DiagnosisInput {
            stats: Some(&stats),
            seconds: Some(1.0),
            ..DiagnosisInput::of_usage(&usage)
        };
        input.diagnoses(&TriedFixes::new()).len()
    };
    assert_eq!([found(0), found(3)], [1, 0]);
}

#[test]
fn a_gain_of_milliseconds_proves_nothing() {
    let stats = TableStats {
        collation: Some("de_DE".into()),
        ..TableStats::default()
    };
    let input = DiagnosisInput {
        stats: Some(&stats),
        ..DiagnosisInput::default()
    };
    let found = |seconds_before: f64| {
        let tried = TriedFix {
            seconds_before,
            seconds: seconds_before / 4.0,
            ..TriedFix::default()
        };
        input
            .diagnoses(&TriedFixes::from([(DiagnosisKind::Collation, tried)]))
            .len()
    };
    assert_eq!([found(0.02), found(2.0)], [0, 1]);
}

#[test]
fn the_memory_for_a_sort_is_for_the_rows_that_go_into_it() {
    let needed = |stats: TableStats| {
        // A million rows of 40 bytes fill the array of the sort.
        let usage = ServerUsage {
            sort_bytes: Some(40 << 20),
            ..ServerUsage::default()
        };
        let stats = TableStats {
            rows: 4 << 20,
            ..stats
        };
        stats.memory_needed(usage.sort_size(), stats.rows)
    };
    let in_four_parts = TableStats {
        largest_part_pages: 131_072 / 4,
        ..btree_of_a_gigabyte()
    };
    let partial = |coverage| TableStats {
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
        let stats = TableStats {
            coverage,
            graph_bytes_a_row: Some(1000),
            ..btree_of_a_gigabyte()
        };
        stats.share_in_graph_memory()
    };
    assert!(fitting(Coverage::All).unwrap() < 0.11);
    assert_eq!(fitting(Coverage::Share(0.01)), Some(1.0));
    assert_eq!(fitting(Coverage::Unknown), None);
}

#[test]
fn bloat_is_foreseen_only_beyond_the_range_of_the_size() {
    let stats = TableStats {
        live_index: Some(LiveIndex {
            name: "live".into(),
            bytes: 300 * MEGABYTE,
        }),
        ..TableStats::default()
    };
    let index = Index {
        bytes: 100 * MEGABYTE,
        ..Index::default()
    };
    let found = |most: u64| {
        let input = DiagnosisInput {
            basis: Basis::Forecast,
            stats: Some(&stats),
            index: Some(&index),
            most_index_bytes: Some(most * MEGABYTE),
            ..DiagnosisInput::default()
        };
        input.diagnoses(&TriedFixes::new()).len()
    };
    assert_eq!([found(110), found(250)], [1, 0]);
}

fn took(seconds: f64) -> TriedFix {
    TriedFix {
        seconds_before: 10.0,
        seconds,
        ..TriedFix::default()
    }
}

/// The diagnoses of a build with too little memory both for its sort and for workers.
fn short_of_memory(tried_fixes: &[(DiagnosisKind, TriedFix)]) -> Vec<Diagnosis> {
    let stats = TableStats {
        memory_bytes: 48 * MEGABYTE,
        ..btree_of_a_gigabyte()
    };
    let usage = ServerUsage {
        sorted_on_disk: true,
        temp_bytes: 200 * MEGABYTE,
        ..ServerUsage::default()
    };
    let input = DiagnosisInput {
        stats: Some(&stats),
        seconds: Some(10.0),
        memory_needed: Some(500 * MEGABYTE),
        ..DiagnosisInput::of_usage(&usage)
    };
    input.diagnoses(&tried_fixes.iter().copied().collect())
}

fn statements(all: &[Diagnosis]) -> Vec<&str> {
    all.iter().filter_map(|it| it.sql.as_deref()).collect()
}

#[test]
fn only_a_clear_gain_is_advised() {
    let unfinished = TriedFix {
        unfinished: true,
        ..took(30.0)
    };
    for kind in [DiagnosisKind::Workers, DiagnosisKind::Spill] {
        for (tried, words, advised) in [
            (took(5.0), "", 1),
            (took(9.5), "no clear gain", 0),
            (took(23.4), "is slower", 0),
            (unfinished, "is slower", 0),
        ] {
            let all = short_of_memory(&[(kind, tried)]);
            let diagnosis = all.iter().find(|it| it.kind == kind).unwrap();
            assert!(diagnosis.advice.contains(words), "{diagnosis:?}");
            assert_eq!(statements(&all).len(), advised, "{all:?}");
        }
    }
}

#[test]
fn a_setting_is_set_once_and_to_the_value_that_gained_most() {
    let both = |workers, spill| {
        short_of_memory(&[
            (DiagnosisKind::Workers, took(workers)),
            (DiagnosisKind::Spill, took(spill)),
        ])
    };
    let [for_workers, for_sort] =
        [160, 500].map(|mb| format!("SET maintenance_work_mem = '{mb}MB';"));
    assert_eq!(statements(&both(3.0, 6.0)), [&for_workers]);
    assert_eq!(statements(&both(6.0, 3.0)), [&for_sort]);
    let of_two_variants = advise_once([both(3.0, 6.0), both(6.0, 2.0)].concat());
    assert_eq!(of_two_variants.len(), 4);
    assert_eq!(statements(&of_two_variants), [&for_sort]);
}

#[test]
fn a_variant_that_shares_a_warmup_does_not_advise_against_it() {
    let slower = short_of_memory(&[(DiagnosisKind::Workers, took(23.4))]);
    let all = advise_once([slower, short_of_memory(&[])].concat());
    assert_eq!((all[2].kind, &*all[2].advice), (DiagnosisKind::Workers, ""));
}

#[test]
fn memory_with_which_workers_crash_pgvector_is_known() {
    let stats = TableStats {
        method: "hnsw".into(),
        ..btree_of_a_gigabyte()
    };
    let may_crash = |kilobytes: u64| {
        Fix::Memory {
            bytes: kilobytes << 10,
        }
        .may_crash(&stats)
    };
    let sizes = [64, 1023, 1024, 3072, 3073, 4095, 4096];
    assert_eq!(
        sizes.map(may_crash),
        [true, true, false, false, true, true, false]
    );
}
