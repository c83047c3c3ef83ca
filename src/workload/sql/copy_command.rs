//! psql's `\copy`.

use std::path::PathBuf;

use super::lexer::prefix_while;
use super::token::{Token, from_keyword, tokens};
use crate::error::{Result, bad_input};

pub struct CopyCommand {
    /// A `COPY` that reads standard input, or writes standard output.
    pub sql: String,
    /// Where the rows are, unless they follow in the script. No file is ever written.
    pub source: Option<PathBuf>,
}

impl CopyCommand {
    /// `line` is what follows `\copy`, in which psql replaces no variable.
    pub fn parse(line: &str) -> Result<CopyCommand> {
        let line = line.trim().trim_end_matches(';');
        let all: Vec<Token> = tokens(line).collect();
        let Some([direction, end, ..]) = from_keyword(&all, &["FROM", "TO"]) else {
            return Err(bad_input!(
                "\\copy needs a table and a file, as in \\copy t FROM 'rows.csv' CSV"
            ));
        };
        if end.is("PROGRAM") {
            return Err(bad_input!(
                "\\copy runs no program here; run it first, and copy from its output"
            ));
        }
        let (name, written) = match end.string() {
            Some(name) => (name, end.text),
            None => {
                let word = prefix_while(&line[end.start..], |c| !c.is_whitespace());
                (word.to_string(), word)
            }
        };
        let (subject, options) = (&line[..direction.end()], &line[end.start + written.len()..]);
        let is_inline = ["stdin", "pstdin"].contains(&&*written.to_ascii_lowercase());
        let reads = direction.is("FROM");
        let stream = if reads { "stdin" } else { "stdout" };
        Ok(CopyCommand {
            sql: format!("COPY {subject} {stream}{options}"),
            source: Some(name.into()).filter(|_| reads && !is_inline),
        })
    }
}
