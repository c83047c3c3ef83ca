//! Why a text is no value of its type.

use std::fmt::Display;

const BYTES_QUOTED: usize = 60;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadValue(pub String);

impl BadValue {
    /// Quotes the start of the text, which may be of any length.
    pub(super) fn new(text: &str, fault: impl Display) -> BadValue {
        let shown = &text[..text.floor_char_boundary(BYTES_QUOTED)];
        let more = if shown.len() < text.len() { "..." } else { "" };
        BadValue(format!("{shown:?}{more} {fault}"))
    }
}
