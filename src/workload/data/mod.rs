//! The user's own rows: CSV, TSV, `COPY` text, or one value a line.

mod cell;
mod dialect;

use std::path::Path;

use cell::Cells;
pub use dialect::Format;
use dialect::{Dialect, is_decoration};

use super::dataset::{DEFAULT_SEED, Dataset, Overrides};
use super::experiment::Experiment;
use super::order::arrange;
use crate::engine::rows::Rows;
use crate::engine::value::ValueType;
use crate::error::{Result, bad_input};
use crate::os::machine::require_memory;
use crate::text::{self, Text};
use crate::{limits, units};

#[derive(Debug, Clone, serde::Serialize)]
pub struct Selection {
    /// Names, or numbers from 1. None for a file of one column.
    pub columns: Vec<String>,
    pub value_type: ValueType,
    pub format: Option<Format>,
    /// A quad tree has no place for NaN.
    pub refuses_nan: bool,
}

pub struct ReadRows {
    pub rows: Rows,
    pub notes: Vec<String>,
}

pub fn table(
    path: &Path,
    selection: &Selection,
    experiment: Experiment,
    overrides: Overrides,
) -> Result<Dataset> {
    let size = path.metadata().map_or(0, |file| file.len());
    if size <= limits::DATA_BYTES {
        require_memory(
            size * 4,
            &format!("reading {}", path.display()),
            "use a part of the file",
        )?;
    }
    let text = text::read(path, limits::DATA_BYTES)?;
    let ReadRows { rows, notes } = load(&text, selection, overrides.rows.unwrap_or(usize::MAX))?;
    if let Some(wanted) = overrides.rows.filter(|wanted| *wanted > rows.len()) {
        return Err(bad_input!(
            "--rows is {wanted}, but {} has {}",
            text.name,
            units::plural(rows.len(), "row")
        ));
    }
    let seed = overrides.seed.unwrap_or(DEFAULT_SEED);
    Ok(Dataset {
        name: path
            .file_stem()
            .filter(|stem| *stem != "-")
            .map_or("data".into(), |stem| stem.to_string_lossy().into()),
        experiment,
        rows: match overrides.order {
            Some(order) => arrange(rows, order, seed),
            None => rows,
        },
        order: overrides.order,
        seed,
        probes: Vec::new(),
        notes,
    })
}

/// Reads up to `most` rows.
pub fn load(text: &Text, selection: &Selection, most: usize) -> Result<ReadRows> {
    let dialect = Dialect::detect(text, selection).map_err(|error| error.at(&text.name))?;
    let mut cells = Cells::new(selection, &dialect)?;
    let body = &text.content[dialect.body_start..];
    let mut reader = dialect.reader(body);
    let (mut rows, mut record) = (Rows::new(selection.value_type), csv::StringRecord::new());
    let mut notes = dialect.notes.clone();
    let (mut consumed, mut line) = (0, dialect.first_line);
    let (mut blank_lines, mut empty_rows) = (dialect.blank_lines_above, 0);
    while rows.len() < most {
        let more = reader
            .read_record(&mut record)
            .map_err(|error| bad_input!("{}, line {line}: {error}", text.name))?;
        // The reader passes over empty lines in silence; the bytes that it took show them.
        let end = reader.position().byte() as usize;
        let source = body[consumed..end].trim_start_matches('\n');
        let skipped = end - consumed - source.len();
        let at = line + skipped;
        (consumed, line, blank_lines) = (
            end,
            at + source.matches('\n').count(),
            blank_lines + skipped,
        );
        if !more || source == "\\.\n" {
            break;
        }
        if record.iter().all(|cell| cell.trim().is_empty())
            && !(record.len() == 1 && source.contains('"'))
        {
            *(if record.len() == 1 {
                &mut blank_lines
            } else {
                &mut empty_rows
            }) += 1;
        } else if dialect.is_total(&record, selection.value_type)
            && body[end..]
                .trim_start_matches(['\n', ' ', '\t', ',', ';'])
                .is_empty()
        {
            notes.push(format!("skipped line {at}, which holds totals"));
        } else if !(dialect.has_header && is_decoration(source)) {
            if rows.len() == limits::ROWS {
                return Err(bad_input!(
                    "{} has more than the limit of {}",
                    text.name,
                    units::plural(limits::ROWS, "row")
                ));
            }
            cells
                .push(&record, source, at, &mut rows)
                .map_err(|fault| bad_input!("{}, {fault}", text.name))?;
        }
    }
    cells
        .check_decimal_marks()
        .map_err(|fault| bad_input!("{}, {fault}", text.name))?;
    if rows.is_empty() {
        return Err(bad_input!("{} holds no rows", text.name));
    }

    if blank_lines > 0 {
        notes.push(format!(
            "skipped {}",
            units::plural(blank_lines, "blank line")
        ));
    }
    if empty_rows > 0 {
        notes.push(format!(
            "skipped {} of nothing but separators; write \\N for a null there",
            units::plural(empty_rows, "line")
        ));
    }

    Ok(ReadRows {
        rows,
        notes: notes
            .into_iter()
            .map(|note| format!("{}: {note}", text.name))
            .chain(text.encoding_note())
            .collect(),
    })
}
