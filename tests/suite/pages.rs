//! The engine's pages against real servers', and its files installed in them.

use std::collections::HashMap;

use spgbench::testing::engine::{
    Builder, Definition, Draws, Inner, Leaf, OpClass, Page, Rows, Tid, Toggles, Tree, ValueType,
    chain, check, empty_index, is_fixed, masked, opclass,
};
use spgbench::testing::postgres::index_file;

use crate::common::{Sandbox, number, variant};
use crate::postgres::{DEBIAN, NEWEST, Server, bindir};

/// The nodes that the server drew for each row, read back from its file.
fn replayed_draws(pages: &[Page]) -> Draws {
    let mut taken: HashMap<Tid, Vec<usize>> = HashMap::new();
    let mut pending = Tree::BOTH
        .map(|tree| (Tid::new(tree.root(), 1), Vec::new()))
        .to_vec();
    while let Some((at, draws)) = pending.pop() {
        let page = &pages[at.block as usize];
        if !page.is_leaf() {
            let inner = Inner(page.item(at.offset));
            for (number, node) in inner
                .nodes()
                .enumerate()
                .filter(|(_, node)| node.downlink().is_valid())
            {
                let mut below = draws.clone();
                if inner.all_the_same() {
                    below.push(number);
                }
                pending.push((node.downlink(), below));
            }
        } else if !is_fixed(at.block) {
            taken.extend(
                chain(page, at.offset)
                    .map(|offset| (Leaf(page.item(offset)).heap_tid(), draws.clone())),
            );
        }
    }
    Box::new(move |row, nth| taken[&row][nth])
}

/// The column `v` of table `t`, each row where the server has put it.
pub fn rows_of_table(server: &mut Server) -> Rows {
    let value_type = ValueType::named(&server.value("SELECT pg_typeof(v) FROM t LIMIT 1")).unwrap();
    let (mut rows, mut buffer) = (Rows::new(value_type), Vec::new());
    for row in server
        .session
        .rows::<StoredRow>(
            "SELECT v, v IS NULL AS is_null, (ctid::text::point)[0] AS block,
                                   (ctid::text::point)[1] AS offset FROM t",
        )
        .unwrap()
    {
        let stored = if !row.is_null {
            Some(value_type.parse(&row.v).unwrap().encode(&mut buffer))
        } else {
            None
        };
        rows.push_at(stored, Tid::new(row.block, row.offset));
    }
    rows
}

/// `value` is SQL over `i`, which counts up, and `j`, which jumps about.
fn assert_same_pages(
    server: &mut Server,
    class: &'static OpClass,
    value: &str,
    fillfactor: u8,
) -> Vec<String> {
    server.run(&format!(
        "DROP TABLE IF EXISTS t;
         CREATE TABLE t (v) AS SELECT {value}
         FROM (SELECT i, i * 7919 % 10007 AS j FROM generate_series(1, 6000) i) s;
         CREATE INDEX t_idx ON t USING spgist (v {}) WITH (fillfactor = {fillfactor})",
        class.name
    ));
    let theirs = index_file::read(&server.file("t_idx")).unwrap().pages;
    let rows = rows_of_table(server);
    let mut builder = Builder::new(
        Definition { class, fillfactor },
        Toggles::default(),
        replayed_draws(&theirs),
        empty_index(),
    );
    builder.insert(&rows, rows.all(), 0).unwrap();
    let ours = builder.finish();
    assert_eq!(ours.len(), theirs.len(), "{value}");
    let differs = |(ours, theirs): (&Page, &Page)| {
        masked(ours).bytes() != masked(theirs).bytes()
            && !(theirs.is_zero() && ours.max_offset() == 0)
    };
    assert_eq!(
        ours.iter().zip(&theirs).position(differs),
        None,
        "first differing block of {value}"
    );
    check(&theirs, Some(class)).problems
}

#[test]
fn all_operator_classes_write_the_servers_pages() {
    use opclass::{BOX_OPS, INET_OPS, KD_POINT_OPS, QUAD_POINT_OPS, RANGE_OPS, TEXT_OPS};
    let shapes: [(&OpClass, &str); 8] = [
        (&RANGE_OPS, "int4range(N - 10, N + 10)"),
        (
            &RANGE_OPS,
            "CASE WHEN i % 7 = 0 THEN 'empty' \
             ELSE int8range(nullif(N, N / 31 * 31), nullif(N + i % 9, N / 37 * 37)) END",
        ),
        (&QUAD_POINT_OPS, "point(N / 3.0, N % 101)"),
        (&KD_POINT_OPS, "point(N % 37, N / 7)"),
        (&BOX_OPS, "box(point(N, N % 53), point(N + N % 7, N % 11))"),
        (&TEXT_OPS, "md5((N)::text)"),
        (
            &TEXT_OPS,
            "repeat('ab', CASE WHEN i % 600 = 0 THEN 9000 ELSE abs(N) % 90 END) || N % 50",
        ),
        (
            &INET_OPS,
            "CASE WHEN N % 4 = 0 THEN inet '2001:db8::' + abs(N) \
             ELSE set_masklen(inet '10.0.0.0' + abs(N) * 251, 32 - abs(N) % 5) END",
        ),
    ];
    for mut server in Server::both() {
        for (class, shape) in shapes {
            let with = |number: &str| {
                shape
                    .replace("(N", &format!("({number}"))
                    .replace(" N", &format!(" {number}"))
            };
            let nulls = format!("CASE WHEN i % 3 > 0 THEN {} END", with("j"));
            for (value, fillfactor) in [
                (with("i"), 80),
                (with("(6001 - i)"), 80),
                (with("j"), 100),
                (with("(j % 5 + 1)"), 80),
                (nulls, 30),
            ] {
                assert_eq!(
                    assert_same_pages(&mut server, class, &value, fillfactor),
                    [""; 0],
                    "{value}"
                );
            }
        }
    }
}

#[test]
fn postgresqls_own_faults_are_reproduced_and_named() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    let overlooked = "CASE WHEN i = 100 THEN inet '8000::1' \
        WHEN i % 2 = 0 THEN inet '200.0.0.0' + i ELSE inet '10.0.0.0' + i END";
    let no_prefix = "CASE WHEN i = 292 THEN inet '::1' ELSE inet '10.0.0.0' + i END";
    for value in [overlooked, no_prefix] {
        let problems = assert_same_pages(&mut server, &opclass::INET_OPS, value, 80);
        assert!(
            problems[0].contains("a known fault of PostgreSQL"),
            "{problems:?}"
        );
    }
}

#[track_caller]
pub fn assert_answers_as_a_scan(server: &mut Server, conditions: &[&str]) {
    for condition in conditions.iter().chain(&["IS NULL", "IS NOT NULL"]) {
        let query = format!(
            "SELECT count(*) || ' ' || coalesce(sum(hashtext(ctid::text)), 0) \
             FROM t WHERE v {condition}"
        );
        server.run(
            "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_indexscan = on",
        );
        assert!(
            server
                .session
                .rows::<String>(&format!("EXPLAIN {query}"))
                .unwrap()
                .iter()
                .any(|row| row.contains("t_idx"))
        );
        let through_index = server.value(&query);
        server.run("SET enable_seqscan = on; SET enable_indexscan = off");
        assert_eq!(through_index, server.value(&query), "{condition}");
    }
}

#[test]
fn kept_files_work_in_a_server_through_inserts_deletes_and_vacuum() {
    const RANGES: &[&str] = &[
        "@> 500",
        "&& '[100,900)'",
        "<@ '[0,3000)'",
        "= 'empty'",
        "= '[7,9)'",
        "-|- '[9,20)'",
        "<< '[40,41)'",
    ];
    const POINTS: &[&str] = &["<@ box '(0,0),(300,50)'", "~= '(7,7)'", "<< '(40,0)'"];
    const BOXES: &[&str] = &["&& '(5,5),(60,6)'", "@> box '(7,7),(7,7)'"];
    let boxes = "box(point(j % 900, i % 7), point(j % 900 + i % 3, 9))";
    let ranges = "CASE WHEN i % 11 = 0 THEN 'empty' WHEN i % 5 = 0 THEN '[7,9)' \
        ELSE int4range(nullif(j, j / 97 * 97), j + i % 30) END";
    let points = "CASE WHEN i % 5 = 0 THEN point(7, 7) ELSE point(j, i % 101) END";
    let cases: [(&str, &str, &str, &str, &[&str]); 11] = [
        ("baseline", "int4range", "range_ops", ranges, RANGES),
        ("bulk", "int4range", "range_ops", ranges, RANGES),
        (
            "bulk",
            "int4range",
            "range_ops",
            "int4range(j, j + 1 + i % 90)",
            RANGES,
        ),
        ("bulk", "int4range", "range_ops", "int4range(7, 9)", RANGES),
        (
            "bulk",
            "int4range",
            "range_ops",
            "'empty'::int4range",
            RANGES,
        ),
        ("bulk", "point", "quad_point_ops", points, POINTS),
        ("bulk", "point", "kd_point_ops", points, POINTS),
        ("bulk", "point", "quad_point_ops", "point(7, 7)", POINTS),
        ("bulk", "point", "kd_point_ops", "point(7, 7)", POINTS),
        ("bulk", "box", "box_ops", boxes, BOXES),
        ("bulk", "box", "box_ops", "box '(6,6),(8,8)'", BOXES),
    ];
    for mut server in Server::both() {
        for (variant, value_type, class, value, conditions) in cases {
            let select = |value: &str| {
                format!(
                    "SELECT CASE WHEN i % 13 > 0 THEN {value} END \
                     FROM (SELECT i, i * 7919 % 10007 AS j FROM generate_series(1, 9000) i) s"
                )
            };
            server.run(&format!(
                "DROP TABLE IF EXISTS t; CREATE TABLE t (v) AS {}; \
                 CREATE INDEX t_idx ON t USING spgist (v {class})",
                select(value)
            ));
            let sandbox = Sandbox::new();
            sandbox.write(
                "rows.txt",
                server.value("SELECT string_agg(coalesce(v::text, '\\N'), E'\\n') FROM t"),
            );
            let base = if variant == "bulk" { "--base bulk" } else { "" };
            let build = format!(
                "build --data rows.txt --type {value_type} --opclass {class} --opt none {base} \
                 --runs 1 --no-profile --keep-index --out run"
            );
            sandbox.run(&build).exits(0);
            // After the checkpoint no page is dirty, so the restart cannot write over the new file.
            let file = server.file("t_idx");
            std::fs::write(
                &file,
                std::fs::read(sandbox.path("run/baseline.idx")).unwrap(),
            )
            .unwrap();
            server.restart();
            assert_answers_as_a_scan(&mut server, conditions);

            let more = match value_type {
                "int4range" => ranges,
                "point" => points,
                _ => boxes,
            };
            server.run(&format!(
                "INSERT INTO t {}; DELETE FROM t WHERE hashtext(ctid::text) % 3 = 0 \
                 OR ctid < '(9,1)'",
                select(more)
            ));
            server.run("VACUUM t");
            assert_answers_as_a_scan(&mut server, conditions);
            let inspected = sandbox
                .run(&format!(
                    "inspect {} --opclass {class} --json",
                    server.file("t_idx").display()
                ))
                .json();
            assert_eq!(
                inspected["leaf_tuples"].to_string(),
                server.value("SELECT count(*) FROM t")
            );
        }
    }
}

#[test]
fn inspect_accepts_used_indexes_with_dead_and_redirect_tuples() {
    for mut server in Server::both() {
        let mut dead = 0.0;
        let mut redirects = 0.0;
        for (class, value) in [
            ("range_ops", "int4range(i, i + 5)"),
            ("text_ops", "md5(i::text)"),
            ("inet_ops", "inet '10.0.0.0' + i * 77"),
        ] {
            server.run(&format!(
                "DROP TABLE IF EXISTS t;
                 CREATE TABLE t AS SELECT i, {value} AS v FROM generate_series(1, 3000) i;
                 CREATE INDEX t_idx ON t USING spgist (v) INCLUDE (i)"
            ));
            for change in [
                &format!(
                    "INSERT INTO t SELECT nullif(i, i / 9 * 9), {value} \
                     FROM generate_series(3001, 9000) i"
                ),
                "DELETE FROM t WHERE i < 7000",
                "VACUUM t",
            ] {
                server.run(change);
                let inspected = Sandbox::new()
                    .run(&format!(
                        "inspect {} --opclass {class} --json",
                        server.file("t_idx").display()
                    ))
                    .json();
                dead += number(&inspected["dead_tuples"]);
                redirects += number(&inspected["redirect_tuples"]);
            }
        }
        assert!(dead > 0.0 && redirects > 0.0, "{dead}, {redirects}");
    }
}

#[test]
fn a_server_run_gets_the_engines_rows_and_builds_its_index() {
    let Some(bindir) = bindir(DEBIAN) else { return };
    let sandbox = Sandbox::new();
    let mut cases = vec![
        ("range-series", 4000),
        ("points-quad", 4000),
        ("points-kd", 4000),
        ("boxes", 4000),
        ("words", 1500),
        ("networks", 4000),
    ];
    cases.extend([367, 368, 104_312].map(|rows| ("int-concurrently", rows)));
    for (workload, rows) in cases {
        let build = |target: &str| {
            sandbox
                .run(&format!(
                    "build {workload} --rows {rows} --runs 1 --no-profile --json {target}"
                ))
                .json()
        };
        let (engine, server) = (build("--opt none"), build(&format!("--server pg={bindir}")));
        let (ours, theirs) = (
            &variant(&engine, "baseline")["index"],
            &variant(&server, "pg")["index"],
        );
        for key in ["rows", "digest", "statement"] {
            assert_eq!(engine["workload"][key], server["workload"][key]);
        }
        assert_eq!(ours["pages"], theirs["pages"], "{workload}");
        if workload != "int-concurrently" {
            for key in ["depth", "digest", "shape", "problems"] {
                assert_eq!(ours[key], theirs[key], "{workload}");
            }
        }
        assert_eq!(
            variant(&server, "pg")["queries"]["wrong"],
            serde_json::json!([])
        );
    }
}

#[derive(serde::Deserialize)]
struct StoredRow {
    v: String,
    is_null: bool,
    block: u32,
    offset: u16,
}
