//! Recognises the result of a query as psql prints it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::head::{HeadLine, NO_SEPARATOR, SEPARATORS};
use crate::error::{Result, bad_input};

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

static RULE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^-{3}[-+]*\s*$"));
static FOOTER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\(([0-9]+) rows?\)[ \t]*$"));
/// A line of a table with a frame, with Unicode lines, or in expanded form.
static OTHER_STYLE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(\+-{3}[-+]*\+|[┌├]?─{3}[─┬┼┐┤]*|[-─]\[ RECORD 1 \].*)\s*$"));

pub struct PsqlTable<'a> {
    pub header: HeadLine<'a>,
    pub separator: u8,
    /// Where the rows are in the file.
    pub body: Range<usize>,
    /// Whether cells are padded with spaces.
    pub aligned: bool,
    pub stated_rows: Option<usize>,
}

/// The line `(3 rows)`.
#[derive(Clone, Copy)]
pub struct Footer {
    pub start: usize,
    rows: usize,
}

fn footer_from(content: &str, start: usize) -> Option<Footer> {
    let found = FOOTER.captures_at(content, start)?;
    Some(Footer {
        start: found.get(0)?.start(),
        rows: found[1].parse().ok()?,
    })
}

/// The footer, if it is the file's last line.
pub fn last_line_footer(content: &str) -> Option<Footer> {
    footer_from(content, content.trim_end().rfind('\n')? + 1)
}

pub fn find<'a>(content: &str, head: &[HeadLine<'a>]) -> Result<Option<PsqlTable<'a>>> {
    if head
        .iter()
        .take(3)
        .any(|line| OTHER_STYLE.is_match(line.text))
    {
        return Err(bad_input!(
            "this is a table with borders or in expanded form; export it with psql's \\copy, \
             or use --data-format lines to take each line as a value"
        ));
    }
    Ok(aligned(content, head).or_else(|| unaligned(content, head[0])))
}

fn aligned<'a>(content: &str, head: &[HeadLine<'a>]) -> Option<PsqlTable<'a>> {
    let rule_at = head.iter().position(|line| RULE.is_match(line.text))?;
    let header = head[rule_at.checked_sub(1)?];
    let rule = head[rule_at];
    let footer = footer_from(content, rule.end());
    let has_columns = rule.text.contains('+') && header.text.contains('|');
    // A list of words may hold dashes too. psql would have indented every row below them.
    let rows = &head[rule_at + 1..];
    let is_indented = !rows.is_empty() && rows.iter().all(|row| row.text.starts_with(' '));
    if footer.is_none() && !has_columns && !is_indented {
        return None;
    }
    Some(PsqlTable {
        header,
        separator: if has_columns { b'|' } else { NO_SEPARATOR },
        body: rule.end()..footer.map_or(content.len(), |footer| footer.start),
        aligned: true,
        stated_rows: footer.map(|footer| footer.rows),
    })
}

/// `psql -A` draws no rule, so only a footer that counts the lines shows the first to be a header.
fn unaligned<'a>(content: &str, header: HeadLine<'a>) -> Option<PsqlTable<'a>> {
    let footer = last_line_footer(content)?;
    let body = header.end()..footer.start;
    if content.get(body.clone())?.lines().count() != footer.rows {
        return None;
    }
    let in_header = |separator: &u8| header.text.as_bytes().contains(separator);
    Some(PsqlTable {
        header,
        separator: SEPARATORS
            .into_iter()
            .find(in_header)
            .unwrap_or(NO_SEPARATOR),
        body,
        aligned: false,
        stated_rows: Some(footer.rows),
    })
}

/// A line of dashes, as people put under a heading.
pub fn is_rule(line: &str) -> bool {
    RULE.is_match(line)
}
