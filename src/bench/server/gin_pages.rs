//! Reads from a GIN index's pages how long the list of each key is.

use crate::engine::page::{HEADER_SIZE, PAGE_SIZE, Page};
use crate::measure::forecast::GinKeyStats;

/// A page's flags are its last two bytes.
const OF_A_LIST: u16 = 1;
const LEAF: u16 = 2;
const SPECIAL_SIZE: usize = 8;
/// A page of a list has its highest address before the list.
const BOUND_SIZE: usize = 8;
const ADDRESS_SIZE: usize = 6;
const ADDRESSES_A_PAGE: u64 = 2048;

/// An entry keeps in the place of a row's address where its list begins, and how long that is.
struct Entry<'a>(&'a [u8]);

impl Entry<'_> {
    const IN_A_TREE: u16 = u16::MAX;

    fn field(&self, at: usize) -> u16 {
        u16::from_le_bytes([self.0[at], self.0[at + 1]])
    }

    fn list_start(&self) -> usize {
        self.field(2).into()
    }

    fn rows(&self) -> u16 {
        self.field(4)
    }

    /// From the first address of its list to the last. After the first and the length come the gaps,
    /// in seven bits a byte, with the lowest first.
    fn span(&self) -> u64 {
        let length_at = self.list_start() + ADDRESS_SIZE;
        let gaps = &self.0[length_at + 2..][..self.field(length_at).into()];
        let gap = |bytes: &[u8]| {
            (bytes.iter().rev()).fold(0, |gap, byte| gap << 7 | u64::from(byte & 0x7f))
        };
        gaps.split_inclusive(|byte| *byte < 0x80).map(gap).sum()
    }

    /// Whether its rows were sampled together. Two rows are often near each other by chance.
    fn is_local(&self) -> bool {
        match self.rows() {
            0 | 1 => false,
            2 => self.span() == 1,
            _ => self.span() < 2 * ADDRESSES_A_PAGE,
        }
    }
}

fn flags(page: &Page) -> u16 {
    u16::from_le_bytes(*page.bytes().last_chunk().expect("a page has two bytes"))
}

pub fn key_stats(pages: &[Page]) -> GinKeyStats {
    let mut key_stats = GinKeyStats::default();
    for page in pages {
        match flags(page) & (OF_A_LIST | LEAF) {
            LEAF => count_entries(page, &mut key_stats),
            kind if kind & LEAF != 0 => {
                let room = PAGE_SIZE - HEADER_SIZE - BOUND_SIZE - SPECIAL_SIZE;
                key_stats.in_trees.list_bytes += room.saturating_sub(page.free()) as f64;
            }
            _ => {}
        }
    }
    key_stats
}

fn count_entries(page: &Page, key_stats: &mut GinKeyStats) {
    for offset in page.offsets() {
        let entry = Entry(page.item(offset));
        let (group, key_bytes) = match entry.rows() {
            Entry::IN_A_TREE => (&mut key_stats.in_trees, entry.0.len()),
            _ if entry.is_local() => (&mut key_stats.local, entry.list_start()),
            rows => (
                key_stats.listed.entry(rows).or_default(),
                entry.list_start(),
            ),
        };
        group.keys += 1.0;
        group.key_bytes += key_bytes as f64;
        group.list_bytes += entry.0.len().saturating_sub(key_bytes) as f64;
    }
}
