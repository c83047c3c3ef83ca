//! Builds the trees whose cuts the values dictate, as those of text and inet do.
//!
//! No cut can be moved to a page boundary there, so chains come in all sizes. Where they would
//! leave their pages half empty, some are divided further, and the pieces fill the gaps.

use super::filling::{Filling, Size};
use super::keys::Keys;
use super::pack::pack_pages;
use super::partition::{Item, Space, Subtree, divided, subtree};
use crate::engine::build_error::BuildError;
use crate::engine::page::Page;
use crate::engine::spgist::page::CAPACITY;

/// Chains are divided to fill the open pages once more than this share of those is free. A lower
/// share adds inner tuples, and so pages to read, for little gain in size.
const MOST_FREE_PERCENT: usize = 15;
/// Shortening a chain's leaves by this many bytes is always worth an inner tuple.
const LARGE_SAVING: usize = CAPACITY / 3;
/// This many are worth it if the chain would otherwise open a page.
const SMALL_SAVING: usize = CAPACITY / 8;

pub trait Radix: Space {
    /// How many bytes a division would take out of the leaves.
    fn saving(&self, items: &[Item<Self::Key>]) -> usize;
}

pub fn build<S: Radix>(space: &S, mut keys: Keys<S::Key>) -> Result<Vec<Page>, BuildError> {
    let mut root = subtree(space, &mut keys.values, 0)?;
    if root.as_inner().is_some() {
        divide_wasteful_chains(space, &mut root, 0, &mut Filling::default())?;
    }
    Ok(pack_pages(space, root, &mut keys.nulls))
}

/// Simulates the placing of the chains, in the order that `pack` places them.
fn divide_wasteful_chains<S: Radix>(
    space: &S,
    tree: &mut Subtree<S::Key>,
    level: u32,
    filling: &mut Filling,
) -> Result<(), BuildError> {
    if let Subtree::Chain { items, bytes, .. } = tree
        && is_wasteful(space, items, *bytes, filling)
    {
        *tree = divided(space, std::mem::take(items), level)?;
    }
    match tree {
        Subtree::Chain { items: [], .. } => {}
        Subtree::Chain { items, bytes, .. } => {
            let size = Size {
                bytes: *bytes,
                tuples: items.len(),
            };
            filling.reserve(size, || 0);
        }
        Subtree::Inner(inner) => {
            for child in &mut inner.children {
                divide_wasteful_chains(space, child, level + 1, filling)?;
            }
        }
    }
    Ok(())
}

fn is_wasteful<S: Radix>(
    space: &S,
    items: &[Item<S::Key>],
    bytes: usize,
    filling: &Filling,
) -> bool {
    if items.len() < 2 {
        return false;
    }
    let saving = space.saving(items);
    if filling.has_room(bytes) {
        return saving > LARGE_SAVING;
    }
    let gaps = filling.free();
    saving > SMALL_SAVING || (gaps >= bytes && 100 * gaps > MOST_FREE_PERCENT * filling.capacity())
}
