//! Puts items in node order, in place. A large build spends much of its time here.

use super::partition::Item;

/// How many items are tested before any is moved.
const BLOCK: usize = u64::BITS as usize;

/// Orders items into four nodes: those that pass `outer` first, then each half by its own test.
#[inline(always)]
pub fn arrange_in_four<K: Copy>(
    items: &mut [Item<K>],
    outer: impl Fn(&K) -> bool,
    first_of_front: impl Fn(&K) -> bool,
    first_of_back: impl Fn(&K) -> bool,
) -> Vec<usize> {
    // Ranges of one length use only two nodes. Noticing that on the way saves reading them again.
    let mut needs_four = false;
    let middle = move_to_front(items, |Item { key, .. }| {
        let in_front = outer(key);
        needs_four |= (in_front & !first_of_front(key)) | (!in_front & !first_of_back(key));
        in_front
    });
    let (front, back) = items.split_at_mut(middle);
    if !needs_four {
        return vec![front.len(), 0, back.len(), 0];
    }
    let first = move_to_front(front, |item| first_of_front(&item.key));
    let third = move_to_front(back, |item| first_of_back(&item.key));
    vec![first, front.len() - first, third, back.len() - third]
}

/// Moves the items that pass `test` to the front and counts them. It tests each at least once.
///
/// It works inwards from both ends, a block at a time, and swaps only the items that are on the
/// wrong side. No branch depends on a single item, so few are mispredicted.
#[inline(always)]
pub fn move_to_front<T>(mut items: &mut [T], mut test: impl FnMut(&T) -> bool) -> usize {
    let mut passed = 0;
    // A bit for each item of the first and of the last block that has yet to change sides.
    let (mut wrong_in_first, mut wrong_in_last) = (0, 0);
    while let Some((first, rest)) = items.split_first_chunk_mut::<BLOCK>()
        && let Some(last) = rest.last_chunk_mut::<BLOCK>()
    {
        if wrong_in_first == 0 {
            wrong_in_first = !passing(first, &mut test);
        }
        if wrong_in_last == 0 {
            wrong_in_last = passing(last, &mut test);
        }
        while wrong_in_first != 0 && wrong_in_last != 0 {
            std::mem::swap(
                &mut first[take_lowest_bit(&mut wrong_in_first)],
                &mut last[take_lowest_bit(&mut wrong_in_last)],
            );
        }
        if wrong_in_first == 0 {
            passed += BLOCK;
            items = &mut items[BLOCK..];
        }
        if wrong_in_last == 0 {
            let end = items.len() - BLOCK;
            items = &mut items[..end];
        }
    }
    let mut front = 0;
    for next in 0..items.len() {
        let passes = test(&items[next]);
        items.swap(front, next);
        front += usize::from(passes);
    }
    passed + front
}

/// A bit for each item that passes, the first item's lowest.
#[inline(always)]
fn passing<T>(block: &[T; BLOCK], test: &mut impl FnMut(&T) -> bool) -> u64 {
    let last_first = block.iter().rev();
    last_first.fold(0, |bits, item| 2 * bits + u64::from(test(item)))
}

#[inline(always)]
fn take_lowest_bit(bits: &mut u64) -> usize {
    let lowest = bits.trailing_zeros();
    *bits &= *bits - 1;
    lowest as usize
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::seq::SliceRandom;

    use super::*;

    #[test]
    fn every_item_is_tested_and_ends_on_its_side() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for len in 0..6 * BLOCK {
            for passing in [0, len / 50, len / 2, len - len / 50, len] {
                let mut items: Vec<usize> = (0..len).collect();
                items.shuffle(&mut random);
                let mut tested = vec![false; len];
                let front = move_to_front(&mut items, |item| {
                    tested[*item] = true;
                    *item < passing
                });
                assert_eq!(front, passing);
                assert!(!tested.contains(&false));
                items[..front].sort_unstable();
                items[front..].sort_unstable();
                assert!(items.into_iter().eq(0..len));
            }
        }
    }
}
