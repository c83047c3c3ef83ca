//! Text files however they were saved, and text that is safe to print.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Context, Result, bad_input};
use crate::{limits, units};

/// The lines of a file, or of standard input for `-`, without their ends and in UTF-8 if the
/// file was UTF-16. Memory does not grow with the file.
pub struct Lines {
    reader: BufReader<Box<dyn Read>>,
    name: String,
    end: u8,
    line: Vec<u8>,
    /// Bytes of the reader's buffer that the last line still borrows.
    lent: usize,
    pub number: usize,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Lines> {
        if path == Path::new("-") {
            return Lines::new(std::io::stdin(), "standard input");
        }
        Lines::new(
            File::open(path).or_unreadable(path)?,
            &path.display().to_string(),
        )
    }

    pub fn new(mut source: impl Read + 'static, name: &str) -> Result<Lines> {
        let mut head = Vec::new();
        source
            .by_ref()
            .take(4096)
            .read_to_end(&mut head)
            .or_unreadable(Path::new(name))?;
        if head.starts_with(&[0x1F, 0x8B]) || head.starts_with(b"PK\x03\x04") {
            return Err(bad_input!(
                "{name} is compressed or a spreadsheet; unpack it, or save it as text"
            ));
        }
        // Without a byte order mark, UTF-16 shows as a zero in every other byte.
        let mostly_zero = |start| {
            4 * head
                .iter()
                .skip(start)
                .step_by(2)
                .filter(|byte| **byte == 0)
                .count()
                > head.len()
        };
        let encoding = match (mostly_zero(0), mostly_zero(1)) {
            (false, true) => Some(UTF_16LE),
            (true, false) => Some(UTF_16BE),
            _ => None,
        };
        let end = if head.contains(&b'\r') && !head.contains(&b'\n') {
            b'\r'
        } else {
            b'\n'
        };
        let mut builder = DecodeReaderBytesBuilder::new();
        builder
            .encoding(encoding)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true);
        let decoded: Box<dyn Read> = Box::new(builder.build(Cursor::new(head).chain(source)));
        let reader = BufReader::with_capacity(1 << 17, decoded);
        Ok(Lines {
            reader,
            name: name.to_string(),
            end,
            line: Vec::new(),
            lent: 0,
            number: 0,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn next_line(&mut self) -> Result<Option<&[u8]>> {
        self.reader.consume(std::mem::take(&mut self.lent));
        self.number += 1;
        let mut line = match memchr::memchr(self.end, self.reader.buffer()) {
            Some(at) => {
                self.lent = at + 1;
                &self.reader.buffer()[..at]
            }
            None => {
                self.line.clear();
                let mut bounded = self.reader.by_ref().take(limits::LINE_BYTES as u64 + 1);
                if bounded
                    .read_until(self.end, &mut self.line)
                    .or_unreadable(Path::new(&self.name))?
                    == 0
                {
                    return Ok(None);
                }
                if self.line.len() > limits::LINE_BYTES {
                    let limit = units::bytes(limits::LINE_BYTES as u64);
                    return Err(bad_input!(
                        "{}, line {}: the line is longer than the limit of {limit}",
                        self.name,
                        self.number
                    ));
                }
                self.line.strip_suffix(&[self.end]).unwrap_or(&self.line)
            }
        };
        // Files that were joined have a byte order mark where each began.
        while let Some(rest) = line.strip_prefix("\u{FEFF}".as_bytes()) {
            line = rest;
        }
        Ok(Some(line.strip_suffix(b"\r").unwrap_or(line)))
    }

    /// All that is left, with `\n` after every line.
    pub fn into_text(mut self, limit: u64) -> Result<Text> {
        let mut bytes = Vec::new();
        while let Some(line) = self.next_line()? {
            if (bytes.len() + line.len()) as u64 > limit
                || bytes.try_reserve(line.len() + 1).is_err()
            {
                return Err(too_large(&self.name, limit));
            }
            bytes.extend_from_slice(line);
            bytes.push(b'\n');
        }
        let (content, guessed_encoding) = match String::from_utf8(bytes) {
            Ok(content) => (content, false),
            Err(error) => (WINDOWS_1252.decode(error.as_bytes()).0.into_owned(), true),
        };
        Ok(Text {
            name: self.name,
            content,
            guessed_encoding,
        })
    }
}

pub struct Text {
    pub name: String,
    pub content: String,
    /// The bytes were not UTF-8, and were read as Windows-1252.
    pub guessed_encoding: bool,
}

impl Text {
    pub fn encoding_note(&self) -> Option<String> {
        self.guessed_encoding
            .then(|| format!("{} is not UTF-8 and was read as Windows-1252", self.name))
    }
}

fn too_large(name: &str, limit: u64) -> crate::error::Error {
    bad_input!(
        "{name} is larger than the limit of {}, or than free memory",
        units::bytes(limit)
    )
}

pub fn read(path: &Path, limit: u64) -> Result<Text> {
    if path.metadata().is_ok_and(|file| file.len() > limit) {
        return Err(too_large(&path.display().to_string(), limit));
    }
    Lines::open(path)?.into_text(limit)
}

/// One line as text: UTF-8 if it is, else Windows-1252.
pub fn decode_line(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| WINDOWS_1252.decode(bytes).0, Cow::Borrowed)
}

/// Spells out what would steer a terminal, reorder a line or break XML.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}')
    };
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    text.chars()
        .map(|c| {
            if steers(c) {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn content(bytes: Vec<u8>) -> String {
        Lines::new(Cursor::new(bytes), "test")
            .unwrap()
            .into_text(100)
            .unwrap()
            .content
    }

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
            text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
        };
        for bytes in [
            "café\ntwo".into(),
            "\u{FEFF}café\r\ntwo\r\n".into(),
            "café\rtwo\r".into(),
            "\u{FEFF}\u{FEFF}café\n\u{FEFF}two\n".into(),
            b"caf\xE9\ntwo\n".to_vec(),
            utf16("\u{FEFF}café\r\ntwo", u16::to_le_bytes),
            utf16("café\ntwo\n", u16::to_le_bytes),
            utf16("café\ntwo\n", u16::to_be_bytes),
        ] {
            assert_eq!(content(bytes), "café\ntwo\n");
        }
    }

    #[test]
    fn an_endless_line_is_refused() {
        let error = Lines::new(std::io::repeat(b'x'), "endless")
            .unwrap()
            .into_text(u64::MAX)
            .err()
            .unwrap();
        assert_eq!(
            error.to_string(),
            "endless, line 1: the line is longer than the limit of 16.0 MB"
        );
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\u{1b}[31m\n"), "a\\u{1b}[31m\\n");
    }
}
