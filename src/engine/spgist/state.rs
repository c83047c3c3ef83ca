//! An index under construction, and the place that one insertion has reached in it.

use super::cache::{PageCache, Wanted, spg_get_buffer, spg_set_last_used_page};
use super::page::Tree;
use crate::engine::buffer::{Buffers, read_buffer, release_buffer};
use crate::engine::layout::COUNTING_COPY;
use crate::engine::opclass::OpClass;
use crate::engine::tid::{Block, Tid};
use crate::engine::toggle::Toggles;
use crate::engine::tuple::Inner;

/// The node that a row takes at the n-th allTheSame tuple on its way down.
pub type Draws = Box<dyn Fn(Tid, usize) -> usize>;

pub(super) struct BuildState {
    pub store: Store,
    pub class: &'static OpClass,
    pub toggles: Toggles,
    pub draws: Draws,
}

pub(super) struct Store {
    pub buffers: Buffers,
    pub cache: PageCache,
}

impl Store {
    /// For callers off the hot path.
    pub fn note(&mut self, tree: Tree, block: Block) {
        self.note_in::<COUNTING_COPY>(tree, block);
    }

    #[inline(always)]
    pub fn note_in<const L: usize>(&mut self, tree: Tree, block: Block) {
        spg_set_last_used_page::<L>(&mut self.cache, &self.buffers, tree, block);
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
