//! Reads a relation's pages through pageinspect, where its file cannot be read.

use super::connect::Session;
use crate::engine::page::{PAGE_SIZE, Page};
use crate::error::{Result, failure};
use crate::workload::sql::literal;

const PAGES_PER_QUERY: usize = 256;

/// Hands over the pages in order. The extension is created in a transaction that is rolled back.
pub fn for_each_page(
    session: &mut Session,
    relation: &str,
    mut visit: impl FnMut(Page),
) -> Result<()> {
    let relation = literal(relation);
    session.rolled_back(|session| {
        session.execute("CREATE EXTENSION IF NOT EXISTS pageinspect")?;
        let row = session.row(&format!(
            "SELECT extnamespace::regnamespace, pg_relation_size({relation}) / {PAGE_SIZE}
             FROM pg_extension WHERE extname = 'pageinspect'"
        ))?;
        let (schema, pages): (&str, usize) = (row.text(0), row.number(1));
        for first in (0..pages).step_by(PAGES_PER_QUERY) {
            let last = pages.min(first + PAGES_PER_QUERY) - 1;
            for row in session.rows(&format!(
                "SELECT encode({schema}.get_raw_page({relation}, block), 'hex')
                 FROM generate_series({first}, {last}) block"
            ))? {
                visit(from_hex(row.text(0))?);
            }
        }
        Ok(())
    })
}

fn from_hex(digits: &str) -> Result<Page> {
    let byte = |digits: &[u8]| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    let bytes: Vec<u8> = digits.as_bytes().chunks(2).filter_map(byte).collect();
    let mut page: Page = bytemuck::try_pod_read_unaligned(&bytes)
        .map_err(|_| failure!("its pages are not of 8 kB"))?;
    // In shared buffers a checksum is out of date.
    page.store_checksum(0);
    Ok(page)
}
