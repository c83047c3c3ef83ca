//! Turns the cells of one record into a value.

use std::borrow::Cow;
use std::fmt;

use super::Selection;
use super::dialect::{Column, Dialect, Format, rejoin_brackets};
use crate::engine::rows::Rows;
use crate::engine::value::geometry::{Point, Rect};
use crate::engine::value::range::Range;
use crate::engine::value::{BadValue, Value, ValueType, number};
use crate::error::{Result, bad_input};

/// What is wrong, and where.
pub struct Fault {
    line: usize,
    column: Option<String>,
    cause: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.column {
            Some(column) => write!(out, "line {}, column {column}: {}", self.line, self.cause),
            None => write!(out, "line {}: {}", self.line, self.cause),
        }
    }
}

impl Column {
    fn fault(&self, line: usize, cause: BadValue) -> Fault {
        Fault {
            line,
            column: Some(self.label.clone()),
            cause: cause.0,
        }
    }
}

/// What a file has shown of one mark, `,` or `.`.
#[derive(Default)]
struct MarkUse {
    surely_decimal: bool,
    /// The first number such as `1,234`, where the mark may group thousands.
    doubtful: Option<Fault>,
}

pub struct Cells<'d> {
    value_type: ValueType,
    refuses_nan: bool,
    dialect: &'d Dialect,
    comma: MarkUse,
    point: MarkUse,
    buffer: Vec<u8>,
}

impl<'d> Cells<'d> {
    pub fn new(selection: &Selection, dialect: &'d Dialect) -> Result<Self> {
        let Selection {
            value_type,
            refuses_nan,
            ..
        } = *selection;
        let parts = match value_type {
            ValueType::Int4Range | ValueType::Int8Range | ValueType::Point => 2,
            ValueType::Box => 4,
            _ => 1,
        };
        if ![1, parts].contains(&dialect.columns.len()) {
            let or_parts = if parts > 1 {
                format!(" or {parts}")
            } else {
                String::new()
            };
            return Err(bad_input!(
                "--column names {} columns; {} takes 1{or_parts}",
                dialect.columns.len(),
                value_type.name()
            ));
        }
        Ok(Cells {
            value_type,
            refuses_nan,
            dialect,
            comma: MarkUse::default(),
            point: MarkUse::default(),
            buffer: Vec::new(),
        })
    }

    /// `source` is the record as it stands in the file.
    pub fn push(
        &mut self,
        record: &csv::StringRecord,
        source: &str,
        line: usize,
        rows: &mut Rows,
    ) -> Result<(), Fault> {
        let dialect = self.dialect;
        let fault = |cause: String| Fault {
            line,
            column: None,
            cause,
        };
        if dialect.format == Format::Csv
            && record.as_slice().contains('\n')
            && source.matches('"').count() % 2 == 1
        {
            return Err(fault("a quote is never closed".into()));
        }
        let rejoined: Option<csv::StringRecord> = (record.len() > dialect.width)
            .then(|| rejoin_brackets(record, dialect.separator).into());
        let record = rejoined.as_ref().unwrap_or(record);
        let lacks_wanted = dialect
            .columns
            .iter()
            .any(|column| column.position >= record.len());
        if lacks_wanted
            || record
                .iter()
                .skip(dialect.width)
                .any(|cell| !cell.trim().is_empty())
        {
            return Err(fault(format!(
                "the row has {} cells where the file has {} columns",
                record.len(),
                dialect.width
            )));
        }
        let first = &dialect.columns[0];
        let text = self.text(&record[first.position]);
        let value = match dialect.columns.len() {
            1 => text
                .as_deref()
                .map(|text| self.value_type.parse(text))
                .transpose()
                .map_err(|cause| first.fault(line, cause))?,
            _ => self.assemble(record, line)?,
        };
        if self.refuses_nan
            && matches!(value, Some(Value::Point(point)) if point.x.is_nan() || point.y.is_nan())
        {
            return Err(first.fault(
                line,
                BadValue("a quad tree cannot hold NaN; try --opclass kd_point_ops".into()),
            ));
        }
        rows.push(value.map(|value| value.encode(&mut self.buffer)));
        Ok(())
    }

    /// `None` for a null.
    fn text<'a>(&self, cell: &'a str) -> Option<Cow<'a, str>> {
        let is_text = self.value_type == ValueType::Text;
        let cell = if is_text && !self.dialect.padded {
            cell
        } else {
            cell.trim()
        };
        // A quote after a space is no quote to the CSV reader.
        let cell = if is_text {
            cell
        } else {
            cell.trim_matches('"')
        };
        // Spreadsheets and data frames give whole numbers decimals. With three it could be a thousand.
        let whole = || {
            [".0", ",0", ".00", ",00"]
                .iter()
                .find_map(|zeros| cell.strip_suffix(zeros))
        };
        let is_whole =
            self.value_type == ValueType::Int4 || self.value_type.range_element().is_some();
        let cell = is_whole
            .then(whole)
            .flatten()
            .filter(|digits| digits.parse::<i64>().is_ok())
            .unwrap_or(cell);
        if cell.is_empty() || cell == "\\N" || (!is_text && cell.eq_ignore_ascii_case("null")) {
            return None;
        }
        Some(
            if self.dialect.format == Format::Copy && cell.contains('\\') {
                unescape(cell).into()
            } else {
                cell.into()
            },
        )
    }

    /// A value from one column for each of its numbers.
    fn assemble(
        &mut self,
        record: &csv::StringRecord,
        line: usize,
    ) -> Result<Option<Value<'static>>, Fault> {
        let columns = &self.dialect.columns;
        if let Some(element) = self.value_type.range_element() {
            let bound = |column: &Column| {
                let bound = self
                    .text(&record[column.position])
                    .map(|text| number::integer(&text, element));
                bound.transpose().map_err(|cause| column.fault(line, cause))
            };
            // One missing bound is infinite, as in `int4range(1, NULL)`.
            return match (bound(&columns[0])?, bound(&columns[1])?) {
                (None, None) => Ok(None),
                (lower, upper) => Range::half_open(lower, upper, element)
                    .map(|range| Some(Value::Range(element, range)))
                    .map_err(|cause| columns[0].fault(line, cause)),
            };
        }
        let mut numbers = [None; 4];
        for (number, column) in numbers.iter_mut().zip(columns) {
            *number = self
                .text(&record[column.position])
                .map(|text| self.float(&text, line, column))
                .transpose()?;
        }
        let point = |at: usize| {
            Some(Point {
                x: numbers[at]?,
                y: numbers[at + 1]?,
            })
        };
        Ok(match self.value_type {
            ValueType::Point => point(0).map(Value::Point),
            _ => point(0)
                .zip(point(2))
                .map(|(a, b)| Value::Box(Rect::from_corners(a, b))),
        })
    }

    /// Takes the last mark as the decimal one; `check_decimal_marks` refuses the file if that was a guess.
    fn float(&mut self, text: &str, line: usize, column: &Column) -> Result<f64, Fault> {
        let Some(at) = text.rfind([',', '.']) else {
            return number::float(text).map_err(|cause| column.fault(line, cause));
        };
        let (whole, fraction) = (&text[..at], &text[at + 1..]);
        let (usage, other) = if text[at..].starts_with(',') {
            (&mut self.comma, '.')
        } else {
            (&mut self.point, ',')
        };
        let digits = whole.trim_start_matches(['-', '+']);
        if fraction.len() != 3 || !(1..=3).contains(&digits.len()) || digits.starts_with('0') {
            usage.surely_decimal = true;
        } else if usage.doubtful.is_none() {
            let cause = format!(
                "in {text:?} the mark may be a decimal one or group thousands; save the numbers without grouping"
            );
            usage.doubtful = Some(column.fault(line, BadValue(cause)));
        }
        let is_grouped = whole.split(other).skip(1).all(|group| group.len() == 3);
        let plain = if is_grouped && text.contains(',') {
            format!("{}.{fraction}", whole.replace(other, "")).into()
        } else {
            Cow::from(text)
        };
        number::float(&plain)
            .or_else(|_| number::float(text))
            .map_err(|cause| column.fault(line, cause))
    }

    pub fn check_decimal_marks(self) -> Result<(), Fault> {
        let has_points = self.point.surely_decimal || self.point.doubtful.is_some();
        // Semicolons separate where the comma is the decimal mark.
        let comma_is_decimal =
            self.comma.surely_decimal || (self.dialect.separator == b';' && !has_points);
        let doubtful_comma = self.comma.doubtful.filter(|_| !comma_is_decimal);
        let doubtful_point = self
            .point
            .doubtful
            .filter(|_| comma_is_decimal && !self.point.surely_decimal);
        doubtful_comma.or(doubtful_point).map_or(Ok(()), Err)
    }
}

/// The escapes that `COPY TO` writes.
fn unescape(cell: &str) -> String {
    let mut text = String::with_capacity(cell.len());
    let mut characters = cell.chars();
    while let Some(character) = characters.next() {
        text.push(
            match (character == '\\').then(|| characters.next()).flatten() {
                Some('b') => '\u{8}',
                Some('f') => '\u{c}',
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                Some('v') => '\u{b}',
                Some(other) => other,
                None => character,
            },
        );
    }
    text
}
