//! Blocks as text of a given width: for the terminal, and for a mailing list.

use console::{Style as Ink, Term};
use tabled::builder::Builder;
use tabled::settings::object::Columns;
use tabled::settings::peaker::Priority;
use tabled::settings::style::HorizontalLine;
use tabled::settings::{Alignment, Padding, Style, Width};

use super::blocks::{Block, Table};
use crate::text::printable;

const MAIL_WIDTH: usize = 72;
const WIDEST_PROSE: usize = 100;

pub fn mail(blocks: &[Block]) -> String {
    render(blocks, Some(MAIL_WIDTH), false)
}

/// A pipe gets unbroken lines, unless `COLUMNS` asks for a width.
pub fn terminal(blocks: &[Block]) -> String {
    let asked = std::env::var("COLUMNS")
        .ok()
        .and_then(|columns| columns.parse().ok());
    let width = asked.or_else(|| {
        Term::stdout()
            .size_checked()
            .map(|(_, columns)| usize::from(columns))
    });
    render(
        blocks,
        width.map(|width| width.max(20)),
        console::colors_enabled()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
    )
}

fn render(blocks: &[Block], width: Option<usize>, colour: bool) -> String {
    let prose = |text: &str, ink: Ink| {
        let text = printable(text);
        let wrapped = width.map_or(text.to_string(), |width| {
            textwrap::fill(&text, width.min(WIDEST_PROSE))
        });
        ink.force_styling(colour).apply_to(wrapped).to_string()
    };
    let mut out = String::new();
    for (at, block) in blocks.iter().enumerate() {
        let is_list_item = |block: &Block| matches!(block, Block::Warning(_) | Block::Note(_));
        out += if at == 0 || (is_list_item(block) && is_list_item(&blocks[at - 1])) {
            ""
        } else {
            "\n"
        };
        out += &match block {
            Block::Lead(text) => prose(text, Ink::new().bold()),
            Block::Text(text) => prose(text, Ink::new()),
            Block::Warning(text) => prose(&format!("warning: {text}"), Ink::new().yellow()),
            Block::Note(text) => prose(&format!("note: {text}"), Ink::new()),
            Block::Sql(sql) => sql
                .lines()
                .map(|line| {
                    prose(
                        &format!("    {}", line.replace('\t', "  ")),
                        Ink::new().cyan(),
                    )
                })
                .collect::<Vec<_>>()
                .join("\n"),
            Block::Table(table) => format!(
                "{}\n{}",
                prose(&table.title, Ink::new().bold()),
                grid(table, width)
            ),
        };
        out += "\n";
    }
    out
}

fn grid(table: &Table, width: Option<usize>) -> String {
    let draw = |header: Vec<String>| {
        let rows = table.rows.iter().map(|row| {
            row.iter()
                .map(|cell| printable(cell).into_owned())
                .collect::<Vec<_>>()
        });
        let mut grid = Builder::from_iter([header].into_iter().chain(rows)).build();
        grid.with(Style::blank().horizontals([(1, HorizontalLine::new('-').intersection('-'))]))
            .with(Padding::new(0, 1, 0, 0));
        for column in (0..table.header.len()).filter(|column| table.is_numeric(*column)) {
            grid.modify(Columns::one(column), Alignment::right());
        }
        grid
    };
    let header = || table.header.iter().map(|name| printable(name).into_owned());
    let mut grid = draw(header().collect());
    if let Some(width) = width.filter(|width| grid.total_width() > *width) {
        // Headings give way before figures do.
        grid = draw(header().map(|name| name.replace(' ', "\n")).collect());
        grid.with(
            Width::wrap(width)
                .keep_words(true)
                .priority(Priority::max(false)),
        );
    }
    grid.to_string()
        .lines()
        .map(str::trim_end)
        .collect::<Vec<_>>()
        .join("\n")
}
