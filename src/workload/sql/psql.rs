//! psql's own syntax: variables, and the arguments of backslash commands.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::lexer::{Backslash, in_word, prefix_while, quoted_len, unescape};
use super::quote::{literal, quoted_identifier};
use crate::error::{Result, bad_input};
use crate::{limits, units};

/// Commands that only change what psql prints. Those that start with `d` describe things.
const HARMLESS: [&str; 12] = [
    "a",
    "conninfo",
    "echo",
    "l",
    "pset",
    "qecho",
    "restrict",
    "t",
    "timing",
    "unrestrict",
    "warn",
    "x",
];

#[derive(Default)]
pub struct Variables {
    values: HashMap<String, String>,
    /// From the command line. They win over the file's `\set`, which so serves as a default.
    pub given: BTreeMap<String, String>,
    /// The variables of `given` that the file has used.
    pub used: BTreeSet<String>,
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

/// What a backslash command asks of the reader of a file.
pub enum Effect {
    None,
    SendStatement,
    Quit,
}

#[derive(Default)]
struct Arguments {
    values: Vec<String>,
    /// Whether one is in backquotes, which psql gives to the shell.
    runs_shell: bool,
}

impl Variables {
    /// For the reference that `sql` starts with. Any other colon is the server's.
    pub fn substitute(&mut self, sql: &str) -> Result<Option<Substitution>> {
        let Some(reference) = sql.strip_prefix(':') else {
            return Ok(None);
        };
        let quote = match reference.chars().next() {
            Some('\'') => "'",
            Some('"') => "\"",
            _ => "",
        };
        let name = prefix_while(&reference[quote.len()..], in_word);
        let is_closed = reference[quote.len() + name.len()..].starts_with(quote);
        let value = self.given.get(name).or(self.values.get(name));
        let Some(value) = value.filter(|_| is_closed) else {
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

    /// Carries out the backslash command that `sql` starts with, and moves `sql` past it.
    pub fn run_command(&mut self, sql: &mut &str) -> Result<Effect> {
        let name = prefix_while(&sql[1..], |c| !c.is_whitespace() && c != '\\');
        *sql = &sql[1 + name.len()..];
        let arguments = self.arguments(sql)?;
        // Two backslashes end the arguments, and SQL may follow them.
        *sql = sql.strip_prefix("\\\\").unwrap_or(sql);

        match (name.trim_end_matches([';', '+']), &arguments.values[..]) {
            ("g" | "gx", []) => return Ok(Effect::SendStatement),
            ("q" | "quit", _) => return Ok(Effect::Quit),
            ("set", _) if arguments.runs_shell => {
                return Err(bad_input!(
                    "shell commands in backquotes are not run; write the value itself"
                ));
            }
            ("set", []) => {}
            ("set", [variable, parts @ ..]) => {
                self.values.insert(variable.clone(), parts.concat());
            }
            ("unset", [variable, ..]) => {
                self.values.remove(variable);
            }
            (name, _) if HARMLESS.contains(&name) || name.starts_with('d') => {}
            _ => {
                return Err(bad_input!(
                    "psql's \\{name} is not supported; write it as plain SQL"
                ));
            }
        }
        Ok(Effect::None)
    }

    /// Reads to the end of the line, or to a backslash outside quotes.
    fn arguments(&mut self, sql: &mut &str) -> Result<Arguments> {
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
