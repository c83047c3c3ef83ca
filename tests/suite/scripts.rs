//! What `.sql` workloads of every kind measure, on temporary clusters.

use serde_json::{Value, json};

use crate::common::{Ran, Sandbox, named, number, program, variant};
use crate::postgres::{DEBIAN, NEWEST, Server, bindir};

const WORDS: &str = "CREATE TABLE t AS SELECT md5(i::text) AS k FROM generate_series(1, 1000) i;";

fn build(version: &str, script: &str, options: &str) -> Option<Ran> {
    let command = format!(
        "build w.sql --server pg={} --runs 2 --no-profile {options}",
        bindir(version)?
    );
    Some(Sandbox::new().write("w.sql", script).run(&command))
}

fn measured(version: &str, script: &str) -> Option<Value> {
    build(version, script, "--json").map(Ran::json)
}

/// An index whose build says what `expression` is for it.
fn telling(expression: &str) -> String {
    format!(
        "CREATE FUNCTION tell(text) RETURNS text IMMUTABLE LANGUAGE plpgsql
           AS $$ BEGIN RAISE WARNING '%', {expression}; RETURN $1; END $$;"
    )
}

#[test]
fn copy_reindex_and_temporary_tables_work() {
    for script in [
        "CREATE TABLE t (v text);\nCOPY t FROM stdin;\na;b\n\\.\nCREATE INDEX i ON t (v); \
         REINDEX INDEX CONCURRENTLY i",
        "CREATE TABLE t AS SELECT 1 AS v; COPY t TO STDOUT; CREATE INDEX ON t (v)",
        "BEGIN; CREATE TEMP TABLE t AS SELECT point(1, 2) v; CREATE INDEX ON t USING \
         spgist (v); COMMIT",
    ] {
        let Some(run) = measured(NEWEST, script) else {
            return;
        };
        assert_eq!(run["workload"]["rows"], 1, "{script}");
    }
}

#[test]
fn the_build_gets_the_settings_that_psql_would_leave_it() {
    let tell = telling("current_setting('work_mem') || current_setting('app.x', true)");
    for (statements, expected) in [
        ("SET LOCAL work_mem = '1MB';", "4MB"),
        ("BEGIN; SET LOCAL work_mem = '1MB'; COMMIT;", "4MB"),
        ("BEGIN; SET work_mem = '1MB'; ROLLBACK;", "4MB"),
        ("SET work_mem = '1MB'; RESET work_mem;", "4MB"),
        ("BEGIN; SET LOCAL work_mem = '1MB';", "1MB"),
        ("DO $$ BEGIN SET work_mem = '2MB'; END $$;", "2MB"),
    ] {
        let script =
            format!("{WORDS} {tell} SET app.x = '!'; {statements} CREATE INDEX ON t (tell(k))");
        let Some(run) = measured(DEBIAN, &script) else {
            return;
        };
        let notices = variant(&run, "pg")["notices"].as_array().unwrap();
        assert_eq!(
            notices.last().unwrap(),
            &json!(format!("{expected}!")),
            "{statements}"
        );
    }
}

#[test]
fn the_rows_of_all_partitions_count_at_any_depth() {
    let script = "CREATE TABLE p (k int) PARTITION BY RANGE (k);
        CREATE TABLE a PARTITION OF p FOR VALUES FROM (1) TO (2001);
        CREATE TABLE b PARTITION OF p DEFAULT PARTITION BY LIST (k);
        CREATE TABLE c PARTITION OF b DEFAULT;
        INSERT INTO p SELECT generate_series(1, 3000); CREATE INDEX ON p (k)";
    let plain = "CREATE TABLE p AS SELECT generate_series(1, 3000) k; CREATE INDEX ON p (k)";
    let Some((run, unpartitioned)) = measured(NEWEST, script).zip(measured(NEWEST, plain)) else {
        return;
    };
    assert_eq!(run["workload"]["rows"], 3000);
    assert_eq!(
        run["workload"]["digest"],
        unpartitioned["workload"]["digest"]
    );
}

#[test]
fn adding_a_constraint_is_a_build_and_the_report_names_it() {
    let table =
        "CREATE TABLE t AS SELECT i AS k, int4range(i, i + 1) AS r FROM generate_series(1, 500) i;";
    let partitioned = "CREATE TABLE t (k int) PARTITION BY LIST (k); CREATE TABLE p PARTITION OF t DEFAULT; INSERT INTO t VALUES (1);";
    for (version, table, constraint) in [
        ("9.6.3", table, "PRIMARY KEY (k)"),
        (NEWEST, table, "PRIMARY KEY (k)"),
        (NEWEST, table, "CONSTRAINT one UNIQUE (k)"),
        (NEWEST, table, "EXCLUDE USING gist (r WITH &&)"),
        (NEWEST, partitioned, "PRIMARY KEY (k)"),
        (DEBIAN, partitioned, "PRIMARY KEY (k)"),
    ] {
        let statement = format!("ALTER TABLE t ADD {constraint}");
        let Some(ran) = build(version, &format!("{table} {statement}"), "") else {
            return;
        };
        ran.exits(0).says(&statement);
    }
}

#[test]
fn a_plain_dump_of_a_newer_server_builds_on_an_older_one() {
    let Some((mut source, old)) = Server::start(NEWEST).zip(bindir("13.23")) else {
        return;
    };
    source.run(
        "CREATE ROLE app; CREATE TABLE t (id int PRIMARY KEY, v text); ALTER TABLE t OWNER TO app;
         GRANT SELECT ON t TO app, pg_read_all_data; INSERT INTO t VALUES (1, 'café');
         ALTER TABLE t ADD CHECK (length(v) = 4); CREATE INDEX ON t (v)",
    );
    let sandbox = Sandbox::new();
    let pg_dump = format!("{}/pg_dump", bindir(NEWEST).unwrap());
    sandbox
        .sh(&format!(
            "{pg_dump} --encoding LATIN1 '{}' > dump.sql",
            source.url()
        ))
        .exits(0);
    sandbox.write(
        "q.sql",
        "SELECT * FROM t WHERE v = 'café' AND 1 / (ascii(right(v, 1)) / 233) = 1",
    );
    let run = sandbox
        .run(&format!(
            "build dump.sql --server pg={old} --queries q.sql --runs 1 --no-profile --json"
        ))
        .json();
    assert_eq!(variant(&run, "pg")["queries"]["pages_read"], 1);
    assert!(
        run["notes"]
            .to_string()
            .contains("that the server cannot take")
    );
}

#[test]
fn the_record_has_the_sql_but_no_rows_and_no_password() {
    let script = "CREATE ROLE ann PASSWORD 's3cret';\nCREATE TABLE t (v text);\n\
                  COPY t FROM stdin;\nprivate\n\\.\nCREATE INDEX ON t (v)";
    let Some(run) = measured(NEWEST, script) else {
        return;
    };
    let expected = "-- line 1 may hold a password, and is left out here\nCREATE TABLE t (v text);\n\
                    COPY t FROM stdin; -- 1 line, left out here";
    assert_eq!(run["workload"]["sql"], expected);
}

#[test]
#[ignore = "slow"]
fn a_comment_in_the_statement_does_not_change_what_is_counted() {
    let Some(_) = program("valgrind") else { return };
    let count = |statement: &str| {
        let run = build(
            DEBIAN,
            &format!("{WORDS} {statement}"),
            "--count-instructions --json",
        )?
        .json();
        Some(number(&variant(&run, "pg")["instructions"]))
    };
    let commented = count("CREATE INDEX ON t (md5(k)) -- few rows\n WHERE k < '1'");
    let Some((commented, plain)) = commented.zip(count("CREATE INDEX ON t (md5(k)) WHERE k < '1'"))
    else {
        return;
    };
    assert!(
        (commented / plain - 1.0).abs() < 0.01,
        "{commented} against {plain}"
    );
}

#[test]
#[ignore = "slow"]
fn counts_repeat_whatever_valgrind_opts_holds() {
    let Some((_, bindir)) = program("valgrind").zip(bindir(DEBIAN)) else {
        return;
    };
    let servers = format!("--server a={bindir} --server b={bindir}");
    let command = format!(
        "spgbench build --rows 2000 {servers} --runs 1 --no-profile --count-instructions --json"
    );
    let run = Sandbox::new()
        .sh(&format!("VALGRIND_OPTS=--leak-check=full {command}"))
        .json();
    assert!(number(&variant(&run, "a")["instructions"]) > 1e6);
    assert_eq!(
        named(&run["comparisons"], "metric", "instructions")["verdict"],
        "same"
    );
}

#[test]
fn temporary_tables_cannot_be_counted_and_that_is_said_before_any_build() {
    let Some(_) = program("valgrind") else { return };
    let script = "CREATE TEMP TABLE t AS SELECT 0 AS k; CREATE INDEX ON t ((1 / k))";
    let Some(ran) = build(DEBIAN, script, "--count-instructions") else {
        return;
    };
    ran.exits(2).says("temporary tables; make them UNLOGGED");
}
