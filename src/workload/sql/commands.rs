//! What psql's backslash commands do.

use std::path::{Path, PathBuf};

use super::conditionals::Conditionals;
use super::copy_command::CopyCommand;
use super::lexer::prefix_while;
use super::split::{Field, Splitter};
use super::statement::Statement;
use crate::error::{Context, Result, bad_input};
use crate::text::{Charset, Text, read_as};
use crate::{limits, units};

/// Commands that only change what psql prints. Those that start with `d` describe things.
const HARMLESS: [&str; 20] = [
    "C",
    "H",
    "a",
    "conninfo",
    "echo",
    "errverbose",
    "f",
    "l",
    "o",
    "out",
    "p",
    "pset",
    "qecho",
    "restrict",
    "sf",
    "t",
    "timing",
    "unrestrict",
    "warn",
    "x",
];
/// How many files may include one another.
const DEEPEST_FILE: usize = 20;
/// What an included file counts for at least, so that few bytes cannot include without end.
const SMALLEST_FILE_BYTES: u64 = 64 << 10;

impl Splitter<'_> {
    /// Carries out the backslash command that `sql` starts with, and moves `sql` past it.
    pub(super) fn run_command(&mut self, sql: &mut &str) -> Result<()> {
        let written = prefix_while(&sql[1..], |c| !c.is_whitespace() && c != '\\');
        *sql = &sql[1 + written.len()..];
        let name = written.trim_end_matches([';', '+']);
        if name.eq_ignore_ascii_case("copy") || name.starts_with('!') {
            let line = prefix_while(sql, |c| c != '\n');
            *sql = &sql[line.len()..];
            return match name {
                _ if !self.is_active() => Ok(()),
                _ if name.starts_with('!') => Err(bad_input!(
                    "the shell command of \\! is not run; run it yourself, and remove the line"
                )),
                _ => self.copy(line),
            };
        }
        let arguments = self.variables.arguments(sql)?;
        // Two backslashes end the arguments, and SQL may follow them.
        *sql = sql.strip_prefix("\\\\").unwrap_or(sql);
        if Conditionals::COMMANDS.contains(&name) {
            if self.is_guessing() {
                return Ok(());
            }
            return self.conditionals.follow(name, &arguments.values.join(" "));
        }
        if !self.is_active() || HARMLESS.contains(&name) || name.starts_with('d') {
            return Ok(());
        }
        if arguments.runs_shell {
            return Err(bad_input!(
                "shell commands in backquotes are not run; write the value itself"
            ));
        }
        self.run_with_arguments(name, &arguments.values)
    }

    fn run_with_arguments(&mut self, name: &str, arguments: &[String]) -> Result<()> {
        let is_script = self.charset.is_some();
        match (name, arguments) {
            ("g" | "gx", _) => self.end_statement(),
            // Without the server, it is not known which branch of an \if holds.
            ("q" | "quit", _) => self.has_quit = !self.is_guessing(),
            ("r" | "reset", _) => self.current = Default::default(),
            ("set", []) => {}
            ("set", [variable, parts @ ..]) => self.variables.set(variable, Some(parts.concat())),
            ("unset", [variable, ..]) => self.variables.set(variable, None),
            ("c" | "connect", _) => {
                return Err(bad_input!(
                    "psql's \\{name} is not supported, since a script stays in its own database; \
                     remove the line, or dump without --create"
                ));
            }
            ("getenv", [variable, source]) if is_script => {
                if let Ok(value) = std::env::var(source) {
                    self.variables.set(variable, Some(value));
                }
            }
            ("cd", [folder]) if is_script => self.folder.push(folder),
            ("i" | "include", [file, ..]) if is_script => self.include(self.folder.join(file))?,
            ("ir" | "include_relative", [file, ..]) if is_script => {
                let folder = self.file.parent().unwrap_or(Path::new(""));
                self.include(folder.join(file))?;
            }
            ("gset", prefix) if is_script => self.set_from_query(&prefix.concat())?,
            ("gexec", _) if is_script => self.execute_result()?,
            _ => {
                return Err(bad_input!(
                    "psql's \\{name} is not supported here; write it as plain SQL"
                ));
            }
        }
        Ok(())
    }

    fn copy(&mut self, line: &str) -> Result<()> {
        let CopyCommand { sql, source } = CopyCommand::parse(line)?;
        let mut statement = self.statement(sql, self.line);
        if let Some(source) = source {
            let Some(charset) = self.charset else {
                return Err(bad_input!("psql's \\copy reads a file only in a workload"));
            };
            let path = self.folder.join(source);
            path.metadata().or_unreadable(&path)?;
            // The server is always sent UTF-8.
            if charset == Charset::default() {
                statement.copy_file = Some(path);
            } else {
                statement.copy_data = Some(read_as(&path, limits::SQL_BYTES, charset)?.content);
            }
        }
        self.add(statement);
        Ok(())
    }

    fn include(&mut self, path: PathBuf) -> Result<()> {
        if self.depth == DEEPEST_FILE {
            return Err(bad_input!(
                "files include one another deeper than the limit of {DEEPEST_FILE}"
            ));
        }
        let text = read_as(&path, limits::SQL_BYTES, self.charset.unwrap_or_default())?;
        self.included_bytes += SMALLEST_FILE_BYTES.max(text.content.len() as u64);
        if self.included_bytes > limits::SQL_BYTES {
            let limit = units::bytes(limits::SQL_BYTES);
            return Err(bad_input!(
                "the included files are more than the limit of {limit} together"
            ));
        }
        self.include_text(path, &text)
    }

    pub(super) fn include_text(&mut self, path: PathBuf, text: &Text) -> Result<()> {
        self.send()?;
        let (line, file) = (self.line, std::mem::replace(&mut self.file, path));
        let conditionals = std::mem::take(&mut self.conditionals);
        let current = std::mem::take(&mut self.current);
        self.depth += 1;
        let read = self.read_text(text);
        self.depth -= 1;
        (self.line, self.file) = (line, file);
        (self.conditionals, self.current) = (conditionals, current);
        self.has_quit = false;
        read
    }

    /// The rows of the unfinished statement, or else of the last one. `None` where there is no
    /// server to ask, or the statement may fail and did.
    fn query(&mut self) -> Result<Option<Vec<Vec<Field>>>> {
        let typed = self.take_statement();
        let query: Statement =
            typed.unwrap_or_else(|| self.statement(self.previous.clone(), self.line));
        self.send()?;
        self.variables.needs_server = true;
        match &mut self.server {
            Some(_) if self.is_over => Ok(None),
            Some(server) => server.query(&query),
            None => {
                self.statements.push(query);
                Ok(None)
            }
        }
    }

    fn set_from_query(&mut self, prefix: &str) -> Result<()> {
        let Some(rows) = self.query()? else {
            return Ok(());
        };
        let [row] = &rows[..] else {
            let rows = units::plural(rows.len(), "row");
            return Err(bad_input!(
                "\\gset needs one row, and the query gave {rows}"
            ));
        };
        for Field { column, value } in row {
            let name = format!("{prefix}{column}");
            self.variables.set(&name, value.clone());
        }
        Ok(())
    }

    fn execute_result(&mut self) -> Result<()> {
        let fields = self.query()?.into_iter().flatten().flatten();
        for sql in fields.filter_map(|field| field.value) {
            let sql = sql.trim().trim_end_matches(';');
            self.statements.push(self.statement(sql.into(), self.line));
        }
        Ok(())
    }
}
