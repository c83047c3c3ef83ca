//! Walks an index that may be damaged: its shape, and every invariant that does not hold.

use std::fmt::Display;

use super::check_page::{Census, check_page, wrong_checksums};
use super::check_path::{Ancestor, Path};
use super::check_value::ValueCheck;
use super::page::{CAPACITY, PageRole, Tree, is_fixed};
use super::shape::TreeFigures;
use crate::engine::opclass::OpClass;
use crate::engine::page::Page;
use crate::engine::tid::{Block, Tid};
use crate::engine::tuple::{self, Inner, Leaf, State};

const PROBLEMS_KEPT: usize = 100;

pub struct Findings {
    pub shape: TreeFigures,
    pub problems: Vec<String>,
    /// Which of the class's checks could not be made on this index, and why.
    pub unchecked: Option<String>,
}

/// Without a class, the checks that need one are left out.
pub fn check(pages: &[Page], class: Option<&OpClass>) -> Findings {
    let mut walk = Walk::new(pages);
    if pages.len() < 3 {
        walk.problem(
            format!("block {}", pages.len()),
            "is missing: an SP-GiST index has at least 3 blocks",
        );
    }
    walk.check_pages();
    walk.values = class.map(|class| ValueCheck::new(class, walk.sound_value_pages()));
    for tree in Tree::BOTH {
        walk.check_tree(tree);
    }
    walk.check_coverage();
    walk.check_duplicates();
    walk.finish()
}

/// A downlink waiting to be followed.
struct Step<'a> {
    to: Tid,
    /// The inner tuples above it.
    depth: usize,
    via: Option<Ancestor<'a>>,
}

struct Walk<'a> {
    pages: &'a [Page],
    values: Option<ValueCheck<'a>>,
    /// `None` for a page that is all zeros or unsound.
    census: Vec<Option<Census>>,
    reached: Vec<Vec<bool>>,
    /// Each row's heap TID, and its block in the index.
    rows: Vec<(Tid, Block)>,
    rows_at_depth: Vec<u64>,
    downlinks: u64,
    shape: TreeFigures,
    problems: Vec<String>,
    more_problems: usize,
}

impl<'a> Walk<'a> {
    fn new(pages: &'a [Page]) -> Self {
        Walk {
            pages,
            values: None,
            census: Vec::new(),
            reached: Vec::new(),
            rows: Vec::new(),
            rows_at_depth: Vec::new(),
            downlinks: 0,
            shape: TreeFigures::default(),
            problems: Vec::new(),
            more_problems: 0,
        }
    }

    fn problem(&mut self, place: impl Display, fault: impl Display) {
        if self.problems.len() < PROBLEMS_KEPT {
            self.problems.push(format!("{place}: {fault}"));
        } else {
            self.more_problems += 1;
        }
    }

    fn check_pages(&mut self) {
        for (page, block) in self.pages.iter().zip(0..) {
            let census = if page.is_zero() && !is_fixed(block) {
                self.shape.free_pages += 1;
                None
            } else {
                match check_page(page, block) {
                    Ok(census) => Some(census),
                    Err(fault) => {
                        self.problem(format_args!("block {block}"), fault);
                        None
                    }
                }
            };
            let slots = census.map_or(0, |_| usize::from(page.max_offset()) + 1);
            self.reached.push(vec![false; slots]);
            self.census.push(census);
        }
        for block in wrong_checksums(self.pages) {
            self.problem(
                format_args!("block {block}"),
                "the checksum does not match the page",
            );
        }
    }

    fn sound_value_pages(&self) -> impl Iterator<Item = &'a Page> {
        let roles = [PageRole::Leaf(Tree::Values), PageRole::Inner(Tree::Values)];
        self.pages
            .iter()
            .zip(&self.census)
            .filter(move |(_, census)| census.is_some_and(|census| roles.contains(&census.role)))
            .map(|(page, _)| page)
    }

    fn check_tree(&mut self, tree: Tree) {
        let root = tree.root();
        let Some(Some(census)) = self.census.get(root as usize) else {
            return;
        };
        let offsets = if census.role == PageRole::Leaf(tree) {
            self.pages[root as usize].offsets()
        } else {
            1..=1
        };
        let mut pending: Vec<Step> = offsets
            .map(|offset| Step {
                to: Tid::new(root, offset),
                depth: 0,
                via: None,
            })
            .collect();
        let mut path = Path::default();
        while let Some(step) = pending.pop() {
            path.climb_to(step.depth.saturating_sub(1));
            if let Some(parent) = step.via {
                self.descend(&mut path, parent, tree);
            }
            if let Some(Ancestor { at, node, .. }) = step.via
                && let Err(fault) = self.check_link(step.to, tree, is_fixed(step.to.block))
            {
                self.problem(
                    at,
                    format_args!("node {node} points at {}, {fault}", step.to),
                );
            } else if self.pages[step.to.block as usize].is_leaf() {
                self.check_chain(step.to, tree, &path);
            } else {
                self.check_inner(&step, tree, &mut pending);
            }
        }
    }

    fn descend(&self, path: &mut Path<'a>, parent: Ancestor<'a>, tree: Tree) {
        match self.values {
            Some(values) if tree == Tree::Values && values.can_follow(parent) => {
                path.descend(parent, |earlier| values.lies_within(parent, earlier));
            }
            _ => path.descend_unchecked(parent),
        }
    }

    fn check_link(&self, to: Tid, tree: Tree, into_root: bool) -> Result<(), &'static str> {
        let census = self
            .census
            .get(to.block as usize)
            .ok_or("past the end of the file")?;
        if into_root {
            return Err("in the meta page or a root, which makes a cycle");
        }
        let role = census.ok_or("on a page that is unused or damaged")?.role;
        if role != PageRole::Leaf(tree) && role != PageRole::Inner(tree) {
            return Err("in the other tree: the NULLS flags differ");
        }
        if *self.reached[to.block as usize]
            .get(usize::from(to.offset))
            .ok_or("which does not exist")?
        {
            return Err("which was reached before: a cycle or a shared child");
        }
        match tuple::state(self.pages[to.block as usize].item(to.offset)) {
            State::Live => Ok(()),
            // VACUUM leaves a dead tuple as the head of a chain that it emptied.
            State::Dead if role == PageRole::Leaf(tree) => Ok(()),
            _ => Err("which is not live"),
        }
    }

    fn reach(&mut self, at: Tid) -> &'a [u8] {
        self.reached[at.block as usize][usize::from(at.offset)] = true;
        self.pages[at.block as usize].item(at.offset)
    }

    fn check_inner(&mut self, step: &Step, tree: Tree, pending: &mut Vec<Step<'a>>) {
        let at = step.to;
        let depth = step.depth + 1;
        let inner = Inner(self.reach(at));
        self.count_inner(inner, tree, depth as u32);
        let level = step
            .via
            .map_or(0, |parent| parent.level + u32::from(parent.divides()));
        let mut readable = step.via.is_none_or(|parent| parent.readable);
        if let Some(values) = self.values {
            if let Err(fault) = values.inner(inner, tree) {
                self.problem(at, fault);
                readable = false;
            }
            if let Some(parent) = step.via
                && values.class.keeps_parity
            {
                self.check_parity(at, parent.at.block);
            }
        }
        for (node, to) in inner.nodes().map(|node| node.downlink()).enumerate() {
            if to.is_valid() {
                self.downlinks += 1;
                pending.push(Step {
                    to,
                    depth,
                    via: Some(Ancestor {
                        at,
                        inner,
                        node,
                        level,
                        readable,
                    }),
                });
            } else if to != Tid::INVALID {
                self.problem(at, format_args!("node {node} has a damaged downlink"));
            }
        }
    }

    fn count_inner(&mut self, inner: Inner, tree: Tree, depth: u32) {
        let shape = &mut self.shape;
        shape.inner_tuples += 1;
        shape.depth = shape.depth.max(depth);
        if inner.all_the_same() {
            shape.all_the_same_tuples += 1;
        }
        if tree == Tree::Nulls {
            shape.nulls.inner_tuples += 1;
            shape.nulls.depth = shape.nulls.depth.max(depth);
        }
    }

    fn check_parity(&mut self, at: Tid, parent: Block) {
        if at.block != parent && at.block % 3 != (parent + 1) % 3 {
            let fault = "the tuple is on the wrong block, modulo 3";
            self.problem(at, format!("{fault}, for its parent on block {parent}"));
        }
    }

    fn check_chain(&mut self, mut at: Tid, tree: Tree, path: &Path) {
        loop {
            let leaf = Leaf(self.reach(at));
            if tuple::state(leaf.0) == State::Live {
                self.count_row(leaf, at.block, tree, path.ancestors().len());
                if tree == Tree::Values
                    && let Some(values) = self.values
                    && let Err(fault) = values.leaf(leaf, path)
                {
                    self.problem(at, fault);
                }
            }
            if leaf.next() == 0 {
                return;
            }
            let next = Tid::new(at.block, leaf.next());
            if let Err(fault) = self.check_link(next, tree, is_fixed(at.block)) {
                return self.problem(
                    at,
                    format_args!("the chain goes on at offset {}, {fault}", next.offset),
                );
            }
            at = next;
        }
    }

    fn count_row(&mut self, leaf: Leaf, block: Block, tree: Tree, depth: usize) {
        self.rows.push((leaf.heap_tid(), block));
        if tree == Tree::Nulls {
            self.shape.nulls.leaf_tuples += 1;
        }
        self.rows_at_depth
            .resize(self.rows_at_depth.len().max(depth + 1), 0);
        self.rows_at_depth[depth] += 1;
    }

    fn check_coverage(&mut self) {
        for (block, page) in self.pages.iter().enumerate().skip(1) {
            let reached = self.reached[block].iter().zip(0..).skip(1);
            let lost = reached
                .filter(|(reached, offset)| {
                    !**reached && tuple::state(page.item(*offset)) == State::Live
                })
                .count();
            if lost > 0 {
                self.problem(
                    format_args!("block {block}"),
                    format_args!("{lost} live tuples cannot be reached from a root"),
                );
            }
        }
    }

    fn check_duplicates(&mut self) {
        let mut rows = std::mem::take(&mut self.rows);
        rows.sort_unstable();
        self.shape.leaf_tuples = rows.len() as u64;
        for [(row, first), (_, second)] in rows.array_windows().filter(|[a, b]| a.0 == b.0) {
            let fault = format_args!(
                "heap row ({},{}) is indexed here and again on block {second}",
                row.block, row.offset
            );
            self.problem(format_args!("block {first}"), fault);
        }
    }

    fn finish(mut self) -> Findings {
        let shape = &mut self.shape;
        let (mut leaf_bytes, mut inner_bytes) = (0, 0);
        for census in self.census.iter().flatten() {
            shape.dead_tuples += census.tuples[State::Dead as usize] as u64;
            shape.redirect_tuples += census.tuples[State::Redirect as usize] as u64;
            shape.placeholder_tuples += census.tuples[State::Placeholder as usize] as u64;
            match census.role {
                PageRole::Meta => {}
                _ if census.live_bytes == 0 => shape.free_pages += 1,
                PageRole::Leaf(_) => {
                    shape.leaf_pages += 1;
                    leaf_bytes += census.live_bytes;
                }
                PageRole::Inner(_) => {
                    shape.inner_pages += 1;
                    inner_bytes += census.live_bytes;
                }
            }
        }
        let fill = |bytes: usize, pages: u64| {
            100.0 * bytes as f64 / (CAPACITY as u64 * pages.max(1)) as f64
        };
        shape.leaf_fill_percent = fill(leaf_bytes, shape.leaf_pages);
        shape.inner_fill_percent = fill(inner_bytes, shape.inner_pages);
        shape.fan_out = self.downlinks as f64 / shape.inner_tuples.max(1) as f64;
        shape.set_depths(&self.rows_at_depth);
        if self.more_problems > 0 {
            self.problems
                .push(format!("and {} more problems", self.more_problems));
        }
        Findings {
            shape: self.shape,
            problems: self.problems,
            unchecked: self.values.and_then(ValueCheck::unchecked),
        }
    }
}
