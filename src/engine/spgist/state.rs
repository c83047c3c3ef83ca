//! An index under construction, and the place that one insertion has reached in it.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::cache::{PageCache, Wanted, empty_meta_page, spg_get_buffer, spg_set_last_used_page};
use super::insert::spgbuild;
use super::page::{Role, Tree};
use super::tuple::{ALL_THE_SAME_NODES, Inner};
use crate::engine::BuildError;
use crate::engine::buffer::{Buffers, read_buffer, release_buffer};
use crate::engine::layout::{COPIES, copies};
use crate::engine::opclass::OpClass;
use crate::engine::page::Page;
use crate::engine::rows::Rows;
use crate::engine::tid::{Block, Tid};
use crate::engine::toggle::Toggles;

/// What `CREATE INDEX` says.
#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Definition {
    #[serde(with = "crate::engine::opclass::by_name")]
    pub class: &'static OpClass,
    pub fillfactor: u8,
}

/// The node that a row takes at the n-th allTheSame tuple on its way down.
pub type Draws = Box<dyn Fn(Tid, usize) -> usize>;

/// Draws that depend on the seed and the row alone, so a build can be resumed from its pages.
pub fn seeded_draws(seed: u64) -> Draws {
    Box::new(move |row, nth| {
        xxh3_64_with_seed(bytemuck::bytes_of(&[row.to_int8(), nth as i64]), seed) as usize
            % ALL_THE_SAME_NODES
    })
}

pub fn empty_index() -> Vec<Page> {
    vec![
        empty_meta_page(),
        Page::spgist(Role::Leaf(Tree::Values)),
        Page::spgist(Role::Leaf(Tree::Nulls)),
    ]
}

pub struct Builder {
    pub(super) store: Store,
    pub(super) class: &'static OpClass,
    pub(super) toggles: Toggles,
    pub(super) draws: Draws,
}

impl Builder {
    /// Goes on from `pages`: those of `empty_index` or of `finish`.
    pub fn new(
        definition: Definition,
        toggles: Toggles,
        draws: Draws,
        pages: Vec<Page>,
    ) -> Builder {
        let cache = PageCache::read(&pages[0], definition.fillfactor);
        Builder {
            store: Store {
                buffers: Buffers::new(pages),
                cache,
            },
            class: definition.class,
            toggles,
            draws,
        }
    }

    /// Inserts a stretch of rows through one compiled copy of the hot path.
    pub fn insert(
        &mut self,
        rows: &Rows,
        stretch: Range<usize>,
        layout: usize,
    ) -> Result<(), BuildError> {
        type Build = fn(&mut Builder, &Rows, Range<usize>) -> Result<(), BuildError>;
        const BUILDS: [Build; COPIES] = copies!(spgbuild);
        BUILDS[layout](self, rows, stretch)
    }

    pub fn finish(self) -> Vec<Page> {
        let mut pages = self.store.buffers.into_pages();
        pages[0] = self.store.cache.to_meta_page();
        pages
    }
}

pub(super) struct Store {
    pub buffers: Buffers,
    cache: PageCache,
}

impl Store {
    #[inline(always)]
    pub fn note(&mut self, tree: Tree, block: Block) {
        spg_set_last_used_page(&mut self.cache, &self.buffers, tree, block);
    }

    pub fn page_for(&mut self, tree: Tree, wanted: Wanted, need: usize) -> Block {
        spg_get_buffer(&mut self.cache, &mut self.buffers, tree, wanted, need)
    }

    /// Points the parent's node, if there is a parent, at `child`.
    pub fn link(&mut self, parent: Option<Parent>, child: Tid) {
        if let Some(Parent { tuple, node }) = parent {
            Inner::set_downlink(
                self.buffers[tuple.block].item_mut(tuple.offset),
                node,
                child,
            );
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Parent {
    pub tuple: Tid,
    pub node: usize,
}

/// The two tuples that an insertion holds; their pages are pinned.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cursor {
    pub tree: Tree,
    pub current: Tid,
    pub parent: Option<Parent>,
}

impl Cursor {
    #[inline(always)]
    pub fn parent_is_on(&self, block: Block) -> bool {
        self.parent
            .is_some_and(|parent| parent.tuple.block == block)
    }

    /// The parent's block, unless the current tuple is on it too.
    #[inline(always)]
    pub fn separate_parent_block(&self) -> Option<Block> {
        self.parent
            .map(|parent| parent.tuple.block)
            .filter(|block| *block != self.current.block)
    }

    /// Follows the current tuple to where a split put it.
    pub fn move_to<const L: usize>(&mut self, store: &mut Store, tuple: Tid) {
        if tuple.block != self.current.block {
            if !self.parent_is_on(self.current.block) {
                release_buffer::<L>(&mut store.buffers, self.current.block);
            }
            if !self.parent_is_on(tuple.block) {
                read_buffer::<L>(&mut store.buffers, tuple.block);
            }
        }
        self.current = tuple;
    }
}
