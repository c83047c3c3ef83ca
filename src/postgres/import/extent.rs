//! How many rows the user's table has and how wide they are, without reading all of it.

use serde::Deserialize;

use super::columns::{Column, stored_names};
use crate::engine::page::{HEADER_SIZE, PAGE_SIZE, POINTER_SIZE};
use crate::error::Result;
use crate::postgres::connect::Session;
use crate::postgres::table_tree::SourceTable;

/// Counting this many gives the rows to within about 3%.
const COUNTED_PAGES: f64 = 4000.0;
/// The server would compress a longer row, or store a part of it out of line.
const LONGEST_ROW: f64 = 2000.0;
/// Less than this share of a row is not worth making up for.
const SMALLEST_PADDING: f64 = 0.15;
const LENGTH_WORD: f64 = 4.0;
/// What a row keeps of a value that is stored out of line.
const TOAST_POINTER: f64 = 18.0;

#[derive(Debug, Clone, Copy, Default)]
pub struct Extent {
    pub rows: u64,
    pub pages: u64,
    /// Of the pages, what was read to learn this.
    pub share_read: f64,
    /// What the average row of the copy takes on its page, without the padding.
    pub row_bytes: u64,
    /// The values of the copied columns that are stored out of line.
    pub toast_bytes: u64,
    /// The bytes to add to each row, so that a page of the copy holds as many rows as the table's.
    pub padding: u64,
}

/// What follows a table's name to read this share of its pages, in their order. A larger share has
/// all the pages of a smaller one, except in partitions: one seed would pick the same pages in each.
pub fn sample_clause(share: f64, tables: &[SourceTable]) -> String {
    if share >= 1.0 {
        return String::new();
    }
    let seed = if tables.len() > 1 {
        ""
    } else {
        "REPEATABLE (1)"
    };
    format!("TABLESAMPLE SYSTEM ({}) {seed}", 100.0 * share)
}

/// How many rows a sample has, and the bytes of its average one.
#[derive(Deserialize)]
struct Widths {
    count: f64,
    in_line: f64,
    out_of_line: f64,
}

impl Extent {
    /// `source` is what follows FROM, and `columns` are those that the copy gets.
    pub fn of(
        session: &mut Session,
        tables: &[SourceTable],
        source: &str,
        columns: &[Column],
    ) -> Result<Extent> {
        let pages: u64 = tables.iter().map(|table| table.pages).sum();
        // A materialized view that was never filled cannot be read.
        if pages == 0 {
            return Ok(Extent::default());
        }
        let share = (COUNTED_PAGES / pages as f64).min(1.0);
        let Widths {
            count,
            in_line,
            out_of_line,
        } = session.row(&format!(
            "SELECT count(*), {} FROM {source} {}",
            average_widths(&stored_names(columns)),
            sample_clause(share, tables),
        ))?;
        let mut rows = count / share;
        // The server's own count is the more exact one, unless it is out of date.
        let recorded: u64 = tables
            .iter()
            .filter(|table| table.holds_rows())
            .map(|table| table.rows)
            .sum();
        if share < 1.0 && (recorded as f64 / rows - 1.0).abs() < 3.0 / COUNTED_PAGES.sqrt() {
            rows = recorded as f64;
        }

        // On average, half a row's room is left over on a page.
        let rows_a_page = rows / pages.max(1) as f64;
        let room = (PAGE_SIZE - HEADER_SIZE) as f64 / (rows_a_page + 0.5) - POINTER_SIZE as f64;
        let all_toast: u64 = tables.iter().map(|table| table.toast_bytes).sum();
        // What has no room in the row must be out of line too.
        let toast = rows * (out_of_line + (in_line - room).max(0.0));
        Ok(Extent {
            rows: rows as u64,
            pages,
            share_read: share,
            row_bytes: (in_line as u64).next_multiple_of(8) + POINTER_SIZE as u64,
            toast_bytes: all_toast.min(toast as u64),
            padding: if rows > 0.0 {
                padding(room, in_line)
            } else {
                0
            },
        })
    }
}

/// Two aggregates: the bytes of these columns in a row, and those out of line. `pg_column_size`
/// does not fetch a value from out of line, but `ROW` would, so it gets no large one.
fn average_widths(columns: &[String]) -> String {
    let each = |part: &dyn Fn(&str) -> String, separator: &str| {
        let parts: Vec<String> = columns.iter().map(|column| part(column)).collect();
        parts.join(separator)
    };
    let is_large = |column: &str| format!("pg_column_size({column}) > {LONGEST_ROW}");
    let if_large = |column: &str, bytes: &str| {
        format!("CASE WHEN {} THEN {bytes} ELSE 0 END", is_large(column))
    };
    let small_values = each(
        &|column| format!("CASE WHEN NOT {} THEN {column} END", is_large(column)),
        ", ",
    );
    let pointers = each(
        &|column| if_large(column, &TOAST_POINTER.to_string()),
        " + ",
    );
    let large_values = each(
        &|column| if_large(column, &format!("pg_column_size({column})::bigint")),
        " + ",
    );
    format!(
        "coalesce(avg(pg_column_size(ROW({small_values})) + {pointers}), 0) AS in_line,
         coalesce(avg({large_values}), 0) AS out_of_line"
    )
}

/// `room` is what a row takes in the user's table.
fn padding(room: f64, copied_bytes: f64) -> u64 {
    let missing = room.min(LONGEST_ROW) - copied_bytes - LENGTH_WORD;
    if missing < SMALLEST_PADDING * room {
        return 0;
    }
    missing as u64
}
