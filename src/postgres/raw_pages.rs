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
        let schema: String = session.row(
            "SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'pageinspect'",
        )?;
        let pages: usize = session.row(&format!(
            "SELECT pg_relation_size({relation}) / {PAGE_SIZE}"
        ))?;
        for first in (0..pages).step_by(PAGES_PER_QUERY) {
            let last = pages.min(first + PAGES_PER_QUERY) - 1;
            for hex in session.rows::<String>(&format!(
                "SELECT encode({schema}.get_raw_page({relation}, block), 'hex')
                 FROM generate_series({first}, {last}) block"
            ))? {
                visit(from_hex(&hex)?);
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
