//! point and box, and the fuzzy comparisons that PostgreSQL's geometry uses.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::bad_value::BadValue;
use super::number;
use crate::engine::datum::{Datum, bytes_at};

pub const EPSILON: f64 = 1e-6;

#[inline(always)]
pub fn fuzzy_eq(a: f64, b: f64) -> bool {
    a == b || (a - b).abs() <= EPSILON
}

#[inline(always)]
pub fn fuzzy_lt(a: f64, b: f64) -> bool {
    a + EPSILON < b
}

#[inline(always)]
pub fn fuzzy_gt(a: f64, b: f64) -> bool {
    a > b + EPSILON
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

impl Point {
    pub fn parse(text: &str) -> Result<Point, BadValue> {
        let trimmed = text.trim();
        let inside = trimmed
            .strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')'))
            .unwrap_or(trimmed);
        let (x, y) = inside
            .split_once(',')
            .ok_or_else(|| BadValue::new(text, "is not a point such as (1,2)"))?;
        Ok(Point {
            x: number::float(x)?,
            y: number::float(y)?,
        })
    }

    #[inline(always)]
    pub fn decode(datum: Datum) -> Point {
        Point {
            x: f64::from_le_bytes(bytes_at(datum.0, 0)),
            y: f64::from_le_bytes(bytes_at(datum.0, 8)),
        }
    }

    #[inline(always)]
    pub fn encode(self) -> [u8; 16] {
        bytemuck::cast([self.x, self.y])
    }
}

impl fmt::Display for Point {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        // Every server reads "Infinity"; not every one reads "inf".
        out.write_str(&format!("({:?},{:?})", self.x, self.y).replace("inf", "Infinity"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rect {
    pub high: Point,
    pub low: Point,
}

impl Rect {
    /// From any two opposite corners. NaN counts as the highest number.
    pub fn from_corners(a: Point, b: Point) -> Rect {
        let descending = |a: f64, b: f64| {
            if !a.is_nan() && (b.is_nan() || a < b) {
                (b, a)
            } else {
                (a, b)
            }
        };
        let (x, y) = (descending(a.x, b.x), descending(a.y, b.y));
        Rect {
            high: Point { x: x.0, y: y.0 },
            low: Point { x: x.1, y: y.1 },
        }
    }

    pub fn parse(text: &str) -> Result<Rect, BadValue> {
        static CORNERS: LazyLock<Regex> = LazyLock::new(|| {
            let corner = r"(\([^(),]*,[^(),]*\)|[^(),]*,[^(),]*)";
            Regex::new(&format!(r"^\s*{corner}\s*,\s*{corner}\s*$")).expect("a valid pattern")
        });
        let unwrapped = text
            .trim()
            .strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')'));
        let corners = CORNERS
            .captures(text)
            .or_else(|| CORNERS.captures(unwrapped?));
        let corners =
            corners.ok_or_else(|| BadValue::new(text, "is not a box such as (0,0),(1,2)"))?;
        Ok(Rect::from_corners(
            Point::parse(&corners[1])?,
            Point::parse(&corners[2])?,
        ))
    }

    #[inline(always)]
    pub fn decode(datum: Datum) -> Rect {
        Rect {
            high: Point::decode(datum),
            low: Point::decode(Datum(&datum.0[16..])),
        }
    }

    #[inline(always)]
    pub fn encode(self) -> [u8; 32] {
        bytemuck::cast([self.high.encode(), self.low.encode()])
    }

    pub fn overlaps(self, other: Rect) -> bool {
        let reaches =
            |a: Rect, b: Rect| a.low.x <= b.high.x + EPSILON && a.low.y <= b.high.y + EPSILON;
        reaches(self, other) && reaches(other, self)
    }
}
