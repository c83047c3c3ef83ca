//! Points a query at another table.

use super::token::{Token, begins, dotted_name, tokens};

/// Replaces each reference to `schema.table` by the SQL `replacement`. The two names are given as
/// the catalog has them, without quotes.
pub fn redirect_table(query: &str, schema: &str, table: &str, replacement: &str) -> String {
    let tokens: Vec<Token> = tokens(query).collect();
    let mut redirected = String::new();
    let mut copied = 0;
    let mut at = 0;
    while at < tokens.len() {
        let (parts, rest) = dotted_name(&tokens[at..]);
        let takes_columns = at > 0 && tokens[at - 1].is_any(&["INTO", "COPY", "ANALYZE"]);
        let is_function = begins(rest, &["("]) && !takes_columns;
        // Only the name of a database can stand before the schema.
        let schema_part = parts
            .windows(2)
            .take(2)
            .position(|pair| pair == [schema, table]);
        if let Some(schema_part) = schema_part
            && !is_function
        {
            // A dot stands between each two parts.
            let table_token = tokens[at + 2 * (schema_part + 1)];
            redirected += &query[copied..tokens[at].start];
            push_apart(&mut redirected, replacement);
            copied = table_token.end();
            if query[copied..].starts_with(char::is_alphanumeric) {
                redirected.push(' ');
            }
        }
        at = (at + 1).max(tokens.len() - rest.len());
    }
    redirected + &query[copied..]
}

/// `FROM"s"."t"` needs no space, but its replacement may.
fn push_apart(sql: &mut String, more: &str) {
    if sql.ends_with(char::is_alphanumeric) {
        sql.push(' ');
    }
    sql.push_str(more);
}
