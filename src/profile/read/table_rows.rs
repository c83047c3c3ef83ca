//! The rows that have been read of each table, and the parts that they make.

use rustc_hash::FxHashSet;

use super::event::is_clock;
use super::label::Preamble;
use super::parts::Part;
use crate::profile::coverage::Skipped;
use crate::profile::function::Function;
use crate::profile::model::Profile;
use crate::profile::names::clean;

/// The percentages of one row, for one event.
#[derive(Debug, Clone, Copy)]
pub struct RowShares {
    pub own: f64,
    pub total: Option<f64>,
    /// The second side of `perf diff`.
    pub after: Option<f64>,
    /// The figure by which its table is sorted.
    pub rank: f64,
}

impl RowShares {
    pub fn own(own: f64) -> RowShares {
        RowShares {
            own,
            total: None,
            after: None,
            rank: own,
        }
    }
}

#[derive(Default)]
pub struct TableRows {
    /// The rows of the first event.
    rows: Vec<Function>,
    /// The rows of each further event of a group.
    further_rows: Vec<Vec<Function>>,
    /// The second side of `perf diff`.
    after: Vec<Function>,
    pub samples: Option<u64>,
    pub lost_samples: u64,
    /// Several for a group.
    pub events: Vec<String>,
    /// What 100% stands for.
    pub event_count: Option<f64>,
    pub seconds: Option<f64>,
    pub sorted_by: Option<String>,
    pub preamble: Preamble,
    pub first_line: usize,
    pub last_rank: f64,
    /// Whether its rows carry `[.]`, so that a line without is no row.
    pub has_modes: bool,
    /// Rows with neither that mark nor a header.
    pub bare_rows: usize,
}

impl TableRows {
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn is_diff(&self) -> bool {
        !self.after.is_empty()
    }

    /// `shares` has an entry for each event, and at least one.
    pub fn push(&mut self, symbol: &str, shares: &[RowShares]) {
        let symbol = clean(symbol);
        let function = |own: f64, total_percent| Function {
            symbol: symbol.clone(),
            self_percent: own.max(0.0),
            total_percent,
        };
        let first = shares[0];
        self.rows.push(function(first.own, first.total));
        self.after
            .extend(first.after.map(|own| function(own, None)));
        self.last_rank = first.rank;
        if shares.len() == self.events.len() {
            self.further_rows.resize(shares.len() - 1, Vec::new());
            for (rows, shares) in self.further_rows.iter_mut().zip(&shares[1..]) {
                rows.push(function(shares.own, shares.total));
            }
        }
    }

    /// One bare percentage and a word, as in `12.5% slower`, is a remark and not a table.
    pub fn drop_remark(&mut self, skipped: &mut Skipped) {
        if self.bare_rows == 1 && self.rows.len() == 1 {
            skipped.add_lines(1, self.first_line);
            self.rows.clear();
            self.bare_rows = 0;
        }
    }

    /// Whether nothing but their form speaks for its rows.
    pub fn is_bare(&self) -> bool {
        !self.is_empty() && self.bare_rows == self.rows.len()
    }

    /// One for each event.
    pub fn into_parts(self) -> Vec<Part> {
        // A group's totals are those of all its events together.
        let is_single = self.events.len() <= 1;
        let count = self.event_count.filter(|_| is_single);
        let mut events = self.events.into_iter();
        let event = events.next().unwrap_or_default();
        let nanoseconds = count.filter(|_| is_clock(&event));
        let seconds = self.seconds.or(nanoseconds.map(|count| count / 1e9));
        let profile_of = |rows| {
            let mut profile = Profile::of_functions("", rows);
            profile.coverage.sorted_by.clone_from(&self.sorted_by);
            profile
        };
        let mut parts = vec![Part {
            event,
            count,
            profile: Profile {
                samples: self.samples.filter(|samples| is_single && *samples > 0),
                seconds: seconds.filter(|seconds| *seconds > 0.0),
                ..profile_of(self.rows)
            },
            after: Some(self.after)
                .filter(|rows| !rows.is_empty())
                .map(profile_of),
            preamble: self.preamble,
        }];
        parts[0].profile.coverage.skipped.lost_samples = self.lost_samples;
        parts.extend(events.zip(self.further_rows).map(|(event, rows)| Part {
            event,
            profile: profile_of(rows),
            ..Part::default()
        }));
        parts
    }
}

/// Beside a real table, a list of percentages is prose unless it names one of that table's functions.
pub fn drop_prose(tables: &mut Vec<TableRows>, skipped: &mut Skipped) {
    if !tables.iter().any(TableRows::is_bare) {
        return;
    }
    let real = tables.iter().filter(|table| !table.is_bare());
    let known: FxHashSet<String> = real
        .flat_map(|table| &table.rows)
        .map(|row| row.symbol.clone())
        .collect();
    let is_prose = |table: &mut TableRows| {
        !known.is_empty() && !table.rows.iter().any(|row| known.contains(&row.symbol))
    };
    for prose in tables.extract_if(.., is_prose) {
        skipped.add_lines(prose.rows.len(), prose.first_line);
    }
}
