//! int4range and int8range, always in the canonical form `[lower,upper)`.

use std::fmt;

use super::bad_value::BadValue;
pub use super::element::Element;
use super::number;
use crate::engine::datum::Datum;

pub const EMPTY: u8 = 0x01;
pub const LOWER_INCLUSIVE: u8 = 0x02;
pub const UPPER_INCLUSIVE: u8 = 0x04;
pub const LOWER_INFINITE: u8 = 0x08;
pub const UPPER_INFINITE: u8 = 0x10;

/// Bounds as integers that compare as the bounds do: the infinities lie outside every int8.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    pub lower: i128,
    pub upper: i128,
}

impl Span {
    pub const NO_LOWER: i128 = i128::MIN;
    pub const NO_UPPER: i128 = i128::MAX;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Range {
    Empty,
    Span(Span),
}

/// A finite bound as it was written.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    pub at: i64,
    pub inclusive: bool,
}

impl Range {
    /// `[lower,upper)`, as `int4range(lower, upper)` makes it. A missing bound is infinite.
    pub fn half_open(
        lower: Option<i64>,
        upper: Option<i64>,
        element: Element,
    ) -> Result<Range, BadValue> {
        let limit = |inclusive| move |at| Limit { at, inclusive };
        Range::canonical(lower.map(limit(true)), upper.map(limit(false)), element)
    }

    fn canonical(
        lower: Option<Limit>,
        upper: Option<Limit>,
        element: Element,
    ) -> Result<Range, BadValue> {
        if let (Some(lower), Some(upper)) = (lower, upper) {
            if lower.at > upper.at {
                return Err(BadValue(format!(
                    "the lower bound {} is above the upper bound {}",
                    lower.at, upper.at
                )));
            }
            if lower.at == upper.at && !(lower.inclusive && upper.inclusive) {
                return Ok(Range::Empty);
            }
        }
        let shifted = |limit: Limit, step: bool| {
            let at = limit
                .at
                .checked_add(step.into())
                .filter(|at| element.holds(*at));
            at.map(i128::from).ok_or_else(|| {
                BadValue(format!(
                    "the bound {} takes the range out of {}",
                    limit.at,
                    element.name()
                ))
            })
        };
        let lower = lower.map_or(Ok(Span::NO_LOWER), |limit| shifted(limit, !limit.inclusive))?;
        let upper = upper.map_or(Ok(Span::NO_UPPER), |limit| shifted(limit, limit.inclusive))?;
        Ok(if lower == upper {
            Range::Empty
        } else {
            Range::Span(Span { lower, upper })
        })
    }

    pub fn parse(text: &str, element: Element) -> Result<Range, BadValue> {
        let trimmed = text.trim();
        if trimmed.eq_ignore_ascii_case("empty") {
            return Ok(Range::Empty);
        }
        let inside = trimmed
            .strip_prefix(['[', '('])
            .and_then(|rest| rest.strip_suffix([']', ')']));
        let (lower, upper) = inside
            .and_then(|inside| inside.split_once(','))
            .ok_or_else(|| BadValue::new(text, "is not a range such as [1,5)"))?;
        let limit = |bound: &str, inclusive| {
            if bound.is_empty() {
                return Ok(None);
            }
            let quoted = bound.trim().strip_prefix('"');
            let unquoted = quoted.and_then(|rest| rest.strip_suffix('"'));
            let at = number::integer(unquoted.unwrap_or(bound), element)?;
            Ok(Some(Limit { at, inclusive }))
        };
        Range::canonical(
            limit(lower, trimmed.starts_with('['))?,
            limit(upper, trimmed.ends_with(']'))?,
            element,
        )
    }

    #[inline(always)]
    pub fn span(self) -> Option<Span> {
        match self {
            Range::Empty => None,
            Range::Span(span) => Some(span),
        }
    }

    /// The bytes after the header.
    #[inline(always)]
    pub fn body(self, element: Element, buffer: &mut [u8; 21]) -> &[u8] {
        buffer[..4].copy_from_slice(&element.range_oid().to_le_bytes());
        let (mut len, mut flags) = (4, EMPTY);
        if let Range::Span(Span { lower, upper }) = self {
            flags = if lower == Span::NO_LOWER {
                LOWER_INFINITE
            } else {
                LOWER_INCLUSIVE
            };
            if upper == Span::NO_UPPER {
                flags |= UPPER_INFINITE;
            }
            for bound in [lower, upper] {
                if let Ok(finite) = i64::try_from(bound) {
                    // An int4's upper half is overwritten by what follows, or cut off.
                    buffer[len..len + 8].copy_from_slice(&finite.to_le_bytes());
                    len += element.size();
                }
            }
        }
        buffer[len] = flags;
        &buffer[..=len]
    }

    #[inline(always)]
    pub fn checked_decode(body: &[u8]) -> Option<(Element, Range)> {
        let (oid, rest) = body.split_first_chunk()?;
        let element = Element::of_range_oid(u32::from_le_bytes(*oid))?;
        let (&flags, mut bounds) = rest.split_last()?;
        if flags == EMPTY {
            return bounds.is_empty().then_some((element, Range::Empty));
        }
        let mut bound = |infinite: u8, infinity: i128| {
            if flags & infinite != 0 {
                return Some(infinity);
            }
            let bytes = bounds.split_off(..element.size())?;
            Some(match element {
                Element::Int4 => i32::from_le_bytes(*bytes.first_chunk()?).into(),
                Element::Int8 => i64::from_le_bytes(*bytes.first_chunk()?).into(),
            })
        };
        let span = Span {
            lower: bound(LOWER_INFINITE, Span::NO_LOWER)?,
            upper: bound(UPPER_INFINITE, Span::NO_UPPER)?,
        };
        let canonical = matches!(flags & !UPPER_INFINITE, LOWER_INCLUSIVE | LOWER_INFINITE);
        (canonical && bounds.is_empty() && span.lower < span.upper)
            .then_some((element, Range::Span(span)))
    }

    #[inline(always)]
    pub fn decode(datum: Datum) -> (Element, Range) {
        Range::checked_decode(datum.body()).expect("values are checked where they are read")
    }
}

impl fmt::Display for Range {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Range::Span(Span { lower, upper }) = *self else {
            return out.write_str("empty");
        };
        if lower == Span::NO_LOWER {
            out.write_str("(,")?;
        } else {
            write!(out, "[{lower},")?;
        }
        if upper == Span::NO_UPPER {
            out.write_str(")")
        } else {
            write!(out, "{upper})")
        }
    }
}
