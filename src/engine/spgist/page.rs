//! What SP-GiST adds to a page: flags, and placeholders that keep offsets stable.

use crate::engine::calls::count_call;
use crate::engine::page::{
    HEADER_SIZE, PAGE_SIZE, POINTER_SIZE, Page, page_add_item, page_index_multi_delete,
    page_index_tuple_delete,
};
use crate::engine::tid::{Block, Offset};
use crate::engine::tuple::{self, PLACEHOLDER, State};

pub const SPECIAL_SIZE: usize = 8;
/// An empty page's free space.
pub const CAPACITY: usize = PAGE_SIZE - HEADER_SIZE - SPECIAL_SIZE;

const FLAGS: usize = PAGE_SIZE - SPECIAL_SIZE;
const REDIRECTS: usize = FLAGS + 2;
const PLACEHOLDERS: usize = FLAGS + 4;
const PAGE_ID: usize = FLAGS + 6;
const SPGIST_ID: usize = 0xFF82;
const META: usize = 1;
const LEAF: usize = 4;
const NULLS: usize = 8;

/// Values and nulls have a tree each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tree {
    Values = 0,
    Nulls = 1,
}

impl Tree {
    pub const BOTH: [Tree; 2] = [Tree::Values, Tree::Nulls];

    pub const fn root(self) -> Block {
        1 + self as Block
    }
}

/// The meta page and the two roots.
pub fn is_fixed(block: Block) -> bool {
    block <= Tree::Nulls.root()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PageRole {
    Meta,
    Inner(Tree),
    Leaf(Tree),
}

impl PageRole {
    fn flags(self) -> usize {
        match self {
            PageRole::Meta => META,
            PageRole::Inner(tree) => NULLS * tree as usize,
            PageRole::Leaf(tree) => LEAF | (NULLS * tree as usize),
        }
    }
}

/// What a tuple of this size takes from a page.
#[inline(always)]
pub const fn cost(size: usize) -> usize {
    size + POINTER_SIZE
}

impl Page {
    pub fn spgist(role: PageRole) -> Page {
        let mut page: Page = bytemuck::Zeroable::zeroed();
        page.format_spgist(role);
        page
    }

    /// As `spgist`, in place, for a page that is all zeros.
    pub fn format_spgist(&mut self, role: PageRole) {
        self.format(SPECIAL_SIZE);
        self.set(FLAGS, role.flags());
        self.set(PAGE_ID, SPGIST_ID);
    }

    pub fn has_spgist_id(&self) -> bool {
        self.get(PAGE_ID) == SPGIST_ID
    }

    /// `None` for flags that make no sense.
    pub fn role(&self) -> Option<PageRole> {
        let roles = Tree::BOTH
            .into_iter()
            .flat_map(|tree| [PageRole::Inner(tree), PageRole::Leaf(tree)]);
        roles
            .chain([PageRole::Meta])
            .find(|role| role.flags() == self.get(FLAGS))
    }

    #[inline(always)]
    pub fn is_leaf(&self) -> bool {
        self.get(FLAGS) & LEAF != 0
    }

    pub fn redirects(&self) -> usize {
        self.get(REDIRECTS)
    }

    pub fn placeholders(&self) -> usize {
        self.get(PLACEHOLDERS)
    }

    /// Free space, counting one placeholder that a new tuple could take over.
    pub fn room(&self) -> usize {
        self.free() + self.placeholders().min(1) * cost(PLACEHOLDER.len())
    }

    pub fn replace_item(&mut self, offset: Offset, tuple: &[u8]) {
        page_index_tuple_delete(self, offset);
        page_add_item(self, tuple, offset);
    }
}

/// Adds a tuple, in the first placeholder's stead if there is one.
#[inline(never)]
pub fn spg_page_add_new_item(page: &mut Page, tuple: &[u8]) -> Offset {
    count_call();
    if page.placeholders() > 0
        && page.free() + PLACEHOLDER.len() >= tuple.len()
        && let Some(offset) = page
            .offsets()
            .find(|offset| tuple::state(page.item(*offset)) == State::Placeholder)
    {
        page.replace_item(offset, tuple);
        page.set(PLACEHOLDERS, page.placeholders() - 1);
        return offset;
    }
    let offset = page.max_offset() + 1;
    page_add_item(page, tuple, offset);
    offset
}

/// Turns tuples into placeholders.
#[inline(never)]
pub fn spg_page_index_multi_delete(page: &mut Page, offsets: &mut [Offset]) {
    count_call();
    offsets.sort_unstable();
    page_index_multi_delete(page, offsets);
    for offset in offsets.iter() {
        page_add_item(page, &PLACEHOLDER, *offset);
    }
    page.set(PLACEHOLDERS, page.placeholders() + offsets.len());
}
