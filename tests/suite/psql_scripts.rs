//! Scripts that need more of psql than its splitting, dumps, and scripts that build several indexes.

use serde_json::Value;

use crate::common::{Ran, Sandbox, mentions, named, number, variant};
use crate::postgres::{NEWEST, Server, bindir};
use crate::running::QUICK;

fn build(sandbox: &Sandbox, arguments: &str) -> Option<Ran> {
    let server = bindir(NEWEST)?;
    Some(sandbox.run(&format!("build {arguments} --server pg={server} {QUICK}")))
}

fn run_of(script: &str, options: &str) -> Option<Value> {
    let arguments = format!("w.sql {options} --json");
    build(Sandbox::new().write("w.sql", script), &arguments).map(Ran::json)
}

/// Each index with its rows, and a star if it is measured.
fn builds(run: &Value) -> Vec<String> {
    let all = run["variants"][0]["builds"].as_array().unwrap().iter();
    let line = |it: &Value| {
        let star = if it["is_measured"] == true { "*" } else { "" };
        format!("{} {}{star}", it["index"].as_str().unwrap(), it["rows"])
    };
    all.map(line).collect()
}

const ALL_COMMANDS: &str = r#"
CREATE TABLE t (k text);
\if :{?absent}
  INSERT INTO t VALUES ('no'); \set wrong 1
  \if nonsense
    \i missing.sql
  \endif
\elif :given
  INSERT INTO t VALUES ('elif');
\else
  INSERT INTO t VALUES ('else');
\endif
SELECT 3 AS n, NULL AS given, '' AS empty, :SERVER_VERSION_NUM > 0 AS known \gset
SELECT 'x' AS n; \gset p_
\if :known
  INSERT INTO t VALUES (:n || :'p_n' || :'empty' || :{?given} || :{?wrong});
\endif
SELECT format('INSERT INTO t VALUES (%s)', i), NULL FROM generate_series(1, :n) i \gexec
\copy t FROM 'rows.csv' WITH (FORMAT csv, HEADER)
\copy t (k) from stdin
inline
\.
\copy (SELECT 1) TO 'written.csv'
\i parts/one.sql
INSERT INTO t SELECT 'a'
\if false
  || 'b'
\endif
  || 'c';
DO $$ BEGIN RAISE WARNING 'rows: %', (SELECT string_agg(k, '|') FROM t); END $$;
CREATE INDEX ON t (k);
"#;

#[test]
fn a_script_makes_the_rows_that_it_makes_in_psql() {
    let Some((server, bindir)) = Server::start(NEWEST).zip(bindir(NEWEST)) else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir parts").exits(0);
    sandbox
        .write("w.sql", ALL_COMMANDS)
        .write("rows.csv", "k\r\n\"a,é\"\r\n")
        .write("parts/one.sql", "\\ir two.sql\nINSERT INTO t VALUES (:two)")
        .write("parts/two.sql", "\\set two 2\n\\q\n\\set two 0");
    let run = build(&sandbox, "w.sql -v given=yes --json").unwrap().json();
    assert!(!sandbox.path("written.csv").exists());
    let psql = format!("PGCLIENTENCODING=UTF8 {bindir}/psql -X -v ON_ERROR_STOP=1 -v given=yes");
    let ran = sandbox
        .sh(&format!("{psql} -f w.sql '{}'", server.url()))
        .exits(0);
    let (_, rows) = ran.err.split_once("rows: ").unwrap();
    assert_eq!(rows.trim(), "elif|3xfalsefalse|1|2|3|a,é|inline|2|ac");
    assert!(
        mentions(&variant(&run, "pg")["notices"], rows.trim()),
        "{run}"
    );
}

#[test]
fn a_line_that_fails_is_named_with_the_way_past_it() {
    let table = "CREATE TABLE t AS SELECT generate_series(1, :rows) k;\nCREATE INDEX ON t (k)";
    let sandbox = Sandbox::new();
    sandbox
        .write("w.sql", format!("\\i first.sql\n{table}"))
        .write("first.sql", "\nDROP TABLE t;");
    let Some(ran) = build(&sandbox, "w.sql") else {
        return;
    };
    ran.exits(1)
        .says("first.sql, line 2")
        .says("-v ON_ERROR_STOP=off");
    let going_on =
        |options: &str| build(&sandbox, &format!("w.sql -v ON_ERROR_STOP=off {options}"));
    let run = going_on("--rows 70 --json").unwrap().json();
    assert_eq!(builds(&run), ["t_k_idx 70*"]);
    assert!(mentions(
        &run["warnings"],
        "went on past 1 failing statement"
    ));
    sandbox.write("w.sql", table);
    let ran = build(&sandbox, "w.sql").unwrap();
    ran.exits(2).says("line 1").says("-v rows=VALUE");
}

#[test]
fn what_psql_alone_could_run_is_refused_before_a_server_starts() {
    for (script, cause) in [
        (
            "demo=# CREATE INDEX ON t (k);",
            "line 1: this is a pasted psql session",
        ),
        ("\\copy t FROM PROGRAM 'ls'", "runs no program"),
        ("\\! ls", "is not run"),
        (
            "SELECT false AS f \\gset\n\\if :f\n\\q\n\\endif\n\\! ls",
            "is not run",
        ),
        ("\\c other", "stays in its own database"),
        ("\\copy t FROM missing.csv", "cannot read missing.csv"),
        ("\\i w.sql", "deeper than the limit"),
        ("\\if true\nREINDEX INDEX i;", "has no \\endif"),
        ("\\if :unset\n\\endif", "-v unset=on"),
        ("\\else", "has no \\if"),
    ] {
        if let Some(ran) = build(Sandbox::new().write("w.sql", script), "w.sql") {
            ran.exits(2).says(cause);
        }
    }
}

#[test]
fn the_guard_sees_the_statements_that_a_query_gives() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    let script = "CREATE TABLE t AS SELECT 1 k;\nSELECT reverse('nna ELOR ETAERC') \\gexec\nCREATE INDEX ON t (k)";
    Sandbox::new()
        .write("w.sql", script)
        .run(&format!("build w.sql --server '{}' {QUICK}", server.url()))
        .exits(2)
        .says("line 2: CREATE ROLE would reach outside");
    assert_eq!(server.value("SELECT to_regrole('ann')"), "");
    assert_eq!(server.leftovers(), 0);
}

#[test]
fn a_packed_dump_builds_as_a_plain_one_does() {
    let Some((mut source, bindir)) = Server::start(NEWEST).zip(bindir(NEWEST)) else {
        return;
    };
    source.run(
        "CREATE TABLE t (id int PRIMARY KEY, up int REFERENCES t); CREATE INDEX ON t (up);
         INSERT INTO t SELECT generate_series(1, 50), 1",
    );
    let sandbox = Sandbox::new();
    let dump = format!("{bindir}/pg_dump '{}'", source.url());
    let all =
        format!("{dump} | gzip > d.sql.gz && {dump} -Fc > custom.sql && {dump} -Fd -f folder");
    sandbox.sh(&all).exits(0);
    for file in ["d.sql.gz", "custom.sql", "folder"] {
        let run = build(&sandbox, &format!("{file} --json")).unwrap().json();
        assert_eq!(builds(&run), ["t_pkey 50", "t_up_idx 50*"], "{file}");
    }
    sandbox.sh("head -c 300 custom.sql > cut.dump").exits(0);
    let ran = build(&sandbox, "cut.dump").unwrap();
    ran.exits(2).says("could not read this dump");
}

const TABLES: &str = "CREATE TABLE big AS SELECT generate_series(1, 5000) k; \
                      CREATE TABLE small AS SELECT 1 k;";
/// No reading of its text shows what it builds.
const HIDDEN: &str = "BEGIN EXECUTE reverse(')k( gib NO tnaem XEDNI ETAERC'); END";

#[test]
fn an_index_that_code_builds_is_listed_and_can_be_measured() {
    let plain = "CREATE INDEX plain ON small (k);";
    let function = format!("CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql AS $${HIDDEN}$$;");
    let keyed =
        "DO $$ BEGIN CREATE TABLE keyed (k int PRIMARY KEY); INSERT INTO keyed VALUES (1); END $$";
    for (statements, options, expected) in [
        (
            format!("{plain} {function} SELECT f()"),
            "",
            ["plain 1", "meant 5000*"],
        ),
        (
            format!("DO $${HIDDEN}$$; {plain}"),
            "",
            ["meant 5000", "plain 1*"],
        ),
        (
            format!("DO $${HIDDEN}$$; {plain}"),
            "--measure meant",
            ["meant 5000*", "plain 1"],
        ),
        (
            format!("{plain} DO $${HIDDEN}$$; {keyed}; DO 'BEGIN RAISE ''no''; END'"),
            "--measure all",
            ["plain 1*", "meant 5000*"],
        ),
    ] {
        if let Some(run) = run_of(&format!("{TABLES} {statements}"), options) {
            assert_eq!(builds(&run), expected, "{statements} {options}");
        }
    }
}

#[test]
fn all_builds_get_a_verdict_each_with_the_settings_that_the_script_gives_them() {
    let Some(server) = bindir(NEWEST) else { return };
    let script = format!(
        "{TABLES} CREATE FUNCTION slow(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
           FOR n IN 1..current_setting('app.first')::int * current_setting('app.rounds')::int LOOP END LOOP;
           RETURN $1; END $$;
         SET app.first = 1; CREATE INDEX i ON big (slow(k)); DROP INDEX i;
         SET app.first = 0; CREATE INDEX i ON big (slow(k)); ALTER TABLE big ADD PRIMARY KEY (k)"
    );
    let sandbox = Sandbox::new();
    sandbox.write("w.sql", script);
    let variants = "--set a:app.rounds=200 --set b:app.rounds=4000 --no-queries";
    let options = "--measure all --runs 6 --no-profile --out run";
    sandbox
        .run(&format!(
            "build w.sql --server {server} {variants} {options}"
        ))
        .exits(0)
        .says("The script builds 3 indexes");
    let run = sandbox.json("run/run.json");
    let changed = variant(&run, "b");
    let ratio = |at: usize| number(&changed["builds"][at]["comparison"]["ratio"]);
    assert_eq!(changed["builds"][0]["comparison"]["verdict"], "slower");
    assert!(ratio(0) > 2.0 * ratio(1).max(ratio(2)), "{changed}");
    assert_eq!(
        named(&run["comparisons"], "variant", "b")["verdict"],
        "slower"
    );
    let sum: f64 = (0..3)
        .map(|at| number(&changed["builds"][at]["seconds"]))
        .sum();
    assert!((sum / number(&changed["seconds"]) - 1.0).abs() < 1e-6);
}

#[test]
fn one_build_is_not_diagnosed_with_the_settings_of_another() {
    let script = "CREATE TABLE t AS SELECT md5(i::text) v FROM generate_series(1, 50000) i;
        SET maintenance_work_mem = '1MB'; CREATE INDEX spills ON t (v);
        RESET maintenance_work_mem; CREATE INDEX fits ON t (v)";
    for (name, has_spill) in [("all", false), ("spills", true)] {
        let arguments = format!("w.sql --measure {name} --json");
        if let Some(ran) = build(Sandbox::new().write("w.sql", script), &arguments) {
            let diagnoses = ran.json()["diagnoses"].to_string();
            assert_eq!(diagnoses.contains("spill"), has_spill, "{diagnoses}");
        }
    }
}

#[test]
fn builds_of_one_name_are_chosen_by_their_number() {
    let script =
        format!("{TABLES} CREATE INDEX i ON big (k); DROP INDEX i; CREATE INDEX i ON small (k)");
    for (name, measured) in [("'i#1'", 0), ("i", 1)] {
        let arguments = format!("w.sql --measure {name} --json");
        if let Some(ran) = build(Sandbox::new().write("w.sql", &script), &arguments) {
            let builds = &ran.json()["variants"][0]["builds"];
            assert_eq!(builds[measured]["is_measured"], true, "{builds}");
            assert_eq!(builds[1 - measured]["is_measured"], false, "{builds}");
        }
    }
}

#[test]
fn a_build_that_cannot_be_found_or_repeated_is_refused() {
    let script = format!(
        "{TABLES} CREATE INDEX first ON big (k);\nDELETE FROM big WHERE random() < 0.5; CREATE INDEX ON small (k)"
    );
    for (name, cause) in [
        ("frist", "did you mean \"first\""),
        ("all", "line 1: the script changes or drops public.big"),
    ] {
        let arguments = format!("w.sql --measure {name}");
        if let Some(ran) = build(Sandbox::new().write("w.sql", &script), &arguments) {
            ran.exits(2).says(cause);
        }
    }
}

#[test]
fn a_build_in_code_is_not_measured_without_its_failure_or_its_settings() {
    let block =
        |code: &str| format!("{TABLES} CREATE INDEX ON small (k); DO $$ BEGIN {code}; END $$");
    let local = block("SET LOCAL maintenance_work_mem = '1MB'; CREATE INDEX ON big (k)");
    let failing = block("CREATE INDEX ON big (absent)");
    for (script, code, cause) in [
        (&local, 2, "--set maintenance_work_mem="),
        (&failing, 1, "absent"),
    ] {
        if let Some(ran) = build(Sandbox::new().write("w.sql", script), "w.sql") {
            ran.exits(code).says(cause);
        }
    }
    if let Some(run) = run_of(&local, "--set maintenance_work_mem=1MB") {
        assert!(builds(&run)[1].ends_with('*'), "{run}");
    }
}

#[test]
fn a_regression_test_gets_its_extension_from_the_setup() {
    let script = "CREATE MATERIALIZED VIEW m AS SELECT 1 k WITH NO DATA; CREATE INDEX ON m (k);
                  CREATE TABLE t AS SELECT 'a'::citext k; SET enable_seqscan = off;
                  CREATE INDEX ON t (k)";
    let sandbox = Sandbox::new();
    sandbox
        .write("w.sql", script)
        .write("s.sql", "CREATE EXTENSION citext");
    let Some(without) = build(&sandbox, "w.sql") else {
        return;
    };
    without.exits(1).says("w.sql, line 2").says("--setup");
    let run = build(&sandbox, "w.sql --setup s.sql --measure all --json")
        .unwrap()
        .json();
    assert_eq!(builds(&run), ["m_k_idx 0", "t_k_idx 1*"]);
}
