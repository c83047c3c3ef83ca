//! An index's pages in memory, and which of them an insertion holds.

use std::ops::{Index, IndexMut};

use super::counter::{Counter, count};
use super::layout::scatter;
use super::page::Page;
use super::tid::Block;

pub struct Buffers {
    pages: Vec<Page>,
    pinned: Vec<bool>,
}

impl Buffers {
    pub fn new(pages: Vec<Page>) -> Buffers {
        Buffers {
            pinned: vec![false; pages.len()],
            pages,
        }
    }

    pub fn extend(&mut self, page: Page) -> Block {
        self.pages.push(page);
        self.pinned.push(false);
        self.pages.len() as Block - 1
    }

    pub fn is_pinned(&self, block: Block) -> bool {
        self.pinned[block as usize]
    }

    pub fn into_pages(self) -> Vec<Page> {
        self.pages
    }
}

#[inline(never)]
pub fn read_buffer<const L: usize>(buffers: &mut Buffers, block: Block) {
    scatter!(L);
    count(Counter::BufferReads);
    buffers.pinned[block as usize] = true;
}

#[inline(never)]
pub fn release_buffer<const L: usize>(buffers: &mut Buffers, block: Block) {
    scatter!(L);
    buffers.pinned[block as usize] = false;
}

impl Index<Block> for Buffers {
    type Output = Page;

    #[inline(always)]
    fn index(&self, block: Block) -> &Page {
        &self.pages[block as usize]
    }
}

impl IndexMut<Block> for Buffers {
    #[inline(always)]
    fn index_mut(&mut self, block: Block) -> &mut Page {
        &mut self.pages[block as usize]
    }
}
