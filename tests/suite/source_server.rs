//! `--from`: what reading costs the server that has the table.

use crate::common::{Ran, Sandbox, wait_until};
use crate::pooler::Pooler;
use crate::postgres::{DEBIAN, NEWEST, Server, bindir};
use crate::running::QUICK;

const DOCUMENTS: &str = "CREATE TABLE doc (id int, body text);
    ALTER TABLE doc ALTER body SET STORAGE EXTERNAL;
    INSERT INTO doc SELECT i, repeat(md5(i::text), 250) FROM generate_series(1, 300) i";
const ON_BODY: &str = "--index 'CREATE INDEX ON doc (md5(body))'";
const WAITING: &str = "SELECT count(*) FROM pg_locks WHERE NOT granted";

fn with_documents(version: &str) -> Option<(Server, String)> {
    let mut server = Server::start(version)?;
    server.run(DOCUMENTS);
    Some((server, bindir(version)?))
}

/// Until this connection ends, reading stands still at the first value that is out of line.
fn hold_toast(server: &mut Server) -> spgbench::testing::postgres::Session {
    let toast = server.value("SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 'doc'");
    let mut holder = server.connect();
    let reindex = format!("BEGIN; REINDEX INDEX {toast}_index");
    holder.execute(&reindex).unwrap();
    holder
}

#[test]
fn a_pool_without_a_second_connection_is_refused() {
    let Some((server, bindir)) = with_documents(DEBIAN) else {
        return;
    };
    let settings = "pool_mode = transaction\ndefault_pool_size = 1";
    let Some(pooler) = Pooler::start(&server, settings) else {
        return;
    };
    let from = format!("--from '{}' --server {bindir}", pooler.url);
    Sandbox::new()
        .run(&format!("build {ON_BODY} {from}"))
        .exits(2)
        .says("a second connection cannot run beside");
}

#[test]
fn reading_ends_when_the_application_takes_the_pools_last_connection() {
    let Some((mut server, bindir)) = with_documents(DEBIAN) else {
        return;
    };
    let settings = "pool_mode = transaction\ndefault_pool_size = 2";
    let Some(pooler) = Pooler::start(&server, settings) else {
        return;
    };
    let _holder = hold_toast(&mut server);
    let from = format!("--from '{}' --server {bindir}", pooler.url);
    let sandbox = Sandbox::new();
    let child = sandbox.start(&format!("build {ON_BODY} {from}"));
    wait_until("the reading waits", || server.value(WAITING) != "0");
    let mut application = pooler.connect();
    application.execute("BEGIN; SELECT 1").unwrap();
    Ran::from(child.wait_with_output().unwrap())
        .exits(1)
        .says("looks for waiting locks got no answer");
}

#[test]
fn a_read_that_fails_is_not_repeated_for_the_next_variant() {
    let Some((mut server, bindir)) = Server::start(NEWEST).zip(bindir(NEWEST)) else {
        return;
    };
    server.run("CREATE TABLE t AS SELECT generate_series(1, 1000) k; CREATE INDEX i ON t (k)");
    // The table is locked once it has been looked at, and before its rows are read.
    let sandbox = Sandbox::new();
    let build = sandbox.start(&format!(
        "build --like-index i --from '{}' --server a={bindir} --server b={bindir} --runs 1",
        server.url()
    ));
    crate::common::wait_until("a cluster is being made", || {
        !sandbox.listing("tmp").is_empty()
    });
    server.run("BEGIN; LOCK TABLE t");
    let ran = crate::common::Ran::from(build.wait_with_output().unwrap()).exits(1);
    assert!(!ran.err.contains("the others go on"), "{ran:?}");
}

#[test]
fn a_sweep_reads_the_table_once() {
    let Some((mut server, bindir)) = with_documents(DEBIAN) else {
        return;
    };
    server.cluster.settings.push("log_statement=all".into());
    server.restart();
    let from = format!("--from '{}' --server {bindir}", server.url());
    let sweep = format!("sweep {ON_BODY} {from} --vary work_mem=5MB,6MB --runs 1 --no-profile");
    let found = Sandbox::new().run(&format!("{sweep} --json")).json();
    assert_eq!(found["cells"].as_array().unwrap().len(), 2);
    let log = std::fs::read_to_string(server.cluster.home().join("log")).unwrap();
    assert_eq!(log.matches("TO STDOUT").count(), 1);
}

#[test]
fn toast_that_will_pass_through_the_buffers_is_announced() {
    let Some((mut server, bindir)) = with_documents(DEBIAN) else {
        return;
    };
    server.cluster.settings.push("shared_buffers=4MB".into());
    server.restart();
    let from = format!("--from '{}' --server {bindir} {QUICK}", server.url());
    let sandbox = Sandbox::new();
    let ran = sandbox.run(&format!("build {ON_BODY} {from}")).exits(0);
    ran.says("about 2.29 MB of TOAST through the 4.00 MB of shared_buffers");
    let on_id = sandbox.run(&format!("build --index 'CREATE INDEX ON doc (id)' {from}"));
    assert!(!on_id.exits(0).err.contains("TOAST"));
}

#[test]
fn the_roles_time_limits_are_announced_and_lifted() {
    for (version, limit) in [
        ("9.6.3", "statement_timeout"),
        (DEBIAN, "statement_timeout"),
        (NEWEST, "transaction_timeout"),
    ] {
        let Some((mut server, bindir)) = with_documents(version) else {
            return;
        };
        server.run(&format!(
            "CREATE ROLE reader LOGIN; GRANT SELECT ON doc TO reader;
             ALTER ROLE reader SET {limit} = '1s'"
        ));
        let holder = hold_toast(&mut server);
        let from = format!("--from '{}' --server {bindir}", server.url_as("reader"));
        let sandbox = Sandbox::new();
        let child = sandbox.start(&format!("build {ON_BODY} {from} {QUICK}"));
        wait_until("the reading waits", || server.value(WAITING) != "0");
        server.run("SELECT pg_sleep(1.2)");
        drop(holder);
        Ran::from(child.wait_with_output().unwrap())
            .exits(0)
            .says(&format!("not held to your role's {limit}=1000ms"));
    }
}
