//! A `bulk` index is no worse than the one that shuffled inserts build.

use rand::{RngExt, SeedableRng};
use spgbench::engine::bulk;
use spgbench::engine::opclass::{BOX_OPS, QUAD_POINT_OPS, RANGE_OPS};
use spgbench::engine::spgist::check::check;
use spgbench::engine::value::ValueType;

use crate::common::{Sandbox, mentions, number, rows_of, variant};
use crate::shared::{BULK_WORKLOADS, BulkOverInserts};

/// Just past the sizes at which a tree needs another leaf page, or another level of inner pages.
const SIZES: [usize; 11] = [
    350, 490, 700, 1_000, 1_500, 4_200, 5_000, 8_000, 12_000, 20_500, 60_000,
];

#[track_caller]
fn assert_no_worse(ratios: BulkOverInserts, what: &str, rows: usize) {
    assert!(
        ratios.size <= 1.0 && ratios.pages_read <= 1.0,
        "{what}, {rows} rows: {ratios:?}"
    );
}

#[test]
fn it_is_no_larger_and_reads_no_more_pages() {
    for workload in BULK_WORKLOADS {
        for rows in SIZES {
            assert_no_worse(
                BulkOverInserts::of_shuffled(workload, rows, 1),
                workload,
                rows,
            );
        }
    }
}

#[test]
fn so_it_is_for_ranges_of_mixed_lengths() {
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    for rows in SIZES {
        let range = |_| {
            let lower = random.random_range(0..10_000_000);
            Some(format!(
                "[{lower},{})",
                lower + 10f64.powf(5.0 * random.random::<f64>()) as i32
            ))
        };
        let table = rows_of(ValueType::Int4Range, (0..rows).map(range));
        assert_no_worse(BulkOverInserts::of_rows(&RANGE_OPS, &table), "ranges", rows);
    }
}

#[test]
fn so_it_is_for_equal_keys() {
    for (class, value) in [(&RANGE_OPS, "[1,2)"), (&BOX_OPS, "(1,1),(2,2)")] {
        // Every search reads every page, so large tables would take long.
        for rows in SIZES.into_iter().filter(|rows| *rows <= 1_500) {
            let table = rows_of(class.types[0], vec![Some(value.into()); rows]);
            assert_no_worse(BulkOverInserts::of_rows(class, &table), class.name, rows);
        }
    }
}

#[test]
fn so_it_is_for_points_on_one_line() {
    for rows in SIZES {
        let table = rows_of(
            ValueType::Point,
            (0..rows).map(|row| Some(format!("(1,{})", row * 7919 % 60_013))),
        );
        assert_no_worse(
            BulkOverInserts::of_rows(&QUAD_POINT_OPS, &table),
            "points",
            rows,
        );
    }
}

#[test]
fn points_within_the_tolerance_do_not_make_the_tree_a_chain() {
    let point = |row: i32| {
        Some(format!(
            "({:e},1)",
            if row % 4 == 0 {
                f64::from(row)
            } else {
                1e-12 * f64::from(row)
            }
        ))
    };
    let pages = bulk::for_class(&QUAD_POINT_OPS).unwrap()(&rows_of(
        ValueType::Point,
        (0..100_000).map(point),
    ))
    .unwrap();
    let found = check(&pages, Some(&QUAD_POINT_OPS));
    assert!(found.problems.is_empty(), "{:?}", found.problems);
    assert!(found.shape.depth < 40, "{}", found.shape.depth);
}

/// The index's pages and the pages read, each as `[inserts, bulk]`.
fn reported(workload: &str, rows: usize) -> [[f64; 2]; 2] {
    let options = "--order shuffled --opt bulk --runs 1 --no-profile --json";
    let build = format!("build {workload} --rows {rows} {options}");
    let run = Sandbox::new().run(&build).json();
    assert!(!mentions(&run["warnings"], "index"), "{}", run["warnings"]);
    ["/index/pages", "/queries/pages_read"].map(|figure| {
        ["baseline", "bulk"].map(|name| number(variant(&run, name).pointer(figure).unwrap()))
    })
}

#[test]
fn a_run_reports_both_figures() {
    for workload in BULK_WORKLOADS {
        for [inserts, bulk] in reported(workload, 30_000) {
            assert!(bulk < inserts, "{workload}: {bulk} against {inserts}");
        }
    }
}

#[test]
fn a_run_reports_no_worse_figures_at_other_sizes() {
    for workload in BULK_WORKLOADS {
        for rows in [300, 5_000, 25_000, 60_000] {
            let [size, read] = reported(workload, rows);
            assert!(
                size[1] <= size[0],
                "{workload}, {rows} rows: {size:?} pages"
            );
            // Here the 100 searches favour inserts by one page. `SIZES` has this table, searched
            // for every row.
            let by_chance = match (workload, rows) {
                ("boxes", 5_000) => 1.0,
                _ => 0.0,
            };
            assert!(
                read[1] <= read[0] + by_chance,
                "{workload}, {rows} rows: {read:?} pages read"
            );
        }
    }
}
