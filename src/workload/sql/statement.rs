//! One statement, and what sort it is.

use std::path::PathBuf;

use super::token::{
    Token, Tokens, after, after_optional, begins, begins_any, dotted_name, from_keyword, tokens,
};

#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
pub struct Statement {
    /// Without the closing semicolon.
    pub text: String,
    pub line: usize,
    /// The lines that follow `COPY ... FROM stdin`.
    pub copy_data: Option<String>,
    /// The file of a `\copy`, in place of those lines.
    pub copy_file: Option<PathBuf>,
    /// The file that `line` is of, if the script includes it.
    pub included_file: Option<String>,
    /// Whether the script goes on if it fails.
    pub may_fail: bool,
}

impl Statement {
    /// For SQL that stands in no file.
    pub fn of_text(text: &str) -> Statement {
        Statement {
            text: text.into(),
            line: 1,
            ..Statement::default()
        }
    }

    /// `script` is the file that the user named.
    pub fn place(&self, script: &str) -> String {
        let file = self.included_file.as_deref().unwrap_or(script);
        format!("{file}, line {}", self.line)
    }

    /// The name in its first `:name`, which is left only where psql has no such variable.
    pub fn unset_variable(&self) -> Option<String> {
        self.tokens().array_windows().find_map(|[colon, next]| {
            let name = next.text.trim_matches(['\'', '"']);
            let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
            (colon.is(":") && colon.end() == next.start && is_name).then(|| name.into())
        })
    }

    pub(super) fn tokens(&self) -> Vec<Token<'_>> {
        tokens(&self.text).collect()
    }

    /// Whether these are its first keywords, in any case and after any opening brackets.
    pub fn starts_with(&self, keywords: &[&str]) -> bool {
        let mut own = tokens(&self.text).skip_while(|token| token.is("("));
        keywords
            .iter()
            .all(|keyword| own.next().is_some_and(|token| token.is(keyword)))
    }

    /// The file in `COPY t FROM '/path'`, or in a `\copy`.
    pub fn copied_file(&self) -> Option<String> {
        if let Some(file) = &self.copy_file {
            return Some(file.display().to_string());
        }
        let tokens = self.tokens();
        let source = from_keyword(after(&tokens, &["COPY"])?, &["FROM"])?;
        source.get(1)?.string()
    }

    /// Also those in the body of a `DO` block.
    pub fn created_extensions(&self) -> Vec<String> {
        let mut names = Vec::new();
        let tokens = self.tokens();
        for (at, token) in tokens.iter().enumerate() {
            if let Some(rest) = after(&tokens[at..], &["CREATE", "EXTENSION"]) {
                let rest = after_optional(rest, &["IF", "NOT", "EXISTS"]);
                names.extend(rest.first().and_then(Token::name));
            } else if let Some(body) = token.string() {
                names.extend(Statement::of_text(&body).created_extensions());
            }
        }
        names
    }

    /// Whether a semicolon after it would be part of a comment.
    pub fn ends_in_comment(&self) -> bool {
        let closed = format!("{};", self.text);
        tokens(&closed)
            .last()
            .is_none_or(|last| last.end() < closed.len())
    }

    pub fn is_reindex(&self) -> bool {
        self.starts_with(&["REINDEX"])
    }

    pub fn runs_procedure(&self) -> bool {
        self.starts_with(&["DO"]) || self.starts_with(&["CALL"])
    }

    pub fn creates_function(&self) -> bool {
        self.starts_with(&["CREATE", "FUNCTION"])
            || self.starts_with(&["CREATE", "OR", "REPLACE", "FUNCTION"])
    }

    pub fn builds_index(&self) -> bool {
        self.starts_with(&["CREATE", "INDEX"])
            || self.starts_with(&["CREATE", "UNIQUE", "INDEX"])
            || self.is_reindex()
            || self.adds_indexed_constraints()
    }

    /// Whether it is an `ALTER TABLE` that does nothing but add constraints with a new index.
    pub fn adds_indexed_constraints(&self) -> bool {
        if !self.starts_with(&["ALTER", "TABLE"]) {
            return false;
        }
        let tokens = self.tokens();
        let mut actions = after_table_name(&tokens[2..]);
        while adds_indexed_constraint(actions) {
            match from_keyword(actions, &[","]) {
                Some(from_comma) => actions = &from_comma[1..],
                None => return true,
            }
        }
        false
    }

    pub(super) fn copies_from_stdin(&self) -> bool {
        self.starts_with(&["COPY"])
            && from_keyword(&self.tokens(), &["FROM"])
                .is_some_and(|source| begins(source, &["FROM", "STDIN"]))
    }

    /// As pg_dump 18 writes them.
    pub fn restores_statistics(&self) -> bool {
        let start = "SELECT * FROM pg_catalog.pg_restore_";
        let function = self.text.strip_prefix(start).unwrap_or_default();
        function.starts_with("relation_stats(") || function.starts_with("attribute_stats(")
    }

    /// Whether it only says who owns or may use something, as pg_dump's lines for roles do.
    pub fn concerns_roles(&self) -> bool {
        let tokens = self.tokens();
        if begins_any(&tokens, &["GRANT", "REVOKE"]) {
            return from_keyword(&tokens, &["ON"]).is_some();
        }
        if begins(&tokens, &["CREATE", "POLICY"]) {
            return from_keyword(&tokens, &["TO"]).is_some();
        }
        begins(&tokens, &["ALTER", "DEFAULT", "PRIVILEGES"])
            || begins(&tokens, &["SET", "SESSION", "AUTHORIZATION"])
            || begins(&tokens, &["CREATE", "USER", "MAPPING", "FOR"])
            || changes_only_owner(&tokens)
    }
}

pub(super) fn after_table_name<'t, 'a>(tokens: &'t Tokens<'a>) -> &'t Tokens<'a> {
    let mut rest = after_optional(tokens, &["IF", "EXISTS"]);
    rest = after_optional(rest, &["ONLY"]);
    rest = after_optional(rest, &["("]);
    rest = dotted_name(rest).1;
    rest = after_optional(rest, &[")"]);
    after_optional(rest, &["*"])
}

pub(super) fn adds_indexed_constraint(action: &Tokens) -> bool {
    // The last word of each form tells it from `USING INDEX`, and from a column called "exclude".
    const FORMS: [&[&str]; 5] = [
        &["PRIMARY", "KEY", "("],
        &["UNIQUE", "("],
        &["UNIQUE", "NULLS"],
        &["EXCLUDE", "("],
        &["EXCLUDE", "USING"],
    ];
    let constraint = match after(action, &["ADD"]) {
        Some([keyword, _name, rest @ ..]) if keyword.is("CONSTRAINT") => rest,
        Some(unnamed) => unnamed,
        None => return false,
    };
    FORMS.iter().any(|form| begins(constraint, form))
}

fn changes_only_owner(tokens: &Tokens) -> bool {
    let [alter, object @ .., owner, to, _role] = tokens else {
        return false;
    };
    alter.is("ALTER")
        && owner.is("OWNER")
        && to.is("TO")
        && from_keyword(object, &["RENAME", ","]).is_none()
}
