//! The encodings that a file or `--encoding` can name.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// PostgreSQL's names that the Encoding Standard spells otherwise, or gives another meaning.
const LABELS: [(&str, &str); 19] = [
    ("euccn", "gbk"),
    ("eucjp", "euc-jp"),
    ("euckr", "euc-kr"),
    ("koi8r", "koi8-r"),
    ("koi8u", "koi8-u"),
    ("latin7", "iso-8859-13"),
    ("latin8", "iso-8859-14"),
    ("latin9", "iso-8859-15"),
    ("latin10", "iso-8859-16"),
    ("shiftjis", "shift_jis"),
    ("uhc", "euc-kr"),
    ("unicode", "utf-8"),
    ("utf16be", "utf-16be"),
    ("utf16le", "utf-16le"),
    ("win866", "ibm866"),
    ("win932", "shift_jis"),
    ("win936", "gbk"),
    ("win949", "euc-kr"),
    ("win950", "big5"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Charset {
    /// ISO 8859-1 itself. The Encoding Standard gives that name to Windows-1252.
    Latin1,
    Standard(&'static Encoding),
}

impl Default for Charset {
    fn default() -> Charset {
        Charset::Standard(UTF_8)
    }
}

impl serde::Serialize for Charset {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl Charset {
    /// By PostgreSQL's name, in which case and punctuation do not count, or by the Encoding
    /// Standard's.
    pub fn named(name: &str) -> Option<Charset> {
        let mut bare = name.to_ascii_lowercase();
        bare.retain(|c| c.is_ascii_alphanumeric());
        if matches!(bare.as_str(), "latin1" | "iso88591") {
            return Some(Charset::Latin1);
        }
        let label = match LABELS.iter().find(|(own, _)| *own == bare) {
            Some((_, label)) => label.to_string(),
            None => bare.replace("windows", "win").replace("win", "windows-"),
        };
        let find = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
        find(&label).or(find(name)).map(Charset::Standard)
    }

    pub fn name(self) -> &'static str {
        match self {
            Charset::Latin1 => "ISO-8859-1",
            Charset::Standard(encoding) => encoding.name(),
        }
    }

    /// Its encoding, if the ends of lines cannot be found without decoding, as in UTF-16.
    pub fn unlike_ascii(self) -> Option<&'static Encoding> {
        match self {
            Charset::Standard(encoding) if !encoding.is_ascii_compatible() => Some(encoding),
            _ => None,
        }
    }

    /// `None` if the bytes are not in this encoding.
    pub(super) fn decode(self, bytes: &[u8]) -> Option<Cow<'_, str>> {
        match self {
            Charset::Latin1 => Some(encoding_rs::mem::decode_latin1(bytes)),
            Charset::Standard(encoding) => {
                encoding.decode_without_bom_handling_and_without_replacement(bytes)
            }
        }
    }
}
