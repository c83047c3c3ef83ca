//! Blocks as Markdown, for a pull request.

use std::sync::LazyLock;

use regex::Regex;
use tabled::builder::Builder;
use tabled::settings::Style;

use super::sections::{Fact, Section, Table, code_lines};
use crate::text::printable;

/// For text inside a line.
fn escape(text: &str) -> String {
    let text = printable(text.trim_matches(' '));
    let mut escaped = String::new();
    for (at, character) in text.char_indices() {
        let before = &text[..at];
        let after = &text[at + character.len_utf8()..];
        let is_inside_word =
            before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        match character {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            // Inside a word it marks nothing, and names read better without the backslash.
            '_' if is_inside_word => escaped.push('_'),
            // GitHub links a mail address, a user and an issue despite a backslash, but not across
            // a word joiner.
            '@' if after.starts_with(is_in_name) => escaped += "\\@&#8288;",
            '#' if after.starts_with(|it: char| it.is_ascii_digit()) => escaped += "\\#&#8288;",
            // These two would make a link of a bare URL.
            ':' if after.starts_with("//") => escaped += "\\:",
            '.' if ends_with_www(before) => escaped += "\\.",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' | '@' => {
                escaped.push('\\');
                escaped.push(character);
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || "-_".contains(character)
}

fn ends_with_www(text: &str) -> bool {
    let last = text.as_bytes().last_chunk::<3>();
    last.is_some_and(|last| last.eq_ignore_ascii_case(b"www"))
}

/// For text that starts a line, where it could also start a list, a rule or a heading.
fn paragraph(text: &str) -> String {
    static SECTION_MARK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:(?<number>\d+)(?<dot>[.)](?: |$))|(?<sign>[-+=]))")
            .expect("a valid pattern")
    });
    let escaped = escape(text);
    SECTION_MARK.replace(&escaped, r"$number\$dot$sign").into()
}

pub fn render(sections: &[Section]) -> String {
    let rendered: Vec<String> = sections.iter().map(section).collect();
    rendered.join("\n\n") + "\n"
}

/// For the end of a page: what the reader sees only after a click.
pub fn folded(sections: &[Section]) -> String {
    let body = render(sections);
    format!("\n<details><summary>The full report</summary>\n\n{body}\n</details>\n")
}

fn section(section: &Section) -> String {
    match section {
        Section::Lead(text) => format!("**{}**", escape(text)),
        Section::Text(text) => paragraph(text),
        Section::Warning(text) => format!("> **Warning:** {}", escape(text)),
        Section::Note(text) => format!("> Note: {}", escape(text)),
        Section::Sql(sql) => code(&code_lines(sql)),
        Section::Table(table) if table.title.is_empty() => grid(table),
        Section::Table(table) => format!("### {}\n\n{}", escape(&table.title), grid(table)),
        Section::Facts { title, facts } => {
            let lines: Vec<String> = facts.iter().flat_map(fact_lines).collect();
            format!("### {}\n\n{}", escape(title), code(&lines))
        }
    }
}

/// Indented, since no text can close an indented section early.
fn code(lines: &[String]) -> String {
    let indented: Vec<String> = lines.iter().map(|line| format!("    {line}")).collect();
    indented.join("\n")
}

fn fact_lines(fact: &Fact) -> Vec<String> {
    let name = printable(&fact.name);
    let values = code_lines(&fact.value);
    if let [value] = &values[..] {
        return vec![format!("{name}: {value}")];
    }
    let mut lines = vec![format!("{name}:")];
    lines.extend(values.iter().map(|value| format!("  {value}")));
    lines
}

fn grid(table: &Table) -> String {
    let alignment = |column| {
        if table.is_numeric(column) {
            "--:"
        } else {
            "---"
        }
    };
    let mut builder = Builder::new();
    builder.push_record(table.header.iter().map(|name| escape(name)));
    builder.push_record((0..table.header.len()).map(alignment));
    for row in &table.rows {
        builder.push_record(row.iter().map(|cell| escape(cell)));
    }
    let style = Style::markdown().remove_horizontals();
    builder.build().with(style).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_starts_no_list_heading_or_code() {
        for (text, expected) in [
            ("1. trips", r"1\. trips"),
            ("12) trips", r"12\) trips"),
            ("- x", r"\- x"),
            ("+ x", r"\+ x"),
            ("=== ", r"\==="),
            ("---", r"\---"),
            ("# x", r"\# x"),
            ("> x", "&gt; x"),
            ("    1. x", r"1\. x"),
            ("\tx", r"\\tx"),
            ("1.5 times", "1.5 times"),
        ] {
            assert_eq!(paragraph(text), expected);
        }
    }

    #[test]
    fn text_becomes_no_link() {
        for (text, expected) in [
            ("see https://example.org", r"see https\://example.org"),
            ("WWW.example.org", r"WWW\.example.org"),
            ("me@example.org", r"me\@&#8288;example.org"),
            (
                "ask @octo about #12",
                r"ask \@&#8288;octo about \#&#8288;12",
            ),
            ("me@-a.org", r"me\@&#8288;-a.org"),
            ("![a](b)", r"!\[a\](b)"),
        ] {
            assert_eq!(escape(text), expected);
        }
    }
}
