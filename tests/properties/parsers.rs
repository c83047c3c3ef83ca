//! Our own parsers, on any mix of what is special to them.

use std::io::Cursor;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use spgbench::testing::engine::ValueType;
use spgbench::testing::profile::{Stacks, read};
use spgbench::testing::text::{Lines, Text};
use spgbench::testing::workload::{Selection, Statement, data, sql};

use crate::seed::seeded;

const WHOLE_STATEMENTS: &[&str] = &[
    "SELECT 'a;''b', \"c;\"\"\"",
    "SELECT E'\\';', '\\'",
    "DO $x$ BEGIN; $$; $x$",
    "SELECT a$b$, $1 /* ; /* ; */ ; */ + 1 -- ;\n+ 2",
    "CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)",
    "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END",
    "SELECT x::int[1:2], 'é'",
];
const STATEMENT_ENDS: &[&str] = &[";", ";\n-- ;'\n", "; /* ' */ ;"];
const VALUE_FORMS: &[&str] = &["A", "[A,B]", "(A,B)", "(A,B),(C,D)", "A.B.C/D", "::A/B"];

// Each of these is a list of pieces with a `~` between them.
const SQL_PIECES: &str = "'~\"~$~a~E~\\~;~(~)~/*~*/~--~\n~é~:~.~,~ ~\\set a ~COPY FROM stdin~\
    DO ~EXECUTE ~GRANT ~ON ~SET ~ALTER TABLE ~ADD ~s.";
const DATA_PIECES: &str = "x~y~1~2~,~;~|~\t~\"~\n~(~)~\\~.~é~ ~\\N~\n---\n~\n(1 row)\n";
const PROFILE_PIECES: &str = "12.50%~+~ ~[.] ~f~;~\n~\t~7~1.000001:~cycles:~(~)~é~# Children Self Symbol\n~>~|\
     ~a:\n~[3] ~@ E [3 samples]\n~Samples: 4 of events 'a, b'\n~# Overhead Source:Line\n~0x1f";

fn soup(pieces: &'static str) -> impl Strategy<Value = String> {
    let pieces: Vec<&str> = pieces.split('~').collect();
    vec(select(pieces), 0..40).prop_map(|pieces| pieces.concat())
}

fn value_type() -> impl Strategy<Value = ValueType> {
    select(ValueType::ALL.to_vec())
}

fn lines(content: String) -> Lines {
    Lines::new(Cursor::new(content), "f").unwrap()
}

fn ask_everything(statement: &Statement) {
    statement.builds_index();
    statement.reaches_outside_database();
    statement.concerns_roles();
    statement.custom_settings();
    statement.loaded_library();
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn joined_statements_come_apart_again(
        statements in vec(select(WHOLE_STATEMENTS), 0..6),
        end in select(STATEMENT_ENDS),
    ) {
        let split = sql::split(&Text::new("f", statements.join(end))).unwrap();
        let texts: Vec<String> = split.into_iter().map(|statement| statement.text).collect();
        prop_assert_eq!(texts, statements);
    }

    #[test]
    fn any_sql_splits_or_names_a_line(content in soup(SQL_PIECES)) {
        match sql::split(&Text::new("f", content)) {
            Ok(statements) => {
                for statement in &statements {
                    prop_assert!(!statement.text.is_empty());
                    ask_everything(statement);
                }
            }
            Err(error) => prop_assert!(error.to_string().starts_with("f, line ")),
        }
    }

    #[test]
    fn a_value_survives_its_bytes_and_its_text(
        value_type in value_type(),
        parts in vec("-?[0-9]{1,11}|[0-9]{1,2}||1e-7|inf", 4),
        form in select(VALUE_FORMS),
    ) {
        let mut written = form.to_string();
        for (mark, part) in ["A", "B", "C", "D"].iter().zip(&parts) {
            written = written.replace(mark, part);
        }
        if let Ok(value) = value_type.parse(&written) {
            let text = value.to_string();
            let mut bytes = Vec::new();
            let decoded = value_type.decode(value.encode(&mut bytes)).unwrap();
            prop_assert_eq!(&decoded.to_string(), &text);
            prop_assert_eq!(&value_type.parse(&text).unwrap().to_string(), &text);
        }
    }

    #[test]
    fn any_data_file_loads_or_is_refused(
        content in soup(DATA_PIECES),
        value_type in value_type(),
        columns in select(vec!["", "x", "x,y", "2", "12"]),
    ) {
        let selection = Selection {
            columns: columns.split_terminator(',').map(String::from).collect(),
            value_type,
            format: None,
            refuses_nan: true,
        };
        if let Ok(loaded) = data::load(&Text::new("f", content + "\n"), &selection, usize::MAX) {
            prop_assert!(!loaded.rows.is_empty());
            for value in loaded.rows.values().flatten() {
                prop_assert!(value_type.decode(value).is_some());
            }
        }
    }

    #[test]
    fn any_profile_has_finite_shares(content in soup(PROFILE_PIECES)) {
        for profile in read::profiles(lines(content)).unwrap_or_default() {
            prop_assert!(profile.leaves().count() > 0);
            for function in &profile.functions {
                prop_assert!(function.self_percent.is_finite());
            }
        }
    }

    #[test]
    fn folded_stacks_survive_a_file(
        stacks in vec((vec("[a-z<>|;# ]{1,6}[0-9]?", 1..5), 1..1000u32), 1..8),
    ) {
        let mut written = Stacks::default();
        for (names, weight) in stacks {
            written.add_named(names, weight.into());
        }
        let read = read::folded_stacks(lines(written.to_folded())).unwrap();
        prop_assert_eq!(read.sorted(), written.sorted());
    }
}
