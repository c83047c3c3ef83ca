//! A `.sql` workload: the last CREATE INDEX or REINDEX is measured, and all before it is set-up.

use super::sql::{Statement, split};
use crate::error::{Result, bad_input};
use crate::text::Text;
use crate::units;

#[derive(Debug, Clone, serde::Serialize)]
pub struct Script {
    pub name: String,
    pub file: String,
    pub setup: Vec<Statement>,
    pub build: Statement,
    pub notes: Vec<String>,
}

impl Statement {
    fn builds_index(&self) -> bool {
        self.starts_with(&["CREATE", "INDEX"])
            || self.starts_with(&["CREATE", "UNIQUE", "INDEX"])
            || self.is_reindex()
    }

    pub fn is_reindex(&self) -> bool {
        self.starts_with(&["REINDEX"])
    }

    /// Whether a new connection has to repeat it.
    pub fn sets_session(&self) -> bool {
        let sets_config = self.starts_with(&["SELECT", "SET_CONFIG"])
            || self.starts_with(&["SELECT", "PG_CATALOG", "SET_CONFIG"]);
        sets_config
            || ["SET", "RESET", "LOAD"]
                .iter()
                .any(|word| self.starts_with(&[word]))
    }

    /// Whether it acts on the whole server, so that a scratch database would not contain it.
    pub fn reaches_other_databases(&self) -> bool {
        let shared = [
            "DATABASE",
            "ROLE",
            "USER",
            "GROUP",
            "TABLESPACE",
            "SYSTEM",
            "OWNED",
            "SUBSCRIPTION",
        ];
        let changes = ["CREATE", "ALTER", "DROP", "REASSIGN"];
        changes
            .iter()
            .any(|verb| shared.iter().any(|noun| self.starts_with(&[verb, noun])))
    }
}

impl Script {
    pub fn parse(text: &Text, name: &str) -> Result<Script> {
        let mut setup = split(text)?;
        let Some(last) = setup.iter().rposition(Statement::builds_index) else {
            return Err(bad_input!(
                "{}: there is no CREATE INDEX or REINDEX to measure",
                text.name
            ));
        };
        let ignored = setup.drain(last + 1..).count();
        let build = setup.remove(last);
        let note = || {
            format!(
                "{}: left out {} after the measured one on line {}",
                text.name,
                units::plural(ignored, "statement"),
                build.line
            )
        };
        let notes = (ignored > 0)
            .then(note)
            .into_iter()
            .chain(text.encoding_note())
            .collect();
        Ok(Script {
            name: name.to_string(),
            file: text.name.clone(),
            setup,
            build,
            notes,
        })
    }
}
