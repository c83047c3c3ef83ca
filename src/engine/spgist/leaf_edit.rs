//! Placing a leaf without a split.

use super::cache::Wanted;
use super::page::{CAPACITY, cost, is_fixed, spg_page_add_new_item, spg_page_index_multi_delete};
use super::state::{Cursor, Store};
use crate::engine::calls::count_call;
use crate::engine::counter::{Counter, count};
use crate::engine::page::Page;
use crate::engine::tid::{Offset, Tid};
use crate::engine::tuple::{Leaf, chain};

const LONGEST_MOVED_CHAIN: usize = 63;

/// Adds a leaf to the current page, which has room.
#[inline(never)]
pub(super) fn add_leaf_tuple(store: &mut Store, cursor: Cursor, leaf: &mut [u8]) {
    count_call();
    let Tid {
        block,
        offset: head,
    } = cursor.current;
    let page = &mut store.buffers[block];
    if head == 0 || is_fixed(block) {
        let offset = spg_page_add_new_item(page, leaf);
        store.link(cursor.parent, Tid::new(block, offset));
    } else {
        // Going second in the chain leaves the parent untouched.
        let offset = prepend(page, leaf, Leaf(page.item(head)).next());
        Leaf::set_next(page.item_mut(head), offset);
    }
}

/// Adds a leaf that continues at `next`.
pub(super) fn prepend(page: &mut Page, leaf: &[u8], next: Offset) -> Offset {
    let offset = spg_page_add_new_item(page, leaf);
    Leaf::set_next(page.item_mut(offset), next);
    offset
}

/// Moves a short chain and the new leaf to another page. False if the chain is better split.
#[inline(never)]
pub(super) fn move_leafs(store: &mut Store, cursor: Cursor, leaf: &[u8]) -> bool {
    count_call();
    let Tid {
        block,
        offset: head,
    } = cursor.current;
    if is_fixed(block) {
        return false;
    }
    let page = &store.buffers[block];
    let mut offsets: Vec<Offset> = chain(page, head).collect();
    let size: usize = offsets
        .iter()
        .map(|offset| cost(page.item(*offset).len()))
        .sum();
    let need = size + cost(leaf.len());
    if offsets.len() > LONGEST_MOVED_CHAIN || size >= CAPACITY / 2 || need > CAPACITY {
        return false;
    }
    count(Counter::MoveLeafs);
    let old = *page;
    let target = store.page_for(cursor.tree, Wanted::Leaf, need);
    let moved = offsets.iter().map(|offset| old.item(*offset)).chain([leaf]);
    let new_head = moved.fold(0, |next, tuple| {
        prepend(&mut store.buffers[target], tuple, next)
    });
    spg_page_index_multi_delete(&mut store.buffers[block], &mut offsets);
    store.link(cursor.parent, Tid::new(target, new_head));
    store.note(cursor.tree, target);
    true
}
