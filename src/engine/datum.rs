//! Values passed by reference, and the two headers of variable-length ones.

use super::layout::scatter;
use super::memory::{MemoryContext, Pvec};

const LONGEST_SHORT_BODY: usize = 126;

/// The bytes of a value. One with a header may be followed by padding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Datum<'a>(pub &'a [u8]);

#[derive(Debug, Clone, Copy)]
pub enum Header {
    Long,
    /// One byte where the body allows it.
    Packed,
}

impl Header {
    #[inline(always)]
    pub fn size(self, body: usize) -> usize {
        match self {
            Header::Packed if body <= LONGEST_SHORT_BODY => 1,
            _ => 4,
        }
    }

    /// Hands the header and then the body to `write`.
    #[inline(always)]
    pub fn write(self, body: &[u8], mut write: impl FnMut(&[u8])) {
        match self.size(body.len()) {
            1 => write(&[((body.len() as u8 + 1) << 1) | 1]),
            _ => write(&((body.len() as u32 + 4) << 2).to_le_bytes()),
        }
        write(body);
    }

    pub fn wrap(self, body: &[u8]) -> Vec<u8> {
        let mut value = Vec::with_capacity(4 + body.len());
        self.write(body, |bytes| value.extend_from_slice(bytes));
        value
    }

    #[inline(always)]
    pub fn wrap_in<'c>(self, context: &'c MemoryContext, body: &[u8]) -> Datum<'c> {
        let mut value = Pvec::with_capacity(context, self.size(body.len()) + body.len());
        self.write(body, |bytes| value.extend_from_slice(bytes));
        Datum(value.leak())
    }
}

impl<'a> Datum<'a> {
    #[inline(always)]
    fn is_short(self) -> bool {
        self.0.first().is_some_and(|byte| byte & 1 == 1)
    }

    /// What follows the header, or `None` if the header does not fit the bytes.
    #[inline(always)]
    pub fn checked_body(self) -> Option<&'a [u8]> {
        if self.is_short() {
            self.0.get(1..usize::from(self.0[0] >> 1))
        } else {
            self.0
                .get(4..(u32::from_le_bytes(*self.0.first_chunk()?) >> 2) as usize)
        }
    }

    #[inline(always)]
    pub fn body(self) -> &'a [u8] {
        self.checked_body()
            .expect("values are checked where they are read")
    }
}

/// The value with a long header: itself, or a copy.
#[inline(never)]
pub fn pg_detoast_datum<'a, const L: usize>(
    context: &'a MemoryContext,
    value: Datum<'a>,
) -> Datum<'a> {
    scatter!(L);
    if value.is_short() {
        detoast_attr::<L>(context, value)
    } else {
        value
    }
}

#[cfg(not(feature = "rep-movsq"))]
#[inline(never)]
fn detoast_attr<'a, const L: usize>(context: &'a MemoryContext, value: Datum) -> Datum<'a> {
    scatter!(L);
    Header::Long.wrap_in(context, value.body())
}

/// Copies as some builds of PostgreSQL do, for the benchmark that explains their profile.
#[cfg(feature = "rep-movsq")]
#[inline(never)]
fn detoast_attr<'a, const L: usize>(context: &'a MemoryContext, value: Datum) -> Datum<'a> {
    scatter!(L);
    let body = value.body();
    let mut copy = Pvec::with_capacity(context, 4 + body.len());
    copy.extend_from_slice(&((body.len() as u32 + 4) << 2).to_le_bytes());
    copy.extend_by_rep_movsq(body);
    Datum(copy.leak())
}

/// The `N` bytes at `at`, for `from_le_bytes`.
#[inline(always)]
pub fn bytes_at<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    bytes[at..at + N].try_into().expect("the slice has N bytes")
}

#[inline(always)]
pub const fn align8(size: usize) -> usize {
    (size + 7) & !7
}
