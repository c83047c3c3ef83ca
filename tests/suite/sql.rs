//! `.sql` workloads: how they are split, and what is seen in their statements.

use std::process::Command;

use spgbench::testing::text::Text;
use spgbench::testing::workload::{Script, Statement, sql};

use crate::common::{Ran, Sandbox};
use crate::postgres::{DEBIAN, NEWEST, Server, bindir};

fn split(content: &str) -> Result<Vec<Statement>, String> {
    sql::split(&Text::new("f", content)).map_err(|error| error.to_string())
}

#[track_caller]
fn statement(text: &str) -> Statement {
    let [statement] = split(text).unwrap().try_into().unwrap();
    statement
}

#[track_caller]
fn assert_sorts(question: fn(&Statement) -> bool, yes: &[&str], no: &[&str]) {
    for text in yes.iter().chain(no) {
        assert_eq!(question(&statement(text)), yes.contains(text), "{text}");
    }
}

fn open(content: impl AsRef<[u8]>) -> Result<Script, String> {
    let sandbox = Sandbox::new();
    sandbox.write("w.sql", content);
    Script::open(&sandbox.path("w.sql"), &Default::default()).map_err(|error| error.to_string())
}

/// What one of PostgreSQL's client programs prints.
fn client(version: &str, program: &str, url: &str, arguments: &[&str]) -> String {
    let output = Command::new(format!("{}/{program}", bindir(version).unwrap()))
        .args(["--dbname", url])
        .args(arguments)
        .env("PGCLIENTENCODING", "UTF8")
        .output();
    Ran::from(output.unwrap()).exits(0).out
}

fn psql_file(url: &str, content: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("f.sql", content);
    let file = format!("--file={}", sandbox.path("f.sql").display());
    client(NEWEST, "psql", url, &["-XqAt", "-vON_ERROR_STOP=1", &file])
}

/// Sends each statement as it stands: psql does not look into what `--command` gives it.
fn run_one_by_one(url: &str, statements: &[Statement]) -> String {
    let sandbox = Sandbox::new();
    let mut arguments = vec!["-XqAt".to_string(), "-vON_ERROR_STOP=1".to_string()];
    for (number, statement) in statements.iter().enumerate() {
        let mut text = statement.text.clone();
        if let Some(rows) = &statement.copy_data {
            let name = format!("rows{number}");
            sandbox.write(&name, rows);
            let file = sql::literal(&sandbox.path(&name).to_string_lossy());
            text = text.replace("stdin", &file);
        }
        arguments.push(format!("--command={text}"));
    }
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    client(NEWEST, "psql", url, &arguments)
}

const PSQL_FEATURES: &str = r#"
CREATE TEMP TABLE t (v text);
\timing off \\ SELECT 'after a command';
\set a 1 \set b 2 \\ SELECT :a + :b;
COPY t FROM stdin; SELECT count(*) FROM t; COPY t FROM stdin; -- two
x;'
\.
:a
\.
SELECT v FROM t ORDER BY v \g
\set name 'Odd "name'
SELECT row_to_json(s) FROM (SELECT 1 AS :"name") s;
\set copy :a
\set joined x :a'y z':b "q r" :'a' :absent
\set escaped 'it''s\ta\\b\101\x42\''
SELECT :'copy', :'joined', :'escaped', ':a', $$:a$$, 1::text;
\set pair 'SELECT :a; SELECT :b;'
:pair
\set v 1
\unset v
SELECT (ARRAY[5, 6, 7])[2:v], (ARRAY[5, 6, 7])[1\:b] FROM (SELECT 3 v, 1 b) s;
\set empty
SELECT length(:'empty') \; SELECT 'sent together';
SELECT 'a' \set c 3 \\ || :c;
SET escape_string_warning = off;
SET standard_conforming_strings = off;
SELECT 'a\';b';
\q
SELECT 'never';
"#;

#[test]
fn a_file_does_what_it_does_in_psql() {
    let Some(server) = Server::start(NEWEST) else {
        return;
    };
    let expected = psql_file(&server.url(), PSQL_FEATURES);
    assert_eq!(expected.lines().count(), 14, "{expected}");
    let statements = split(PSQL_FEATURES).unwrap();
    assert_eq!(run_one_by_one(&server.url(), &statements), expected);
}

const DUMPED: &str = r"
CREATE TABLE t (id int PRIMARY KEY, v text);
INSERT INTO t VALUES (1, 'café;'), (2, E'\\.'), (3, NULL), (4, E'a\nDROP ROLE x');
COMMENT ON TABLE t IS 'it''s; é';
CREATE FUNCTION f() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN 1; END $$;
CREATE FUNCTION g() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END;
GRANT SELECT ON t TO PUBLIC;
";

#[test]
fn a_plain_dump_restores_the_same_database() {
    for version in [DEBIAN, NEWEST] {
        let (Some(server), Some(_)) = (Server::start(version), bindir(NEWEST)) else {
            return;
        };
        let url = server.url();
        let dump = || {
            let whole = client(version, "pg_dump", &url, &[]);
            let lines = whole.lines().filter(|line| !line.contains("restrict "));
            lines.collect::<Vec<_>>().join("\n")
        };
        psql_file(&url, DUMPED);
        let original = dump();
        let sandbox = Sandbox::new();
        let path = sandbox.path("dump.sql");
        let file = format!("--file={}", path.display());
        client(version, "pg_dump", &url, &["--encoding=LATIN1", &file]);
        psql_file(&url, "DROP TABLE t; DROP FUNCTION f, g;");

        let script = Script::open(&path, &Default::default()).unwrap();
        let statements = script.statements;
        for statement in &statements {
            assert_eq!(statement.reaches_outside_database(), None);
        }
        run_one_by_one(&url, &statements);
        assert_eq!(dump(), original);
    }
}

#[test]
fn what_cannot_be_split_names_its_line() {
    let doubling = "\\set a xx\n".to_string() + &"\\set a :a:a\n".repeat(40);
    for (content, message) in [
        ("SELECT 1;\nSELECT 'a", "f, line 2: a quote is never closed"),
        ("COPY t FROM stdin;\n1\n\\.\n/*", "line 4: a comment is"),
        ("COPY t FROM stdin; SELECT 'a\n1'", "line 1: a quote or"),
        ("\\connect other", "\\connect is not supported"),
        ("\\set a `date`", "backquotes are not run"),
        (&"(".repeat(2000), "limit of 1000"),
        (&doubling, "variables give more than the limit"),
    ] {
        let error = split(content).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_constraint_with_a_new_index_is_a_build() {
    assert_sorts(
        Statement::builds_index,
        &[
            "ALTER TABLE ONLY public.t\n ADD CONSTRAINT t_pkey PRIMARY KEY (a, b)",
            "alter table if exists \"T\" add unique (a) using index tablespace s, add unique (b)",
            "ALTER TABLE t ADD UNIQUE NULLS NOT DISTINCT (a)",
            "ALTER TABLE t ADD CONSTRAINT c EXCLUDE USING gist (a WITH =, b WITH &&)",
        ],
        &[
            "ALTER TABLE t ADD CONSTRAINT c PRIMARY KEY USING INDEX i",
            "ALTER TABLE t ADD UNIQUE USING INDEX i",
            "ALTER TABLE t ADD COLUMN a int UNIQUE",
            "ALTER TABLE t ADD exclude int",
            "ALTER TABLE t ADD UNIQUE (a), DROP COLUMN b",
            "ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES u",
        ],
    );
}

#[test]
fn what_reaches_outside_the_database_is_named() {
    for (text, words) in [
        ("create /* a */ role r", "CREATE ROLE"),
        ("CREATE USER mapping", "CREATE USER"),
        ("ALTER SYSTEM SET fsync = off", "ALTER SYSTEM"),
        ("REASSIGN OWNED BY a TO b", "REASSIGN OWNED"),
        ("DROP SUBSCRIPTION s", "DROP SUBSCRIPTION"),
        ("GRANT app TO reader", "GRANT role TO"),
        ("REVOKE ADMIN OPTION FOR a FROM b", "REVOKE role FROM"),
        ("REVOKE CONNECT ON DATABASE d FROM r", "REVOKE ON DATABASE"),
        ("GRANT SET ON PARAMETER p TO r", "GRANT ON PARAMETER"),
        ("COMMENT ON TABLESPACE s IS 'x'", "COMMENT ON TABLESPACE"),
        ("SECURITY LABEL FOR p ON ROLE r IS 'x'", "LABEL ON ROLE"),
        ("PREPARE TRANSACTION 'x'", "PREPARE TRANSACTION"),
        ("COPY (SELECT 1 FROM t) TO '/f'", "COPY TO a file"),
        ("COPY t (a) FROM PROGRAM 'ls'", "COPY FROM PROGRAM"),
        ("UPDATE pg_catalog.pg_database SET a = 1", "pg_database"),
        ("WITH d AS (DELETE FROM \"pg_authid\") SELECT", "pg_authid"),
        ("REINDEX (VERBOSE) SYSTEM", "REINDEX SYSTEM"),
        ("REINDEX DATABASE d", "REINDEX DATABASE"),
        ("vacuum full analyze", "VACUUM FULL of every table"),
        ("VACUUM (FULL, VERBOSE)", "VACUUM FULL of every table"),
        (
            "CREATE SERVER s FOREIGN DATA WRAPPER postgres_fdw",
            "SERVER",
        ),
        ("SELECT pg_catalog.lo_export(1, 'f')", "lo_export()"),
        ("INSERT INTO t SELECT * FROM dblink('a', 'b')", "dblink()"),
        (
            "DO $$BEGIN IF a THEN DROP ROLE r; END IF; END$$",
            "DROP ROLE",
        ),
        ("DO 'BEGIN EXECUTE ''CREATE ROLE r''; END'", "CREATE ROLE"),
        (
            "DO $$BEGIN EXECUTE 'GRANT ' || a || ' TO r'; END$$",
            "GRANT",
        ),
        (
            "DO $$BEGIN EXECUTE format('DROP USER %I', a); END$$",
            "USER",
        ),
        (
            "DO $$BEGIN q := E'\\nDROP ROLE r'; EXECUTE q; END$$",
            "ROLE",
        ),
        ("CREATE PROCEDURE p() AS 'DROP ROLE r' LANGUAGE sql", "ROLE"),
        ("CREATE FUNCTION f() RETURN pg_promote()", "pg_promote()"),
    ] {
        let found = statement(text).reaches_outside_database();
        assert!(found.is_some_and(|found| found.contains(words)), "{text}");
    }
}

#[test]
fn what_stays_in_the_database_passes() {
    for text in [
        "CREATE USER MAPPING FOR r SERVER s",
        "CREATE SERVER files FOREIGN DATA WRAPPER file_fdw",
        "VACUUM ANALYZE",
        "VACUUM FULL t",
        "VACUUM (FULL) t (a)",
        "CREATE TABLE t (role text, system int)",
        "ALTER TABLE t DROP role, ALTER system TYPE int",
        "GRANT SELECT (a) ON t TO r",
        "GRANT SELECT ON database TO r",
        "GRANT EXECUTE ON FUNCTION public.dblink(text) TO r",
        "ALTER DEFAULT PRIVILEGES FOR ROLE a GRANT SELECT ON TABLES TO r",
        "COMMENT ON TABLE t IS 'DROP ROLE r'",
        "INSERT INTO t VALUES ('DROP ROLE r; SELECT pg_promote()')",
        "SELECT 1 /* ; DROP ROLE r */ FROM pg_database",
        "COPY t FROM stdin;\nDROP ROLE r\n\\.",
        "COPY t FROM '/f'",
        "COPY t TO STDOUT",
        "CREATE EXTENSION dblink",
        "UPDATE app.pg_database SET a = 1",
        "DO $$BEGIN EXECUTE 'SELECT 1'; INSERT INTO t VALUES ('DROP ROLE r'); END$$",
        "DO $$BEGIN EXECUTE 'GRANT ' || a || ' ON t TO r'; RAISE 'grant it to r'; END$$",
    ] {
        assert_eq!(statement(text).reaches_outside_database(), None, "{text}");
    }
}

#[test]
fn a_dumps_lines_for_roles_are_known() {
    assert_sorts(
        Statement::concerns_roles,
        &[
            "ALTER FUNCTION public.f(a int, b int) OWNER TO \"App\"",
            "REVOKE ALL ON SCHEMA public FROM app",
            "ALTER DEFAULT PRIVILEGES FOR ROLE a GRANT SELECT ON TABLES TO r",
            "SET SESSION AUTHORIZATION 'app'",
            "CREATE POLICY p ON t TO app USING (true)",
        ],
        &[
            "ALTER TABLE t RENAME owner TO holder",
            "ALTER TABLE t ADD a int, OWNER TO app",
            "GRANT app TO reader",
            "CREATE POLICY p ON t USING (a SIMILAR TO 'b')",
        ],
    );
}

#[test]
fn a_dumps_newer_settings_are_known() {
    assert_sorts(
        Statement::is_dump_setting,
        &["SET transaction_timeout = 0", "set row_security to off"],
        &["SET work_mem = '1MB'", "SELECT 'SET row_security = off'"],
    );
}

#[test]
fn dotted_settings_and_libraries_are_found() {
    let names = |text| statement(text).custom_settings();
    assert_eq!(names("SET LOCAL HNSW.ef_search TO 9"), ["hnsw.ef_search"]);
    assert_eq!(names("SET \"app.x\" = 1"), ["app.x"]);
    assert_eq!(
        names("DO $$BEGIN PERFORM set_config('a.b', c, false); EXECUTE 'SET a.c = 1'; END$$"),
        ["a.b", "a.c"]
    );
    assert!(names("SET search_path = a").is_empty());
    assert_eq!(statement("LOAD 'x'").loaded_library().unwrap(), "x");
}

#[test]
fn a_file_is_decoded_as_its_client_encoding_says() {
    for (encoding, bytes, text) in [
        ("LATIN1", &b"\xC3\xA9\x80"[..], "Ã©\u{80}"),
        ("latin-9", b"\xA4", "€"),
        ("WIN1251", b"\xE4\xE0", "да"),
        ("SJIS", b"\x95\x5C", "表"),
        ("UTF8", "é".as_bytes(), "é"),
    ] {
        let start = format!("SET client_encoding = '{encoding}';\nCREATE INDEX \"");
        let script = open([start.as_bytes(), bytes, b"\" ON t (a);"].concat()).unwrap();
        let texts = Vec::from_iter(script.statements.into_iter().map(|it| it.text));
        assert_eq!(texts, [format!("CREATE INDEX \"{text}\" ON t (a)")]);
    }
}

#[test]
fn an_encoding_that_cannot_be_followed_is_refused() {
    for (content, message) in [
        (
            &b"SET client_encoding = 'EUC_TW';\nREINDEX INDEX \xC4\xA1;"[..],
            "line 1: the encoding EUCTW cannot be read",
        ),
        (
            b"SET NAMES 'LATIN1';\nSET NAMES 'LATIN2';\nREINDEX INDEX \xE9;",
            "line 2: the encoding changes",
        ),
        (
            b"SET client_encoding = UTF8;\nREINDEX INDEX \xE9;",
            "line 2: the file's encoding is UTF-8",
        ),
    ] {
        let error = open(content).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}
