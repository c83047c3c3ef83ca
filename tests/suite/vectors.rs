//! Index files that PostgreSQL 15 and 18 both write, known by their CRC. No server is needed.

use spgbench::testing::engine::ValueType::{self, Inet, Int4Range, Int8Range, Point, Text};
use spgbench::testing::engine::{Counter, OpClass, Toggles, check, counter, masked, opclass};

use crate::common::{build_index, rows_of};

/// Builds rows 1 to `count` and returns "blocks depth inner-tuples choose-calls crc".
fn figures(
    class: &'static OpClass,
    value_type: ValueType,
    count: i64,
    text: impl Fn(i64, i64) -> Option<String>,
) -> String {
    let rows = rows_of(value_type, (1..=count).map(|i| text(i, i * 7919 % 10007)));
    counter::take();
    let pages = build_index(class, &rows, Toggles::default());
    let found = check(&pages, Some(class).filter(|_| count <= 10_000));
    assert_eq!(found.problems, [""; 0]);
    let mut crc = crc32fast::Hasher::new();
    pages
        .iter()
        .for_each(|page| crc.update(masked(page).bytes()));
    let calls = counter::take().of(Counter::ChooseCalls);
    format!(
        "{} {} {} {calls} {:08x}",
        pages.len(),
        found.shape.depth,
        found.shape.inner_tuples,
        crc.finalize()
    )
}

fn around(centre: i64) -> Option<String> {
    Some(format!("[{},{})", centre - 10, centre + 10))
}

#[test]
fn ordered_ranges() {
    for (count, expected) in [
        (0, "3 0 0 0 5a101fcf"),
        (226, "3 0 0 0 9d6d260b"),
        (227, "7 2 2 1 94a3472a"),
        (1_000, "16 11 11 4870 223c87ce"),
        (25_000, "335 329 329 4093138 bb0ecfaf"),
        (30_000, "404 396 396 5905119 bd6c4a32"),
        (100_000, "1338 1323 1323 66041150 e1a00954"),
    ] {
        assert_eq!(
            figures(&opclass::RANGE_OPS, Int4Range, count, |i, _| around(i)),
            expected
        );
    }
}

#[test]
fn other_ranges() {
    let ranges = &opclass::RANGE_OPS;
    assert_eq!(
        figures(ranges, Int4Range, 10_000, |i, _| around(-i)),
        "136 130 130 639950 b1dae9c0"
    );
    assert_eq!(
        figures(ranges, Int4Range, 10_000, |_, j| around(j)),
        "69 7 95 50621 c638595f"
    );
    let mixed = |i, j| {
        (i % 50 != 0).then(|| {
            if i % 101 == 0 {
                "empty".into()
            } else {
                format!("[{j},{})", j + i % 9 + 1)
            }
        })
    };
    assert_eq!(
        figures(ranges, Int4Range, 10_000, mixed),
        "80 7 95 48625 e5a98983"
    );
    assert_eq!(
        figures(ranges, Int8Range, 10_000, |i, j| Some(format!(
            "[{j},{})",
            j + i
        ))),
        "76 11 99 51562 33b59527"
    );
}

#[test]
fn points_and_boxes() {
    let quad = figures(&opclass::QUAD_POINT_OPS, Point, 10_000, |i, j| {
        Some(format!("({i},{j})"))
    });
    assert_eq!(quad, "67 7 65 46018 293febe5");
    let kd = figures(&opclass::KD_POINT_OPS, Point, 10_000, |i, j| {
        Some(format!("({},{})", i % 37, j % 101))
    });
    assert_eq!(kd, "68 7 94 50653 a173bab5");
    let corners = |i, j| Some(format!("({i},{j}),({},{})", i + i % 7, j + i % 11));
    assert_eq!(
        figures(&opclass::BOX_OPS, ValueType::Box, 10_000, corners),
        "93 7 100 51441 e71a675f"
    );
}

#[test]
fn texts_and_networks() {
    let hashed = |i: i64, _| Some(format!("{:x}", md5::compute(i.to_string())));
    assert_eq!(
        figures(&opclass::TEXT_OPS, Text, 10_000, hashed),
        "81 2 17 18456 a85986ab"
    );
    let long = |i: i64, j: i64| {
        Some(format!(
            "{}{i}",
            ["a", "b", "c"][i as usize % 3].repeat(j as usize % 1900)
        ))
    };
    assert_eq!(
        figures(&opclass::TEXT_OPS, Text, 10_000, long),
        "306 1370 4105 3826276 166c4c65"
    );
    let network = |i: i64, j: i64| {
        Some(format!(
            "{}/{}",
            std::net::Ipv4Addr::from_bits((10 << 24) + j as u32 * 251),
            32 - i % 5
        ))
    };
    assert_eq!(
        figures(&opclass::INET_OPS, Inet, 10_000, network),
        "44 8 58 50223 6085e1d7"
    );
}
