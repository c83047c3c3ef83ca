//! A quicksort that leaves ties in the order PostgreSQL's does, which k-d tree pages depend on.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use crate::engine::calls::count_call;

#[inline(never)]
pub fn pg_qsort<T>(mut items: &mut [T], compare: &impl Fn(&T, &T) -> Ordering) {
    count_call();
    while let Some(sides) = divide(items, compare) {
        // Recursing into the smaller side bounds the stack.
        pg_qsort(sides.smaller, compare);
        items = sides.larger;
    }
}

/// What is left to sort after one pass.
pub struct Sides<'a, T> {
    pub smaller: &'a mut [T],
    pub larger: &'a mut [T],
}

/// The first pass of `pg_qsort` alone. `None` if that has left the items sorted.
#[inline(always)]
pub fn begin_sort<'a, T>(
    items: &'a mut [T],
    compare: &impl Fn(&T, &T) -> Ordering,
) -> Option<Sides<'a, T>> {
    /// Has this name so that profiles show the whole sort as one function.
    #[inline(never)]
    fn pg_qsort<'a, T>(
        items: &'a mut [T],
        compare: &impl Fn(&T, &T) -> Ordering,
    ) -> Option<Sides<'a, T>> {
        count_call();
        divide(items, compare)
    }
    pg_qsort(items, compare)
}

#[inline(always)]
fn divide<'a, T>(
    items: &'a mut [T],
    compare: &impl Fn(&T, &T) -> Ordering,
) -> Option<Sides<'a, T>> {
    if items.len() < 7 {
        insertion_sort(items, compare);
        return None;
    }
    if items.is_sorted_by(|a, b| compare(a, b) != Greater) {
        return None;
    }
    items.swap(0, pivot_position(items, compare));
    let (below, above) = partition(items, compare);
    let (smaller, larger) = if below.len() <= above.len() {
        (below, above)
    } else {
        (above, below)
    };
    Some(Sides { smaller, larger })
}

#[inline(always)]
fn insertion_sort<T>(items: &mut [T], compare: &impl Fn(&T, &T) -> Ordering) {
    for next in 1..items.len() {
        let mut at = next;
        while at > 0 && compare(&items[at - 1], &items[at]) == Greater {
            items.swap(at - 1, at);
            at -= 1;
        }
    }
}

#[inline(always)]
fn pivot_position<T>(items: &[T], compare: &impl Fn(&T, &T) -> Ordering) -> usize {
    let order = |a: usize, b: usize| compare(&items[a], &items[b]);
    let med3 = |x, y, z| match order(x, y) {
        Less if order(y, z) == Less => y,
        Less if order(x, z) == Less => z,
        Less => x,
        _ if order(y, z) == Greater => y,
        _ if order(x, z) == Less => x,
        _ => z,
    };
    let (middle, last, step) = (items.len() / 2, items.len() - 1, items.len() / 8);
    match items.len() {
        ..=7 => middle,
        8..=40 => med3(0, middle, last),
        _ => med3(
            med3(0, step, 2 * step),
            med3(middle - step, middle, middle + step),
            med3(last - 2 * step, last - step, last),
        ),
    }
}

/// Splits around `items[0]`. Equal items gather at both ends and are then swapped to the middle.
#[inline(always)]
fn partition<'a, T>(
    items: &'a mut [T],
    compare: &impl Fn(&T, &T) -> Ordering,
) -> (&'a mut [T], &'a mut [T]) {
    let len = items.len();
    let (mut equal_left, mut left, mut right, mut equal_right) = (1, 1, len - 1, len - 1);
    loop {
        while left <= right {
            match compare(&items[left], &items[0]) {
                Greater => break,
                Equal => {
                    items.swap(equal_left, left);
                    equal_left += 1;
                }
                Less => {}
            }
            left += 1;
        }
        while left <= right {
            match compare(&items[right], &items[0]) {
                Less => break,
                Equal => {
                    items.swap(right, equal_right);
                    equal_right -= 1;
                }
                Greater => {}
            }
            right -= 1;
        }
        if left > right {
            break;
        }
        items.swap(left, right);
        left += 1;
        right -= 1;
    }
    let (below, above) = (left - equal_left, equal_right - right);
    let moved = equal_left.min(below);
    for i in 0..moved {
        items.swap(i, left - moved + i);
    }
    let moved = above.min(len - 1 - equal_right);
    for i in 0..moved {
        items.swap(left + i, len - moved + i);
    }
    let (front, back) = items.split_at_mut(len - above);
    (&mut front[..below], back)
}

/// Equal, greater, or else less: so NaN is less than everything, both ways round.
pub fn compare_floats(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or(Less)
}

#[cfg(test)]
mod tests {
    #[test]
    fn ties_end_up_as_in_postgresql() {
        let mut items: Vec<(usize, u8)> = [0, 2, 4, 1, 3, 0, 2, 4, 1, 3, 0, 2]
            .into_iter()
            .enumerate()
            .collect();
        super::pg_qsort(&mut items, &|a, b| a.1.cmp(&b.1));
        let positions: Vec<usize> = items.iter().map(|item| item.0).collect();
        assert_eq!(positions, [5, 0, 10, 8, 3, 11, 1, 6, 9, 4, 7, 2]);
    }
}
