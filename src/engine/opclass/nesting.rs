//! When one node's region lies within another's, so that a checker need not ask about both.

use super::interface::{Branch, OpClass};
use super::range::{EMPTY_NODE, span_of};
use super::{BOX_OPS, KD_POINT_OPS, QUAD_POINT_OPS, RANGE_OPS, kd_point, rect};
use crate::engine::datum::Datum;
use crate::engine::value::geometry::{Point, Rect};
use crate::engine::value::range::Span;

/// Whether a search that takes `inner` is sure to take `outer` too. Neither may belong to an
/// allTheSame tuple. `false` is always a safe answer, and the classes whose trees cannot grow into
/// chains get no other.
pub fn lies_within(class: &OpClass, inner: Branch, outer: Branch) -> bool {
    let (Some(near), Some(far)) = (inner.prefix, outer.prefix) else {
        return false;
    };
    let node = inner.node;
    if node != outer.node {
        false
    } else if class.name == RANGE_OPS.name {
        range_within(node, span_of(near), span_of(far))
    } else if class.name == QUAD_POINT_OPS.name {
        point_within(node, Point::decode(near), Point::decode(far))
    } else if class.name == KD_POINT_OPS.name {
        let boundary = kd_point::boundary;
        kd_point::axis(inner.level) == kd_point::axis(outer.level)
            && side_within(node == 1, boundary(near), boundary(far))
    } else if class.name == BOX_OPS.name {
        box_within(node, near, far)
    } else {
        false
    }
}

/// Whether one side of `inner` lies within the same side of `outer`.
fn side_within<T: PartialOrd>(is_upper_side: bool, inner: T, outer: T) -> bool {
    if is_upper_side {
        inner >= outer
    } else {
        inner <= outer
    }
}

/// For the same node under two centroids.
pub(super) fn range_within(node: usize, inner: Option<Span>, outer: Option<Span>) -> bool {
    let (Some(inner), Some(outer)) = (inner, outer) else {
        return false;
    };
    node == EMPTY_NODE
        || (side_within(matches!(node, 0 | 1), inner.lower, outer.lower)
            && side_within(matches!(node, 0 | 3), inner.upper, outer.upper))
}

fn point_within(node: usize, inner: Point, outer: Point) -> bool {
    side_within(matches!(node, 0 | 1), inner.x, outer.x)
        && side_within(matches!(node, 0 | 3), inner.y, outer.y)
}

fn box_within(node: usize, inner: Datum, outer: Datum) -> bool {
    let [inner, outer] = [inner, outer].map(|centroid| rect::axes(Rect::decode(centroid)));
    (0..4).all(|axis| side_within(node & (8 >> axis) != 0, inner[axis], outer[axis]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::opclass::{Operator, Search};
    use crate::engine::value::ValueType;

    fn encoded(value_type: ValueType, texts: impl Iterator<Item = String>) -> Vec<Vec<u8>> {
        let encode = |text: String| {
            let value = value_type.parse(&text).unwrap();
            value.encode(&mut Vec::new()).0.to_vec()
        };
        texts.map(encode).collect()
    }

    /// Tries every pair of nodes under these prefixes with every value.
    fn assert_nesting_holds(
        class: &OpClass,
        nodes: usize,
        prefixes: &[Vec<u8>],
        values: &[Vec<u8>],
    ) {
        let mut branches = Vec::new();
        for prefix in prefixes {
            for (node, level) in (0..nodes).flat_map(|node| [(node, 0), (node, 1)]) {
                branches.push(Branch {
                    prefix: Some(Datum(prefix)),
                    label: None,
                    node,
                    level,
                });
            }
        }
        let takes = |branch, value: &[u8]| {
            let search = Search {
                operator: Operator::Same,
                value: Datum(value),
            };
            (class.consistent)(search, branch).is_some()
        };
        let mut nested_pairs = 0;
        for &inner in &branches {
            for &outer in &branches {
                if lies_within(class, inner, outer) {
                    nested_pairs += 1;
                    let strays = |value: &&Vec<u8>| takes(inner, value) && !takes(outer, value);
                    assert_eq!(values.iter().find(strays), None, "{inner:?} in {outer:?}");
                }
            }
        }
        assert!(nested_pairs > 2 * branches.len(), "{}", class.name);
    }

    #[test]
    fn a_value_under_a_nested_node_belongs_under_the_outer_one() {
        let grid = || (0..3).flat_map(|a| (0..3).map(move |b| (a, b)));

        let texts = grid().map(|(a, b)| format!("[{a},{})", b + 5));
        let odd = ["empty", "(,6)", "[1,)"].map(String::from);
        let ranges = encoded(ValueType::Int4Range, texts.chain(odd));
        assert_nesting_holds(&RANGE_OPS, 5, &ranges, &ranges);

        // These steps are a little shorter than the tolerance of the comparisons.
        let at = ["0", "7e-7", "14e-7", "1"];
        let texts = at.iter().flat_map(|x| at.map(|y| format!("({x},{y})")));
        let points = encoded(ValueType::Point, texts);
        assert_nesting_holds(&QUAD_POINT_OPS, 4, &points, &points);
        let boundaries: Vec<Vec<u8>> = points[..4].iter().map(|at| at[8..].to_vec()).collect();
        assert_nesting_holds(&KD_POINT_OPS, 2, &boundaries, &points);

        let corners = || grid().filter(|(a, b)| a + b < 3);
        let texts = corners().flat_map(|(a, b)| {
            corners().map(move |(c, d)| format!("({a},{b}),({},{})", c + 5, d + 5))
        });
        let boxes = encoded(ValueType::Box, texts);
        assert_nesting_holds(&BOX_OPS, 16, &boxes, &boxes);
    }
}
