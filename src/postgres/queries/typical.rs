//! The default searches that are timed: for whole keys of the table's own rows, by the operators
//! that such an index is usually built for.

use std::time::Instant;

use super::keys::{SearchKind, SearchableIndex, SearchableKey};
use super::rows::KeyRows;
use super::running::ScanMethod;
use crate::error::Result;
use crate::postgres::connect::Session;
use crate::workload::queries::QuerySet;

const SEARCHES: u64 = 20;
/// Each is checked against a sequential scan. Where those would take longer than the build and
/// than this, there are fewer.
const FREE_SCAN_SECONDS: f64 = 1.0;
const FEWEST_SEARCHES: usize = 5;
/// Recall is a share, and needs a larger sample.
const NEIGHBOUR_SEARCHES: u64 = 50;

/// One key's part in a search.
struct Term<'a> {
    key: &'a SearchableKey,
    kind: &'a SearchKind,
    rows: KeyRows<'a>,
}

/// As many of the `queries`, evenly spread, as can be scanned for in these `seconds`.
fn affordable(queries: Vec<String>, session: &mut Session, seconds: f64) -> Result<Vec<String>> {
    let mut count = 0;
    // A second scan tells a slow one from a slow moment.
    for query in queries.iter().take(2) {
        let started = Instant::now();
        QuerySet::default().result(session, query, ScanMethod::NoIndex)?;
        count = count.max((seconds / started.elapsed().as_secs_f64()) as usize);
        if count >= queries.len() {
            return Ok(queries);
        }
    }
    // Two counts keep most runs of one workload alike.
    let half = queries.len() / 2;
    let count = if count >= half { half } else { 0 }.max(FEWEST_SEARCHES);
    let step = queries.len().div_ceil(count);
    Ok(queries.into_iter().step_by(step).collect())
}

impl SearchableIndex {
    /// Searches for the values of rows from all over the table. Each key gets an operator that the
    /// `others` have for it too, if there is one. `None` if no key has both a value and an operator.
    pub fn typical_queries(
        &self,
        session: &mut Session,
        others: &[SearchableKey],
        build_seconds: f64,
    ) -> Result<Option<QuerySet>> {
        let reader = QuerySet::default();
        let terms = self.terms(session, others, &reader)?;
        let Some(first) = terms.first() else {
            return Ok(None);
        };
        let count = if first.kind.is_distance {
            NEIGHBOUR_SEARCHES
        } else {
            SEARCHES
        };
        let numbers = first.rows.spread_numbers(count, 1);
        let mut queries = Vec::new();
        for row in first.rows.numbered(session, &numbers)? {
            let operands = terms
                .iter()
                .map(|term| term.rows.operand(session, term.kind, &row));
            let operands = operands.collect::<Result<Vec<_>>>()?;
            if operands[0].is_some() {
                queries.push(self.query(&terms, &operands));
            }
        }
        if queries.is_empty() {
            return Ok(None);
        }
        if !first.kind.is_distance {
            queries = affordable(queries, session, build_seconds.max(FREE_SCAN_SECONDS))?;
        }
        let parameters: Vec<_> = (1..=terms.len()).map(|n| Some(format!("${n}"))).collect();
        Ok(Some(QuerySet {
            queries,
            pattern: Some(self.query(&terms, &parameters)),
            ..QuerySet::default()
        }))
    }

    /// Conditions, or else one distance.
    fn terms<'a>(
        &'a self,
        session: &mut Session,
        others: &[SearchableKey],
        reader: &'a QuerySet,
    ) -> Result<Vec<Term<'a>>> {
        let mut terms = Vec::new();
        for key in &self.keys {
            let is_shared = |kind: &&SearchKind| {
                let mut same_key = others.iter().filter(|it| it.expression == key.expression);
                same_key.all(|other| other.kinds.contains(kind))
            };
            let Some(kind) = key.kinds.iter().find(is_shared).or(key.kinds.first()) else {
                continue;
            };
            let rows = KeyRows::count(session, self, key, reader)?;
            if rows.count > 0 {
                terms.push(Term { key, kind, rows });
            }
        }
        if terms.iter().all(|term| term.kind.is_distance) {
            terms.truncate(1);
        } else {
            terms.retain(|term| !term.kind.is_distance);
        }
        Ok(terms)
    }

    /// A key without an operand is null in the row, or has nothing in it to search for.
    fn query(&self, terms: &[Term], operands: &[Option<String>]) -> String {
        let test = |(term, operand): (&Term, &Option<String>)| {
            Some(term.key.test(term.kind, operand.as_ref()?))
        };
        let tests: Vec<String> = terms.iter().zip(operands).filter_map(test).collect();
        let first = &terms[0];
        if first.kind.is_distance {
            return self.nearest(&tests[0], &[]);
        }
        let rows = self.rows_where(&tests);
        format!("SELECT {} {rows}", first.key.expression)
    }
}
