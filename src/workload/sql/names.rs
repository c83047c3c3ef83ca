//! The names that SQL mentions. Some will be keywords, and the catalogs sort those out.

use std::collections::BTreeSet;

use super::token::{Token, dotted_name, tokens};

/// A function's body is a string, and names a text search configuration in another.
const DEEPEST_STRING: usize = 3;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Names {
    pub all: BTreeSet<String>,
    /// Before a bracket.
    pub called: BTreeSet<String>,
    /// After `COLLATE`.
    pub collations: BTreeSet<String>,
    /// After `FROM` or `JOIN`.
    pub read: BTreeSet<String>,
}

impl Names {
    pub fn outside_strings(sql: &str) -> Names {
        let mut names = Names::default();
        names.add_down_to(sql, 0);
        names
    }

    pub fn everywhere(sql: &str) -> Names {
        let mut names = Names::default();
        names.add(sql);
        names
    }

    /// With those inside strings.
    pub fn add(&mut self, sql: &str) {
        self.add_down_to(sql, DEEPEST_STRING);
    }

    fn add_down_to(&mut self, sql: &str, depth: usize) {
        let all: Vec<Token> = tokens(sql).collect();
        for (at, token) in all.iter().enumerate() {
            let following = &all[at + 1..];
            if let Some(content) = token.string().filter(|_| depth > 0) {
                self.add_down_to(&content, depth - 1);
            }
            self.all.extend(token.name());
            if token.is("COLLATE") {
                self.collations.extend(dotted_name(following).0.pop());
            } else if token.is_any(&["FROM", "JOIN"]) {
                self.read.extend(dotted_name(following).0.pop());
            } else if following.first().is_some_and(|next| next.is("(")) {
                self.called.extend(token.name());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_sorted_by_their_place() {
        let sql = r#"s."F"(k) COLLATE s."de-DE" || $$SELECT g('cfg') FROM s.People$$"#;
        let names = Names::everywhere(sql);
        assert_eq!(Vec::from_iter(&names.called), ["F", "g"]);
        assert_eq!(Vec::from_iter(&names.collations), ["de-DE"]);
        assert_eq!(Vec::from_iter(&names.read), ["people"]);
        assert!(names.all.contains("cfg"));
        assert!(!Names::outside_strings(sql).all.contains("cfg"));
    }
}
