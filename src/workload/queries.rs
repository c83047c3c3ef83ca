//! The file of `--queries`.

use serde::Serialize;

use super::sql;
use crate::error::{Result, bad_input};
use crate::text::Text;

#[derive(Debug, Clone, Default, Serialize)]
pub struct QuerySet {
    /// Run before each query, in its transaction.
    pub settings: Vec<String>,
    pub queries: Vec<String>,
    /// The place and the words of the first query that acts outside its database, which a
    /// read-only transaction does not prevent.
    pub reaching_outside: Option<String>,
    /// For default searches: what they all look like, with `$1` in place of a row's value.
    #[serde(skip)]
    pub pattern: Option<String>,
}

impl QuerySet {
    /// One of the queries, as a report or a message may show it.
    pub fn shown<'a>(&'a self, query: &'a str) -> &'a str {
        self.pattern.as_deref().unwrap_or(query)
    }

    pub fn parse(text: &Text) -> Result<QuerySet> {
        let mut set = QuerySet::default();
        for statement in sql::split(text)? {
            let place = format!("{}, line {}", text.name, statement.line);
            if let Some(words) = statement.reaches_outside_database() {
                set.reaching_outside
                    .get_or_insert(format!("{place}: {words}"));
            }
            let starts_with = |word: &&str| statement.starts_with(&[word]);
            if starts_with(&"SET") {
                set.settings.push(statement.text);
            } else if ["SELECT", "WITH", "TABLE"].iter().any(starts_with) {
                set.queries.push(statement.text);
            } else {
                return Err(bad_input!(
                    "{place}: a file of queries may hold only SELECT and SET"
                ));
            }
        }
        if set.queries.is_empty() {
            return Err(bad_input!("{} holds no query", text.name));
        }
        Ok(set)
    }
}
