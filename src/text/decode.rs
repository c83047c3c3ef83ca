//! From bytes to text. A file is UTF-8 unless it, or `--encoding`, says otherwise.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use super::charset::Charset;
use super::lines::{ByteLines, HOLDS_ZERO, Input};
use crate::error::{Error, Result, bad_input};
use crate::units;

#[derive(Debug, Clone, serde::Serialize)]
pub struct Text {
    pub name: String,
    pub content: String,
}

impl Text {
    /// The number of the line that holds this byte.
    pub fn line_at(&self, offset: usize) -> usize {
        let above = &self.content[..self.content.floor_char_boundary(offset)];
        above.matches('\n').count() + 1
    }

    pub fn new(name: impl Into<String>, content: impl Into<String>) -> Text {
        Text {
            name: name.into(),
            content: content.into(),
        }
    }
}

/// Why a file is taken to be in an encoding, which decides what to do if it is not.
#[derive(Debug, Clone, Copy)]
enum Claim {
    /// By `--encoding`, or by default.
    Given(Charset),
    /// By a byte order mark or a `client_encoding`.
    InFile(Charset),
    /// We wrote the file.
    Ours,
}

impl Claim {
    fn of(lines: &ByteLines, given: Charset) -> Claim {
        if lines.is_transcoded() {
            Claim::InFile(Charset::default())
        } else {
            Claim::Given(given)
        }
    }

    fn charset(self) -> Charset {
        match self {
            Claim::Given(charset) | Claim::InFile(charset) => charset,
            Claim::Ours => Charset::default(),
        }
    }

    /// `--encoding` holds for all files of a command, and would garble one that is UTF-8.
    fn refuse_utf8(self, file: &str, bytes: &[u8]) -> Result<()> {
        match self {
            Claim::Given(given)
                if given != Charset::default()
                    && !bytes.is_ascii()
                    && str::from_utf8(bytes).is_ok() =>
            {
                Err(bad_input!(
                    "{file} reads as UTF-8, but --encoding says {} of every file; save them all as \
                     UTF-8, and leave out --encoding",
                    given.name()
                ))
            }
            _ => Ok(()),
        }
    }

    fn refusal(self, file: &str, line: usize) -> Error {
        let encoding = self.charset().name();
        let cause = match self {
            Claim::Given(_) => format!(
                "this line is not {encoding}; name the file's encoding with --encoding, such as \
                 --encoding windows-1252, or save it as UTF-8"
            ),
            Claim::InFile(_) => format!(
                "the file's encoding is {encoding}, but this line's is not; save it all as UTF-8"
            ),
            Claim::Ours => "this line is damaged; copy the file again, or build again".into(),
        };
        bad_input!("{file}, line {line}: {cause}")
    }
}

/// The lines of a file, or of standard input for `-`, as UTF-8 and without their ends. Memory does
/// not grow with the file.
pub struct Lines {
    bytes: ByteLines,
    name: String,
    claim: Claim,
    /// The last line, if decoding changed it.
    decoded: String,
    pub number: usize,
}

impl Lines {
    /// A file that we wrote ourselves.
    pub fn open(path: &Path) -> Result<Lines> {
        Ok(Lines {
            claim: Claim::Ours,
            ..Lines::open_as(path, Charset::default())?
        })
    }

    /// A user's file, which is in `charset` unless it has a byte order mark.
    pub fn open_as(path: &Path, charset: Charset) -> Result<Lines> {
        Lines::of_input(Input::open(path)?, charset)
    }

    pub fn of_input(input: Input, charset: Charset) -> Result<Lines> {
        let bytes = ByteLines::new(input.bytes, &input.name, charset)?;
        Ok(Lines::of(bytes, charset))
    }

    pub fn new(source: impl Read + 'static, name: &str) -> Result<Lines> {
        let charset = Charset::default();
        Ok(Lines::of(ByteLines::new(source, name, charset)?, charset))
    }

    fn of(bytes: ByteLines, charset: Charset) -> Lines {
        Lines {
            name: bytes.name().into(),
            claim: Claim::of(&bytes, charset),
            bytes,
            decoded: String::new(),
            number: 0,
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn next_line(&mut self) -> Result<Option<&str>> {
        self.number += 1;
        let Some(line) = self.bytes.next_line()? else {
            return Ok(None);
        };
        match self.claim.charset().decode(line) {
            Some(Cow::Borrowed(line)) => Ok(Some(line)),
            Some(Cow::Owned(line)) => {
                self.decoded = line;
                Ok(Some(&self.decoded))
            }
            None => Err(self.claim.refusal(&self.name, self.number)),
        }
    }

    /// All that is left, with `\n` after every line.
    pub fn into_text(self, limit: u64) -> Result<Text> {
        Undecoded::of_lines(self, limit)?.decode()
    }
}

/// A whole file, with `\n` after every line.
pub struct Undecoded {
    pub name: String,
    pub bytes: Vec<u8>,
    claim: Claim,
}

impl Undecoded {
    /// A user's file, which is in `charset` unless it says otherwise.
    pub fn read(path: &Path, limit: u64, charset: Charset) -> Result<Undecoded> {
        check_size(path, limit)?;
        Undecoded::of_lines(Lines::open_as(path, charset)?, limit)
    }

    /// The same for bytes that are unpacked, whose number is not known beforehand.
    pub fn of_input(input: Input, limit: u64, charset: Charset) -> Result<Undecoded> {
        Undecoded::of_lines(Lines::of_input(input, charset)?, limit)
    }

    fn of_lines(mut lines: Lines, limit: u64) -> Result<Undecoded> {
        let mut bytes = Vec::new();
        while let Some(line) = lines.bytes.next_line()? {
            let size = (bytes.len() + line.len()) as u64;
            if size > limit || bytes.try_reserve(line.len() + 1).is_err() {
                return Err(too_large(&lines.name, limit));
            }
            bytes.extend_from_slice(line);
            bytes.push(b'\n');
        }
        let Lines { name, claim, .. } = lines;
        if let Some(zero) = memchr::memchr(0, &bytes) {
            let line = memchr::memchr_iter(b'\n', &bytes[..zero]).count() + 1;
            return Err(bad_input!("{name}, line {line}: the file {HOLDS_ZERO}"));
        }
        Ok(Undecoded { name, bytes, claim })
    }

    /// What a file declares outranks `--encoding`, which is for all files. A byte order mark
    /// outranks both: an editor has saved the file since it was written.
    pub fn declared_as(mut self, charset: Charset) -> Undecoded {
        if let Claim::Given(_) = self.claim {
            self.claim = Claim::InFile(charset);
        }
        self
    }

    pub fn charset(&self) -> Charset {
        self.claim.charset()
    }

    pub fn decode(self) -> Result<Text> {
        let charset = self.charset();
        self.claim.refuse_utf8(&self.name, &self.bytes)?;
        if let Some(content) = charset.decode(&self.bytes) {
            return Ok(Text::new(&self.name, content));
        }
        let lines = self.bytes.split(|byte| *byte == b'\n');
        let sound_lines = lines.take_while(|line| charset.decode(line).is_some());
        Err(self.claim.refusal(&self.name, sound_lines.count() + 1))
    }
}

/// A file that we wrote ourselves.
pub fn read(path: &Path, limit: u64) -> Result<Text> {
    check_size(path, limit)?;
    Lines::open(path)?.into_text(limit)
}

/// A user's file, which is in `charset` unless it has a byte order mark.
pub fn read_as(path: &Path, limit: u64, charset: Charset) -> Result<Text> {
    Undecoded::read(path, limit, charset)?.decode()
}

fn check_size(path: &Path, limit: u64) -> Result<()> {
    if path.metadata().is_ok_and(|file| file.len() > limit) {
        return Err(too_large(&path.display().to_string(), limit));
    }
    Ok(())
}

fn too_large(name: &str, limit: u64) -> Error {
    bad_input!(
        "{name} is larger than the limit of {}, or than free memory",
        units::bytes(limit)
    )
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    fn text(bytes: impl Into<Vec<u8>>) -> Result<Text> {
        Lines::new(Cursor::new(bytes.into()), "f")?.into_text(1 << 20)
    }

    fn refusal(bytes: impl Into<Vec<u8>>) -> String {
        text(bytes).err().unwrap().to_string()
    }

    fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    }

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        for bytes in [
            "café\ntwo".into(),
            "\u{FEFF}café\r\ntwo\r\n".into(),
            "café\rtwo\r".into(),
            "\u{FEFF}\u{FEFF}café\n\u{FEFF}two\n".into(),
            utf16("\u{FEFF}café\r\ntwo", u16::to_le_bytes),
            utf16("\u{FEFF}café\ntwo\n", u16::to_be_bytes),
        ] {
            assert_eq!(text(bytes).unwrap().content, "café\ntwo\n");
        }
    }

    #[test]
    fn a_named_encoding_is_followed_unless_the_file_has_a_mark() {
        for (name, bytes, expected) in [
            ("windows-1250", b"\xA3\xF3d\x9F\r\n".to_vec(), "Łódź"),
            ("WIN1252", b"\xA3\xF3d\x9F".to_vec(), "£ódŸ"),
            ("latin1", b"\x80\xE9".to_vec(), "\u{80}é"),
            ("Shift_JIS", b"\x95\x5C".to_vec(), "表"),
            ("UTF-16LE", utf16("Łódź\n", u16::to_le_bytes), "Łódź"),
            ("windows-1250", "\u{FEFF}Łódź".into(), "Łódź"),
            ("UTF-16LE", utf16("\u{FEFF}Łódź", u16::to_be_bytes), "Łódź"),
        ] {
            let charset = Charset::named(name).unwrap();
            let lines = || {
                let source = Cursor::new(bytes.clone());
                Lines::of(ByteLines::new(source, "f", charset).unwrap(), charset)
            };
            assert_eq!(lines().next_line().unwrap(), Some(expected), "{name}");
            let whole = lines().into_text(99).unwrap().content;
            assert_eq!(whole, format!("{expected}\n"), "{name}");
        }
    }

    #[test]
    fn wide_encodings_without_our_marks_are_refused() {
        let utf32 = |text: &str| -> Vec<u8> {
            let numbers = text.chars().map(u32::from);
            numbers.flat_map(u32::to_le_bytes).collect()
        };
        for bytes in [
            utf16("café\n", u16::to_le_bytes),
            utf16("café\n", u16::to_be_bytes),
            utf32("\u{FEFF}café\n"),
            ("a\n".repeat(5000) + "\0").into(),
        ] {
            assert!(refusal(bytes).contains("holds zero bytes"));
        }
    }

    #[test]
    fn a_late_line_in_another_encoding_is_named() {
        let bytes = ["é\n".repeat(30_000).as_bytes(), b"\xE9\n"].concat();
        assert!(refusal(bytes).starts_with("f, line 30001: this line is not UTF-8"));
    }

    #[test]
    fn an_endless_line_is_refused() {
        let lines = Lines::new(std::io::repeat(b'x'), "endless").unwrap();
        assert_eq!(
            lines.into_text(u64::MAX).err().unwrap().to_string(),
            "endless, line 1: the line is longer than the limit of 16.0 MB"
        );
    }
}
