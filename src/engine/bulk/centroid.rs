//! Chooses the key around which items are divided.

use std::cmp::Ordering;

use super::partition::Item;

/// Up to here a division is exact, so that chains fill their pages. Above, a sample is close
/// enough.
const MOST_PAGES_CUT_EXACTLY: usize = 32;

pub trait Coordinate: Copy + PartialOrd {
    /// A cut that parts two neighbours.
    fn between(low: Self, high: Self) -> Self;
}

/// What an exact division needs to know of a class.
#[derive(Clone, Copy)]
pub struct Cut {
    pub per_page: usize,
    /// 1 or 2. Each has an equal share of a key's coordinates, in order.
    pub dimensions: usize,
}

fn order<C: PartialOrd>(a: &C, b: &C) -> Ordering {
    a.partial_cmp(b).unwrap_or(Ordering::Equal)
}

/// About half of `count`, in whole pages if there are several.
pub fn half_in_pages(count: usize, per_page: usize) -> usize {
    if count > per_page {
        count.div_ceil(per_page) / 2 * per_page
    } else {
        count / 2
    }
}

/// The median of each coordinate over an evenly spaced sample.
#[inline(always)]
fn sampled_median<C: Coordinate, const D: usize>(items: &[Item<[C; D]>]) -> [C; D] {
    const MOST: usize = 255;
    let size = (items.len().isqrt() / 2).min(MOST) | 1;
    let mut sample = Vec::with_capacity(size);
    std::array::from_fn(|axis| {
        sample.clear();
        sample.extend((0..size).map(|i| items[(2 * i + 1) * items.len() / (2 * size)].key[axis]));
        *sample.select_nth_unstable_by(size / 2, order).1
    })
}

/// Moves the `low_side` items that are lowest on an axis to the front, and returns the cut after
/// them.
#[inline(always)]
pub fn cut_after<C: Coordinate, const D: usize>(
    items: &mut [Item<[C; D]>],
    low_side: usize,
    axis: usize,
) -> C {
    let (low, next, _) =
        items.select_nth_unstable_by(low_side, |a, b| order(&a.key[axis], &b.key[axis]));
    cut_before(low, next.key[axis], axis)
}

/// The cut between the `low` items and the coordinate that follows them.
#[inline(always)]
fn cut_before<C: Coordinate, const D: usize>(low: &[Item<[C; D]>], next: C, axis: usize) -> C {
    let last = low.iter().map(|item| item.key[axis]).max_by(order);
    last.map_or(next, |last| C::between(last, next))
}

/// As `cut_after`, if the items are in place already. They are for upper bounds once they are for
/// lower ones, unless a range lies inside another.
#[inline(always)]
fn cut_in_place<C: Coordinate, const D: usize>(
    items: &[Item<[C; D]>],
    low_side: usize,
    axis: usize,
) -> Option<C> {
    let (low, high) = items.split_at(low_side);
    let coordinates = high.iter().map(|item| item.key[axis]);
    let next = coordinates.reduce(|a, b| if b < a { b } else { a })?;
    let is_parted = low.iter().all(|item| item.key[axis] < next);
    is_parted.then(|| cut_before(low, next, axis))
}

/// A centroid near the median that leaves whole pages on its low sides.
#[inline(always)]
fn at_page_boundary<C: Coordinate, const D: usize>(items: &mut [Item<[C; D]>], cut: Cut) -> [C; D] {
    // A second dimension halves the low side again, so then that side gets pairs of pages.
    let low_side = half_in_pages(items.len(), cut.dimensions * cut.per_page);
    let mut column = low_side;
    std::array::from_fn(|axis| {
        if axis >= D / cut.dimensions {
            return cut_after(
                &mut items[..column],
                half_in_pages(column, cut.per_page),
                axis,
            );
        }
        if axis > 0
            && let Some(at) = cut_in_place(items, low_side, axis)
        {
            return at;
        }
        let at = cut_after(items, low_side, axis);
        // A cut among equal keys does not part them, which leaves the work to the second dimension.
        if at == items[low_side].key[axis] {
            column = items.len();
        }
        at
    })
}

/// Divides near the median. If that leaves all in one node, as heavy duplicates can, it tries keys
/// further and further out.
#[inline(always)]
pub fn divide_near_median<C: Coordinate, const D: usize>(
    items: &mut [Item<[C; D]>],
    cut: Cut,
    arrange: impl Fn(&mut [Item<[C; D]>], [C; D]) -> Vec<usize>,
) -> ([C; D], Vec<usize>) {
    let is_small = items.len() <= MOST_PAGES_CUT_EXACTLY * cut.per_page;
    let median = if is_small {
        at_page_boundary(items, cut)
    } else {
        sampled_median(items)
    };
    let counts = arrange(items, median);
    if !counts.contains(&items.len()) {
        return (median, counts);
    }
    for (axis, side) in (0..D).flat_map(|axis| [(axis, Ordering::Greater), (axis, Ordering::Less)])
    {
        for centroid in keys_beyond(items, median[axis], axis, side) {
            let counts = arrange(items, centroid);
            if !counts.contains(&items.len()) {
                return (centroid, counts);
            }
        }
    }
    (median, counts)
}

/// The nearest key on one side of `from`, then keys that each halve what is left, up to the
/// furthest. Points compare with a tolerance, so the nearest may part nothing, and the furthest
/// only itself.
fn keys_beyond<C: Coordinate, const D: usize>(
    items: &[Item<[C; D]>],
    from: C,
    axis: usize,
    side: Ordering,
) -> Vec<[C; D]> {
    let mut keys: Vec<[C; D]> = items
        .iter()
        .map(|item| item.key)
        .filter(|key| order(&key[axis], &from) == side)
        .collect();
    keys.sort_unstable_by(|a, b| order(&a[axis], &b[axis]));
    if side == Ordering::Less {
        keys.reverse();
    }
    let halvings = (0..usize::BITS)
        .map(|times| keys.len() >> times)
        .take_while(|left| *left > 0);
    halvings.map(|left| keys[keys.len() - left]).collect()
}
