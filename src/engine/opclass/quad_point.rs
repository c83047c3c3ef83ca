//! quad_point_ops: four quadrants around the mean, with fuzzy comparisons.

use super::interface::{
    Action, Branch, ChooseCall, OpClass, Operator, Search, Split, has_prefix_of_size, layout_fault,
};
use crate::engine::build_error::BuildError;
use crate::engine::calls::count_call;
use crate::engine::datum::Datum;
use crate::engine::fmgr::{CallInfo, direct_function_call2_coll};
use crate::engine::layout::{copies, scatter};
use crate::engine::value::ValueType;
use crate::engine::value::geometry::{Point, fuzzy_eq, fuzzy_gt, fuzzy_lt};

pub static QUAD_POINT_OPS: OpClass = OpClass {
    name: "quad_point_ops",
    types: &[ValueType::Point],
    labelled: false,
    keeps_parity: true,
    operator: Operator::Same,
    choose: copies!(spg_quad_choose),
    picksplit: spg_quad_picksplit,
    consistent,
    matches: same_point,
    inner_fault: |inner| layout_fault(inner, has_prefix_of_size(inner, 16), &[4]),
    known_fault: "",
};

type PointCall<'f, 'a> = CallInfo<'f, &'a Point, &'a Point>;

macro_rules! point_operators {
    ($($name:ident: $compare:ident of $axis:ident;)*) => {$(
        #[inline(never)]
        fn $name<const L: usize>(call: &mut PointCall) -> i64 {
            scatter!(L);
            $compare(call.args.0.$axis, call.args.1.$axis).into()
        }
    )*};
}

point_operators! {
    point_above: fuzzy_gt of y;
    point_below: fuzzy_lt of y;
    point_horiz: fuzzy_eq of y;
    point_right: fuzzy_gt of x;
    point_left: fuzzy_lt of x;
    point_vert: fuzzy_eq of x;
}

#[inline(never)]
fn get_quadrant<const L: usize>(centroid: &Point, value: &Point) -> Option<usize> {
    scatter!(L);
    let is = |operator: fn(&mut PointCall) -> i64| {
        direct_function_call2_coll::<L, _>(operator, value, centroid) != 0
    };
    let not_left = || is(point_right::<L>) || is(point_vert::<L>);
    if (is(point_above::<L>) || is(point_horiz::<L>)) && not_left() {
        Some(0)
    } else if is(point_below::<L>) && not_left() {
        Some(1)
    } else if (is(point_below::<L>) || is(point_horiz::<L>)) && is(point_left::<L>) {
        Some(2)
    } else if is(point_above::<L>) && is(point_left::<L>) {
        Some(3)
    } else {
        None
    }
}

#[inline(never)]
fn spg_quad_choose<const L: usize>(call: &mut ChooseCall) -> i64 {
    scatter!(L);
    let (input, out) = &mut call.args;
    let node = match input.prefix.filter(|_| !input.all_the_same) {
        Some(prefix) => get_quadrant::<L>(&Point::decode(prefix), &Point::decode(input.value)),
        None => Some(0),
    };
    match node {
        Some(node) => out.match_node(node, 0, input.value),
        None => {
            out.action = Action::NoQuadrant;
            0
        }
    }
}

#[inline(never)]
fn spg_quad_picksplit(values: &[Datum], _level: u32) -> Result<Split, BuildError> {
    count_call();
    let points: Vec<Point> = values.iter().copied().map(Point::decode).collect();
    let mean = |axis: fn(&Point) -> f64| {
        points.iter().fold(0.0, |sum, point| sum + axis(point)) / points.len() as f64
    };
    let centroid = Point {
        x: mean(|point| point.x),
        y: mean(|point| point.y),
    };
    let node_of: Option<Vec<usize>> = points
        .iter()
        .map(|point| get_quadrant::<0>(&centroid, point))
        .collect();
    Ok(Split::unlabelled(
        centroid.encode().into(),
        4,
        node_of.ok_or(BuildError::NoQuadrant)?,
    ))
}

fn consistent(search: Search, branch: Branch) -> Option<u32> {
    let node = get_quadrant::<0>(&Point::decode(branch.prefix?), &Point::decode(search.value));
    // A point in no quadrant could be in any.
    node.is_none_or(|node| node == branch.node).then_some(0)
}

pub(super) fn same_point(search: Search, value: Datum, _level: u32) -> bool {
    Point::decode(search.value) == Point::decode(value)
}
