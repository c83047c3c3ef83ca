//! Walks an index that may be damaged: its shape, and every invariant that does not hold.

use std::fmt::Display;

use super::check_page::{Census, check_page, wrong_checksums};
use super::page::{CAPACITY, Role, Tree, is_fixed};
use super::search::follow;
use super::shape::TreeFigures;
use super::tuple::{self, Inner, Leaf, State};
use crate::engine::opclass::{Branch, OpClass, Operator, Search};
use crate::engine::page::Page;
use crate::engine::tid::{Block, Tid};

const PROBLEMS_KEPT: usize = 100;

pub struct Findings {
    pub shape: TreeFigures,
    pub problems: Vec<String>,
}

/// Without a class, the checks that need one are left out.
pub fn check(pages: &[Page], class: Option<&OpClass>) -> Findings {
    let mut walk = Walk::new(pages, class);
    if pages.len() < 3 {
        walk.problem(
            format!("block {}", pages.len()),
            "is missing: an SP-GiST index has at least 3 blocks",
        );
    }
    walk.check_pages();
    for tree in Tree::BOTH {
        walk.check_tree(tree);
    }
    walk.check_coverage();
    walk.finish()
}

/// A downlink waiting to be followed.
struct Step<'a> {
    to: Tid,
    /// The inner tuples above it.
    depth: usize,
    via: Option<Ancestor<'a>>,
}

#[derive(Clone, Copy)]
struct Ancestor<'a> {
    at: Tid,
    inner: Inner<'a>,
    node: usize,
    /// Whether the class can read this tuple and all above it.
    readable: bool,
}

struct Walk<'a> {
    pages: &'a [Page],
    class: Option<&'a OpClass>,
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
    fn new(pages: &'a [Page], class: Option<&'a OpClass>) -> Self {
        Walk {
            pages,
            class,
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
                check_page(page, block)
                    .map_err(|fault| self.problem(format_args!("block {block}"), fault))
                    .ok()
            };
            self.reached.push(vec![
                false;
                census.map_or(0, |_| usize::from(page.max_offset()) + 1)
            ]);
            self.census.push(census);
        }
        for block in wrong_checksums(self.pages) {
            self.problem(
                format_args!("block {block}"),
                "the checksum does not match the page",
            );
        }
    }

    fn check_tree(&mut self, tree: Tree) {
        let root = tree.root();
        let Some(Some(census)) = self.census.get(root as usize) else {
            return;
        };
        let offsets = if census.role == Role::Leaf(tree) {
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
        let mut path: Vec<Ancestor> = Vec::new();
        while let Some(step) = pending.pop() {
            path.truncate(step.depth.saturating_sub(1));
            path.extend(step.via);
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

    fn check_link(&self, to: Tid, tree: Tree, into_root: bool) -> Result<(), &'static str> {
        let census = self
            .census
            .get(to.block as usize)
            .ok_or("past the end of the file")?;
        if into_root {
            return Err("in the meta page or a root, which makes a cycle");
        }
        let role = census.ok_or("on a page that is unused or damaged")?.role;
        if role != Role::Leaf(tree) && role != Role::Inner(tree) {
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
            State::Dead if role == Role::Leaf(tree) => Ok(()),
            _ => Err("which is not live"),
        }
    }

    fn reach(&mut self, at: Tid) -> &'a [u8] {
        self.reached[at.block as usize][usize::from(at.offset)] = true;
        self.pages[at.block as usize].item(at.offset)
    }

    fn check_inner(&mut self, step: &Step, tree: Tree, pending: &mut Vec<Step<'a>>) {
        let (at, depth) = (step.to, step.depth + 1);
        let inner = Inner(self.reach(at));
        self.shape.inner_tuples += 1;
        self.shape.all_the_same_tuples += u64::from(inner.all_the_same());
        self.shape.depth = self.shape.depth.max(depth as u32);
        if tree == Tree::Nulls {
            self.shape.nulls.inner_tuples += 1;
            self.shape.nulls.depth = self.shape.nulls.depth.max(depth as u32);
        }
        let mut readable = step.via.is_none_or(|parent| parent.readable);
        if let Some(class) = self.class {
            if tree == Tree::Values
                && let Err(fault) = class.check_inner(inner)
            {
                self.problem(at, fault);
                readable = false;
            }
            let parent_block = step.via.map_or(at.block, |parent| parent.at.block);
            if class.keeps_parity
                && at.block != parent_block
                && at.block % 3 != (parent_block + 1) % 3
            {
                self.problem(
                    at,
                    format_args!("the tuple is on the wrong block, modulo 3, for its parent on block {parent_block}"),
                );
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
                        readable,
                    }),
                });
            } else if to != Tid::INVALID {
                self.problem(at, format_args!("node {node} has a damaged downlink"));
            }
        }
    }

    fn check_chain(&mut self, mut at: Tid, tree: Tree, path: &[Ancestor]) {
        loop {
            let leaf = Leaf(self.reach(at));
            if tuple::state(leaf.0) == State::Live {
                self.count_row(leaf, at.block, tree, path.len());
                if let Some(class) = self.class.filter(|_| tree == Tree::Values)
                    && let Err(fault) = check_value(class, leaf, path)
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
        self.shape.nulls.leaf_tuples += u64::from(tree == Tree::Nulls);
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
                Role::Meta => {}
                _ if census.live_bytes == 0 => shape.free_pages += 1,
                Role::Leaf(_) => {
                    (shape.leaf_pages, leaf_bytes) =
                        (shape.leaf_pages + 1, leaf_bytes + census.live_bytes)
                }
                Role::Inner(_) => {
                    (shape.inner_pages, inner_bytes) =
                        (shape.inner_pages + 1, inner_bytes + census.live_bytes)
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
        }
    }
}

/// Whether a search for the leaf's own value would come down `path`.
fn check_value(class: &OpClass, leaf: Leaf, path: &[Ancestor]) -> Result<(), String> {
    let value = class
        .decode(leaf.value())
        .ok_or_else(|| format!("the value is none that {} indexes", class.name))?;
    // A labelled path is the start of the value itself, so it cannot disagree with the leaf.
    if class.labelled || path.last().is_some_and(|parent| !parent.readable) {
        return Ok(());
    }
    let search = Search {
        operator: Operator::Same,
        value: leaf.value(),
    };
    let descent = path.iter().try_fold(
        0,
        |level,
         Ancestor {
             at, inner, node, ..
         }| {
            follow(
                class,
                search,
                *inner,
                Branch {
                    prefix: inner.prefix(),
                    label: None,
                    node: *node,
                    level,
                },
            )
            .ok_or(at)
        },
    );
    descent.map(drop).map_err(|at| {
        format!(
            "a search for {value} turns away from this row at {at}{}",
            class.known_fault
        )
    })
}
