//! Seeded properties of the engine: an index answers as a scan does, whoever built it.

use proptest::collection::vec;
use proptest::prelude::*;
use spgbench::engine::btree::{Entry, build_concurrently};
use spgbench::engine::bulk;
use spgbench::engine::heap::{self, HeapScan, Snapshot, heap_getnext};
use spgbench::engine::opclass::{self, OpClass, Operator, Search};
use spgbench::engine::page::{Page, digest};
use spgbench::engine::rows::Rows;
use spgbench::engine::spgist::check::check;
use spgbench::engine::spgist::search::{scan, search};
use spgbench::engine::toggle::{Toggle, Toggles};
use spgbench::engine::value::ValueType;

use crate::seed::seeded;
use crate::shared::build_index;

fn text_of(value_type: ValueType, a: u32, b: u32) -> String {
    match value_type {
        ValueType::Int4Range | ValueType::Int8Range if b % 23 == 1 => format!("(,{a})"),
        ValueType::Int4Range | ValueType::Int8Range if b % 23 == 2 => format!("[{a},)"),
        ValueType::Int4Range => format!("[{a},{})", a + b % 9),
        ValueType::Int8Range => format!("[{a}000000000,{}000000000)", a + b % 9),
        ValueType::Point => format!("({a},{b})"),
        ValueType::Box => format!("({a},{b}),({},{})", a + b % 5, b + a % 3),
        ValueType::Text => {
            "ab".repeat(if b % 199 == 1 { 6000 } else { b as usize % 40 }) + &a.to_string()
        }
        ValueType::Inet => format!(
            "10.{}.{}.{}/{}",
            a / 256 % 256,
            a % 256,
            b % 256,
            32 - b % 12
        ),
        ValueType::Int4 => a.to_string(),
    }
}

/// Few distinct numbers make duplicates; sorting makes deep trees.
fn random_rows(value_type: ValueType) -> impl Strategy<Value = Rows> {
    let numbers = (
        prop_oneof![Just(1u32), Just(4), Just(60), Just(50_000)],
        0..4000usize,
        prop_oneof![Just(0.999), Just(0.6)],
    );
    let numbers = numbers.prop_flat_map(|(spread, count, filled)| {
        vec(
            proptest::option::weighted(filled, (0..spread, 0..spread)),
            count,
        )
    });
    (numbers, any::<bool>()).prop_map(move |(mut numbers, sorted)| {
        if sorted {
            numbers.sort();
        }
        let mut rows = Rows::new(value_type);
        let mut buffer = Vec::new();
        for pair in numbers {
            let text = pair.map(|(a, b)| text_of(value_type, a, b));
            let value = text.as_ref().map(|text| value_type.parse(text).unwrap());
            rows.push(value.map(|value| value.encode(&mut buffer)));
        }
        rows
    })
}

fn class_and_rows() -> impl Strategy<Value = (&'static OpClass, Rows)> {
    let pairs: Vec<_> = opclass::ALL
        .iter()
        .flat_map(|class| {
            class
                .types
                .iter()
                .map(move |value_type| (*class, *value_type))
        })
        .collect();
    proptest::sample::select(pairs)
        .prop_flat_map(|(class, value_type)| (Just(class), random_rows(value_type)))
}

fn assert_sound(pages: &[Page], class: &OpClass, rows: &Rows) {
    let found = check(pages, Some(class));
    assert_eq!(
        (found.problems, found.shape.leaf_tuples),
        (vec![], rows.len() as u64)
    );
    for value in rows.values().step_by(rows.len() / 12 + 1).chain([None]) {
        for operator in [Operator::Same, class.operator] {
            let wanted = value.map(|value| Search { operator, value });
            assert_eq!(search(pages, class, wanted).rows, scan(rows, class, wanted));
        }
    }
}

/// Each toggle of the insert path alone, and the four optimizations together.
fn toggle_sets() -> Vec<Toggles> {
    let optimizations = [
        Toggle::Memset,
        Toggle::Procinfo,
        Toggle::Labels,
        Toggle::IsReset,
    ];
    let probes = [Toggle::IsResetLate, Toggle::ShortValues];
    let mut sets = vec![Toggles::from_iter(optimizations)];
    for toggle in optimizations.into_iter().chain(probes) {
        sets.push(Toggles::from_iter([toggle]));
    }
    sets
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn inserts_answer_as_a_scan((class, rows) in class_and_rows()) {
        assert_sound(&build_index(class, &rows, Toggles::default()), class, &rows);
    }

    #[test]
    fn all_toggles_give_one_digest((class, rows) in class_and_rows()) {
        let plain = digest(&build_index(class, &rows, Toggles::default()));
        for toggles in toggle_sets() {
            prop_assert_eq!(digest(&build_index(class, &rows, toggles)), plain);
        }
    }

    #[test]
    fn bulk_answers_as_a_scan((class, rows) in class_and_rows()) {
        if let Some(bulk) = bulk::for_class(class) {
            assert_sound(&bulk(&rows).unwrap(), class, &rows);
        }
    }

    #[test]
    fn validation_inserts_the_rows_that_the_build_missed(
        rows in random_rows(ValueType::Int4),
        late_percent in 0..=100usize,
    ) {
        let heap = heap::load(&rows, rows.len() * late_percent / 100);
        let build = |toggles| build_concurrently(&heap, toggles, 0, &mut |_| ());
        let by_reference = build(Toggles::default());
        let by_value = build(Toggles::from_iter([Toggle::TidInt8]));
        prop_assert_eq!(digest(&by_reference.pages), digest(&by_value.pages));
        prop_assert_eq!(by_value.entries().count(), rows.len());
        let mut scan = HeapScan::new(&heap, Snapshot::Late);
        while let Some(tuple) = heap_getnext::<0>(&mut scan) {
            prop_assert!(by_value.contains(Entry::of(tuple)));
        }
    }
}
