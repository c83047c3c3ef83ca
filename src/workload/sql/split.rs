//! Splits a file into statements where psql would.

use std::collections::{BTreeMap, BTreeSet};

use super::lexer::{Backslash, Lexeme, Malformed, first_lexeme};
use super::psql::{Effect, Substitution, Variables};
use super::statement::Statement;
use crate::error::{Error, Result, bad_input};
use crate::limits;
use crate::text::Text;

/// How many variables may stand within one another.
const DEEPEST_VARIABLE: usize = 100;

pub struct SplitFile {
    pub statements: Vec<Statement>,
    /// The given variables that the file uses.
    pub used_variables: BTreeSet<String>,
}

pub fn split(text: &Text) -> Result<Vec<Statement>> {
    Ok(split_with_variables(text, &BTreeMap::new())?.statements)
}

pub fn split_with_variables(text: &Text, given: &BTreeMap<String, String>) -> Result<SplitFile> {
    let mut splitter = Splitter::default();
    splitter.variables.given.clone_from(given);
    match splitter.read_file(&text.content) {
        Ok(()) => Ok(SplitFile {
            statements: splitter.statements,
            used_variables: splitter.variables.used,
        }),
        Err(error) => Err(error.at(format!("{}, line {}", text.name, splitter.line))),
    }
}

/// The statements before the first fault, for the beginning of a file that is cut off anywhere.
pub fn leading_statements(head: &str) -> Vec<Statement> {
    let mut splitter = Splitter::default();
    let _cut_off = splitter.read_file(head);
    splitter.statements
}

#[derive(Default)]
struct Splitter {
    line: usize,
    statements: Vec<Statement>,
    current: Unfinished,
    /// The `COPY` statements of this line, whose rows start on the next.
    awaiting_rows: Vec<usize>,
    backslash: Backslash,
    variables: Variables,
    /// The variables whose values are being read, outermost first.
    expanding: Vec<String>,
    has_quit: bool,
}

/// The statement that is being read.
#[derive(Default)]
struct Unfinished {
    text: String,
    line: usize,
    brackets: usize,
    /// Open `BEGIN ATOMIC`s and `CASE`s in the body of a function.
    blocks: usize,
    follows_begin: bool,
}

impl From<Malformed> for Error {
    fn from(malformed: Malformed) -> Error {
        bad_input!("{malformed}")
    }
}

impl Splitter {
    fn read_file(&mut self, mut rest: &str) -> Result<()> {
        self.line = 1;
        while !rest.is_empty() && !self.has_quit {
            let before = rest;
            self.step(&mut rest)?;
            let taken = &before[..before.len() - rest.len()];
            if taken == "\n" {
                self.line += 1;
                self.read_copy_rows(&mut rest);
            } else if taken.contains('\n') {
                if !self.awaiting_rows.is_empty() {
                    return Err(bad_input!(
                        "a quote or comment is still open where the rows of COPY begin"
                    ));
                }
                self.line += taken.matches('\n').count();
            }
        }
        self.end_statement();
        Ok(())
    }

    /// Moves `rest` past one lexeme, variable or backslash command.
    fn step(&mut self, rest: &mut &str) -> Result<()> {
        if rest.starts_with("\\;") {
            *rest = &rest[1..];
        } else if let Some(after_colon) = rest.strip_prefix("\\:") {
            self.push(":");
            *rest = after_colon;
            return Ok(());
        } else if rest.starts_with('\\') {
            match self.variables.run_command(rest)? {
                Effect::None => {}
                Effect::SendStatement => self.end_statement(),
                Effect::Quit => self.has_quit = true,
            }
            return Ok(());
        } else if let Some(substitution) = self.variables.substitute(rest)?
            && !self.expanding.contains(&substitution.name)
        {
            *rest = &rest[substitution.len..];
            return self.read_variable(substitution);
        }
        let (lexeme, len) = first_lexeme(rest, self.backslash)?;
        let (text, following) = rest.split_at(len);
        *rest = following;
        self.take(lexeme, text)
    }

    /// A value is read like the file itself, so it may hold semicolons and other variables.
    fn read_variable(&mut self, substitution: Substitution) -> Result<()> {
        if self.expanding.len() == DEEPEST_VARIABLE {
            return Err(bad_input!(
                "variables are nested deeper than the limit of {DEEPEST_VARIABLE}"
            ));
        }
        self.expanding.push(substitution.name);
        let mut rest = substitution.text.as_str();
        while !rest.is_empty() && !self.has_quit {
            self.step(&mut rest)?;
        }
        self.expanding.pop();
        Ok(())
    }

    fn take(&mut self, lexeme: Lexeme, text: &str) -> Result<()> {
        match lexeme {
            // Comments and spaces belong to a statement only once it has begun.
            Lexeme::Space | Lexeme::Comment if self.current.text.is_empty() => {}
            // Text copied from a web page has spaces that the server would take for letters.
            Lexeme::Space if !text.is_ascii() => self.push(" "),
            Lexeme::Space | Lexeme::Comment => self.push(text),
            Lexeme::Symbol if text == ";" && self.current.may_end() => self.end_statement(),
            _ => {
                self.current.track_nesting(text)?;
                self.push(text);
            }
        }
        Ok(())
    }

    fn push(&mut self, text: &str) {
        if self.current.text.is_empty() {
            self.current.line = self.line;
        }
        self.current.text.push_str(text);
    }

    fn end_statement(&mut self) {
        let Unfinished { mut text, line, .. } = std::mem::take(&mut self.current);
        text.truncate(text.trim_end().len());
        if text.is_empty() {
            return;
        }
        let mut statement = Statement {
            text,
            line,
            copy_data: None,
        };
        if statement.copies_from_stdin() {
            statement.copy_data = Some(String::new());
            self.awaiting_rows.push(self.statements.len());
        }
        if let Some(value) = statement.value_set_for("standard_conforming_strings") {
            self.backslash = match value.to_lowercase().as_str() {
                "off" | "false" | "no" | "0" => Backslash::Escapes,
                _ => Backslash::Ordinary,
            };
        }
        self.statements.push(statement);
    }

    fn read_copy_rows(&mut self, rest: &mut &str) {
        for copy in self.awaiting_rows.drain(..) {
            let rows = self.statements[copy].copy_data.get_or_insert_default();
            for line in rest.split_inclusive('\n') {
                *rest = &rest[line.len()..];
                self.line += 1;
                if line.trim_end() == "\\." {
                    break;
                }
                rows.push_str(line);
            }
        }
    }
}

impl Unfinished {
    fn may_end(&self) -> bool {
        self.brackets == 0 && self.blocks == 0
    }

    fn track_nesting(&mut self, token: &str) -> Result<(), Malformed> {
        let is = |keyword: &str| token.eq_ignore_ascii_case(keyword);
        if is("(") {
            if self.brackets == limits::NESTING {
                return Err(Malformed::TooDeep);
            }
            self.brackets += 1;
        } else if is(")") {
            self.brackets = self.brackets.saturating_sub(1);
        } else if self.brackets == 0 {
            if (is("ATOMIC") && self.follows_begin) || (is("CASE") && self.blocks > 0) {
                self.blocks += 1;
            } else if is("END") {
                self.blocks = self.blocks.saturating_sub(1);
            }
        }
        self.follows_begin = is("BEGIN");
        Ok(())
    }
}
