//! psql's own syntax: variables, and the arguments of backslash commands.

use std::collections::{BTreeMap, BTreeSet};

use super::conditionals::boolean;
use super::lexer::{Backslash, in_word, prefix_while, quoted_len, unescape};
use super::quote::{literal, quoted_identifier};
use crate::error::{Result, bad_input};
use crate::{limits, units};

/// The variables that psql takes from its connection.
const SERVER_VARIABLES: [&str; 5] = [
    "DBNAME",
    "SERVER_VERSION_NAME",
    "SERVER_VERSION_NUM",
    "USER",
    "VERSION_NUM",
];

#[derive(Default)]
pub struct Variables {
    pub values: BTreeMap<String, String>,
    /// The values that a command varies. They win over the file's `\set`, which so serves as a default.
    pub given: BTreeMap<String, String>,
    /// The variables of `given` that the file has used.
    pub used: BTreeSet<String>,
    /// Whether some variable's value has to come from a server.
    pub needs_server: bool,
    /// Bytes that all uses of variables have given. A few lines can double them without end.
    expanded: usize,
}

/// `:name`, `:'name'` or `:"name"`, for a variable that is set.
pub struct Substitution {
    pub name: String,
    /// The length of the reference as it is written.
    pub len: usize,
    pub text: String,
}

#[derive(Default)]
pub struct Arguments {
    pub values: Vec<String>,
    /// Whether one is in backquotes, which psql gives to the shell.
    pub runs_shell: bool,
}

impl Variables {
    pub fn set(&mut self, name: &str, value: Option<String>) {
        match value {
            Some(value) => self.values.insert(name.into(), value),
            None => self.values.remove(name),
        };
    }

    /// Unlike in psql, a failing statement ends the script unless it says otherwise.
    pub fn goes_on_after_errors(&self) -> bool {
        let value = self.values.get("ON_ERROR_STOP");
        value.is_some_and(|value| boolean(value) == Some(false))
    }

    /// For `:{?name}`, which tells whether a variable is set.
    fn test(&self, sql: &str) -> Option<Substitution> {
        let rest = sql.strip_prefix(":{?")?;
        let name = prefix_while(rest, in_word);
        let is_set = self.given.contains_key(name) || self.values.contains_key(name);
        rest[name.len()..].starts_with('}').then(|| Substitution {
            name: String::new(),
            len: name.len() + ":{?}".len(),
            text: if is_set { "TRUE" } else { "FALSE" }.into(),
        })
    }

    /// For the reference that `sql` starts with. Any other colon is the server's.
    pub fn substitute(&mut self, sql: &str) -> Result<Option<Substitution>> {
        let Some(reference) = sql.strip_prefix(':') else {
            return Ok(None);
        };
        if let Some(test) = self.test(sql) {
            return Ok(Some(test));
        }
        let quote = match reference.chars().next() {
            Some('\'') => "'",
            Some('"') => "\"",
            _ => "",
        };
        let name = prefix_while(&reference[quote.len()..], in_word);
        let is_closed = reference[quote.len() + name.len()..].starts_with(quote);
        let value = self.given.get(name).or(self.values.get(name));
        let Some(value) = value.filter(|_| is_closed) else {
            self.needs_server |= SERVER_VARIABLES.contains(&name);
            return Ok(None);
        };
        if self.given.contains_key(name) {
            self.used.insert(name.into());
        }
        self.expanded += value.len() + 1;
        if self.expanded > limits::LINE_BYTES {
            let limit = units::bytes(limits::LINE_BYTES as u64);
            return Err(bad_input!(
                "variables give more than the limit of {limit} of text"
            ));
        }
        let text = match quote {
            "'" if value.contains('\\') => format!(" {}", literal(value)),
            "'" => format!("'{}'", value.replace('\'', "''")),
            "\"" => quoted_identifier(value),
            _ => value.clone(),
        };
        Ok(Some(Substitution {
            name: name.to_string(),
            len: 1 + name.len() + 2 * quote.len(),
            text,
        }))
    }

    /// Reads to the end of the line, or to a backslash outside quotes.
    pub fn arguments(&mut self, sql: &mut &str) -> Result<Arguments> {
        let line = prefix_while(sql, |c| c != '\n');
        let mut arguments = Arguments::default();
        let mut rest = line.trim_start();
        while !rest.is_empty() && !rest.starts_with('\\') {
            let mut value = String::new();
            while rest.starts_with(|c: char| !c.is_whitespace() && c != '\\') {
                arguments.runs_shell |= rest.starts_with('`');
                rest = &rest[self.push_piece(rest, &mut value)?..];
            }
            arguments.values.push(value);
            rest = rest.trim_start();
        }
        *sql = &sql[line.len() - rest.len()..];
        Ok(arguments)
    }

    /// Adds the first quote, variable or character of `rest` to an argument, and gives its length.
    fn push_piece(&mut self, rest: &str, argument: &mut String) -> Result<usize> {
        if let Some(substitution) = self.substitute(rest)? {
            argument.push_str(&substitution.text);
            return Ok(substitution.len);
        }
        // psql only complains of a quote that stays open, as in `\echo don't`.
        if rest.starts_with('\'') {
            let Ok(len) = quoted_len(rest, Backslash::Escapes) else {
                return Ok(rest.len());
            };
            argument.push_str(&unescape(&rest[1..len - 1]));
            return Ok(len);
        }
        let len = if rest.starts_with(['"', '`']) {
            quoted_len(rest, Backslash::Ordinary).unwrap_or(rest.len())
        } else {
            rest.ceil_char_boundary(1)
        };
        argument.push_str(&rest[..len]);
        Ok(len)
    }
}
