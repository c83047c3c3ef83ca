//! Workloads on a running server, which get a scratch database there.

use spgbench::testing::postgres::{OnStop, Session};

use crate::common::{Ran, Sandbox, mentions, number, variant, wait_until};
use crate::pooler::Pooler;
use crate::postgres::{DEBIAN, NEWEST, Server};
use crate::running::{GATED, QUICK};

const TABLE: &str = "CREATE TABLE t AS SELECT generate_series(1, 100) AS k;";
const INDEX: &str = "CREATE INDEX ON t (k)";

fn build(url: &str, script: &str, options: &str) -> Ran {
    Sandbox::new()
        .write("w.sql", script)
        .run(&format!("build w.sql --server 'pg={url}' {options}"))
}

#[test]
fn a_workload_does_not_touch_a_table_of_the_same_name_and_leaves_nothing() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run("CREATE TABLE t AS SELECT 42 AS mine");
    build(
        &server.url(),
        &format!("DROP TABLE IF EXISTS t; {TABLE} {INDEX}"),
        QUICK,
    )
    .exits(0);
    assert_eq!(
        (server.leftovers(), server.value("SELECT mine FROM t")),
        (0, "42".into())
    );
}

#[test]
fn a_failed_set_up_or_build_is_named_and_leaves_nothing() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    build(
        &server.url(),
        "SELECT 1;\nSELEC 2; CREATE INDEX ON t (v)",
        QUICK,
    )
    .exits(1)
    .says("w.sql, line 2: syntax error");
    let duplicates =
        "CREATE TABLE t AS VALUES (1), (1); CREATE UNIQUE INDEX CONCURRENTLY ON t (column1)";
    build(&server.url(), duplicates, QUICK)
        .exits(1)
        .says("variant pg: could not create unique index")
        .says("23505");
    assert_eq!(server.leftovers(), 0);
}

#[test]
fn what_reaches_outside_the_scratch_database_is_refused_before_anything_is_made() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run("CREATE ROLE app; CREATE ROLE reader");
    let next_transaction = "SELECT txid_snapshot_xmax(txid_current_snapshot())";
    let before = server.value(next_transaction);
    for statement in [
        "DROP DATABASE postgres",
        "ALTER SYSTEM SET work_mem = '1MB'",
        "GRANT app TO reader",
        "REVOKE CONNECT ON DATABASE postgres FROM reader",
        "COMMENT ON DATABASE postgres IS 'changed'",
        "DO $$ BEGIN CREATE ROLE another; END $$",
    ] {
        let script = format!("{TABLE}\n{statement};\n{INDEX}");
        build(&server.url(), &script, QUICK)
            .exits(2)
            .says("w.sql, line 2")
            .says("outside the scratch database");
    }
    assert_eq!(server.value(next_transaction), before);
}

#[test]
fn a_change_that_the_sql_does_not_show_is_reported_even_if_the_run_fails() {
    let Some(server) = Server::start(NEWEST) else {
        return;
    };
    let hidden = |role: &str| {
        let backwards: String = format!("CREATE ROLE {role}").chars().rev().collect();
        format!("{TABLE} DO $$ BEGIN EXECUTE reverse('{backwards}'); END $$;")
    };
    let run = build(
        &server.url(),
        &format!("{} {INDEX}", hidden("ann")),
        &format!("{QUICK} --json"),
    )
    .json();
    assert!(
        mentions(&run["warnings"], ": role ann was added\""),
        "{run}"
    );
    build(
        &server.url(),
        &format!("{} SELEC; {INDEX}", hidden("bob")),
        QUICK,
    )
    .exits(1)
    .says("role bob was added");
}

#[test]
fn a_setting_that_needs_a_restart_is_refused() {
    let Some(server) = Server::start(NEWEST) else {
        return;
    };
    build(
        &server.url(),
        &format!("{TABLE} {INDEX}"),
        "--set shared_buffers=1GB",
    )
    .exits(2)
    .says("do not reconfigure a running server");
}

#[test]
fn wal_is_said_to_be_the_whole_servers_and_may_be_refused() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    let script = format!("{TABLE} {INDEX}");
    build(&server.url(), &script, &format!("{QUICK} --full"))
        .exits(0)
        .says("1 scratch database on the running server")
        .says("WAL is that of the whole server");

    server.run(&format!("{script}; CREATE ROLE ann LOGIN CREATEDB"));
    server.run("GRANT SELECT ON t TO ann");
    // The scratch database is made from this one.
    server.run("ALTER DATABASE template0 ALLOW_CONNECTIONS true");
    let template = server.cluster.address().in_database("template0");
    Session::connect(&template, "test", OnStop::CarryOn)
        .unwrap()
        .execute("REVOKE EXECUTE ON FUNCTION pg_current_wal_insert_lsn FROM PUBLIC")
        .unwrap();
    let command = format!(
        "build --like-index t_k_idx --server 'pg={}' --yes {QUICK} --json",
        server.url_as("ann")
    );
    let run = Sandbox::new().run(&command).json();
    assert!(variant(&run, "pg")["wal_bytes"].is_null());
    assert!(number(&variant(&run, "pg")["seconds"]) > 0.0);
}

#[test]
fn temporary_files_of_a_parallel_build_are_the_same_for_any_user() {
    let script = "CREATE TABLE t WITH (parallel_workers = 2) AS \
                  SELECT md5(i::text) k FROM generate_series(1, 100000) i; CREATE INDEX ON t (k)";
    for mut server in Server::both() {
        server.run("CREATE ROLE ann LOGIN CREATEDB");
        let [logged, inferred] = ["postgres", "ann"].map(|user| {
            let run = build(&server.url_as(user), script, &format!("{QUICK} --json")).json();
            assert_eq!(variant(&run, "pg")["workers"]["started"], 2);
            number(&variant(&run, "pg")["temp_bytes"])
        });
        assert!(
            (0.95..1.05).contains(&(inferred / logged)),
            "{inferred} against {logged}"
        );
    }
}

#[test]
fn a_connection_that_holds_up_a_concurrent_build_is_named() {
    let Some(mut server) = Server::start(DEBIAN) else {
        return;
    };
    let sandbox = Sandbox::new();
    // Set-up waits until the other connection has its snapshot.
    sandbox.write(
        "w.sql",
        "CREATE TABLE t AS SELECT 1 v;
         DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory')
           LOOP PERFORM pg_sleep(0.02); END LOOP; END $$;
         CREATE INDEX CONCURRENTLY ON t (v)",
    );
    let child = sandbox.start(&format!("build w.sql --server '{}' {QUICK}", server.url()));
    let running = |condition| format!("SELECT count(*) FROM pg_stat_activity WHERE {condition}");
    wait_until("set-up runs", || {
        server.value(&running("query ~ '^DO'")) == "1"
    });
    let name = server.value("SELECT datname FROM pg_database WHERE datname ~ '^spgbench'");
    let scratch = server.cluster.address().in_database(&name);
    let mut other = Session::connect(&scratch, "slow report", OnStop::CarryOn).unwrap();
    other
        .execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_advisory_xact_lock(1)")
        .unwrap();
    let has_waited = running("query ~ '^CREATE INDEX' AND now() - query_start > '2 s'");
    wait_until("the watcher has looked", || {
        server.value(&has_waited) == "1"
    });
    drop(other);
    Ran::from(child.wait_with_output().unwrap())
        .exits(0)
        .says("waited for process")
        .says("slow report");
}

#[test]
fn a_dumps_owners_and_statistics_are_skipped_where_they_cannot_be_set() {
    let Some(mut server) = Server::start(DEBIAN) else {
        return;
    };
    server.run("CREATE ROLE app; CREATE ROLE ann LOGIN CREATEDB");
    let statistics = "SELECT * FROM pg_catalog.pg_restore_relation_stats('relname', 't');";
    let script = format!("{TABLE} ALTER TABLE t OWNER TO app;\n{statistics}\n{INDEX}");
    build(&server.url_as("ann"), &script, &format!("{QUICK} --full"))
        .exits(0)
        .says("skipped 2 statements")
        .says("has the C locale");
}

#[test]
fn a_standby_is_refused() {
    let Some(mut server) = Server::start(DEBIAN) else {
        return;
    };
    std::fs::write(server.cluster.data().join("standby.signal"), "").unwrap();
    server.restart();
    build(&server.url(), &format!("{TABLE} {INDEX}"), QUICK)
        .exits(2)
        .says("is a standby");
}

#[test]
fn a_pooler_that_leads_every_name_to_the_users_database_is_refused_before_any_write_there() {
    let Some(mut server) = Server::start(DEBIAN) else {
        return;
    };
    let Some(pooler) = Pooler::with_route(&server, "dbname=postgres", "pool_mode = session") else {
        return;
    };
    server.run("CREATE TABLE t AS SELECT 42 AS mine; CREATE INDEX t_mine ON t (mine)");
    let script = format!("DROP TABLE IF EXISTS t; {TABLE} {INDEX}");
    let like_index = format!("build --like-index t_mine --server '{}' -y", pooler.url);
    for ran in [
        build(&pooler.url, &script, QUICK),
        Sandbox::new().run(&like_index),
    ] {
        ran.exits(2).says("to the database \"postgres\"");
        assert_eq!(server.value("SELECT mine FROM t"), "42");
        assert_eq!(server.leftovers(), 0);
    }
}

#[test]
fn a_crash_of_the_server_is_said() {
    let Some(mut server) = Server::start(DEBIAN) else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        "w.sql",
        format!("{GATED}; {TABLE} CREATE INDEX ON t (gated(k))"),
    );
    let command = format!("build w.sql --server '{}' {QUICK}", server.url());
    let held = server.start_held(&sandbox, &command);
    let builder = server.value("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
    sandbox.sh(&format!("kill -SEGV {builder}")).exits(0);
    held.wait().exits(1).says("restarted during the run");
}

#[test]
fn a_backend_that_outlives_the_run_is_named() {
    let Some(mut server) = Server::start(DEBIAN) else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        "w.sql",
        format!("{GATED}; {TABLE} CREATE INDEX ON t (gated(k))"),
    );
    let command = format!("build w.sql --server '{}' {QUICK}", server.url());
    let held = server.start_held(&sandbox, &command);
    let builder = server.value("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
    let stop = format!("kill -STOP {builder}; kill -INT {}", held.child.id());
    sandbox.sh(&stop).exits(0);
    let ran = held.wait();
    sandbox.sh(&format!("kill -CONT {builder}")).exits(0);
    ran.says(&format!("still run (process {builder})"));
}
