//! What the statements of a migration mean for its index builds.

use super::statement::{Statement, adds_indexed_constraint, after_table_name};
use super::token::{
    Token, Tokens, after, after_any, after_optional, begins, begins_any, dotted_name, from_keyword,
};

/// Tables are as they are written, and other names as the server would look them up.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MigrationStep {
    /// `value` is `None` for a reset.
    Set {
        name: String,
        value: Option<String>,
        is_local: bool,
    },
    Begin,
    Commit,
    CreateIndex,
    /// `action` begins with `ADD`.
    AddConstraint {
        table: String,
        name: Option<String>,
        action: String,
    },
    /// Without the constraints that build an index or need another table.
    AddColumn {
        table: String,
        action: String,
    },
    Reindex(Reindex),
    /// An index or a constraint is dropped or renamed.
    FreeName(String),
    CreateTable(String),
    Update {
        table: String,
    },
    /// Creates a function, a type or the like, of this name.
    Define(String),
    CreateExtension(String),
    /// It takes no time to speak of.
    Trivial,
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reindex {
    pub scope: ReindexScope,
    /// As it is written. A database needs none.
    pub name: String,
    pub is_concurrent: bool,
    pub tablespace: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReindexScope {
    Index,
    Table,
    Schema,
    Database,
}

impl Statement {
    /// An `ALTER TABLE` has one for each of its actions.
    pub fn migration_steps(&self) -> Vec<MigrationStep> {
        let tokens = self.tokens();
        if let Some(rest) = after(&tokens, &["ALTER", "TABLE"]) {
            let actions = after_table_name(rest);
            let name = after_optional(after_optional(rest, &["IF", "EXISTS"]), &["ONLY"]);
            let table = self.written_name(name);
            let steps = |action| self.steps_of_action(table, action);
            return separated(actions).into_iter().flat_map(steps).collect();
        }
        if let Some(rest) = after(&tokens, &["DROP", "INDEX"]) {
            let names = after_optional(after_optional(rest, &["CONCURRENTLY"]), &["IF", "EXISTS"]);
            let freed = separated(names).into_iter().filter_map(last_name);
            return freed.map(MigrationStep::FreeName).collect();
        }
        vec![self.single_step(&tokens).unwrap_or(MigrationStep::Other)]
    }

    /// The columns that an `UPDATE` sets.
    pub fn assigned_columns(&self) -> Vec<String> {
        let tokens = self.tokens();
        let list = from_keyword(&tokens, &["SET"]).and_then(|it| it.get(1..));
        let names = |assignment: &Tokens| {
            let targets = assignment.iter().take_while(|token| !token.is("="));
            Vec::from_iter(targets.filter_map(Token::name))
        };
        separated(list.unwrap_or_default())
            .into_iter()
            .flat_map(names)
            .collect()
    }

    fn single_step(&self, tokens: &Tokens) -> Option<MigrationStep> {
        Some(if self.as_create_index().is_some() {
            MigrationStep::CreateIndex
        } else if let Some(rest) = after(tokens, &["REINDEX"]) {
            MigrationStep::Reindex(self.reindex(rest)?)
        } else if begins_any(tokens, &["SET", "RESET"]) {
            self.setting(tokens).unwrap_or(MigrationStep::Trivial)
        } else if begins_any(tokens, &["BEGIN", "START"]) {
            MigrationStep::Begin
        } else if begins_any(tokens, &["COMMIT", "END"]) {
            MigrationStep::Commit
        } else if let Some(rest) = after(tokens, &["ALTER", "INDEX"]) {
            from_keyword(rest, &["RENAME"])?;
            MigrationStep::FreeName(last_name(after_optional(rest, &["IF", "EXISTS"]))?)
        } else if let Some(rest) = after(tokens, &["UPDATE"]) {
            let table = self.written_name(after_optional(rest, &["ONLY"])).into();
            MigrationStep::Update { table }
        } else if begins_any(tokens, &["COMMENT", "GRANT", "REVOKE"]) {
            MigrationStep::Trivial
        } else {
            creation(after_optional(
                after(tokens, &["CREATE"])?,
                &["OR", "REPLACE"],
            ))?
        })
    }

    fn text_of(&self, tokens: &Tokens) -> &str {
        match (tokens.first(), tokens.last()) {
            (Some(first), Some(last)) => &self.text[first.start..last.end()],
            _ => "",
        }
    }

    /// The dotted name that the tokens begin with.
    fn written_name(&self, tokens: &Tokens) -> &str {
        self.text_of(&tokens[..tokens.len() - dotted_name(tokens).1.len()])
    }

    fn setting(&self, tokens: &Tokens) -> Option<MigrationStep> {
        let (name, rest) =
            dotted_name(after_any(&tokens[1..], &["LOCAL", "SESSION"]).unwrap_or(&tokens[1..]));
        let value = match after_any(rest, &["=", "TO"]) {
            None if tokens[0].is("SET") => return None,
            None => None,
            Some([only]) if only.is("DEFAULT") => None,
            Some([only]) if let Some(text) = only.string() => Some(text),
            Some(list) => Some(self.text_of(list).replace('\'', "\"")),
        };
        Some(MigrationStep::Set {
            name: name.join("."),
            value,
            is_local: begins(&tokens[1..], &["LOCAL"]),
        })
    }

    fn reindex(&self, tokens: &Tokens) -> Option<Reindex> {
        let target = from_keyword(tokens, &["INDEX", "TABLE", "SCHEMA", "DATABASE"])?;
        let options = &tokens[..tokens.len() - target.len()];
        let value_of = |option: &str| options.get(options.iter().position(|it| it.is(option))? + 1);
        let is_on = |value: &Token| !value.is_any(&["FALSE", "OFF", "0"]);
        let scope = match target[0].name()?.as_str() {
            "index" => ReindexScope::Index,
            "table" => ReindexScope::Table,
            "schema" => ReindexScope::Schema,
            _ => ReindexScope::Database,
        };
        Some(Reindex {
            scope,
            name: (self.written_name(after_optional(&target[1..], &["CONCURRENTLY"]))).into(),
            is_concurrent: begins(&target[1..], &["CONCURRENTLY"])
                || value_of("CONCURRENTLY").is_some_and(is_on),
            tablespace: value_of("TABLESPACE").and_then(Token::name),
        })
    }

    fn steps_of_action(&self, table: &str, action: &Tokens) -> Vec<MigrationStep> {
        const OTHER_CONSTRAINTS: [&str; 5] =
            ["CONSTRAINT", "CHECK", "FOREIGN", "PRIMARY", "UNIQUE"];
        let constraint = |name: Option<String>, action: String| MigrationStep::AddConstraint {
            table: table.into(),
            name,
            action,
        };
        if adds_indexed_constraint(action) {
            let name = after(action, &["ADD", "CONSTRAINT"]).and_then(last_name);
            return vec![constraint(name, self.text_of(action).into())];
        }
        if let Some(rest) = after(action, &["DROP", "CONSTRAINT"]) {
            let name = last_name(after_optional(rest, &["IF", "EXISTS"]));
            return Vec::from_iter(name.map(MigrationStep::FreeName));
        }
        let added = after(action, &["ADD"]).filter(|it| !begins_any(it, &OTHER_CONSTRAINTS));
        let column = added
            .map(|it| after_optional(after_optional(it, &["COLUMN"]), &["IF", "NOT", "EXISTS"]));
        let Some([name, definition @ ..]) = column else {
            return vec![MigrationStep::Other];
        };
        let cut = from_keyword(
            definition,
            &["CONSTRAINT", "UNIQUE", "PRIMARY", "REFERENCES"],
        );
        let kept = self.text_of(&action[..action.len() - cut.map_or(0, <[_]>::len)]);
        let mut steps = vec![MigrationStep::AddColumn {
            table: table.into(),
            action: kept.into(),
        }];
        if let Some(key) = from_keyword(definition, &["UNIQUE", "PRIMARY"]) {
            let kind = if key[0].is("UNIQUE") {
                "UNIQUE"
            } else {
                "PRIMARY KEY"
            };
            steps.push(constraint(None, format!("ADD {kind} ({})", name.text)));
        }
        steps
    }
}

/// `created` follows `CREATE`.
fn creation(created: &Tokens) -> Option<MigrationStep> {
    let created = after_optional(after_optional(created, &["UNLOGGED"]), &["MATERIALIZED"]);
    let (kind, rest) = after_optional(created, &["TEXT", "SEARCH"]).split_first()?;
    let name = last_name(after_optional(rest, &["IF", "NOT", "EXISTS"]))?;
    Some(match kind.name()?.as_str() {
        "table" | "view" => MigrationStep::CreateTable(name),
        "extension" => MigrationStep::CreateExtension(name),
        "function" | "type" | "domain" | "collation" => MigrationStep::Define(name),
        "schema" | "sequence" | "trigger" => MigrationStep::Trivial,
        _ => return None,
    })
}

fn last_name(tokens: &Tokens) -> Option<String> {
    dotted_name(tokens).0.pop()
}

/// The parts between the commas that stand outside brackets.
fn separated<'t, 'a>(mut tokens: &'t Tokens<'a>) -> Vec<&'t Tokens<'a>> {
    let mut parts = Vec::new();
    while let Some(from_comma) = from_keyword(tokens, &[","]) {
        parts.push(&tokens[..tokens.len() - from_comma.len()]);
        tokens = &from_comma[1..];
    }
    parts.push(tokens);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(text: &str) -> Vec<MigrationStep> {
        Statement::of_text(text).migration_steps()
    }

    #[test]
    fn each_action_of_an_alter_table_is_a_step() {
        let table = || String::from("s.\"T\"");
        assert_eq!(
            steps(
                "ALTER TABLE ONLY s.\"T\" ADD a numeric(9, 2) DEFAULT 1 UNIQUE REFERENCES u, \
                 DROP CONSTRAINT IF EXISTS c, ADD CONSTRAINT c PRIMARY KEY (a, b), ALTER b TYPE int"
            ),
            [
                MigrationStep::AddColumn {
                    table: table(),
                    action: "ADD a numeric(9, 2) DEFAULT 1".into()
                },
                MigrationStep::AddConstraint {
                    table: table(),
                    name: None,
                    action: "ADD UNIQUE (a)".into()
                },
                MigrationStep::FreeName("c".into()),
                MigrationStep::AddConstraint {
                    table: table(),
                    name: Some("c".into()),
                    action: "ADD CONSTRAINT c PRIMARY KEY (a, b)".into()
                },
                MigrationStep::Other,
            ]
        );
    }

    #[test]
    fn a_reindex_is_concurrent_in_either_spelling() {
        for (text, expected) in [
            ("REINDEX TABLE CONCURRENTLY s.t", true),
            ("reindex (verbose, concurrently) table s.t", true),
            ("REINDEX (CONCURRENTLY false) TABLE s.t", false),
        ] {
            let [MigrationStep::Reindex(found)] = &steps(text)[..] else {
                panic!("{text}");
            };
            assert_eq!((found.is_concurrent, &*found.name), (expected, "s.t"));
        }
    }

    #[test]
    fn statements_that_are_cut_short_do_not_panic() {
        for text in [
            "SET",
            "RESET",
            "REINDEX",
            "REINDEX TABLE",
            "ALTER TABLE",
            "ALTER TABLE t ADD",
            "CREATE",
            "DROP INDEX",
        ] {
            assert!(!steps(text).contains(&MigrationStep::CreateIndex), "{text}");
        }
    }
}
