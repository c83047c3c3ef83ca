//! How ranges are read, divided and written.

use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::Zeroable;

use super::arrange::{arrange_in_four, move_to_front};
use super::centroid::{Coordinate, Cut, divide_near_median};
use super::keys::{Keys, read_keys};
use super::pack::pack_pages;
use super::partition::{
    Division, Heading, Item, Space, Subtree, branch, chain_bytes, children, per_page, spread,
    write_packed,
};
use crate::engine::build_error::BuildError;
use crate::engine::calls::count_call;
use crate::engine::datum::align8;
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

    /// Hands over the bytes after the header. Each arm is compiled for its own length.
    #[inline(always)]
    fn with_body<R>(&self, key: &[C; 2], take: impl FnOnce(&[u8]) -> R) -> R {
        let (span, buffer) = (Range::Span(Self::span(*key)), &mut [0; 21]);
        match self.0 {
            element if key[0] == key[1] => take(Range::Empty.body(element, buffer)),
            Element::Int4 => take(span.body(Element::Int4, buffer)),
            Element::Int8 => take(span.body(Element::Int8, buffer)),
        }
    }

    /// `None` if a bound does not fit in `C`.
    fn try_build(rows: &Rows, element: Element) -> Option<Result<Vec<Page>, BuildError>> {
        let space = Ranges::<C>(element, std::marker::PhantomData);
        let any_empty = AtomicBool::new(false);
        let Keys {
            mut values,
            mut nulls,
        } = read_keys(rows, |value| {
            let Some(Span { lower, upper }) = Range::decode(value).1.span() else {
                any_empty.store(true, Ordering::Relaxed);
                return Some([C::zeroed(); 2]);
            };
            Some([C::try_from(lower).ok()?, C::try_from(upper).ok()?])
        })?;
        let spans = if any_empty.into_inner() {
            move_to_front(&mut values, |item| item.key[0] != item.key[1])
        } else {
            values.len()
        };
        let root = space.root(&mut values, spans);
        Some(root.map(|root| pack_pages(&space, root, &mut nulls)))
    }

    /// The root has a fifth node for the empty ranges, which follow the first `spans` items.
    fn root<'a>(
        &self,
        items: &'a mut [Item<[C; 2]>],
        spans: usize,
    ) -> Result<Subtree<'a, [C; 2]>, BuildError> {
        if spans == 0 || chain_bytes(self, items).is_some() {
            return Ok(spread(self, items, Heading::default()));
        }
        let (spans, empties) = items.split_at_mut(spans);
        let Division { heading, counts } = self.divide(spans, 0);
        if empties.is_empty() && counts.contains(&spans.len()) {
            return Ok(spread(self, spans, heading));
        }
        let mut children = children(self, spans, &counts, 0)?;
        children.insert(range::EMPTY_NODE, spread(self, empties, Heading::default()));
        Ok(branch(heading, false, children))
    }
}

impl<C: BoundInteger> Space for Ranges<C> {
    type Key = [C; 2];

    #[inline(always)]
    fn leaf_size(&self, key: &[C; 2]) -> usize {
        LEAF_HEADER + align8(1 + self.with_body(key, <[u8]>::len))
    }

    #[inline(always)]
    fn write_value(&self, key: &[C; 2], value: &mut [u8]) {
        self.with_body(key, |body| write_packed(body, value));
    }

    #[inline(never)]
    fn divide(&self, items: &mut [Item<[C; 2]>], _level: u32) -> Division {
        count_call();
        let cut = Cut {
            per_page: per_page(LEAF_HEADER + align8(6 + 2 * self.0.size())),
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
        Division::unlabelled(range::prefix_of(Self::span(centroid), self.0), counts)
    }
}

/// Every search for overlaps visits the last node, whose ranges span the centroid. This gives a
/// higher upper bound that empties it, if most of the first node's ranges end later still.
fn upper_past_spanning<C: BoundInteger>(items: &[Item<[C; 2]>], counts: &[usize]) -> Option<C> {
    let (high, spanning) = (&items[..counts[0]], &items[items.len() - counts[3]..]);
    let furthest = spanning.iter().map(|item| item.key[1]).max()?;
    let later = high
        .iter()
        .map(|item| item.key[1])
        .filter(|upper| *upper > furthest);
    if 4 * later.clone().count() < 3 * high.len() {
        return None;
    }
    later.min()
}

pub fn ranges(rows: &Rows) -> Result<Vec<Page>, BuildError> {
    let element = rows.value_type.range_element().unwrap_or(Element::Int8);
    Ranges::<i32>::try_build(rows, element)
        .or_else(|| Ranges::<i64>::try_build(rows, element))
        .or_else(|| Ranges::<i128>::try_build(rows, element))
        .expect("every bound fits in an i128")
}
