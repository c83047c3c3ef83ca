//! Seeded properties of the engine: an index answers as a scan does, whoever built it.

use proptest::collection::vec;
use proptest::prelude::*;
use spgbench::testing::engine::{
    Datum, Entry, Family, Header, HeapScan, Inet, OpClass, Operator, Page, Rows, Search, Snapshot,
    Toggle, Toggles, ValueType, build_concurrently, bulk, check, digest, heap, heap_getnext,
    opclass, scan, search,
};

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

/// Each value comes with how often it occurs.
fn repeated(
    value_type: ValueType,
    value: impl Strategy<Value = Vec<u8>>,
) -> impl Strategy<Value = Rows> {
    let times = prop_oneof![60 => 1..4usize, 1 => 100..700usize];
    vec((value, times), 0..150).prop_map(move |values| {
        let mut rows = Rows::new(value_type);
        for (body, times) in values {
            let stored = Header::Packed.wrap(&body);
            for _ in 0..times {
                rows.push(Some(Datum(&stored)));
            }
        }
        rows
    })
}

/// Stems whose lengths lie around those of a short header, the longest prefix and a page.
fn random_texts() -> impl Strategy<Value = Rows> {
    let stem =
        prop_oneof![8 => 0..9usize, 2 => 120..135usize, 1 => 3960..3970usize, 1 => 8130..8145usize];
    let ending = vec(prop_oneof![Just(b'x'), Just(255), 1..=255u8], 0..4);
    let text = (stem, ending).prop_map(|(stem, ending)| [vec![b'x'; stem], ending].concat());
    repeated(ValueType::Text, text)
}

/// Both families and all masks, with addresses that share any number of bits.
fn random_addresses() -> impl Strategy<Value = Rows> {
    let parts = (any::<bool>(), any::<u128>(), 0..128u8, 0..=200u8);
    let address = parts.prop_map(|(is_v6, bits, zeros, mask)| {
        let family = if is_v6 { Family::V6 } else { Family::V4 };
        let inet = Inet {
            family,
            mask: mask.min(128) / (128 / family.bits()),
            address: bits >> (zeros % family.bits()),
        };
        inet.body(&mut [0; 18]).to_vec()
    });
    repeated(ValueType::Inet, address)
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

fn assert_bulk_finds_every_row(class: &OpClass, rows: &Rows) {
    let pages = bulk::for_class(class).unwrap()(rows).unwrap();
    assert_eq!(check(&pages, Some(class)).problems, [""; 0]);
    let mut values: Vec<Datum> = rows.values().flatten().collect();
    values.dedup();
    for value in values {
        let wanted = Some(Search {
            operator: Operator::Same,
            value,
        });
        assert_eq!(
            search(&pages, class, wanted).rows,
            scan(rows, class, wanted)
        );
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
        assert_sound(&bulk::for_class(class).unwrap()(&rows).unwrap(), class, &rows);
    }

    #[test]
    fn bulk_finds_every_text(rows in random_texts()) {
        assert_bulk_finds_every_row(&opclass::TEXT_OPS, &rows);
    }

    #[test]
    fn bulk_finds_every_address(rows in random_addresses()) {
        assert_bulk_finds_every_row(&opclass::INET_OPS, &rows);
    }

    #[test]
    fn validation_inserts_the_rows_that_the_build_missed(
        rows in random_rows(ValueType::Int4),
        late_percent in 0..=100usize,
    ) {
        let heap = heap::load(&rows, rows.len() * late_percent / 100);
        let build = |toggles| build_concurrently(&heap, toggles, 0).finish();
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
