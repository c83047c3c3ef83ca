//! How many rows the user's table has and how wide they are, without reading all of it.

use crate::engine::page::{HEADER_SIZE, PAGE_SIZE, POINTER_SIZE};
use crate::error::Result;
use crate::postgres::connect::Session;
use crate::postgres::table_tree::OriginalTable;

/// Counting this many gives the rows to within about 3%.
const COUNTED_PAGES: f64 = 4000.0;
const MEASURED_PAGES: f64 = 50.0;
const MEASURED_ROWS: usize = 1000;
/// The server would compress a longer row, or store a part of it out of line.
const LONGEST_ROW: f64 = 2000.0;
/// Less than this share of a row is not worth making up for.
const SMALLEST_PADDING: f64 = 0.15;
const LENGTH_WORD: f64 = 4.0;

#[derive(Debug, Clone, Copy)]
pub struct Extent {
    pub rows: u64,
    pub pages: u64,
    /// The bytes to add to each row, so that a page of the copy holds as many rows as the table's.
    pub padding: u64,
}

/// What follows a table's name to read this share of its pages, in their order. A larger share has
/// all the pages of a smaller one.
pub fn sample_clause(share: f64) -> String {
    if share >= 1.0 {
        return String::new();
    }
    format!("TABLESAMPLE SYSTEM ({}) REPEATABLE (1)", 100.0 * share)
}

impl Extent {
    /// `source` is what follows FROM, and `columns` are those that the copy gets.
    pub fn of(
        session: &mut Session,
        tables: &[OriginalTable],
        source: &str,
        columns: &str,
    ) -> Result<Extent> {
        let pages: u64 = tables.iter().map(|table| table.pages).sum();
        let share_for = |wanted: f64| (wanted / pages.max(1) as f64).min(1.0);
        let share = share_for(COUNTED_PAGES);
        let found = session.row(&format!(
            "SELECT (SELECT count(*) FROM {source} {}),
                    (SELECT avg(bytes) FROM (SELECT pg_column_size(ROW({columns})) AS bytes
                                             FROM {source} {} LIMIT {MEASURED_ROWS}) measured)",
            sample_clause(share),
            sample_clause(share_for(MEASURED_PAGES)),
        ))?;
        let mut rows = found.number::<f64>(0) / share;
        // The server's own count is the more exact one, unless it is out of date.
        let recorded: u64 = tables
            .iter()
            .filter(|table| table.holds_rows())
            .map(|table| table.rows)
            .sum();
        if share < 1.0 && (recorded as f64 / rows - 1.0).abs() < 3.0 / COUNTED_PAGES.sqrt() {
            rows = recorded as f64;
        }
        Ok(Extent {
            rows: rows as u64,
            pages,
            padding: found
                .optional(1)
                .map_or(0, |bytes| padding(rows / pages as f64, bytes)),
        })
    }
}

fn padding(rows_a_page: f64, copied_bytes: f64) -> u64 {
    // On average, half a row's room is left over on a page.
    let room = (PAGE_SIZE - HEADER_SIZE) as f64 / (rows_a_page + 0.5) - POINTER_SIZE as f64;
    let missing = room.min(LONGEST_ROW) - copied_bytes - LENGTH_WORD;
    if missing < SMALLEST_PADDING * room {
        return 0;
    }
    missing as u64
}
