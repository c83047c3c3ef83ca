//! Definitions as variants, and what each index is worth: queries, recall, writes and amcheck.

use serde_json::{Value, json};

use crate::common::{Ran, Sandbox, mentions, named, number, variant};
use crate::postgres::{DEBIAN, NEWEST, Server, bindir};
use crate::running::QUICK;

const SCATTERED: &str = "CREATE TABLE t AS SELECT i * 7919 % 20011 AS k, repeat('x', 60) AS pad \
                         FROM generate_series(1, 20000) i;";
const BTREE_AND_BRIN: &str =
    "--index 'CREATE INDEX ON t (k)' --index 'CREATE INDEX ON t USING brin (k)'";

/// Builds `sql` on one server. Any other file must be in the sandbox already.
fn build_in(sandbox: &Sandbox, version: &str, sql: &str, options: &str) -> Option<Ran> {
    sandbox.write("w.sql", sql);
    let server = bindir(version)?;
    Some(sandbox.run(&format!(
        "build w.sql --server pg={server} --full {options}"
    )))
}

fn build(sql: &str, options: &str) -> Option<Value> {
    Some(build_in(&Sandbox::new(), NEWEST, sql, &format!("{options} --json"))?.json())
}

#[test]
fn brin_on_scattered_values_is_shown_to_read_the_whole_table() {
    let sandbox = Sandbox::new();
    let options = format!("{BTREE_AND_BRIN} --runs 5 --no-profile --out run");
    let Some(ran) = build_in(&sandbox, NEWEST, SCATTERED, &options) else {
        return;
    };
    let ran = ran.exits(0).says("searches are");
    assert!(!ran.out.contains("identical code") && !ran.out.contains("allowance"));
    let run = sandbox.json("run/run.json");
    let [btree, brin] = ["btree", "brin"].map(|name| variant(&run, name));
    assert_eq!(brin["statement"], "CREATE INDEX ON t USING brin (k)");
    assert_eq!(btree["queries"]["heap_pages_read"], 20);
    assert!(number(&brin["queries"]["heap_pages_read"]) > 20.0 * 200.0);
    assert_eq!(run["query_comparisons"][0]["verdict"], "slower");
    assert_eq!(
        run["workload"]["search"],
        "SELECT k FROM public.t WHERE k = $1"
    );
    sandbox.run("gate run --max-query-slowdown 50").exits(3);
    sandbox.run("gate run --max-growth 0 --strict").exits(0);
}

#[test]
fn indexes_combine_with_servers_and_settings() {
    let Some(debian) = bindir(DEBIAN) else { return };
    let options = format!("--server old={debian} {BTREE_AND_BRIN} --set brin:work_mem=9MB {QUICK}");
    let Some(run) = build(SCATTERED, &options) else {
        return;
    };
    let variants = run["variants"].as_array().unwrap().iter();
    let found: Vec<Value> = variants
        .map(|variant| json!([variant["name"], variant["server"]["settings"]["work_mem"]]))
        .collect();
    let expected = json!([
        ["pg-btree", "4MB"],
        ["pg-brin", "9MB"],
        ["old-btree", "4MB"],
        ["old-brin", "9MB"]
    ]);
    assert_eq!(json!(found), expected);
}

#[test]
fn indexes_are_compared_on_a_running_server() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox
        .write("w.sql", SCATTERED)
        .write("writes.sql", "DELETE FROM t");
    let command = format!(
        "build w.sql --server '{}' {BTREE_AND_BRIN} {QUICK}",
        server.url()
    );
    let run = sandbox.run(&format!("{command} --json")).json();
    assert_eq!(run["query_comparisons"][0]["variant"], "brin");
    let with_writes = sandbox.run(&format!("{command} --writes writes.sql"));
    with_writes.exits(2).says("needs --server BINDIR");
    assert_eq!(server.leftovers(), 0);
}

#[test]
fn a_slip_in_the_users_sql_is_refused_before_anything_is_built() {
    let sandbox = Sandbox::new();
    sandbox
        .write("q.sql", "SELECT * FROM tt WHERE k = 1")
        .write("writes.sql", "DELETE FROM t;\nUPDATE t SET kk = 1")
        .write("undone.sql", "BEGIN; DELETE FROM t; ROLLBACK");
    // Building this index on the table's rows would divide by zero.
    let sql = format!("{SCATTERED} CREATE INDEX ON t ((1 / (k - k)))");
    for (options, cause) in [
        (
            "--index 'CREATE INDEX ON t USING brim (k)'",
            "\"brim\" does not exist",
        ),
        ("--index 'CREATE INDEX ON tt (k)'", "\"tt\" does not exist"),
        ("--queries q.sql", "\"tt\" does not exist"),
        ("--writes writes.sql", "writes.sql, line 2: column \"kk\""),
        ("--writes undone.sql", "may hold only"),
    ] {
        if let Some(ran) = build_in(&sandbox, NEWEST, &sql, options) {
            ran.exits(2).says(cause);
        }
    }
}

#[test]
fn searches_are_made_from_the_operators_of_any_class() {
    for (value, index, search) in [
        ("md5(i::text)::uuid", "USING hash (k)", "WHERE k = $1"),
        (
            "md5(i::text)::char(32)",
            "(k COLLATE \"POSIX\")",
            "\"POSIX\" = $1",
        ),
        ("md5(i::text)", "USING gin (k gin_trgm_ops)", "WHERE k % $1"),
        ("ARRAY[i, i % 7]", "USING gin (k)", "WHERE k @> $1"),
        (
            "jsonb_build_object('a', i)",
            "USING gin (k jsonb_path_ops)",
            "WHERE k @> $1",
        ),
        (
            "to_tsvector('simple', 'it''s w' || i)",
            "USING gin (k)",
            "WHERE k @@ $1",
        ),
        ("numrange(i, i + 3)", "USING gist (k)", "WHERE k && $1"),
        (
            "i",
            "((k * 2)) WHERE k > 900",
            "WHERE (k * 2) = $1 AND (k > 900)",
        ),
    ] {
        let sql = format!(
            "CREATE EXTENSION pg_trgm; CREATE TABLE t AS SELECT {value} AS k \
             FROM generate_series(1, 2000) i; CREATE INDEX ON t {index}"
        );
        let Some(run) = build(&sql, QUICK) else {
            return;
        };
        let queries = &variant(&run, "pg")["queries"];
        assert!(
            run["workload"]["search"]
                .as_str()
                .unwrap()
                .ends_with(search),
            "{run}"
        );
        assert_eq!(
            [&queries["count"], &queries["unused"]],
            [&json!(20), &Value::Null],
            "{index}"
        );
        assert_eq!(queries["wrong"], json!([]));
        assert!(
            number(&queries["heap_pages_read"]) >= 20.0,
            "{index} found nothing"
        );
    }
}

#[test]
fn searches_use_an_operator_that_all_indexes_have() {
    let sql = "CREATE TABLE t AS SELECT int4range(i, i + 3) k FROM generate_series(1, 2000) i";
    let indexes = "--index 'CREATE INDEX ON t USING gist (k)' --index 'CREATE INDEX ON t (k)'";
    if let Some(run) = build(sql, &format!("{indexes} {QUICK}")) {
        assert_eq!(
            run["workload"]["search"],
            "SELECT k FROM public.t WHERE k = $1"
        );
    }
}

#[test]
fn searches_meet_both_odd_and_even_rows() {
    // While the index is built, the function gives a wrong key for every other row.
    for wrong in [0, 1] {
        let sql = format!(
            "CREATE TABLE t AS SELECT generate_series(1, 2000) k;
             CREATE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
               RETURN $1 + ($1 % 2 = {wrong} AND current_query() ~ '^CREATE')::int * 9999; END $$;
             CREATE INDEX ON t USING hash (f(k))"
        );
        if let Some(ran) = build_in(&Sandbox::new(), NEWEST, &sql, QUICK) {
            ran.exits(0).says("WRONG in");
        }
    }
}

#[test]
fn arrays_are_searched_on_a_server_with_a_class_for_each_array_type() {
    let sql = "CREATE TABLE t AS SELECT ARRAY[i, -i] k FROM generate_series(1, 2000) i; \
               CREATE INDEX ON t USING gin (k)";
    if let Some(ran) = build_in(&Sandbox::new(), "9.6.3", sql, QUICK) {
        ran.exits(0).says("k @> $1");
    }
}

#[test]
fn a_note_says_where_no_search_can_be_made() {
    let sql = "CREATE TABLE t AS SELECT jsonb_build_object('a', i) k FROM generate_series(1, 99) i; \
               CREATE INDEX ON t ((k->>'b'))";
    if let Some(ran) = build_in(&Sandbox::new(), NEWEST, sql, QUICK) {
        ran.exits(0).says("no searches were made");
    }
}

#[test]
fn recall_is_measured_against_an_exact_scan() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let lists = |lists| {
        format!("--index 'l{lists}=CREATE INDEX ON t USING ivfflat (k) WITH (lists = {lists})'")
    };
    let indexes = [1, 40].map(lists).join(" ");
    let options = format!("--server {bindir} {indexes} --runs 3 --no-profile --out run");
    let ran = sandbox.run(&format!("build shape:type=vector+rows=2000 {options}"));
    ran.exits(0).says("recall falls from 100.0% to");
    let run = sandbox.json("run/run.json");
    assert_eq!(variant(&run, "l1")["queries"]["recall"], 1.0);
    let recall = number(&variant(&run, "l40")["queries"]["recall"]);
    assert!((0.1..0.8).contains(&recall), "{recall}");
    sandbox.run("gate run --min-recall 90").exits(3);
    sandbox
        .run("gate run --min-recall 5 --strict")
        .exits(0)
        .says("of l40 are approximate");
}

#[test]
fn every_round_of_writes_starts_from_the_same_state() {
    for version in ["9.6.3", NEWEST] {
        let sandbox = Sandbox::new();
        // A second run on the same rows would break the constraint, and after a rollback the
        // sequence would have moved on.
        sandbox.write(
            "writes.sql",
            "INSERT INTO t SELECT -i FROM generate_series(1, 5000) i;
             UPDATE t SET k = k + 100000 WHERE k < 0;
             SELECT 1 / (nextval('runs') = 1)::int;",
        );
        let sql = format!("{SCATTERED} CREATE SEQUENCE runs;");
        let indexes =
            "--index 'one=CREATE UNIQUE INDEX ON t (k)' --index 'two=CREATE INDEX ON t (k, pad)'";
        let options = format!("{indexes} --writes writes.sql --runs 3 --no-profile --json");
        let Some(ran) = build_in(&sandbox, version, &sql, &options) else {
            return;
        };
        let run = ran.json();
        let writes = &variant(&run, "one")["writes"];
        // 10,000 new entries of at least 20 bytes.
        assert!(
            (200e3..600e3).contains(&number(&writes["growth_bytes"])),
            "{writes}"
        );
        assert!(number(&writes["wal_bytes"]) > number(&writes["wal_bytes_without_index"]) + 500e3);
        let comparison = named(&run["write_comparisons"], "variant", "two");
        assert!(number(&comparison["low"]) < number(&comparison["high"]));
    }
}

#[test]
fn writes_that_need_the_index_are_timed_only_with_it() {
    for writes in [
        "INSERT INTO t VALUES (-1) ON CONFLICT (k) DO NOTHING",
        "DO $$ BEGIN FOR i IN 1..20000 LOOP DELETE FROM t WHERE k = 9 - i; END LOOP; END $$",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("writes.sql", writes);
        let sql = format!("{SCATTERED} CREATE UNIQUE INDEX ON t (k)");
        let options = format!("--writes writes.sql {QUICK} --json");
        let Some(ran) = build_in(&sandbox, NEWEST, &sql, &options) else {
            return;
        };
        let run = ran.json();
        let writes = &variant(&run, "pg")["writes"];
        assert!(number(&writes["seconds"]) > 0.0 && writes["seconds_without_index"].is_null());
        assert!(mentions(&run["notes"], "seem to need the index"));
    }
}

#[test]
fn writes_that_change_no_row_pass_no_rule() {
    let sandbox = Sandbox::new();
    sandbox.write("writes.sql", "DELETE FROM t WHERE k = -1");
    let options = format!("{BTREE_AND_BRIN} --writes writes.sql {QUICK} --out run");
    if let Some(ran) = build_in(&sandbox, NEWEST, SCATTERED, &options) {
        ran.exits(0).says("changes no row");
        sandbox
            .run("gate run --max-write-slowdown 900 --strict")
            .exits(4);
    }
}

#[test]
fn writes_may_choose_their_isolation_and_make_a_table_to_read_from() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "writes.sql",
        "BEGIN; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE;
         SELECT 5 AS k INTO TEMP batch; INSERT INTO t SELECT k FROM batch; COMMIT",
    );
    let sql = format!("{SCATTERED} CREATE INDEX ON t (k)");
    if let Some(ran) = build_in(
        &sandbox,
        NEWEST,
        &sql,
        &format!("--writes writes.sql {QUICK}"),
    ) {
        ran.exits(0);
    }
}

#[test]
fn amcheck_finds_an_index_that_does_not_match_its_table() {
    let sandbox = Sandbox::new();
    let sql = format!(
        "{SCATTERED} CREATE FUNCTION fickle(int) RETURNS float8 IMMUTABLE LANGUAGE plpgsql \
         AS 'BEGIN RETURN random(); END';"
    );
    let indexes =
        "--index 'sound=CREATE INDEX ON t (k)' --index 'fickle=CREATE INDEX ON t (fickle(k))'";
    let Some(ran) = build_in(
        &sandbox,
        DEBIAN,
        &sql,
        &format!("{indexes} {QUICK} --out run"),
    ) else {
        return;
    };
    ran.exits(0)
        .says("amcheck found no damage in the index of sound.")
        .says("but its index is damaged");
    sandbox
        .run("gate run")
        .exits(3)
        .says("lacks matching index tuple");
}
