//! A statement without its spaces and comments, and small questions to ask of it.

use super::lexer::{Backslash, Lexeme, dollar_tag, first_lexeme, unescape};

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub lexeme: Lexeme,
    /// As written, with any quotes.
    pub text: &'a str,
    pub start: usize,
}

/// A quote that is never closed ends the tokens: the pieces of a string for `EXECUTE` have such.
pub fn tokens(sql: &str) -> impl Iterator<Item = Token<'_>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        while end < sql.len() {
            let start = end;
            let (lexeme, len) = first_lexeme(&sql[start..], Backslash::Ordinary).ok()?;
            end += len;
            if !matches!(lexeme, Lexeme::Space | Lexeme::Comment) {
                let text = &sql[start..end];
                return Some(Token {
                    lexeme,
                    text,
                    start,
                });
            }
        }
        None
    })
}

/// The part of `sql` that these of its tokens span.
pub fn spanned<'a>(sql: &'a str, tokens: &[Token]) -> &'a str {
    match (tokens.first(), tokens.last()) {
        (Some(first), Some(last)) => &sql[first.start..last.end()],
        _ => "",
    }
}

impl Token<'_> {
    /// Whether it is this keyword or symbol. What stands in quotes never is.
    pub fn is(&self, keyword: &str) -> bool {
        self.text.eq_ignore_ascii_case(keyword)
    }

    pub fn is_any(&self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.is(keyword))
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// The name that the server would look up.
    pub fn name(&self) -> Option<String> {
        match self.lexeme {
            Lexeme::Word => Some(self.text.to_ascii_lowercase()),
            Lexeme::QuotedName => Some(between(self.text, 1).replace("\"\"", "\"")),
            _ => None,
        }
    }

    /// The text that a literal stands for.
    pub fn string(&self) -> Option<String> {
        if self.lexeme != Lexeme::Literal {
            return None;
        }
        Some(match dollar_tag(self.text) {
            Some(tag) => between(self.text, tag.len()).to_string(),
            None if self.text.starts_with('\'') => between(self.text, 1).replace("''", "'"),
            None => unescape(between(&self.text[1..], 1)),
        })
    }
}

fn between(quoted: &str, quote_len: usize) -> &str {
    &quoted[quote_len..quoted.len() - quote_len]
}

pub type Tokens<'a> = [Token<'a>];

/// What follows the keywords, if the tokens begin with them.
pub fn after<'t, 'a>(tokens: &'t Tokens<'a>, keywords: &[&str]) -> Option<&'t Tokens<'a>> {
    let mut rest = tokens;
    for keyword in keywords {
        rest = after_any(rest, &[keyword])?;
    }
    Some(rest)
}

/// What follows the first token, if that is one of the keywords.
pub fn after_any<'t, 'a>(tokens: &'t Tokens<'a>, keywords: &[&str]) -> Option<&'t Tokens<'a>> {
    match tokens {
        [first, rest @ ..] if first.is_any(keywords) => Some(rest),
        _ => None,
    }
}

pub fn after_optional<'t, 'a>(tokens: &'t Tokens<'a>, keywords: &[&str]) -> &'t Tokens<'a> {
    after(tokens, keywords).unwrap_or(tokens)
}

pub fn begins(tokens: &Tokens, keywords: &[&str]) -> bool {
    after(tokens, keywords).is_some()
}

pub fn begins_any(tokens: &Tokens, keywords: &[&str]) -> bool {
    after_any(tokens, keywords).is_some()
}

/// The tokens from the first of these keywords that stands outside brackets.
pub fn from_keyword<'t, 'a>(tokens: &'t Tokens<'a>, keywords: &[&str]) -> Option<&'t Tokens<'a>> {
    let mut depth = 0_usize;
    for (at, token) in tokens.iter().enumerate() {
        if token.is_any(&["(", "["]) {
            depth += 1;
        } else if token.is_any(&[")", "]"]) {
            depth = depth.saturating_sub(1);
        } else if depth == 0 && token.is_any(keywords) {
            return Some(&tokens[at..]);
        }
    }
    None
}

/// The parts of the name `a.b.c` that the tokens begin with, and what follows it.
pub fn dotted_name<'t, 'a>(tokens: &'t Tokens<'a>) -> (Vec<String>, &'t Tokens<'a>) {
    let mut parts = Vec::new();
    let mut rest = tokens;
    let mut next = Some(tokens);
    while let Some([first, following @ ..]) = next
        && let Some(part) = first.name()
    {
        parts.push(part);
        rest = following;
        next = after(following, &["."]);
    }
    (parts, rest)
}

/// A type with one modifier, such as `vector(3)`.
pub struct SizedType {
    pub name: String,
    pub size: u64,
}

pub fn sized_types(sql: &str) -> Vec<SizedType> {
    let all: Vec<Token> = tokens(sql).collect();
    let sized = |four: &[Token]| match four {
        [name, open, size, close] if open.is("(") && close.is(")") => Some(SizedType {
            name: name.name()?,
            size: size.text.parse::<u32>().ok()?.into(),
        }),
        _ => None,
    };
    all.windows(4).filter_map(sized).collect()
}
