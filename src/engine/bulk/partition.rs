//! Divides items into a tree of inner tuples and chains, reordering them in place.

use bytemuck::Zeroable;
use rayon::prelude::*;

use crate::engine::spgist::page::{CAPACITY, cost};
use crate::engine::spgist::tuple::{ALL_THE_SAME_NODES, inner_size};
use crate::engine::tid::Tid;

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

    /// Whether searches run along neighbouring chains. Then chains are short and packed strictly in
    /// order; otherwise they are long, for fewer inner tuples, and go where they fit best.
    const PACKS_IN_ORDER: bool = false;

    /// The size of a key's leaf tuple.
    fn leaf_size(&self, key: &Self::Key) -> usize;

    /// No key's leaf is larger.
    fn largest_leaf(&self) -> usize;

    /// Writes the value into a leaf's zeroed bytes.
    fn write_value(&self, key: &Self::Key, value: &mut [u8]);

    /// If the class cannot separate the items, all go to one node.
    fn divide(&self, items: &mut [Item<Self::Key>], level: u32) -> Division;
}

pub enum Subtree<'a, K> {
    Chain { items: &'a [Item<K>], bytes: usize, at: Tid },
    Inner(Box<Branching<'a, K>>),
}

pub struct Branching<'a, K> {
    pub prefix: Vec<u8>,
    pub all_the_same: bool,
    pub children: Vec<Subtree<'a, K>>,
    /// Whether this tuple goes on its parent's page.
    pub joins_parent: bool,
    /// What this tuple and the descendants that join it take from a page.
    pub bytes: usize,
    /// Inner pages on the longest way down from here.
    pub height: u32,
    pub at: Tid,
}

pub fn subtree<'a, S: Space>(space: &S, items: &'a mut [Item<S::Key>], level: u32, depth: u32) -> Subtree<'a, S::Key> {
    // A chain is divided further if pages of its like would be poorly filled. Just under the root
    // it is not, since that would cost every search another page.
    let bytes = items.len() * cost(space.largest_leaf());
    let most_wasted = if S::PACKS_IN_ORDER { bytes } else { CAPACITY.checked_rem(bytes).unwrap_or(0) };
    if bytes <= CAPACITY && (most_wasted <= CAPACITY / 4 || depth <= 1) {
        return chain(space, items);
    }
    let Division { prefix, counts } = space.divide(items, level);
    // A root keeps its ordinary nodes: for ranges only it has the node for later empty ones.
    let all_the_same = counts.contains(&items.len()) && (depth > 0 || prefix.is_empty());
    if all_the_same {
        return spread(space, items, prefix);
    }
    let parallel = items.len() >= PARALLEL_FROM && rayon::current_num_threads() > 1;
    let mut rest = items;
    let parts = counts.iter().map(|count| rest.split_off_mut(..*count).expect("the counts sum to the items"));
    let child = |part| subtree(space, part, level + 1, depth + 1);
    let children = if parallel {
        parts.collect::<Vec<_>>().into_par_iter().map(child).collect()
    } else {
        parts.map(child).collect()
    };
    branch(prefix, false, children)
}

fn chain<'a, S: Space>(space: &S, items: &'a [Item<S::Key>]) -> Subtree<'a, S::Key> {
    Subtree::Chain { items, bytes: items.iter().map(|item| cost(space.leaf_size(&item.key))).sum(), at: Tid::INVALID }
}

/// Full pages of inseparable items, under allTheSame tuples. A search reads all of them anyway.
pub fn spread<'a, S: Space>(space: &S, items: &'a [Item<S::Key>], prefix: Vec<u8>) -> Subtree<'a, S::Key> {
    let per_page = CAPACITY / cost(space.largest_leaf());
    if items.len() <= per_page {
        return chain(space, items);
    }
    let per_node = items.len().div_ceil(per_page).div_ceil(ALL_THE_SAME_NODES) * per_page;
    let parts = items.chunks(per_node).chain(std::iter::repeat(&[][..])).take(ALL_THE_SAME_NODES);
    let children = parts.map(|part| spread(space, part, prefix.clone())).collect();
    branch(prefix, true, children)
}

/// Makes an inner tuple, sharing its page with its tallest children if they all fit. Done from the
/// leaves up, that gives the fewest pages on the longest path.
pub fn branch<K>(prefix: Vec<u8>, all_the_same: bool, mut children: Vec<Subtree<K>>) -> Subtree<K> {
    let mut bytes = cost(inner_size(prefix.len(), children.len(), false));
    let mut below: Vec<&mut Branching<K>> = children.iter_mut().filter_map(Subtree::as_inner).collect();
    let mut height = below.iter().map(|child| child.height).max().unwrap_or(1);
    below.retain(|child| child.height == height);
    let tallest_bytes: usize = below.iter().map(|child| child.bytes).sum();
    if bytes + tallest_bytes <= CAPACITY {
        bytes += tallest_bytes;
        below.into_iter().for_each(|child| child.joins_parent = true);
    } else {
        height += 1;
    }
    Subtree::Inner(Box::new(Branching {
        prefix,
        all_the_same,
        children,
        joins_parent: false,
        bytes,
        height,
        at: Tid::INVALID,
    }))
}

/// Moves groups of descendants up onto a tuple's page while they fit, which shortens the average path.
pub fn fill_page<K>(top: &mut Branching<K>) {
    fn absorb<K>(inner: &mut Branching<K>, bytes: &mut usize) {
        for child in inner.children.iter_mut().filter_map(Subtree::as_inner) {
            if !child.joins_parent && *bytes + child.bytes <= CAPACITY {
                (child.joins_parent, *bytes) = (true, *bytes + child.bytes);
            }
            if child.joins_parent {
                absorb(child, bytes);
            }
        }
    }
    let mut bytes = top.bytes;
    absorb(top, &mut bytes);
    top.bytes = bytes;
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

/// Moves the items that pass `test` to the front and counts them. It has no branch to mispredict.
#[inline(always)]
pub fn move_to_front<T: Copy>(items: &mut [T], test: impl Fn(&T) -> bool) -> usize {
    let mut front = 0;
    for next in 0..items.len() {
        let passes = test(&items[next]);
        items.swap(front, next);
        front += usize::from(passes);
    }
    front
}
