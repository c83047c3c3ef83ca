//! The 8 kB slotted page that heaps and indexes share.

use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::Xxh3;

use super::datum::bytes_at;
use super::tid::{Block, Offset};
use crate::engine::calls::count_call;

pub const PAGE_SIZE: usize = 8192;
pub const HEADER_SIZE: usize = 24;
pub const POINTER_SIZE: usize = 4;

const CHECKSUM: usize = 8;
const FLAGS: usize = 10;
const LOWER: usize = 12;
const UPPER: usize = 14;
const SPECIAL: usize = 16;
const VERSION: usize = 18;
const PRUNE_XID: usize = 20;
const SIZE_AND_VERSION: u16 = 0x2004;
const IN_USE: u32 = 1 << 15;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct Page([u8; PAGE_SIZE]);

/// Where a line pointer says that its tuple lies.
#[derive(Debug, Clone, Copy)]
pub struct Extent {
    pub start: usize,
    pub len: usize,
}

impl Page {
    /// An empty page whose last `special` bytes belong to the access method.
    pub fn new(special: usize) -> Page {
        let mut page = Page::zeroed();
        page.format(special);
        page
    }

    /// As `new`, in place, for a page that is all zeros.
    pub fn format(&mut self, special: usize) {
        self.set(LOWER, HEADER_SIZE);
        self.set(UPPER, PAGE_SIZE - special);
        self.set(SPECIAL, PAGE_SIZE - special);
        self.set(VERSION, SIZE_AND_VERSION.into());
    }

    pub fn bytes(&self) -> &[u8; PAGE_SIZE] {
        &self.0
    }

    #[inline(always)]
    pub(super) fn get(&self, at: usize) -> usize {
        u16::from_le_bytes(bytes_at(&self.0, at)).into()
    }

    #[inline(always)]
    pub(super) fn set(&mut self, at: usize, value: usize) {
        self.0[at..at + 2].copy_from_slice(&(value as u16).to_le_bytes());
    }

    pub fn is_zero(&self) -> bool {
        self.0 == [0; PAGE_SIZE]
    }

    /// Whether a server has written WAL for this page.
    pub fn has_lsn(&self) -> bool {
        self.0[..CHECKSUM] != [0; 8]
    }

    pub fn stored_checksum(&self) -> u16 {
        self.get(CHECKSUM) as u16
    }

    pub fn store_checksum(&mut self, checksum: u16) {
        self.set(CHECKSUM, checksum.into());
    }

    /// Whether the header's fields can be trusted as addresses, for this size of special space.
    pub fn header_is_sound(&self, special: usize) -> bool {
        let (lower, upper) = (self.get(LOWER), self.get(UPPER));
        self.get(VERSION) == usize::from(SIZE_AND_VERSION)
            && self.get(SPECIAL) == PAGE_SIZE - special
            && self.get(FLAGS) == 0
            && self.0[PRUNE_XID..HEADER_SIZE] == [0; 4]
            && (HEADER_SIZE..=upper).contains(&lower)
            && upper <= PAGE_SIZE - special
            && lower.is_multiple_of(POINTER_SIZE)
    }

    /// The bytes that tuples fill.
    pub fn tuple_area(&self) -> std::ops::Range<usize> {
        self.get(UPPER)..self.get(SPECIAL)
    }

    /// The bytes after the header, on a page that has them in place of line pointers.
    pub fn contents(&self) -> &[u8] {
        &self.0[HEADER_SIZE..]
    }

    pub fn contents_mut(&mut self) -> &mut [u8] {
        &mut self.0[HEADER_SIZE..]
    }

    /// The access method's own bytes at the end of the page.
    pub fn special_mut(&mut self) -> &mut [u8] {
        let start = self.get(SPECIAL).min(PAGE_SIZE);
        &mut self.0[start..]
    }

    /// Clears the header's LSN, checksum and hints.
    pub fn clear_volatile_header(&mut self) {
        self.0[..LOWER].fill(0);
        self.0[PRUNE_XID..HEADER_SIZE].fill(0);
    }

    /// Clears the free space, unless `pd_lower` was never moved. BRIN's range map, and the
    /// metapages of versions before 11, keep their data there.
    pub fn clear_free_space(&mut self) {
        let (lower, upper) = (self.get(LOWER), self.get(UPPER));
        if lower > HEADER_SIZE
            && let Some(free) = self.0.get_mut(lower..upper)
        {
            free.fill(0);
        }
    }

    pub fn set_contents(&mut self, contents: &[u8]) {
        self.0[HEADER_SIZE..][..contents.len()].copy_from_slice(contents);
        self.set(LOWER, HEADER_SIZE + contents.len());
    }

    #[inline(always)]
    pub fn free(&self) -> usize {
        self.get(UPPER) - self.get(LOWER)
    }

    #[inline(always)]
    pub fn max_offset(&self) -> Offset {
        ((self.get(LOWER) - HEADER_SIZE) / POINTER_SIZE) as Offset
    }

    pub fn offsets(&self) -> std::ops::RangeInclusive<Offset> {
        1..=self.max_offset()
    }

    #[inline(always)]
    fn pointer_address(offset: Offset) -> usize {
        HEADER_SIZE - POINTER_SIZE + POINTER_SIZE * usize::from(offset)
    }

    #[inline(always)]
    fn pointer(&self, offset: Offset) -> u32 {
        u32::from_le_bytes(bytes_at(&self.0, Self::pointer_address(offset)))
    }

    #[inline(always)]
    fn set_pointer(&mut self, offset: Offset, Extent { start, len }: Extent) {
        let pointer = start as u32 | IN_USE | (len as u32) << 17;
        self.0[Self::pointer_address(offset)..][..POINTER_SIZE]
            .copy_from_slice(&pointer.to_le_bytes());
    }

    pub fn pointer_in_use(&self, offset: Offset) -> bool {
        self.pointer(offset) & (3 << 15) == IN_USE
    }

    #[inline(always)]
    pub fn extent(&self, offset: Offset) -> Extent {
        let pointer = self.pointer(offset) as usize;
        Extent {
            start: pointer & 0x7FFF,
            len: pointer >> 17,
        }
    }

    #[inline(always)]
    pub fn item(&self, offset: Offset) -> &[u8] {
        let Extent { start, len } = self.extent(offset);
        &self.0[start..start + len]
    }

    #[inline(always)]
    pub fn item_mut(&mut self, offset: Offset) -> &mut [u8] {
        let Extent { start, len } = self.extent(offset);
        &mut self.0[start..start + len]
    }

    /// Opens a last line pointer and returns its tuple's bytes, to be filled.
    #[inline(always)]
    pub fn append(&mut self, len: usize) -> &mut [u8] {
        assert!(
            len + POINTER_SIZE <= self.free(),
            "the caller checks for room"
        );
        let start = self.get(UPPER) - len;
        self.set(UPPER, start);
        self.set(LOWER, self.get(LOWER) + POINTER_SIZE);
        self.set_pointer(self.max_offset(), Extent { start, len });
        &mut self.0[start..start + len]
    }
}

/// Puts a tuple below all others and opens line pointer `offset` for it.
#[inline(never)]
pub fn page_add_item(page: &mut Page, tuple: &[u8], offset: Offset) {
    count_call();
    page.append(tuple.len()).copy_from_slice(tuple);
    let last = page.max_offset();
    if offset < last {
        let extent = page.extent(last);
        let from = Page::pointer_address(offset);
        page.0
            .copy_within(from..Page::pointer_address(last), from + POINTER_SIZE);
        page.set_pointer(offset, extent);
    }
}

/// Closes a line pointer and the gap that its tuple leaves.
#[inline(never)]
pub fn page_index_tuple_delete(page: &mut Page, offset: Offset) {
    count_call();
    let gone = page.extent(offset);
    let (lower, upper) = (page.get(LOWER), page.get(UPPER));
    let at = Page::pointer_address(offset);
    page.0.copy_within(at + POINTER_SIZE..lower, at);
    page.0.copy_within(upper..gone.start, upper + gone.len);
    page.set(LOWER, lower - POINTER_SIZE);
    page.set(UPPER, upper + gone.len);
    let pointers: &mut [u32] =
        bytemuck::cast_slice_mut(&mut page.0[HEADER_SIZE..lower - POINTER_SIZE]);
    for pointer in pointers {
        *pointer += if (*pointer & 0x7FFF) < gone.start as u32 {
            gone.len as u32
        } else {
            0
        };
    }
}

/// Deletes the tuples at ascending `offsets`. Three or more repack the survivors in pointer order.
#[inline(never)]
pub fn page_index_multi_delete(page: &mut Page, offsets: &[Offset]) {
    count_call();
    if offsets.len() <= 2 {
        for offset in offsets.iter().rev() {
            page_index_tuple_delete(page, *offset);
        }
        return;
    }
    let old = *page;
    page.set(LOWER, HEADER_SIZE);
    page.set(UPPER, page.get(SPECIAL));
    let mut doomed = offsets.iter().peekable();
    for offset in old
        .offsets()
        .filter(|offset| doomed.next_if_eq(&offset).is_none())
    {
        let tuple = old.item(offset);
        page.append(tuple.len()).copy_from_slice(tuple);
    }
}

/// The page without what two equal builds may differ in: LSN, checksum and the hole's stale bytes.
pub fn masked(page: &Page) -> Page {
    let mut copy = *page;
    copy.0[..FLAGS].fill(0);
    if let Some(hole) = copy.0.get_mut(page.get(LOWER)..page.get(UPPER)) {
        hole.fill(0);
    }
    copy
}

pub fn digest(pages: &[Page]) -> u64 {
    let mut hasher = Xxh3::new();
    for page in pages {
        hasher.update(&masked(page).0);
    }
    hasher.digest()
}

/// The checksum that a server with `data_checksums` expects of this page at this block.
pub fn checksum(page: &Page, block: Block) -> u16 {
    let mut sums: [u32; 32] = [
        0x5B1F36E9, 0xB8525960, 0x02AB50AA, 0x1DE66D2A, 0x79FF467A, 0x9BB9F8A3, 0x217E7CD2,
        0x83E13D2C, 0xF8D4474F, 0xE39EB970, 0x42C6AE16, 0x993216FA, 0x7B093B5D, 0x98DAFF3C,
        0xF718902A, 0x0B1C9CDB, 0xE58F764B, 0x187636BC, 0x5D7B3BB1, 0xE73DE7DE, 0x92BEC979,
        0xCCA6C0B2, 0x304A0979, 0x85AA43D4, 0x783125BB, 0x6CA8EAA2, 0xE407EAC6, 0x4B5CFC3E,
        0x9FBF8C76, 0x15CA20BE, 0xF2CA9FD3, 0x959BD756,
    ];
    let mut copy = *page;
    copy.store_checksum(0);
    let rows: &[[u32; 32]] = bytemuck::cast_slice(std::slice::from_ref(&copy));
    for row in rows.iter().chain(&[[0; 32]; 2]) {
        for (sum, word) in sums.iter_mut().zip(row) {
            let mixed = *sum ^ word;
            *sum = mixed.wrapping_mul(16_777_619) ^ (mixed >> 17);
        }
    }
    (sums.iter().fold(block, |all, sum| all ^ sum) % 65_535 + 1) as u16
}
