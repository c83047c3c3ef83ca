//! Default searches find an index that has lost rows, and a run is refused if it would time the
//! wrong thing.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::common::{Ran, Sandbox, mentions, number, variant};
use crate::postgres::{DEBIAN, NEWEST, bindir};
use crate::running::QUICK;

fn build_in(sandbox: &Sandbox, version: &str, sql: &str, options: &str) -> Option<Ran> {
    let server = bindir(version)?;
    let command = format!("build w.sql --server pg={server} {QUICK} --out run {options}");
    Some(sandbox.write("w.sql", sql).run(&command))
}

fn run_of(version: &str, sql: &str, options: &str) -> Option<Value> {
    let options = format!("{options} --json");
    Some(build_in(&Sandbox::new(), version, sql, &options)?.json())
}

fn conditions(variant: &Value) -> BTreeSet<&str> {
    let untimed = variant["queries"]["untimed"].as_array().unwrap().iter();
    untimed
        .map(|it| it["condition"].as_str().unwrap())
        .collect()
}

#[test]
fn an_operator_class_that_loses_each_values_last_trigram_fails_the_gate() {
    let Some(server) = bindir(DEBIAN) else { return };
    // The server may run as another user.
    let folder = tempfile::tempdir().unwrap();
    std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o755)).unwrap();
    let library = folder.path().join("lossy.so").display().to_string();
    let sandbox = Sandbox::new();
    sandbox
        .write("lossy.c", include_str!("../fixtures/lossy_trgm.c"))
        .sh(&format!(
            "cc -shared -fPIC -I$({server}/pg_config --includedir-server) lossy.c -o {library}"
        ))
        .exits(0);
    let sql = format!(
        "CREATE EXTENSION pg_trgm;
         CREATE FUNCTION all_but_last_trigram(text, internal) RETURNS internal
             IMMUTABLE STRICT LANGUAGE c AS '{library}';
         CREATE OPERATOR CLASS lossy_ops FOR TYPE text USING gin AS
             OPERATOR 1 % (text, text), OPERATOR 3 ~~ (text, text), FUNCTION 1 btint4cmp(int4, int4),
             FUNCTION 2 all_but_last_trigram(text, internal),
             FUNCTION 3 gin_extract_query_trgm(text, internal, int2, internal, internal, internal, internal),
             FUNCTION 4 gin_trgm_consistent(internal, int2, text, int4, internal, internal, internal, internal),
             STORAGE int4;
         CREATE TABLE t AS SELECT md5(i::text) || ' Confidential' AS k FROM generate_series(1, 500) i"
    );
    let indexes = "--index 'sound=CREATE INDEX ON t USING gin (k gin_trgm_ops)' \
                   --index 'lossy=CREATE INDEX ON t USING gin (k lossy_ops)'";
    let ran = build_in(&sandbox, DEBIAN, &sql, &format!("{indexes} --full"));
    let ran = ran.unwrap().exits(0);
    let said = ran.out.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(said.contains("its index gives wrong answers"), "{said}");
    assert!(said.contains("no structural check of the index of sound or lossy"));

    let run = sandbox.json("run/run.json");
    let wrong = variant(&run, "lossy")["queries"]["wrong"]
        .as_array()
        .unwrap();
    // The timed searches by similarity all find their rows.
    assert!(!wrong.is_empty());
    assert!(
        wrong
            .iter()
            .all(|it| it == "SELECT k FROM public.t WHERE k ~~ $1")
    );
    let sound = &variant(&run, "sound")["queries"];
    assert_eq!(sound["wrong"], json!([]));
    let untimed = sound["untimed"].as_array().unwrap().iter();
    let agreed = 20.0 + untimed.map(|it| number(&it["agreed"])).sum::<f64>();
    assert!(said.contains(&format!("{agreed} searches agreed with a scan for sound.")));
    sandbox.run("gate run").exits(3).says("k ~~ $1");
    // Every value begins with 32 hexadecimal digits.
    sandbox.sh("grep -rE '[0-9a-f]{32} Conf' run").exits(1);
}

#[test]
fn every_operator_of_every_key_is_searched_with() {
    let columns = "i, md5(i::text) || '%_\\(' AS s, int4range(i, i + 5) r, point(i % 40, i / 40) p, \
        box(point(i, i), point(i + 3, i + 2)) b, ARRAY[i, i % 7] a, '10.0.0.0'::inet + i AS n, \
        jsonb_build_object('a', i, 'b' || i % 9, jsonb_build_array(1, 'x' || i)) j, \
        to_tsvector('simple', 'it''s w' || i) d, hstore('k' || i % 9, i::text) h, \
        ('top.n' || i)::ltree l, cube(ARRAY[i % 31, i % 17]) c";
    let table = format!(
        "CREATE EXTENSION pg_trgm; CREATE EXTENSION hstore; CREATE EXTENSION ltree;
         CREATE EXTENSION cube; CREATE TABLE t AS SELECT {columns} FROM generate_series(1, 300) i;
         INSERT INTO t DEFAULT VALUES"
    );
    for (index, expected) in [
        ("(i, r) INCLUDE (s)", "i: < <= = >= >; r: < <= = >= >"),
        (
            "USING gin (s gin_trgm_ops, j, a, d, h)",
            "s: % %> %>> = ~ ~* ~~ ~~*; j: ? ?& ?| @> @? @@; a: && <@ = @>; d: @@ @@@; h: ? ?& ?| @>",
        ),
        (
            "USING gist (r, p, b, l, c)",
            "r: && &< &> -|- << <@ = >> @>; p: <-> << <<| <@ >> |>> ~=; b: && <-> <@ @> ~=; \
             l: <@ ? @ @> ~; c: && <-> ~>",
        ),
        ("USING spgist (s)", "s: < = ^@ ~<~"),
        ("USING spgist (n)", "n: && << <<= <> >>= ="),
        ("USING brin (i, r) WHERE i > 9", "i: < = >; r: && @>"),
    ] {
        let sql = format!("{table}; CREATE INDEX ON t {index}");
        let Some(run) = run_of(NEWEST, &sql, "") else {
            return;
        };
        let built = variant(&run, "pg");
        assert_eq!(built["queries"]["wrong"], json!([]), "{index}");
        assert!(
            !mentions(&run["notes"], "no default search"),
            "{}",
            run["notes"]
        );
        let checked = conditions(built);
        for (key, operators) in expected.split("; ").filter_map(|it| it.split_once(": ")) {
            for operator in operators.split(' ') {
                let condition = format!("{key} {operator} $1");
                assert!(checked.contains(&*condition), "{condition}: {checked:?}");
            }
        }
    }
}

/// `f(k)` is `k`, but it is `spoilt` while an index is built.
fn spoilt_during_build(value: &str, spoilt: &str, rows: u32) -> String {
    format!(
        "CREATE TABLE t AS SELECT i, {value} AS k FROM generate_series(1, {rows}) i;
         CREATE FUNCTION f(k anyelement) RETURNS anyelement IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
           IF current_query() ~ '^CREATE' THEN RETURN {spoilt}; END IF; RETURN k; END $$"
    )
}

#[test]
fn a_loss_that_the_timed_searches_miss_is_found() {
    for (value, spoilt, rows, index, search) in [
        (
            "int4range(i, i + 9)",
            "int4range(lower(k), upper(k) - 1)",
            300,
            "gist (f(k))",
            "f(k) @> $1",
        ),
        (
            "to_tsvector('simple', 'a' || i || ' z')",
            "'z'::tsvector",
            300,
            "gin (f(k))",
            "f(k) @@ $1",
        ),
        ("i", "nullif(k, 25000)", 25_000, "hash (f(k))", "f(k) = $1"),
        (
            "ARRAY[i, -i]",
            "k[1:1]",
            300,
            "gin ((ARRAY[i]), f(k))",
            "WHERE f(k) && $1",
        ),
    ] {
        let table = spoilt_during_build(value, spoilt, rows);
        let Some(run) = run_of(
            DEBIAN,
            &format!("{table}; CREATE INDEX ON t USING {index}"),
            "",
        ) else {
            return;
        };
        let wrong = &variant(&run, "pg")["queries"]["wrong"];
        assert!(mentions(wrong, search), "{index}: {wrong}");
    }
}

#[test]
fn a_wrong_or_failing_search_shows_no_value() {
    let value = "'secret' || i";
    let failing = "CREATE TABLE t AS SELECT 'secret' || i AS k FROM generate_series(1, 99) i;
        CREATE FUNCTION picky(text) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
          IF current_query() !~ '^CREATE' THEN RAISE 'cannot hash %', $1; END IF; RETURN 1; END $$;
        CREATE OPERATOR CLASS picky_ops FOR TYPE text USING hash AS OPERATOR 1 =, FUNCTION 1 picky(text);
        CREATE INDEX ON t USING hash (k picky_ops)";
    let wrong =
        spoilt_during_build(value, "'x'::text", 99) + "; CREATE INDEX ON t USING hash (f(k))";
    for (sql, words) in [(failing, "SQLSTATE P0001"), (&wrong, "f(k) = $1")] {
        let sandbox = Sandbox::new();
        let Some(ran) = build_in(&sandbox, NEWEST, sql, "--full") else {
            return;
        };
        sandbox.write("run/printed", ran.out + &ran.err);
        let run = sandbox.json("run/run.json");
        assert!(mentions(&variant(&run, "pg")["queries"]["wrong"], words));
        sandbox.sh("grep -r 'secret[0-9]' run").exits(1);
    }
}

#[test]
fn indexes_that_steadily_differ_are_searched_harder() {
    let Some(server) = bindir(DEBIAN) else { return };
    // The setting gives one row a wrong key.
    let sql = "CREATE TABLE t AS SELECT generate_series(1, 150) k; ANALYZE t;
        CREATE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
          RETURN $1 + ($1 = 70 AND current_setting('work_mem') = '9MB' AND current_query() ~ '^CREATE')::int * 9999;
        END $$; CREATE INDEX ON t USING hash (f(k))";
    let settings = "--set same:work_mem=8MB --set other:work_mem=9MB";
    let command = format!("build w.sql --server {server} {settings} --runs 2 --no-profile --json");
    let run = Sandbox::new().write("w.sql", sql).run(&command).json();
    let [same, other] = ["same", "other"].map(|name| &variant(&run, name)["queries"]);
    // The usual check makes 62 searches at most.
    assert!(number(&same["untimed"][0]["agreed"]) > 62.0, "{same}");
    assert_eq!(same["wrong"], json!([]));
    assert!(mentions(&other["wrong"], "f(k) = $1"), "{other}");
}

#[test]
fn an_index_on_no_rows_is_refused() {
    for (sql, cause) in [
        (
            "CREATE TABLE t (k int);\nCREATE INDEX i ON t (k);\nINSERT INTO t VALUES (1)",
            "w.sql, line 2: the index public.i has no rows to time, because public.t is empty",
        ),
        (
            "CREATE TABLE t AS SELECT 1 k; CREATE INDEX i ON t (k) WHERE k < 0",
            "no row of public.t meets its WHERE clause",
        ),
        (
            "CREATE TABLE t (k int); CREATE TABLE c () INHERITS (t); INSERT INTO c VALUES (1);
             CREATE INDEX i ON t (k)",
            "public.t is empty",
        ),
    ] {
        let sandbox = Sandbox::new();
        if let Some(ran) = build_in(&sandbox, NEWEST, sql, "") {
            ran.exits(2).says(cause);
            assert!(!sandbox.path("run/run.json").exists());
        }
    }
}
