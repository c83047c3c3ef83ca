//! The rows of a one-column table: each value as a leaf stores it, and its place in the heap.

use std::ops::Range;

use xxhash_rust::xxh3::Xxh3;

use super::datum::Datum;
use super::placement::Placement;
use super::tid::Tid;
use super::value::ValueType;

#[derive(Debug, Clone)]
pub struct Rows {
    pub value_type: ValueType,
    /// The values end to end. A null takes no bytes; every value takes some.
    values: Vec<u8>,
    /// Where each row's value starts, and after them where the last one ends.
    starts: Vec<u64>,
    tids: Vec<[u8; 6]>,
    placement: Placement,
}

/// The three arrays of `Rows`, for passing them to another process.
pub struct Parts<'a> {
    pub starts: &'a [u64],
    pub tids: &'a [[u8; 6]],
    pub values: &'a [u8],
}

impl Rows {
    pub fn new(value_type: ValueType) -> Rows {
        Rows::from_parts(value_type, vec![0], Vec::new(), Vec::new())
    }

    /// `starts` may count from any base, as a range cut from the middle of a table does.
    pub fn from_parts(
        value_type: ValueType,
        mut starts: Vec<u64>,
        tids: Vec<[u8; 6]>,
        values: Vec<u8>,
    ) -> Rows {
        let base = starts[0];
        for start in &mut starts {
            *start -= base;
        }
        Rows {
            value_type,
            values,
            starts,
            tids,
            placement: Placement::default(),
        }
    }

    pub fn parts(&self) -> Parts<'_> {
        Parts {
            starts: &self.starts,
            tids: &self.tids,
            values: &self.values,
        }
    }

    /// Adds a row where a fresh `COPY` would put it.
    pub fn push(&mut self, value: Option<Datum>) {
        let tid = self.placement.place(value.map_or(0, |value| value.0.len()));
        self.push_at(value, tid);
    }

    pub fn push_at(&mut self, value: Option<Datum>, tid: Tid) {
        self.values
            .extend_from_slice(value.map_or(&[], |value| value.0));
        self.starts.push(self.values.len() as u64);
        self.tids.push(tid.to_bytes());
    }

    /// A fresh table of the given rows, in the given order.
    pub fn select(&self, order: impl IntoIterator<Item = usize>) -> Rows {
        let mut selected = Rows::new(self.value_type);
        for row in order {
            selected.push(self.value(row));
        }
        selected
    }

    pub fn len(&self) -> usize {
        self.tids.len()
    }

    pub fn is_empty(&self) -> bool {
        self.tids.is_empty()
    }

    pub fn all(&self) -> Range<usize> {
        0..self.len()
    }

    #[inline(always)]
    pub fn value(&self, row: usize) -> Option<Datum<'_>> {
        let bytes = &self.values[self.starts[row] as usize..self.starts[row + 1] as usize];
        (!bytes.is_empty()).then_some(Datum(bytes))
    }

    pub fn values(&self) -> impl Iterator<Item = Option<Datum<'_>>> {
        self.all().map(|row| self.value(row))
    }

    #[inline(always)]
    pub fn tid(&self, row: usize) -> Tid {
        Tid::from_bytes(self.tids[row])
    }

    pub fn value_bytes(&self) -> usize {
        self.values.len()
    }

    pub fn digest(&self) -> u64 {
        let mut hasher = Xxh3::new();
        hasher.update(bytemuck::cast_slice(&self.starts));
        hasher.update(&self.values);
        hasher.digest()
    }
}
