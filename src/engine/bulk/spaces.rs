//! How each operator class's keys are read, divided and written.

use std::cmp::Ordering;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::arena;
use super::pack::pack_pages;
use super::partition::{Division, Item, Space, Subtree, branch, move_to_front, spread, subtree};
use crate::engine::BuildError;
use crate::engine::datum::{Datum, Header, align8};
use crate::engine::opclass::{kd_point, range, rect};
use crate::engine::page::Page;
use crate::engine::rows::Rows;
use crate::engine::spgist::page::{CAPACITY, cost};
use crate::engine::spgist::tuple::LEAF_HEADER;
use crate::engine::value::geometry::{Point, Rect, fuzzy_gt, fuzzy_lt};
use crate::engine::value::range::{Element, Range, Span};

const ROWS_PER_TASK: usize = 1 << 14;

struct Keys<K> {
    values: Vec<Item<K>>,
    nulls: Vec<Item<()>>,
}

/// Reads every row's key, or gives `None` if `key` cannot hold one of them.
#[inline(never)]
fn read_keys<K: Copy + Send + Zeroable>(rows: &Rows, key: impl Fn(Datum) -> Option<K> + Sync) -> Option<Keys<K>> {
    let tids = rows.parts().tids;
    let mut values: Vec<Item<K>> = arena::zeroed(rows.len());
    let nulls = values.par_chunks_mut(ROWS_PER_TASK).enumerate().map(|(task, items)| {
        let mut nulls = Vec::new();
        for (item, row) in items.iter_mut().zip(task * ROWS_PER_TASK..) {
            match rows.value(row) {
                Some(value) => *item = Item { key: key(value)?, row: tids[row] },
                None => nulls.push(Item { key: (), row: tids[row] }),
            }
        }
        Some(nulls)
    });
    let nulls = nulls.collect::<Option<Vec<_>>>()?.concat();
    if !nulls.is_empty() {
        // No row has the TID of all zeros that the nulls' slots still hold.
        values.retain(|item| item.row != [0; 6]);
    }
    Some(Keys { values, nulls })
}

fn build<S: Space>(space: S, keys: Option<Keys<S::Key>>) -> Result<Vec<Page>, BuildError> {
    let Keys { mut values, nulls } = keys.ok_or(BuildError::Unordered)?;
    Ok(pack_pages(&space, subtree(&space, &mut values, 0, 0), &nulls))
}

fn order<C: PartialOrd>(a: &C, b: &C) -> Ordering {
    a.partial_cmp(b).unwrap_or(Ordering::Equal)
}

/// The median of each coordinate over an evenly spaced sample.
#[inline(always)]
fn sampled_median<C: Copy + PartialOrd, const D: usize>(items: &[Item<[C; D]>]) -> [C; D] {
    const MOST: usize = 255;
    let size = (items.len().isqrt() / 2).min(MOST) | 1;
    let mut sample = Vec::with_capacity(size);
    std::array::from_fn(|axis| {
        sample.clear();
        sample.extend((0..size).map(|i| items[(2 * i + 1) * items.len() / (2 * size)].key[axis]));
        *sample.select_nth_unstable_by(size / 2, order).1
    })
}

/// Divides around the sampled median. If that leaves all in one node, as heavy duplicates can, it
/// tries keys from beside the median and from the far ends.
#[inline(always)]
fn divide_around_median<C: Copy + PartialOrd, const D: usize>(
    items: &mut [Item<[C; D]>],
    arrange: impl Fn(&mut [Item<[C; D]>], [C; D]) -> Vec<usize>,
) -> ([C; D], Vec<usize>) {
    let median = sampled_median(items);
    let counts = arrange(items, median);
    if !counts.contains(&items.len()) {
        return (median, counts);
    }
    let mut candidates = Vec::new();
    for axis in 0..D {
        let side = |side| items.iter().map(|item| item.key).filter(move |key| order(&key[axis], &median[axis]) == side);
        let by_axis = |a: &[C; D], b: &[C; D]| order(&a[axis], &b[axis]);
        let (above, below) = (|| side(Ordering::Greater), || side(Ordering::Less));
        candidates.extend([
            above().min_by(by_axis),
            below().max_by(by_axis),
            above().max_by(by_axis),
            below().min_by(by_axis),
        ]);
    }
    for centroid in candidates.into_iter().flatten() {
        let counts = arrange(items, centroid);
        if !counts.contains(&items.len()) {
            return (centroid, counts);
        }
    }
    (median, counts)
}

/// Orders items into four nodes: those that pass `outer` first, then each half by its own test.
#[inline(always)]
fn arrange_in_four<K: Copy>(
    items: &mut [Item<K>],
    outer: impl Fn(&K) -> bool,
    first_of_front: impl Fn(&K) -> bool,
    first_of_back: impl Fn(&K) -> bool,
) -> Vec<usize> {
    let middle = move_to_front(items, |item| outer(&item.key));
    let (front, back) = items.split_at_mut(middle);
    let first = move_to_front(front, |item| first_of_front(&item.key));
    let third = move_to_front(back, |item| first_of_back(&item.key));
    vec![first, front.len() - first, third, back.len() - third]
}

/// Ranges as (lower, upper), in the narrowest integer that holds all their bounds. An empty range
/// is two equal bounds.
struct Ranges<C>(Element, std::marker::PhantomData<C>);

trait Bound: Copy + Ord + Send + Sync + Zeroable + Into<i128> + TryFrom<i128> {}
impl<C: Copy + Ord + Send + Sync + Zeroable + Into<i128> + TryFrom<i128>> Bound for C {}

impl<C: Bound> Ranges<C> {
    #[inline(always)]
    fn span([lower, upper]: [C; 2]) -> Span {
        Span { lower: lower.into(), upper: upper.into() }
    }

    #[inline(always)]
    fn body<'b>(&self, key: &[C; 2], buffer: &'b mut [u8; 21]) -> &'b [u8] {
        if key[0] == key[1] { Range::Empty } else { Range::Span(Self::span(*key)) }.body(self.0, buffer)
    }

    fn try_build(rows: &Rows, element: Element) -> Option<Vec<Page>> {
        let space = Ranges::<C>(element, std::marker::PhantomData);
        let Keys { mut values, nulls } = read_keys(rows, |value| {
            let Span { lower, upper } = Range::decode(value).1.span().unwrap_or(Span { lower: 0, upper: 0 });
            Some([C::try_from(lower).ok()?, C::try_from(upper).ok()?])
        })?;
        Some(pack_pages(&space, space.root(&mut values), &nulls))
    }

    /// The root has a fifth node, for empty ranges.
    fn root<'a>(&self, items: &'a mut [Item<[C; 2]>]) -> Subtree<'a, [C; 2]> {
        let is_span = |item: &Item<[C; 2]>| item.key[0] != item.key[1];
        let spans = if items.par_iter().all(is_span) { items.len() } else { move_to_front(items, is_span) };
        if spans == 0 || items.len() * cost(self.largest_leaf()) <= CAPACITY {
            return spread(self, items, Vec::new());
        }
        let (mut spans, empties) = items.split_at_mut(spans);
        let Division { prefix, counts } = self.divide(spans, 0);
        let parts: Vec<_> = counts.iter().filter_map(|count| spans.split_off_mut(..*count)).collect();
        let mut children: Vec<_> = parts.into_par_iter().map(|part| subtree(self, part, 1, 1)).collect();
        children.insert(range::EMPTY_NODE, spread(self, empties, Vec::new()));
        branch(prefix, false, children)
    }
}

impl<C: Bound> Space for Ranges<C> {
    type Key = [C; 2];

    const PACKS_IN_ORDER: bool = true;

    #[inline(always)]
    fn leaf_size(&self, key: &[C; 2]) -> usize {
        LEAF_HEADER + align8(1 + self.body(key, &mut [0; 21]).len())
    }

    fn largest_leaf(&self) -> usize {
        LEAF_HEADER + align8(6 + 2 * self.0.size())
    }

    #[inline(always)]
    fn write_value(&self, key: &[C; 2], mut value: &mut [u8]) {
        Header::Packed.write(self.body(key, &mut [0; 21]), |bytes| {
            value.split_off_mut(..bytes.len()).expect("the leaf was sized for it").copy_from_slice(bytes);
        });
    }

    #[inline(never)]
    fn divide(&self, items: &mut [Item<[C; 2]>], _level: u32) -> Division {
        let (centroid, counts) = divide_around_median(items, |items, [lower, upper]| {
            arrange_in_four(items, |key| key[0] >= lower, |key| key[1] >= upper, |key| key[1] < upper)
        });
        Division { prefix: range::prefix_of(Self::span(centroid), self.0), counts }
    }
}

pub fn ranges(rows: &Rows) -> Result<Vec<Page>, BuildError> {
    let element = rows.value_type.range_element().unwrap_or(Element::Int8);
    Ranges::<i32>::try_build(rows, element)
        .or_else(|| Ranges::<i64>::try_build(rows, element))
        .or_else(|| Ranges::<i128>::try_build(rows, element))
        .ok_or(BuildError::Unordered)
}

/// Keys of `D` coordinates whose stored value has a fixed size.
struct Floats<const D: usize> {
    encode: fn([f64; D], &mut [u8]),
    divide: fn(&mut [Item<[f64; D]>], u32) -> Division,
}

impl<const D: usize> Space for Floats<D> {
    type Key = [f64; D];

    fn leaf_size(&self, _: &[f64; D]) -> usize {
        self.largest_leaf()
    }

    fn largest_leaf(&self) -> usize {
        LEAF_HEADER + 8 * D
    }

    fn write_value(&self, key: &[f64; D], value: &mut [u8]) {
        (self.encode)(*key, value);
    }

    fn divide(&self, items: &mut [Item<[f64; D]>], level: u32) -> Division {
        (self.divide)(items, level)
    }
}

fn without_nan<const D: usize>(key: [f64; D]) -> Option<[f64; D]> {
    (!key.iter().any(|coordinate| coordinate.is_nan())).then_some(key)
}

fn points(rows: &Rows, divide: fn(&mut [Item<[f64; 2]>], u32) -> Division) -> Result<Vec<Page>, BuildError> {
    let key = |value: Datum| {
        let Point { x, y } = Point::decode(value);
        without_nan([x, y])
    };
    build(
        Floats { encode: |[x, y], value| value.copy_from_slice(&Point { x, y }.encode()), divide },
        read_keys(rows, key),
    )
}

pub fn quad_points(rows: &Rows) -> Result<Vec<Page>, BuildError> {
    points(rows, |items, _| {
        let ([x, y], counts) = divide_around_median(items, |items, [x, y]| {
            arrange_in_four(items, |key| !fuzzy_lt(key[0], x), |key| !fuzzy_lt(key[1], y), |key| !fuzzy_gt(key[1], y))
        });
        Division { prefix: Point { x, y }.encode().into(), counts }
    })
}

/// Always halves, with ties on both sides: PostgreSQL refuses an allTheSame tuple in a k-d tree.
pub fn kd_points(rows: &Rows) -> Result<Vec<Page>, BuildError> {
    points(rows, |items, level| {
        let at = |item: &Item<[f64; 2]>| kd_point::coordinate(Point { x: item.key[0], y: item.key[1] }, level);
        let (below, median, above) = items.select_nth_unstable_by(items.len() / 2, |a, b| order(&at(a), &at(b)));
        // A search for a point on the boundary has to visit both sides, so it goes between two points.
        let between = below.iter().map(at).fold(f64::NEG_INFINITY, f64::max).midpoint(at(median));
        let boundary = if between.is_nan() { 0.0 } else { between };
        Division { prefix: boundary.to_le_bytes().into(), counts: vec![below.len(), above.len() + 1] }
    })
}

pub fn boxes(rows: &Rows) -> Result<Vec<Page>, BuildError> {
    let divide = |items: &mut [Item<[f64; 4]>], _| {
        let (centroid, counts) = divide_around_median(items, |mut items, centroid| {
            let in_four = |items: &mut [Item<[f64; 4]>], axis: usize| {
                let not_above = |axis: usize| move |key: &[f64; 4]| key[axis] <= centroid[axis];
                arrange_in_four(items, not_above(axis), not_above(axis + 1), not_above(axis + 1))
            };
            let columns = in_four(items, 0);
            columns
                .iter()
                .filter_map(|count| items.split_off_mut(..*count))
                .flat_map(|column| in_four(column, 2))
                .collect()
        });
        Division { prefix: rect::from_axes(centroid).encode().into(), counts }
    };
    let encode = |key, value: &mut [u8]| value.copy_from_slice(&rect::from_axes(key).encode());
    build(Floats { encode, divide }, read_keys(rows, |value| without_nan(rect::axes(Rect::decode(value)))))
}
