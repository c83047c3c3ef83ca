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
    // A Markdown table's bars and code marks. perf's call graphs start with bars too, but never end with one.
    match rest
        .trim_start()
        .strip_prefix('|')
        .and_then(|row| row.strip_suffix('|'))
    {
        Some(row) => row
            .replace("\\|", "\0")
            .replace('|', "  ")
            .replace('`', "")
            .replace('\0', "|")
            .trim_end()
            .to_string()
            .into(),
        None => rest.to_string().into(),
    }
}
