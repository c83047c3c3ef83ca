//! Works out from a file's first lines how it was saved: separator, header, title, escapes.

use std::sync::LazyLock;

use regex::Regex;

use super::Selection;
use crate::engine::value::ValueType;
use crate::error::{Result, bad_input, unknown_name};
use crate::text::Text;
use crate::units;

const SEPARATORS: [u8; 4] = *b"\t;,|";
/// For files of one column: a byte that UTF-8 never holds.
const NO_SEPARATOR: u8 = 0xFF;
const LINES_SEARCHED: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, clap::ValueEnum)]
pub enum Format {
    /// Separated by commas, semicolons, tabs or bars, with quotes
    Csv,
    /// PostgreSQL's COPY text, with backslash escapes
    Copy,
    /// One value a line, exactly as written
    Lines,
}

#[derive(Debug, Clone)]
pub struct Column {
    pub position: usize,
    /// As errors name it.
    pub label: String,
}

#[derive(Debug)]
pub struct Dialect {
    pub format: Format,
    pub separator: u8,
    pub columns: Vec<Column>,
    /// Cells in a row.
    pub width: usize,
    pub has_header: bool,
    /// psql's aligned output pads its cells.
    pub padded: bool,
    pub body_start: usize,
    pub first_line: usize,
    pub blank_lines_above: usize,
    pub notes: Vec<String>,
}

/// A line near the top that is not blank.
#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a str,
    start: usize,
}

impl Line<'_> {
    fn end(self) -> usize {
        self.start + self.text.len()
    }

    fn cells(self, separator: u8) -> Vec<String> {
        let record = reader(self.text, separator, true)
            .into_records()
            .next()
            .and_then(Result::ok)
            .unwrap_or_default();
        rejoin_brackets(&record, separator)
            .iter()
            .map(|cell| cell.trim().trim_matches('"').to_string())
            .collect()
    }
}

/// Where the cells are, before it is known how they are escaped.
struct Grid {
    separator: u8,
    columns: Vec<Column>,
    width: usize,
    header: bool,
    body_start: usize,
}

fn reader(text: &str, separator: u8, quoting: bool) -> csv::Reader<&[u8]> {
    let mut builder = csv::ReaderBuilder::new();
    builder
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .quoting(quoting)
        .terminator(csv::Terminator::Any(b'\n'));
    builder.from_reader(text.as_bytes())
}

/// Mends `[1,5)` and `(1,2)` that were written between commas without quotes.
pub fn rejoin_brackets(record: &csv::StringRecord, separator: u8) -> Vec<String> {
    let mut cells: Vec<String> = Vec::new();
    let mut open = 0;
    for part in record {
        match cells.last_mut() {
            Some(cell) if open > 0 && separator == b',' => *cell += &format!(",{part}"),
            _ => {
                open = 0;
                cells.push(part.to_string());
                if !part.trim_start().starts_with(['(', '[']) {
                    continue;
                }
            }
        }
        open +=
            part.matches(['(', '[']).count() as isize - part.matches([')', ']']).count() as isize;
    }
    cells
}

/// The rule under psql's header, or its count of rows.
pub fn is_decoration(line: &str) -> bool {
    static PATTERN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(-{3}[-+]*|\(\d+ rows?\))\s*$").expect("a valid pattern"));
    line.starts_with(['-', '(']) && PATTERN.is_match(line)
}

/// Words where a value should be: a title or a column's name, as against a mistyped value.
fn is_heading(cell: &str, value_type: ValueType) -> bool {
    let is_value = cell.parse::<f64>().is_ok()
        || value_type.parse(cell).is_ok()
        || cell
            .chars()
            .all(|c| c.is_ascii_hexdigit() || ":/".contains(c))
            && cell.contains(':');
    value_type != ValueType::Text
        && !is_value
        && cell.starts_with(|c: char| c.is_alphabetic() || c == '#')
}

impl Dialect {
    pub fn reader<'a>(&self, body: &'a str) -> csv::Reader<&'a [u8]> {
        reader(body, self.separator, self.format == Format::Csv)
    }

    /// Whether a last record is a spreadsheet's totals. In a column of words, "total" is a word.
    pub fn is_total(&self, record: &csv::StringRecord, value_type: ValueType) -> bool {
        let is_wanted_text = value_type == ValueType::Text && self.columns[0].position == 0;
        let label = record[0].trim().trim_end_matches(':');
        self.width > 1
            && !is_wanted_text
            && ["total", "totals", "grand total", "sum"]
                .iter()
                .any(|word| label.eq_ignore_ascii_case(word))
    }

    pub fn detect(text: &Text, selection: &Selection) -> Result<Dialect> {
        let mut start = 0;
        let lines = text.content.split_inclusive('\n').map(|text| Line {
            text,
            start: {
                start += text.len();
                start - text.len()
            },
        });
        let head: Vec<Line> = lines
            .filter(|line| {
                line.text
                    .contains(|c: char| !c.is_whitespace() && !",;|".contains(c))
            })
            .take(LINES_SEARCHED)
            .collect();
        if head.is_empty() {
            return Err(bad_input!("the file holds no rows"));
        }
        let extension = text
            .name
            .rsplit_once('.')
            .map_or(String::new(), |(_, extension)| extension.to_lowercase());
        let is_sheet = selection
            .format
            .map_or(matches!(extension.as_str(), "csv" | "tsv"), |format| {
                format == Format::Csv
            });
        let dump = dump_grid(&head, selection).transpose()?;
        let is_dump = dump.is_some();
        let grid = match dump {
            Some(grid) => grid,
            None if selection.columns.is_empty() => single_column_grid(&head, selection, is_sheet)?,
            None => {
                header_grid(&head, selection).unwrap_or_else(|| numbered_grid(&head, selection))?
            }
        };

        let (above, body) = text.content.split_at(grid.body_start);
        let mut notes = Vec::new();
        let format = selection.format.unwrap_or_else(|| {
            let maybe_copy = matches!(grid.separator, b'\t' | NO_SEPARATOR) && !grid.header && extension != "csv";
            if is_dump || (maybe_copy && selection.value_type == ValueType::Text && has_only_copy_escapes(body)) {
                notes
                    .extend((!is_dump).then(|| {
                        "backslashes were read as COPY escapes; --data-format lines or csv keeps them".into()
                    }));
                Format::Copy
            } else if selection.value_type == ValueType::Text && maybe_copy && !is_sheet {
                Format::Lines
            } else {
                Format::Csv
            }
        });
        let headings = head
            .iter()
            .filter(|line| line.start < grid.body_start)
            .count()
            - usize::from(grid.header);
        if headings > 0 && !is_dump {
            notes.push(format!(
                "skipped {} of title or header, starting {:?}",
                units::plural(headings, "line"),
                head[0].text.trim()
            ));
        }
        if selection.value_type == ValueType::Text && !grid.header && is_sheet {
            notes.push("the first line was read as a row; if it is a header, name the column with --column".into());
        }
        Ok(Dialect {
            format,
            padded: grid.header && body.lines().next().is_some_and(is_decoration),
            separator: grid.separator,
            columns: grid.columns,
            width: grid.width,
            has_header: grid.header,
            body_start: grid.body_start,
            first_line: above.matches('\n').count() + 1,
            blank_lines_above: above.lines().filter(|line| line.trim().is_empty()).count(),
            notes,
        })
    }
}

/// Whether there are backslashes, and each is one that `COPY TO` writes.
fn has_only_copy_escapes(body: &str) -> bool {
    let unescaped = || body.split("\\\\").flat_map(|part| part.split('\\').skip(1));
    body.contains('\\')
        && unescaped().all(|rest| rest.starts_with(['N', 'b', 'f', 'n', 'r', 't', 'v', '.']))
}

/// `None` if a wanted column is missing.
fn find_columns(names: &[String], wanted: &[String]) -> Option<Result<Vec<Column>>> {
    let find = |wanted: &String| {
        let matching = |same: &dyn Fn(&String) -> bool| {
            (0..names.len())
                .filter(|at| same(&names[*at]))
                .collect::<Vec<_>>()
        };
        let exact = matching(&|name| name == wanted.trim());
        match if exact.is_empty() {
            matching(&|name| name.to_lowercase() == wanted.trim().to_lowercase())
        } else {
            exact
        }[..]
        {
            [] => None,
            [position] => Some(Ok(Column {
                position,
                label: format!("{:?}", names[position]),
            })),
            _ => Some(Err(bad_input!(
                "more than one column is called {wanted:?}; rename one"
            ))),
        }
    };
    wanted.iter().map(find).collect()
}

fn by_number(wanted: &[String]) -> Option<Vec<Column>> {
    let column = |number: &String| {
        Some(Column {
            position: number.trim().parse::<usize>().ok()?.checked_sub(1)?,
            label: number.clone(),
        })
    };
    wanted.iter().map(column).collect()
}

fn only_column() -> Vec<Column> {
    vec![Column {
        position: 0,
        label: "1".into(),
    }]
}

fn several_columns(names: &[String]) -> crate::error::Error {
    bad_input!(
        "the file has {} columns ({}); choose with --column, by name or number",
        names.len(),
        names.join(", ")
    )
}

/// A block of pg_dump's, which names its columns in the COPY statement.
fn dump_grid(head: &[Line], selection: &Selection) -> Option<Result<Grid>> {
    static COPY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)^COPY .*\((.*)\) FROM stdin;").expect("a valid pattern"));
    let (line, list) = head
        .iter()
        .find_map(|line| Some((line, COPY.captures(line.text)?.get(1)?.as_str())))?;
    let names = Line {
        text: list,
        start: 0,
    }
    .cells(b',');
    let columns = match &selection.columns[..] {
        [] if names.len() == 1 => Ok(only_column()),
        [] => Err(several_columns(&names)),
        wanted => find_columns(&names, wanted)
            .or_else(|| by_number(wanted).map(Ok))
            .unwrap_or_else(|| Err(several_columns(&names))),
    };
    Some(columns.map(|columns| Grid {
        separator: b'\t',
        columns,
        width: names.len(),
        header: true,
        body_start: line.end(),
    }))
}

/// The first line that names all wanted columns, and whose separator the next line shares.
fn header_grid(head: &[Line], selection: &Selection) -> Option<Result<Grid>> {
    if by_number(&selection.columns).is_some() {
        return None;
    }
    let candidates = || {
        (0..head.len()).flat_map(|at| {
            SEPARATORS
                .into_iter()
                .chain([NO_SEPARATOR])
                .map(move |separator| (at, separator))
        })
    };
    let grid = |(at, separator): (usize, u8)| {
        let names = head[at].cells(separator);
        let columns = find_columns(&names, &selection.columns)
            .filter(|_| (names.len() == 1) == (separator == NO_SEPARATOR))?;
        Some(columns.map(|columns| Grid {
            separator,
            columns,
            width: names.len(),
            header: true,
            body_start: head[at].end(),
        }))
    };
    // A title can repeat a column's name, but it is seldom as wide as the line after it.
    let next_line_agrees = |(at, separator): &(usize, u8)| {
        let width = |line: &Line| line.cells(*separator).len();
        *separator != NO_SEPARATOR
            && head
                .get(at + 1)
                .is_none_or(|next| width(next) == width(&head[*at]))
    };
    candidates()
        .filter(next_line_agrees)
        .find_map(grid)
        .or_else(|| candidates().find_map(grid))
}

/// The separator that divides most of the first lines alike, and into how many cells.
fn likely_separator(head: &[Line]) -> Option<(u8, usize)> {
    SEPARATORS.into_iter().find_map(|separator| {
        let widths: Vec<usize> = head
            .iter()
            .map(|line| line.cells(separator).len())
            .collect();
        let sharing = |width: &usize| widths.iter().filter(|other| *other == width).count();
        let usual = *widths
            .iter()
            .max_by_key(|width| (sharing(width), **width))?;
        (usual > 1 && 2 * sharing(&usual) >= widths.len()).then_some((separator, usual))
    })
}

fn numbered_grid(head: &[Line], selection: &Selection) -> Result<Grid> {
    let (separator, width) = likely_separator(head).unwrap_or((NO_SEPARATOR, 1));
    let first_full = head
        .iter()
        .find(|line| line.cells(separator).len() == width)
        .unwrap_or(&head[0]);
    let Some(columns) = by_number(&selection.columns) else {
        let names = first_full.cells(separator);
        let missing = selection
            .columns
            .iter()
            .find(|name| find_columns(&names, std::slice::from_ref(name)).is_none());
        let unknown = unknown_name(
            "column",
            missing.unwrap_or(&selection.columns[0]),
            names.iter().map(String::as_str),
        );
        return Err(unknown.then("a file without a header takes column numbers"));
    };
    if let Some(column) = columns.iter().find(|column| column.position >= width) {
        return Err(bad_input!(
            "there is no column {}: the file has {}",
            column.label,
            units::plural(width, "column")
        ));
    }
    let is_above = |line: &&Line| {
        let cells = line.cells(separator);
        let cell = cells
            .get(columns[0].position)
            .filter(|cell| !cell.is_empty())
            .or(cells.first());
        cell.is_some_and(|cell| is_heading(cell, selection.value_type))
            && cells
                .iter()
                .skip(1)
                .all(|cell| cell.parse::<f64>().is_err())
    };
    let body_start = head
        .iter()
        .take_while(is_above)
        .last()
        .map_or(0, |line| line.end());
    Ok(Grid {
        separator,
        columns,
        width,
        header: false,
        body_start,
    })
}

fn single_column_grid(head: &[Line], selection: &Selection, is_sheet: bool) -> Result<Grid> {
    let cell = |line: &Line| line.text.trim().trim_matches('"').to_string();
    let headings = head
        .iter()
        .take_while(|line| {
            is_heading(&cell(line), selection.value_type) || is_decoration(line.text)
        })
        .count();
    let reads_whole = head
        .get(headings)
        .is_some_and(|line| selection.value_type.parse(&cell(line)).is_ok());
    if selection.format != Some(Format::Lines)
        && let Some((separator, width)) = likely_separator(head)
        && if selection.value_type == ValueType::Text {
            is_sheet || separator == b'\t'
        } else {
            !reads_whole
        }
    {
        let names = head
            .iter()
            .map(|line| line.cells(separator))
            .find(|cells| cells.len() == width)
            .unwrap_or_default();
        // `1,x` in a file of points is a bad point, not two columns.
        if !(separator == b','
            && matches!(
                (selection.value_type, width),
                (ValueType::Point, 2) | (ValueType::Box, 2 | 4)
            ))
        {
            return Err(several_columns(&names));
        }
    }
    // With nothing but words, the first line is a bad value and not a title.
    let above = if headings == head.len() {
        &[]
    } else {
        &head[..headings]
    };
    let header = above.last().is_some_and(|line| is_decoration(line.text));
    Ok(Grid {
        separator: NO_SEPARATOR,
        columns: only_column(),
        width: 1,
        header,
        body_start: above.last().map_or(0, |line| line.end()),
    })
}
