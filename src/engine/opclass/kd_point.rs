//! kd_point_ops: two halves around the median, on y and x in turn.

use super::interface::{
    Branch, ChooseCall, OpClass, Operator, Search, Split, has_prefix_of_size, layout_fault,
};
use super::quad_point::same_point;
use crate::engine::build_error::BuildError;
use crate::engine::calls::count_call;
use crate::engine::datum::{Datum, bytes_at};
use crate::engine::layout::{copies, scatter};
use crate::engine::sort::{compare_floats, pg_qsort};
use crate::engine::value::ValueType;
use crate::engine::value::geometry::{Point, fuzzy_gt, fuzzy_lt};

pub static KD_POINT_OPS: OpClass = OpClass {
    name: "kd_point_ops",
    types: &[ValueType::Point],
    labelled: false,
    keeps_parity: true,
    operator: Operator::Same,
    choose: copies!(spg_kd_choose),
    picksplit: spg_kd_picksplit,
    consistent,
    matches: same_point,
    inner_fault: |inner| layout_fault(inner, has_prefix_of_size(inner, 8), &[2]),
    known_fault: "",
};

/// Which of x and y a level divides.
#[inline(always)]
pub fn axis(level: u32) -> usize {
    level.is_multiple_of(2).into()
}

#[inline(always)]
fn coordinate(point: Point, level: u32) -> f64 {
    if axis(level) == 1 { point.y } else { point.x }
}

#[inline(always)]
pub(super) fn boundary(prefix: Datum) -> f64 {
    f64::from_le_bytes(bytes_at(prefix.0, 0))
}

#[inline(never)]
fn spg_kd_choose<const L: usize>(call: &mut ChooseCall) -> i64 {
    scatter!(L);
    let (input, out) = &mut call.args;
    let at = coordinate(Point::decode(input.value), input.level);
    let is_below = input.prefix.is_some_and(|prefix| boundary(prefix) > at);
    out.match_node(usize::from(!is_below), 1, input.value)
}

#[inline(never)]
fn spg_kd_picksplit(values: &[Datum], level: u32) -> Result<Split, BuildError> {
    count_call();
    let mut sorted: Vec<(f64, usize)> = values
        .iter()
        .map(|value| coordinate(Point::decode(*value), level))
        .zip(0..)
        .collect();
    pg_qsort(&mut sorted, &|a, b| compare_floats(a.0, b.0));
    let upper_half = &sorted[values.len() / 2..];
    let mut node_of = vec![0; values.len()];
    for (_, position) in upper_half {
        node_of[*position] = 1;
    }
    Ok(Split::unlabelled(
        upper_half[0].0.to_le_bytes().into(),
        2,
        node_of,
    ))
}

fn consistent(search: Search, branch: Branch) -> Option<u32> {
    let at = coordinate(Point::decode(search.value), branch.level);
    let boundary = boundary(branch.prefix?);
    let excluded = if branch.node == 0 {
        fuzzy_gt(at, boundary)
    } else {
        fuzzy_lt(at, boundary)
    };
    (!excluded).then_some(branch.level + 1)
}
