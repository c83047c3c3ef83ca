//! range_ops on a type that the engine does not build, as far as a checker can follow it.
//!
//! Every stored range names its type's OID. That is enough for the built-in types whose bounds are
//! integers inside. How numeric bounds and those of users' types compare is not known here.

use super::interface::{Branch, layout_fault};
use super::nesting::range_within;
use super::range::quadrant;
use crate::engine::datum::Datum;
use crate::engine::tuple::Inner;
use crate::engine::value::range::{
    EMPTY, LOWER_INCLUSIVE, LOWER_INFINITE, Span, UPPER_INCLUSIVE, UPPER_INFINITE,
};

const FIRST_USER_OID: u32 = 16384;

#[derive(Debug, Clone, Copy)]
pub struct OtherRange {
    oid: u32,
    pub name: &'static str,
    /// In bytes, if the bounds compare as signed integers.
    bound_size: Option<usize>,
}

/// The OID that a stored range begins with.
pub fn type_oid(value: Datum) -> Option<u32> {
    Some(u32::from_le_bytes(*value.checked_body()?.first_chunk()?))
}

/// A stored range, taken apart.
struct Stored<'a> {
    bounds: &'a [u8],
    flags: u8,
}

impl OtherRange {
    pub fn with_oid(oid: u32) -> Option<OtherRange> {
        let (name, bound_size) = match oid {
            3906 => ("numrange", None),
            3908 => ("tsrange", Some(8)),
            3910 => ("tstzrange", Some(8)),
            3912 => ("daterange", Some(4)),
            FIRST_USER_OID.. => ("a user's range type", None),
            _ => return None,
        };
        Some(OtherRange {
            oid,
            name,
            bound_size,
        })
    }

    pub fn can_compare(self) -> bool {
        self.bound_size.is_some()
    }

    pub fn is_sound(self, value: Datum) -> bool {
        self.stored(value).is_some_and(|stored| {
            self.span(&stored)
                .is_none_or(|span| span.lower < span.upper)
        })
    }

    pub fn inner_fault(self, inner: Inner) -> Option<&'static str> {
        let prefix_is_sound = match inner.prefix() {
            Some(centroid) => self.is_sound(centroid),
            None => inner.all_the_same(),
        };
        layout_fault(inner, prefix_is_sound, &[4, 5])
    }

    /// The node that holds the value under this centroid, if that can be told.
    pub fn node_for(self, centroid: Datum, value: Datum) -> Option<usize> {
        let centroid = self.span(&self.stored(centroid)?)?;
        Some(quadrant(centroid, self.span(&self.stored(value)?)))
    }

    /// As [`lies_within`](super::nesting::lies_within).
    pub fn lies_within(self, inner: Branch, outer: Branch) -> bool {
        let centroid = |branch: Branch| self.span(&self.stored(branch.prefix?)?);
        inner.node == outer.node && range_within(inner.node, centroid(inner), centroid(outer))
    }

    /// `None` unless the type, the flags and the length agree.
    fn stored(self, value: Datum<'_>) -> Option<Stored<'_>> {
        if type_oid(value)? != self.oid {
            return None;
        }
        let (&flags, bounds) = value.body()[size_of::<u32>()..].split_last()?;
        let finite_bounds = if flags == EMPTY {
            0
        } else {
            let lower = finite_count(flags & !UPPER_INCLUSIVE & !UPPER_INFINITE)?;
            lower + finite_count(flags & (UPPER_INCLUSIVE | UPPER_INFINITE))?
        };
        let length_agrees = match self.bound_size {
            Some(size) => bounds.len() == finite_bounds * size,
            None => bounds.is_empty() == (finite_bounds == 0),
        };
        length_agrees.then_some(Stored { bounds, flags })
    }

    /// `None` for an empty range, and for bounds that we cannot read. Each value is doubled, which
    /// leaves room for a bound that lies just after it.
    fn span(self, stored: &Stored) -> Option<Span> {
        let size = self.bound_size?;
        let has = |flag: u8| stored.flags & flag != 0;
        if has(EMPTY) {
            return None;
        }
        let mut doubled = stored.bounds.chunks(size).map(|bytes| 2 * signed(bytes));
        let lower = if has(LOWER_INFINITE) {
            Span::NO_LOWER
        } else if has(LOWER_INCLUSIVE) {
            doubled.next()?
        } else {
            doubled.next()? + 1
        };
        let upper = if has(UPPER_INFINITE) {
            Span::NO_UPPER
        } else if has(UPPER_INCLUSIVE) {
            doubled.next()? + 1
        } else {
            doubled.next()?
        };
        Some(Span { lower, upper })
    }
}

/// How many values one bound stores, given its flags alone. `None` for flags that make no sense.
fn finite_count(flags: u8) -> Option<usize> {
    match flags {
        0 | LOWER_INCLUSIVE | UPPER_INCLUSIVE => Some(1),
        LOWER_INFINITE | UPPER_INFINITE => Some(0),
        _ => None,
    }
}

fn signed(little_endian: &[u8]) -> i128 {
    let mut wide = [0; 16];
    let unused = wide.len() - little_endian.len();
    wide[unused..].copy_from_slice(little_endian);
    i128::from_le_bytes(wide) >> (8 * unused)
}
