//! Reads a data file's rows, and tells what it passed over.

use std::path::Path;

use csv::StringRecord;

use super::cell::Cells;
use super::dialect::Dialect;
use super::fault::Fault;
use super::grid::Heading;
use super::head::reader;
use super::selection::{Format, Selection};
use crate::engine::rows::Rows;
use crate::engine::value::ValueType;
use crate::error::{Result, bad_input};
use crate::os::machine::require_memory;
use crate::text::{self, Charset, Text};
use crate::workload::dataset::{DEFAULT_SEED, Dataset, Overrides};
use crate::workload::experiment::Experiment;
use crate::workload::order::arrange;
use crate::{limits, units};

/// The file's bytes, its text and its rows are in memory together.
const MEMORY_PER_BYTE: u64 = 4;

pub struct ReadRows {
    pub rows: Rows,
    pub notes: Vec<String>,
}

pub fn table(
    path: &Path,
    charset: Charset,
    selection: &Selection,
    experiment: Experiment,
    overrides: Overrides,
) -> Result<Dataset> {
    let size = path.metadata().map_or(0, |file| file.len());
    if size <= limits::DATA_BYTES {
        let purpose = format!("reading {}", path.display());
        require_memory(size * MEMORY_PER_BYTE, &purpose, "use a part of the file")?;
    }
    let text = text::read_as(path, limits::DATA_BYTES, charset)?;
    let most = overrides.rows.unwrap_or(usize::MAX);
    let ReadRows { mut rows, notes } = load(&text, selection, most)?;
    if let Some(wanted) = overrides.rows
        && wanted > rows.len()
    {
        let found = units::plural(rows.len(), "row");
        return Err(bad_input!(
            "--rows is {wanted}, but {} has {found}",
            text.name
        ));
    }
    let seed = overrides.seed.unwrap_or(DEFAULT_SEED);
    if let Some(order) = overrides.order {
        rows = arrange(rows, order, seed);
    }
    let name = match path.file_stem() {
        Some(stem) if stem != "-" => stem.to_string_lossy().into(),
        _ => "data".into(),
    };
    Ok(Dataset {
        name,
        experiment,
        rows,
        order: overrides.order,
        seed,
        probes: Vec::new(),
        notes,
    })
}

/// Reads up to `most` rows.
pub fn load(text: &Text, selection: &Selection, most: usize) -> Result<ReadRows> {
    let dialect = Dialect::detect(text, selection).map_err(|error| error.at(&text.name))?;
    let located = |fault: Fault| bad_input!("{}, {fault}", text.name);
    let mut cells = Cells::new(selection, &dialect)?;
    let mut reading = Reading::new(&text.content, &dialect, selection.value_type);
    reading.read(&mut cells, most).map_err(located)?;
    cells.finish().map_err(located)?;
    if reading.rows.is_empty() {
        return Err(bad_input!("{} holds no rows", text.name));
    }
    let mut notes = reading.notes(most);
    for note in &mut notes {
        *note = format!("{}: {note}", text.name);
    }
    Ok(ReadRows {
        rows: reading.rows,
        notes,
    })
}

struct Reading<'a> {
    content: &'a str,
    dialect: &'a Dialect,
    rows: Rows,
    /// The line on which the next record, or the empty lines before it, will start.
    line: usize,
    blank_lines: usize,
    separator_lines: usize,
    totals_line: Option<usize>,
}

impl<'a> Reading<'a> {
    fn new(content: &'a str, dialect: &'a Dialect, value_type: ValueType) -> Reading<'a> {
        let above = content[..dialect.grid.body.start].lines();
        Reading {
            content,
            dialect,
            rows: Rows::new(value_type),
            line: above.clone().count() + 1,
            blank_lines: above.filter(|line| line.trim().is_empty()).count(),
            separator_lines: 0,
            totals_line: None,
        }
    }

    fn read(&mut self, cells: &mut Cells, most: usize) -> Result<(), Fault> {
        let grid = &self.dialect.grid;
        let has_quotes = self.dialect.format == Format::Csv;
        let body = &self.content[grid.body.clone()];
        let mut reader = reader(body, grid.separator, has_quotes);
        let mut record = StringRecord::new();
        while self.rows.len() < most {
            let start = reader.position().byte() as usize;
            let has_record = reader
                .read_record(&mut record)
                .map_err(|cause| Fault::in_row(self.line, cause))?;
            let end = reader.position().byte() as usize;
            // The reader passes over empty lines in silence. The bytes that it took show them.
            let written = body[start..end].trim_start_matches('\n');
            self.take_empty_lines(end - start - written.len(), most);
            if !has_record || written == "\\.\n" || self.rows.len() == most {
                break;
            }
            if has_quotes && has_open_quote(&record, written) {
                return Err(Fault::in_row(self.line, "a quote is never closed"));
            }
            if !self.skips(&record, written, &body[end..]) {
                self.check_limit()?;
                cells.push(&record, self.line, &mut self.rows)?;
            }
            self.line += written.matches('\n').count();
        }
        Ok(())
    }

    /// The count in psql's footer. Every line above that is a row, and an empty one a null.
    fn stated_rows(&self) -> Option<usize> {
        match self.dialect.grid.heading {
            Heading::Psql { stated_rows, .. } => stated_rows,
            _ => None,
        }
    }

    fn take_empty_lines(&mut self, count: usize, most: usize) {
        self.line += count;
        if self.stated_rows().is_some() && self.dialect.grid.width == 1 {
            for _ in 0..count.min(most - self.rows.len()) {
                self.rows.push(None);
            }
        } else {
            self.blank_lines += count;
        }
    }

    /// Whether the record is no row, which is then counted for the notes.
    fn skips(&mut self, record: &StringRecord, written: &str, below: &str) -> bool {
        if self.stated_rows().is_some() {
            return false;
        }
        let is_blank = record.iter().all(|cell| cell.trim().is_empty());
        if is_blank && record.len() > 1 {
            self.separator_lines += 1;
        } else if is_blank && !written.contains('"') {
            self.blank_lines += 1;
        } else if self.holds_totals(record, below) {
            self.totals_line = Some(self.line);
        } else {
            return false;
        }
        true
    }

    /// Whether it is the last line of a spreadsheet. In a column of words, "total" is a word.
    fn holds_totals(&self, record: &StringRecord, below: &str) -> bool {
        let grid = &self.dialect.grid;
        let label = record[0].trim().trim_end_matches(':');
        let is_value = self.rows.value_type == ValueType::Text && grid.columns[0].position == 0;
        let is_label = ["total", "totals", "grand total", "sum"]
            .iter()
            .any(|word| label.eq_ignore_ascii_case(word));
        grid.width > 1 && is_label && !is_value && below.chars().all(|c| "\n \t,;".contains(c))
    }

    fn check_limit(&self) -> Result<(), Fault> {
        if self.rows.len() < limits::ROWS {
            return Ok(());
        }
        let limit = units::plural(limits::ROWS, "row");
        let cause = format!("the file has more than the limit of {limit}");
        Err(Fault::in_row(self.line, cause))
    }

    fn notes(&self, most: usize) -> Vec<String> {
        let mut notes = self.dialect.notes.clone();
        if let Some(line) = self.totals_line {
            notes.push(format!("skipped line {line}, which holds totals"));
        }
        if self.blank_lines > 0 {
            let lines = units::plural(self.blank_lines, "blank line");
            notes.push(format!("skipped {lines}"));
        }
        if self.separator_lines > 0 {
            let lines = units::plural(self.separator_lines, "line");
            notes.push(format!(
                "skipped {lines} of nothing but separators; write \\N for a null there"
            ));
        }
        if let Some(stated) = self.stated_rows()
            && stated.min(most) != self.rows.len()
        {
            notes.push(format!(
                "psql's footer says {}, but {} were read; \
                 values with line breaks need an export by \\copy",
                units::plural(stated, "row"),
                self.rows.len()
            ));
        }
        let from_footer = self.content[self.dialect.grid.body.end..].trim_end();
        let below_footer = from_footer.lines().skip(1).count();
        if below_footer > 0 {
            let lines = units::plural(below_footer, "line");
            notes.push(format!("skipped {lines} below psql's table"));
        }
        notes
    }
}

fn has_open_quote(record: &StringRecord, written: &str) -> bool {
    record.as_slice().contains('\n') && written.matches('"').count() % 2 == 1
}
