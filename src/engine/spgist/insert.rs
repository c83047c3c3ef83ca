//! The descent of one row: the hot path, where the `memset`, `procinfo` and `labels` toggles act.

use std::cell::OnceCell;
use std::hint::cold_path;
use std::ops::Range;

use bytemuck::Zeroable;

use super::cache::Wanted;
use super::inner_edit::{spg_add_node_action, spg_split_node_action};
use super::leaf_edit::{add_leaf_tuple, move_leafs};
use super::page::{CAPACITY, Tree, cost};
use super::picksplit::{NewLeaf, do_pick_split};
use super::state::{BuildState, Cursor, Parent, Store};
use crate::engine::buffer::{read_buffer, release_buffer};
use crate::engine::build_error::BuildError;
use crate::engine::calls::count_call_in;
use crate::engine::counter::{Counter, count};
use crate::engine::datum::{Datum, pg_detoast_datum};
use crate::engine::fmgr::{FmgrInfo, function_call2_coll};
use crate::engine::layout::scatter;
use crate::engine::memory::{MemoryContext, Pvec, c_memset, mem_set};
use crate::engine::opclass::{Action, ChooseIn, ChooseInfo, ChooseOut, OpClass};
use crate::engine::rows::Rows;
use crate::engine::tid::Tid;
use crate::engine::toggle::Toggle;
use crate::engine::tuple::{Inner, LEAF_HEADER, NodeRef, spg_form_leaf_tuple, spg_get_type_size};
use crate::engine::value::ValueType;

const SUPPORT_FUNCTIONS: usize = 5;
const CHOOSE_PROC: usize = 2;

/// What the descent reads but does not change.
struct Relation {
    class: &'static OpClass,
    value_type: ValueType,
    functions_per_column: usize,
    support: Vec<OnceCell<ChooseInfo>>,
}

#[inline(never)]
pub(super) fn spgbuild<const L: usize>(
    state: &mut BuildState,
    rows: &Rows,
    row_range: Range<usize>,
) -> Result<(), BuildError> {
    count_call_in::<L>();
    let relation = Relation {
        class: state.class,
        value_type: rows.value_type,
        functions_per_column: SUPPORT_FUNCTIONS,
        support: std::iter::repeat_with(OnceCell::new)
            .take(SUPPORT_FUNCTIONS)
            .collect(),
    };
    let mut context = MemoryContext::new::<L>(state.toggles);
    for row in row_range {
        #[cfg(feature = "planted")]
        if planted::applies(state.toggles, rows.tid(row)) {
            spg_do_insert::<L>(state, &relation, &context, Tid::INVALID, rows.value(row))?;
        }
        spg_do_insert::<L>(state, &relation, &context, rows.tid(row), rows.value(row))?;
        context.reset();
    }
    Ok(())
}

#[inline(never)]
fn spg_do_insert<const L: usize>(
    state: &mut BuildState,
    relation: &Relation,
    context: &MemoryContext,
    heap_tid: Tid,
    value: Option<Datum>,
) -> Result<(), BuildError> {
    scatter!(L);
    let BuildState {
        store,
        toggles,
        draws,
        class,
    } = state;
    let (toggles, value_type) = (*toggles, relation.value_type);
    // Expanding the value once, here, is what the `short-values` probe leaves out.
    let expands = value_type.fixed_size().is_none() && !toggles.has(Toggle::ShortValues);
    let value = value.map(|value| {
        if expands {
            pg_detoast_datum::<L>(context, value)
        } else {
            value
        }
    });
    let hoisted = if value.is_some() && toggles.has(Toggle::Procinfo) {
        Some(index_get_proc_info::<L>(relation, 1, CHOOSE_PROC))
    } else {
        None
    };

    let tree = if value.is_some() {
        Tree::Values
    } else {
        Tree::Nulls
    };
    let mut cursor = Cursor {
        tree,
        current: Tid::new(tree.root(), 1),
        parent: None,
    };
    let mut rest = value;
    let mut leaf_cost =
        cost(LEAF_HEADER + value.map_or(0, |value| spg_get_type_size::<L>(value_type, value)));
    let (mut level, mut draws_made) = (0, 0);
    let mut out = ChooseOut::zeroed();

    loop {
        // A row passes many inner tuples and meets one leaf. Told so, the compiler keeps more of
        // the descent in registers.
        if !cursor.current.is_valid() {
            cold_path();
            #[cfg(feature = "planted")]
            if !heap_tid.is_valid() {
                return planted::turn_back::<L>(store, cursor);
            }
            cursor.current = Tid::new(
                store.page_for(tree, Wanted::Leaf, leaf_cost.min(CAPACITY)),
                0,
            );
        }
        if !cursor.parent_is_on(cursor.current.block) {
            read_buffer::<L>(&mut store.buffers, cursor.current.block);
        }
        if store.buffers[cursor.current.block].is_leaf() {
            cold_path();
            #[cfg(feature = "planted")]
            if !heap_tid.is_valid() {
                return planted::turn_back::<L>(store, cursor);
            }
            let leaf = spg_form_leaf_tuple(context, value_type, rest, heap_tid);
            if leaf_cost <= store.buffers[cursor.current.block].room() {
                add_leaf_tuple(store, cursor, leaf);
                break;
            }
            if move_leafs(store, cursor, leaf) {
                break;
            }
            let split = do_pick_split(
                store,
                cursor,
                class,
                context,
                NewLeaf {
                    tuple: leaf,
                    value_type,
                    level,
                },
            )?;
            cursor.move_to::<L>(store, split.inner);
            if split.placed_new_leaf {
                break;
            }
        }

        let (node, child) = loop {
            let inner = Inner(store.buffers[cursor.current.block].item(cursor.current.offset));
            if let (Some(value), Some(rest)) = (value, rest) {
                let input = ChooseIn {
                    context,
                    value,
                    rest,
                    level,
                    all_the_same: inner.all_the_same(),
                    prefix: inner.prefix(),
                    labels: spg_extract_node_labels::<L>(
                        context,
                        inner,
                        toggles.has(Toggle::Labels),
                    ),
                };
                // Clearing in line, not by a call into the C library, is the `memset` toggle.
                if toggles.has(Toggle::Memset) {
                    count(Counter::InlineClears);
                    mem_set(&mut out);
                } else {
                    count(Counter::MemsetCalls);
                    c_memset::<L, _>(&mut out);
                }
                // Looking the function up once per row, not once per level, is the `procinfo`
                // toggle.
                let choose = match hoisted {
                    Some(choose) => {
                        count(Counter::ProcinfoReuses);
                        choose
                    }
                    None => index_get_proc_info::<L>(relation, 1, CHOOSE_PROC),
                };
                count(Counter::ChooseCalls);
                function_call2_coll::<L, _, _, _, _>(choose, &input, &mut out);
            }
            if out.action == Action::MatchNode {
                let mut node = out.node.into();
                if inner.all_the_same() {
                    cold_path();
                    count(Counter::RandomDraws);
                    node = draws(heap_tid, draws_made);
                    draws_made += 1;
                }
                break (node, inner.downlink(node));
            }
            cold_path();
            change_inner_tuple::<L>(store, &mut cursor, class, &out)?;
        };

        if let Some(block) = cursor.separate_parent_block() {
            store.note_in::<L>(tree, block);
            release_buffer::<L>(&mut store.buffers, block);
        }
        cursor.parent = Some(Parent {
            tuple: cursor.current,
            node,
        });
        cursor.current = child;
        level += out.level_add;
        if let Some(shorter) = out.value.map(Datum) {
            rest = Some(shorter);
            leaf_cost = cost(LEAF_HEADER + spg_get_type_size::<L>(value_type, shorter));
        }
    }

    for block in std::iter::once(cursor.current.block).chain(cursor.separate_parent_block()) {
        store.note_in::<L>(tree, block);
        release_buffer::<L>(&mut store.buffers, block);
    }
    Ok(())
}

/// Does what `choose` asks for before the row can go on.
#[inline(always)]
fn change_inner_tuple<const L: usize>(
    store: &mut Store,
    cursor: &mut Cursor,
    class: &OpClass,
    out: &ChooseOut,
) -> Result<(), BuildError> {
    match out.action {
        Action::MatchNode => unreachable!("the descent follows a match itself"),
        Action::AddNode => {
            let moved = spg_add_node_action(store, *cursor, out);
            cursor.move_to::<L>(store, moved);
        }
        Action::SplitTuple => spg_split_node_action(store, *cursor, class, out),
        Action::NoQuadrant => return Err(BuildError::NoQuadrant),
    }
    Ok(())
}

#[inline(never)]
fn index_get_proc_info<const L: usize>(
    relation: &Relation,
    column: usize,
    number: usize,
) -> &ChooseInfo {
    scatter!(L);
    count(Counter::ProcinfoLookups);
    relation.support[(column - 1) * relation.functions_per_column + number - 1].get_or_init(|| {
        FmgrInfo {
            function: relation.class.choose[L],
            extra: OnceCell::new(),
        }
    })
}

/// The nodes' labels, one word each, or nothing if the nodes have none.
#[inline(never)]
fn spg_extract_node_labels<'c, const L: usize>(
    context: &'c MemoryContext,
    inner: Inner,
    peek: bool,
) -> &'c [i64] {
    scatter!(L);
    const MIXED: &str = "nodes are all labelled or all unlabelled";
    // Looking at the first node before allocating is the `labels` toggle.
    let mut nodes = inner.nodes();
    if peek && nodes.next().is_some_and(|first| !first.has_label()) {
        assert!(!nodes.any(NodeRef::has_label), "{MIXED}");
        count(Counter::AllocationsAvoided);
        count(Counter::FreesAvoided);
        return &[];
    }
    let mut labels = Pvec::with_capacity(context, inner.node_count());
    let mut unlabelled = 0;
    for node in inner.nodes() {
        match node.label() {
            Some(label) => labels.push(label.into()),
            None => unlabelled += 1,
        }
    }
    if unlabelled == inner.node_count() {
        labels.pfree::<L>();
        return &[];
    }
    assert!(unlabelled == 0, "{MIXED}");
    labels.leak()
}

/// Extra work for the calibration benchmark: a descent that turns back where it would write.
#[cfg(feature = "planted")]
mod planted {
    use std::sync::LazyLock;

    use super::{BuildError, Cursor, Store, Tid, Toggle, release_buffer};
    use crate::engine::toggle::Toggles;

    static EVERY: LazyLock<Option<u32>> =
        LazyLock::new(|| std::env::var("SPGBENCH_PLANT_EVERY").ok()?.parse().ok());
    const RANGES_PER_HEAP_PAGE: u32 = 185;

    pub fn applies(toggles: Toggles, row: Tid) -> bool {
        let number = row.block * RANGES_PER_HEAP_PAGE + u32::from(row.offset);
        toggles.has(Toggle::Planted) && EVERY.is_some_and(|every| number % every == every / 2)
    }

    pub fn turn_back<const L: usize>(store: &mut Store, cursor: Cursor) -> Result<(), BuildError> {
        let current = cursor.current.is_valid().then_some(cursor.current.block);
        for block in current.into_iter().chain(cursor.separate_parent_block()) {
            release_buffer::<L>(&mut store.buffers, block);
        }
        Ok(())
    }
}
