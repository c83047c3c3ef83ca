//! Turns the cells of one record into a value.

use std::borrow::Cow;

use csv::StringRecord;

use super::columns::Column;
use super::decimal::DecimalMarks;
use super::dialect::Dialect;
use super::fault::Fault;
use super::head::rejoin_brackets;
use super::selection::{Format, Selection};
use crate::engine::rows::Rows;
use crate::engine::value::geometry::{Point, Rect};
use crate::engine::value::range::{Element, Range};
use crate::engine::value::{Value, ValueType, number};
use crate::error::{Result, bad_input};

pub struct Cells<'d> {
    value_type: ValueType,
    refuses_nan: bool,
    dialect: &'d Dialect,
    marks: DecimalMarks,
    buffer: Vec<u8>,
}

impl<'d> Cells<'d> {
    pub fn new(selection: &Selection, dialect: &'d Dialect) -> Result<Self> {
        let value_type = selection.value_type;
        let (parts, allowed) = match value_type {
            ValueType::Int4Range | ValueType::Int8Range | ValueType::Point => (2, "1 or 2"),
            ValueType::Box => (4, "1 or 4"),
            _ => (1, "1"),
        };
        let named = dialect.grid.columns.len();
        if named != 1 && named != parts {
            return Err(bad_input!(
                "--column names {named} columns; {} takes {allowed}",
                value_type.name()
            ));
        }
        Ok(Cells {
            value_type,
            refuses_nan: selection.refuses_nan,
            dialect,
            marks: DecimalMarks::default(),
            buffer: Vec::new(),
        })
    }

    pub fn push(
        &mut self,
        record: &StringRecord,
        line: usize,
        rows: &mut Rows,
    ) -> Result<(), Fault> {
        let record = self.fitted(record, line)?;
        let columns = &self.dialect.grid.columns;
        let fault = |cause| Fault::in_cell(line, &columns[0], cause);
        let text = self.text(&record[columns[0].position]);
        let value = if columns.len() == 1 {
            match &text {
                Some(text) => Some(self.value_type.parse(text).map_err(fault)?),
                None => None,
            }
        } else if let Some(element) = self.value_type.range_element() {
            self.range(&record, line, element)?
        } else {
            self.shape(&record, line)?
        };
        if self.refuses_nan
            && let Some(Value::Point(point)) = value
            && (point.x.is_nan() || point.y.is_nan())
        {
            let cause = "a quad tree cannot hold NaN; try --opclass kd_point_ops";
            return Err(Fault::in_cell(line, &columns[0], cause));
        }
        rows.push(value.map(|value| value.encode(&mut self.buffer)));
        Ok(())
    }

    /// What can only be judged once all rows are read.
    pub fn finish(self) -> Result<(), Fault> {
        self.marks.check(self.dialect.grid.separator)
    }

    /// The record with a cell for each wanted column, and none beyond the file's width.
    fn fitted<'r>(
        &self,
        record: &'r StringRecord,
        line: usize,
    ) -> Result<Cow<'r, StringRecord>, Fault> {
        let grid = &self.dialect.grid;
        let record = if record.len() > grid.width {
            Cow::Owned(rejoin_brackets(record, grid.separator).into())
        } else {
            Cow::Borrowed(record)
        };
        let (len, width) = (record.len(), grid.width);
        let is_short = grid.columns.iter().any(|column| column.position >= len);
        let is_long = record
            .iter()
            .skip(width)
            .any(|cell| !cell.trim().is_empty());
        if is_short || is_long {
            let cause = format!("the row has {len} cells where the file has {width} columns");
            return Err(Fault::in_row(line, cause));
        }
        Ok(record)
    }

    /// `None` for a null.
    fn text<'a>(&self, cell: &'a str) -> Option<Cow<'a, str>> {
        let is_text = self.value_type == ValueType::Text;
        let cell = self.trimmed(cell);
        if cell.is_empty() || cell == "\\N" || (!is_text && cell.eq_ignore_ascii_case("null")) {
            None
        } else if self.dialect.format == Format::Copy && cell.contains('\\') {
            Some(unescape(cell).into())
        } else {
            Some(cell.into())
        }
    }

    fn trimmed<'a>(&self, cell: &'a str) -> &'a str {
        let is_padded = self.dialect.grid.heading.pads_cells();
        // A quote after a space is no quote to the CSV reader.
        let unquoted = || cell.trim().trim_matches('"');
        match self.value_type {
            ValueType::Text if is_padded && self.dialect.format == Format::Csv => {
                without_quotes(cell.trim())
            }
            ValueType::Text if is_padded => cell.trim(),
            ValueType::Text => cell,
            ValueType::Int4 | ValueType::Int4Range | ValueType::Int8Range => {
                without_zero_decimals(unquoted())
            }
            _ => unquoted(),
        }
    }

    /// From a column for each bound. One missing bound is infinite, as in `int4range(1, NULL)`.
    fn range(
        &self,
        record: &StringRecord,
        line: usize,
        element: Element,
    ) -> Result<Option<Value<'static>>, Fault> {
        let columns = &self.dialect.grid.columns;
        let bound = |column: &Column| match self.text(&record[column.position]) {
            Some(text) => number::integer(&text, element)
                .map(Some)
                .map_err(|cause| Fault::in_cell(line, column, cause)),
            None => Ok(None),
        };
        let lower = bound(&columns[0])?;
        let upper = bound(&columns[1])?;
        if lower.is_none() && upper.is_none() {
            return Ok(None);
        }
        let range = Range::half_open(lower, upper, element)
            .map_err(|cause| Fault::in_cell(line, &columns[0], cause))?;
        Ok(Some(Value::Range(element, range)))
    }

    /// A point or a box from a column for each coordinate. It is null if any of them is.
    fn shape(
        &mut self,
        record: &StringRecord,
        line: usize,
    ) -> Result<Option<Value<'static>>, Fault> {
        let mut numbers = [None; 4];
        for (number, column) in numbers.iter_mut().zip(&self.dialect.grid.columns) {
            if let Some(text) = self.text(&record[column.position]) {
                *number = Some(self.marks.float(&text, line, column)?);
            }
        }
        Ok(match (self.value_type, numbers) {
            (ValueType::Point, [Some(x), Some(y), ..]) => Some(Value::Point(Point { x, y })),
            (_, [Some(x), Some(y), Some(far_x), Some(far_y)]) => {
                let far = Point { x: far_x, y: far_y };
                Some(Value::Box(Rect::from_corners(Point { x, y }, far)))
            }
            _ => None,
        })
    }
}

fn without_quotes(cell: &str) -> &str {
    let inside = cell
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    inside.unwrap_or(cell)
}

/// Spreadsheets and data frames give whole numbers decimals. Three zeros could be a thousand.
fn without_zero_decimals(cell: &str) -> &str {
    [".0", ",0", ".00", ",00"]
        .iter()
        .find_map(|zeros| cell.strip_suffix(zeros))
        .filter(|digits| digits.parse::<i64>().is_ok())
        .unwrap_or(cell)
}

/// Undoes the escapes that `COPY TO` writes.
fn unescape(cell: &str) -> String {
    let mut text = String::with_capacity(cell.len());
    let mut characters = cell.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            text.push(character);
            continue;
        }
        text.push(match characters.next() {
            Some('b') => '\u{8}',
            Some('f') => '\u{c}',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some('v') => '\u{b}',
            Some(other) => other,
            None => '\\',
        });
    }
    text
}
