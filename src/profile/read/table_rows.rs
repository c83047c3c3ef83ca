//! The rows that have been read of each table, and the profiles that they make.

use rustc_hash::{FxHashMap, FxHashSet};

use super::event::{is_clock, on_any_core};
use crate::profile::function::Function;
use crate::profile::model::Profile;
use crate::profile::names::clean;

/// The percentages of one row.
#[derive(Debug, Clone, Copy)]
pub struct RowShares {
    pub own: f64,
    pub total: Option<f64>,
    /// The second side of `perf diff`.
    pub after: Option<f64>,
}

impl RowShares {
    pub fn own(own: f64) -> RowShares {
        RowShares {
            own,
            total: None,
            after: None,
        }
    }

    /// The figure by which its table is sorted.
    pub fn rank(self) -> f64 {
        self.total.unwrap_or(self.own)
    }
}

#[derive(Default)]
pub struct TableRows {
    rows: Vec<Function>,
    /// The second side of `perf diff`.
    after: Vec<Function>,
    pub samples: Option<u64>,
    /// As perf names it. A group's are parted by commas.
    pub event: String,
    /// What 100% stands for.
    pub event_count: Option<f64>,
    pub seconds: Option<f64>,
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

    pub fn push(&mut self, symbol: &str, shares: RowShares) {
        let function = |own: f64| Function {
            symbol: clean(symbol),
            self_percent: own.max(0.0),
            total_percent: shares.total,
        };
        self.rows.push(function(shares.own));
        self.after.extend(shares.after.map(function));
        self.last_rank = shares.rank();
    }

    /// One bare percentage and a word, as in `12.5% slower`, is a remark and not a table.
    pub fn drop_remark(&mut self) {
        if self.bare_rows == 1 && self.rows.len() == 1 {
            self.rows.clear();
            self.bare_rows = 0;
        }
    }

    /// Whether nothing but their form speaks for its rows.
    pub fn is_bare(&self) -> bool {
        !self.is_empty() && self.bare_rows == self.rows.len()
    }

    pub fn events(&self) -> usize {
        self.event.split(", ").count()
    }

    /// The counts of both, if `other` is the same event on another type of core.
    fn counts_with(&self, other: &TableRows) -> Option<(f64, f64)> {
        let is_same = on_any_core(self.event.as_bytes()) == on_any_core(other.event.as_bytes());
        let counts = self.event_count.zip(other.event_count);
        counts.filter(|(own, others)| is_same && self.event != other.event && own + others > 0.0)
    }

    /// `share` of the whole is this table's.
    fn join(&mut self, other: TableRows, share: f64) {
        let mut sums: FxHashMap<String, Function> = FxHashMap::default();
        for (rows, share) in [
            (std::mem::take(&mut self.rows), share),
            (other.rows, 1.0 - share),
        ] {
            for row in Profile::of_functions("", rows).functions {
                let sum = sums.entry(row.symbol.clone()).or_insert(Function {
                    symbol: row.symbol,
                    self_percent: 0.0,
                    total_percent: None,
                });
                sum.self_percent += share * row.self_percent;
                sum.total_percent = row
                    .total_percent
                    .map(|total| share * total + sum.total_percent.unwrap_or(0.0));
            }
        }
        self.rows = sums.into_values().collect();
        self.samples = self
            .samples
            .zip(other.samples)
            .map(|(a, b)| a.saturating_add(b));
    }

    /// Two for a diff, and otherwise one.
    fn into_profiles(self) -> Vec<Profile> {
        // A group's totals are those of all its events together.
        let is_single = self.events() == 1;
        let nanoseconds = self
            .event_count
            .filter(|_| is_single && is_clock(self.event.as_bytes()));
        let seconds = self.seconds.or(nanoseconds.map(|count| count / 1e9));
        let mut profiles = vec![Profile {
            samples: self.samples.filter(|_| is_single),
            seconds: seconds.filter(|seconds| *seconds > 0.0),
            ..Profile::of_functions("", self.rows)
        }];
        if !self.after.is_empty() {
            profiles.push(Profile::of_functions("", self.after));
        }
        profiles
    }
}

pub fn profiles_of(mut tables: Vec<TableRows>) -> Vec<Profile> {
    drop_prose(&mut tables);
    let mut joined: Vec<TableRows> = Vec::new();
    // A core type that comes again starts the next recording.
    let mut events: Vec<String> = Vec::new();
    for table in tables {
        let event = table.event.clone();
        if let Some(last) = joined.last_mut().filter(|_| !events.contains(&event))
            && let Some((own, others)) = last.counts_with(&table)
        {
            last.event_count = Some(own + others);
            last.join(table, own / (own + others));
        } else {
            events.clear();
            joined.push(table);
        }
        events.push(event);
    }
    joined
        .into_iter()
        .flat_map(TableRows::into_profiles)
        .collect()
}

/// Beside a real table, a list of percentages is prose unless it names one of that table's functions.
fn drop_prose(tables: &mut Vec<TableRows>) {
    let real = tables.iter().filter(|table| !table.is_bare());
    let known: FxHashSet<String> = real
        .flat_map(|table| &table.rows)
        .map(|row| row.symbol.clone())
        .collect();
    if !known.is_empty() {
        tables.retain(|table| table.rows.iter().any(|row| known.contains(&row.symbol)));
    }
}
