//! Finds room for tuples on the few pages that are being filled.

use crate::engine::spgist::page::CAPACITY;
use crate::engine::tid::{Block, Offset, Tid};

/// Tuples that must share a page.
pub struct Size {
    pub bytes: usize,
    pub tuples: usize,
}

struct OpenPage {
    block: Block,
    free: usize,
    tuples: Offset,
}

/// The pages being filled. Keeping only a few open keeps neighbours in the tree on the same page.
#[derive(Default)]
pub struct Filling {
    open: Vec<OpenPage>,
}

impl Filling {
    const MOST_OPEN: usize = 16;

    pub fn has_room(&self, bytes: usize) -> bool {
        self.open.iter().any(|page| page.free >= bytes)
    }

    /// The free bytes of the open pages.
    pub fn free(&self) -> usize {
        self.open.iter().map(|page| page.free).sum()
    }

    /// The bytes of the open pages, free or not.
    pub fn capacity(&self) -> usize {
        self.open.len() * CAPACITY
    }

    /// Reserves room for the tuples, and returns the address of the first.
    pub fn reserve(
        &mut self,
        Size { bytes, tuples }: Size,
        new_block: impl FnOnce() -> Block,
    ) -> Tid {
        self.open.sort_unstable_by_key(|page| page.free);
        let tightest = self.open.partition_point(|page| page.free < bytes);
        if tightest == self.open.len() {
            self.open.push(OpenPage {
                block: new_block(),
                free: CAPACITY,
                tuples: 0,
            });
        }
        let page = &mut self.open[tightest];
        let first = Tid::new(page.block, page.tuples + 1);
        page.free -= bytes;
        page.tuples += tuples as Offset;
        if self.open.len() > Filling::MOST_OPEN {
            self.open.remove(0);
        }
        first
    }
}
