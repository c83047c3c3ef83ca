//! Where a fresh one-column table puts its rows.

use super::datum::align8;
use super::page::{HEADER_SIZE, PAGE_SIZE, POINTER_SIZE};
use super::tid::{Offset, Tid};

pub const TUPLE_HEADER: usize = 24;
/// A server compresses a longer value or moves it out of line, so we cannot know its TID.
pub const LONGEST_PLAIN_VALUE: usize = 2004;
const OUT_OF_LINE_POINTER: usize = 18;

#[derive(Debug, Clone, Default)]
pub struct Placement {
    block: u32,
    offset: Offset,
    used: usize,
}

impl Placement {
    pub fn place(&mut self, value_size: usize) -> Tid {
        let stored = if value_size > LONGEST_PLAIN_VALUE {
            OUT_OF_LINE_POINTER
        } else {
            value_size
        };
        let cost = align8(TUPLE_HEADER + stored) + POINTER_SIZE;
        if self.used + cost > PAGE_SIZE - HEADER_SIZE {
            *self = Placement {
                block: self.block + 1,
                ..Placement::default()
            };
        }
        self.used += cost;
        self.offset += 1;
        Tid::new(self.block, self.offset)
    }
}
