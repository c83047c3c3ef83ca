//! Undoes what terminals, mailers and web pages do to a line.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

const SCROLL_BAR: &[char] = &['▒', '◆', '░', '█', '│', '↑', '↓'];

pub fn clean(line: &str) -> Cow<'_, str> {
    let is_plain = !line
        .bytes()
        .any(|byte| matches!(byte, 0x1B | b'&' | b'=' | 0x80..))
        && !line.trim_start().starts_with(['>', '|']);
    if is_plain {
        return line.trim_end().into();
    }
    static COLOURS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]").expect("a valid pattern"));
    let mut line = COLOURS
        .replace_all(line, "")
        .replace(['\u{A0}', '\u{2007}', '\u{202F}'], " ")
        .replace(['\u{200B}', '\u{FEFF}'], "");
    for space in ["&nbsp;", "=C2=A0", "=20"] {
        line = line.replace(space, " ");
    }
    if ["&gt;", "&lt;"].iter().any(|entity| line.contains(entity)) {
        line = html_escape::decode_html_entities(&line).into_owned();
    }
    let mut rest = line.as_str();
    while let Some(quoted) = rest.trim_start().strip_prefix('>') {
        rest = quoted;
    }
    let rest = rest.trim_end_matches(|c: char| c.is_whitespace() || SCROLL_BAR.contains(&c));
    without_table_marks(rest).into()
}

/// Drops the bars and code marks of a row of a Markdown table. The lines of perf's call graphs
/// start with bars too, but never end with one.
fn without_table_marks(line: &str) -> String {
    let inside = line.trim_start().strip_prefix('|');
    let Some(row) = inside.and_then(|row| row.strip_suffix('|')) else {
        return line.to_string();
    };
    // An escaped bar is part of a name.
    let parts: Vec<String> = row
        .split("\\|")
        .map(|part| part.replace('|', "  "))
        .collect();
    parts.join("|").replace('`', "").trim_end().to_string()
}
