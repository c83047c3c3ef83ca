//! Reads from a GIN index's pages how long the list of each key is.

use crate::engine::page::{HEADER_SIZE, PAGE_SIZE, Page};
use crate::measure::forecast::GinKeyStats;

/// A page's flags are its last two bytes.
const OF_A_LIST: u16 = 1;
const LEAF: u16 = 2;
const SPECIAL_SIZE: usize = 8;
/// A page of a list has its highest address before the list.
const BOUND_SIZE: usize = 8;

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
