//! The two changes that choose can ask of an inner tuple.

use super::cache::Wanted;
use super::page::{cost, is_fixed, spg_page_add_new_item, spg_page_index_multi_delete};
use super::state::{Cursor, Parent, Store};
use crate::engine::calls::count_call;
use crate::engine::counter::{Counter, count};
use crate::engine::opclass::{ChooseOut, OpClass};
use crate::engine::tid::Tid;
use crate::engine::tuple::{Inner, Node, NodeRef, spg_form_inner_tuple};

/// Gives the current tuple one more node, and returns where the tuple now is.
#[inline(never)]
pub(super) fn spg_add_node_action(store: &mut Store, cursor: Cursor, out: &ChooseOut) -> Tid {
    count_call();
    count(Counter::AddNodes);
    let Tid { block, offset } = cursor.current;
    let page = &mut store.buffers[block];
    let old = Inner(page.item(offset));
    let mut nodes: Vec<Node> = old.nodes().map(NodeRef::to_node).collect();
    nodes.insert(out.node.into(), Node::childless(Some(out.label)));
    let grown = spg_form_inner_tuple(old.prefix().map_or(&[], |prefix| prefix.0), &nodes, false);
    if page.free() >= grown.len() - old.0.len() {
        page.replace_item(offset, &grown);
        return cursor.current;
    }
    let target = store.page_for(cursor.tree, Wanted::beside(block), cost(grown.len()));
    let moved = Tid::new(
        target,
        spg_page_add_new_item(&mut store.buffers[target], &grown),
    );
    store.link(cursor.parent, moved);
    spg_page_index_multi_delete(&mut store.buffers[block], &mut [offset]);
    if !cursor.parent_is_on(block) {
        store.note(cursor.tree, block);
    }
    moved
}

/// Replaces the current tuple with a more general one, above a tuple that keeps the old nodes.
#[inline(never)]
pub(super) fn spg_split_node_action(
    store: &mut Store,
    cursor: Cursor,
    class: &OpClass,
    out: &ChooseOut,
) {
    count_call();
    count(Counter::SplitTuples);
    let Tid { block, offset } = cursor.current;
    let page = &store.buffers[block];
    let old = Inner(page.item(offset));
    let old_nodes: Vec<Node> = old.nodes().map(NodeRef::to_node).collect();
    let lower = spg_form_inner_tuple(
        out.lower_prefix.unwrap_or(&[]),
        &old_nodes,
        old.all_the_same(),
    );
    let upper_nodes =
        vec![Node::childless(class.labelled.then_some(out.label)); out.node_count.into()];
    let upper = spg_form_inner_tuple(out.value.unwrap_or(&[]), &upper_nodes, false);

    let both_fit = !is_fixed(block) && page.room() + old.0.len() >= upper.len() + cost(lower.len());
    let target = if both_fit {
        block
    } else {
        store.page_for(cursor.tree, Wanted::below(block), cost(lower.len()))
    };
    store.buffers[block].replace_item(offset, &upper);
    let child = Tid::new(
        target,
        spg_page_add_new_item(&mut store.buffers[target], &lower),
    );
    store.link(
        Some(Parent {
            tuple: cursor.current,
            node: out.node.into(),
        }),
        child,
    );
    if !both_fit {
        store.note(cursor.tree, target);
    }
}
