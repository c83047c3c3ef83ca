//! One row of a result. Values travel as text.

use std::str::FromStr;

pub struct Row(pub(super) Vec<String>);

impl Row {
    /// A null is empty.
    pub fn text(&self, column: usize) -> &str {
        self.0.get(column).map_or("", String::as_str)
    }

    /// A null is zero.
    pub fn number<T: FromStr + Default>(&self, column: usize) -> T {
        self.text(column).parse().unwrap_or_default()
    }
}
