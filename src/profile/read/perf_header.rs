//! The line that names the columns of one of perf's tables, and what it says of the rows.

use std::sync::LazyLock;

use regex::Regex;

use super::table_rows::RowShares;

/// What a table may be sorted by in place of the symbol.
const OTHER_KEYS: [&str; 4] = ["Source:Line", "Source File", "Shared Object", "Command"];

#[derive(Debug, Clone, Default)]
pub struct PerfHeader {
    /// How many columns hold percentages. In a group, each has a figure for every event.
    share_columns: usize,
    own_column: usize,
    total_column: Option<usize>,
    pub is_diff: bool,
    /// In a diff of three or more files, a change cannot be told from that in the next column.
    has_many_sides: bool,
    pub symbol_is_not_last: bool,
    pub separator: Option<char>,
    pub has_module: bool,
    /// The columns that name a row, if the symbol's is not among them.
    pub sorted_by: Option<String>,
}

impl PerfHeader {
    pub fn parse(line: &str) -> Option<PerfHeader> {
        static START: LazyLock<Regex> = LazyLock::new(|| {
            let shares = "overhead|children|self|baseline|latency";
            Regex::new(&format!(r"(?i)^[\s#]*((samples|period)\W+)*({shares})\b"))
                .expect("a valid pattern")
        });
        if !START.is_match(line) || is_sentence(line) {
            return None;
        }
        let lower = line.to_lowercase();
        let words = lower.split(|c: char| !c.is_alphabetic());
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        let symbol = words
            .iter()
            .rposition(|word| ["symbol", "function"].contains(word));
        let mut keys: Vec<&str> = OTHER_KEYS
            .into_iter()
            .filter(|key| line.contains(key))
            .collect();
        keys.sort_by_key(|key| line.find(key));
        if symbol.is_none() && keys.is_empty() {
            return None;
        }
        let mut shares = words.clone();
        shares.retain(|word| {
            ["overhead", "children", "self", "latency", "sys", "usr"].contains(word)
        });
        let own_column = shares
            .iter()
            .position(|word| ["self", "overhead"].contains(word));
        let total_column = shares.iter().position(|word| *word == "children");
        Some(PerfHeader {
            share_columns: shares.len().max(1),
            own_column: own_column.unwrap_or(0),
            // A function's total is not the sum, nor the largest, of its lines' totals.
            total_column: total_column
                .filter(|_| symbol.is_none() || !keys.contains(&"Source:Line")),
            is_diff: words.contains(&"baseline"),
            has_many_sides: lower.contains("baseline/"),
            symbol_is_not_last: symbol.is_some_and(|at| at + 1 < words.len()),
            separator: line.chars().find(|c| ",;".contains(*c)),
            has_module: keys.contains(&"Shared Object"),
            sorted_by: symbol.is_none().then(|| keys.join(", ")),
        })
    }

    /// A table's header if it came without one: two percentages are Children and Self. `events` is
    /// how many the line of totals named.
    pub fn guess(figures: &[Figure], events: usize) -> Option<PerfHeader> {
        let has_total = match figures.len() / events {
            0 | 1 => false,
            2 => figures[events].value <= figures[0].value.abs(),
            _ => return None,
        };
        Some(PerfHeader {
            share_columns: (figures.len() / events).max(1),
            own_column: usize::from(has_total),
            total_column: has_total.then_some(0),
            ..PerfHeader::default()
        })
    }

    /// For each event. `figures` is not empty.
    pub fn shares(&self, figures: &[Figure]) -> Vec<RowShares> {
        let events = figures.len() / self.share_columns;
        // Columns were cut out by hand.
        if events == 0 {
            return vec![RowShares::own(figures[0].value.abs())];
        }
        let of_event = |event: usize| {
            let figure = |column: usize| figures[column * events + event].value.abs();
            RowShares {
                total: self.total_column.map(figure),
                rank: figure(0),
                ..RowShares::own(figure(self.own_column))
            }
        };
        (0..events).map(of_event).collect()
    }

    /// A row of `perf diff`. A function that the first side lacks has only its change.
    pub fn diff_shares(&self, figures: &[Figure]) -> RowShares {
        let (before, changes) = match figures {
            [first, rest @ ..] if !first.is_signed => (first.value, rest),
            _ => (0.0, figures),
        };
        let change = changes
            .first()
            .filter(|change| change.is_signed && !self.has_many_sides);
        RowShares {
            after: change.map(|change| before + change.value),
            ..RowShares::own(before)
        }
    }
}

/// A sentence may start with "Baseline" and mention a function. Headers have few small words.
fn is_sentence(line: &str) -> bool {
    let in_headers = "overhead children self samples command shared object symbol function \
                      guest sys usr";
    let is_small = |word: &&str| word.bytes().all(|letter| letter.is_ascii_lowercase());
    let small = line.split_whitespace().filter(is_small);
    let foreign = small.filter(|word| !in_headers.split(' ').any(|known| known == *word));
    foreign.count() >= 2
}

/// A percentage in a row.
#[derive(Debug, Clone, Copy)]
pub struct Figure {
    pub value: f64,
    pub is_signed: bool,
}
