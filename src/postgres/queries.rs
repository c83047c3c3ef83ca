//! Queries through a new index: are the results a sequential scan's, and how many pages do they
//! read?

use serde_json::Value;

use super::catalog::Fingerprint;
use super::connect::{Row, Session};
use super::indexes::IndexInfo;
use super::scratch;
use super::table_copy::TableCopy;
use crate::error::Result;
use crate::record::Queries;
use crate::workload::queries::QuerySet;
use crate::workload::sql::literal;

const TYPICAL_COUNT: u64 = 20;
/// Methods whose results may differ from a scan's by design.
const APPROXIMATE: [&str; 4] = ["hnsw", "ivfflat", "diskann", "vchordrq"];

/// Ways to steer the planner. A bitmap scan counts the index's pages apart from the table's, so it
/// is tried first.
const BITMAP: &str = "SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off; \
                      SET LOCAL enable_indexonlyscan = off";
const ANY_INDEX: &str = "SET LOCAL enable_seqscan = off";
const NO_INDEX: &str = "SET LOCAL enable_seqscan = on; SET LOCAL enable_indexscan = off; \
                        SET LOCAL enable_indexonlyscan = off; SET LOCAL enable_bitmapscan = off";

pub struct Answers {
    pub queries: Queries,
    pub notes: Vec<String>,
}

/// How a query went through the index.
struct IndexScan {
    steering: &'static str,
    pages: u64,
}

impl QuerySet {
    /// Searches for the values of evenly spaced rows, if the index is on a type that we know.
    pub fn typical(session: &mut Session, index: &IndexInfo, rows: u64) -> Result<QuerySet> {
        let IndexInfo { table, column, .. } = index;
        let (operator, operand) = match (index.column_type.as_str(), index.method.as_str()) {
            ("int4range" | "int8range" | "box", "spgist" | "gist") => ("&&", "v".to_string()),
            ("point", "spgist" | "gist") => ("<@", window_around_v(table, column)),
            ("text" | "inet" | "integer" | "bigint", "spgist" | "btree" | "hash") => {
                ("=", "v".to_string())
            }
            _ => return Ok(QuerySet::default()),
        };
        let step = (rows / TYPICAL_COUNT).max(1);
        let operands = session.rows(&format!(
            "SELECT {operand}, pg_typeof({operand}) \
             FROM (SELECT {column} AS v, row_number() OVER () AS n FROM {table}) numbered \
             WHERE n % {step} = {} AND v IS NOT NULL LIMIT {TYPICAL_COUNT}",
            step / 2
        ))?;
        // Each variant has its copy, or its temporary table, in a schema of another name.
        let has_own_schema = table.starts_with(scratch::PREFIX) || table.starts_with("pg_temp");
        let table = if has_own_schema {
            &index.table_name
        } else {
            table
        };
        let query = |row: &Row| {
            let operand = format!("{}::{}", literal(row.text(0)), row.text(1));
            format!("SELECT {column} FROM {table} WHERE {column} {operator} {operand}")
        };
        Ok(QuerySet {
            queries: operands.iter().map(query).collect(),
            ..QuerySet::default()
        })
    }

    /// The same queries, reading the copy wherever they name the user's table.
    pub fn on_copy(&self, copy: &TableCopy) -> QuerySet {
        let mut settings = self.settings.clone();
        settings.push(copy.local_search_path());
        QuerySet {
            settings,
            queries: self
                .queries
                .iter()
                .map(|query| copy.redirect(query))
                .collect(),
            ..self.clone()
        }
    }

    /// `None` if there are no queries.
    pub fn check(&self, session: &mut Session, indexes: &[IndexInfo]) -> Result<Option<Answers>> {
        if self.queries.is_empty() {
            return Ok(None);
        }
        let is_approximate = indexes
            .iter()
            .any(|index| APPROXIMATE.contains(&&*index.method));
        let count = self.queries.len() as u64;
        let mut queries = Queries {
            count,
            ..Queries::default()
        };
        let mut inexact = 0;
        let mut changing = 0;
        for query in &self.queries {
            let expected = self
                .result(session, query, NO_INDEX)
                .map_err(|error| error.at(query))?;
            match self.through_index(session, query, indexes) {
                Ok(None) => *queries.unused.get_or_insert(0) += 1,
                Ok(Some((scan, found))) => {
                    queries.pages_read += scan.pages;
                    if found == expected {
                        continue;
                    }
                    if is_approximate {
                        inexact += 1;
                    } else if self.result(session, query, NO_INDEX)? != expected {
                        changing += 1;
                    } else {
                        queries.wrong.push(query.clone());
                    }
                }
                // The scan answered, so a refusal is the index's fault.
                Err(error) if error.sqlstate().is_some() => {
                    queries.wrong.push(format!("{query} ({error})"))
                }
                Err(error) => return Err(error),
            }
        }
        let mut notes = Vec::new();
        if let Some(unused) = queries.unused {
            notes.push(format!("{unused} of {count} queries did not use the index"));
        }
        if inexact > 0 {
            notes.push(format!(
                "{inexact} of {count} results differ from a scan's, as an approximate index allows"
            ));
        }
        if changing > 0 {
            notes.push(format!(
                "{changing} of {count} results were not checked, since they change from one scan \
                 to the next"
            ));
        }
        Ok(Some(Answers { queries, notes }))
    }

    /// What `check` counts, without the sequential scans.
    pub fn pages_read(&self, session: &mut Session, indexes: &[IndexInfo]) -> Result<u64> {
        let mut pages = 0;
        for query in &self.queries {
            pages += self
                .index_scan(session, query, indexes)?
                .map_or(0, |scan| scan.pages);
        }
        Ok(pages)
    }

    fn through_index(
        &self,
        session: &mut Session,
        query: &str,
        indexes: &[IndexInfo],
    ) -> Result<Option<(IndexScan, Fingerprint)>> {
        let Some(scan) = self.index_scan(session, query, indexes)? else {
            return Ok(None);
        };
        let found = self.result(session, query, scan.steering)?;
        Ok(Some((scan, found)))
    }

    /// `None` if no plan uses these indexes.
    fn index_scan(
        &self,
        session: &mut Session,
        query: &str,
        indexes: &[IndexInfo],
    ) -> Result<Option<IndexScan>> {
        let explain = format!("EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON) {query}");
        for steering in [BITMAP, ANY_INDEX] {
            let explained = self.read_only(session, steering, |session| session.row(&explain))?;
            let plan: Value = serde_json::from_str(explained.text(0)).unwrap_or_default();
            if let Some(pages) = index_pages(&plan[0]["Plan"], indexes) {
                return Ok(Some(IndexScan { steering, pages }));
            }
        }
        Ok(None)
    }

    fn result(&self, session: &mut Session, query: &str, steering: &str) -> Result<Fingerprint> {
        // The line break ends a comment at the query's end.
        self.read_only(session, steering, |session| {
            Fingerprint::of(session, &format!("({query}\n)"))
        })
    }

    /// In a transaction that is rolled back, so that neither a query nor a SET leaves anything.
    fn read_only<T>(
        &self,
        session: &mut Session,
        steering: &str,
        work: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        session.execute("BEGIN")?;
        let steer_and_work = |session: &mut Session| {
            for statement in &self.settings {
                session.execute(statement)?;
            }
            session.execute(&format!("SET TRANSACTION READ ONLY; {steering}"))?;
            work(session)
        };
        match steer_and_work(session) {
            Ok(value) => session.execute("ROLLBACK").map(|()| value),
            Err(error) => session.execute("ROLLBACK").and(Err(error)),
        }
    }
}

/// A box of a hundredth of each axis.
fn window_around_v(table: &str, column: &str) -> String {
    let half = |axis| {
        format!("(SELECT (max({column}[{axis}]) - min({column}[{axis}])) / 200 FROM {table})")
    };
    let corner = format!("point({}, {})", half(0), half(1));
    format!("box(v - {corner}, v + {corner})")
}

/// The pages that the plan's scans of these indexes read, or `None` if it has no such scan.
fn index_pages(node: &Value, indexes: &[IndexInfo]) -> Option<u64> {
    if indexes
        .iter()
        .any(|index| node["Index Name"] == index.bare_name)
    {
        let kinds = [
            "Shared Hit Blocks",
            "Shared Read Blocks",
            "Local Hit Blocks",
            "Local Read Blocks",
        ];
        return Some(kinds.iter().filter_map(|kind| node[kind].as_u64()).sum());
    }
    let children = node["Plans"].as_array()?.iter();
    children
        .filter_map(|child| index_pages(child, indexes))
        .reduce(|a, b| a + b)
}
