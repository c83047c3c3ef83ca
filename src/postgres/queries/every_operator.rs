//! Checks every operator of every key against a sequential scan. A typical search can find all its
//! rows in an index that has lost a part of each value.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use super::QUERY_CANCELED;
use super::checked::{failed_in_index, is_approximate};
use super::keys::{SearchKind, SearchableIndex, SearchableKey};
use super::rows::{KeyRows, RowAddress};
use super::running::ScanMethod;
use crate::error::Result;
use crate::postgres::connect::Session;
use crate::postgres::indexes::IndexInfo;
use crate::record::{Queries, UntimedSearches};
use crate::workload::queries::QuerySet;

/// In a larger table, results are compared among about this many rows, or bytes of keys, around the
/// row that gave the value. Some operators take seconds for a million rows.
const COMPARED_ROWS: f64 = 10_000.0;
const COMPARED_BYTES: f64 = 1e6;

/// How much to search.
#[derive(Debug, Clone, Copy)]
pub struct Effort {
    searches_a_key: usize,
    /// After this long, no search is repeated with another value.
    enough: Duration,
    /// After this long nothing more is searched, and no statement may take longer.
    limit: Duration,
    seed: u64,
}

impl Effort {
    /// For an index that is suspected. `seconds_left` is its part of a budget.
    pub fn harder(seconds_left: Option<f64>) -> Effort {
        let enough = seconds_left.map_or(10.0, |left| left.clamp(0.5, 10.0));
        Effort {
            searches_a_key: 1000,
            enough: Duration::from_secs_f64(enough),
            limit: Duration::from_secs(60),
            seed: 3,
        }
    }

    /// In proportion to the build.
    pub fn usual(build_seconds: f64) -> Effort {
        Effort {
            searches_a_key: 60,
            enough: Duration::from_secs_f64(build_seconds.clamp(0.5, 10.0)),
            limit: Duration::from_secs_f64((3.0 * build_seconds).clamp(20.0, 120.0)),
            seed: 2,
        }
    }
}

enum Outcome {
    Agreed,
    /// With the search as a report may show it.
    Wrong(String),
    /// The planner does not use the index for it, so no user's search would.
    Unused,
    /// Another row gave the same search.
    Repeated,
    /// It has no operand, the scan fails or varies, or time has run out.
    Unchecked,
}

/// What the searches have shown.
#[derive(Default)]
pub struct OperatorChecks {
    outcomes: Vec<(String, Outcome)>,
}

impl OperatorChecks {
    pub fn run(session: &mut Session, built: &[IndexInfo], effort: Effort) -> Result<Self> {
        let started = Instant::now();
        let indexes = SearchableIndex::all_of(session, built)?;
        let reader = QuerySet {
            settings: vec![format!(
                "SET LOCAL statement_timeout = {}",
                effort.limit.as_millis()
            )],
            ..QuerySet::default()
        };
        let mut checks = OperatorChecks::default();
        let mut searches = Vec::new();
        for index in &indexes {
            for key in &index.keys {
                let forms = Form::all_of(key, built);
                let mut sample = None;
                if !forms.is_empty() && started.elapsed() < effort.limit {
                    sample = unless_refused(Sample::take(session, index, key, &reader, effort))?;
                }
                match sample {
                    Some(sample) => searches.push((sample, forms)),
                    None => checks.outcomes.extend(
                        (forms.iter()).map(|form| (form.test(key, "$1"), Outcome::Unchecked)),
                    ),
                }
            }
        }
        let mut made = HashSet::new();
        // Every form gets its first value before any gets a second.
        for pass in 0..effort.searches_a_key {
            for (sample, forms) in &searches {
                for (at, form) in forms.iter().enumerate() {
                    let number = pass * forms.len() + at;
                    let is_optional = pass > 0;
                    let Some(row) = sample.row(number, is_optional) else {
                        continue;
                    };
                    if is_optional && started.elapsed() > effort.enough {
                        return Ok(checks);
                    }
                    let outcome = if started.elapsed() < effort.limit {
                        sample.search(session, form, row, built, &mut made)?
                    } else {
                        Outcome::Unchecked
                    };
                    checks.outcomes.push((form.test(sample.key, "$1"), outcome));
                }
            }
        }
        Ok(checks)
    }

    pub fn add_to(&self, queries: &mut Queries) {
        for (condition, outcome) in &self.outcomes {
            let known = (queries.untimed.iter_mut()).find(|it| it.condition == *condition);
            match (outcome, known) {
                (Outcome::Wrong(search), _) => queries.wrong.push(search.clone()),
                (Outcome::Agreed, Some(known)) => known.agreed += 1,
                (Outcome::Agreed, None) => queries.untimed.push(UntimedSearches {
                    condition: condition.clone(),
                    agreed: 1,
                }),
                (Outcome::Unused | Outcome::Repeated | Outcome::Unchecked, _) => {}
            }
        }
    }

    /// The conditions of which nothing is known.
    pub fn unchecked(&self) -> Vec<&str> {
        let is_known = |condition: &str| {
            let mut alike = self.outcomes.iter().filter(|(it, _)| it == condition);
            alike.any(|(_, outcome)| !matches!(outcome, Outcome::Unchecked | Outcome::Repeated))
        };
        let mut conditions: Vec<&str> = self.outcomes.iter().map(|(it, _)| &**it).collect();
        conditions.sort_unstable();
        conditions.dedup();
        conditions.retain(|condition| !is_known(condition));
        conditions
    }
}

/// `None` if the server refuses a statement that reads no index.
fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.sqlstate().is_some() => Ok(None),
        result => result.map(Some),
    }
}

/// A search, but for its value.
enum Form<'a> {
    Operator(&'a SearchKind),
    Null,
    NotNull,
}

impl<'a> Form<'a> {
    /// Without those that the index may answer approximately.
    fn all_of(key: &'a SearchableKey, built: &[IndexInfo]) -> Vec<Form<'a>> {
        let is_exact =
            |is_distance| !(built.iter()).all(|index| is_approximate(&index.method, is_distance));
        let kinds = key.kinds.iter().filter(|kind| is_exact(kind.is_distance));
        let mut forms: Vec<Form> = kinds.map(Form::Operator).collect();
        if !forms.is_empty() {
            forms.extend([Form::NotNull, Form::Null]);
        }
        forms
    }

    fn test(&self, key: &SearchableKey, operand: &str) -> String {
        match self {
            Form::Operator(kind) => key.test(kind, operand),
            Form::Null => format!("{} IS NULL", key.expression),
            Form::NotNull => format!("{} IS NOT NULL", key.expression),
        }
    }
}

/// The rows whose values of one key are searched for.
struct Sample<'a> {
    index: &'a SearchableIndex,
    key: &'a SearchableKey,
    reader: &'a QuerySet,
    all: KeyRows<'a>,
    rows: Vec<RowAddress>,
    /// How far from such a row results are compared. `None` for the whole table.
    compared_blocks: Option<u64>,
}

impl<'a> Sample<'a> {
    fn take(
        session: &mut Session,
        index: &'a SearchableIndex,
        key: &'a SearchableKey,
        reader: &'a QuerySet,
        effort: Effort,
    ) -> Result<Sample<'a>> {
        let all = KeyRows::count(session, index, key, reader)?;
        let mut numbers = all.spread_numbers(effort.searches_a_key as u64, effort.seed);
        numbers.extend([1, all.count]);
        let mut spread = all.numbered(session, &numbers)?;
        // A build treats its last row, its largest value and its first row unlike the others.
        let mut rows = Vec::from_iter(spread.pop());
        rows.extend(all.largest(session)?);
        if let Some((_first, others)) = spread.split_first_mut() {
            others.shuffle(&mut Pcg64Mcg::seed_from_u64(effort.seed));
        }
        rows.extend(spread);

        let share = (COMPARED_ROWS / all.count as f64).min(COMPARED_BYTES / all.bytes as f64);
        let mut compared_blocks = None;
        if share < 1.0 {
            compared_blocks = Some((share * all.table_blocks(session)? as f64 / 2.0) as u64);
        }
        Ok(Sample {
            index,
            key,
            reader,
            all,
            rows,
            compared_blocks,
        })
    }

    /// The row for the search of this number. Only a search that is not optional repeats one.
    fn row(&self, number: usize, is_optional: bool) -> Option<&RowAddress> {
        if is_optional {
            return self.rows.get(number);
        }
        self.rows.get(number.checked_rem(self.rows.len())?)
    }

    fn query(&self, form: &Form, operand: &str, among: Option<String>) -> String {
        let test = form.test(self.key, operand);
        let mut conditions = Vec::from_iter(among);
        if matches!(form, Form::Operator(kind) if kind.is_distance) {
            return self.index.nearest(&test, &conditions);
        }
        conditions.push(test);
        // An index-only scan then shows what the index holds for each column.
        let columns = self.index.columns.join(", ");
        format!("SELECT {columns} {}", self.index.rows_where(&conditions))
    }

    /// `made` has the queries of the earlier searches.
    fn search(
        &self,
        session: &mut Session,
        form: &Form,
        row: &RowAddress,
        built: &[IndexInfo],
        made: &mut HashSet<String>,
    ) -> Result<Outcome> {
        let operand = match form {
            Form::Operator(kind) => unless_refused(self.all.operand(session, kind, row))?.flatten(),
            Form::Null | Form::NotNull => Some(String::new()),
        };
        let Some(operand) = operand else {
            return Ok(Outcome::Unchecked);
        };
        let among = self.compared_blocks.map(|blocks| row.neighbourhood(blocks));
        let query = self.query(form, &operand, among);
        if !made.insert(query.clone()) {
            return Ok(Outcome::Repeated);
        }
        self.compare(session, &query, self.query(form, "$1", None), built)
    }

    /// A method has other code for a bitmap scan than for a plain one, so both are tried.
    fn compare(
        &self,
        session: &mut Session,
        query: &str,
        pattern: String,
        built: &[IndexInfo],
    ) -> Result<Outcome> {
        let mut methods = Vec::new();
        for method in [ScanMethod::Bitmap, ScanMethod::Plain] {
            match unless_refused(self.reader.would_use(session, query, method, built))? {
                Some(true) => methods.push(method),
                Some(false) => {}
                None => return Ok(Outcome::Unchecked),
            }
        }
        if methods.is_empty() {
            return Ok(Outcome::Unused);
        }
        let scan = |session: &mut Session| {
            unless_refused(self.reader.result(session, query, ScanMethod::NoIndex))
        };
        let Some(expected) = scan(session)? else {
            return Ok(Outcome::Unchecked);
        };
        for method in methods {
            match self.reader.result(session, query, method) {
                Ok(found) if found == expected => {}
                Ok(_) if scan(session)? != Some(expected) => return Ok(Outcome::Unchecked),
                Ok(_) => return Ok(Outcome::Wrong(pattern)),
                Err(error) if error.sqlstate() == Some(QUERY_CANCELED) => {
                    return Ok(Outcome::Unchecked);
                }
                Err(error) => return failed_in_index(&pattern, error).map(Outcome::Wrong),
            }
        }
        Ok(Outcome::Agreed)
    }
}
