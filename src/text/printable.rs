//! Text that is safe to print.

use std::borrow::Cow;

/// Spells out what would steer a terminal, reorder a line or break XML.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    let mut spelled = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) {
            spelled.extend(c.escape_default());
        } else {
            spelled.push(c);
        }
    }
    Cow::Owned(spelled)
}

/// A message of several lines, such as a compiler's, for a place that has only one.
pub fn joined_lines(text: &str) -> String {
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    lines.join(" | ").replace(": | ", ": ")
}

fn steers(c: char) -> bool {
    let moves_text = matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    let is_no_character = matches!(c, '\u{FFFE}' | '\u{FFFF}');
    c.is_control() || moves_text || is_no_character
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\u{1b}[31m\n"), "a\\u{1b}[31m\\n");
    }
}
