//! How a file was saved: its grid, and how its cells are escaped.

use std::path::Path;

use super::columns::as_number;
use super::grid::{Grid, GridSearch, Heading};
use super::head::{HeadLine, NO_SEPARATOR, head};
use super::psql_table::is_rule;
use super::selection::{Format, Selection};
use crate::engine::value::ValueType;
use crate::error::{Result, bad_input};
use crate::text::Text;
use crate::units;

#[derive(Debug)]
pub struct Dialect {
    pub grid: Grid,
    pub format: Format,
    /// The guesses that the user should know of.
    pub notes: Vec<String>,
}

impl Dialect {
    pub fn detect(text: &Text, selection: &Selection) -> Result<Dialect> {
        let head = head(&text.content);
        if head.is_empty() {
            return Err(bad_input!("the file holds no rows"));
        }
        let extension = Path::new(&text.name).extension().unwrap_or_default();
        let is_named_csv = extension.eq_ignore_ascii_case("csv");
        let search = GridSearch {
            content: &text.content,
            head: &head,
            selection,
            is_sheet: match selection.format {
                Some(format) => format == Format::Csv,
                None => is_named_csv || extension.eq_ignore_ascii_case("tsv"),
            },
        };
        let grid = search.find()?;
        let format = match selection.format {
            Some(format) => format,
            None => likely_format(&search, &grid, is_named_csv),
        };
        Ok(Dialect {
            notes: notes(&search, &grid, format),
            grid,
            format,
        })
    }
}

fn likely_format(search: &GridSearch, grid: &Grid, is_named_csv: bool) -> Format {
    let is_bare_text = search.selection.value_type == ValueType::Text
        && matches!(grid.separator, b'\t' | NO_SEPARATOR)
        && !is_named_csv;
    let body = &search.content[grid.body.clone()];
    match grid.heading {
        Heading::Copy => Format::Copy,
        Heading::Psql { .. } => Format::Lines,
        Heading::None if is_bare_text && has_only_copy_escapes(body) => Format::Copy,
        Heading::None if is_bare_text && !search.is_sheet => Format::Lines,
        Heading::None | Heading::ColumnNames { .. } => Format::Csv,
    }
}

/// Whether there are backslashes, and each is one that `COPY TO` writes.
fn has_only_copy_escapes(body: &str) -> bool {
    let mut after_lone_backslash = body.split("\\\\").flat_map(|part| part.split('\\').skip(1));
    body.contains('\\')
        && after_lone_backslash
            .all(|rest| rest.starts_with(['N', 'b', 'f', 'n', 'r', 't', 'v', '.']))
}

fn notes(search: &GridSearch, grid: &Grid, format: Format) -> Vec<String> {
    let selection = search.selection;
    let mut notes = Vec::new();
    if grid.heading == Heading::Copy {
        return notes;
    }
    if format == Format::Copy && selection.format.is_none() {
        notes.push(
            "backslashes were read as COPY escapes; --data-format lines or csv keeps them".into(),
        );
    }

    let is_above = |line: &&HeadLine| line.start < grid.body.start && !is_rule(line.text);
    let mut titles = search.head.iter().filter(is_above).count();
    if grid.heading != Heading::None {
        titles = titles.saturating_sub(1);
    }
    if titles > 0 {
        notes.push(format!(
            "skipped {} of title or header, starting {:?}",
            units::plural(titles, "line"),
            search.head[0].text.trim()
        ));
    }

    let starts_with_row = grid.heading == Heading::None && titles == 0;
    if starts_with_row && selection.value_type == ValueType::Text && search.is_sheet {
        notes.push(
            "the first line was read as a row; if it is a header, name the column with --column"
                .into(),
        );
    }
    let all_numbers = selection
        .columns
        .iter()
        .all(|name| as_number(name).is_some());
    if matches!(grid.heading, Heading::ColumnNames { .. }) && all_numbers {
        notes.push(format!(
            "--column {} was looked up in the header, as the file has only {}",
            selection.columns.join(","),
            units::plural(grid.width, "column")
        ));
    }
    notes
}
