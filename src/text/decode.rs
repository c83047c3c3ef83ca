//! From bytes to text. chardetng names the encoding of a file that does not name its own.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use super::lines::{HOLDS_ZERO, Lines};
use crate::error::{Error, Result, bad_input};
use crate::units;

/// How much the detector reads beyond the first byte that is not ASCII.
const SAMPLE_BYTES: usize = 64 << 10;
/// Given a Western European domain, the detector settles doubt in favour of Windows-1252.
const WESTERN_DOMAIN: &[u8] = b"fr";

#[derive(Debug, Clone, serde::Serialize)]
pub struct Text {
    pub name: String,
    pub content: String,
    /// The bytes were not UTF-8, and were read as Windows-1252.
    pub guessed_encoding: bool,
}

impl Text {
    pub fn new(name: impl Into<String>, content: impl Into<String>) -> Text {
        Text {
            name: name.into(),
            content: content.into(),
            guessed_encoding: false,
        }
    }

    pub fn encoding_note(&self) -> Option<String> {
        self.guessed_encoding
            .then(|| format!("{} is not UTF-8 and was read as Windows-1252", self.name))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Charset {
    /// ISO 8859-1 itself. The Encoding Standard gives that name to Windows-1252.
    Latin1,
    Standard(&'static Encoding),
}

/// A whole file, with `\n` after every line.
pub struct Undecoded {
    pub name: String,
    pub bytes: Vec<u8>,
    has_mark: bool,
}

impl Undecoded {
    pub fn read(path: &Path, limit: u64) -> Result<Undecoded> {
        if path.metadata().is_ok_and(|file| file.len() > limit) {
            return Err(too_large(&path.display().to_string(), limit));
        }
        Undecoded::of_lines(Lines::open(path)?, limit)
    }

    fn of_lines(mut lines: Lines, limit: u64) -> Result<Undecoded> {
        let mut bytes = Vec::new();
        while let Some(line) = lines.next_line()? {
            let size = (bytes.len() + line.len()) as u64;
            if size > limit || bytes.try_reserve(line.len() + 1).is_err() {
                return Err(too_large(lines.name(), limit));
            }
            bytes.extend_from_slice(line);
            bytes.push(b'\n');
        }
        if let Some(zero) = memchr::memchr(0, &bytes) {
            let line = memchr::memchr_iter(b'\n', &bytes[..zero]).count() + 1;
            let name = lines.name();
            return Err(bad_input!("{name}, line {line}: the file {HOLDS_ZERO}"));
        }
        Ok(Undecoded {
            name: lines.name().to_string(),
            bytes,
            has_mark: lines.has_mark(),
        })
    }

    /// For a file that does not say how it is written.
    pub fn decode(self) -> Result<Text> {
        let encoding = detect(&self.bytes);
        if !self.has_mark && encoding != UTF_8 && encoding != WINDOWS_1252 {
            return Err(bad_input!(
                "{} is not UTF-8, and its encoding looks like {}; save it as UTF-8",
                self.name,
                encoding.name()
            ));
        }
        let mut text = self.decode_as(Charset::Standard(encoding))?;
        text.guessed_encoding = encoding != UTF_8;
        Ok(text)
    }

    /// A byte order mark outranks `charset`: an editor has saved the file since it was written.
    pub fn decode_as(self, charset: Charset) -> Result<Text> {
        let encoding = match charset {
            _ if self.has_mark => UTF_8,
            Charset::Standard(encoding) => encoding,
            Charset::Latin1 => {
                let content = encoding_rs::mem::decode_latin1(&self.bytes);
                return Ok(Text::new(self.name, content));
            }
        };
        let decode = |bytes| encoding.decode_without_bom_handling_and_without_replacement(bytes);
        if let Some(content) = decode(&self.bytes) {
            return Ok(Text::new(&self.name, content));
        }
        let lines = self.bytes.split(|byte| *byte == b'\n');
        let sound_lines = lines.take_while(|line| decode(line).is_some()).count();
        Err(bad_input!(
            "{}, line {}: the file's encoding is {}, but this line's is not; \
             save it all as UTF-8",
            self.name,
            sound_lines + 1,
            encoding.name()
        ))
    }
}

impl Lines {
    /// All that is left, with `\n` after every line.
    pub fn into_text(self, limit: u64) -> Result<Text> {
        Undecoded::of_lines(self, limit)?.decode()
    }
}

pub fn read(path: &Path, limit: u64) -> Result<Text> {
    Undecoded::read(path, limit)?.decode()
}

/// One line or name of a file that is too large to hold. What cannot be decoded becomes U+FFFD.
pub fn decode_line(bytes: &[u8]) -> Cow<'_, str> {
    detect(bytes).decode_without_bom_handling(bytes).0
}

fn detect(bytes: &[u8]) -> &'static Encoding {
    if str::from_utf8(bytes).is_ok() {
        return UTF_8;
    }
    let ascii_len = Encoding::ascii_valid_up_to(bytes);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    for word in sample_words(bytes, ascii_len) {
        detector.feed(word, false);
        detector.feed(b" ", false);
    }
    detector.guess(Some(WESTERN_DOMAIN), Utf8Detection::Allow)
}

/// The words that are not ASCII, in the lines from the first such byte on. Each comes once, since
/// a column that repeats "£" a thousand times would add up to strong evidence for Japanese.
fn sample_words(bytes: &[u8], first: usize) -> BTreeSet<&[u8]> {
    let start = memchr::memrchr(b'\n', &bytes[..first]).unwrap_or(0);
    let far = bytes.len().min(first + SAMPLE_BYTES);
    let end = memchr::memchr(b'\n', &bytes[far..]).map_or(bytes.len(), |more| far + more);
    // Spaces, digits and most punctuation lie below the letters.
    let words = bytes[start..end].split(|byte| *byte < b'@');
    words.filter(|word| !word.is_ascii()).collect()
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
            b"caf\xE9\ntwo\n".to_vec(),
            utf16("\u{FEFF}café\r\ntwo", u16::to_le_bytes),
            utf16("\u{FEFF}café\ntwo\n", u16::to_be_bytes),
        ] {
            assert_eq!(text(bytes).unwrap().content, "café\ntwo\n");
        }
    }

    #[test]
    fn western_exports_are_read_with_a_note() {
        let samples = "é|ñ|Zürich|año;señor|São Paulo|5 €|£3|20°|10 µs|“a” – it’s|Øre på Ærø|\
                       Straße|naïve|Þórður|città|a\u{A0}b|½|x²|© 2020|ÉCOLE|œuvre|Škoda|n°1|…|\
                       ±5|§ 3|m³ ¥4|«a»|¿qué?|ação|Größe|£1 ±2 § 3 ½ 4° 5µs ¼ ¾ ©";
        for sample in samples.split('|') {
            for content in [format!("{sample}\n"), format!("1,{sample}\n").repeat(500)] {
                let read = text(WINDOWS_1252.encode(&content).0);
                let read = read.unwrap_or_else(|error| panic!("{sample}: {error}"));
                assert_eq!(read.content, content);
                assert!(read.encoding_note().is_some());
            }
        }
    }

    #[test]
    fn other_encodings_are_refused_by_name() {
        for (encoding, content) in [
            (encoding_rs::SHIFT_JIS, "東京の天気\nこんにちは\n"),
            (encoding_rs::WINDOWS_1251, "Москва\nНовосибирск\nКазань\n"),
        ] {
            assert!(refusal(encoding.encode(content).0).contains(encoding.name()));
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
        assert!(refusal(bytes).starts_with("f, line 30001: the file's encoding is UTF-8"));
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
