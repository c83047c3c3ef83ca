//! What both benches do with the pages of an index that they have built.

use std::fs::File;
use std::io::{Seek, Write};

use super::stored;
use crate::engine::opclass::OpClass;
use crate::engine::page::{PAGE_SIZE, Page, checksum, digest};
use crate::engine::spgist::check::check;
use crate::error::{Context, Result};
use crate::record::{Index, hex_digest};

pub fn index_of_size(pages: usize) -> Index {
    Index {
        pages: pages as u64,
        bytes: (pages * PAGE_SIZE) as u64,
        ..Index::default()
    }
}

/// A class's own checks cost a search for each row, so they run only where a fault is known.
pub fn describe_spgist(pages: &[Page], class: Option<&OpClass>) -> Index {
    let found = check(pages, class.filter(|class| !class.known_fault.is_empty()));
    Index {
        depth: Some(found.shape.depth),
        digest: Some(hex_digest(digest(pages))),
        shape: Some(stored::shape(&found.shape)),
        problems: found.problems,
        ..index_of_size(pages.len())
    }
}

/// An index file that a server accepts with checksums on or off.
pub fn index_file(mut pages: Vec<Page>) -> Result<File> {
    for (page, block) in pages.iter_mut().zip(0..) {
        if !page.is_zero() {
            page.store_checksum(checksum(page, block));
        }
    }
    let write = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(bytemuck::cast_slice(&pages))?;
        file.rewind()?;
        std::io::Result::Ok(file)
    };
    write().or_fail("cannot write the index to a temporary file (set TMPDIR)")
}
