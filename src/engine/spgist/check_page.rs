//! What must hold of one page before any of its tuples can be trusted.

use super::cache::has_magic;
use super::page::{PageRole, SPECIAL_SIZE, Tree, cost, is_fixed};
use crate::engine::page::{Page, checksum};
use crate::engine::tid::Block;
use crate::engine::tuple::{self, ALL_THE_SAME_NODES, Inner, LEAF_HEADER, Leaf, State};

/// What a sound page holds.
#[derive(Debug, Clone, Copy)]
pub(super) struct Census {
    pub role: PageRole,
    /// By `State`.
    pub tuples: [usize; 4],
    pub live_bytes: usize,
}

pub(super) fn check_page(page: &Page, block: Block) -> Result<Census, String> {
    if !page.has_spgist_id() {
        return Err("not an SP-GiST page: its page id is not 0xFF82".into());
    }
    if !page.header_is_sound(SPECIAL_SIZE) {
        return Err("the page header is damaged".into());
    }
    let role = page.role().ok_or("the page has unknown flags")?;
    let mut census = Census {
        role,
        tuples: [0; 4],
        live_bytes: 0,
    };
    match (block, role) {
        (0, PageRole::Meta) if has_magic(page) => return Ok(census),
        (0, _) => {
            return Err("not an SP-GiST meta page: the flag or the magic number is missing".into());
        }
        (_, PageRole::Meta) => return Err("only block 0 may be a meta page".into()),
        (_, PageRole::Inner(tree) | PageRole::Leaf(tree))
            if is_fixed(block) && tree.root() != block =>
        {
            return Err("the root has the wrong NULLS flag".into());
        }
        _ => {}
    }
    check_tiling(page)?;
    for offset in page.offsets() {
        let bytes = page.item(offset);
        check_tuple(bytes, role)
            .map_err(|fault| format!("the tuple at offset {offset} {fault}"))?;
        census.tuples[tuple::state(bytes) as usize] += 1;
        if tuple::state(bytes) == State::Live {
            census.live_bytes += cost(bytes.len());
        }
    }
    for (state, stated) in [
        (State::Placeholder, page.placeholders()),
        (State::Redirect, page.redirects()),
    ] {
        let found = census.tuples[state as usize];
        if found != stated {
            return Err(format!(
                "the page counts {stated} {state:?} tuples and holds {found}"
            ));
        }
    }
    if is_fixed(block) && census.tuples[State::Live as usize] != usize::from(page.max_offset()) {
        return Err("a root holds a tuple that is not live".into());
    }
    if is_fixed(block) && !page.is_leaf() && page.max_offset() != 1 {
        return Err(format!(
            "an inner root must hold one tuple, not {}",
            page.max_offset()
        ));
    }
    Ok(census)
}

fn check_tiling(page: &Page) -> Result<(), String> {
    let mut extents: Vec<_> = page
        .offsets()
        .map(|offset| (page.extent(offset), offset))
        .collect();
    extents.sort_unstable_by_key(|(extent, _)| extent.start);
    let mut at = page.tuple_area().start;
    for (extent, offset) in extents {
        if !page.pointer_in_use(offset)
            || extent.start != at
            || extent.len < 8
            || !extent.len.is_multiple_of(8)
        {
            return Err(format!(
                "line pointer {offset} is damaged: the tuples do not tile the page"
            ));
        }
        at += extent.len;
    }
    if at == page.tuple_area().end {
        Ok(())
    } else {
        Err("the tuples do not tile the page".into())
    }
}

fn check_tuple(bytes: &[u8], role: PageRole) -> Result<(), &'static str> {
    let is_live = tuple::state(bytes) == State::Live;
    if is_live && matches!(role, PageRole::Inner(_)) {
        return check_inner(Inner(bytes));
    }
    let leaf = Leaf(bytes);
    if bytes.len() < LEAF_HEADER || leaf.stated_size() != bytes.len() {
        Err("states another size than its line pointer")
    } else if is_live && !leaf.heap_tid().is_valid() {
        Err("has an invalid heap TID")
    } else if is_live && !leaf.padding_is_zero() {
        Err("has padding that is not zero")
    } else if is_live && role == PageRole::Leaf(Tree::Values) && bytes.len() == LEAF_HEADER {
        Err("has no value")
    } else {
        Ok(())
    }
}

fn check_inner(inner: Inner) -> Result<(), &'static str> {
    if !inner.is_sound() {
        return Err("is not the size of its prefix and nodes");
    }
    let labels: Vec<_> = inner.nodes().map(|node| node.label()).collect();
    if labels
        .iter()
        .any(|label| label.is_some() != labels[0].is_some())
    {
        Err("mixes labelled and unlabelled nodes")
    } else if inner.all_the_same() && labels != [labels[0]; ALL_THE_SAME_NODES] {
        Err("is allTheSame but lacks 8 nodes with equal labels")
    } else {
        Ok(())
    }
}

/// The blocks whose checksum is in force and wrong.
///
/// A server without checksums leaves a stale one on each page that it changes, so its pages (those
/// with an LSN) are judged only if most of them match. It changes the meta page without an LSN.
pub(super) fn wrong_checksums(pages: &[Page]) -> Vec<Block> {
    let stamped = || {
        pages
            .iter()
            .zip(0..)
            .filter(|(page, _)| page.stored_checksum() != 0)
    };
    let wrong: Vec<Block> = stamped()
        .filter(|(page, block)| checksum(page, *block) != page.stored_checksum())
        .map(|(_, block)| block)
        .collect();
    let logged = |block: &Block| pages[*block as usize].has_lsn();
    let logged_and_right = stamped().filter(|(page, _)| page.has_lsn()).count()
        - wrong.iter().copied().filter(logged).count();
    let server_checks = 2 * logged_and_right > pages.iter().filter(|page| page.has_lsn()).count();
    wrong
        .into_iter()
        .filter(|block| {
            if logged(block) {
                server_checks
            } else {
                *block != 0
            }
        })
        .collect()
}
