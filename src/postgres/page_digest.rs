//! A digest of an index's pages, which is equal for two builds that made the same index.
//!
//! It leaves out what PostgreSQL's `*_mask` functions leave out of a new index. Their other masks
//! are for marks that only a scan or a vacuum sets, so take the digest before the first query.

use std::ops::Range;
use std::path::Path;

use xxhash_rust::xxh3::Xxh3;

use super::connect::Session;
use super::indexes::IndexInfo;
use super::{index_file, raw_pages};
use crate::engine::page::Page;
use crate::error::Result;
use crate::os::stop::Stop;

/// `GISTPageOpaqueData.nsn`, which is an LSN, in a page's special space.
const GIST_NSN: Range<usize> = 0..8;
/// `HashMetaPageData.hashm_procid`, in the first page's contents. It is the OID of the hash
/// function, and an extension's functions get other OIDs in each database.
const HASH_FUNCTION: Range<usize> = 48..52;

/// From the files under a server's data folder, to which the server must have written its buffers.
pub fn of_files(data: &Path, indexes: &[IndexInfo], stop: Stop) -> Result<u64> {
    let mut digest = Xxh3::new();
    for (index, file) in stored_parts(indexes) {
        let mut add = page_adder(&mut digest, &index.method);
        index_file::for_each_page(&data.join(file), |page| {
            add(page);
            stop.check()
        })?;
    }
    Ok(digest.digest())
}

/// The same digest, from a server's buffers. It takes a superuser.
pub fn through_pageinspect(session: &mut Session, indexes: &[IndexInfo]) -> Result<u64> {
    let mut digest = Xxh3::new();
    for (index, _) in stored_parts(indexes) {
        raw_pages::for_each_page(session, &index.name, page_adder(&mut digest, &index.method))?;
    }
    Ok(digest.digest())
}

/// The indexes that have pages, each with its file, in an order that does not depend on the build.
fn stored_parts(indexes: &[IndexInfo]) -> Vec<(&IndexInfo, &str)> {
    let mut parts: Vec<(&IndexInfo, &str)> = indexes
        .iter()
        .filter_map(|index| Some((index, index.file.as_deref()?)))
        .collect();
    parts.sort_by_key(|(index, _)| (&index.table, &index.name));
    parts
}

/// Takes the pages of one index, in order.
fn page_adder(digest: &mut Xxh3, method: &str) -> impl FnMut(Page) {
    let mut is_first = true;
    move |mut page| {
        page.clear_volatile_header();
        page.clear_free_space();
        let varying = match method {
            "gist" => page.special_mut().get_mut(GIST_NSN),
            "hash" if is_first => page.contents_mut().get_mut(HASH_FUNCTION),
            _ => None,
        };
        varying.unwrap_or_default().fill(0);
        digest.update(page.bytes());
        is_first = false;
    }
}
