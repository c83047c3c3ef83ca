//! A fixed set of searches, so that a faster build cannot hide a worse index.

use crate::engine::opclass::{OpClass, Search};
use crate::engine::page::Page;
use crate::engine::rows::Rows;
use crate::engine::spgist::search::{scan, search};
use crate::record::Queries;

const SEARCHES: usize = 100;
/// Every search is checked against a scan until the scans have read this many rows.
const MOST_ROWS_SCANNED: usize = 20_000_000;

/// Searches for the values of evenly spaced rows.
pub fn run(pages: &[Page], class: &OpClass, rows: &Rows) -> Queries {
    let count = SEARCHES.min(rows.len());
    let mut queries = Queries {
        count: count as u64,
        ..Queries::default()
    };
    for nth in 0..count {
        let value = rows.value((2 * nth + 1) * rows.len() / (2 * count));
        let wanted = value.map(|value| Search {
            operator: class.operator,
            value,
        });
        let found = search(pages, class, wanted);
        queries.pages_read += found.pages_read as u64;
        if nth * rows.len() < MOST_ROWS_SCANNED && found.rows != scan(rows, class, wanted) {
            let shown = value
                .and_then(|value| class.decode(value))
                .map_or("null".into(), |value| value.to_string());
            queries.wrong.push(format!("the search for {shown}"));
        }
    }
    queries
}
