//! `spgbench inspect` on sound and on damaged files.

use spgbench::engine::opclass::RANGE_OPS;
use spgbench::engine::page::Page;
use spgbench::engine::spgist::tuple::{Inner, Leaf};
use spgbench::engine::tid::Tid;
use spgbench::engine::toggle::Toggles;
use spgbench::engine::value::ValueType;

use crate::common::{Sandbox, build_index, rows_of};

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
