//! Tables of percentages from perf report, perf top, perf diff, opreport and gprof, among prose.

use std::sync::LazyLock;

use regex::Regex;

use super::is_clock;
use crate::profile::names::clean;
use crate::profile::{Function, Profile};

macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $pattern:expr;)*) => {$(
        $(#[$doc])* static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("a valid pattern"));
    )*};
}

patterns! {
    PERF_HEADER = r"(?i)^[\s#]*(overhead|children|self|baseline)\b.*\b(symbol|function)\b";
    /// The one or two percentages that start a row, after the browser's fold mark.
    PERF_NUMBERS = r"^\s*(?:[-+*]\s+)?([-+]?\d+(?:[.,]\d+)?) ?%(?:[\s,;|]*([-+]?\d+[.,]\d+) ?%)?";
    /// What stands before a row: a count, or else a log's time or a quoter's initials if the row is surely one.
    LEAD_IN = r"^\s*[\d.]+\s+(\d+[.,]\d+%.*)|^\s*(?:[^\s%]+\s+){1,2}(\d+[.,]\d+%.*\s\[[.k]\]\s.*)";
    /// `[.]` for user code, `[k]` for the kernel's, and so on.
    MODE = r"(?:^|[\s,;|])\[[.kguH]\](?:\s+|$)";
    /// What may follow a symbol: more columns, after padding.
    LATER_COLUMNS = r"(\s{2,}|\t).*$";
    LIBRARY = r"^(postgres|postmaster|\[[\w.]+\]|\S+\.so[.\d]*|/\S+)$";
    IDENTIFIER = r"^[A-Za-z_][\w.:@$]*$";
    OPROFILE_ROW = r"^\s*(\d+)\s+(\d+[.,]\d{4}|\d\.\d+e-\d+|100\.000)\s+(\S.*)$";
    GPROF_ROW = r"^\s*(\d+[.,]\d\d)\s+(\d+[.,]\d\d)\s+\d+[.,]\d\d\s+(?:\d+\s+\d+[.,]\d+\s+\d+[.,]\d+\s+)?([^\s\d].*)$";
    SAMPLES = r"Samples: (\d+)([KM]?)\s+of event '([^']*)'";
    EVENT_COUNT = r"Event count \(approx\.\): (\d+)";
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Columns {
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

/// The percentages at the start of a row of perf's.
#[derive(Debug, Clone, Copy)]
struct Shares {
    own: f64,
    total: Option<f64>,
    /// The second side of `perf diff`.
    after: Option<f64>,
}

#[derive(Default)]
struct Table {
    rows: Vec<Function>,
    /// The second side of `perf diff`.
    after: Vec<Function>,
    samples: Option<u64>,
    counts_nanoseconds: bool,
    seconds: Option<f64>,
    /// The figure by which the last row was ranked.
    last_rank: f64,
    /// Whether its rows carry `[.]`, so that a line without is no row.
    has_modes: bool,
    /// Rows with neither that mark nor a header.
    bare_rows: usize,
}

impl Table {
    /// One bare percentage and a word, as in `12.5% slower`, is a remark and not a table.
    fn drop_remark(&mut self) {
        if self.bare_rows == 1 && self.rows.len() == 1 {
            (self.rows, self.bare_rows) = (Vec::new(), 0);
        }
    }
}

#[derive(Default)]
pub struct Reader {
    done: Vec<Profile>,
    table: Table,
    columns: Columns,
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

fn number(text: &str) -> f64 {
    text.replace(',', ".")
        .parse::<f64>()
        .unwrap_or(0.0)
        .clamp(-1e15, 1e15)
}

impl Reader {
    pub fn is_empty(&self) -> bool {
        self.done.is_empty() && self.table.rows.is_empty()
    }

    pub fn feed(&mut self, line: &str) {
        let line = std::mem::take(&mut self.broken) + line;
        if let Some(start) = line.strip_suffix('=').filter(|start| {
            PERF_NUMBERS.is_match(start) && !start.contains("operator") && start.len() < 1000
        }) {
            self.broken = start.to_string();
            return;
        }
        let row = line
            .contains('%')
            .then(|| LEAD_IN.captures(&line))
            .flatten()
            .and_then(|found| found.get(1).or(found.get(2)));
        self.whole_line(row.map_or(&line, |row| row.as_str()));
    }

    fn whole_line(&mut self, line: &str) {
        if let Some(start) = self.wrapped.take()
            && !line.trim().is_empty()
            && !PERF_NUMBERS.is_match(line)
            && (MODE.is_match(&start) || MODE.is_match(line))
            && self.perf_row(&format!("{start} {}", line.trim()), true)
        {
            return;
        }
        let is_row = self.perf_row(line, false) || self.oprofile_row(line) || self.gprof_row(line);
        if !is_row && self.wrapped.is_none() {
            self.gap_since_row = true;
            self.heading(line);
        }
    }

    fn heading(&mut self, line: &str) {
        if let Some(found) = SAMPLES.captures(line) {
            self.end_table();
            // "1K" is too rough a count to judge noise by, but as a lower bound it errs on the safe side.
            let unit = ["", "K", "M"]
                .iter()
                .position(|unit| *unit == &found[2])
                .unwrap_or(0);
            self.table.samples = Some((number(&found[1]) * 1000f64.powi(unit as i32)) as u64)
                .filter(|samples| *samples > 0);
            self.table.counts_nanoseconds = is_clock(found[3].as_bytes());
        }
        if let Some(found) = EVENT_COUNT
            .captures(line)
            .filter(|_| self.table.counts_nanoseconds)
        {
            self.table.seconds = Some(number(&found[1]) / 1e9);
        }
        let lower = line.trim().to_lowercase();
        let columns = if let Some(found) = PERF_HEADER.captures(line) {
            self.symbol_is_not_last = line[found.get_match().end()..].contains(char::is_alphabetic);
            self.separator = line.chars().find(|c| ",;".contains(*c));
            match found[1].to_lowercase().as_str() {
                "children" => Columns::ChildrenFirst,
                "baseline" => Columns::Diff,
                _ => Columns::SelfFirst,
            }
        } else if lower.starts_with("samples") && lower.ends_with("symbol name") {
            Columns::Oprofile(
                ["image name", "app name", "linenr info"]
                    .iter()
                    .filter(|column| lower.contains(*column))
                    .count(),
            )
        } else if lower.starts_with("time") && lower.contains("seconds") && lower.ends_with("name")
        {
            Columns::Gprof
        } else if lower.starts_with("index") && lower.contains("% time") {
            Columns::GprofGraph
        } else {
            return;
        };
        self.end_table();
        (self.columns, self.indent) = (columns, None);
    }

    fn perf_row(&mut self, line: &str, rejoined: bool) -> bool {
        let Some(numbers) = PERF_NUMBERS.captures(line) else {
            return false;
        };
        let rest = &line[numbers.get_match().end()..];
        let symbol = match MODE.find(rest) {
            Some(mode) => self.symbol_after_mode(&rest[mode.end()..]),
            // Prose has whole percentages; without `[.]` a row needs decimals.
            None => self
                .symbol_without_mode(line, rest)
                .filter(|_| numbers[1].contains(['.', ','])),
        };
        let Some(symbol) = symbol.filter(|symbol| !symbol.is_empty()) else {
            self.wrapped = (!rejoined).then(|| line.to_string());
            return false;
        };
        let is_signed = |text: &str| text.starts_with(['+', '-']);
        let (first, second) = (&numbers[1], numbers.get(2).map(|second| second.as_str()));
        let shares = match second {
            _ if is_signed(first) && self.columns == Columns::Diff => Shares {
                own: 0.0,
                total: None,
                after: Some(number(first)),
            },
            _ if first.starts_with('+') && second.is_none() && !self.table.after.is_empty() => {
                Shares {
                    own: 0.0,
                    total: None,
                    after: Some(number(first)),
                }
            }
            Some(delta) if is_signed(delta) => Shares {
                own: number(first),
                total: None,
                after: Some(number(first) + number(delta)),
            },
            Some(own)
                if matches!(self.columns, Columns::ChildrenFirst | Columns::Unknown)
                    && number(own) <= number(first).abs() =>
            {
                Shares {
                    own: number(own),
                    total: Some(number(first).abs()),
                    after: None,
                }
            }
            _ => Shares {
                own: number(first).abs(),
                total: None,
                after: None,
            },
        };
        let has_mode = MODE.is_match(rest);
        if has_mode {
            self.table.drop_remark();
        }
        self.add(symbol, shares);
        self.table.has_modes |= has_mode;
        self.table.bare_rows += usize::from(!has_mode && self.columns == Columns::Unknown);
        true
    }

    fn symbol_after_mode<'a>(&self, text: &'a str) -> Option<&'a str> {
        let mut symbol = LATER_COLUMNS
            .find(text)
            .map_or(text, |later| &text[..later.start()]);
        if let Some(separator) = self.separator.filter(|_| self.symbol_is_not_last) {
            symbol = symbol.split(separator).next()?;
        }
        // With its spaces collapsed, a library after the symbol is one space away.
        let library_follows =
            |(_, last): &(&str, &str)| LIBRARY.is_match(last) && symbol.len() == text.len();
        Some(
            symbol
                .rsplit_once(' ')
                .filter(library_follows)
                .map_or(symbol, |(symbol, _)| symbol)
                .trim(),
        )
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
        if matches!(self.columns, Columns::Oprofile(_))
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
            Columns::Oprofile(binaries) => binaries,
            _ => {
                rest.split("  ")
                    .filter(|part| !part.trim().is_empty())
                    .count()
                    .max(rest.split(' ').count().min(2))
                    - 1
            }
        };
        let symbol = (0..binaries).fold(rest, |rest, _| {
            rest.split_once(char::is_whitespace)
                .map_or(rest, |(_, rest)| rest.trim_start())
        });
        self.add(
            symbol,
            Shares {
                own: number(&row[2]),
                total: None,
                after: None,
            },
        );
        true
    }

    fn gprof_row(&mut self, line: &str) -> bool {
        let Some(row) = GPROF_ROW
            .captures(line)
            .filter(|_| matches!(self.columns, Columns::Gprof | Columns::Unknown))
        else {
            return false;
        };
        self.add(
            &row[3],
            Shares {
                own: number(&row[1]),
                total: None,
                after: None,
            },
        );
        self.table.seconds = Some(number(&row[2]));
        true
    }

    fn add(&mut self, symbol: &str, shares: Shares) {
        // Rows descend. A rise after other text is a second profile that came without a header.
        let rank = shares.total.unwrap_or(shares.own);
        let is_diff =
            self.columns == Columns::Diff || shares.after.is_some() || !self.table.after.is_empty();
        if self.gap_since_row && rank > self.table.last_rank && !is_diff {
            self.end_table();
        }
        (self.table.last_rank, self.gap_since_row) = (rank, false);
        let function = |own: f64| Function {
            symbol: clean(symbol),
            self_percent: own.max(0.0),
            total_percent: shares.total,
        };
        self.table.rows.push(function(shares.own));
        self.table.after.extend(shares.after.map(function));
    }

    fn end_table(&mut self) {
        self.table.drop_remark();
        if self.table.rows.is_empty() {
            return;
        }
        let Table {
            rows,
            after,
            samples,
            seconds,
            ..
        } = std::mem::take(&mut self.table);
        self.done.push(Profile {
            samples,
            seconds: seconds.filter(|seconds| *seconds > 0.0),
            ..Profile::of_functions("", rows)
        });
        self.done
            .extend((!after.is_empty()).then(|| Profile::of_functions("", after)));
    }

    pub fn finish(mut self) -> Vec<Profile> {
        self.end_table();
        self.done
    }
}
