//! `--from`: the table is read on one server, and indexed on another.

use serde_json::Value;

use crate::common::{Ran, Sandbox, mentions, wait_until};
use crate::pooler::Pooler;
use crate::postgres::{DEBIAN, NEWEST, Server, bindir};
use crate::running::QUICK;

const PAY: &str = "CREATE TABLE pay (id int PRIMARY KEY, v text, secret text); \
    INSERT INTO pay SELECT i, md5(i::text), 'hush' FROM generate_series(1, 20000) i; \
    CREATE INDEX pay_v ON pay (v)";
const NEXT_TRANSACTION: &str = "SELECT txid_snapshot_xmax(txid_current_snapshot())";

/// A server with `sql` run on it, and binaries of its version.
fn origin(version: &str, sql: &str) -> Option<(Server, String)> {
    let mut server = Server::start(version)?;
    server.run(sql);
    Some((server, bindir(version)?))
}

fn build(from: &str, target: &str, what: &str) -> Ran {
    let sandbox = Sandbox::new();
    let ran = sandbox.run(&format!(
        "build {what} --from '{from}' --server '{target}' {QUICK} --json"
    ));
    sandbox.assert_clean();
    ran
}

#[track_caller]
fn assert_same_size(run: &Value, server: &mut Server, index: &str) {
    assert_eq!(
        run["variants"][0]["index"]["bytes"].to_string(),
        server.value(&format!("SELECT pg_relation_size('{index}')"))
    );
}

#[test]
fn select_on_the_indexed_columns_is_enough_and_nothing_is_written() {
    for version in ["9.5.4", DEBIAN, NEWEST] {
        let Some((mut server, bindir)) = origin(version, PAY) else {
            return;
        };
        server.run("CREATE ROLE reader LOGIN; GRANT SELECT (v) ON pay TO reader; ANALYZE pay");
        let before = server.value(NEXT_TRANSACTION);
        let reader = server.url_as("reader");
        let run = build(&reader, &bindir, "--like-index pay_v").json();
        assert_same_size(&run, &mut server, "pay_v");
        assert_eq!(run["workload"]["rows"], 20000);
        build(&reader, &bindir, "--index 'CREATE INDEX ON pay (secret)'")
            .exits(2)
            .says("may not read the column \"secret\"");
        assert_eq!(server.value(NEXT_TRANSACTION), before);
    }
}

#[test]
fn what_the_index_depends_on_comes_along() {
    let schema = r#"
        CREATE SCHEMA "My app"; CREATE EXTENSION pg_trgm SCHEMA "My app"; CREATE EXTENSION btree_gin;
        CREATE TYPE "My app".mood AS ENUM ('sad', 'it''s fine');
        CREATE DOMAIN code AS text CHECK (VALUE <> '');
        CREATE COLLATION numbers (provider = icu, locale = 'en-u-kn');
        CREATE TEXT SEARCH CONFIGURATION mine (COPY = english);
        CREATE FUNCTION inner_part(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT left($1, 9)';
        CREATE FUNCTION "My app".part(text) RETURNS text IMMUTABLE LANGUAGE plpgsql
            AS 'BEGIN RETURN public.inner_part($1); END';
        CREATE TABLE "My app"."T" AS SELECT 'sad'::"My app".mood m, md5(i::text)::code c,
            ('item ' || i) COLLATE numbers AS n FROM generate_series(1, 5000) i;
        CREATE INDEX sorted ON "My app"."T" (m, "My app".part(c), n);
        CREATE INDEX inverted ON "My app"."T" USING gin
            (m, n "My app".gin_trgm_ops, to_tsvector('mine', c))"#;
    let Some((mut server, bindir)) = origin(DEBIAN, schema) else {
        return;
    };
    for index in [r#""My app".sorted"#, r#""My app".inverted"#] {
        let run = build(&server.url(), &bindir, &format!("--like-index '{index}'")).json();
        assert_same_size(&run, &mut server, index);
        assert!(!mentions(&run["warnings"], "carr"), "{run}");
    }
}

#[test]
fn what_cannot_come_along_is_named() {
    let schema = "CREATE TABLE people AS SELECT 1 id, 'x'::text AS name;
        CREATE FUNCTION owner_of(int) RETURNS text IMMUTABLE LANGUAGE plpgsql
            AS 'BEGIN RETURN (SELECT name FROM public.people WHERE id = $1); END';
        CREATE TABLE posts AS SELECT generate_series(1, 100) author;
        CREATE OPERATOR CLASS own_ops FOR TYPE int USING hash AS OPERATOR 1 =, FUNCTION 1 hashint4(int)";
    let Some((server, bindir)) = origin(DEBIAN, schema) else {
        return;
    };
    let of = |keys| {
        build(
            &server.url(),
            &bindir,
            &format!("--index 'CREATE INDEX ON posts {keys}'"),
        )
    };
    of("USING hash (author own_ops)")
        .exits(2)
        .says("could not carry over the operator class \"own_ops\"");
    of("(owner_of(author))")
        .exits(1)
        .says("did not carry over the table \\\"people\\\"");
}

#[test]
fn partitions_come_along_and_several_definitions_are_compared() {
    let schema = "CREATE TABLE p (day int, v text) PARTITION BY RANGE (day);
        CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (5);
        CREATE TABLE p2 PARTITION OF p DEFAULT;
        INSERT INTO p SELECT i % 9, md5(i::text) FROM generate_series(1, 9000) i;
        CREATE INDEX ON p (v)";
    let Some((mut server, bindir)) = origin(NEWEST, schema) else {
        return;
    };
    let indexes = "--index 'CREATE INDEX ON p (v)' --index 'CREATE INDEX ON p USING hash (v)'";
    let run = build(&server.url(), &bindir, indexes).json();
    assert_eq!(run["workload"]["rows"], 9000);
    assert_eq!(run["variants"][1]["name"], "hash");
    assert_eq!(
        run["variants"][0]["index"]["bytes"].to_string(),
        server.value("SELECT pg_relation_size('p1_v_idx') + pg_relation_size('p2_v_idx')")
    );
}

#[test]
fn a_standby_will_do() {
    let Some((mut server, bindir)) = origin(NEWEST, PAY) else {
        return;
    };
    server.become_standby();
    let run = build(&server.url(), &bindir, "--like-index pay_v").json();
    assert_same_size(&run, &mut server, "pay_v");
}

#[test]
fn a_pooler_will_do_and_its_connections_keep_their_settings() {
    let changed =
        "SELECT count(*) FROM pg_settings WHERE source = 'session' AND name <> 'application_name'";
    for settings in [
        "pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 4",
        "pool_mode = statement",
    ] {
        let Some((mut server, bindir)) = origin(DEBIAN, PAY) else {
            return;
        };
        let Some(pooler) = Pooler::start(&server, settings) else {
            return;
        };
        let run = build(&pooler.url, &bindir, "--like-index pay_v").json();
        assert_same_size(&run, &mut server, "pay_v");
        let mut application = pooler.connect();
        for _ in 0..8 {
            assert_eq!(
                application.row::<String>(changed).unwrap(),
                "0",
                "{settings}"
            );
        }
    }
}

#[test]
fn rows_that_a_policy_hides_are_not_passed_over() {
    let Some((mut server, bindir)) = origin(DEBIAN, PAY) else {
        return;
    };
    server.run(
        "CREATE ROLE reader LOGIN; GRANT SELECT ON pay TO reader;
         ALTER TABLE pay ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON pay USING (id < 9)",
    );
    build(&server.url_as("reader"), &bindir, "--like-index pay_v")
        .exits(2)
        .says("BYPASSRLS");
}

#[test]
fn rows_go_to_a_running_server_only_after_a_yes() {
    let Some(((mut server, _), mut target)) = origin(DEBIAN, PAY).zip(Server::start(DEBIAN)) else {
        return;
    };
    let before = target.value(NEXT_TRANSACTION);
    build(&server.url(), &target.url(), "--like-index pay_v")
        .exits(2)
        .says("copies \"v\" of public.pay")
        .says("pass --yes");
    assert_eq!(target.value(NEXT_TRANSACTION), before);
    let run = build(&server.url(), &target.url(), "--like-index pay_v --yes").json();
    assert_same_size(&run, &mut server, "pay_v");
    assert_eq!(target.leftovers(), 0);
}

#[test]
fn a_lock_timeout_names_the_table_and_the_holder() {
    let Some((mut server, bindir)) = origin(DEBIAN, PAY) else {
        return;
    };
    let holder = server.value("SELECT pg_backend_pid()");
    server.run("BEGIN; LOCK pay");
    build(&server.url(), &bindir, "--like-index pay_v")
        .exits(1)
        .says(&format!("a lock on pay, behind process {holder}"));
}

#[test]
fn reading_gives_way_to_whoever_wants_the_table() {
    let Some((mut server, bindir)) = origin(DEBIAN, PAY) else {
        return;
    };
    // The reading stands still at the value that is stored out of line.
    server.run(
        "ALTER TABLE pay ALTER secret SET STORAGE EXTERNAL;
         INSERT INTO pay VALUES (0, '', repeat('x', 9000))",
    );
    let mut gate = server.connect();
    let toast = server.value("SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 'pay'");
    gate.execute(&format!("BEGIN; REINDEX INDEX {toast}_index"))
        .unwrap();
    let sandbox = Sandbox::new();
    let child = sandbox.start(&format!(
        "build --index 'CREATE INDEX ON pay USING hash (secret)' --from '{}' --server {bindir}",
        server.url()
    ));
    let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted";
    wait_until("the reading waits", || server.value(waiting) != "0");
    server.run("SET lock_timeout = '60s'; ALTER TABLE pay ADD later int");
    Ran::from(child.wait_with_output().unwrap())
        .exits(1)
        .says("so spgbench stopped reading");
}

#[test]
fn the_copy_has_the_sources_buffers_and_worker_processes() {
    let Some((mut server, bindir)) = origin(NEWEST, PAY) else {
        return;
    };
    let settings = [
        "shared_buffers=48MB",
        "max_worker_processes=0",
        "wal_compression=pglz",
    ];
    server.cluster.settings.extend(settings.map(String::from));
    server.restart();
    server.run("ALTER TABLE pay SET (parallel_workers = 2)");
    let run = build(&server.url(), &bindir, "--like-index pay_v").json();
    let built = &run["variants"][0];
    assert_eq!(built["server"]["settings"]["shared_buffers"], "48MB");
    assert_eq!(built["server"]["settings"]["wal_compression"], "pglz");
    assert_eq!(built["workers"]["requested"], 2);
    assert_eq!(built["workers"]["started"], 0);
}

#[test]
fn a_key_that_is_stored_out_of_line_keeps_the_tables_pages_and_so_its_worker() {
    let schema = "CREATE TABLE doc (body text, rest text);
        ALTER TABLE doc ALTER body SET STORAGE EXTERNAL;
        INSERT INTO doc SELECT repeat(md5(i::text), 70), repeat('x', 1500)
        FROM generate_series(1, 6000) i; CREATE INDEX doc_md5 ON doc (md5(body))";
    let Some((server, bindir)) = origin(NEWEST, schema) else {
        return;
    };
    let run = build(&server.url(), &bindir, "--like-index doc_md5").json();
    assert_eq!(run["variants"][0]["workers"]["requested"], 1);
}
