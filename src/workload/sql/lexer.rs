//! SQL's lexical rules: how far a word, a quote or a comment reaches.

use crate::limits;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lexeme {
    /// One character of white space.
    Space,
    Comment,
    /// A keyword, a number or a name without quotes.
    Word,
    QuotedName,
    /// A string in single or dollar quotes.
    Literal,
    /// Any other character, or `::`.
    Symbol,
}

#[derive(Debug, thiserror::Error)]
pub enum Malformed {
    #[error("a comment is never closed")]
    OpenComment,
    #[error("a quote is never closed")]
    OpenQuote,
    #[error("the quote {0} is never closed")]
    OpenDollarQuote(String),
    #[error("nested deeper than the limit of {}", limits::NESTING)]
    TooDeep,
}

/// What a backslash does in a string without the prefix `E`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Backslash {
    #[default]
    Ordinary,
    /// With `standard_conforming_strings` off.
    Escapes,
}

pub fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || (!c.is_ascii() && !c.is_whitespace())
}

pub fn prefix_while(text: &str, keep: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !keep(c)).unwrap_or(text.len())]
}

/// The lexeme that `sql` starts with, and its length in bytes.
pub fn first_lexeme(sql: &str, backslash: Backslash) -> Result<(Lexeme, usize), Malformed> {
    let Some(first) = sql.chars().next() else {
        return Ok((Lexeme::Space, 0));
    };
    Ok(match first {
        '-' if sql.starts_with("--") => (Lexeme::Comment, prefix_while(sql, |c| c != '\n').len()),
        '/' if sql.starts_with("/*") => (Lexeme::Comment, comment_len(sql)?),
        '"' => (Lexeme::QuotedName, quoted_len(sql, Backslash::Ordinary)?),
        '\'' => (Lexeme::Literal, quoted_len(sql, backslash)?),
        'e' | 'E' if sql[1..].starts_with('\'') => {
            let len = quoted_len(&sql[1..], Backslash::Escapes)?;
            (Lexeme::Literal, 1 + len)
        }
        '$' => match dollar_tag(sql) {
            Some(tag) => (Lexeme::Literal, dollar_quoted_len(sql, tag)?),
            None => (Lexeme::Symbol, 1),
        },
        ':' if sql.starts_with("::") => (Lexeme::Symbol, 2),
        _ if first.is_whitespace() => (Lexeme::Space, first.len_utf8()),
        _ if in_word(first) => {
            let word = prefix_while(sql, |c| in_word(c) || c == '$');
            (Lexeme::Word, word.len())
        }
        _ => (Lexeme::Symbol, first.len_utf8()),
    })
}

fn comment_len(sql: &str) -> Result<usize, Malformed> {
    let mut at = 2;
    let mut depth = 1;
    while depth > 0 {
        let pair = sql.as_bytes().get(at..at + 2);
        match pair.ok_or(Malformed::OpenComment)? {
            b"/*" if depth == limits::NESTING => return Err(Malformed::TooDeep),
            b"/*" => {
                depth += 1;
                at += 2;
            }
            b"*/" => {
                depth -= 1;
                at += 2;
            }
            _ => at += 1,
        }
    }
    Ok(at)
}

/// The length of the quote that `sql` starts with.
pub fn quoted_len(sql: &str, backslash: Backslash) -> Result<usize, Malformed> {
    let bytes = sql.as_bytes();
    let quote = bytes[0];
    let mut at = 1;
    while let Some(&byte) = bytes.get(at) {
        let is_doubled = byte == quote && bytes.get(at + 1) == Some(&quote);
        if is_doubled || (byte == b'\\' && backslash == Backslash::Escapes) {
            at += 2;
        } else if byte == quote {
            return Ok(at + 1);
        } else {
            at += 1;
        }
    }
    Err(Malformed::OpenQuote)
}

/// `$$` or `$name$`. There is none where the dollar opens no quote, as in `$1`.
pub fn dollar_tag(sql: &str) -> Option<&str> {
    let name = prefix_while(sql.strip_prefix('$')?, in_word);
    let is_closed = sql[1 + name.len()..].starts_with('$');
    if !is_closed || name.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    Some(&sql[..name.len() + 2])
}

fn dollar_quoted_len(sql: &str, tag: &str) -> Result<usize, Malformed> {
    match sql[tag.len()..].find(tag) {
        Some(len) => Ok(len + 2 * tag.len()),
        None => Err(Malformed::OpenDollarQuote(tag.to_string())),
    }
}

/// What stands between single quotes in which a backslash escapes.
pub fn unescape(quoted: &str) -> String {
    let mut bytes = Vec::with_capacity(quoted.len());
    let mut rest = quoted.as_bytes();
    while !rest.is_empty() {
        let (byte, len) = match rest {
            [b'\'', b'\'', ..] => (b'\'', 2),
            [b'\\', b'b', ..] => (0x08, 2),
            [b'\\', b'f', ..] => (0x0C, 2),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'0'..=b'7', ..] => numeric_escape(rest, 1, 8),
            [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => numeric_escape(rest, 2, 16),
            [b'\\', other, ..] => (*other, 2),
            _ => (rest[0], 1),
        };
        bytes.push(byte);
        rest = &rest[len..];
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The byte and the length of `\101` or `\x41`, whose digits begin at `start`.
fn numeric_escape(escape: &[u8], start: usize, radix: u32) -> (u8, usize) {
    const LONGEST: usize = 4;
    let mut value = 0;
    let mut len = start;
    for byte in escape.iter().take(LONGEST).skip(start) {
        let Some(digit) = char::from(*byte).to_digit(radix) else {
            break;
        };
        value = value * radix + digit;
        len += 1;
    }
    (value as u8, len)
}
