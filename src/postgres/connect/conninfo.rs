//! libpq's connection settings, by keyword.

use std::collections::BTreeMap;

/// The values are bytes, because a password or a path need not be UTF-8.
#[derive(Clone, Default, PartialEq)]
pub struct Conninfo(BTreeMap<String, Vec<u8>>);

impl Conninfo {
    /// An empty value counts as given, and so keeps libpq from looking in the environment.
    pub fn set(&mut self, keyword: &str, value: impl AsRef<[u8]>) {
        self.0.insert(keyword.into(), value.as_ref().into());
    }

    pub fn set_all(&mut self, other: &Conninfo) {
        self.0.extend(other.0.clone());
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.0.contains_key(keyword)
    }

    /// `None` if the value is absent or empty.
    pub fn get(&self, keyword: &str) -> Option<String> {
        let value = self.0.get(keyword).filter(|value| !value.is_empty())?;
        Some(String::from_utf8_lossy(value).into())
    }

    /// As `keyword='value'` pairs.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut text = Vec::new();
        for (keyword, value) in &self.0 {
            text.extend(keyword.as_bytes());
            text.extend(b"='");
            for &byte in value {
                if byte == b'\'' || byte == b'\\' {
                    text.push(b'\\');
                }
                text.push(byte);
            }
            text.extend(b"' ");
        }
        text
    }
}
