//! Divides items into a tree of inner tuples and chains, reordering them in place.

use bytemuck::Zeroable;
use rayon::prelude::*;

use crate::engine::build_error::BuildError;
use crate::engine::calls::count_call;
use crate::engine::datum::Header;
use crate::engine::opclass::text::ENDS_HERE;
use crate::engine::spgist::page::{CAPACITY, cost};
use crate::engine::tid::Tid;
use crate::engine::tuple::{ALL_THE_SAME_NODES, LEAF_HEADER, Label, inner_size};

/// Below this many items, handing work to another thread costs more than it saves.
const PARALLEL_FROM: usize = 8192;
/// Every walk of the tree recurses, and this many levels fit in a thread's stack.
const MOST_LEVELS: u32 = 2048;
/// A level that shares out its work takes far more of the stack.
const MOST_PARALLEL_LEVELS: u32 = 48;
const LONGEST_CHAIN: usize = CAPACITY / cost(LEAF_HEADER);

#[derive(Clone, Copy, Zeroable)]
pub struct Item<K> {
    pub key: K,
    pub row: [u8; 6],
}

/// What an inner tuple says of the items below it.
#[derive(Clone, Default)]
pub struct Heading {
    pub prefix: Vec<u8>,
    /// One for each node, or none if the class has no labels.
    pub labels: Vec<Label>,
}

/// An inner tuple, and how many items go to each node. The items lie in node order.
pub struct Division {
    pub heading: Heading,
    pub counts: Vec<usize>,
}

impl Division {
    pub fn unlabelled(prefix: Vec<u8>, counts: Vec<usize>) -> Division {
        let labels = Vec::new();
        Division {
            heading: Heading { prefix, labels },
            counts,
        }
    }

    /// Whether dividing the items again would achieve nothing. A label that is a byte shortens them.
    fn is_dead_end(&self) -> bool {
        self.counts.iter().filter(|count| **count > 0).count() == 1
            && self.heading.labels.iter().all(|label| *label == ENDS_HERE)
    }
}

/// The keys of one operator class.
pub trait Space: Sync {
    type Key: Copy + Send + Sync + Zeroable;

    /// The size of a key's leaf tuple.
    fn leaf_size(&self, key: &Self::Key) -> usize;

    /// Writes the value into a leaf's zeroed bytes.
    fn write_value(&self, key: &Self::Key, value: &mut [u8]);

    /// If the class cannot separate the items, all go to one node. A class with labels also takes
    /// from each key what the tuple spells.
    fn divide(&self, items: &mut [Item<Self::Key>], level: u32) -> Division;
}

/// Writes a value of variable length into a leaf.
#[inline(always)]
pub fn write_packed(body: &[u8], mut value: &mut [u8]) {
    Header::Packed.write(body, |bytes| {
        value
            .split_off_mut(..bytes.len())
            .expect("the leaf was sized for it")
            .copy_from_slice(bytes);
    });
}

pub enum Subtree<'a, K> {
    Chain {
        items: &'a mut [Item<K>],
        bytes: usize,
        at: Tid,
    },
    Inner(Box<Branching<'a, K>>),
}

pub struct Branching<'a, K> {
    pub heading: Heading,
    pub all_the_same: bool,
    pub children: Vec<Subtree<'a, K>>,
    /// Whether this tuple goes on its parent's page.
    pub joins_parent: bool,
    pub at: Tid,
}

/// How many leaves of this size fill a page.
pub const fn per_page(leaf_size: usize) -> usize {
    CAPACITY / cost(leaf_size)
}

/// What the items take from a page, if one page holds them.
pub fn chain_bytes<S: Space>(space: &S, items: &[Item<S::Key>]) -> Option<usize> {
    if items.len() > LONGEST_CHAIN {
        return None;
    }
    let costs = items.iter().map(|item| cost(space.leaf_size(&item.key)));
    Some(costs.sum()).filter(|bytes| *bytes <= CAPACITY)
}

pub fn subtree<'a, S: Space>(
    space: &S,
    items: &'a mut [Item<S::Key>],
    level: u32,
) -> Result<Subtree<'a, S::Key>, BuildError> {
    match chain_bytes(space, items) {
        Some(bytes) => Ok(chain(items, bytes)),
        None => divided(space, items, level),
    }
}

/// The items under an inner tuple, even if they would fit in a page.
pub fn divided<'a, S: Space>(
    space: &S,
    items: &'a mut [Item<S::Key>],
    level: u32,
) -> Result<Subtree<'a, S::Key>, BuildError> {
    if level >= MOST_LEVELS {
        return Err(BuildError::TooDeep(MOST_LEVELS));
    }
    let bytes = chain_bytes(space, items);
    let division = space.divide(items, level);
    // Equal texts that the tuple has shortened to fit in a page need only one node.
    if division.is_dead_end() && chain_bytes(space, items) == bytes {
        return Ok(all_the_same(space, items, division.heading));
    }
    let children = children(space, items, &division.counts, level)?;
    Ok(branch(division.heading, false, children))
}

/// The subtrees under a tuple at `level`, whose nodes have `counts` of the items.
pub fn children<'a, S: Space>(
    space: &S,
    items: &'a mut [Item<S::Key>],
    counts: &[usize],
    level: u32,
) -> Result<Vec<Subtree<'a, S::Key>>, BuildError> {
    if items.len() >= PARALLEL_FROM
        && level < MOST_PARALLEL_LEVELS
        && rayon::current_num_threads() > 1
    {
        return children_in_parallel(space, parts(items, counts).collect(), level);
    }
    let mut children = Vec::with_capacity(counts.len());
    for part in parts(items, counts) {
        children.push(subtree(space, part, level + 1)?);
    }
    Ok(children)
}

#[inline(never)]
fn children_in_parallel<'a, S: Space>(
    space: &S,
    parts: Vec<&'a mut [Item<S::Key>]>,
    level: u32,
) -> Result<Vec<Subtree<'a, S::Key>>, BuildError> {
    count_call();
    let child = |part| subtree(space, part, level + 1);
    parts.into_par_iter().map(child).collect()
}

fn parts<'a, T>(mut items: &'a mut [T], counts: &[usize]) -> impl Iterator<Item = &'a mut [T]> {
    counts.iter().map(move |count| {
        items
            .split_off_mut(..*count)
            .expect("the counts sum to the items")
    })
}

pub fn chain<K>(items: &mut [Item<K>], bytes: usize) -> Subtree<'_, K> {
    Subtree::Chain {
        items,
        bytes,
        at: Tid::INVALID,
    }
}

/// Full pages of inseparable items, under allTheSame tuples. A search reads all of them anyway.
pub fn spread<'a, S: Space>(
    space: &S,
    items: &'a mut [Item<S::Key>],
    heading: Heading,
) -> Subtree<'a, S::Key> {
    match chain_bytes(space, items) {
        Some(bytes) => chain(items, bytes),
        None => all_the_same(space, items, heading),
    }
}

/// Items that would fit in one page are halved.
#[inline(never)]
fn all_the_same<'a, S: Space>(
    space: &S,
    items: &'a mut [Item<S::Key>],
    mut heading: Heading,
) -> Subtree<'a, S::Key> {
    count_call();
    let sizes = items.iter().map(|item| space.leaf_size(&item.key));
    let per_page = per_page(sizes.fold(LEAF_HEADER, usize::max));
    let per_node = match items.len().div_ceil(per_page) {
        1 => items.len().div_ceil(2),
        pages => pages.div_ceil(ALL_THE_SAME_NODES) * per_page,
    };
    let mut below = heading.clone();
    if let Some(&label) = heading.labels.first() {
        heading.labels = vec![label; ALL_THE_SAME_NODES];
        // Beside labels, a prefix is a piece of the value, which a path spells only once.
        below.prefix.clear();
    }
    let mut children: Vec<_> = items
        .chunks_mut(per_node)
        .map(|part| spread(space, part, below.clone()))
        .collect();
    children.resize_with(ALL_THE_SAME_NODES, || chain(&mut [], 0));
    branch(heading, true, children)
}

pub fn branch<K>(heading: Heading, all_the_same: bool, children: Vec<Subtree<K>>) -> Subtree<K> {
    Subtree::Inner(Box::new(Branching {
        heading,
        all_the_same,
        children,
        joins_parent: false,
        at: Tid::INVALID,
    }))
}

impl<K> Branching<'_, K> {
    pub fn is_labelled(&self) -> bool {
        !self.heading.labels.is_empty()
    }

    /// What the tuple takes from a page.
    pub fn cost(&self) -> usize {
        let prefix = self.heading.prefix.len();
        cost(inner_size(prefix, self.children.len(), self.is_labelled()))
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
