//! Divides items into a tree of inner tuples and chains, reordering them in place.

use bytemuck::Zeroable;
use rayon::prelude::*;

use crate::engine::spgist::page::{CAPACITY, cost};
use crate::engine::tid::Tid;
use crate::engine::tuple::{ALL_THE_SAME_NODES, inner_size};

/// Below this many items, handing work to another thread costs more than it saves.
const PARALLEL_FROM: usize = 8192;

#[derive(Clone, Copy, Zeroable)]
pub struct Item<K> {
    pub key: K,
    pub row: [u8; 6],
}

/// An inner tuple's prefix, and how many items go to each node. The items lie in node order.
pub struct Division {
    pub prefix: Vec<u8>,
    pub counts: Vec<usize>,
}

/// The keys of one operator class.
pub trait Space: Sync {
    type Key: Copy + Send + Sync + Zeroable;

    /// The size of a key's leaf tuple.
    fn leaf_size(&self, key: &Self::Key) -> usize;

    /// No key's leaf is larger.
    fn largest_leaf(&self) -> usize;

    fn per_page(&self) -> usize {
        CAPACITY / cost(self.largest_leaf())
    }

    fn bytes(&self, items: &[Item<Self::Key>]) -> usize {
        items
            .iter()
            .map(|item| cost(self.leaf_size(&item.key)))
            .sum()
    }

    fn fit_a_page(&self, items: &[Item<Self::Key>]) -> bool {
        // No leaf is as small as half of the largest.
        items.len() <= self.per_page()
            || (items.len() < 2 * self.per_page() && self.bytes(items) <= CAPACITY)
    }

    /// Writes the value into a leaf's zeroed bytes.
    fn write_value(&self, key: &Self::Key, value: &mut [u8]);

    /// If the class cannot separate the items, all go to one node.
    fn divide(&self, items: &mut [Item<Self::Key>], level: u32) -> Division;
}

pub enum Subtree<'a, K> {
    Chain {
        items: &'a [Item<K>],
        bytes: usize,
        at: Tid,
    },
    Inner(Box<Branching<'a, K>>),
}

pub struct Branching<'a, K> {
    pub prefix: Vec<u8>,
    pub all_the_same: bool,
    pub children: Vec<Subtree<'a, K>>,
    /// Whether this tuple goes on its parent's page.
    pub joins_parent: bool,
    pub at: Tid,
}

pub fn subtree<'a, S: Space>(
    space: &S,
    items: &'a mut [Item<S::Key>],
    level: u32,
) -> Subtree<'a, S::Key> {
    if space.fit_a_page(items) {
        return chain(space, items);
    }
    let Division { prefix, counts } = space.divide(items, level);
    if counts.contains(&items.len()) {
        return spread(space, items, prefix);
    }
    branch(prefix, false, children(space, items, &counts, level))
}

/// The subtrees under a tuple at `level`, whose nodes have `counts` of the items.
pub fn children<'a, S: Space>(
    space: &S,
    mut items: &'a mut [Item<S::Key>],
    counts: &[usize],
    level: u32,
) -> Vec<Subtree<'a, S::Key>> {
    let parallel = items.len() >= PARALLEL_FROM && rayon::current_num_threads() > 1;
    let parts = counts.iter().map(|count| {
        items
            .split_off_mut(..*count)
            .expect("the counts sum to the items")
    });
    let child = |part| subtree(space, part, level + 1);
    if parallel {
        parts
            .collect::<Vec<_>>()
            .into_par_iter()
            .map(child)
            .collect()
    } else {
        parts.map(child).collect()
    }
}

fn chain<'a, S: Space>(space: &S, items: &'a [Item<S::Key>]) -> Subtree<'a, S::Key> {
    Subtree::Chain {
        items,
        bytes: space.bytes(items),
        at: Tid::INVALID,
    }
}

/// Full pages of inseparable items, under allTheSame tuples. A search reads all of them anyway.
pub fn spread<'a, S: Space>(
    space: &S,
    items: &'a [Item<S::Key>],
    prefix: Vec<u8>,
) -> Subtree<'a, S::Key> {
    if space.fit_a_page(items) {
        return chain(space, items);
    }
    let per_page = space.per_page();
    let per_node = items.len().div_ceil(per_page).div_ceil(ALL_THE_SAME_NODES) * per_page;
    let parts = items
        .chunks(per_node)
        .chain(std::iter::repeat(&[][..]))
        .take(ALL_THE_SAME_NODES);
    let children = parts
        .map(|part| spread(space, part, prefix.clone()))
        .collect();
    branch(prefix, true, children)
}

pub fn branch<K>(prefix: Vec<u8>, all_the_same: bool, children: Vec<Subtree<K>>) -> Subtree<K> {
    Subtree::Inner(Box::new(Branching {
        prefix,
        all_the_same,
        children,
        joins_parent: false,
        at: Tid::INVALID,
    }))
}

impl<K> Branching<'_, K> {
    /// What the tuple takes from a page.
    pub fn cost(&self) -> usize {
        cost(inner_size(self.prefix.len(), self.children.len(), false))
    }
}

impl<'a, K> Subtree<'a, K> {
    pub fn as_inner(&mut self) -> Option<&mut Branching<'a, K>> {
        match self {
            Subtree::Inner(inner) => Some(inner),
            Subtree::Chain { .. } => None,
        }
    }

    pub fn address(&self) -> Tid {
        match self {
            Subtree::Chain { at, .. } => *at,
            Subtree::Inner(inner) => inner.at,
        }
    }
}
