//! What the actions of an `ALTER TABLE` mean for a migration's index builds.

use super::migration::{MigrationStep, last_name, separated};
use super::statement::{Statement, adds_indexed_constraint, after_table_name};
use super::token::{Tokens, after, after_optional, begins, begins_any, from_keyword};

const SERIAL_TYPES: [&str; 6] = [
    "SERIAL",
    "BIGSERIAL",
    "SMALLSERIAL",
    "SERIAL2",
    "SERIAL4",
    "SERIAL8",
];
/// The clauses of a column that bear on its values.
const VALUE_CLAUSES: [&str; 3] = ["DEFAULT", "GENERATED", "COLLATE"];
const CONSTRAINT_CLAUSES: [&str; 5] = ["CONSTRAINT", "UNIQUE", "PRIMARY", "REFERENCES", "CHECK"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewColumn {
    /// It begins with `ADD`, and has none of the constraints.
    pub action: String,
    pub name: String,
    /// `IF NOT EXISTS`.
    pub is_optional: bool,
    /// The clause, or nothing.
    pub default: String,
    /// Whether a sequence or a stored expression fills it.
    pub is_computed: bool,
    /// Whether it is NOT NULL, and nothing fills it.
    pub lacks_value: bool,
}

impl Statement {
    /// `rest` follows `ALTER TABLE`.
    pub(super) fn steps_of_alter_table(&self, rest: &Tokens) -> Vec<MigrationStep> {
        let name = after_optional(after_optional(rest, &["IF", "EXISTS"]), &["ONLY"]);
        let table = self.written_name(name);
        let actions = separated(after_table_name(rest));
        let is_exclusive = actions.iter().any(|action| locks_exclusively(action));
        let lock = is_exclusive.then(|| MigrationStep::LockExclusively(table.into()));
        let steps = actions
            .iter()
            .flat_map(|it| self.steps_of_action(table, it));
        // The server drops first, whatever the order of the actions.
        let (mut all, others): (Vec<_>, Vec<_>) = steps
            .partition(|it| matches!(it, MigrationStep::FreeName { .. } | MigrationStep::Other));
        all.extend(lock.into_iter().chain(others));
        all
    }

    pub fn adds_primary_key(&self) -> bool {
        from_keyword(&self.tokens(), &["PRIMARY"]).is_some()
    }

    fn steps_of_action(&self, table: &str, action: &Tokens) -> Vec<MigrationStep> {
        const OTHER_CONSTRAINTS: [&str; 6] =
            ["CONSTRAINT", "CHECK", "FOREIGN", "PRIMARY", "UNIQUE", "NOT"];
        let free = |name: &Tokens, is_dropped| {
            let name = last_name(after_optional(name, &["IF", "EXISTS"]));
            Vec::from_iter(name.map(|name| MigrationStep::FreeName { name, is_dropped }))
        };
        let redefine = |column: Option<String>| {
            let table = table.into();
            column.map(|column| MigrationStep::RedefineColumn { table, column })
        };
        let rewrite = MigrationStep::Rewrite(table.into());
        if adds_indexed_constraint(action) {
            vec![MigrationStep::AddConstraint {
                table: table.into(),
                name: after(action, &["ADD", "CONSTRAINT"]).and_then(last_name),
                action: self.text_of(action).into(),
                unless_exists: None,
            }]
        } else if let Some(name) = after(action, &["DROP", "CONSTRAINT"]) {
            free(name, true)
        } else if let Some(name) = after(action, &["RENAME", "CONSTRAINT"]) {
            free(name, false)
        } else if let Some(name) = after(action, &["RENAME", "TO"]) {
            Vec::from_iter(last_name(name).map(MigrationStep::RenameTable))
        } else if begins(action, &["RENAME"]) {
            Vec::from_iter(redefine(action.last().and_then(|it| it.name())))
        } else if let Some([column, change @ ..]) = column_after(action, "ALTER")
            && begins(after_optional(change, &["SET", "DATA"]), &["TYPE"])
        {
            let step = match column.name() {
                Some(column) if from_keyword(change, &["USING"]).is_none() => {
                    Some(MigrationStep::ChangeType {
                        table: table.into(),
                        column,
                        action: self.text_of(action).into(),
                    })
                }
                converted => redefine(converted),
            };
            Vec::from_iter(step.into_iter().chain([rewrite]))
        } else if let Some([column, ..]) = column_after(action, "DROP") {
            Vec::from_iter(
                redefine(column.name())
                    .into_iter()
                    .chain([MigrationStep::Other]),
            )
        } else if after(action, &["SET"])
            .is_some_and(|it| begins_any(it, &["LOGGED", "UNLOGGED", "ACCESS"]))
        {
            vec![rewrite]
        } else if let Some(column @ [_, _, ..]) = column_after(action, "ADD")
            && !begins_any(column, &OTHER_CONSTRAINTS)
        {
            self.steps_of_new_column(table, action, column)
        } else {
            vec![MigrationStep::Other]
        }
    }

    /// `column` is the end of the action, from the column's name on.
    fn steps_of_new_column(
        &self,
        table: &str,
        action: &Tokens,
        column: &Tokens,
    ) -> Vec<MigrationStep> {
        let clauses = clauses_of(column);
        let has = |words: &[&str]| clauses[1..].iter().any(|it| begins_any(it, words));
        let head = &action[..action.len() - column.len() + clauses[0].len()];
        let kept = clauses[1..]
            .iter()
            .filter(|it| begins_any(it, &VALUE_CLAUSES));
        let kept = [head].into_iter().chain(kept.copied());
        let is_serial = column[1].is_any(&SERIAL_TYPES);
        let unless_exists = from_keyword(head, &["EXISTS"]).and(column[0].name());
        let default = clauses[1..].iter().find(|it| begins(it, &["DEFAULT"]));
        let mut steps = vec![MigrationStep::AddColumn {
            table: table.into(),
            column: NewColumn {
                action: Vec::from_iter(kept.map(|it| self.text_of(it))).join(" "),
                name: column[0].name().unwrap_or_default(),
                is_optional: unless_exists.is_some(),
                default: default.map_or("", |it| self.text_of(it)).into(),
                is_computed: is_serial || from_keyword(column, &["IDENTITY", "STORED"]).is_some(),
                lacks_value: has(&["NOT"]) && !(is_serial || has(&["DEFAULT", "GENERATED"])),
            },
        }];
        for (word, kind) in [("UNIQUE", "UNIQUE"), ("PRIMARY", "PRIMARY KEY")] {
            steps.extend(has(&[word]).then(|| MigrationStep::AddConstraint {
                table: table.into(),
                name: None,
                action: format!("ADD {kind} ({})", column[0].text),
                unless_exists: unless_exists.clone(),
            }));
        }
        steps
    }
}

fn column_after<'t, 'a>(action: &'t Tokens<'a>, verb: &str) -> Option<&'t Tokens<'a>> {
    let column = after_optional(after(action, &[verb])?, &["COLUMN"]);
    let column = after_optional(column, &["IF", "EXISTS"]);
    Some(after_optional(column, &["IF", "NOT", "EXISTS"]))
}

/// The name with the type, and then each clause.
fn clauses_of<'t, 'a>(column: &'t Tokens<'a>) -> Vec<&'t Tokens<'a>> {
    let words = [&VALUE_CLAUSES[..], &CONSTRAINT_CLAUSES, &["NOT"]].concat();
    let (mut clauses, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(rest) = from_keyword(&column[at + 1..], &words) {
        at = column.len() - rest.len();
        // As in ON DELETE SET DEFAULT, GENERATED BY DEFAULT, IS NOT NULL and NOT DEFERRABLE.
        let goes_on = column[at - 1].is_any(&["SET", "BY", "IS"])
            || (rest[0].is("NOT") && !begins(rest, &["NOT", "NULL"]));
        if !goes_on {
            clauses.push(&column[start..at]);
            start = at;
        }
    }
    clauses.push(&column[start..]);
    clauses
}

/// Whether the action takes ACCESS EXCLUSIVE, as all but a few do.
fn locks_exclusively(action: &Tokens) -> bool {
    const WEAKER: [&[&str]; 7] = [
        &["VALIDATE"],
        &["ATTACH"],
        &["CLUSTER"],
        &["SET", "WITHOUT", "CLUSTER"],
        &["SET", "("],
        &["RESET", "("],
        &["SET", "STATISTICS"],
    ];
    let change = column_after(action, "ALTER").and_then(|it| it.get(1..));
    let is_weaker = WEAKER
        .iter()
        .any(|form| begins(change.unwrap_or(action), form));
    !is_weaker && from_keyword(action, &["FOREIGN", "TRIGGER", "CONCURRENTLY"]).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(text: &str) -> Vec<MigrationStep> {
        Statement::of_text(text).migration_steps()
    }

    #[test]
    fn each_action_is_a_step_and_drops_come_first() {
        let table = || String::from("s.\"T\"");
        let constraint = |name: Option<&str>, action: &str| MigrationStep::AddConstraint {
            table: table(),
            name: name.map(String::from),
            action: action.into(),
            unless_exists: None,
        };
        assert_eq!(
            steps(
                "ALTER TABLE ONLY s.\"T\" ADD CONSTRAINT c PRIMARY KEY (a, b), \
                 DROP CONSTRAINT IF EXISTS c, ALTER b TYPE int USING 1, ALTER x DROP DEFAULT"
            ),
            [
                MigrationStep::FreeName {
                    name: "c".into(),
                    is_dropped: true
                },
                MigrationStep::Other,
                MigrationStep::LockExclusively(table()),
                constraint(Some("c"), "ADD CONSTRAINT c PRIMARY KEY (a, b)"),
                MigrationStep::RedefineColumn {
                    table: table(),
                    column: "b".into()
                },
                MigrationStep::Rewrite(table()),
            ]
        );
    }

    #[test]
    fn a_new_column_keeps_what_fills_it_and_loses_its_constraints() {
        let identity = "int GENERATED BY DEFAULT AS IDENTITY";
        for (written, kept, is_computed, lacks_value) in [
            (
                "numeric(9, 2) PRIMARY KEY DEFAULT f(1)",
                "numeric(9, 2) DEFAULT f(1)",
                false,
                false,
            ),
            (
                "int NOT NULL REFERENCES u ON DELETE SET DEFAULT",
                "int",
                false,
                true,
            ),
            ("int REFERENCES u NOT DEFERRABLE", "int", false, false),
            (
                "serial NOT NULL CHECK (a IS NOT NULL)",
                "serial",
                true,
                false,
            ),
            (identity, identity, true, false),
            (
                "int[] DEFAULT ARRAY[1, 2] NOT NULL",
                "int[] DEFAULT ARRAY[1, 2]",
                false,
                false,
            ),
        ] {
            let MigrationStep::AddColumn { column, .. } =
                &steps(&format!("ALTER TABLE t ADD a {written}"))[1]
            else {
                panic!("{written}");
            };
            assert_eq!(column.action, format!("ADD a {kept}"));
            assert_eq!(
                [column.is_computed, column.lacks_value],
                [is_computed, lacks_value],
                "{written}"
            );
        }
    }

    #[test]
    fn some_actions_take_a_weaker_lock() {
        for action in [
            "VALIDATE CONSTRAINT c",
            "ADD CONSTRAINT c FOREIGN KEY (a) REFERENCES u",
            "ALTER COLUMN a SET STATISTICS 10",
            "SET (fillfactor = 70)",
        ] {
            assert_eq!(
                steps(&format!("ALTER TABLE t {action}")),
                [MigrationStep::Other]
            );
        }
    }
}
