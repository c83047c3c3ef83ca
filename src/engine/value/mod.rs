//! The column types: their stored bytes and PostgreSQL's text forms.

mod bad_value;
mod element;
pub mod geometry;
pub mod inet;
pub mod number;
pub mod range;

use std::fmt;

use serde::{Deserialize, Serialize};

use super::datum::{Datum, Header, bytes_at};
pub use bad_value::BadValue;
use geometry::{Point, Rect};
use inet::Inet;
use range::{Element, Range};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ValueType {
    Int4Range,
    Int8Range,
    Point,
    Box,
    Text,
    Inet,
    Int4,
}

impl ValueType {
    pub const ALL: [ValueType; 7] = [
        Self::Int4Range,
        Self::Int8Range,
        Self::Point,
        Self::Box,
        Self::Text,
        Self::Inet,
        Self::Int4,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Int4Range => "int4range",
            Self::Int8Range => "int8range",
            Self::Point => "point",
            Self::Box => "box",
            Self::Text => "text",
            Self::Inet => "inet",
            Self::Int4 => "int4",
        }
    }

    pub fn named(name: &str) -> Option<ValueType> {
        match name.to_lowercase().as_str() {
            "int" | "integer" => Some(Self::Int4),
            name => Self::ALL.into_iter().find(|known| known.name() == name),
        }
    }

    /// `None` for types whose values start with a header.
    #[inline(always)]
    pub fn fixed_size(self) -> Option<usize> {
        match self {
            Self::Point => Some(16),
            Self::Box => Some(32),
            Self::Int4 => Some(4),
            _ => None,
        }
    }

    pub fn range_element(self) -> Option<Element> {
        match self {
            Self::Int4Range => Some(Element::Int4),
            Self::Int8Range => Some(Element::Int8),
            _ => None,
        }
    }

    /// Reads PostgreSQL's text form.
    pub fn parse(self, text: &str) -> Result<Value<'_>, BadValue> {
        Ok(match self {
            Self::Int4Range => Value::Range(Element::Int4, Range::parse(text, Element::Int4)?),
            Self::Int8Range => Value::Range(Element::Int8, Range::parse(text, Element::Int8)?),
            Self::Point => Value::Point(Point::parse(text)?),
            Self::Box => Value::Box(Rect::parse(text)?),
            Self::Text if text.contains('\0') => {
                return Err(BadValue::new(text, "holds a zero byte"));
            }
            Self::Text => Value::Text(text.as_bytes()),
            Self::Inet => Value::Inet(Inet::parse(text)?),
            Self::Int4 => Value::Int4(number::integer(text, Element::Int4)? as i32),
        })
    }

    /// Reads stored bytes, or gives `None` if they are no value of this type.
    pub fn decode(self, datum: Datum<'_>) -> Option<Value<'_>> {
        if self.fixed_size().is_some_and(|size| datum.0.len() < size) {
            return None;
        }
        Some(match self {
            Self::Int4Range | Self::Int8Range => {
                let (element, range) = Range::checked_decode(datum.checked_body()?)?;
                if Some(element) != self.range_element() {
                    return None;
                }
                Value::Range(element, range)
            }
            Self::Point => Value::Point(Point::decode(datum)),
            Self::Box => Value::Box(Rect::decode(datum)),
            Self::Text => Value::Text(datum.checked_body()?),
            Self::Inet => Value::Inet(Inet::checked_decode(datum.checked_body()?)?),
            Self::Int4 => Value::Int4(i32::from_le_bytes(bytes_at(datum.0, 0))),
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    Range(Element, Range),
    Point(Point),
    Box(Rect),
    Text(&'a [u8]),
    Inet(Inet),
    Int4(i32),
}

impl Value<'_> {
    /// Replaces `buffer` with the bytes that a heap row or a leaf stores.
    pub fn encode(self, buffer: &mut Vec<u8>) -> Datum<'_> {
        buffer.clear();
        let mut write = |bytes: &[u8]| buffer.extend_from_slice(bytes);
        match self {
            Value::Range(element, range) => {
                Header::Packed.write(range.body(element, &mut [0; 21]), write)
            }
            Value::Point(point) => write(&point.encode()),
            Value::Box(rect) => write(&rect.encode()),
            Value::Text(bytes) => Header::Packed.write(bytes, write),
            Value::Inet(inet) => Header::Packed.write(inet.body(&mut [0; 18]), write),
            Value::Int4(number) => write(&number.to_le_bytes()),
        }
        Datum(buffer)
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::Range(_, range) => range.fmt(out),
            Value::Point(point) => point.fmt(out),
            Value::Box(rect) => write!(out, "{},{}", rect.high, rect.low),
            Value::Text(bytes) => String::from_utf8_lossy(bytes).fmt(out),
            Value::Inet(inet) => inet.fmt(out),
            Value::Int4(number) => number.fmt(out),
        }
    }
}
