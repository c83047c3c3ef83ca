//! Works out from a file's first lines where its cells are: separator, header and titles.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::columns::{self, Column};
use super::head::{HeadLine, NO_SEPARATOR, SEPARATORS, Separation, cells, likely_separation};
use super::psql_table::{self, PsqlTable, is_rule};
use super::selection::{Format, Selection};
use crate::engine::value::ValueType;
use crate::error::Result;

/// What stands above the rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Heading {
    /// Nothing, or lines that are skipped unread.
    None,
    ColumnNames {
        /// Whether the names stand apart from their separators, as in `id, name`.
        spaced: bool,
    },
    /// pg_dump's `COPY` statement.
    Copy,
    Psql {
        aligned: bool,
        stated_rows: Option<usize>,
    },
}

impl Heading {
    /// Whether the spaces around a cell are layout, and no part of a text.
    pub fn pads_cells(self) -> bool {
        matches!(
            self,
            Heading::ColumnNames { spaced: true } | Heading::Psql { aligned: true, .. }
        )
    }
}

#[derive(Debug)]
pub struct Grid {
    pub separator: u8,
    pub columns: Vec<Column>,
    /// Cells in a row.
    pub width: usize,
    pub heading: Heading,
    /// Where the rows are in the file.
    pub body: Range<usize>,
}

pub struct GridSearch<'a> {
    pub content: &'a str,
    /// Not empty.
    pub head: &'a [HeadLine<'a>],
    pub selection: &'a Selection,
    /// Whether the file's name or `--data-format` says that it is CSV or TSV.
    pub is_sheet: bool,
}

impl GridSearch<'_> {
    pub fn find(&self) -> Result<Grid> {
        if let Some(grid) = self.in_dump()? {
            return Ok(grid);
        }
        if self.selection.format != Some(Format::Lines)
            && let Some(table) = psql_table::find(self.content, self.head)?
        {
            return self.in_psql_table(table);
        }
        let wanted = &self.selection.columns;
        let mut grid = if wanted.is_empty() {
            self.of_one_column()?
        } else if wanted.iter().all(|name| columns::as_number(name).is_some()) {
            self.by_numbers()?
        } else {
            self.by_names()?
        };
        // A shortened table of psql's keeps its footer. In a bare list of text that is a value.
        if (grid.heading != Heading::None || self.selection.value_type != ValueType::Text)
            && let Some(footer) = psql_table::last_line_footer(self.content)
        {
            grid.body.end = footer.start.max(grid.body.start);
        }
        Ok(grid)
    }

    fn below(&self, line: Option<&HeadLine>) -> Range<usize> {
        line.map_or(0, |line| line.end())..self.content.len()
    }

    fn in_dump(&self) -> Result<Option<Grid>> {
        static COPY: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)^COPY .*\((.*)\) FROM stdin;").expect("a valid pattern")
        });
        for line in self.head {
            if let Some(copy) = COPY.captures(line.text) {
                let names = cells(&copy[1], b',');
                return Ok(Some(Grid {
                    separator: b'\t',
                    columns: columns::choose(&names, &self.selection.columns)?,
                    width: names.len(),
                    heading: Heading::Copy,
                    body: self.below(Some(line)),
                }));
            }
        }
        Ok(None)
    }

    fn in_psql_table(&self, table: PsqlTable) -> Result<Grid> {
        let names = table.header.cells(table.separator);
        Ok(Grid {
            separator: table.separator,
            columns: columns::choose(&names, &self.selection.columns)?,
            width: names.len(),
            heading: Heading::Psql {
                aligned: table.aligned,
                stated_rows: table.stated_rows,
            },
            body: table.body,
        })
    }

    /// Takes the first line that names all wanted columns for the header.
    fn by_names(&self) -> Result<Grid> {
        // A title can repeat a column's name, but it is seldom as wide as the line after it.
        for (at, line) in self.head.iter().enumerate() {
            for separator in SEPARATORS {
                let width = line.cells(separator).len();
                let next = self.head.get(at + 1);
                if next.is_none_or(|next| next.cells(separator).len() == width)
                    && let Some(grid) = self.under_header(line, separator)?
                {
                    return Ok(grid);
                }
            }
        }
        for line in self.head {
            for separator in SEPARATORS.into_iter().chain([NO_SEPARATOR]) {
                if let Some(grid) = self.under_header(line, separator)? {
                    return Ok(grid);
                }
            }
        }
        Err(self.no_such_column(likely_separation(self.head)))
    }

    /// `None` unless the line names all wanted columns.
    fn under_header(&self, header: &HeadLine, separator: u8) -> Result<Option<Grid>> {
        let names = header.cells(separator);
        if (names.len() == 1) != (separator == NO_SEPARATOR) {
            return Ok(None);
        }
        let next = self.head.iter().find(|line| line.start > header.start);
        let rule = next.filter(|line| is_rule(line.text) && self.cannot_be_row(names.len()));
        let mut later_names = header
            .text
            .as_bytes()
            .split(|byte| *byte == separator)
            .skip(1);
        let spaced = names.len() > 1 && later_names.all(|name| name.starts_with(b" "));
        let columns = columns::by_name(&names, &self.selection.columns)?;
        Ok(columns.map(|columns| Grid {
            separator,
            columns,
            width: names.len(),
            heading: Heading::ColumnNames { spaced },
            body: self.below(rule.or(Some(header))),
        }))
    }

    /// Whether a line of dashes is sure to be no row of a file this wide.
    fn cannot_be_row(&self, width: usize) -> bool {
        width > 1 || self.selection.value_type != ValueType::Text
    }

    fn full_lines(&self, separation: Separation) -> Vec<HeadLine<'_>> {
        let is_full = |line: &HeadLine| line.cells(separation.separator).len() == separation.width;
        self.head.iter().copied().filter(is_full).collect()
    }

    fn first_full_line(&self, separation: Separation) -> HeadLine<'_> {
        *self.full_lines(separation).first().unwrap_or(&self.head[0])
    }

    fn no_such_column(&self, separation: Separation) -> crate::error::Error {
        let names = self.first_full_line(separation).cells(separation.separator);
        columns::no_such_column(&names, &self.selection.columns)
    }

    /// A number is a position if the file has that many columns, and otherwise a name, like 2024.
    fn by_numbers(&self) -> Result<Grid> {
        let separation = likely_separation(self.head);
        let Separation { separator, width } = separation;
        let first_full = self.first_full_line(separation);
        let Some(columns) = columns::by_number(&self.selection.columns, width) else {
            let grid = self.under_header(&first_full, separator)?;
            return grid.ok_or_else(|| self.no_such_column(separation));
        };
        let is_title = |line: &&HeadLine| {
            let cells = line.cells(separator);
            let wanted = cells
                .get(columns[0].position)
                .filter(|cell| !cell.is_empty());
            let is_wordy = wanted
                .or(cells.first())
                .is_some_and(|cell| self.is_words(cell));
            is_wordy && !cells.iter().skip(1).any(|cell| is_number(cell))
        };
        let last_above = if self.has_words_over_numbers(separation) {
            Some(&first_full)
        } else {
            self.head.iter().take_while(is_title).last()
        };
        Ok(Grid {
            separator,
            width,
            heading: Heading::None,
            body: self.below(last_above),
            columns,
        })
    }

    /// Whether some column starts with a word and goes on with nothing but numbers, which shows
    /// its first line to be a header.
    fn has_words_over_numbers(&self, separation: Separation) -> bool {
        let lines = self.full_lines(separation);
        let rows: Vec<_> = lines
            .iter()
            .map(|line| line.cells(separation.separator))
            .collect();
        let [first, others @ ..] = &rows[..] else {
            return false;
        };
        let is_name = |cell: &str| {
            let is_missing = ["null", "na", "n/a", "none"].contains(&&*cell.to_lowercase());
            cell.starts_with(char::is_alphabetic) && !is_number(cell) && !is_missing
        };
        separation.width > 1
            && others.len() > 1
            && (0..separation.width)
                .any(|at| is_name(&first[at]) && others.iter().all(|row| is_number(&row[at])))
    }

    fn of_one_column(&self) -> Result<Grid> {
        let is_title = |line: &&HeadLine| {
            self.is_words(bare(line)) || (is_rule(line.text) && self.cannot_be_row(1))
        };
        let titles = self.head.iter().take_while(is_title).count();
        let first_row = self.head.get(titles);
        let separation = likely_separation(self.head);
        if self.divides_into_columns(separation, first_row) {
            let names = self.first_full_line(separation).cells(separation.separator);
            return Err(columns::several_columns(&names));
        }
        // With nothing but words, the first line is a bad value and not a title.
        let last_above = first_row.and(self.head[..titles].last());
        Ok(Grid {
            separator: NO_SEPARATOR,
            columns: vec![Column::only()],
            width: 1,
            heading: Heading::None,
            body: self.below(last_above),
        })
    }

    /// Whether the separator stands between columns, and not within one value.
    fn divides_into_columns(&self, separation: Separation, first_row: Option<&HeadLine>) -> bool {
        let Separation { separator, width } = separation;
        if width == 1 || self.selection.format == Some(Format::Lines) {
            return false;
        }
        match (self.selection.value_type, separator, width) {
            (ValueType::Text, ..) => self.is_sheet || separator == b'\t',
            // `1,x` in a file of points is a bad point, not two columns.
            (ValueType::Point, b',', 2) | (ValueType::Box, b',', 2 | 4) => false,
            (value_type, ..) => first_row.is_none_or(|row| value_type.parse(bare(row)).is_err()),
        }
    }

    /// Words where a value should be: a title or a column's name, as against a mistyped value.
    fn is_words(&self, cell: &str) -> bool {
        let value_type = self.selection.value_type;
        let is_like_ipv6 = cell.contains(':')
            && cell
                .chars()
                .all(|c| c.is_ascii_hexdigit() || ":/".contains(c));
        let is_value = is_number(cell)
            || is_like_ipv6
            || cell.eq_ignore_ascii_case("null")
            || value_type.parse(cell).is_ok();
        value_type != ValueType::Text
            && !is_value
            && cell.starts_with(|c: char| c.is_alphabetic() || c == '#')
    }
}

fn bare<'a>(line: &HeadLine<'a>) -> &'a str {
    line.text.trim().trim_matches('"')
}

fn is_number(cell: &str) -> bool {
    cell.parse::<f64>().is_ok()
}
