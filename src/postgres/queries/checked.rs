//! Checks each query against a sequential scan once, and then repeats it on later builds.

use super::explain::IndexUse;
use super::running::ScanMethod;
use crate::error::{Error, Result};
use crate::postgres::catalog::Fingerprint;
use crate::postgres::connect::Session;
use crate::postgres::indexes::IndexInfo;
use crate::record::Queries;
use crate::workload::queries::QuerySet;

/// Methods whose results may differ from a scan's by design.
const APPROXIMATE: [&str; 4] = ["hnsw", "ivfflat", "diskann", "vchordrq"];
/// Any other method is taken to find nearest neighbours only approximately.
const EXACT_NEIGHBOURS: [&str; 2] = ["gist", "spgist"];
const COUNTING: [ScanMethod; 2] = [ScanMethod::Bitmap, ScanMethod::AnyIndex];

/// Whether this index method may answer a search otherwise than a scan.
pub(super) fn is_approximate(method: &str, orders_by_distance: bool) -> bool {
    APPROXIMATE.contains(&method) || (orders_by_distance && !EXACT_NEIGHBOURS.contains(&method))
}

/// What is recorded of a default search that a scan answers and the index refuses. The server's own
/// words may quote the value.
pub(super) fn failed_in_index(pattern: &str, error: Error) -> Result<String> {
    match error.sqlstate() {
        Some(state) => Ok(format!("{pattern} (the index fails with SQLSTATE {state})")),
        None => Err(error),
    }
}

#[derive(Default)]
pub struct CheckedQueries {
    set: QuerySet,
    routes: Vec<QueryRoute>,
}

/// How one query is repeated.
struct QueryRoute {
    query: String,
    /// For timing. The planner chooses, as long as it chooses our index.
    method: ScanMethod,
    /// The hashes of the true nearest neighbours, if it asks for those.
    neighbours: Option<Vec<String>>,
}

#[derive(Default)]
pub struct Answers {
    pub queries: Queries,
    heap_pages: Vec<Option<u64>>,
}

impl Answers {
    pub fn notes(&self) -> Vec<String> {
        let Queries {
            count,
            unused,
            approximate,
            unchecked,
            ..
        } = self.queries;
        let tallies = [
            (unused.unwrap_or(0), "queries did not use the index"),
            (
                approximate.unwrap_or(0),
                "results differ from a scan's, as an approximate index allows",
            ),
            (
                unchecked.unwrap_or(0),
                "results were not checked, since they change from one scan to the next",
            ),
        ];
        let found = tallies.into_iter().filter(|(number, _)| *number > 0);
        found
            .map(|(number, what)| format!("{number} of {count} {what}"))
            .collect()
    }
}

impl CheckedQueries {
    pub fn check(
        set: QuerySet,
        session: &mut Session,
        indexes: &[IndexInfo],
    ) -> Result<(CheckedQueries, Answers)> {
        let mut answers = Answers::default();
        answers.queries.count = set.queries.len() as u64;
        let mut routes = Vec::new();
        for query in &set.queries {
            let scanned = set.result(session, query, ScanMethod::NoIndex);
            let check = QueryCheck {
                set: &set,
                query,
                indexes,
                expected: scanned.map_err(|error| error.at(set.shown(query)))?,
            };
            match check.run(session, &mut answers) {
                Ok(route) => routes.push(route),
                Err(error) if let Some(pattern) = &set.pattern => {
                    answers.queries.wrong.push(failed_in_index(pattern, error)?);
                }
                // The scan answered, so a refusal is the index's fault.
                Err(error) if error.sqlstate().is_some() => {
                    answers.queries.wrong.push(format!("{query} ({error})"));
                }
                Err(error) => return Err(error),
            }
        }
        if !answers.heap_pages.is_empty() {
            answers.queries.heap_pages_read = answers.heap_pages.iter().copied().sum();
        }
        // The time of wrong answers is of no interest, and they may be errors.
        if !answers.queries.wrong.is_empty() {
            routes.clear();
        }
        Ok((CheckedQueries { set, routes }, answers))
    }

    pub fn is_empty(&self) -> bool {
        self.routes.is_empty()
    }

    /// What `check` counts, without the sequential scans.
    pub fn pages_read(&self, session: &mut Session, indexes: &[IndexInfo]) -> Result<u64> {
        let mut pages = 0;
        for route in &self.routes {
            if route.method != ScanMethod::Free
                && let Some((_, found)) =
                    (self.set).find_index_use(session, &route.query, &COUNTING, indexes)?
            {
                pages += found.pages;
            }
        }
        Ok(pages)
    }

    /// `None` unless all of them can go through these indexes with a bitmap scan.
    pub fn heap_pages_read(
        &self,
        session: &mut Session,
        indexes: &[IndexInfo],
    ) -> Result<Option<u64>> {
        let mut each = Vec::new();
        for route in self
            .routes
            .iter()
            .filter(|route| route.method != ScanMethod::Free)
        {
            let found = (self.set).find_index_use(session, &route.query, &COUNTING, indexes)?;
            each.push(found.and_then(|(_, found)| found.heap_pages));
        }
        Ok(each.into_iter().reduce(|a, b| Some(a? + b?)).flatten())
    }

    /// The share of the true nearest neighbours that the index finds. `None` if no query asks.
    pub fn recall(&self, session: &mut Session) -> Result<Option<f64>> {
        let mut wanted = 0;
        let mut missed = 0;
        for route in &self.routes {
            let Some(neighbours) = &route.neighbours else {
                continue;
            };
            let found = self.set.row_hashes(session, &route.query, route.method)?;
            wanted += neighbours.len();
            missed += count_missing(neighbours, found);
        }
        if wanted == 0 {
            return Ok(None);
        }
        Ok(Some(1.0 - missed as f64 / wanted as f64))
    }

    /// Runs every query once, and returns the server's time for all of them.
    pub fn time_pass(&self, session: &mut Session) -> Result<f64> {
        let mut seconds = 0.0;
        for method in ScanMethod::ALL {
            let routes = self.routes.iter().filter(|route| route.method == method);
            let queries: Vec<&str> = routes.map(|route| route.query.as_str()).collect();
            if !queries.is_empty() {
                seconds += self.set.seconds(session, &queries, method)?;
            }
        }
        Ok(seconds)
    }
}

/// A row that is wanted twice must be found twice.
fn count_missing(wanted: &[String], found: Vec<String>) -> usize {
    let mut lacking = std::collections::HashMap::new();
    for row in wanted {
        *lacking.entry(row).or_insert(0_usize) += 1;
    }
    for row in &found {
        if let Some(count) = lacking.get_mut(row) {
            *count = count.saturating_sub(1);
        }
    }
    lacking.values().sum()
}

struct QueryCheck<'a> {
    set: &'a QuerySet,
    query: &'a str,
    indexes: &'a [IndexInfo],
    /// What a sequential scan gives.
    expected: Fingerprint,
}

impl QueryCheck<'_> {
    fn run(&self, session: &mut Session, answers: &mut Answers) -> Result<QueryRoute> {
        let QueryCheck {
            set,
            query,
            indexes,
            ..
        } = *self;
        let mut route = QueryRoute {
            query: query.into(),
            method: ScanMethod::Free,
            neighbours: None,
        };
        let Some((counting, found)) = set.find_index_use(session, query, &COUNTING, indexes)?
        else {
            *answers.queries.unused.get_or_insert(0) += 1;
            return Ok(route);
        };
        answers.queries.pages_read += found.pages;
        answers.heap_pages.push(found.heap_pages);
        let planners_own = set.find_index_use(session, query, &[ScanMethod::AnyIndex], indexes)?;
        route.method = planners_own.map_or(counting, |(method, _)| method);
        if found.orders_by_distance {
            route.neighbours = Some(set.row_hashes(session, query, ScanMethod::NoIndex)?);
        }
        // A method has other code for a bitmap scan than for a plain one.
        if set.result(session, query, counting)? != self.expected
            || set.result(session, query, route.method)? != self.expected
        {
            self.judge_difference(session, &found, answers)?;
        }
        Ok(route)
    }

    fn judge_difference(
        &self,
        session: &mut Session,
        found: &IndexUse,
        answers: &mut Answers,
    ) -> Result<()> {
        if is_approximate(&self.indexes[0].method, found.orders_by_distance) {
            *answers.queries.approximate.get_or_insert(0) += 1;
        } else if self.set.result(session, self.query, ScanMethod::NoIndex)? != self.expected {
            *answers.queries.unchecked.get_or_insert(0) += 1;
        } else {
            answers
                .queries
                .wrong
                .push(self.set.shown(self.query).into());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_rows_are_each_counted() {
        let rows = |letters: &str| -> Vec<String> { letters.chars().map(String::from).collect() };
        assert_eq!(count_missing(&rows("aab"), rows("baa")), 0);
        assert_eq!(count_missing(&rows("aab"), rows("abb")), 1);
        assert_eq!(count_missing(&rows("aab"), rows("")), 3);
    }
}
