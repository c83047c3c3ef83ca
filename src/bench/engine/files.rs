//! The scratch files that carry rows and pages to other processes.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use crate::engine::page::{PAGE_SIZE, Page};
use crate::engine::rows::Rows;
use crate::engine::value::ValueType;
use crate::error::{Context, Result};

fn write(path: &Path, parts: &[&[u8]]) -> Result<()> {
    let written = File::create(path)
        .and_then(|mut file| parts.iter().try_for_each(|part| file.write_all(part)));
    written.or_fail(format_args!("cannot write {} (set TMPDIR)", path.display()))
}

/// Items `range` of the array that starts at byte `base`.
fn read_array<T: Pod>(file: &File, base: usize, range: Range<usize>) -> io::Result<Vec<T>> {
    let mut items = bytemuck::zeroed_vec(range.len());
    file.read_exact_at(
        cast_slice_mut(&mut items),
        (base + range.start * size_of::<T>()) as u64,
    )?;
    Ok(items)
}

pub fn write_rows(path: &Path, rows: &Rows) -> Result<()> {
    let parts = rows.parts();
    write(
        path,
        &[
            &rows.len().to_ne_bytes(),
            cast_slice(parts.starts),
            cast_slice(parts.tids),
            parts.values,
        ],
    )
}

pub fn read_rows(path: &Path, value_type: ValueType, range: Range<usize>) -> Result<Rows> {
    let read = || {
        let file = File::open(path)?;
        let total = read_array::<usize>(&file, 0, 0..1)?[0];
        let tids_at = size_of::<usize>() + 8 * (total + 1);
        let starts: Vec<u64> = read_array(&file, size_of::<usize>(), range.start..range.end + 1)?;
        let values = read_array(
            &file,
            tids_at + 6 * total,
            starts[0] as usize..starts[range.len()] as usize,
        )?;
        io::Result::Ok(Rows::from_parts(
            value_type,
            starts,
            read_array(&file, tids_at, range)?,
            values,
        ))
    };
    read().or_fail(format_args!("cannot read {}", path.display()))
}

pub fn write_pages(path: &Path, pages: &[Page]) -> Result<()> {
    write(path, &[cast_slice(pages)])
}

pub fn read_pages(path: &Path) -> Result<Vec<Page>> {
    let pages = File::open(path)
        .and_then(|file| read_array(&file, 0, 0..file.metadata()?.len() as usize / PAGE_SIZE));
    pages.or_fail(format_args!("cannot read {}", path.display()))
}
