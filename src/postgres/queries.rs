//! Queries through the new index: are the results a sequential scan's, and how many pages do they read?

use serde_json::Value;

use super::catalog::{IndexInfo, fingerprint};
use super::connect::Session;
use super::scratch;
use crate::error::{Result, bad_input};
use crate::record::Queries;
use crate::text::Text;
use crate::workload::sql::{self, Statement, literal};

const DEFAULT_COUNT: u64 = 20;
/// Methods whose results may differ from a scan's by design.
const APPROXIMATE: [&str; 4] = ["hnsw", "ivfflat", "diskann", "vchordrq"];

/// Plans in the order tried. A bitmap scan counts the index's pages apart from the table's.
const BITMAP: &str = "SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off; SET LOCAL enable_indexonlyscan = off";
const ANY_INDEX: &str = "SET LOCAL enable_seqscan = off";
const NO_INDEX: &str = "SET LOCAL enable_seqscan = on; SET LOCAL enable_indexscan = off; SET LOCAL enable_indexonlyscan = off; SET LOCAL enable_bitmapscan = off";

#[derive(Debug, Clone, Default)]
pub struct QuerySet {
    settings: Vec<String>,
    queries: Vec<String>,
}

pub struct Answers {
    pub queries: Queries,
    pub notes: Vec<String>,
}

impl QuerySet {
    pub fn parse(text: &Text) -> Result<QuerySet> {
        let mut set = QuerySet::default();
        for statement in sql::split(text)? {
            let is_query = |statement: &Statement| {
                ["SELECT", "WITH", "TABLE"]
                    .iter()
                    .any(|word| statement.starts_with(&[word]))
            };
            match statement {
                _ if statement.starts_with(&["SET"]) => set.settings.push(statement.text),
                _ if is_query(&statement) => set.queries.push(statement.text),
                _ => {
                    return Err(bad_input!(
                        "{}, line {}: a file of queries may hold only SELECT and SET",
                        text.name,
                        statement.line
                    ));
                }
            }
        }
        if set.queries.is_empty() {
            Err(bad_input!("{} holds no query", text.name))
        } else {
            Ok(set)
        }
    }

    /// Searches for the values of evenly spaced rows, if the index is on a type that we know.
    pub fn typical(session: &mut Session, index: &IndexInfo, rows: u64) -> Result<QuerySet> {
        let IndexInfo {
            table,
            column,
            column_type,
            ..
        } = index;
        let (operator, operand) = match (column_type.as_str(), index.method.as_str()) {
            ("int4range" | "int8range" | "box", "spgist" | "gist") => ("&&", "v".to_string()),
            // A window of a hundredth of each axis.
            ("point", "spgist" | "gist") => {
                let half = |axis| {
                    format!(
                        "(SELECT (max({column}[{axis}]) - min({column}[{axis}])) / 200 FROM {table})"
                    )
                };
                (
                    "<@",
                    format!(
                        "box(v - point({0}, {1}), v + point({0}, {1}))",
                        half(0),
                        half(1)
                    ),
                )
            }
            ("text" | "inet" | "integer" | "bigint", "spgist" | "btree" | "hash") => {
                ("=", "v".to_string())
            }
            _ => return Ok(QuerySet::default()),
        };
        let step = (rows / DEFAULT_COUNT).max(1);
        let numbered = format!("SELECT {column} AS v, row_number() OVER () AS n FROM {table}");
        let values = session.rows(&format!(
            "SELECT {operand}, pg_typeof({operand}) FROM ({numbered}) numbered WHERE n % {step} = {} AND v IS NOT NULL LIMIT {DEFAULT_COUNT}",
            step / 2
        ))?;
        // Unqualified where each variant has its copy in another schema.
        let table = if table.starts_with(scratch::PREFIX) || table.starts_with("pg_temp") {
            &index.table_name
        } else {
            table
        };
        let query = |row: &super::connect::Row| {
            format!(
                "SELECT {column} FROM {table} WHERE {column} {operator} {}::{}",
                literal(row.text(0)),
                row.text(1)
            )
        };
        Ok(QuerySet {
            settings: Vec::new(),
            queries: values.iter().map(query).collect(),
        })
    }

    pub fn run(&self, session: &mut Session, indexes: &[IndexInfo]) -> Result<Option<Answers>> {
        let is_approximate = indexes
            .iter()
            .any(|index| APPROXIMATE.contains(&index.method.as_str()));
        let mut queries = Queries {
            count: self.queries.len() as u64,
            ..Queries::default()
        };
        let (mut unindexed, mut inexact) = (0, 0);
        for query in &self.queries {
            let source = format!("({query}\n)");
            let expected = self
                .within(session, NO_INDEX, |session| fingerprint(session, &source))
                .map_err(|error| error.at(query))?;
            let mut through = |plan| {
                self.within(session, plan, |session| {
                    let explained = session.row(&format!(
                        "EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON) {query}"
                    ))?;
                    let plan: Value = serde_json::from_str(explained.text(0)).unwrap_or_default();
                    index_pages(&plan[0]["Plan"], indexes)
                        .map(|pages| Ok((pages, fingerprint(session, &source)?)))
                        .transpose()
                })
            };
            match through(BITMAP).and_then(|found| {
                if found.is_some() {
                    Ok(found)
                } else {
                    through(ANY_INDEX)
                }
            }) {
                Ok(None) => unindexed += 1,
                Ok(Some((pages, found))) => {
                    queries.pages_read += pages;
                    inexact += u64::from(found != expected);
                    queries
                        .wrong
                        .extend((found != expected && !is_approximate).then(|| query.clone()));
                }
                // The scan answered, so this is the index's fault, unless the connection is gone.
                Err(error) => session
                    .execute("SELECT 1")
                    .map(|()| queries.wrong.push(format!("{query} ({error})")))?,
            }
        }
        let notes = [
            (unindexed > 0).then(|| {
                format!(
                    "{unindexed} of {} queries did not use the index",
                    queries.count
                )
            }),
            (is_approximate && inexact > 0).then(|| {
                format!(
                    "{inexact} of {} results differ from a scan's, as an approximate index allows",
                    queries.count
                )
            }),
        ];
        Ok((queries.count > 0).then(|| Answers {
            queries,
            notes: notes.into_iter().flatten().collect(),
        }))
    }

    /// In a read-only transaction that is rolled back, so that a query can change nothing.
    fn within<T>(
        &self,
        session: &mut Session,
        plan: &str,
        work: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        let mut opening = ["BEGIN"]
            .into_iter()
            .chain(self.settings.iter().map(String::as_str))
            .chain(["SET TRANSACTION READ ONLY", plan]);
        let result = opening
            .try_for_each(|statement| session.execute(statement))
            .and_then(|()| work(session));
        session.execute("ROLLBACK").and(result)
    }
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
    node["Plans"]
        .as_array()?
        .iter()
        .filter_map(|child| index_pages(child, indexes))
        .reduce(|a, b| a + b)
}
