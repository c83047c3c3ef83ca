//! Tables of percentages from perf report, perf top, perf diff, opreport and gprof, among prose.

use std::sync::LazyLock;

use regex::Regex;

use super::table_rows::{RowShares, TableRows, profiles_of};
use crate::profile::model::Profile;

macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $pattern:expr;)*) => {$(
        $(#[$doc])*
        static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($pattern).expect("a valid pattern"));
    )*};
}

patterns! {
    PERF_HEADER = r"(?i)^[\s#]*(overhead|children|self|baseline)\b.*\b(symbol|function)\b";
    /// The one or two percentages that start a row, after the browser's fold mark.
    PERF_NUMBERS = r"^\s*(?:[-+*]\s+)?([-+]?\d+(?:[.,]\d+)?) ?%(?:[\s,;|]*([-+]?\d+[.,]\d+) ?%)?";
    PERCENTAGE = r"\d+[.,]\d+%";
    /// A row after a count.
    AFTER_COUNT = r"^\s*[\d.]+\s+(\d+[.,]\d+%.*)";
    /// What is surely a row, after a log's time or a quoter's initials.
    AFTER_WORDS = r"^\s*(?:[^\s%]+\s+){1,2}(\d+[.,]\d+%.*\s\[[.k]\]\s.*)";
    /// `[.]` for user code, `[k]` for the kernel's, and so on.
    MODE = r"(?:^|[\s,;|])\[[.kguH]\](?:\s+|$)";
    /// What may follow a symbol: more columns, after padding.
    LATER_COLUMNS = r"(\s{2,}|\t).*$";
    LIBRARY = r"^(postgres|postmaster|\[[\w.]+\]|\S+\.so[.\d]*|/\S+)$";
    IDENTIFIER = r"^[A-Za-z_][\w.:@$]*$";
    OPROFILE_ROW = r"^\s*(\d+)\s+(\d+[.,]\d{4}|\d\.\d+e-\d+|100\.000)\s+(\S.*)$";
    GPROF_ROW = concat!(
        r"^\s*(\d+[.,]\d\d)\s+(\d+[.,]\d\d)\s+\d+[.,]\d\d\s+",
        // The calls, and two times for each call.
        r"(?:\d+\s+\d+[.,]\d+\s+\d+[.,]\d+\s+)?",
        r"([^\s\d].*)$"
    );
    SAMPLES = r"Samples: (\d+)([KM]?)\s+of events? '([^']*)'";
    EVENT_COUNT = r"Event count \(approx\.\): (\d+)";
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum TableColumns {
    /// No header was seen: two percentages are Children and Self.
    #[default]
    Unknown,
    /// The first percentage is the function's own.
    SelfFirst,
    ChildrenFirst,
    Diff,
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
    /// Whether the header names columns after the symbol's.
    symbol_is_not_last: bool,
    separator: Option<char>,
    /// The start of a row that a mailer wrapped.
    wrapped: Option<String>,
    /// The same, for a line that quoted-printable broke with `=`.
    broken: String,
    gap_since_row: bool,
    /// How far oprofile's rows are indented; the details under them are indented further.
    indent: Option<usize>,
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

impl TableReader {
    pub fn is_empty(&self) -> bool {
        self.done.is_empty() && self.table.is_empty()
    }

    pub fn feed(&mut self, line: &str) {
        let line = std::mem::take(&mut self.broken) + line;
        if let Some(start) = line.strip_suffix('=')
            && PERF_NUMBERS.is_match(start)
            // A C++ function may be called `operator=`.
            && !start.contains("operator")
            && start.len() < LONGEST_BROKEN_ROW
        {
            self.broken = start.to_string();
            return;
        }
        self.whole_line(without_lead_in(&line));
    }

    fn whole_line(&mut self, line: &str) {
        if let Some(start) = self.wrapped.take()
            && !line.trim().is_empty()
            && !PERF_NUMBERS.is_match(line)
            && (MODE.is_match(&start) || MODE.is_match(line))
            && self.perf_row(&format!("{start} {}", line.trim()))
        {
            return;
        }
        if self.perf_row(line) {
            return;
        }
        // Percentages without a symbol may go on in the next line.
        if PERF_NUMBERS.is_match(line) {
            self.wrapped = Some(line.to_string());
        } else if !self.oprofile_row(line) && !self.gprof_row(line) {
            self.gap_since_row = true;
            self.totals(line);
            self.column_names(line);
        }
    }

    /// The lines above a table of perf's that count its samples and its time.
    fn totals(&mut self, line: &str) {
        if let Some(found) = SAMPLES.captures(line) {
            self.end_table();
            // "1K" is too rough a count to judge noise by, but as a lower bound it is safe.
            let unit = match &found[2] {
                "K" => 1e3,
                "M" => 1e6,
                _ => 1.0,
            };
            let samples = (number(&found[1]) * unit) as u64;
            self.table.samples = Some(samples).filter(|samples| *samples > 0);
            self.table.event = found[3].to_string();
        }
        if let Some(found) = EVENT_COUNT.captures(line) {
            self.table.event_count = Some(number(&found[1]));
        }
    }

    /// A line that names the columns starts a table.
    fn column_names(&mut self, line: &str) {
        let lower = line.trim().to_lowercase();
        let columns = if let Some(found) = PERF_HEADER.captures(line) {
            self.symbol_is_not_last = line[found.get_match().end()..].contains(char::is_alphabetic);
            self.separator = line.chars().find(|c| ",;".contains(*c));
            match found[1].to_lowercase().as_str() {
                "children" => TableColumns::ChildrenFirst,
                "baseline" => TableColumns::Diff,
                _ => TableColumns::SelfFirst,
            }
        } else if lower.starts_with("samples") && lower.ends_with("symbol name") {
            let binaries = ["image name", "app name", "linenr info"];
            TableColumns::Oprofile(binaries.iter().filter(|name| lower.contains(*name)).count())
        } else if lower.starts_with("time") && lower.contains("seconds") && lower.ends_with("name")
        {
            TableColumns::Gprof
        } else if lower.starts_with("index") && lower.contains("% time") {
            TableColumns::GprofGraph
        } else {
            return;
        };
        self.end_table();
        self.columns = columns;
        self.indent = None;
    }

    /// Takes the line if it is a row of perf's, and says whether it was.
    fn perf_row(&mut self, line: &str) -> bool {
        let Some(numbers) = PERF_NUMBERS.captures(line) else {
            return false;
        };
        let rest = &line[numbers.get_match().end()..];
        let mode = MODE.find(rest);
        let symbol = match mode {
            Some(mode) => self.symbol_after_mode(&rest[mode.end()..]),
            // Prose has whole percentages; without `[.]` a row needs decimals.
            None if numbers[1].contains(['.', ',']) => self.symbol_without_mode(line, rest),
            None => None,
        };
        let Some(symbol) = symbol.filter(|symbol| !symbol.is_empty()) else {
            return false;
        };
        // In a group, each column has a figure for every event. The first event counts.
        let second = match self.table.events() {
            1 => numbers.get(2).map(|second| second.as_str()),
            events => PERCENTAGE
                .find_iter(line)
                .nth(events)
                .map(|own| own.as_str().trim_end_matches('%')),
        };
        let shares = self.perf_shares(&numbers[1], second);
        if mode.is_some() {
            self.table.drop_remark();
            if self.gap_since_row && self.table.is_bare() {
                self.end_table();
            }
        }
        self.add(symbol, shares);
        if mode.is_some() {
            self.table.has_modes = true;
        } else if self.columns == TableColumns::Unknown {
            self.table.bare_rows += 1;
        }
        true
    }

    /// What the one or two percentages at the start of a row mean.
    fn perf_shares(&self, first: &str, second: Option<&str>) -> RowShares {
        let is_signed = |text: &str| text.starts_with(['+', '-']);
        // In a diff, a function that the first side lacks has only its change.
        let is_only_a_change = (is_signed(first) && self.columns == TableColumns::Diff)
            || (first.starts_with('+') && second.is_none() && self.table.is_diff());
        if is_only_a_change {
            return RowShares {
                after: Some(number(first)),
                ..RowShares::own(0.0)
            };
        }
        let may_have_total = matches!(
            self.columns,
            TableColumns::ChildrenFirst | TableColumns::Unknown
        );
        let first = number(first);
        match second {
            Some(change) if is_signed(change) => RowShares {
                after: Some(first + number(change)),
                ..RowShares::own(first)
            },
            Some(own) if may_have_total && number(own) <= first.abs() => RowShares {
                total: Some(first.abs()),
                ..RowShares::own(number(own))
            },
            _ => RowShares::own(first.abs()),
        }
    }

    fn symbol_after_mode<'a>(&self, text: &'a str) -> Option<&'a str> {
        let mut symbol = LATER_COLUMNS
            .find(text)
            .map_or(text, |later| &text[..later.start()]);
        if let Some(separator) = self.separator.filter(|_| self.symbol_is_not_last) {
            symbol = symbol.split(separator).next()?;
        }
        // With its spaces collapsed, a library after the symbol is one space away.
        if symbol.len() == text.len()
            && let Some((before, last)) = symbol.rsplit_once(' ')
            && LIBRARY.is_match(last)
        {
            symbol = before;
        }
        Some(symbol.trim())
    }

    /// A row trimmed by hand, such as `12.34%  postgres  spgdoinsert`. A sentence is none, nor is
    /// a call graph's entry under a full row.
    fn symbol_without_mode<'a>(&self, line: &str, rest: &'a str) -> Option<&'a str> {
        let mut words = rest
            .split_whitespace()
            .filter(|word| !LIBRARY.is_match(word) && word.parse::<u64>().is_err());
        let (symbol, None) = (words.next()?, words.next()) else {
            return None;
        };
        let is_bullet = line.trim_start().starts_with(['-', '+', '*']);

        let is_symbol = IDENTIFIER.is_match(symbol) && !symbol.ends_with('.');
        (rest.starts_with([' ', '\t']) && !self.table.has_modes && !is_bullet && is_symbol)
            .then_some(symbol)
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
        for _ in 0..binaries {
            if let Some((_, after_binary)) = rest.split_once(char::is_whitespace) {
                rest = after_binary.trim_start();
            }
        }
        self.add(rest, RowShares::own(number(&row[2])));
        true
    }

    fn gprof_row(&mut self, line: &str) -> bool {
        if !matches!(self.columns, TableColumns::Gprof | TableColumns::Unknown) {
            return false;
        }
        let Some(row) = GPROF_ROW.captures(line) else {
            return false;
        };
        self.add(&row[3], RowShares::own(number(&row[1])));
        // The second column is the time so far.
        self.table.seconds = Some(number(&row[2]));
        true
    }

    fn add(&mut self, symbol: &str, shares: RowShares) {
        // Rows descend. A rise after other text is a second profile that came without a header.
        let is_diff =
            self.columns == TableColumns::Diff || shares.after.is_some() || self.table.is_diff();
        if self.gap_since_row && shares.rank() > self.table.last_rank && !is_diff {
            self.end_table();
        }
        self.gap_since_row = false;
        self.table.push(symbol, shares);
    }

    fn end_table(&mut self) {
        self.table.drop_remark();
        // Without rows it keeps its totals, which come before the names of its columns.
        if !self.table.is_empty() {
            self.done.push(std::mem::take(&mut self.table));
        }
    }

    pub fn finish(mut self) -> Vec<Profile> {
        self.end_table();
        profiles_of(self.done)
    }
}

/// For rows without a header. Where a mailer collapsed the padding, one space parts two columns.
fn columns_in(text: &str) -> usize {
    let padded = text.split("  ").filter(|part| !part.trim().is_empty());
    let collapsed = text.split(' ').count().min(2);
    padded.count().max(collapsed)
}
