//! `--data`: files as people save them.

use spgbench::testing::engine::ValueType::{self, Inet, Int4, Int4Range, Int8Range, Point, Text};
use spgbench::testing::text::Lines;
use spgbench::testing::workload::{Selection, load};

use crate::common::Sandbox;

/// The rows in their text form with `|` between them, or the error.
fn read(name: &str, content: &str, columns: &str, value_type: ValueType) -> String {
    let text = Lines::new(std::io::Cursor::new(content.to_string()), name)
        .unwrap()
        .into_text(1 << 20)
        .unwrap();
    let columns = columns.split_terminator(',').map(String::from).collect();
    match load(
        &text,
        &Selection {
            columns,
            value_type,
            format: None,
            refuses_nan: true,
        },
        usize::MAX,
    ) {
        Ok(loaded) => loaded
            .rows
            .values()
            .map(|value| {
                value.map_or("null".into(), |value| {
                    value_type.decode(value).unwrap().to_string()
                })
            })
            .collect::<Vec<_>>()
            .join("|"),
        Err(error) => error.to_string(),
    }
}

#[test]
fn points_read_the_same_however_they_were_saved() {
    for (content, columns) in [
        ("id,x,y\n1,1.5,-2\n2,,\n3,1234.25,4\n", "x,y"),
        (
            "\u{FEFF}ID;X;Y\r\n1;1,5;-2\r\n2;;\r\n3;1.234,25;4\r\n",
            "x,y",
        ),
        (
            "Export of x, 2026\n\nid\ty \t x\n1\t-2\t1.5\n\n\t\t\n2\t\\N\t\\N\n3\t4\t1234.25",
            "x,y",
        ),
        (
            "sep=,\n\"id\",\"x\",\"y\"\n1,\"1,5\",-2\n2,,\n3,\"1234,25\",4,\n",
            "X,Y",
        ),
        ("id,at\n1,\"(1.5,-2)\"\n2,\n3,(1234.25,4)\n", "at"),
        ("1\t(1.5,-2)\n2\t\\N\n3\t(1234.25,4)\n\\.\n", "2"),
        (
            "\n\u{FEFF}\n1\t(1.5,-2)\n\u{FEFF}2\t\\N\n3\t(1234.25,4)\n",
            "2",
        ),
        (
            "COPY public.t (id, at) FROM stdin;\n\
             1\t(1.5,-2)\n2\t\\N\n3\t(1234.25,4)\n\\.\nCOMMIT;\n",
            "at",
        ),
        (
            " id |  at\n----+-----\n  1 | (1.5,-2)\n  2 | \n  3 | (1234.25,4)\n(3 rows)\n",
            "at",
        ),
        (
            "id,x,y\n1,1.5,-2\n2,,\n3,1234.25,4\nTotal,1235.75,2\n",
            "x,y",
        ),
        ("place\n(1.5,-2)\n\\N\n 1234.25, 4 \n", ""),
    ] {
        assert_eq!(
            read("p.csv", content, columns, Point),
            "(1.5,-2.0)|null|(1234.25,4.0)",
            "{content}"
        );
    }
}

#[test]
fn text_keeps_its_spaces_commas_and_backslashes() {
    assert_eq!(
        read("w.txt", " a,b\nC:\\data\n\n\"q\"\n\\N\n", "", Text),
        " a,b|C:\\data|\"q\"|null"
    );
    assert_eq!(
        read("w.txt", "a\\tb\nc\\\\d\n\\N\n", "", Text),
        "a\tb|c\\d|null"
    );
    assert_eq!(
        read(
            "w.csv",
            "Word\n\"a\nb\"\n\"say \"\"x\"\"\"\n\"\"\n",
            "word",
            Text
        ),
        "a\nb|say \"x\"|null"
    );
}

#[test]
fn values_are_read_as_postgresql_reads_them() {
    assert_eq!(
        read("r", "(1,5]\nEMPTY\n[3,3)\n(,7)\n[\"2\",)\n", "", Int4Range),
        "[2,6)|empty|empty|(,7)|[2,)"
    );
    assert_eq!(
        read("r", "lo;hi\n1,0;5000000000\n;4.0\n", "lo,hi", Int8Range),
        "[1,5000000000)|(,4)"
    );
    assert_eq!(
        read("n", "10.1/16\n010.0.0.1\nfe80::1/64\n", "", Inet),
        "10.1.0.0/16|10.0.0.1/32|fe80::1/64"
    );
    assert_eq!(
        read("b", "((3,1),(0,2))\n0,1,3,2\n", "", ValueType::Box),
        "(3.0,2.0),(0.0,1.0)|(3.0,2.0),(0.0,1.0)"
    );
}

#[test]
fn a_fault_names_its_line_and_column() {
    for (content, columns, value_type, message) in [
        (
            "low,high\n1,2\n\n3,12x\n",
            "low,high",
            Int4Range,
            "f.csv, line 4, column \"high\": \"12x\" is not an integer",
        ),
        (
            "low,high\n9,2\n",
            "low,high",
            Int4Range,
            "line 2, column \"low\": the lower bound 9 is above",
        ),
        (
            "[1,2147483647]\n",
            "",
            Int4Range,
            "line 1, column 1: the bound 2147483647 takes the range out of int4",
        ),
        (
            "1\n2147483648\n",
            "",
            Int4,
            "line 2, column 1: \"2147483648\" is out of range for int4",
        ),
        (
            "x,y\n1e999,1\n",
            "x,y",
            Point,
            "out of range for double precision",
        ),
        (
            "x,y\n1,2\nNaN,1\n",
            "x,y",
            Point,
            "line 3, column \"x\": a quad tree cannot hold NaN",
        ),
        (
            "x\ty\n1,234\t2.5\n",
            "x,y",
            Point,
            "line 2, column \"x\": in \"1,234\" the mark may be",
        ),
        (
            "x,y\n1,5,2,5\n",
            "x,y",
            Point,
            "line 2: the row has 4 cells",
        ),
        (
            "id,w\n1,\"open\n2,b\n",
            "w",
            Text,
            "line 2: a quote is never closed",
        ),
        ("id,word\n1,a\n", "", Text, "has 2 columns (id, word)"),
        ("id,word\n1,a\n", "wrd", Text, "did you mean \"word\"?"),
        ("a,A\n1,2\n", "a,A,a", Int4, "int4 takes 1"),
        ("x,y\n", "x,y", Point, "holds no rows"),
    ] {
        let found = read("f.csv", content, columns, value_type);
        assert!(found.contains(message), "{found}");
    }
}

#[test]
fn standard_input_is_read_and_blank_lines_are_counted() {
    let piped = "printf '[1,5)\\n\\n\\n[2,9)\\n' | \
                 spgbench build --data - --type int4range --opt none --runs 1 --no-profile";
    Sandbox::new()
        .sh(piped)
        .exits(0)
        .says("2 rows")
        .says("skipped 2 blank lines");
}

#[test]
fn rows_that_trip_postgresql_give_a_warning_or_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "nets",
        (1..=291)
            .map(|i| format!("10.0.{}.{}\n", i / 256, i % 256))
            .collect::<String>()
            + "::1\n",
    );
    sandbox
        .run("build --data nets --type inet --opt none --runs 1 --no-profile --full")
        .exits(0)
        .says("a known fault of PostgreSQL");
    sandbox.write("points", "(inf,0)\n(-inf,0)\n".repeat(200));
    sandbox
        .run("build --data points --type point")
        .exits(2)
        .says("getQuadrant: impossible case");
}

#[test]
fn psqls_table_of_one_column_gives_only_its_rows() {
    for content in [
        " word \n------\n a,b\n \n \"q\"\n(3 rows)\n\n",
        "db=> SELECT word FROM t;\n word\n------\n a,b\n\n \"q\"\n(3 rows)\n\nTime: 1.2 ms\n",
        "word\na,b\n\n\"q\"\n(3 rows)\n",
    ] {
        for column in ["", "word", "1"] {
            let found = read("w.txt", content, column, Text);
            assert_eq!(found, "a,b|null|\"q\"", "{content}");
        }
    }
    assert_eq!(read("w", " w \n---\n a\n b\n", "", Text), "a|b");
    assert_eq!(read("n", "n\n1\n2\n(2 rows)\n", "", Int4), "1|2");
}

#[test]
fn a_column_of_psqls_table_is_found_by_number() {
    let table = " id | word \n----+------\n  1 | a\n    | \n(2 rows)\n";
    assert_eq!(read("w", table, "2", Text), "a|null");
}

#[test]
fn text_that_looks_like_psqls_lines_is_kept() {
    assert_eq!(read("w", "a\n---\nb\n", "", Text), "a|---|b");
    assert_eq!(read("w", "a\n(7 rows)\n", "", Text), "a|(7 rows)");
    assert_eq!(read("w.csv", "w\na\n---\nb\n", "w", Text), "a|---|b");
}

#[test]
fn psqls_other_styles_are_refused() {
    for content in [
        "+---+\n| w |\n+---+\n| a |\n+---+\n(1 row)\n",
        " w \n───\n a\n(1 row)\n",
        "-[ RECORD 1 ]\nw | a\n",
    ] {
        assert!(read("w", content, "", Text).contains("export it with psql's \\copy"));
    }
}

#[test]
fn a_number_is_a_name_where_it_is_no_position() {
    let years = "id,2023,2024\n1,10,20\n2,11,21\n";
    assert_eq!(read("y.csv", years, "2024", Int4), "20|21");
    assert_eq!(read("y.csv", years, "3", Int4), "20|21");
    assert_eq!(read("y", years, "2023,2024", Int4Range), "[10,20)|[11,21)");
    assert_eq!(read("y.csv", "2,1\n3,4\n", "2", Int4), "1|4");
    assert!(read("y.csv", years, "21", Int4).contains("there is no column 21"));
}

#[test]
fn a_null_on_the_first_line_is_no_title() {
    assert_eq!(read("n", "NULL\n1\n", "", Int4), "null|1");
}

#[test]
fn spaces_are_layout_where_the_header_has_them_too() {
    assert_eq!(read("w.csv", "id, w\n1, a\n2, \"b\"\n", "w", Text), "a|b");
    assert_eq!(read("w.csv", "id,w\n1, a\n", "w", Text), " a");
}
