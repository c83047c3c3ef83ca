//! One row of a result. Values travel as text.

use std::str::FromStr;

pub struct Row(pub(super) Vec<String>);

impl Row {
    /// A null is empty.
    pub fn text(&self, column: usize) -> &str {
        self.0.get(column).map_or("", String::as_str)
    }

    /// `None` for a null, and for empty text.
    pub fn optional<T: FromStr>(&self, column: usize) -> Option<T> {
        let text = Some(self.text(column)).filter(|text| !text.is_empty())?;
        text.parse().ok()
    }

    pub fn is_true(&self, column: usize) -> bool {
        self.text(column) == "t"
    }

    /// A null is zero.
    pub fn number<T: FromStr + Default>(&self, column: usize) -> T {
        self.text(column).parse().unwrap_or_default()
    }
}
