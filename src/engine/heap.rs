//! A one-column table in heap pages, and its sequential scan.

use super::datum::{Datum, align8, bytes_at};
use super::layout::scatter;
use super::page::Page;
pub use super::placement::LONGEST_PLAIN_VALUE;
use super::placement::{Placement, TUPLE_HEADER};
use super::rows::Rows;
use super::tid::Tid;

const INFO_MASK: usize = 20;
const HAS_NULL: u8 = 1;

/// The last transaction whose rows a scan sees.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Snapshot {
    /// Taken before the late rows were written.
    Early = 1,
    Late = 2,
}

/// Loads int4 rows, of which `late_rows`, evenly spread, are hidden from an early snapshot.
pub fn load(rows: &Rows, late_rows: usize) -> Vec<Page> {
    let mut pages: Vec<Page> = Vec::with_capacity(rows.len() / 226 + 1);
    let mut placement = Placement::default();
    for (row, value) in rows.values().enumerate() {
        let bytes = value.map_or(&[][..], |value| value.0);
        let tid = placement.place(bytes.len());
        if tid.offset == 1 {
            pages.push(Page::new(0));
        }
        let is_late =
            late_rows > 0 && (row + 1) * late_rows / rows.len() > row * late_rows / rows.len();
        let writer = if is_late {
            Snapshot::Late
        } else {
            Snapshot::Early
        };
        let tuple = pages[tid.block as usize].append(align8(TUPLE_HEADER + bytes.len()));
        tuple[..4].copy_from_slice(&(writer as u32).to_le_bytes());
        tuple[INFO_MASK] = if value.is_none() { HAS_NULL } else { 0 };
        tuple[TUPLE_HEADER..][..bytes.len()].copy_from_slice(bytes);
    }
    pages
}

pub struct HeapScan<'a> {
    pages: &'a [Page],
    snapshot: Snapshot,
    at: Tid,
}

pub struct HeapTuple<'a> {
    pub tid: Tid,
    pub value: Option<Datum<'a>>,
}

impl<'a> HeapScan<'a> {
    pub fn new(pages: &'a [Page], snapshot: Snapshot) -> Self {
        HeapScan {
            pages,
            snapshot,
            at: Tid::new(0, 0),
        }
    }
}

/// The next visible row.
#[inline(never)]
pub fn heap_getnext<'a, const L: usize>(scan: &mut HeapScan<'a>) -> Option<HeapTuple<'a>> {
    scatter!(L);
    loop {
        let page = scan.pages.get(scan.at.block as usize)?;
        if scan.at.offset == page.max_offset() {
            scan.at = Tid::new(scan.at.block + 1, 0);
            continue;
        }
        scan.at.offset += 1;
        let tuple = page.item(scan.at.offset);
        if u32::from_le_bytes(bytes_at(tuple, 0)) <= scan.snapshot as u32 {
            let value = (tuple[INFO_MASK] & HAS_NULL == 0).then(|| Datum(&tuple[TUPLE_HEADER..]));
            return Some(HeapTuple {
                tid: scan.at,
                value,
            });
        }
    }
}
