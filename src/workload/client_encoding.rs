//! A SQL file that names its own encoding, as every dump does.

use encoding_rs::Encoding;

use super::sql::{Statement, leading_statements};
use crate::error::{Result, bad_input};
use crate::text::{Charset, Text, Undecoded};

/// How much of a file is searched for the name.
const HEAD_BYTES: usize = 64 << 10;

/// PostgreSQL's names that the Encoding Standard spells otherwise, or gives another meaning.
const LABELS: [(&str, &str); 17] = [
    ("euccn", "gbk"),
    ("eucjp", "euc-jp"),
    ("euckr", "euc-kr"),
    ("koi8r", "koi8-r"),
    ("koi8u", "koi8-u"),
    ("latin7", "iso-8859-13"),
    ("latin8", "iso-8859-14"),
    ("latin9", "iso-8859-15"),
    ("latin10", "iso-8859-16"),
    ("shiftjis", "shift_jis"),
    ("uhc", "euc-kr"),
    ("unicode", "utf-8"),
    ("win866", "ibm866"),
    ("win932", "shift_jis"),
    ("win936", "gbk"),
    ("win949", "euc-kr"),
    ("win950", "big5"),
];

/// The encoding that a statement sets, spelled as PostgreSQL compares such names.
fn named_by(statement: &Statement) -> Option<String> {
    let mut name = statement.value_set_for("client_encoding")?;
    name.retain(|c| c.is_ascii_alphanumeric());
    Some(name.to_ascii_lowercase())
}

fn charset_named(name: &str) -> Option<Charset> {
    if matches!(name, "latin1" | "iso88591") {
        return Some(Charset::Latin1);
    }
    let label = match LABELS.iter().find(|(own, _)| *own == name) {
        Some((_, label)) => label.to_string(),
        None => name.replace("windows", "win").replace("win", "windows-"),
    };
    Encoding::for_label_no_replacement(label.as_bytes())
        .filter(|encoding| encoding.is_ascii_compatible())
        .map(Charset::Standard)
}

/// A file's text, and the encoding in which it says that it is written.
pub struct SqlFile {
    pub text: Text,
    declared: Option<String>,
}

impl SqlFile {
    pub fn decode(file: Undecoded) -> Result<SqlFile> {
        let head = &file.bytes[..file.bytes.len().min(HEAD_BYTES)];
        let statements = leading_statements(&String::from_utf8_lossy(head));
        let Some((line, name)) = statements
            .iter()
            .find_map(|statement| Some((statement.line, named_by(statement)?)))
        else {
            return Ok(SqlFile::from(file.decode()?));
        };
        // SQL_ASCII says nothing of other bytes, and ASCII reads the same in every encoding.
        let text = if matches!(name.as_str(), "sqlascii" | "default") || file.bytes.is_ascii() {
            file.decode()?
        } else if let Some(charset) = charset_named(&name) {
            file.decode_as(charset)?
        } else {
            return Err(bad_input!(
                "{}, line {line}: the encoding {} cannot be read; dump with --encoding=UTF8",
                file.name,
                name.to_uppercase()
            ));
        };
        Ok(SqlFile {
            text,
            declared: Some(name),
        })
    }

    /// Takes out the statements that set the encoding. The server is always sent UTF-8, and would
    /// convert the text a second time.
    pub fn remove_declarations(&self, statements: &mut Vec<Statement>) -> Result<()> {
        let read_as = self.declared.as_deref().unwrap_or("utf8");
        let change = statements.iter().position(|statement| {
            named_by(statement).is_some_and(|name| charset_named(&name) != charset_named(read_as))
        });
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
            declared: None,
        }
    }
}

fn is_ascii(statement: &Statement) -> bool {
    statement.text.is_ascii() && statement.copy_data.as_deref().is_none_or(str::is_ascii)
}
