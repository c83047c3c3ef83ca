//! range_ops: a quad tree over (lower bound, upper bound).

use std::cell::OnceCell;

use super::interface::{Branch, ChooseCall, OpClass, Operator, Search, Split, layout_fault};
use crate::engine::build_error::BuildError;
use crate::engine::calls::count_call;
use crate::engine::datum::{Datum, Header, bytes_at, pg_detoast_datum};
use crate::engine::fmgr::{FmgrInfo, IntFn, TypeCache, btint4cmp, btint8cmp, function_call2_coll};
use crate::engine::layout::{copies, scatter};
use crate::engine::tuple::Inner;
use crate::engine::value::ValueType;
use crate::engine::value::range::{
    EMPTY, Element, LOWER_INCLUSIVE, LOWER_INFINITE, Range, Span, UPPER_INCLUSIVE, UPPER_INFINITE,
};

pub static RANGE_OPS: OpClass = OpClass {
    name: "range_ops",
    types: &[ValueType::Int4Range, ValueType::Int8Range],
    labelled: false,
    keeps_parity: true,
    operator: Operator::Overlaps,
    choose: copies!(spg_range_quad_choose),
    picksplit: spg_range_quad_picksplit,
    consistent,
    matches,
    inner_fault,
    known_fault: "",
};

/// Only a tuple at level 0 has this node.
pub const EMPTY_NODE: usize = 4;

#[inline(always)]
pub fn node_for(lower_reaches: bool, upper_reaches: bool) -> usize {
    match (lower_reaches, upper_reaches) {
        (true, true) => 0,
        (true, false) => 1,
        (false, false) => 2,
        (false, true) => 3,
    }
}

#[derive(Default)]
struct RangeBound {
    value: i64,
    infinite: bool,
    inclusive: bool,
    is_lower: bool,
}

#[inline(never)]
fn spg_range_quad_choose<const L: usize>(call: &mut ChooseCall) -> i64 {
    scatter!(L);
    let input = call.args.0;
    let value = pg_detoast_datum::<L>(input.context, input.value);
    let Some(prefix) = input.prefix.filter(|_| !input.all_the_same) else {
        return call.args.1.match_node(0, 0, value);
    };
    let types = range_get_typcache::<L>(call.extra, u32::from_le_bytes(bytes_at(value.0, 4)));
    let centroid = pg_detoast_datum::<L>(input.context, prefix);
    call.args
        .1
        .match_node(get_quadrant::<L>(types, centroid, value), 1, value)
}

#[inline(never)]
fn range_get_typcache<const L: usize>(
    remembered: &OnceCell<TypeCache>,
    type_oid: u32,
) -> &TypeCache {
    scatter!(L);
    let types = remembered.get_or_init(|| {
        let element =
            Element::of_range_oid(type_oid).expect("values are checked where they are read");
        let function: IntFn = if element == Element::Int4 {
            btint4cmp::<L>
        } else {
            btint8cmp::<L>
        };
        TypeCache {
            type_oid,
            element_size: element.size(),
            compare: FmgrInfo {
                function,
                extra: (),
            },
        }
    });
    assert!(types.type_oid == type_oid, "a column has one type");
    types
}

#[inline(never)]
fn get_quadrant<const L: usize>(types: &TypeCache, centroid: Datum, value: Datum) -> usize {
    scatter!(L);
    let [mut centroid_lower, mut centroid_upper, mut lower, mut upper] = Default::default();
    range_deserialize::<L>(types, centroid, &mut centroid_lower, &mut centroid_upper);
    if range_deserialize::<L>(types, value, &mut lower, &mut upper) {
        return EMPTY_NODE;
    }
    node_for(
        range_cmp_bounds::<L>(types, &lower, &centroid_lower) >= 0,
        range_cmp_bounds::<L>(types, &upper, &centroid_upper) >= 0,
    )
}

/// Unpacks a value with a long header. True if it is empty.
#[inline(never)]
fn range_deserialize<const L: usize>(
    types: &TypeCache,
    range: Datum,
    lower: &mut RangeBound,
    upper: &mut RangeBound,
) -> bool {
    scatter!(L);
    let size = (u32::from_le_bytes(bytes_at(range.0, 0)) >> 2) as usize;
    let flags = range.0[size - 1];
    let mut at = 8;
    let mut unpack = |infinite: u8, inclusive: u8, is_lower: bool| {
        let mut value = 0;
        if flags & (EMPTY | infinite) == 0 {
            value = match types.element_size {
                4 => i32::from_le_bytes(bytes_at(range.0, at)).into(),
                _ => i64::from_le_bytes(bytes_at(range.0, at)),
            };
            at += types.element_size;
        }
        RangeBound {
            value,
            infinite: flags & infinite != 0,
            inclusive: flags & inclusive != 0,
            is_lower,
        }
    };
    *lower = unpack(LOWER_INFINITE, LOWER_INCLUSIVE, true);
    *upper = unpack(UPPER_INFINITE, UPPER_INCLUSIVE, false);
    flags & EMPTY != 0
}

#[inline(never)]
fn range_cmp_bounds<const L: usize>(types: &TypeCache, a: &RangeBound, b: &RangeBound) -> i64 {
    scatter!(L);
    // The side of its value on which a bound lies, if not on the value itself.
    let outward = |bound: &RangeBound| if bound.is_lower { -1 } else { 1 };
    if a.infinite || b.infinite {
        return i64::from(a.infinite) * outward(a) - i64::from(b.infinite) * outward(b);
    }
    match function_call2_coll::<L, _, _, _, _>(&types.compare, a.value, b.value) {
        0 => i64::from(!b.inclusive) * outward(b) - i64::from(!a.inclusive) * outward(a),
        order => order,
    }
}

pub(super) fn span_of(value: Datum) -> Option<Span> {
    Range::decode(value).1.span()
}

pub(super) fn quadrant(centroid: Span, value: Option<Span>) -> usize {
    value.map_or(EMPTY_NODE, |value| {
        node_for(value.lower >= centroid.lower, value.upper >= centroid.upper)
    })
}

pub fn prefix_of(centroid: Span, element: Element) -> Vec<u8> {
    Header::Long.wrap(Range::Span(centroid).body(element, &mut [0; 21]))
}

#[inline(never)]
fn spg_range_quad_picksplit(values: &[Datum], level: u32) -> Result<Split, BuildError> {
    count_call();
    let spans: Vec<Option<Span>> = values.iter().copied().map(span_of).collect();
    let (mut lowers, mut uppers): (Vec<i128>, Vec<i128>) = spans
        .iter()
        .flatten()
        .map(|span| (span.lower, span.upper))
        .unzip();
    if lowers.is_empty() {
        return Ok(Split::unlabelled(Vec::new(), 2, vec![0; values.len()]));
    }
    let middle = lowers.len() / 2;
    let centroid = Span {
        lower: *lowers.select_nth_unstable(middle).1,
        upper: *uppers.select_nth_unstable(middle).1,
    };
    let node_of = spans.iter().map(|span| quadrant(centroid, *span)).collect();
    Ok(Split::unlabelled(
        prefix_of(centroid, Range::decode(values[0]).0),
        if level == 0 { 5 } else { 4 },
        node_of,
    ))
}

fn consistent(search: Search, branch: Branch) -> Option<u32> {
    let (centroid, wanted) = (span_of(branch.prefix?)?, span_of(search.value));
    let follow = match search.operator {
        Operator::Same => branch.node == quadrant(centroid, wanted),
        Operator::Overlaps => {
            let wanted = wanted?;
            let starts_too_late = matches!(branch.node, 0 | 1) && centroid.lower >= wanted.upper;
            let ends_too_early = matches!(branch.node, 1 | 2) && centroid.upper <= wanted.lower;
            branch.node != EMPTY_NODE && !starts_too_late && !ends_too_early
        }
    };
    follow.then_some(branch.level + 1)
}

fn matches(search: Search, value: Datum, _level: u32) -> bool {
    match (search.operator, span_of(search.value), span_of(value)) {
        (Operator::Same, wanted, found) => wanted == found,
        (Operator::Overlaps, Some(a), Some(b)) => a.lower < b.upper && b.lower < a.upper,
        _ => false,
    }
}

fn inner_fault(inner: Inner) -> Option<&'static str> {
    let sound = inner.prefix().map_or(inner.all_the_same(), |prefix| {
        RANGE_OPS.decode(prefix).is_some()
    });
    layout_fault(inner, sound, &[4, 5])
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::RANGE_OPS;
    use crate::engine::layout::ALL_COPIES;

    #[test]
    fn copies_are_not_merged() {
        let addresses: HashSet<usize> =
            RANGE_OPS.choose.iter().map(|copy| *copy as usize).collect();
        assert_eq!(addresses.len(), ALL_COPIES);
    }
}
