//! The address of a tuple.

use std::fmt;

pub type Block = u32;
/// A line pointer's number, from 1. Zero is "none".
pub type Offset = u16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tid {
    pub block: Block,
    pub offset: Offset,
}

impl Tid {
    pub const INVALID: Tid = Tid::new(u32::MAX, 0);

    #[inline(always)]
    pub const fn new(block: Block, offset: Offset) -> Tid {
        Tid { block, offset }
    }

    #[inline(always)]
    pub fn is_valid(self) -> bool {
        self.offset != 0
    }

    #[inline(always)]
    pub fn from_bytes([a, b, c, d, e, f]: [u8; 6]) -> Tid {
        Tid::new(u32::from_le_bytes([c, d, a, b]), u16::from_le_bytes([e, f]))
    }

    #[inline(always)]
    pub fn to_bytes(self) -> [u8; 6] {
        let ([c, d, a, b], [e, f]) = (self.block.to_le_bytes(), self.offset.to_le_bytes());
        [a, b, c, d, e, f]
    }

    /// An integer that sorts as the TID does.
    #[inline(always)]
    pub fn to_int8(self) -> i64 {
        i64::from(self.block) << 16 | i64::from(self.offset)
    }

    #[inline(always)]
    pub fn from_int8(encoded: i64) -> Tid {
        Tid::new((encoded >> 16) as Block, encoded as Offset)
    }
}

impl fmt::Display for Tid {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "block {}, offset {}", self.block, self.offset)
    }
}
