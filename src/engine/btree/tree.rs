//! The btree's pages: loading sorted entries, and inserting one more.

use crate::engine::calls::count_call;
use crate::engine::datum::bytes_at;
use crate::engine::heap::HeapTuple;
use crate::engine::memory::Pbox;
use crate::engine::page::{POINTER_SIZE, Page, page_add_item};
use crate::engine::tid::{Block, Offset, Tid};

const SPECIAL_SIZE: usize = 16;
const ITEM_SIZE: usize = 16;
/// Entries on a closed page at the default fillfactors, 90 and 70. The last page takes one more.
const PER_LEAF: usize = 366;
const PER_INNER: usize = 284;
const NULL_KEY: i64 = i64::MAX;

/// Ordered by key, nulls last, and then by row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub key: i64,
    pub row: Tid,
}

impl Entry {
    #[inline(always)]
    pub fn of(tuple: HeapTuple) -> Entry {
        Entry {
            key: tuple.value.map_or(NULL_KEY, |value| {
                i32::from_le_bytes(bytes_at(value.0, 0)).into()
            }),
            row: tuple.tid,
        }
    }
}

/// An entry on a page. On a leaf `child` is 0; elsewhere the entry is the child's first.
#[derive(Clone, Copy)]
struct PageEntry {
    entry: Entry,
    child: Block,
}

impl PageEntry {
    fn read(page: &Page, offset: Offset) -> PageEntry {
        let bytes = page.item(offset);
        let key = if bytes[6] == 1 {
            NULL_KEY
        } else {
            i32::from_le_bytes(bytes_at(bytes, 8)).into()
        };
        PageEntry {
            entry: Entry {
                key,
                row: Tid::from_bytes(bytes_at(bytes, 0)),
            },
            child: u32::from_le_bytes(bytes_at(bytes, 12)),
        }
    }

    fn all(page: &Page) -> impl Iterator<Item = PageEntry> {
        page.offsets().map(|offset| PageEntry::read(page, offset))
    }

    fn encode(self) -> [u8; ITEM_SIZE] {
        let mut bytes = [0; ITEM_SIZE];
        bytes[..6].copy_from_slice(&self.entry.row.to_bytes());
        bytes[6] = (self.entry.key == NULL_KEY).into();
        bytes[8..12].copy_from_slice(&(self.entry.key as i32).to_le_bytes());
        bytes[12..].copy_from_slice(&self.child.to_le_bytes());
        bytes
    }
}

pub struct Btree {
    /// Block 0 stands for the meta page.
    pub pages: Vec<Page>,
    root: Block,
    /// Levels of pages; 0 for an empty tree.
    pub depth: u32,
}

/// A slot of the sort: the key beside a pointer to the whole tuple, which breaks ties.
pub(super) struct SortTuple<'c> {
    pub key: i64,
    pub tuple: Pbox<'c, Entry>,
    pub _flags: u64,
}

#[inline(never)]
pub(super) fn bt_load(sorted: &[SortTuple]) -> Btree {
    count_call();
    let mut tree = Btree {
        pages: Vec::with_capacity(sorted.len() / 360 + 8),
        root: 0,
        depth: 0,
    };
    tree.pages.push(Page::new(SPECIAL_SIZE));
    let mut level = tree.write_level(
        sorted.iter().map(|slot| PageEntry {
            entry: *slot.tuple,
            child: 0,
        }),
        PER_LEAF,
    );
    while level.len() > 1 {
        level = tree.write_level(level.into_iter(), PER_INNER);
    }
    tree
}

#[inline(never)]
fn page_of(items: impl Iterator<Item = PageEntry>) -> Page {
    count_call();
    let mut page = Page::new(SPECIAL_SIZE);
    for item in items {
        page.append(ITEM_SIZE).copy_from_slice(&item.encode());
    }
    page
}

impl Btree {
    /// Appends a page and returns the item that points at it.
    fn add_page(&mut self, page: Page) -> PageEntry {
        self.pages.push(page);
        PageEntry {
            entry: PageEntry::read(&page, 1).entry,
            child: self.pages.len() as Block - 1,
        }
    }

    /// Writes a new top level, and returns the items for the level above.
    fn write_level(
        &mut self,
        mut items: impl ExactSizeIterator<Item = PageEntry>,
        per_page: usize,
    ) -> Vec<PageEntry> {
        let mut parents = Vec::new();
        self.depth += u32::from(items.len() > 0);
        while items.len() > 0 {
            let taken = if items.len() == per_page + 1 {
                per_page + 1
            } else {
                per_page
            };
            parents.push(self.add_page(page_of(items.by_ref().take(taken))));
            self.root = self.pages.len() as Block - 1;
        }
        parents
    }

    /// The leaves' entries in block order, as a vacuum scan meets them.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.pages
            .iter()
            .flat_map(PageEntry::all)
            .filter(|item| item.child == 0)
            .map(|item| item.entry)
    }

    pub fn contains(&self, entry: Entry) -> bool {
        let mut block = self.root;
        while block != 0 {
            let page = &self.pages[block as usize];
            let item = PageEntry::read(page, last_at_most(page, entry).max(1));
            if item.child == 0 {
                return item.entry == entry;
            }
            block = item.child;
        }
        false
    }

    #[inline(never)]
    pub(super) fn insert(&mut self, entry: Entry) {
        count_call();
        if self.root == 0 {
            self.write_level([PageEntry { entry, child: 0 }].into_iter(), PER_LEAF);
        } else if let Some(right) = self.insert_below(self.root, entry) {
            let left = PageEntry {
                entry: PageEntry::read(&self.pages[self.root as usize], 1).entry,
                child: self.root,
            };
            self.write_level([left, right].into_iter(), PER_INNER);
        }
    }

    /// Returns the item for a new right sibling if the page had to split.
    fn insert_below(&mut self, block: Block, entry: Entry) -> Option<PageEntry> {
        let page = &mut self.pages[block as usize];
        let mut before = last_at_most(page, entry);
        let item = match PageEntry::read(page, before.max(1)).child {
            0 => PageEntry { entry, child: 0 },
            child => {
                if before == 0 {
                    // A new lowest entry also becomes the first child's separator.
                    page.item_mut(1)
                        .copy_from_slice(&PageEntry { entry, child }.encode());
                    before = 1;
                }
                self.insert_below(child, entry)?
            }
        };
        let page = &mut self.pages[block as usize];
        if page.free() >= ITEM_SIZE + POINTER_SIZE {
            page_add_item(page, &item.encode(), before + 1);
            return None;
        }
        let mut items: Vec<PageEntry> = PageEntry::all(page).collect();
        items.insert(before.into(), item);
        let right = page_of(items.drain(items.len() / 2..));
        *page = page_of(items.into_iter());
        Some(self.add_page(right))
    }
}

/// The last offset whose entry is not above `entry`, or 0.
fn last_at_most(page: &Page, entry: Entry) -> Offset {
    let (mut low, mut high) = (0, page.max_offset());
    while low < high {
        let middle = (low + high).div_ceil(2);
        if PageEntry::read(page, middle).entry <= entry {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    low
}
