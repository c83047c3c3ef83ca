//! Splitting a chain that has outgrown its page into an inner tuple and several chains.

use super::cache::Wanted;
use super::leaf_edit::prepend;
use super::page::{
    CAPACITY, PageRole, Tree, cost, is_fixed, spg_page_add_new_item, spg_page_index_multi_delete,
};
use super::state::{Cursor, Store};
use crate::engine::build_error::BuildError;
use crate::engine::calls::count_call;
use crate::engine::counter::{Counter, count};
use crate::engine::datum::Datum;
use crate::engine::memory::MemoryContext;
use crate::engine::opclass::{OpClass, Split};
use crate::engine::page::Page;
use crate::engine::tid::{Block, Offset, Tid};
use crate::engine::tuple::{
    ALL_THE_SAME_NODES, Leaf, Node, PLACEHOLDER, chain, inner_size, spg_form_inner_tuple,
    spg_form_leaf_tuple,
};
use crate::engine::value::ValueType;

pub(super) struct NewLeaf<'a> {
    pub tuple: &'a [u8],
    pub value_type: ValueType,
    pub level: u32,
}

pub(super) struct SplitResult {
    pub inner: Tid,
    /// If not, the row goes on down from the new inner tuple.
    pub placed_new_leaf: bool,
}

/// A leaf as it will be written, and the node it goes under.
struct Assigned<'c> {
    tuple: &'c [u8],
    node: usize,
}

fn total_cost(leaves: &[Assigned]) -> usize {
    leaves.iter().map(|leaf| cost(leaf.tuple.len())).sum()
}

#[inline(never)]
pub(super) fn do_pick_split(
    store: &mut Store,
    cursor: Cursor,
    class: &OpClass,
    context: &MemoryContext,
    new: NewLeaf,
) -> Result<SplitResult, BuildError> {
    count_call();
    count(Counter::Picksplits);
    let (tree, block) = (cursor.tree, cursor.current.block);
    let is_root = is_fixed(block);
    let old = store.buffers[block];
    let mut offsets: Vec<Offset> = if is_root {
        old.offsets().collect()
    } else {
        chain(&old, cursor.current.offset).collect()
    };
    let inputs: Vec<Leaf> = offsets
        .iter()
        .map(|offset| old.item(*offset))
        .chain([new.tuple])
        .map(Leaf)
        .collect();

    let values: Vec<Datum> = inputs.iter().map(|leaf| leaf.value()).collect();
    let mut split = match tree {
        Tree::Values => (class.picksplit)(&values, new.level)?,
        Tree::Nulls => Split::unlabelled(Vec::new(), 1, vec![0; inputs.len()]),
    };
    let mut leaves: Vec<Assigned> = (0..inputs.len())
        .map(|i| {
            let value = split
                .rests
                .as_ref()
                .map_or(values[i], |rests| Datum(&rests[i]));
            let value = (tree == Tree::Values).then_some(value);
            Assigned {
                tuple: spg_form_leaf_tuple(context, new.value_type, value, inputs[i].heap_tid()),
                node: split.node_of[i],
            }
        })
        .collect();
    let all_the_same = check_all_the_same(&mut split, &mut leaves);

    let inner_cost = cost(inner_size(
        split.prefix.len(),
        split.labels.len(),
        split.labels[0].is_some(),
    ));
    let inner_block = match cursor.parent.map(|parent| parent.tuple.block) {
        None => block,
        Some(parent) if !is_fixed(parent) && store.buffers[parent].room() >= inner_cost => parent,
        Some(parent) => store.page_for(tree, Wanted::below(parent), inner_cost),
    };

    let freed: usize = offsets
        .iter()
        .map(|offset| old.item(*offset).len() - PLACEHOLDER.len())
        .sum();
    let available = if is_root { 0 } else { old.free() + freed };
    let mut homes = vec![block; split.labels.len()];
    let mut overflow = None;
    let total = total_cost(&leaves);
    if total > available && inputs.len() == 1 && total > CAPACITY {
        leaves.clear();
    } else if total > available {
        let other = store.page_for(tree, Wanted::Leaf, total.min(CAPACITY));
        if distribute(&leaves, available, block, other, &mut homes) > store.buffers[other].free() {
            leaves.truncate(inputs.len() - 1);
            distribute(&leaves, available, block, other, &mut homes);
        }
        overflow = Some(other);
    }

    if is_root {
        store.buffers[block] = Page::spgist(PageRole::Inner(tree));
    } else if offsets.len() + old.placeholders() == usize::from(old.max_offset()) {
        store.buffers[block] = Page::spgist(PageRole::Leaf(tree));
    } else {
        spg_page_index_multi_delete(&mut store.buffers[block], &mut offsets);
    }
    let nodes = write_chains(store, &split, &leaves, &homes);
    let tuple = spg_form_inner_tuple(&split.prefix, &nodes, all_the_same);
    let inner = Tid::new(
        inner_block,
        spg_page_add_new_item(&mut store.buffers[inner_block], &tuple),
    );
    store.link(cursor.parent, inner);
    if let Some(other) = overflow {
        store.note(tree, other);
    }
    store.note(tree, block);
    Ok(SplitResult {
        inner,
        placed_new_leaf: leaves.len() == inputs.len(),
    })
}

/// Writes each leaf to its node's page, and gives the nodes that lead to the chains.
#[inline(always)]
fn write_chains(
    store: &mut Store,
    split: &Split,
    leaves: &[Assigned],
    homes: &[Block],
) -> Vec<Node> {
    let mut nodes: Vec<Node> = split.labels.iter().copied().map(Node::childless).collect();
    for leaf in leaves {
        let home = homes[leaf.node];
        let downlink = &mut nodes[leaf.node].downlink;
        let head = prepend(&mut store.buffers[home], leaf.tuple, downlink.offset);
        *downlink = Tid::new(home, head);
    }
    nodes
}

/// Deals the leaves out over equal nodes if the operator class could not separate them.
fn check_all_the_same(split: &mut Split, leaves: &mut Vec<Assigned>) -> bool {
    // When not all fit a page, splitting off the new leaf alone would be no progress.
    let tested = if total_cost(leaves) > CAPACITY {
        leaves.len() - 1
    } else {
        leaves.len()
    };
    let node = leaves[0].node;
    if leaves.len() == 1 || leaves[..tested].iter().any(|leaf| leaf.node != node) {
        return false;
    }
    leaves.pop_if(|new| new.node != node);
    split.labels = vec![split.labels[node]; ALL_THE_SAME_NODES];
    for (i, leaf) in leaves.iter_mut().enumerate() {
        leaf.node = i % ALL_THE_SAME_NODES;
    }
    true
}

/// Keeps each node's chain `here` while it fits, and returns the bytes that go to the `other` page.
fn distribute(
    leaves: &[Assigned],
    mut available: usize,
    here: Block,
    other: Block,
    homes: &mut [Block],
) -> usize {
    let mut sizes = vec![0; homes.len()];
    for leaf in leaves {
        sizes[leaf.node] += cost(leaf.tuple.len());
    }
    let mut sent = 0;
    for (home, size) in homes.iter_mut().zip(sizes) {
        if size <= available {
            *home = here;
            available -= size;
        } else {
            *home = other;
            sent += size;
        }
    }
    sent
}
