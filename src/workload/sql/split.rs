//! Splits a file into statements where psql would.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::conditionals::Conditionals;
use super::lexer::{Backslash, Lexeme, Malformed, first_lexeme, prefix_while};
use super::psql::{Substitution, Variables};
use super::statement::Statement;
use crate::error::{Error, Result, bad_input};
use crate::limits;
use crate::text::{Charset, Text};

/// How many variables may stand within one another.
const DEEPEST_VARIABLE: usize = 100;
/// How psql's prompts end.
const PROMPTS: [&str; 4] = ["=#", "=>", "=*#", "=*>"];

/// A file that is read as psql reads it: it may include others, and ask the server.
#[derive(Debug, Clone, serde::Serialize)]
pub struct PsqlFile {
    pub text: Text,
    /// Is read first, as if the file included it.
    pub setup: Option<Text>,
    /// Of the files that it names.
    #[serde(skip)]
    pub charset: Charset,
    /// From `-v`. The file's `\set` wins over them.
    pub initial_variables: BTreeMap<String, String>,
    /// What a command varies. They win over the file's `\set`.
    pub varied_variables: BTreeMap<String, String>,
}

/// What can be told of a file without a server.
pub struct SplitFile {
    pub statements: Vec<Statement>,
    /// The varied variables that the file uses.
    pub used_variables: BTreeSet<String>,
    /// Whether its statements depend on a server's answers. From there on, `statements` has those of
    /// all branches, and variables as they are written.
    pub needs_server: bool,
}

/// One value of a query's row.
pub struct Field {
    pub column: String,
    pub value: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    GoesOn,
    Ends,
}

/// Where a script's statements go.
pub trait ScriptServer {
    /// The variables that psql takes from its connection.
    fn variables(&mut self) -> Result<Vec<Field>>;

    fn execute(&mut self, statement: &Statement) -> Result<Reading>;

    /// `None` if the statement may fail, and did.
    fn query(&mut self, statement: &Statement) -> Result<Option<Vec<Vec<Field>>>>;
}

/// For text that names no other file, and needs no server.
pub fn split(text: &Text) -> Result<Vec<Statement>> {
    let mut splitter = Splitter::default();
    splitter.read_text(text)?;
    Ok(splitter.statements)
}

/// The statements before the first fault, for the beginning of a file that is cut off anywhere.
pub fn leading_statements(head: &str) -> Vec<Statement> {
    let mut splitter = Splitter::default();
    let _cut_off = splitter.read_file(head);
    splitter.statements
}

impl PsqlFile {
    pub fn without_variables(text: Text, charset: Charset) -> PsqlFile {
        PsqlFile {
            text,
            setup: None,
            charset,
            initial_variables: BTreeMap::new(),
            varied_variables: BTreeMap::new(),
        }
    }

    fn splitter<'a>(&self) -> Splitter<'a> {
        let mut splitter = Splitter {
            charset: Some(self.charset),
            file: self.text.name.clone().into(),
            ..Splitter::default()
        };
        splitter.variables.given = self.varied_variables.clone();
        splitter.variables.values = self.initial_variables.clone();
        splitter
    }

    pub fn split(&self) -> Result<SplitFile> {
        let mut splitter = self.splitter();
        let read = self.read(&mut splitter);
        let needs_server = splitter.variables.needs_server;
        // A fault may then lie in a branch that is not taken, or in a variable without its value.
        if !needs_server {
            read?;
        }
        Ok(SplitFile {
            statements: splitter.statements,
            used_variables: splitter.variables.used,
            needs_server,
        })
    }

    pub fn run(&self, server: &mut dyn ScriptServer) -> Result<()> {
        let mut splitter = self.splitter();
        for Field { column, value } in server.variables()? {
            splitter.variables.set(&column, value);
        }
        splitter.server = Some(server);
        self.read(&mut splitter)
    }

    fn read(&self, splitter: &mut Splitter) -> Result<()> {
        if let Some(setup) = &self.setup {
            splitter.include_text(setup.name.clone().into(), setup)?;
        }
        splitter.read_text(&self.text)
    }
}

#[derive(Default)]
pub(super) struct Splitter<'a> {
    pub line: usize,
    /// Those that the server has not been sent yet.
    pub statements: Vec<Statement>,
    pub current: Unfinished,
    /// The text of the last statement.
    pub previous: String,
    /// The `COPY` statements of this line, whose rows start on the next.
    awaiting_rows: Vec<usize>,
    backslash: Backslash,
    pub variables: Variables,
    /// The variables whose values are being read, outermost first.
    expanding: Vec<String>,
    pub conditionals: Conditionals,
    /// Of this file.
    pub has_quit: bool,
    /// Whether the server wants no more.
    pub is_over: bool,
    pub server: Option<&'a mut dyn ScriptServer>,
    /// Of other files. `None` if the text may name none.
    pub charset: Option<Charset>,
    pub file: PathBuf,
    /// Where `\cd` has led.
    pub folder: PathBuf,
    /// How many files include this one.
    pub depth: usize,
    pub included_bytes: u64,
}

/// The statement that is being read.
#[derive(Default)]
pub(super) struct Unfinished {
    text: String,
    line: usize,
    brackets: usize,
    /// Open `BEGIN ATOMIC`s and `CASE`s in the body of a function.
    blocks: usize,
    follows_begin: bool,
}

fn starts_with_prompt(sql: &str) -> bool {
    let word = prefix_while(sql, |c| c.is_alphanumeric() || "_@.-=*#>".contains(c));
    word.starts_with(char::is_alphanumeric) && PROMPTS.iter().any(|end| word.ends_with(end))
}

impl From<Malformed> for Error {
    fn from(malformed: Malformed) -> Error {
        bad_input!("{malformed}")
    }
}

impl Splitter<'_> {
    pub fn read_text(&mut self, text: &Text) -> Result<()> {
        let read = self.read_file(&text.content);
        read.map_err(|error| error.at(format_args!("{}, line {}", text.name, self.line)))
    }

    /// Whether only a server could tell which branch is taken, so that all are read.
    pub fn is_guessing(&self) -> bool {
        self.server.is_none() && self.charset.is_some() && self.variables.needs_server
    }

    pub fn is_active(&self) -> bool {
        self.conditionals.is_active() || self.is_guessing()
    }

    /// Gives the server the statements that are complete.
    pub fn send(&mut self) -> Result<()> {
        let Some(server) = &mut self.server else {
            return Ok(());
        };
        if !self.awaiting_rows.is_empty() {
            return Ok(());
        }
        for statement in std::mem::take(&mut self.statements) {
            if !self.is_over {
                let line = std::mem::replace(&mut self.line, statement.line);
                self.is_over = server.execute(&statement)? == Reading::Ends;
                self.line = line;
            }
        }
        Ok(())
    }

    fn read_file(&mut self, mut rest: &str) -> Result<()> {
        self.line = 1;
        while !rest.is_empty() && !self.has_quit && !self.is_over {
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
            self.send()?;
        }
        if !self.has_quit && !self.is_over && !self.is_guessing() {
            self.conditionals.require_closed()?;
        }
        self.end_statement();
        self.awaiting_rows.clear();
        self.send()
    }

    /// Moves `rest` past one lexeme, variable or backslash command.
    fn step(&mut self, rest: &mut &str) -> Result<()> {
        if rest.starts_with("\\;") {
            *rest = &rest[1..];
        } else if let Some(after_colon) = rest.strip_prefix("\\:") {
            *rest = after_colon;
            return self.take(Lexeme::Symbol, ":");
        } else if rest.starts_with('\\') {
            return self.run_command(rest);
        } else if self.current.text.is_empty() && starts_with_prompt(rest) {
            return Err(bad_input!(
                "this is a pasted psql session, with its prompts and answers; keep only the statements"
            ));
        } else if self.is_active()
            && let Some(substitution) = self.variables.substitute(rest)?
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
            _ if !self.is_active() => {}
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

    pub fn statement(&self, text: String, line: usize) -> Statement {
        Statement {
            text,
            line,
            included_file: (self.depth > 0).then(|| self.file.display().to_string()),
            may_fail: self.variables.goes_on_after_errors(),
            ..Statement::default()
        }
    }

    /// `None` if none has begun.
    pub fn take_statement(&mut self) -> Option<Statement> {
        let Unfinished { mut text, line, .. } = std::mem::take(&mut self.current);
        text.truncate(text.trim_end().len());
        if text.is_empty() {
            return None;
        }
        self.previous.clone_from(&text);
        Some(self.statement(text, line))
    }

    pub fn end_statement(&mut self) {
        if let Some(statement) = self.take_statement() {
            self.add(statement);
        }
    }

    pub fn add(&mut self, mut statement: Statement) {
        let has_rows = statement.copy_data.is_some() || statement.copy_file.is_some();
        if statement.copies_from_stdin() && !has_rows {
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
