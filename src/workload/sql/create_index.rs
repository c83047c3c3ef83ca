//! The parts of a `CREATE INDEX`.

use super::statement::Statement;
use super::token::{after, after_optional, dotted_name, from_keyword};

#[derive(Debug, PartialEq, Eq)]
pub struct CreateIndex<'a> {
    pub name: Option<String>,
    /// As it is written, perhaps with its schema.
    pub table: &'a str,
    pub table_name: String,
    pub method: String,
    is_unique: bool,
    /// All that follows the table.
    definition: &'a str,
}

impl Statement {
    /// `None` for any other statement.
    pub fn as_create_index(&self) -> Option<CreateIndex<'_>> {
        let tokens = self.tokens();
        let unique = after(&tokens, &["CREATE", "UNIQUE", "INDEX"]);
        let mut rest = unique.or(after(&tokens, &["CREATE", "INDEX"]))?;
        rest = after_optional(rest, &["CONCURRENTLY"]);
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
            is_unique: unique.is_some(),
            definition: &self.text[definition_start..],
        })
    }
}

impl CreateIndex<'_> {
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
