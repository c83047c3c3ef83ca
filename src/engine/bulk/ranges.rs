//! How ranges are read, divided and written.

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::centroid::{Coordinate, Cut, arrange_in_four, divide_near_median, move_to_front};
use super::keys::{Keys, read_keys};
use super::pack::pack_pages;
use super::partition::{Division, Item, Space, Subtree, branch, children, spread};
use crate::engine::build_error::BuildError;
use crate::engine::datum::{Header, align8};
use crate::engine::opclass::range;
use crate::engine::page::Page;
use crate::engine::rows::Rows;
use crate::engine::tuple::LEAF_HEADER;
use crate::engine::value::range::{Element, Range, Span};

/// Ranges as (lower, upper), in the narrowest integer that holds all their bounds. An empty range
/// is two equal bounds.
struct Ranges<C>(Element, std::marker::PhantomData<C>);

trait BoundInteger: Copy + Ord + Send + Sync + Zeroable + Into<i128> + TryFrom<i128> {}
impl BoundInteger for i32 {}
impl BoundInteger for i64 {}
impl BoundInteger for i128 {}

impl<C: BoundInteger> Coordinate for C {
    /// A bound equal to the centroid's counts as high.
    fn between(_: C, high: C) -> C {
        high
    }
}

impl<C: BoundInteger> Ranges<C> {
    #[inline(always)]
    fn span([lower, upper]: [C; 2]) -> Span {
        Span {
            lower: lower.into(),
            upper: upper.into(),
        }
    }

    #[inline(always)]
    fn body<'b>(&self, key: &[C; 2], buffer: &'b mut [u8; 21]) -> &'b [u8] {
        let range = if key[0] == key[1] {
            Range::Empty
        } else {
            Range::Span(Self::span(*key))
        };
        range.body(self.0, buffer)
    }

    fn try_build(rows: &Rows, element: Element) -> Option<Vec<Page>> {
        let space = Ranges::<C>(element, std::marker::PhantomData);
        let Keys { mut values, nulls } = read_keys(rows, |value| {
            let Span { lower, upper } = Range::decode(value)
                .1
                .span()
                .unwrap_or(Span { lower: 0, upper: 0 });
            Some([C::try_from(lower).ok()?, C::try_from(upper).ok()?])
        })?;
        Some(pack_pages(&space, space.root(&mut values), &nulls))
    }

    /// The root has a fifth node, for empty ranges.
    fn root<'a>(&self, items: &'a mut [Item<[C; 2]>]) -> Subtree<'a, [C; 2]> {
        let is_span = |item: &Item<[C; 2]>| item.key[0] != item.key[1];
        let spans = if items.par_iter().all(is_span) {
            items.len()
        } else {
            move_to_front(items, is_span)
        };
        if spans == 0 || self.fit_a_page(items) {
            return spread(self, items, Vec::new());
        }
        let (spans, empties) = items.split_at_mut(spans);
        let Division { prefix, counts } = self.divide(spans, 0);
        if empties.is_empty() && counts.contains(&spans.len()) {
            return spread(self, spans, prefix);
        }
        let mut children = children(self, spans, &counts, 0);
        children.insert(range::EMPTY_NODE, spread(self, empties, Vec::new()));
        branch(prefix, false, children)
    }
}

impl<C: BoundInteger> Space for Ranges<C> {
    type Key = [C; 2];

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
            value
                .split_off_mut(..bytes.len())
                .expect("the leaf was sized for it")
                .copy_from_slice(bytes);
        });
    }

    #[inline(never)]
    fn divide(&self, items: &mut [Item<[C; 2]>], _level: u32) -> Division {
        let cut = Cut {
            per_page: self.per_page(),
            dimensions: 1,
        };
        let arrange = |items: &mut [Item<[C; 2]>], [lower, upper]: [C; 2]| {
            arrange_in_four(
                items,
                |key| key[0] >= lower,
                |key| key[1] >= upper,
                |key| key[1] < upper,
            )
        };
        let (mut centroid, mut counts) = divide_near_median(items, cut, arrange);
        if let Some(upper) = upper_past_spanning(items, &counts) {
            centroid[1] = upper;
            counts = arrange(items, centroid);
        }
        Division {
            prefix: range::prefix_of(Self::span(centroid), self.0),
            counts,
        }
    }
}

/// Every search for overlaps visits the last node, whose ranges span the centroid. This gives a
/// higher upper bound that empties it, if most of the first node's ranges end later still.
fn upper_past_spanning<C: BoundInteger>(items: &[Item<[C; 2]>], counts: &[usize]) -> Option<C> {
    let (high, spanning) = (&items[..counts[0]], &items[items.len() - counts[3]..]);
    let furthest = spanning.iter().map(|item| item.key[1]).max()?;
    let later = || {
        high.iter()
            .map(|item| item.key[1])
            .filter(|upper| *upper > furthest)
    };
    later()
        .min()
        .filter(|_| 4 * later().count() >= 3 * high.len())
}

pub fn ranges(rows: &Rows) -> Result<Vec<Page>, BuildError> {
    let element = rows.value_type.range_element().unwrap_or(Element::Int8);
    Ranges::<i32>::try_build(rows, element)
        .or_else(|| Ranges::<i64>::try_build(rows, element))
        .or_else(|| Ranges::<i128>::try_build(rows, element))
        .ok_or(BuildError::Unordered)
}
