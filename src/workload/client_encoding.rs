//! A SQL file that names its own encoding, as every dump does.

use std::path::Path;

use super::sql::{Statement, leading_statements, split};
use crate::error::{Result, bad_input};
use crate::limits;
use crate::text::{Charset, Text, Undecoded};

/// How much of a file is searched for the name.
const HEAD_BYTES: usize = 64 << 10;

/// The encoding that a statement sets, spelled as PostgreSQL compares such names.
fn named_by(statement: &Statement) -> Option<String> {
    let mut name = statement.value_set_for("client_encoding")?;
    name.retain(|c| c.is_ascii_alphanumeric());
    Some(name.to_ascii_lowercase())
}

/// Whether this value of `client_encoding` leaves open what the bytes outside ASCII mean.
fn says_nothing(name: &str) -> bool {
    matches!(name, "sqlascii" | "default")
}

/// A file's text, and the encoding in which it was read.
pub struct SqlFile {
    pub text: Text,
    pub charset: Charset,
}

impl SqlFile {
    /// `given` is its encoding unless it says otherwise.
    pub fn read(path: &Path, given: Charset) -> Result<SqlFile> {
        SqlFile::decode(Undecoded::read(path, limits::SQL_BYTES, given)?)
    }

    pub fn decode(mut file: Undecoded) -> Result<SqlFile> {
        let head = &file.bytes[..file.bytes.len().min(HEAD_BYTES)];
        let statements = leading_statements(&String::from_utf8_lossy(head));
        let declaration = statements
            .iter()
            .find_map(|statement| Some((statement.line, named_by(statement)?)));
        let mut charset = file.charset();
        if let Some((line, name)) = declaration {
            match Charset::named(&name).filter(|named| named.unlike_ascii().is_none()) {
                Some(declared) => {
                    charset = declared;
                    file = file.declared_as(declared);
                }
                // ASCII reads the same in every encoding.
                None if says_nothing(&name) || file.bytes.is_ascii() => {}
                None => {
                    return Err(bad_input!(
                        "{}, line {line}: the encoding {} cannot be read; dump with --encoding=UTF8",
                        file.name,
                        name.to_uppercase()
                    ));
                }
            }
        }
        Ok(SqlFile {
            text: file.decode()?,
            charset,
        })
    }

    /// Its text without the statements that set the encoding. Every line keeps its number.
    pub fn into_plain_text(self) -> Result<Text> {
        let mut statements = split(&self.text)?;
        let mut declarations = statements.clone();
        declarations.retain(|statement| named_by(statement).is_some());
        self.remove_declarations(&mut statements)?;
        let mut text = self.text;
        for declaration in declarations {
            let above = text
                .content
                .split_inclusive('\n')
                .take(declaration.line - 1);
            let (start, sql) = (above.map(str::len).sum::<usize>(), &declaration.text);
            let line_ends = "\n".repeat(sql.matches('\n').count());
            let rest = text.content[start..].replacen(sql, &line_ends, 1);
            text.content.replace_range(start.., &rest);
        }
        Ok(text)
    }

    /// Takes out the statements that set the encoding. The server is always sent UTF-8, and would
    /// convert the text a second time.
    pub fn remove_declarations(&self, statements: &mut Vec<Statement>) -> Result<()> {
        let is_other =
            |name: String| !says_nothing(&name) && Charset::named(&name) != Some(self.charset);
        let change = (statements.iter()).position(|it| named_by(it).is_some_and(is_other));
        if let Some(change) = change
            && !statements[change..].iter().all(is_ascii)
        {
            return Err(bad_input!(
                "{}, line {}: the encoding changes within the file; \
                 set client_encoding once, at the top",
                self.text.name,
                statements[change].line
            ));
        }
        statements.retain(|statement| named_by(statement).is_none());
        Ok(())
    }
}

impl From<Text> for SqlFile {
    fn from(text: Text) -> SqlFile {
        SqlFile {
            text,
            charset: Charset::default(),
        }
    }
}

fn is_ascii(statement: &Statement) -> bool {
    statement.text.is_ascii() && statement.copy_data.as_deref().is_none_or(str::is_ascii)
}
