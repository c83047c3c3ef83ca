//! Tables of percentages from perf report, perf top, perf diff, opreport and gprof, among prose.

use std::mem::take;

use super::event::members;
use super::label::Preamble;
use super::parts::Part;
use super::patterns::patterns;
use super::perf_header::{Figure, PerfHeader};
use super::row_name;
use super::table_rows::{RowShares, TableRows, drop_prose};
use crate::profile::coverage::Skipped;
use crate::profile::names::unknown_in;
use crate::text::printable;

patterns! {
    /// The percentages that start a row, after the browser's fold mark.
    PERF_NUMBERS = r"^\s*(?:[-+*]\s+)?[-+]?\d+(?:[.,]\d+)? ?%(?:[\s,;|]*[-+]?\d+[.,]\d+ ?%)*";
    PERCENTAGE = r"[-+]?\d+(?:[.,]\d+)? ?%";
    /// A row after a count.
    AFTER_COUNT = r"^\s*[\d.]+\s+(\d+[.,]\d+%.*)";
    /// What is surely a row, after a log's time or a quoter's initials.
    AFTER_WORDS = r"^\s*(?:[^\s%]+\s+){1,2}(\d+[.,]\d+%.*\s\[[.k]\]\s.*)";
    /// `[.]` for user code, `[k]` for the kernel's, and so on.
    MODE = r"(?:^|[\s,;|])\[[.kguH]\](?:\s+|$)";
    OPROFILE_ROW = r"^\s*(\d+)\s+(\d+[.,]\d{4}|\d\.\d+e-\d+|100\.000)\s+(\S.*)$";
    GPROF_ROW = concat!(
        r"^\s*(\d+[.,]\d\d)\s+(\d+[.,]\d\d)\s+\d+[.,]\d\d\s+",
        // The calls, and two times for each call.
        r"(?:\d+\s+\d+[.,]\d+\s+\d+[.,]\d+\s+)?",
        r"([^\s\d].*)$"
    );
    SAMPLES = r"Samples: (\d+)([KM]?)\s+of events? '([^']*)'";
    EVENT_COUNT = r"Event count \(approx\.\): (\d+)";
    DIFF_EVENT = r"^[\s#]*Event '([^']*)'";
    LOST_SAMPLES = r"Total Lost Samples: (\d+)";
    OPROFILE_EVENT = r"^\s*Counted (\w+) events";
}

#[derive(Debug, Clone, Default)]
enum TableColumns {
    /// No header was seen.
    #[default]
    Unknown,
    Perf(PerfHeader),
    /// The number of columns that name a binary before the symbol.
    Oprofile(usize),
    Gprof,
    /// gprof's call graph repeats the flat profile.
    GprofGraph,
}

#[derive(Default)]
pub struct TableReader {
    done: Vec<TableRows>,
    table: TableRows,
    columns: TableColumns,
    line_number: usize,
    /// The start of a row that a mailer wrapped.
    wrapped: Option<String>,
    /// The same, for a line that quoted-printable broke with `=`.
    broken: String,
    gap_since_row: bool,
    since_row: Preamble,
    /// How far oprofile's rows are indented; the details under them are indented further.
    indent: Option<usize>,
    /// perf says this above the table that it belongs to.
    lost_samples_ahead: u64,
    skipped: Skipped,
}

/// Keeps a file in which every line ends in `=` from becoming one line.
const LONGEST_BROKEN_ROW: usize = 1000;

fn without_lead_in(line: &str) -> &str {
    if !line.contains('%') {
        return line;
    }
    let found = AFTER_COUNT
        .captures(line)
        .or_else(|| AFTER_WORDS.captures(line));
    let row = found.and_then(|found| found.get(1));
    row.map_or(line, |row| row.as_str())
}

fn number(text: &str) -> f64 {
    text.replace(',', ".")
        .parse::<f64>()
        .unwrap_or(0.0)
        .clamp(-1e15, 1e15)
}

fn figures(text: &str) -> Vec<Figure> {
    let figure = |text: &str| Figure {
        value: number(text.trim_end_matches([' ', '%'])),
        is_signed: text.starts_with(['+', '-']),
    };
    PERCENTAGE
        .find_iter(text)
        .map(|found| figure(found.as_str()))
        .collect()
}

impl TableReader {
    /// Whether all that looked like rows so far may have been prose.
    pub fn has_no_table(&self) -> bool {
        let is_doubtful = |table: &TableRows| table.is_empty() || table.is_bare();
        is_doubtful(&self.table) && self.done.last().is_none_or(is_doubtful)
    }

    pub fn feed(&mut self, line: &str, line_number: usize) -> Result<(), String> {
        self.line_number = line_number;
        let line = take(&mut self.broken) + line;
        if let Some(start) = line.strip_suffix('=')
            && PERF_NUMBERS.is_match(start)
            // A C++ function may be called `operator=`.
            && !start.contains("operator")
            && start.len() < LONGEST_BROKEN_ROW
        {
            self.broken = start.to_string();
            return Ok(());
        }
        self.whole_line(without_lead_in(&line))
    }

    fn whole_line(&mut self, line: &str) -> Result<(), String> {
        if let Some(start) = self.wrapped.take() {
            if !line.trim().is_empty()
                && !PERF_NUMBERS.is_match(line)
                && (MODE.is_match(&start) || MODE.is_match(line))
                && self.perf_row(&format!("{start} {}", line.trim()))?
            {
                return Ok(());
            }
            self.skip(&start, self.line_number - 1);
        }
        if self.perf_row(line)? {
            return Ok(());
        }
        // Percentages without a symbol may go on in the next line.
        if PERF_NUMBERS.is_match(line) {
            self.wrapped = Some(line.to_string());
        } else if !self.oprofile_row(line) && !self.gprof_row(line) {
            self.gap_since_row = true;
            if !self.totals(line) && !self.column_names(line) {
                self.since_row.see(line);
            }
        }
        Ok(())
    }

    /// Counts a line that starts like a row and is none, unless it is a call graph's entry.
    fn skip(&mut self, line: &str, line_number: usize) {
        let is_in_call_graph = self.table.has_modes && is_bullet(line);
        if has_decimals(line) && !is_in_call_graph {
            self.skipped.add_lines(1, line_number);
        }
    }

    /// The lines above a table that name its event and count its samples. Says whether it was one.
    fn totals(&mut self, line: &str) -> bool {
        let samples = SAMPLES.captures(line);
        if let Some(found) = &samples {
            self.start_table_of(&found[3]);
            // "1K" is too rough a count to judge noise by, but as a lower bound it is safe.
            let unit = match &found[2] {
                "K" => 1e3,
                "M" => 1e6,
                _ => 1.0,
            };
            self.table.samples = Some((number(&found[1]) * unit) as u64);
        }
        // perf's browser has the count on the same line.
        if let Some(found) = EVENT_COUNT.captures(line) {
            self.table.event_count = Some(number(&found[1]));
        } else if let Some(found) = DIFF_EVENT.captures(line) {
            self.start_table_of(&found[1]);
        } else if let Some(found) = OPROFILE_EVENT.captures(line) {
            self.end_table();
            self.table.events.push(found[1].to_string());
        } else if let Some(found) = LOST_SAMPLES.captures(line) {
            self.lost_samples_ahead = number(&found[1]) as u64;
        } else {
            return samples.is_some();
        }
        true
    }

    fn start_table_of(&mut self, events: &str) {
        self.end_table();
        self.table = TableRows::default();
        self.table.events = members(&printable(events));
    }

    /// A line that names the columns starts a table. Says whether it was one.
    fn column_names(&mut self, line: &str) -> bool {
        let lower = line.trim().to_lowercase();
        let columns = if let Some(header) = PerfHeader::parse(line) {
            TableColumns::Perf(header)
        } else if lower.starts_with("samples") && lower.ends_with("symbol name") {
            let binaries = ["image name", "app name", "linenr info"];
            TableColumns::Oprofile(binaries.iter().filter(|name| lower.contains(*name)).count())
        } else if lower.starts_with("time") && lower.contains("seconds") && lower.ends_with("name")
        {
            TableColumns::Gprof
        } else if lower.starts_with("index") && lower.contains("% time") {
            TableColumns::GprofGraph
        } else {
            // A mailer may have wrapped the header before its last column.
            if let TableColumns::Perf(header) = &mut self.columns
                && lower == "symbol"
            {
                header.sorted_by = None;
            }
            return false;
        };
        self.end_table();
        self.columns = columns;
        self.indent = None;
        true
    }

    fn perf_header(&self) -> Option<&PerfHeader> {
        match &self.columns {
            TableColumns::Perf(header) => Some(header),
            _ => None,
        }
    }

    /// Takes the line if it is a row of perf's, and says whether it was.
    fn perf_row(&mut self, line: &str) -> Result<bool, String> {
        let Some(numbers) = PERF_NUMBERS.find(line) else {
            return Ok(false);
        };
        let rest = &line[numbers.end()..];
        let mode = MODE.find(rest);
        let header = self.perf_header();
        let name = match mode {
            Some(mode) => row_name::around_mode(&rest[..mode.start()], &rest[mode.end()..], header),
            None => self.name_without_mode(numbers.as_str(), rest),
        };
        let Some(name) = name else {
            return Ok(false);
        };
        let sorted_by = header.and_then(|header| header.sorted_by.clone());
        let shares = self.perf_shares(&figures(numbers.as_str()));
        let Some(shares) = shares else {
            if mode.is_none() {
                return Ok(false);
            }
            return Err(
                "nothing says which of this row's percentages is the function's own; \
                        keep the lines above the table that name its events and columns"
                    .into(),
            );
        };
        if mode.is_some() {
            self.table.drop_remark(&mut self.skipped);
            if self.gap_since_row && self.table.is_bare() {
                self.end_table();
            }
        }
        self.add(&name, &shares);
        if mode.is_some() {
            self.table.has_modes = true;
        } else if matches!(self.columns, TableColumns::Unknown) {
            self.table.bare_rows += 1;
        } else {
            self.table.sorted_by = sorted_by;
        }
        Ok(true)
    }

    /// Among rows with `[.]`, a line without is prose or a call graph's entry.
    fn name_without_mode(&self, numbers: &str, rest: &str) -> Option<String> {
        if !has_decimals(numbers) || self.table.has_modes {
            return None;
        }
        let has_other_keys = self
            .perf_header()
            .is_some_and(|found| found.sorted_by.is_some());
        if has_other_keys && (self.table.is_empty() || !self.since_row.has_prose) {
            return Some(row_name::of_other_keys(rest));
        }
        row_name::without_mode(rest)
            .filter(|_| rest.starts_with([' ', '\t']) && !is_bullet(numbers))
    }

    /// What the percentages at the start of a row mean, for each event.
    fn perf_shares(&self, figures: &[Figure]) -> Option<Vec<RowShares>> {
        let header = self.perf_header();
        let is_diff = match figures {
            _ if header.is_some_and(|header| header.is_diff) => true,
            [only] => only.is_signed && only.value >= 0.0 && self.table.is_diff(),
            [_, second, ..] => second.is_signed,
            [] => return None,
        };
        if is_diff {
            let header = header.cloned().unwrap_or_default();
            return Some(vec![header.diff_shares(figures)]);
        }
        Some(match header {
            Some(header) => header.shares(figures),
            None => PerfHeader::guess(figures, self.table.events.len().max(1))?.shares(figures),
        })
    }

    fn oprofile_row(&mut self, line: &str) -> bool {
        let Some(row) = OPROFILE_ROW.captures(line) else {
            return false;
        };
        let indent = line.len() - line.trim_start().len();
        if matches!(self.columns, TableColumns::Oprofile(_))
            && indent > self.indent.get_or_insert(indent).saturating_add(1)
        {
            return true;
        }
        let mut rest = row.get(3).map_or("", |rest| rest.as_str());
        // A cumulative count and share, or a second event's.
        while let Some(more) = OPROFILE_ROW.captures(rest).and_then(|more| more.get(3)) {
            rest = more.as_str();
        }
        let binaries = match self.columns {
            TableColumns::Oprofile(binaries) => binaries,
            _ => columns_in(rest) - 1,
        };
        let mut image = None;
        for _ in 0..binaries {
            if let Some((binary, after_binary)) = rest.split_once(char::is_whitespace) {
                image = image.or(Some(binary).filter(|word| !row_name::is_source_line(word)));
                rest = after_binary.trim_start();
            }
        }
        let shares = [RowShares::own(number(&row[2]))];
        match image {
            Some(image) if rest == "(no symbols)" => self.add(&unknown_in(image), &shares),
            _ => self.add(rest, &shares),
        }
        true
    }

    fn gprof_row(&mut self, line: &str) -> bool {
        if !matches!(self.columns, TableColumns::Gprof | TableColumns::Unknown) {
            return false;
        }
        let Some(row) = GPROF_ROW.captures(line) else {
            return false;
        };
        self.add(&row[3], &[RowShares::own(number(&row[1]))]);
        // The second column is the time so far.
        self.table.seconds = Some(number(&row[2]));
        true
    }

    fn add(&mut self, symbol: &str, shares: &[RowShares]) {
        let preamble = take(&mut self.since_row);
        let is_diff = self.perf_header().is_some_and(|header| header.is_diff)
            || shares[0].after.is_some()
            || self.table.is_diff();
        // Rows descend. A rise after other text is a second profile that came without a header.
        let rises = self.gap_since_row && shares[0].rank > self.table.last_rank && !is_diff;
        if rises || (preamble.is_surely_label && self.table.preamble.label.is_some()) {
            self.end_table();
        }
        if self.table.is_empty() {
            self.table.first_line = self.line_number;
            self.table.lost_samples = take(&mut self.lost_samples_ahead);
            if preamble.has_prose {
                self.table.preamble = preamble;
            }
        }
        self.gap_since_row = false;
        self.table.push(symbol, shares);
    }

    fn end_table(&mut self) {
        self.table.drop_remark(&mut self.skipped);
        // Without rows it keeps its totals, which come before the names of its columns.
        if !self.table.is_empty() {
            self.done.push(take(&mut self.table));
        }
    }

    pub fn finish(mut self) -> (Vec<Part>, Skipped) {
        if let Some(start) = self.wrapped.take() {
            self.skip(&start, self.line_number);
        }
        self.end_table();
        drop_prose(&mut self.done, &mut self.skipped);
        let parts = self.done.into_iter().flat_map(TableRows::into_parts);
        (parts.collect(), self.skipped)
    }
}

/// Whether the first percentage has decimals. Percentages in prose are mostly whole.
fn has_decimals(line: &str) -> bool {
    line.split_once('%')
        .is_some_and(|(figure, _)| figure.contains(['.', ',']))
}

fn is_bullet(line: &str) -> bool {
    line.trim_start().starts_with(['-', '+', '*'])
}

/// For rows without a header. Where a mailer collapsed the padding, one space parts two columns.
fn columns_in(text: &str) -> usize {
    let padded = text.split("  ").filter(|part| !part.trim().is_empty());
    let collapsed = text.split(' ').count().min(2);
    padded.count().max(collapsed)
}
