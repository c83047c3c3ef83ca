//! Blocks as Markdown, for a pull request.

use tabled::builder::Builder;
use tabled::settings::Style;

use super::blocks::{Block, Table};
use crate::text::printable;

pub fn escape(text: &str) -> String {
    let characters: Vec<char> = printable(text).chars().collect();
    let is_word = |at: Option<usize>| {
        at.and_then(|at| characters.get(at))
            .is_some_and(|c| c.is_alphanumeric())
    };
    let escaped = |(at, character): (usize, &char)| match character {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        // Inside a word it marks nothing, and names read better without the backslash.
        '_' if is_word(at.checked_sub(1)) && is_word(Some(at + 1)) => "_".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' | '@' => {
            format!("\\{character}")
        }
        _ => character.to_string(),
    };
    characters.iter().enumerate().map(escaped).collect()
}

pub fn render(blocks: &[Block]) -> String {
    let block = |block: &Block| match block {
        Block::Lead(text) => format!("**{}**", escape(text)),
        Block::Text(text) => escape(text),
        Block::Warning(text) => format!("> **Warning:** {}", escape(text)),
        Block::Note(text) => format!("> Note: {}", escape(text)),
        // Indented, since no text can close an indented block early.
        Block::Sql(sql) => sql
            .lines()
            .map(|line| format!("    {}", printable(line)))
            .collect::<Vec<_>>()
            .join("\n"),
        Block::Table(table) => format!("### {}\n\n{}", escape(&table.title), grid(table)),
    };
    blocks.iter().map(block).collect::<Vec<_>>().join("\n\n") + "\n"
}

fn grid(table: &Table) -> String {
    let escaped = |row: &Vec<String>| row.iter().map(|cell| escape(cell)).collect::<Vec<_>>();
    let rule = (0..table.header.len())
        .map(|column| {
            if table.is_numeric(column) {
                "--:"
            } else {
                "---"
            }
            .to_string()
        })
        .collect();
    let rows = [escaped(&table.header), rule]
        .into_iter()
        .chain(table.rows.iter().map(escaped));
    Builder::from_iter(rows)
        .build()
        .with(Style::markdown().remove_horizontals())
        .to_string()
}
