//! Seeded properties of our own parsers, and the SQL splitter's cases.

use std::io::Cursor;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use spgbench::engine::opclass;
use spgbench::engine::spgist::check::check;
use spgbench::engine::toggle::Toggles;
use spgbench::engine::value::ValueType;
use spgbench::profile::{Stacks, read};
use spgbench::text::{Lines, Text};
use spgbench::workload::data::{self, Selection};
use spgbench::workload::{Overrides, builtin, sql};

use crate::common::{build_index, seeded};

fn text(content: &str) -> Text {
    Text {
        name: "f".into(),
        content: content.into(),
        guessed_encoding: false,
    }
}

fn split(content: &str) -> Result<Vec<String>, String> {
    let statements = sql::split(&text(content)).map_err(|error| error.to_string())?;
    Ok(statements
        .into_iter()
        .map(|statement| statement.text + &statement.copy_data.unwrap_or_default())
        .collect())
}

/// Any mix of the pieces.
fn soup(pieces: &[&'static str]) -> impl Strategy<Value = String> + use<> {
    vec(select(pieces.to_vec()), 0..40).prop_map(|pieces| pieces.concat())
}

const WHOLE_STATEMENTS: [&str; 7] = [
    "SELECT 'a;''b', \"c;\"\"\"",
    "SELECT E'\\';', '\\'",
    "DO $x$ BEGIN; $$; $x$",
    "SELECT a$b$, $1 /* ; /* ; */ ; */ + 1 -- ;\n+ 2",
    "CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)",
    "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END",
    "SELECT x::int[1:2], 'é'",
];

#[test]
fn sql_is_split_where_psql_splits_it() {
    assert_eq!(
        split(
            "\\timing on\nCOPY t FROM stdin; \n1;'\n\\.\nSELECT 1 \\g\n\\set n 5\nSELECT :n, :'n'"
        )
        .unwrap(),
        ["COPY t FROM stdin1;'\n", "SELECT 1", "SELECT 5, '5'"]
    );
    assert_eq!(
        split("SELECT 1;\nSELECT 'a").unwrap_err(),
        "f, line 2: a quote is never closed"
    );
    assert!(
        split("\\connect other")
            .unwrap_err()
            .contains("\\connect is not supported")
    );
    assert!(
        split(&"(".repeat(2000))
            .unwrap_err()
            .contains("limit of 1000")
    );
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn joined_statements_come_apart_again(statements in vec(select(WHOLE_STATEMENTS.to_vec()), 0..6), filler in select(vec![";", ";\n-- ;'\n", "; /* ' */ ;"])) {
        prop_assert_eq!(split(&statements.join(filler)).unwrap(), statements);
    }

    #[test]
    fn any_sql_splits_or_names_a_line(content in soup(&["'", "\"", "$", "a", "E", "\\", ";", "(", ")", "/*", "*/", "--", "\n", "é", ":", "\\set a ", "COPY FROM stdin", " "])) {
        match split(&content) {
            Ok(statements) => prop_assert!(statements.iter().all(|statement| !statement.is_empty())),
            Err(error) => prop_assert!(error.starts_with("f, line ")),
        }
    }

    #[test]
    fn a_value_survives_its_bytes_and_its_text(value_type in select(ValueType::ALL.to_vec()), parts in vec("-?[0-9]{1,11}|[0-9]{1,2}||1e-7|inf", 4), form in select(vec!["A", "[A,B]", "(A,B)", "(A,B),(C,D)", "A.B.C/D", "::A/B"])) {
        let written = ["A", "B", "C", "D"].iter().zip(&parts).fold(form.to_string(), |form, (mark, part)| form.replace(mark, part));
        if let Ok(value) = value_type.parse(&written) {
            prop_assert_eq!(value_type.decode(value.encode(&mut Vec::new())).map(|value| value.to_string()), Some(value.to_string()));
            prop_assert_eq!(value_type.parse(&value.to_string()).map(|value| value.to_string()), Ok(value.to_string()));
        }
    }

    #[test]
    fn any_data_file_loads_or_is_refused(content in soup(&["x", "y", "1", ",", ";", "\t", "\"", "\n", "(", ")", "\\", ".", "é", " ", "\\N"]), value_type in select(ValueType::ALL.to_vec()), columns in select(vec!["", "x", "x,y", "2"])) {
        let request = Selection { columns: columns.split_terminator(',').map(String::from).collect(), value_type, format: None, refuses_nan: true };
        if let Ok(loaded) = data::load(&text(&(content + "\n")), &request, usize::MAX) {
            prop_assert!(!loaded.rows.is_empty() && loaded.rows.values().flatten().all(|value| value_type.decode(value).is_some()));
        }
    }

    #[test]
    fn any_profile_has_finite_shares(content in soup(&["12.50%", "+", " ", "[.] ", "f", ";", "\n", "\t", "7", "1.000001:", "cycles:", "(", ")", "é", "# Children Self Symbol\n", ">", "|"])) {
        for profile in Lines::new(Cursor::new(content), "f").and_then(read::profiles).unwrap_or_default() {
            prop_assert!(profile.leaves().count() > 0 && profile.functions.iter().all(|function| function.self_percent.is_finite()));
        }
    }

    #[test]
    fn folded_stacks_survive_a_file(stacks in vec((vec("[a-z<>|;# ]{1,6}[0-9]?", 1..5), 1..1000u32), 1..8)) {
        let mut written = Stacks::default();
        stacks.into_iter().for_each(|(names, weight)| written.add_named(names, weight.into()));
        let read = read::folded_stacks(Lines::new(Cursor::new(written.to_folded()), "f").unwrap()).unwrap();
        prop_assert_eq!(read.sorted(), written.sorted());
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_damaged_index_is_sound_or_has_a_named_block(which in 0..6usize, flips in vec((any::<Index>(), prop_oneof![0..80usize, 8000..8192usize], 0..8u8), 1..4)) {
        let table = builtin::all().unwrap()[which].table(Overrides { rows: Some(700), ..Overrides::default() }).unwrap();
        let mut pages = build_index(opclass::ALL[which], &table.rows, Toggles::default());
        for (page, byte, bit) in flips {
            bytemuck::bytes_of_mut(page.get_mut(&mut pages))[byte] ^= 1u8 << bit;
        }
        let found = check(&pages, Some(opclass::ALL[which]));
        prop_assert!(found.problems.first().map_or(found.shape.leaf_tuples == 700, |problem| problem.starts_with("block ")));
    }
}
