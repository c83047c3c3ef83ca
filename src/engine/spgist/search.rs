//! Searching a finished index, and the scan that a search must agree with.

use rustc_hash::FxHashSet;

use super::page::{Tree, is_fixed};
use crate::engine::opclass::{Branch, OpClass, Search};
use crate::engine::page::Page;
use crate::engine::rows::Rows;
use crate::engine::tid::{Offset, Tid};
use crate::engine::tuple::{Inner, Leaf, chain};

pub struct Found {
    /// In heap order.
    pub rows: Vec<Tid>,
    /// Distinct index pages.
    pub pages_read: usize,
}

/// The level below a node, if the search has to go there.
fn follow(class: &OpClass, search: Search, inner: Inner, branch: Branch) -> Option<u32> {
    // Labels still spell part of the value in an allTheSame tuple; node numbers mean nothing there.
    if inner.all_the_same() && !class.labelled {
        Some(branch.level)
    } else {
        (class.consistent)(search, branch)
    }
}

/// `None` searches for nulls.
pub fn search(pages: &[Page], class: &OpClass, search: Option<Search>) -> Found {
    let tree = if search.is_some() {
        Tree::Values
    } else {
        Tree::Nulls
    };
    let mut pending = vec![(Tid::new(tree.root(), 1), 0)];
    let (mut rows, mut blocks) = (Vec::new(), FxHashSet::default());
    while let Some((at, level)) = pending.pop() {
        blocks.insert(at.block);
        let page = &pages[at.block as usize];
        if page.is_leaf() {
            let offsets: Vec<Offset> = if is_fixed(at.block) {
                page.offsets().collect()
            } else {
                chain(page, at.offset).collect()
            };
            let leaves = offsets.into_iter().map(|offset| Leaf(page.item(offset)));
            let matching = leaves.filter(|leaf| {
                search.is_none_or(|search| (class.matches)(search, leaf.value(), level))
            });
            rows.extend(matching.map(Leaf::heap_tid));
            continue;
        }
        let inner = Inner(page.item(at.offset));
        for (number, node) in inner
            .nodes()
            .enumerate()
            .filter(|(_, node)| node.downlink().is_valid())
        {
            let branch = Branch {
                prefix: inner.prefix(),
                label: node.label(),
                node: number,
                level,
            };
            let below = search.map_or(Some(0), |search| follow(class, search, inner, branch));
            if let Some(level) = below {
                pending.push((node.downlink(), level));
            }
        }
    }
    rows.sort_unstable();
    Found {
        rows,
        pages_read: blocks.len(),
    }
}

pub fn scan(rows: &Rows, class: &OpClass, search: Option<Search>) -> Vec<Tid> {
    let matches = |row: &usize| match (search, rows.value(*row)) {
        (Some(search), Some(value)) => (class.matches)(search, value, 0),
        (search, value) => search.is_none() && value.is_none(),
    };
    rows.all()
        .filter(matches)
        .map(|row| rows.tid(row))
        .collect()
}
