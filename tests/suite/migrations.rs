//! `forecast` of several builds, and of what makes one fail.

use serde_json::{Value, json};

use crate::common::{Ran, Sandbox, mentions, named, number};
use crate::postgres::{NEWEST, Server, bindir};

fn with_table() -> Option<Server> {
    let mut server = Server::start(NEWEST)?;
    server.run(
        "CREATE TABLE t AS SELECT i AS id, md5(i::text) AS k FROM generate_series(1, 1000) i;
         CREATE INDEX t_k ON t (k)",
    );
    Some(server)
}

fn forecast(sandbox: &Sandbox, server: &Server, sql: &str, options: &str) -> Ran {
    let (url, bindir) = (server.url(), bindir(NEWEST).unwrap());
    let command = format!("forecast m.sql --from '{url}' --server {bindir} {options}");
    sandbox.write("m.sql", sql).run(&command)
}

fn each(forecast: &Value, key: &str) -> Value {
    let builds = forecast["builds"].as_array().unwrap();
    builds.iter().map(|build| build[key].clone()).collect()
}

#[test]
fn a_migration_gets_a_row_for_each_build_and_is_not_run() {
    let Some(mut server) = with_table() else {
        return;
    };
    server.cluster.settings.push("log_statement=all".into());
    server.restart();
    let statements = [
        "SET maintenance_work_mem = '256MB'",
        "CREATE FUNCTION twice(text) RETURNS text IMMUTABLE RETURN $1 || $1",
        "ALTER TABLE t ADD COLUMN copy text",
        "UPDATE t SET copy = twice(k)",
        "CREATE INDEX CONCURRENTLY ON t (copy)",
        "CREATE INDEX IF NOT EXISTS t_k ON t (k)",
        "ALTER TABLE t ADD CONSTRAINT t_id UNIQUE (id)",
        "REINDEX INDEX t_k",
    ];
    let sandbox = Sandbox::new();
    let ran = forecast(&sandbox, &server, &statements.join(";\n"), "--out f").exits(0);
    let last_block =
        "SET maintenance_work_mem = '256MB'; SET max_parallel_maintenance_workers = '2'; Plot";
    ran.says("The 3 builds will take").says(last_block);
    let found = sandbox.json("f/forecast.json");
    let indexes = ["t_copy_idx", "t_id", "t_k"];
    assert_eq!(each(&found, "index"), json!(indexes));
    let locks = [
        "share-update-exclusive",
        "access-exclusive",
        "share-and-exclusive-index",
    ];
    assert_eq!(each(&found, "lock"), json!(locks));
    let log = std::fs::read_to_string(server.cluster.home().join("log")).unwrap();
    assert_eq!(log.matches("COPY (SELECT").count(), 1);

    // Each statement would fail if the forecast had run it.
    statements.into_iter().for_each(|sql| server.run(sql));
    let mut total = 0.0;
    for index in indexes {
        let size: f64 = server
            .value(&format!("SELECT pg_relation_size('{index}')"))
            .parse()
            .unwrap();
        assert_eq!(
            named(&found["builds"], "index", index)["index_bytes"]["value"],
            size
        );
        total += size;
    }
    assert_eq!(found["index_bytes"]["value"], total);
    assert_eq!(found["peak_disk_bytes"]["value"], total);
}

#[test]
fn an_upgrade_of_libc_keeps_only_its_indexes_and_jobs_shorten_the_window() {
    let Some(mut server) = with_table() else {
        return;
    };
    server.run(
        "CREATE COLLATION system (provider = libc, locale = 'C.UTF-8');
         CREATE TABLE u AS TABLE t; CREATE INDEX t_system ON t (id, k COLLATE system);
         CREATE INDEX u_system ON u (k COLLATE system); CREATE INDEX u_builtin ON u (k COLLATE pg_c_utf8)",
    );
    let options = "--collated-only --jobs 2 --json";
    let found = forecast(
        &Sandbox::new(),
        &server,
        "REINDEX DATABASE postgres",
        options,
    )
    .json();
    let mut indexes: Vec<String> = serde_json::from_value(each(&found, "index")).unwrap();
    indexes.sort();
    assert_eq!(indexes, ["t_system", "u_system"]);
    assert_eq!(each(&found, "starts_after_seconds"), json!([0.0, 0.0]));
    let longest = number(&found["builds"][0]["seconds"]["value"]);
    assert!((number(&found["window_seconds"]["value"]) / longest - 1.0).abs() < 1e-6);
    let none = forecast(
        &Sandbox::new(),
        &server,
        "REINDEX INDEX t_k",
        "--collated-only",
    );
    none.exits(0).says("There is no index to build");
}

#[test]
fn what_will_fail_a_build_is_foreseen() {
    let Some(mut server) = with_table() else {
        return;
    };
    server.run(
        "CREATE TABLE wide AS SELECT md5(i::text) k FROM generate_series(1, 40000) i;
         ALTER DATABASE postgres SET temp_file_limit = '100kB'",
    );
    let failing = [
        ("CREATE INDEX t_k ON t (id)", "is taken"),
        (
            "CREATE INDEX ON t (id) TABLESPACE fast",
            "no tablespace called",
        ),
        ("CREATE UNIQUE INDEX ON t ((id / 2))", "duplicate keys"),
        (
            "BEGIN; CREATE INDEX CONCURRENTLY ON t (id); COMMIT",
            "between BEGIN and COMMIT",
        ),
        (
            "SET maintenance_work_mem = '1MB'; CREATE INDEX ON wide (k)",
            "temp_file_limit is",
        ),
        (
            "RESET ALL; SET statement_timeout = 1; CREATE INDEX ON wide (k)",
            "statement_timeout is 1",
        ),
    ];
    let sound = "RESET statement_timeout; DROP INDEX t_k; CREATE INDEX t_k ON t (id)";
    let sql = format!("{}; {sound}", failing.map(|(sql, _)| sql).join(";\n"));
    let sandbox = Sandbox::new();
    let mut ran = forecast(&sandbox, &server, &sql, "--budget 200 --out f").exits(1);
    for cause in failing.map(|(_, cause)| cause) {
        ran = ran.says(cause);
    }
    ran.says("SET statement_timeout = 0; SET temp_file_limit = -1;");
    let failures = each(&sandbox.json("f/forecast.json"), "will_fail");
    assert_eq!(failures, json!([true, true, true, true, true, true, false]));
}

#[test]
fn a_build_that_has_no_forecast_leaves_the_others_theirs() {
    let Some(server) = with_table() else {
        return;
    };
    let sql = "CREATE INDEX ON t ((1 / (id - 7))); CREATE INDEX sound ON t (id);
               CREATE TABLE fresh (k int); CREATE INDEX ON fresh (k); ALTER TABLE t ALTER id TYPE int8";
    let sandbox = Sandbox::new();
    forecast(&sandbox, &server, sql, "--out f")
        .exits(1)
        .says("without 1 further build");
    let found = sandbox.json("f/forecast.json");
    assert_eq!(each(&found, "index"), json!(["sound"]));
    for words in [
        "division by zero",
        "fresh does not exist yet",
        "line 2 may rewrite public.t",
    ] {
        assert!(mentions(&found["warnings"], words), "{found}");
    }
    let anew = "ALTER TABLE t DROP k; ALTER TABLE t ADD IF NOT EXISTS k int UNIQUE; CREATE INDEX ON t (id)";
    forecast(&sandbox, &server, anew, "")
        .exits(1)
        .says("without 1 further build");
    let unknown = forecast(&sandbox, &server, "SELECT 1;\nREINDEX TABLE missing", "");
    unknown
        .exits(2)
        .says("m.sql, line 2")
        .says("no table called missing");
}

/// Each script runs for real after its forecast, on a fresh table.
#[test]
fn a_failure_is_called_certain_exactly_where_the_server_fails() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    let scripts = [
        "DELETE FROM t WHERE id % 2 = 0; CREATE UNIQUE INDEX ON t ((id / 2))",
        "ALTER TABLE t DROP COLUMN k; CREATE INDEX t_k ON t (id)",
        "ALTER TABLE t RENAME CONSTRAINT t_pkey TO old; CREATE INDEX t_pkey ON t (id)",
        "DROP TABLE t; CREATE TABLE t (k text); CREATE INDEX t_k ON t (k)",
        "BEGIN; CREATE INDEX i ON t (id); ROLLBACK; CREATE INDEX CONCURRENTLY i ON t (id)",
        "ALTER TABLE t ADD u uuid PRIMARY KEY DEFAULT uuidv4(), DROP CONSTRAINT t_pkey",
        "CREATE INDEX ON ONLY p (id)",
        "CREATE INDEX CONCURRENTLY ON ONLY p (id)",
        "ALTER TABLE t ADD PRIMARY KEY (k), DROP COLUMN id",
        "ALTER TABLE t ADD IF NOT EXISTS id serial PRIMARY KEY",
        "ALTER TABLE t ALTER id TYPE text; CREATE INDEX ON t (lower(id))",
        "ALTER TABLE t ADD PRIMARY KEY (k)",
        "ALTER TABLE t ADD n int NOT NULL; CREATE INDEX ON t (n)",
        "DROP INDEX t_k; REINDEX INDEX t_k",
        "CREATE INDEX CONCURRENTLY ON p (id)",
        "BEGIN; REINDEX TABLE p; COMMIT",
    ];
    for script in scripts {
        server.run(
            "DROP TABLE IF EXISTS t, p;
             CREATE TABLE t AS SELECT i AS id, md5(i::text) AS k FROM generate_series(1, 99) i;
             CREATE INDEX t_k ON t (k); ALTER TABLE t ADD PRIMARY KEY (id);
             CREATE TABLE p (id int UNIQUE) PARTITION BY LIST (id);
             CREATE TABLE p1 PARTITION OF p DEFAULT; INSERT INTO p VALUES (1)",
        );
        let ran = forecast(&Sandbox::new(), &server, script, "");
        let mut session = server.connect();
        if script.split(';').any(|sql| session.execute(sql).is_err()) {
            ran.exits(1).says("The build will fail");
        } else {
            ran.exits(0);
        }
    }
}

#[test]
fn a_build_has_the_locks_of_its_transaction_and_a_rewrite_is_named() {
    let Some(server) = with_table() else {
        return;
    };
    let sql = "BEGIN; CREATE INDEX ON t (id); ALTER TABLE t ADD r float8 DEFAULT random();
               CREATE INDEX ON t (r); COMMIT; CREATE INDEX ON t (id); ANALYZE t;
               ALTER TABLE t RENAME k TO key; CREATE INDEX ON t (key)";
    let sandbox = Sandbox::new();
    forecast(&sandbox, &server, sql, "--out f")
        .exits(1)
        .says("line 1 may rewrite public.t")
        .says("without ANALYZE t on line 2")
        .says("line 3 renames, converts or drops the column key");
    let locks = each(&sandbox.json("f/forecast.json"), "lock");
    assert_eq!(locks, json!(["share", "access-exclusive", "share"]));
}
