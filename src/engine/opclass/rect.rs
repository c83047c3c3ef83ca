//! box_ops: a box is a point in four dimensions, so a tuple has 16 nodes.

use super::interface::{
    Branch, ChooseCall, OpClass, Operator, Search, Split, has_prefix_of_size, layout_fault,
};
use crate::engine::build_error::BuildError;
use crate::engine::calls::count_call;
use crate::engine::datum::Datum;
use crate::engine::layout::{copies, scatter};
use crate::engine::sort::{compare_floats, pg_qsort};
use crate::engine::value::ValueType;
use crate::engine::value::geometry::{EPSILON, Point, Rect};

pub static BOX_OPS: OpClass = OpClass {
    name: "box_ops",
    types: &[ValueType::Box],
    labelled: false,
    keeps_parity: true,
    operator: Operator::Overlaps,
    choose: copies!(spg_box_quad_choose),
    picksplit: spg_box_quad_picksplit,
    consistent,
    matches,
    inner_fault: |inner| layout_fault(inner, has_prefix_of_size(inner, 32), &[16]),
    known_fault: "",
};

/// The coordinates in the order of a node number's bits, highest first.
#[inline(always)]
pub fn axes(rect: Rect) -> [f64; 4] {
    [rect.low.x, rect.high.x, rect.low.y, rect.high.y]
}

#[inline(always)]
pub fn from_axes([low_x, high_x, low_y, high_y]: [f64; 4]) -> Rect {
    Rect {
        high: Point {
            x: high_x,
            y: high_y,
        },
        low: Point { x: low_x, y: low_y },
    }
}

#[inline(always)]
fn quadrant(centroid: Rect, value: Rect) -> usize {
    axes(value)
        .into_iter()
        .zip(axes(centroid))
        .fold(0, |node, (value, centre)| {
            node << 1 | usize::from(value > centre)
        })
}

#[inline(never)]
fn spg_box_quad_choose<const L: usize>(call: &mut ChooseCall) -> i64 {
    scatter!(L);
    let (input, out) = &mut call.args;
    let centroid = input
        .prefix
        .filter(|_| !input.all_the_same)
        .map(Rect::decode);
    let node = match centroid {
        Some(centroid) => quadrant(centroid, Rect::decode(input.value)),
        None => 0,
    };
    out.match_node(node, 0, input.value)
}

#[inline(never)]
fn spg_box_quad_picksplit(values: &[Datum], _level: u32) -> Result<Split, BuildError> {
    count_call();
    let rects: Vec<Rect> = values.iter().copied().map(Rect::decode).collect();
    let centroid = from_axes(std::array::from_fn(|axis| {
        let mut coordinates: Vec<f64> = rects.iter().map(|rect| axes(*rect)[axis]).collect();
        pg_qsort(&mut coordinates, &|a, b| compare_floats(*a, *b));
        coordinates[rects.len() / 2]
    }));
    Ok(Split::unlabelled(
        centroid.encode().into(),
        16,
        rects.iter().map(|rect| quadrant(centroid, *rect)).collect(),
    ))
}

fn consistent(search: Search, branch: Branch) -> Option<u32> {
    let centroid = Rect::decode(branch.prefix?);
    let wanted = Rect::decode(search.value);
    let node = branch.node;
    let excluded = match search.operator {
        Operator::Same => node != quadrant(centroid, wanted),
        Operator::Overlaps => {
            (node & 8 != 0 && centroid.low.x > wanted.high.x + EPSILON)
                || (node & 4 == 0 && centroid.high.x + EPSILON < wanted.low.x)
                || (node & 2 != 0 && centroid.low.y > wanted.high.y + EPSILON)
                || (node & 1 == 0 && centroid.high.y + EPSILON < wanted.low.y)
        }
    };
    (!excluded).then_some(0)
}

fn matches(search: Search, value: Datum, _level: u32) -> bool {
    let (wanted, found) = (Rect::decode(search.value), Rect::decode(value));
    match search.operator {
        Operator::Same => wanted == found,
        Operator::Overlaps => wanted.overlaps(found),
    }
}
