//! What the statements of a migration mean for its index builds.

use super::alter_table::NewColumn;
use super::statement::Statement;
use super::token::{
    Token, Tokens, after, after_any, after_optional, begins, begins_any, dotted_name, from_keyword,
    spanned,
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
    /// The transaction ends, in either way.
    Commit,
    CreateIndex,
    /// `action` begins with `ADD`.
    AddConstraint {
        table: String,
        name: Option<String>,
        action: String,
        /// The column that it comes with, if that is added only `IF NOT EXISTS`.
        unless_exists: Option<String>,
    },
    AddColumn {
        table: String,
        column: NewColumn,
    },
    Reindex(Reindex),
    /// An index or a constraint is dropped or renamed.
    FreeName {
        name: String,
        is_dropped: bool,
    },
    /// Takes ACCESS EXCLUSIVE on this table, or on that of this index.
    LockExclusively(String),
    /// `action` begins with `ALTER`, and leaves the conversion to the server.
    ChangeType {
        table: String,
        column: String,
        action: String,
    },
    /// A column gets this name or other values, or is dropped.
    RedefineColumn {
        table: String,
        column: String,
    },
    /// A table gets this name.
    RenameTable(String),
    /// May write this table anew, with all its indexes.
    Rewrite(String),
    CreateTable {
        table: String,
        is_optional: bool,
    },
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
            return self.steps_of_alter_table(rest);
        }
        let lock = |name: &&Tokens| {
            MigrationStep::LockExclusively(
                self.written_name(after_optional(name, &["ONLY"])).into(),
            )
        };
        if let Some(rest) = after(&tokens, &["DROP", "INDEX"]) {
            let names = after_optional(after_optional(rest, &["CONCURRENTLY"]), &["IF", "EXISTS"]);
            let names = separated(names);
            let freed = names.iter().copied().filter_map(last_name);
            let freed = freed.map(|name| MigrationStep::FreeName {
                name,
                is_dropped: true,
            });
            return names.iter().map(lock).chain(freed).collect();
        }
        if let Some(rest) = after(&tokens, &["LOCK"]) {
            let mode = from_keyword(rest, &["IN"]);
            let is_exclusive = mode.is_none_or(|it| begins(it, &["IN", "ACCESS", "EXCLUSIVE"]));
            let names = separated(after_optional(rest, &["TABLE"]));
            return names.iter().filter(|_| is_exclusive).map(lock).collect();
        }
        if begins_any(&tokens, &["COMMIT", "END", "ROLLBACK", "ABORT"]) {
            let has = |word| from_keyword(&tokens, &[word]).is_some();
            let steps = [
                (!has("TO")).then_some(MigrationStep::Commit),
                (has("CHAIN") && !has("NO")).then_some(MigrationStep::Begin),
                begins_any(&tokens, &["ROLLBACK", "ABORT"]).then_some(MigrationStep::Other),
            ];
            return steps.into_iter().flatten().collect();
        }
        vec![self.single_step(&tokens).unwrap_or(MigrationStep::Other)]
    }

    /// Whether it may remove rows, names or keys, or make a tablespace.
    pub fn may_remove_conflicts(&self) -> bool {
        const FIRST: [&str; 7] = [
            "DO", "CALL", "SELECT", "WITH", "EXECUTE", "ROLLBACK", "ABORT",
        ];
        const ANYWHERE: [&str; 8] = [
            "DELETE",
            "TRUNCATE",
            "MERGE",
            "DROP",
            "DETACH",
            "USING",
            "SCHEMA",
            "TABLESPACE",
        ];
        let tokens = self.tokens();
        let is_harmless = |at: usize| {
            tokens[at - 1].is("ON") || begins_any(&tokens[at + 1..], &["DEFAULT", "NOT"])
        };
        let mut removing = (0..tokens.len()).filter(|at| tokens[*at].is_any(&ANYWHERE));
        begins_any(&tokens, &FIRST) || removing.any(|at| at == 0 || !is_harmless(at))
    }

    /// Whether it says ONLY of its table.
    pub fn spares_partitions(&self) -> bool {
        from_keyword(&self.tokens(), &["ONLY"]).is_some()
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
        } else if let Some(rest) = after(tokens, &["ALTER", "INDEX"]) {
            from_keyword(rest, &["RENAME"])?;
            MigrationStep::FreeName {
                name: last_name(after_optional(rest, &["IF", "EXISTS"]))?,
                is_dropped: false,
            }
        } else if let Some(rest) = after(tokens, &["UPDATE"]) {
            let table = self.written_name(after_optional(rest, &["ONLY"])).into();
            MigrationStep::Update { table }
        } else if begins_any(tokens, &["COMMENT", "GRANT", "REVOKE"]) {
            MigrationStep::Trivial
        } else {
            self.creation(after_optional(
                after(tokens, &["CREATE"])?,
                &["OR", "REPLACE"],
            ))?
        })
    }

    pub(super) fn text_of(&self, tokens: &Tokens) -> &str {
        spanned(&self.text, tokens)
    }

    /// The dotted name that the tokens begin with.
    pub(super) fn written_name(&self, tokens: &Tokens) -> &str {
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

    /// `created` follows `CREATE`.
    fn creation(&self, created: &Tokens) -> Option<MigrationStep> {
        let created = after_optional(after_optional(created, &["UNLOGGED"]), &["MATERIALIZED"]);
        let (kind, rest) = created.split_first()?;
        let written = after_optional(rest, &["IF", "NOT", "EXISTS"]);
        let name = last_name(written)?;
        Some(match kind.name()?.as_str() {
            "table" | "view" => MigrationStep::CreateTable {
                table: self.written_name(written).into(),
                is_optional: written.len() < rest.len(),
            },
            "extension" => MigrationStep::CreateExtension(name),
            "function" | "type" | "domain" | "collation" | "sequence" => {
                MigrationStep::Define(name)
            }
            "schema" | "trigger" => MigrationStep::Trivial,
            _ => return None,
        })
    }
}

/// The last part of a name as it is written, in the form that the server looks up.
pub fn bare_name(written: &str) -> String {
    last_name(&Statement::of_text(written).tokens()).unwrap_or_default()
}

pub(super) fn last_name(tokens: &Tokens) -> Option<String> {
    dotted_name(tokens).0.pop()
}

/// The parts between the commas that stand outside brackets.
pub(super) fn separated<'t, 'a>(mut tokens: &'t Tokens<'a>) -> Vec<&'t Tokens<'a>> {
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
            "ALTER TABLE t ADD a",
            "ALTER TABLE t RENAME",
            "LOCK",
            "CREATE",
            "DROP INDEX",
        ] {
            assert!(!steps(text).contains(&MigrationStep::CreateIndex), "{text}");
        }
    }
}
