//! The rows that have been read of one table.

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
    pub counts_nanoseconds: bool,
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

    /// Two for a diff, and otherwise one.
    pub fn into_profiles(self) -> Vec<Profile> {
        let mut profiles = vec![Profile {
            samples: self.samples,
            seconds: self.seconds.filter(|seconds| *seconds > 0.0),
            ..Profile::of_functions("", self.rows)
        }];
        if !self.after.is_empty() {
            profiles.push(Profile::of_functions("", self.after));
        }
        profiles
    }
}
