//! A file, line by line, before it is decoded.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::charset::Charset;
use crate::error::{Context, Result, bad_input};
use crate::{limits, units};

const HEAD_BYTES: u64 = 4096;
const BUFFER_BYTES: usize = 128 << 10;

/// The lines of a file, or of standard input for `-`, without their ends. A file with a byte order
/// mark or in UTF-16 comes as UTF-8, and any other as it is.
pub(super) struct ByteLines {
    reader: BufReader<Box<dyn Read>>,
    name: String,
    is_transcoded: bool,
    end: u8,
    /// A line that did not lie whole in the reader's buffer.
    line: Vec<u8>,
    /// Bytes of the reader's buffer that the last line still borrows.
    lent: usize,
    number: usize,
}

/// A file or standard input, before it is known to be text.
pub struct Input {
    pub bytes: Box<dyn Read>,
    pub name: String,
}

impl Input {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Input> {
        if path == Path::new("-") {
            return Ok(Input {
                bytes: Box::new(std::io::stdin()),
                name: "standard input".into(),
            });
        }
        Ok(Input {
            bytes: Box::new(File::open(path).or_unreadable(path)?),
            name: path.display().to_string(),
        })
    }
}

impl ByteLines {
    pub fn new(mut source: impl Read + 'static, name: &str, charset: Charset) -> Result<ByteLines> {
        let stored_head = read_head(&mut source, name)?;
        let has_mark = Encoding::for_bom(&stored_head).is_some();
        let wide = charset.unlike_ascii().filter(|_| !has_mark);
        let mut decoded = DecodeReaderBytesBuilder::new()
            .encoding(wide)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(Cursor::new(stored_head).chain(source));
        let head = read_head(&mut decoded, name)?;
        if let Some(cause) = why_not_text(&head) {
            return Err(bad_input!("{name} {cause}"));
        }
        let end = if head.contains(&b'\r') && !head.contains(&b'\n') {
            b'\r'
        } else {
            b'\n'
        };
        let whole: Box<dyn Read> = Box::new(Cursor::new(head).chain(decoded));
        Ok(ByteLines {
            reader: BufReader::with_capacity(BUFFER_BYTES, whole),
            name: name.to_string(),
            is_transcoded: has_mark || wide.is_some(),
            end,
            line: Vec::new(),
            lent: 0,
            number: 0,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether its lines are UTF-8, whatever encoding was given.
    pub fn is_transcoded(&self) -> bool {
        self.is_transcoded
    }

    pub fn next_line(&mut self) -> Result<Option<&[u8]>> {
        self.reader.consume(std::mem::take(&mut self.lent));
        self.number += 1;
        let mut line = if let Some(at) = memchr::memchr(self.end, self.reader.buffer()) {
            self.lent = at + 1;
            &self.reader.buffer()[..at]
        } else {
            self.copy_line()?;
            if self.line.is_empty() {
                return Ok(None);
            }
            self.line.strip_suffix(&[self.end]).unwrap_or(&self.line)
        };
        // Files that were joined have a byte order mark where each began.
        while let Some(rest) = line.strip_prefix("\u{FEFF}".as_bytes()) {
            line = rest;
        }
        Ok(Some(line.strip_suffix(b"\r").unwrap_or(line)))
    }

    fn copy_line(&mut self) -> Result<()> {
        let limit = limits::LINE_BYTES as u64;
        self.line.clear();
        self.reader
            .by_ref()
            .take(limit + 1)
            .read_until(self.end, &mut self.line)
            .or_unreadable(Path::new(&self.name))?;
        if self.line.len() > limits::LINE_BYTES {
            return Err(bad_input!(
                "{}, line {}: the line is longer than the limit of {}",
                self.name,
                self.number,
                units::bytes(limit)
            ));
        }
        Ok(())
    }
}

fn read_head(source: &mut impl Read, name: &str) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    source
        .take(HEAD_BYTES)
        .read_to_end(&mut head)
        .or_unreadable(Path::new(name))?;
    Ok(head)
}

pub(super) const HOLDS_ZERO: &str = "holds zero bytes, so it is binary, UTF-32, \
    or UTF-16 without a byte order mark; save it as UTF-8 text, or give --encoding utf-16le";

fn why_not_text(head: &[u8]) -> Option<&'static str> {
    if head.starts_with(b"\x1F\x8B") || head.starts_with(b"PK\x03\x04") {
        Some("is compressed or a spreadsheet; unpack it, or save it as text")
    } else if head.starts_with(b"PGDMP") {
        Some("is an archive of pg_dump's; turn it into SQL with `pg_restore -f FILE.sql`")
    } else if head.starts_with(b"PERFILE2") {
        Some("is perf's binary recording; pass the output of `perf script -i FILE`")
    } else if head.starts_with(b"gmon\x01") {
        Some("is gprof's binary recording; pass the output of `gprof PROGRAM FILE`")
    } else if head.contains(&0) {
        Some(HOLDS_ZERO)
    } else {
        None
    }
}
