//! Splits SQL into statements where psql would.

use std::collections::HashMap;

use crate::error::{Error, Result, bad_input};
use crate::limits;
use crate::text::Text;

/// Meta-commands that only change what psql prints. Those starting with `d` describe things.
const HARMLESS: &[&str] = &[
    "timing",
    "echo",
    "qecho",
    "warn",
    "pset",
    "x",
    "a",
    "t",
    "unset",
    "conninfo",
    "l",
    "restrict",
    "unrestrict",
];
const WORDS_KEPT: usize = 6;

#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
pub struct Statement {
    /// Without the closing semicolon.
    pub text: String,
    pub line: usize,
    /// Its first words, in upper case.
    pub words: Vec<String>,
    /// The lines that follow `COPY ... FROM stdin`.
    pub copy_data: Option<String>,
}

impl Statement {
    pub fn starts_with(&self, words: &[&str]) -> bool {
        self.words.len() >= words.len()
            && self.words.iter().zip(words).all(|(own, word)| own == word)
    }
}

pub fn split(text: &Text) -> Result<Vec<Statement>> {
    let mut splitter = Splitter {
        name: &text.name,
        rest: &text.content,
        line: 1,
        ..Splitter::default()
    };
    while !splitter.rest.is_empty() {
        splitter.step()?;
    }
    splitter.end_statement();
    Ok(splitter.statements)
}

#[derive(Default)]
struct Splitter<'a> {
    name: &'a str,
    rest: &'a str,
    line: usize,
    variables: HashMap<&'a str, String>,
    statements: Vec<Statement>,
    current: Statement,
    last_word: &'a str,
    brackets: usize,
    /// Open BEGINs and CASEs in a function body written in SQL.
    blocks: usize,
}

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || (!c.is_ascii() && !c.is_whitespace())
}

fn prefix_while(text: &str, keep: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !keep(c)).unwrap_or(text.len())]
}

impl<'a> Splitter<'a> {
    fn error(&self, cause: &str) -> Error {
        bad_input!("{}, line {}: {cause}", self.name, self.line)
    }

    fn skip(&mut self, len: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(len);
        (self.rest, self.line) = (rest, self.line + taken.matches('\n').count());
        taken
    }

    fn skip_line(&mut self) -> &'a str {
        self.skip(self.rest.find('\n').map_or(self.rest.len(), |end| end + 1))
    }

    fn keep(&mut self, len: usize) {
        if self.current.text.is_empty() {
            self.current.line = self.line;
        }
        let taken = self.skip(len);
        self.current.text += taken;
    }

    /// Comments and spaces belong to a statement only once it has begun.
    fn keep_filler(&mut self, len: usize) {
        if self.current.text.is_empty() {
            self.skip(len);
        } else {
            self.keep(len);
        }
    }

    fn step(&mut self) -> Result<()> {
        let rest = self.rest;
        let Some(first) = rest.chars().next() else {
            return Ok(());
        };
        match first {
            '-' if rest.starts_with("--") => {
                self.keep_filler(prefix_while(rest, |c| c != '\n').len())
            }
            '/' if rest.starts_with("/*") => self.keep_filler(self.comment_len()?),
            '\'' | '"' => self.keep(self.quoted_len(0, false)?),
            'e' | 'E' if rest[1..].starts_with('\'') => self.keep(self.quoted_len(1, true)?),
            '$' => self.keep(self.dollar_quoted_len()?),
            ':' => self.variable()?,
            '\\' => self.meta_command()?,
            ';' if self.brackets == 0 && self.blocks == 0 => {
                self.skip(1);
                self.end_statement();
            }
            '(' if self.brackets == limits::NESTING => return Err(self.too_deep()),
            '(' | ')' => {
                self.brackets = if first == '(' {
                    self.brackets + 1
                } else {
                    self.brackets.saturating_sub(1)
                };
                self.keep(1);
            }
            _ if first.is_ascii_whitespace() => self.keep_filler(1),
            // Text copied from a web page has spaces that the server would take for letters.
            _ if first.is_whitespace() => {
                self.skip(first.len_utf8());
                self.current
                    .text
                    .extend((!self.current.text.is_empty()).then_some(' '));
            }
            _ if in_word(first) => self.word(prefix_while(rest, |c| in_word(c) || c == '$')),
            _ => self.keep(first.len_utf8()),
        }
        Ok(())
    }

    fn too_deep(&self) -> Error {
        self.error(&format!(
            "nested deeper than the limit of {}",
            limits::NESTING
        ))
    }

    fn word(&mut self, word: &'a str) {
        self.keep(word.len());
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
        if self.current.words.len() < WORDS_KEPT {
            self.current.words.push(word.to_uppercase());
        }
        if self.brackets == 0 {
            let after = |keyword: &str| self.last_word.eq_ignore_ascii_case(keyword);
            if is("stdin") && after("from") && self.current.starts_with(&["COPY"]) {
                self.current.copy_data = Some(String::new());
            } else if (is("atomic") && after("begin")) || (is("case") && self.blocks > 0) {
                self.blocks += 1;
            } else if is("end") {
                self.blocks = self.blocks.saturating_sub(1);
            }
        }
        self.last_word = word;
    }

    fn comment_len(&self) -> Result<usize> {
        let (bytes, mut at, mut depth) = (self.rest.as_bytes(), 2, 1);
        while depth > 0 {
            match bytes
                .get(at..at + 2)
                .ok_or_else(|| self.error("a comment is never closed"))?
            {
                b"/*" if depth == limits::NESTING => return Err(self.too_deep()),
                b"/*" => (at, depth) = (at + 2, depth + 1),
                b"*/" => (at, depth) = (at + 2, depth - 1),
                _ => at += 1,
            }
        }
        Ok(at)
    }

    fn quoted_len(&self, start: usize, backslashes: bool) -> Result<usize> {
        let bytes = self.rest.as_bytes();
        let (quote, mut at) = (bytes[start], start + 1);
        loop {
            let byte = *bytes
                .get(at)
                .ok_or_else(|| self.error("a quote is never closed"))?;
            let doubled = byte == quote && bytes.get(at + 1) == Some(&quote);
            if byte == quote && !doubled {
                return Ok(at + 1);
            }
            at += if doubled || (backslashes && byte == b'\\') {
                2
            } else {
                1
            };
        }
    }

    /// 1 for a dollar that opens no quote, as in `$1`.
    fn dollar_quoted_len(&self) -> Result<usize> {
        let name = prefix_while(&self.rest[1..], in_word);
        if name.starts_with(|c: char| c.is_ascii_digit())
            || !self.rest[1 + name.len()..].starts_with('$')
        {
            return Ok(1);
        }
        let (tag, body) = self.rest.split_at(name.len() + 2);
        body.find(tag)
            .map(|len| len + 2 * tag.len())
            .ok_or_else(|| self.error(&format!("the quote {tag} is never closed")))
    }

    /// `:name` and `:'name'` for a variable of `\set`; any other colon is the server's.
    fn variable(&mut self) -> Result<()> {
        let quoted = self.rest[1..].starts_with('\'');
        let name = prefix_while(&self.rest[1 + usize::from(quoted)..], in_word);
        let closed = !quoted || self.rest[2 + name.len()..].starts_with('\'');
        match self.variables.get(name).filter(|_| closed).cloned() {
            Some(value) => {
                self.keep(0);
                self.skip(1 + name.len() + 2 * usize::from(quoted));
                self.current.text += &if quoted {
                    format!("'{}'", value.replace('\'', "''"))
                } else {
                    value
                };
                if self.current.text.len() > limits::LINE_BYTES {
                    return Err(self
                        .error("variables make this statement longer than the limit for a line"));
                }
            }
            None => self.keep(if self.rest.starts_with("::") { 2 } else { 1 }),
        }
        Ok(())
    }

    fn meta_command(&mut self) -> Result<()> {
        let command = prefix_while(&self.rest[1..], char::is_alphabetic);
        let arguments = prefix_while(&self.rest[1 + command.len()..], |c| c != '\n');
        match command {
            "g" | "gx" if arguments.trim().is_empty() => {
                self.skip(1 + command.len());
                self.end_statement();
                return Ok(());
            }
            "q" | "quit" => self.rest = "",
            "set" => {
                let (name, value) = arguments
                    .trim()
                    .split_once(char::is_whitespace)
                    .unwrap_or((arguments.trim(), ""));
                self.variables
                    .insert(name, value.trim().trim_matches('\'').replace("''", "'"));
            }
            _ if HARMLESS.contains(&command) || command.starts_with('d') => {}
            _ => {
                return Err(self.error(&format!(
                    "psql's \\{} is not supported; write it as plain SQL",
                    prefix_while(&self.rest[1..], |c| !c.is_whitespace())
                )));
            }
        }
        self.skip(prefix_while(self.rest, |c| c != '\n').len());
        Ok(())
    }

    fn end_statement(&mut self) {
        let mut statement = std::mem::take(&mut self.current);
        statement.text.truncate(statement.text.trim_end().len());
        if let Some(data) = &mut statement.copy_data {
            self.skip_line();
            while let Some(line) =
                Some(self.skip_line()).filter(|line| !line.is_empty() && line.trim_end() != "\\.")
            {
                *data += line;
            }
        }
        self.statements
            .extend((!statement.text.is_empty()).then_some(statement));
    }
}

/// A name as SQL, quoted unless it is plain.
pub fn identifier(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name
            .chars()
            .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
    if is_plain {
        name.to_string()
    } else {
        format!("\"{}\"", name.replace('"', "\"\""))
    }
}

/// Text as SQL, whatever `standard_conforming_strings` says.
pub fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}
