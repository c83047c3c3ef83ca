//! Gives every tuple of a partitioned tree its page, and writes the pages.

use rayon::prelude::*;

use super::arena;
use super::filling::{Filling, Size};
use super::group::group_by_page;
use super::partition::{Branching, Division, Heading, Item, Space, Subtree, spread};
use crate::engine::calls::count_call;
use crate::engine::page::Page;
use crate::engine::spgist::empty_index;
use crate::engine::spgist::page::{PageRole, Tree};
use crate::engine::tid::{Block, Offset, Tid};
use crate::engine::tuple::{LEAF_HEADER, Leaf, Node, spg_form_inner_tuple};

const FIRST_FREE_BLOCK: Block = 3;

/// The keys of the nulls tree.
struct Nulls;

impl Space for Nulls {
    type Key = ();

    fn leaf_size(&self, _: &()) -> usize {
        LEAF_HEADER
    }

    fn write_value(&self, _: &(), _: &mut [u8]) {}

    fn divide(&self, items: &mut [Item<()>], _: u32) -> Division {
        Division::unlabelled(Vec::new(), vec![items.len()])
    }
}

#[inline(never)]
pub fn pack_pages<S: Space>(
    space: &S,
    mut values: Subtree<S::Key>,
    nulls: &mut [Item<()>],
) -> Vec<Page> {
    count_call();
    let mut nulls = spread(&Nulls, nulls, Heading::default());
    let mut blocks = Blocks::default();
    place_inner_tuples(&mut values, Tree::Values, &mut blocks);
    place_inner_tuples(&mut nulls, Tree::Nulls, &mut blocks);
    place_chains(&mut values, Tree::Values, &mut blocks);
    place_chains(&mut nulls, Tree::Nulls, &mut blocks);

    let mut pages: Vec<Page> = arena::zeroed(blocks.end as usize);
    write_tree(space, &values, Tree::Values, &mut pages);
    write_tree(&Nulls, &nulls, Tree::Nulls, &mut pages);
    for (page, empty) in pages.iter_mut().zip(empty_index()) {
        if !page.has_spgist_id() {
            *page = empty;
        }
    }
    // Where the three parities need unequal numbers of pages, leaves may not fill every gap.
    for page in &mut pages {
        if !page.has_spgist_id() {
            page.format_spgist(PageRole::Inner(Tree::Values));
        }
    }
    pages
}

/// Hands out block numbers: inner pages by parity, and then leaves in the gaps.
struct Blocks {
    /// The next unused block of each parity.
    next: [Block; 3],
    end: Block,
}

impl Default for Blocks {
    fn default() -> Blocks {
        Blocks {
            next: [0, 1, 2].map(|parity| FIRST_FREE_BLOCK + parity),
            end: FIRST_FREE_BLOCK,
        }
    }
}

impl Blocks {
    fn take(&mut self, parity: Option<usize>) -> Block {
        let parity =
            parity.unwrap_or_else(|| (0..3).min_by_key(|parity| self.next[*parity]).unwrap_or(0));
        let block = self.next[parity];
        self.next[parity] += 3;
        self.end = self.end.max(block + 1);
        block
    }
}

fn place_inner_tuples<K>(root: &mut Subtree<K>, tree: Tree, blocks: &mut Blocks) {
    let Subtree::Inner(root) = root else { return };
    // A root page holds one tuple alone.
    for child in root.children.iter_mut().filter_map(Subtree::as_inner) {
        group_by_page(child);
    }
    place_group(
        root,
        &mut Tid::new(tree.root(), 1),
        &mut Default::default(),
        blocks,
    );
}

/// Places a tuple at `next`, the descendants that join it after it, and the others on the next
/// parity.
fn place_group<K>(
    inner: &mut Branching<K>,
    next: &mut Tid,
    filling: &mut [Filling; 3],
    blocks: &mut Blocks,
) {
    inner.at = *next;
    next.offset += 1;
    let parity = (next.block as usize + 1) % 3;
    for child in &mut inner.children {
        match child {
            Subtree::Inner(child) if child.joins_parent => {
                place_group(child, next, filling, blocks)
            }
            Subtree::Inner(child) => {
                let mut first =
                    filling[parity].reserve(group_size(child), || blocks.take(Some(parity)));
                place_group(child, &mut first, filling, blocks);
            }
            Subtree::Chain { .. } => {}
        }
    }
}

fn group_size<K>(inner: &Branching<K>) -> Size {
    let mut size = Size {
        bytes: inner.cost(),
        tuples: 1,
    };
    for child in &inner.children {
        if let Subtree::Inner(child) = child
            && child.joins_parent
        {
            let joined = group_size(child);
            size.bytes += joined.bytes;
            size.tuples += joined.tuples;
        }
    }
    size
}

fn place_chains<K>(root: &mut Subtree<K>, tree: Tree, blocks: &mut Blocks) {
    fn place<K>(subtree: &mut Subtree<K>, filling: &mut Filling, blocks: &mut Blocks) {
        match subtree {
            Subtree::Chain { items: [], .. } => {}
            Subtree::Chain { items, bytes, at } => {
                let size = Size {
                    bytes: *bytes,
                    tuples: items.len(),
                };
                *at = filling.reserve(size, || blocks.take(None));
            }
            Subtree::Inner(inner) => {
                for child in &mut inner.children {
                    place(child, filling, blocks);
                }
            }
        }
    }
    match root {
        Subtree::Chain { at, .. } => *at = Tid::new(tree.root(), 1),
        _ => place(root, &mut Filling::default(), blocks),
    }
}

#[inline(never)]
fn write_tree<S: Space>(space: &S, root: &Subtree<S::Key>, tree: Tree, pages: &mut [Page]) {
    count_call();
    fn gather<'t, 'a, K>(subtree: &'t Subtree<'a, K>, by_block: &mut [Vec<&'t Subtree<'a, K>>]) {
        if subtree.address().is_valid() {
            by_block[subtree.address().block as usize].push(subtree);
        }
        if let Subtree::Inner(inner) = subtree {
            for child in &inner.children {
                gather(child, by_block);
            }
        }
    }
    let mut by_block = vec![Vec::new(); pages.len()];
    gather(root, &mut by_block);
    pages
        .par_iter_mut()
        .zip(by_block)
        .with_min_len(64)
        .for_each(|(page, mut tuples)| {
            tuples.sort_unstable_by_key(|tuple| tuple.address().offset);
            write_page(space, &tuples, tree, page);
        });
}

#[inline(never)]
fn write_page<S: Space>(space: &S, tuples: &[&Subtree<S::Key>], tree: Tree, page: &mut Page) {
    count_call();
    match tuples.first() {
        None => return,
        Some(Subtree::Chain { .. }) => page.format_spgist(PageRole::Leaf(tree)),
        Some(Subtree::Inner(_)) => page.format_spgist(PageRole::Inner(tree)),
    }
    for tuple in tuples {
        match tuple {
            Subtree::Chain { items, at, .. } => {
                // Leaves on a root are not chained.
                let last = if at.block == tree.root() {
                    0
                } else {
                    at.offset + items.len() as Offset - 1
                };
                for (item, offset) in items.iter().zip(at.offset..) {
                    let leaf = page.append(space.leaf_size(&item.key));
                    Leaf::write_header(
                        leaf,
                        if offset < last { offset + 1 } else { 0 },
                        Tid::from_bytes(item.row),
                    );
                    space.write_value(&item.key, Leaf::value_bytes(leaf));
                }
            }
            Subtree::Inner(inner) => {
                let Heading { prefix, labels } = &inner.heading;
                let nodes: Vec<Node> = inner
                    .children
                    .iter()
                    .enumerate()
                    .map(|(node, child)| Node {
                        downlink: child.address(),
                        label: labels.get(node).copied(),
                    })
                    .collect();
                let bytes = spg_form_inner_tuple(prefix, &nodes, inner.all_the_same);
                page.append(bytes.len()).copy_from_slice(&bytes);
            }
        }
    }
}
