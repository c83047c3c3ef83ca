//! A `bulk` index is no worse than the one that shuffled inserts build.

use rand::{RngExt, SeedableRng};
use spgbench::engine::opclass::{BOX_OPS, QUAD_POINT_OPS, RANGE_OPS};
use spgbench::engine::spgist::check::check;
use spgbench::engine::value::ValueType;

use crate::common::{Sandbox, number, rows_of, variant};
use crate::shared::{BULK_WORKLOADS, BulkOverInserts};

/// Just past the sizes at which a tree needs another leaf page, or another level of inner pages.
const SIZES: [usize; 10] = [350, 490, 700, 1_000, 1_500, 4_200, 8_000, 12_000, 20_500, 60_000];

#[test]
fn it_is_no_larger_and_reads_no_more_pages() {
    for workload in BULK_WORKLOADS {
        for rows in SIZES {
            let ratios = BulkOverInserts::of_shuffled(workload, rows, 1);
            assert!(ratios.size <= 1.0 && ratios.pages_read <= 1.0, "{workload}, {rows} rows: {ratios:?}");
        }
    }
}

#[test]
fn so_it_is_for_ranges_of_mixed_lengths() {
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    for rows in SIZES {
        let range = |_| {
            let lower = random.random_range(0..10_000_000);
            Some(format!("[{lower},{})", lower + 10f64.powf(5.0 * random.random::<f64>()) as i32))
        };
        let ratios = BulkOverInserts::of_rows(&RANGE_OPS, &rows_of(ValueType::Int4Range, (0..rows).map(range)));
        assert!(ratios.size <= 1.0 && ratios.pages_read <= 1.0, "{rows} rows: {ratios:?}");
    }
}

#[test]
fn so_it_is_for_equal_keys_and_for_points_on_one_line() {
    for rows in SIZES {
        let on_line = |row| Some(format!("(1,{})", row * 7919 % 60_013));
        for (class, table) in [
            (&RANGE_OPS, rows_of(ValueType::Int4Range, vec![Some("[1,2)".into()); rows.min(1_500)])),
            (&BOX_OPS, rows_of(ValueType::Box, vec![Some("(1,1),(2,2)".into()); rows.min(1_500)])),
            (&QUAD_POINT_OPS, rows_of(ValueType::Point, (0..rows).map(on_line))),
        ] {
            let ratios = BulkOverInserts::of_rows(class, &table);
            assert!(ratios.size <= 1.0 && ratios.pages_read <= 1.0, "{}, {rows} rows: {ratios:?}", class.name);
        }
    }
}

#[test]
fn points_within_the_tolerance_do_not_make_the_tree_a_chain() {
    let point =
        |row: i32| Some(format!("({:e},1)", if row % 4 == 0 { f64::from(row) } else { 1e-12 * f64::from(row) }));
    let pages = QUAD_POINT_OPS.bulk.unwrap()(&rows_of(ValueType::Point, (0..100_000).map(point))).unwrap();
    let found = check(&pages, Some(&QUAD_POINT_OPS));
    assert!(found.problems.is_empty(), "{:?}", found.problems);
    assert!(found.shape.depth < 40, "{}", found.shape.depth);
}

#[test]
fn a_run_reports_both_figures() {
    for workload in BULK_WORKLOADS {
        let run = Sandbox::new()
            .run(&format!("build {workload} --rows 30000 --order shuffled --opt bulk --runs 1 --no-profile --json"))
            .json();
        for figure in ["/index/pages", "/queries/pages_read"] {
            let [inserts, bulk] = ["baseline", "bulk"].map(|name| number(variant(&run, name).pointer(figure).unwrap()));
            assert!(bulk < inserts, "{workload}, {figure}: {bulk} against {inserts}");
        }
        assert!(!run["warnings"].to_string().contains("index"), "{}", run["warnings"]);
    }
}
