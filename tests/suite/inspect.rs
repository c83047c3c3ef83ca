//! `spgbench inspect` on sound and on damaged files.

use spgbench::testing::engine::{
    Inner, Leaf, Page, RANGE_OPS, State, Tid, Toggles, ValueType, check, state,
};
use spgbench::testing::postgres::index_file;

use crate::common::{Sandbox, build_index, rows_of};
use crate::postgres::Server;

/// Block 1 is the root, 5 its child, and 3 and 6 hold the leaves.
fn pages() -> Vec<Page> {
    build_index(
        &RANGE_OPS,
        &rows_of(
            ValueType::Int4Range,
            (1..=227).map(|i| Some(format!("[{},{})", i - 10, i + 10))),
        ),
        Toggles::default(),
    )
}

fn edited(edit: impl FnOnce(&mut [Page])) -> Vec<u8> {
    let mut pages = pages();
    edit(&mut pages);
    bytemuck::cast_slice(&pages).to_vec()
}

#[test]
fn a_file_in_segments_is_read_as_one() {
    let (sandbox, bytes) = (Sandbox::new(), edited(|_| ()));
    let found = sandbox
        .write("f", &bytes[..4 * 8192])
        .write("f.1", &bytes[4 * 8192..])
        .run("inspect f --opclass range_ops --json")
        .json();
    assert_eq!(
        [
            "pages",
            "depth",
            "leaf_tuples",
            "inner_tuples",
            "placeholder_tuples",
            "segments"
        ]
        .map(|key| &found[key]),
        [7, 2, 227, 2, 113, 2]
    );
}

#[test]
fn each_fault_is_named_with_its_block() {
    let link = |to| edited(|pages| Inner::set_downlink(pages[5].item_mut(1), 0, to));
    for (bytes, fault) in [
        (
            edited(|_| ())[..6 * 8192 + 100].to_vec(),
            "block 6: the file is cut short",
        ),
        (
            edited(|_| ())[..6 * 8192].to_vec(),
            "past the end of the file",
        ),
        (Vec::new(), "block 0: is missing"),
        (vec![b'x'; 3 * 8192], "block 0: not an SP-GiST page"),
        (
            link(Tid::new(5, 1)),
            "block 5, offset 1: node 0 points at block 5, offset 1, which was reached before",
        ),
        (link(Tid::new(1, 1)), "makes a cycle"),
        (
            link(Tid::INVALID),
            "block 6: 57 live tuples cannot be reached",
        ),
        (
            edited(|pages| Leaf::set_next(pages[6].item_mut(1), 2)),
            "block 6, offset 1: the chain goes on",
        ),
        (
            edited(|pages| pages[6].item_mut(1)[0] ^= 0x40),
            "block 6: the tuple at offset 1 states another size",
        ),
        (
            edited(|pages| pages[6].item_mut(1)[21] ^= 0x40),
            "turns away from this row",
        ),
    ] {
        Sandbox::new()
            .write("f", bytes)
            .run("inspect f --opclass range_ops")
            .exits(1)
            .says(fault);
    }
}

#[test]
fn any_flipped_bit_of_a_kept_file_breaks_its_checksum() {
    let sandbox = Sandbox::new();
    sandbox
        .run("build --rows 227 --opt none --runs 1 --no-profile --keep-index --out run")
        .exits(0);
    sandbox.run("inspect run/baseline.idx").exits(0);
    let mut bytes = std::fs::read(sandbox.path("run/baseline.idx")).unwrap();
    bytes[6 * 8192 + 2000] ^= 1;
    sandbox
        .write("f", bytes)
        .run("inspect f")
        .exits(1)
        .says("block 6: the checksum");
}

/// SQL over `i` and `j`, with every kind of bound, for ranges whose bounds are `start + n * step`.
fn ranges_of(range_type: &str, start: &str, step: &str) -> String {
    format!(
        "{range_type}({start} + nullif(j % 90, 7) * {step}, \
         {start} + nullif(j % 90 + i % 4, 9) * {step}, \
         (ARRAY['[)', '[]', '(]', '()'])[1 + j / 90 % 4])"
    )
}

fn server_pages(server: &mut Server, value: &str) -> Vec<Page> {
    server.run(&format!(
        "DROP TABLE IF EXISTS t;
         CREATE TABLE t (v) AS SELECT {value}
         FROM (SELECT i, i * 7919 % 10007 AS j FROM generate_series(1, 4000) i) s;
         CREATE INDEX t_idx ON t USING spgist (v)"
    ));
    index_file::read(&server.file("t_idx")).unwrap().pages
}

fn problems(pages: &[Page]) -> String {
    check(pages, Some(&RANGE_OPS)).problems.join("\n")
}

#[test]
fn ranges_of_time_are_checked_in_full() {
    for mut server in Server::both() {
        for value in [
            ranges_of("tsrange", "timestamp '1999-12-01'", "interval '1 day'"),
            ranges_of("tstzrange", "timestamptz '2024-01-01'", "interval '1 us'"),
            ranges_of("daterange", "date '1999-12-01'", "1"),
        ] {
            let mut pages = server_pages(&mut server, &value);
            assert_eq!(problems(&pages), "", "{value}");
            assert_eq!(check(&pages, Some(&RANGE_OPS)).unchecked, None);

            let root = Inner(pages[1].item(1));
            let [first, third] = [0, 2].map(|node| root.downlink(node));
            Inner::set_downlink(pages[1].item_mut(1), 0, third);
            Inner::set_downlink(pages[1].item_mut(1), 2, first);
            assert!(problems(&pages).contains("turns away from this row"));
        }
    }
}

#[test]
fn ranges_that_cannot_be_compared_are_checked_in_part() {
    for mut server in Server::both() {
        server.run("CREATE TYPE floatrange AS RANGE (subtype = float8)");
        for range_type in ["numrange", "floatrange"] {
            let mut pages = server_pages(&mut server, &ranges_of(range_type, "-3.5", "0.25"));
            Sandbox::new()
                .write("f", bytemuck::cast_slice(&pages))
                .run("inspect f --opclass range_ops")
                .exits(0)
                .says("no problem found in what could be checked");

            let is_live = |page: &Page| state(page.item(1)) == State::Live;
            let has_rows =
                |page: &&mut Page| page.is_leaf() && page.max_offset() > 0 && is_live(page);
            let leaves = pages.iter_mut().skip(3).find(has_rows).unwrap();
            // The byte after the value's header is the first of its type's OID.
            Leaf::value_bytes(leaves.item_mut(1))[1] ^= 1;
            assert!(problems(&pages).contains("the value is none that range_ops indexes"));
        }
    }
}

#[test]
fn an_index_of_another_class_is_not_taken_for_ranges() {
    for mut server in Server::both() {
        for value in ["point(i, j)", "'word' || j"] {
            assert_ne!(problems(&server_pages(&mut server, value)), "");
        }
    }
}

#[test]
fn a_moved_centroid_at_the_top_of_a_chain_misplaces_rows_far_below() {
    let texts = (0..5000).map(|i| Some(format!("[{i},{})", i + 20)));
    let rows = rows_of(ValueType::Int4Range, texts);
    let mut pages = build_index(&RANGE_OPS, &rows, Toggles::default());
    // The bounds follow the tuple's header, the value's, and the type's OID.
    let bounds = &mut pages[1].item_mut(1)[16..24];
    let was = i32::from_le_bytes(bounds[..4].try_into().unwrap());
    bounds.copy_from_slice(bytemuck::bytes_of(&[3000i32, 3020]));

    let problems = check(&pages, Some(&RANGE_OPS)).problems;
    let (summary, listed) = problems.split_last().unwrap();
    assert!(
        listed
            .iter()
            .all(|problem| problem.ends_with("at block 1, offset 1"))
    );
    assert_eq!(*summary, format!("and {} more problems", 3000 - was - 100));
}
