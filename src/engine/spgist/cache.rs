//! The last-used-page cache, which decides on which page a new tuple goes. It lives in the meta
//! page.

use super::page::{CAPACITY, PageRole, Tree, is_fixed};
use crate::engine::buffer::Buffers;
use crate::engine::calls::count_call;
use crate::engine::datum::bytes_at;
use crate::engine::layout::scatter;
use crate::engine::page::{PAGE_SIZE, Page};
use crate::engine::tid::Block;

const MAGIC: u32 = 0xBA0B_ABEE;
const UNSET: Block = u32::MAX;

/// The kind of page wanted. A child goes on the next block number modulo 3, so that two
/// insertions on a server never wait for each other's pages.
#[derive(Debug, Clone, Copy)]
pub enum Wanted {
    Inner { parity: Block },
    Leaf,
}

impl Wanted {
    pub fn beside(block: Block) -> Wanted {
        Wanted::Inner { parity: block % 3 }
    }

    pub fn below(block: Block) -> Wanted {
        Wanted::beside(block + 1)
    }

    fn slot(self, tree: Tree) -> usize {
        let within_tree = match self {
            Wanted::Inner { parity } => parity as usize,
            Wanted::Leaf => 3,
        };
        4 * tree as usize + within_tree
    }
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Slot {
    block: Block,
    free: u32,
}

pub struct PageCache {
    slots: [Slot; 8],
    /// The space that the fillfactor keeps free.
    reserve: usize,
}

pub fn has_magic(meta: &Page) -> bool {
    meta.contents().starts_with(&MAGIC.to_le_bytes())
}

fn meta_page(slots: &[Slot; 8]) -> Page {
    let mut page = Page::spgist(PageRole::Meta);
    page.set_contents(&[&MAGIC.to_le_bytes(), bytemuck::bytes_of(slots)].concat());
    page
}

pub fn empty_meta_page() -> Page {
    meta_page(
        &[Slot {
            block: UNSET,
            free: 0,
        }; 8],
    )
}

impl PageCache {
    pub fn read(meta: &Page, fillfactor: u8) -> PageCache {
        let slots = bytemuck::cast(bytes_at::<64>(meta.contents(), 4));
        PageCache {
            slots,
            reserve: PAGE_SIZE * usize::from(100 - fillfactor) / 100,
        }
    }

    pub fn to_meta_page(&self) -> Page {
        meta_page(&self.slots)
    }
}

/// Remembers a page if it has more room than the one remembered.
#[inline(never)]
pub fn spg_set_last_used_page<const L: usize>(
    cache: &mut PageCache,
    buffers: &Buffers,
    tree: Tree,
    block: Block,
) {
    scatter!(L);
    if is_fixed(block) {
        return;
    }
    let page = &buffers[block];
    let kind = if page.is_leaf() {
        Wanted::Leaf
    } else {
        Wanted::beside(block)
    };
    let (slot, free) = (&mut cache.slots[kind.slot(tree)], page.free() as u32);
    if slot.block == UNSET || slot.block == block || slot.free < free {
        *slot = Slot { block, free };
    }
}

/// A page with `need` bytes free that the insertion does not hold.
#[inline(never)]
pub fn spg_get_buffer(
    cache: &mut PageCache,
    buffers: &mut Buffers,
    tree: Tree,
    wanted: Wanted,
    need: usize,
) -> Block {
    count_call();
    let need = (need + cache.reserve).min(CAPACITY);
    let slot = &mut cache.slots[wanted.slot(tree)];
    if slot.block != UNSET
        && slot.free as usize >= need
        && !buffers.is_pinned(slot.block)
        && let Some(left) = buffers[slot.block].free().checked_sub(need)
    {
        slot.free = left as u32;
        return slot.block;
    }
    let Wanted::Inner { parity } = wanted else {
        return buffers.extend(Page::spgist(PageRole::Leaf(tree)));
    };
    loop {
        let block = buffers.extend(Page::spgist(PageRole::Inner(tree)));
        if block % 3 == parity {
            return block;
        }
        cache.slots[Wanted::beside(block).slot(tree)] = Slot {
            block,
            free: CAPACITY as u32,
        };
    }
}
