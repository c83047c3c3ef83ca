//! Reads an index file, with its further segments.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use bytemuck::Zeroable;

use crate::engine::page::{PAGE_SIZE, Page};
use crate::error::{Context, Result, bad_input};
use crate::os::machine::require_memory;

pub struct IndexFile {
    pub pages: Vec<Page>,
    pub segments: usize,
    /// Segments that end in the middle of a block.
    pub problems: Vec<String>,
}

/// A server goes on in `FILE.1`, `FILE.2` and so on.
fn segments(path: &Path) -> Vec<PathBuf> {
    let further = (1..)
        .map(|number| path.with_added_extension(number.to_string()))
        .take_while(|segment| segment.is_file());
    [path.to_path_buf()].into_iter().chain(further).collect()
}

/// Hands over the whole pages in order, and holds only one at a time.
pub fn for_each_page(path: &Path, mut visit: impl FnMut(Page) -> Result<()>) -> Result<()> {
    for segment in segments(path) {
        let unreadable = format!("cannot read {}", segment.display());
        let mut file = File::open(&segment).or_fail(&unreadable)?;
        let bytes = file.metadata().or_fail(&unreadable)?.len();
        for _ in 0..bytes / PAGE_SIZE as u64 {
            let mut page = Page::zeroed();
            file.read_exact(bytemuck::bytes_of_mut(&mut page))
                .or_fail(&unreadable)?;
            visit(page)?;
        }
    }
    Ok(())
}

pub fn read(path: &Path) -> Result<IndexFile> {
    if !path.metadata().or_unreadable(path)?.is_file() {
        return Err(bad_input!("{} is not a file", path.display()));
    }
    let segments = segments(path);
    let sizes: Vec<usize> = segments
        .iter()
        .map(|segment| Ok(segment.metadata().or_unreadable(segment)?.len() as usize))
        .collect::<Result<_>>()?;
    let bytes: usize = sizes.iter().sum();
    require_memory(
        bytes as u64 / 2 * 3,
        &format!("reading {}", path.display()),
        "use a machine with more memory",
    )?;

    let mut pages: Vec<Page> =
        bytemuck::zeroed_vec(sizes.iter().map(|size| size / PAGE_SIZE).sum());
    let (mut problems, mut block) = (Vec::new(), 0);
    for (segment, size) in segments.iter().zip(sizes) {
        let whole = &mut pages[block..block + size / PAGE_SIZE];
        File::open(segment)
            .and_then(|mut file| file.read_exact(bytemuck::cast_slice_mut(whole)))
            .or_unreadable(segment)?;
        block += size / PAGE_SIZE;
        if !size.is_multiple_of(PAGE_SIZE) {
            problems.push(format!(
                "block {block}: the file is cut short after {} of its {PAGE_SIZE} bytes",
                size % PAGE_SIZE
            ));
        }
    }
    Ok(IndexFile {
        pages,
        segments: segments.len(),
        problems,
    })
}
