//! The parts of a `CREATE INDEX`.

use super::statement::Statement;
use super::token::{
    Token, Tokens, after, after_optional, begins, dotted_name, from_keyword, spanned, tokens,
};

#[derive(Debug, PartialEq, Eq)]
pub struct CreateIndex<'a> {
    pub name: Option<String>,
    /// As it is written, perhaps with its schema.
    pub table: &'a str,
    pub table_name: String,
    pub method: String,
    pub is_concurrent: bool,
    pub is_unique: bool,
    /// `IF NOT EXISTS`.
    pub is_optional: bool,
    /// All that follows the table.
    pub definition: &'a str,
}

#[derive(Debug, PartialEq, Eq)]
pub struct IndexKey<'a> {
    pub expression: &'a str,
    /// If the expression is nothing but a column.
    pub column: Option<String>,
    /// Its collation, operator class and order.
    pub modifiers: &'a str,
    pub modifiers_but_collation: &'a str,
}

impl std::fmt::Display for IndexKey<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} {}", self.expression, self.modifiers)
    }
}

impl Statement {
    /// `None` for any other statement, and for several that are sent together.
    pub fn as_create_index(&self) -> Option<CreateIndex<'_>> {
        let tokens = self.tokens();
        if from_keyword(&tokens, &[";"]).is_some() {
            return None;
        }
        let unique = after(&tokens, &["CREATE", "UNIQUE", "INDEX"]);
        let mut rest = unique.or(after(&tokens, &["CREATE", "INDEX"]))?;
        let is_concurrent = begins(rest, &["CONCURRENTLY"]);
        rest = after_optional(rest, &["CONCURRENTLY"]);
        let is_optional = begins(rest, &["IF", "NOT", "EXISTS"]);
        rest = after_optional(rest, &["IF", "NOT", "EXISTS"]);
        let name = rest.first().filter(|token| !token.is("ON"));
        let from_table = after_optional(&from_keyword(rest, &["ON"])?[1..], &["ONLY"]);
        let (mut table_parts, definition) = dotted_name(from_table);
        let definition_start = definition.first()?.start;
        let method = match after(definition, &["USING"]) {
            Some(from_method) => from_method.first()?.name()?,
            None => "btree".into(),
        };
        Some(CreateIndex {
            name: name.and_then(|token| token.name()),
            table: &self.text[from_table.first()?.start..definition_start],
            table_name: table_parts.pop()?,
            method,
            is_concurrent,
            is_unique: unique.is_some(),
            is_optional,
            definition: &self.text[definition_start..],
        })
    }

    /// For a definition as the server prints it: the same index under another name, on another table.
    pub fn with_index_and_table(&self, name: &str, table: &str) -> String {
        let unique = if self.starts_with(&["CREATE", "UNIQUE"]) {
            "UNIQUE "
        } else {
            ""
        };
        let using = self.tokens().into_iter().find(|token| token.is("USING"));
        let from_using = &self.text[using.map_or(0, |token| token.start)..];
        format!("CREATE {unique}INDEX {name} ON {table} {from_using}")
    }

    /// The words that name its tablespace, of which the name is the last.
    fn tablespace_clause(&self) -> Option<Vec<Token<'_>>> {
        let tokens = self.tokens();
        let after_keys = tokens.iter().position(|token| token.is(")"));
        let after_keys = &tokens[after_keys.unwrap_or(0)..];
        let clause = from_keyword(after_keys, &["USING", "TABLESPACE", "WHERE"])?;
        let name = after(after_optional(clause, &["USING", "INDEX"]), &["TABLESPACE"])?;
        Some(clause.get(..=clause.len() - name.len())?.to_vec())
    }

    pub fn tablespace(&self) -> Option<String> {
        self.tablespace_clause()?.last()?.name()
    }

    /// The same statement for a server that lacks the tablespace it names.
    pub fn without_tablespace(&self) -> String {
        match self.tablespace_clause().as_deref() {
            Some([first, .., name]) => {
                [&self.text[..first.start], &self.text[name.end()..]].concat()
            }
            _ => self.text.clone(),
        }
    }
}

/// What is inside the first bracket, and what follows it.
fn first_bracket<'t, 'a>(tokens: &'t Tokens<'a>) -> Option<(&'t Tokens<'a>, &'t Tokens<'a>)> {
    let open = tokens.iter().position(|token| token.is("("))?;
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().skip(open) {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        if depth == 0 {
            return Some((&tokens[open + 1..at], &tokens[at + 1..]));
        }
    }
    None
}

impl<'a> CreateIndex<'a> {
    fn text_of(&self, tokens: &Tokens) -> &'a str {
        spanned(self.definition, tokens)
    }

    fn tokens(&self) -> Vec<Token<'a>> {
        tokens(self.definition).collect()
    }

    /// For BRIN.
    pub fn pages_per_range(&self) -> u64 {
        self.option("pages_per_range").unwrap_or(128).max(1)
    }

    pub fn keys(&self) -> Vec<IndexKey<'a>> {
        let tokens = self.tokens();
        let mut keys = Vec::new();
        let mut rest = first_bracket(&tokens).unwrap_or_default().0;
        while !rest.is_empty() {
            let from_comma = from_keyword(rest, &[","]).unwrap_or_default();
            keys.push(self.key(&rest[..rest.len() - from_comma.len()]));
            rest = from_comma.get(1..).unwrap_or_default();
        }
        keys
    }

    fn key(&self, tokens: &Tokens) -> IndexKey<'a> {
        let (mut name, mut modifiers) = dotted_name(tokens);
        if begins(modifiers, &["("]) {
            name.clear();
            modifiers = first_bracket(modifiers).unwrap_or_default().1;
        }
        IndexKey {
            expression: self.text_of(&tokens[..tokens.len() - modifiers.len()]),
            column: name.pop(),
            modifiers: self.text_of(modifiers),
            modifiers_but_collation: self.text_of(match after(modifiers, &["COLLATE"]) {
                Some(from_name) => dotted_name(from_name).1,
                None => modifiers,
            }),
        }
    }

    /// `INCLUDE`, `WITH`, `WHERE` and the like.
    pub fn clauses(&self) -> &'a str {
        self.text_of(first_bracket(&self.tokens()).unwrap_or_default().1)
    }

    pub fn has_included_columns(&self) -> bool {
        let tokens = self.tokens();
        begins(first_bracket(&tokens).unwrap_or_default().1, &["INCLUDE"])
    }

    /// What follows `WHERE`.
    pub fn predicate(&self) -> Option<&'a str> {
        Some(self.text_of(&from_keyword(&self.tokens(), &["WHERE"])?[1..]))
    }

    /// A number in the `WITH` clause.
    pub fn option(&self, name: &str) -> Option<u64> {
        self.option_text(name)?.parse().ok()
    }

    pub fn option_text(&self, name: &str) -> Option<String> {
        let tokens = self.tokens();
        let (options, _) = first_bracket(from_keyword(&tokens, &["WITH"])?)?;
        let value = from_keyword(options, &[name])?.get(2)?;
        Some(value.string().unwrap_or(value.text.into()).to_lowercase())
    }

    /// An index like this one, without a name, on other keys or another table.
    pub fn with_keys(&self, table: &str, keys: &[String]) -> String {
        format!(
            "CREATE {} INDEX ON {table} USING {} ({}) {}",
            if self.is_unique { "UNIQUE" } else { "" },
            super::quote::quoted_identifier(&self.method),
            keys.join(", "),
            self.clauses()
        )
    }

    /// The same index without `CONCURRENTLY`, so that it can be built in a transaction.
    pub fn for_a_transaction(&self) -> String {
        let unique = if self.is_unique { "UNIQUE" } else { "" };
        let name = self.name.as_deref().map(super::quote::quoted_identifier);
        format!(
            "CREATE {unique} INDEX {} ON {} {}",
            name.unwrap_or_default(),
            self.table,
            self.definition
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn statement(text: &str) -> Statement {
        Statement::of_text(text)
    }

    #[test]
    fn the_parts_are_found_in_every_spelling() {
        let full = statement(
            r#"create unique index concurrently if not exists "On" on only s."T" using GIN(k)"#,
        );
        let index = full.as_create_index().unwrap();
        assert_eq!(index.name.as_deref(), Some("On"));
        assert_eq!([&index.table_name, &index.method], ["T", "gin"]);
        assert_eq!(
            index.for_a_transaction(),
            r#"CREATE UNIQUE INDEX "On" ON s."T"  using GIN(k)"#
        );
        let bare = statement("CREATE INDEX ON t(k)");
        let index = bare.as_create_index().unwrap();
        assert_eq!((index.name, &*index.method), (None, "btree"));
    }

    #[test]
    fn keys_are_told_from_their_modifiers_and_from_the_clauses() {
        let full = statement(
            r#"CREATE INDEX ON t ("K" DESC, s.f(a, b) COLLATE "C", (a + 1), v ops(x = 1))
               INCLUDE (c) WITH (m = '8') TABLESPACE fast WHERE tablespace > 0 -- why"#,
        );
        let index = full.as_create_index().unwrap();
        let parts =
            |key: &IndexKey| format!("{}|{}|{:?}", key.expression, key.modifiers, key.column);
        assert_eq!(
            index.keys().iter().map(parts).collect::<Vec<_>>(),
            [
                r#""K"|DESC|Some("K")"#,
                r#"s.f(a, b)|COLLATE "C"|None"#,
                "(a + 1)||None",
                r#"v|ops(x = 1)|Some("v")"#
            ]
        );
        assert_eq!([index.option("m"), index.option("x")], [Some(8), None]);
        assert_eq!(index.predicate(), Some("tablespace > 0"));
        assert!(
            full.without_tablespace()
                .contains("'8')  WHERE tablespace > 0")
        );
    }

    #[test]
    fn other_statements_have_none() {
        for text in [
            "REINDEX INDEX i",
            "CREATE INDEX",
            "CREATE INDEX i ON",
            "CREATE INDEX ON t",
        ] {
            assert_eq!(statement(text).as_create_index(), None, "{text}");
        }
    }
}
