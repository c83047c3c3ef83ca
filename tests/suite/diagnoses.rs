//! Each diagnosis on a real server, with its cure tried; and none for a healthy build.

use regex::Regex;
use serde_json::{Value, json};

use crate::common::{Sandbox, named, number};
use crate::postgres::{DEBIAN, NEWEST, Server, bindir};
use crate::running::QUICK;

fn diagnoses(version: &str, workload: &str) -> Option<Value> {
    let command = format!("build w.sql --server {} {QUICK} --json", bindir(version)?);
    Some(Sandbox::new().write("w.sql", workload).run(&command).json()["diagnoses"].take())
}

/// The diagnosis of this kind, which must have the `words` in its finding.
#[track_caller]
fn found(version: &str, workload: &str, kind: &str, words: &str) -> Option<Value> {
    let diagnosis = named(&diagnoses(version, workload)?, "kind", kind).clone();
    assert!(
        diagnosis["finding"].as_str().unwrap().contains(words),
        "{diagnosis}"
    );
    Some(diagnosis)
}

#[test]
fn a_healthy_build_gets_none_with_any_built_in_method() {
    let table = "CREATE TABLE t AS SELECT i, md5(i::text) v, point(random(), random()) p, \
                 ARRAY[i % 997, i] tags FROM generate_series(1, 30000) i";
    for index in [
        "btree (lower(v))",
        "hash (v)",
        "gin (tags)",
        "gist (p)",
        "spgist (p)",
        "brin (i) WITH (pages_per_range = 8)",
    ] {
        let workload = format!("{table}; CREATE INDEX ON t USING {index}");
        let Some(all) = diagnoses(NEWEST, &workload) else {
            return;
        };
        assert_eq!(all, json!([]), "{index}");
    }
}

#[test]
fn a_healthy_multi_column_partial_covering_or_partitioned_index_gets_none() {
    let rows = "SELECT 1 + i % 8 AS tenant, i AS id, md5(i::text) AS memo FROM generate_series(1, 15000) i";
    let plain = format!("CREATE TABLE t AS {rows}");
    let partitioned = format!(
        "CREATE TABLE t (tenant int, id int, memo text) PARTITION BY HASH (id);
         CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
         CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
         INSERT INTO t {rows}"
    );
    for (table, index) in [
        (&plain, "ALTER TABLE t ADD PRIMARY KEY (tenant, id)"),
        (&plain, "CREATE INDEX ON t (tenant, memo) WHERE id % 3 = 0"),
        (&plain, "CREATE INDEX ON t (tenant) WHERE id % 7 = 0"),
        (&plain, "CREATE INDEX ON t (tenant) INCLUDE (id)"),
        (&partitioned, "ALTER TABLE t ADD PRIMARY KEY (tenant, id)"),
    ] {
        let Some(all) = diagnoses(NEWEST, &format!("{table}; {index}")) else {
            return;
        };
        assert_eq!(all, json!([]), "{index}");
    }
}

#[test]
fn each_reason_for_fewer_workers_is_given() {
    let table = |rows: u32| {
        format!(
            "CREATE TABLE t AS SELECT i, repeat('x', 200) v FROM generate_series(1, {rows}) i;
             CREATE FUNCTION own(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
             SET max_parallel_maintenance_workers = 3; SET maintenance_work_mem = '256MB'"
        )
    };
    let small = "SET min_parallel_table_scan_size = 0";
    for (rest, reason, is_tried) in [
        (
            "CREATE INDEX ON t USING hash (i)".to_string(),
            "cannot build a hash index in parallel",
            false,
        ),
        (
            "CREATE INDEX ON t (i)".to_string(),
            "is large enough for 0",
            true,
        ),
        (
            format!("{small}; SET maintenance_work_mem = '48MB'; CREATE INDEX ON t (i)"),
            "each worker need 32MB",
            true,
        ),
        (
            format!("{small}; CREATE INDEX ON t (own(i))"),
            "own() is not declared PARALLEL SAFE",
            true,
        ),
    ] {
        let workload = format!("{}; {rest}", table(5000));
        let Some(diagnosis) = found(DEBIAN, &workload, "workers", reason) else {
            return;
        };
        assert_eq!(diagnosis["tried"].is_object(), is_tried, "{diagnosis}");
    }
}

#[test]
fn the_workers_that_are_advised_are_those_that_the_advice_brings() {
    // The build sleeps, so workers speed it up however busy the machine is.
    let workload = "CREATE FUNCTION slow(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
            'BEGIN PERFORM pg_sleep(0.02) WHERE current_query() ~ ''^CREATE''; RETURN $1; END';
        CREATE TABLE t WITH (fillfactor = 10) AS SELECT i, repeat('x', 900) v FROM generate_series(1, 100) i;
        SET max_parallel_maintenance_workers = 3; SET maintenance_work_mem = '48MB';
        ADVICE CREATE INDEX ON t (slow(i))";
    let Some(diagnosis) = found(DEBIAN, &workload.replace("ADVICE", ""), "workers", "got 0") else {
        return;
    };
    let advice = "ALTER FUNCTION slow(integer) PARALLEL SAFE;\n\
                  SET maintenance_work_mem = '128MB';\nSET min_parallel_table_scan_size = 0;";
    assert_eq!(diagnosis["sql"], advice, "{diagnosis}");
    let cured = diagnoses(DEBIAN, &workload.replace("ADVICE", advice)).unwrap();
    assert!(!cured.to_string().contains("\"workers\""), "{cured}");
}

#[test]
fn values_in_toast_are_named_as_the_reason_for_a_small_table() {
    let workload = "CREATE TABLE t (i int, v text); ALTER TABLE t ALTER v SET STORAGE EXTERNAL;
        INSERT INTO t SELECT i, repeat('x', 9000) FROM generate_series(1, 50) i;
        SET max_parallel_maintenance_workers = 3; CREATE INDEX ON t (i)";
    found(
        NEWEST,
        workload,
        "workers",
        "of its values in TOAST do not count",
    );
}

#[test]
fn no_workers_are_added_to_memory_with_which_they_crash_pgvector() {
    for memory in ["64kB", "3500kB"] {
        let workload = format!(
            "CREATE EXTENSION vector; CREATE TABLE t WITH (parallel_workers = 0) AS
             SELECT ARRAY[i, i % 7, i % 5]::vector(3) v FROM generate_series(1, 20) i;
             SET max_parallel_maintenance_workers = 3; SET maintenance_work_mem = '{memory}';
             CREATE INDEX ON t USING hnsw (v vector_l2_ops)"
        );
        let Some(diagnosis) = found(NEWEST, &workload, "workers", "parallel_workers = 0") else {
            return;
        };
        assert!(
            diagnosis["tried"].is_null() && diagnosis["sql"].is_null(),
            "{diagnosis}"
        );
        assert!(diagnosis["advice"].to_string().contains("crash pgvector"));
    }
}

#[test]
fn nothing_is_tried_on_a_running_server() {
    let Some(server) = Server::start(NEWEST) else {
        return;
    };
    let workload = "CREATE TABLE t AS SELECT i % 2 AS k FROM generate_series(1, 10000) i;
                    CREATE INDEX ON t USING hash (k)";
    let command = format!(
        "build w.sql --server '{}' --yes {QUICK} --json",
        server.url()
    );
    let run = Sandbox::new().write("w.sql", workload).run(&command).json();
    assert!(named(&run["diagnoses"], "kind", "few-distinct")["tried"].is_null());
}

#[test]
fn the_memory_that_is_advised_avoids_a_spill_or_a_cliff() {
    let sort = "CREATE TABLE t AS SELECT md5(i::text) v FROM generate_series(1, 100000) i;
                MEMORY CREATE INDEX ON t (v)";
    let graph = "CREATE EXTENSION vector; CREATE TABLE t AS
                 SELECT ARRAY[random(), random(), random()]::vector(3) v FROM generate_series(1, 2500);
                 MEMORY CREATE INDEX ON t USING hnsw (v vector_l2_ops)";
    let amount = Regex::new(r"needs about ([\d.]+) MB|'(\d+)MB'").unwrap();
    for (workload, kind) in [(sort, "spill"), (graph, "memory-cliff")] {
        let short = workload.replace("MEMORY", "SET maintenance_work_mem = '1MB';");
        let Some(diagnosis) = found(NEWEST, &short, kind, "In memory, the same rows built in")
        else {
            return;
        };
        // The finding has the amount even where the trial gained too little to advise it.
        let text = format!("{} {}", diagnosis["finding"], diagnosis["sql"]);
        let (_, [megabytes]) = amount.captures(&text).unwrap().extract();
        let setting = format!("SET maintenance_work_mem = '{megabytes}MB';");
        let cured = workload.replace("MEMORY", &setting);
        assert_eq!(diagnoses(NEWEST, &cured), Some(json!([])), "{kind}");
    }
}

#[test]
fn few_distinct_keys_in_a_hash_index() {
    let workload = "CREATE TABLE t AS SELECT i % 3 AS k FROM generate_series(1, 90000) i;
                    CREATE INDEX ON t USING hash (k) WHERE k >= 0";
    let Some(diagnosis) = found(NEWEST, workload, "few-distinct", "3 distinct keys") else {
        return;
    };
    assert_eq!(
        diagnosis["sql"],
        "CREATE INDEX ON public.t (k) WHERE k >= 0;"
    );
    assert!(diagnosis["tried"].is_object());
}

#[test]
fn row_order_that_leaves_a_gist_index_almost_empty() {
    let workload = "CREATE EXTENSION cube; CREATE TABLE t AS
                    SELECT cube(ARRAY[i, i, i]::float8[]) v FROM generate_series(1, 500) i;
                    CREATE INDEX ON t USING gist (v)";
    let Some(diagnosis) = found(DEBIAN, workload, "row-order", "shuffled") else {
        return;
    };
    let tried = &diagnosis["tried"];
    assert!(number(&tried["index_bytes_before"]) > 10.0 * number(&tried["index_bytes"]));
}

#[test]
#[ignore = "slow"]
fn a_function_is_named_with_the_table_that_it_reads() {
    let workload =
        "CREATE TABLE towns AS SELECT i id, 't' || i AS name FROM generate_series(1, 3000) i;
        CREATE FUNCTION town_of(int) RETURNS text IMMUTABLE LANGUAGE plpgsql
            AS 'BEGIN RETURN (SELECT name FROM public.towns WHERE id = $1); END';
        CREATE TABLE t AS SELECT generate_series(1, 3000) town; CREATE INDEX ON t (town_of(town))";
    found(
        NEWEST,
        workload,
        "function",
        "town_of(), which reads towns once for each row",
    );
}

#[test]
fn a_collation_is_measured_against_c() {
    let workload = "CREATE COLLATION slow (provider = icu, locale = 'en-u-kn-ks-identic');
        CREATE TABLE t AS SELECT (repeat('é', 40) || random()) COLLATE slow AS v FROM generate_series(1, 100000);
        CREATE INDEX ON t (v)";
    found(
        DEBIAN,
        workload,
        "collation",
        "In the collation \"C\", the same rows built in",
    );
}

#[test]
fn searches_that_read_most_of_the_table() {
    let workload =
        "CREATE TABLE t AS SELECT i * 7919 % 50021 AS k FROM generate_series(1, 50000) i;
                    CREATE INDEX ON t USING brin (k) WHERE k > 5";
    if let Some(diagnosis) = found(NEWEST, workload, "lossy", "Through a btree it read") {
        assert_eq!(
            diagnosis["sql"],
            "CREATE INDEX ON public.t (k) WHERE k > 5;"
        );
    }
}

#[test]
fn a_users_index_gets_the_same_diagnoses_by_every_way() {
    let Some((mut server, bindir)) = Server::start(NEWEST).zip(bindir(NEWEST)) else {
        return;
    };
    server.run(
        "CREATE TABLE b WITH (autovacuum_enabled = off) AS SELECT i, md5(i::text) v FROM generate_series(1, 50000) i;
         CREATE INDEX bloated ON b (v); DELETE FROM b WHERE i % 20 <> 0;
         CREATE TABLE line AS SELECT point(i, i) p FROM generate_series(1, 25000) i;
         CREATE INDEX chain ON line USING spgist (p)",
    );
    let from = format!("--from '{}' --server {bindir}", server.url());
    for (index, kind) in [("bloated", "bloat"), ("chain", "row-order")] {
        let mut commands = vec![
            format!("build --like-index {index} {from} {QUICK}"),
            format!("forecast --like-index {index} {from} --budget 30"),
        ];
        // Only a trial shows what the order of the rows costs, and a running server gets none.
        if kind != "row-order" {
            commands.push(format!("{} {QUICK}", server.like_index(index)));
        }
        for command in commands {
            named(
                &Sandbox::new().run(&format!("{command} --json")).json()["diagnoses"],
                "kind",
                kind,
            );
        }
    }
    assert_eq!(server.leftovers(), 0);
}

#[test]
fn a_failed_build_says_in_which_phase_and_after_how_long() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let workload = "CREATE FUNCTION late(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
                        'BEGIN PERFORM pg_sleep(1) WHERE $1 = 1; RETURN 1 / ($1 - 2); END';
                    CREATE TABLE t AS SELECT generate_series(1, 2) i; CREATE INDEX ON t (late(i))";
    Sandbox::new()
        .write("w.sql", workload)
        .run(&format!("build w.sql --server {bindir} {QUICK}"))
        .exits(1)
        .says("division by zero")
        .says("building index: scanning table")
        .says("the build had run for");
}

#[test]
fn memory_that_the_setting_does_not_bound_is_named_with_its_function() {
    let workload = "CREATE FUNCTION keep(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
          PERFORM set_config('kept.k' || n, repeat('x', 200000), true); RETURN n; END $$;
        CREATE TABLE t AS SELECT generate_series(1, 600) i;
        SET maintenance_work_mem = '4MB'; CREATE INDEX ON t (keep(i)) WHERE i > 0";
    if let Some(diagnosis) = found(NEWEST, workload, "memory-growth", "at 4MB") {
        assert!(diagnosis["advice"].to_string().contains("keep()"));
    }
}

#[test]
fn time_in_decompressing_is_told_from_time_in_a_function() {
    let workload =
        "CREATE TABLE t AS SELECT jsonb_build_object('k', i, 'log', repeat(md5(i::text) || ' step ', 6000)) body
        FROM generate_series(1, 2500) i; CREATE INDEX ON t ((body ->> 'k'))";
    if let Some(diagnosis) = found(NEWEST, workload, "toast", "decompressing") {
        assert!(diagnosis["tried"].is_object(), "{diagnosis}");
    }
}
