//! `--index`: definitions as variants.

use std::collections::BTreeSet;

use super::label::checked_label;
use super::variant::ServerVariant;
use crate::error::{Result, bad_input};
use crate::record::folder::file_safe;
use crate::text::Text;
use crate::workload::sql::{CreateIndex, Statement, split};

#[derive(Debug, Clone)]
pub struct IndexChoice {
    label: Option<String>,
    pub statement: Statement,
}

impl IndexChoice {
    pub fn parse_all(texts: &[String]) -> Result<Vec<IndexChoice>> {
        let choices: Vec<IndexChoice> = texts
            .iter()
            .map(|text| IndexChoice::parse("--index", text))
            .collect::<Result<_>>()?;
        for pair in choices.windows(2) {
            let [one, other] = [&pair[0], &pair[1]].map(|choice| choice.parts().table_name);
            if one != other {
                return Err(bad_input!(
                    "--index compares indexes on the same rows, but one is on {one:?} and another \
                     on {other:?}"
                ));
            }
        }
        Ok(choices)
    }

    /// `argument` is what a message calls the text.
    pub fn parse(argument: &str, text: &str) -> Result<IndexChoice> {
        // In the statement itself, a space comes before any `=`.
        let (label, sql) = match text.split_once('=') {
            Some((label, sql)) if !label.contains(char::is_whitespace) => {
                (Some(checked_label(label)?), sql)
            }
            _ => (None, text),
        };
        match &split(&Text::new(argument, sql))?[..] {
            [statement] if statement.as_create_index().is_some() => Ok(IndexChoice {
                label,
                statement: statement.clone(),
            }),
            _ => Err(bad_input!(
                "{argument} {text:?}: give one whole statement, such as \
                 'CREATE INDEX ON t USING brin (k)'"
            )),
        }
    }

    pub fn parts(&self) -> CreateIndex<'_> {
        let parts = self.statement.as_create_index();
        parts.expect("`parse` takes nothing else")
    }
}

/// Without a label, an index goes by its name, or else its method, or else its method and position.
fn labels(choices: &[IndexChoice]) -> Result<Vec<String>> {
    let defaults: [fn(CreateIndex, usize) -> String; 3] = [
        |index, _| index.name.unwrap_or(index.method),
        |index, _| index.method,
        |index, position| format!("{}-{position}", index.method),
    ];
    for default in defaults {
        let label = |(choice, position): (&IndexChoice, usize)| match &choice.label {
            Some(label) => label.clone(),
            None => file_safe(&default(choice.parts(), position)),
        };
        let labels: Vec<String> = choices.iter().zip(1..).map(label).collect();
        let are_distinct = BTreeSet::from_iter(&labels).len() == labels.len();
        if are_distinct && !labels.contains(&String::new()) {
            return Ok(labels);
        }
    }
    Err(bad_input!("--index: two indexes have the same label"))
}

/// Each server with each index.
pub fn with_indexes(
    servers: Vec<ServerVariant>,
    choices: &[IndexChoice],
) -> Result<Vec<ServerVariant>> {
    if choices.is_empty() {
        return Ok(servers);
    }
    let labels = labels(choices)?;
    let mut variants = Vec::new();
    for server in &servers {
        for (choice, label) in choices.iter().zip(&labels) {
            let name = match (servers.len(), choices.len()) {
                (1, _) => label.clone(),
                (_, 1) => server.name.clone(),
                _ => format!("{}-{label}", server.name),
            };
            variants.push(ServerVariant {
                name,
                also_called: vec![server.name.clone(), label.clone()],
                index: Some(choice.statement.clone().into()),
                ..server.clone()
            });
        }
    }
    Ok(variants)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels_of(texts: &[&str]) -> Result<Vec<String>> {
        let texts: Vec<String> = texts.iter().map(ToString::to_string).collect();
        labels(&IndexChoice::parse_all(&texts)?)
    }

    #[test]
    fn indexes_get_the_first_kind_of_label_that_tells_them_apart() {
        let brin = "CREATE INDEX i ON t USING brin (k) WITH (pages_per_range=4);";
        for (other, expected) in [
            ("CREATE INDEX j ON t (k)", ["i", "j"]),
            ("CREATE INDEX i ON t (k)", ["brin", "btree"]),
            ("CREATE INDEX i ON t USING brin (k)", ["brin-1", "brin-2"]),
            ("mine=CREATE INDEX i ON t (k)", ["i", "mine"]),
        ] {
            assert_eq!(labels_of(&[brin, other]).unwrap(), expected);
        }
    }

    #[test]
    fn what_cannot_be_compared_is_refused() {
        let on_t = "a=CREATE INDEX ON t (k)";
        for (other, cause) in [
            (on_t, "the same label"),
            ("CREATE INDEX ON u (k)", "the same rows"),
            ("USING brin (k)", "one whole statement"),
            ("CREATE INDEX ON t (k); DROP TABLE t", "one whole statement"),
        ] {
            let refusal = labels_of(&[on_t, other]).unwrap_err().to_string();
            assert!(refusal.contains(cause), "{refusal}");
        }
    }
}
