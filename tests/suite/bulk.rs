//! A `bulk` index is no worse than the one that shuffled inserts build, and a server can use it.

use rand::{RngExt, SeedableRng};
use spgbench::testing::engine::{
    BOX_OPS, BuildError, INET_OPS, OpClass, QUAD_POINT_OPS, RANGE_OPS, TEXT_OPS, ValueType, bulk,
    check, checksum,
};
use spgbench::testing::postgres::index_file;

use crate::common::{Sandbox, mentions, number, rows_of, variant};
use crate::pages::{assert_answers_as_a_scan, rows_of_table};
use crate::postgres::Server;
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
    for (class, value) in [
        (&RANGE_OPS, "[1,2)"),
        (&BOX_OPS, "(1,1),(2,2)"),
        (&TEXT_OPS, "the same few words"),
        (&INET_OPS, "10.1.2.3"),
    ] {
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

#[test]
fn so_it_is_for_texts_and_addresses_that_would_fill_pages_badly() {
    type Shape = fn(u32) -> String;
    let url: Shape = |n| {
        let (shop, shelf) = (n % 7, n / 7 % 30);
        format!("https://shop{shop}.example.org/catalogue/{shelf}/products/by-number/item?id={n}")
    };
    // At 35,000 rows, these two give chains of a little over half a page.
    let repeated_word: Shape = |n| (n % 200 * 7919).to_string();
    let even_address: Shape = |n| std::net::Ipv4Addr::from_bits(n).to_string();
    let shapes = [
        (&TEXT_OPS, url),
        (&TEXT_OPS, repeated_word),
        (&INET_OPS, even_address),
    ];
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    for (class, shape) in shapes {
        let values = (0..35_000).map(|_| Some(shape(random.random())));
        let table = rows_of(class.types[0], values);
        assert_no_worse(BulkOverInserts::of_rows(class, &table), &shape(1), 35_000);
    }
}

#[test]
fn texts_that_continue_each_other_build_until_the_tree_is_too_deep() {
    let build = |longest: usize| {
        let stairs = (0..longest).map(|length| "x".repeat(length));
        let texts = stairs.chain(vec!["x".repeat(longest); 9000]);
        bulk::for_class(&TEXT_OPS).unwrap()(&rows_of(ValueType::Text, texts.map(Some)))
    };
    let found = check(&build(2040).unwrap(), Some(&TEXT_OPS));
    assert_eq!(found.problems, [""; 0]);
    assert!(found.shape.depth > 2040, "{}", found.shape.depth);
    assert_eq!(build(2050).err(), Some(BuildError::TooDeep(2048)));
}

/// Replaces the file of `t_idx` with what `bulk` makes of table `t`.
fn install_bulk_index(server: &mut Server, class: &OpClass) {
    let mut pages = bulk::for_class(class).unwrap()(&rows_of_table(server)).unwrap();
    for (page, block) in pages.iter_mut().zip(0..) {
        page.store_checksum(checksum(page, block));
    }
    // After the checkpoint no page is dirty, so the restart cannot write over the new file.
    std::fs::write(server.file("t_idx"), bytemuck::cast_slice(&pages)).unwrap();
    server.restart();
}

/// A text is not stored in one piece, so this has the server put each value together again.
#[track_caller]
fn assert_holds_the_tables_values(server: &mut Server) {
    let query = "SELECT sum(hashtext(v::text)) FROM t WHERE v IS NOT NULL";
    server.run("SET enable_seqscan = off; SET enable_indexscan = on");
    let plan = server
        .session
        .rows::<String>(&format!("EXPLAIN {query}"))
        .unwrap();
    assert!(plan.iter().any(|row| row.contains("Index Only")));
    let from_index = server.value(query);
    server.run("SET enable_seqscan = on; SET enable_indexscan = off");
    assert_eq!(from_index, server.value(query));
}

/// Each value is SQL over `i`, which counts up, and `j`, which jumps about. An index of each gets
/// more rows of its own kind, and some of every other.
fn assert_servers_use(class: &OpClass, values: &[&str], conditions: &[&str]) {
    let select = |value: &str, first: usize, last: usize| {
        format!(
            "SELECT CASE WHEN i % 13 > 0 THEN {value} END \
             FROM (SELECT i, i * 7919 % 10007 AS j FROM generate_series({first}, {last}) i) s"
        )
    };
    for mut server in Server::both() {
        for value in values {
            server.run(&format!(
                "DROP TABLE IF EXISTS t; CREATE TABLE t (v) AS {}; \
                 CREATE INDEX t_idx ON t USING spgist (v)",
                select(value, 1, 9000)
            ));
            // Only then does a scan trust the index's own values.
            server.run("VACUUM t");
            install_bulk_index(&mut server, class);
            assert_answers_as_a_scan(&mut server, conditions);
            assert_holds_the_tables_values(&mut server);

            server.run(&format!("INSERT INTO t {}", select(value, 8000, 12_000)));
            for other in values {
                server.run(&format!("INSERT INTO t {}", select(other, 1, 600)));
            }
            server.run("DELETE FROM t WHERE hashtext(ctid::text) % 3 = 0 OR ctid < '(9,1)'");
            server.run("VACUUM t");
            assert_answers_as_a_scan(&mut server, conditions);
            assert_holds_the_tables_values(&mut server);
            let used = index_file::read(&server.file("t_idx")).unwrap().pages;
            let found = check(&used, Some(class));
            assert_eq!(found.problems, [""; 0], "{value}");
            assert_eq!(
                found.shape.leaf_tuples.to_string(),
                server.value("SELECT count(*) FROM t")
            );
        }
    }
}

#[test]
fn a_server_uses_an_index_of_texts_through_inserts_deletes_and_vacuum() {
    let values = [
        "left(md5(j::text), i % 12) || repeat('é', i % 3)",
        "'https://shop' || j % 7 || '.example.org/' || repeat('shelf/', 30) || j",
        "repeat('ab', CASE WHEN i % 300 = 0 THEN 9000 ELSE j % 90 END) || j % 7",
        "CASE WHEN i % 900 < 3 THEN repeat(md5((i / 900)::text), 99) ELSE (j % 50)::text END",
        "text 'abab'",
        "text ''",
    ];
    let conditions = [
        "= ''",
        "= 'abab'",
        "= '7'",
        "= repeat('ab', 9000) || 3",
        "= repeat(md5('2'), 99)",
        "^@ 'ab'",
        "^@ 'https://shop3'",
        "< 'abab1'",
        "~>=~ 'aé'",
    ];
    assert_servers_use(&TEXT_OPS, &values, &conditions);
}

#[test]
fn a_server_uses_an_index_of_addresses_through_inserts_deletes_and_vacuum() {
    let values = [
        "inet '10.0.0.0' + j * 251",
        "CASE WHEN i % 3 = 0 THEN set_masklen(inet '2001:db8::' + j, 128 - i % 20) \
         ELSE set_masklen(inet '10.0.0.0' + j * 251, i % 33) END",
        // PostgreSQL's own build loses or cannot search the odd row of these two.
        "CASE WHEN i = 100 THEN inet '8000::1' \
         WHEN i % 2 = 0 THEN inet '200.0.0.0' + i ELSE inet '10.0.0.0' + i END",
        "CASE WHEN i = 316 THEN inet '::1' ELSE inet '10.0.0.0' + i END",
        "set_masklen(inet '10.0.0.0' + j, 8)",
        "inet '10.0.0.251'",
    ];
    let conditions = [
        "= '10.0.0.251'",
        "= '8000::1'",
        "= '::1'",
        "<> '10.0.0.251'",
        "<< '10.0.0.0/14'",
        "<<= '2001:db8::/116'",
        ">>= '10.0.3.0/24'",
        "&& '10.16.0.0/12'",
        "< '10.0.9.9/8'",
        ">= '200.0.1.0'",
    ];
    assert_servers_use(&INET_OPS, &values, &conditions);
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
