//! `forecast`, and `scale` on SQL, against the real builds. Times are for the benchmark to judge.

use serde_json::Value;
use spgbench::testing::bench::Forecaster;
use spgbench::testing::config::ForecastConfig;
use spgbench::testing::measure::{RunContext, SampleBench, SilentUi, project_needs};
use spgbench::testing::os::Stop;
use spgbench::testing::text::Charset;

use crate::common::{Ran, Sandbox, mentions, named, number};
use crate::postgres::{DEBIAN, NEWEST, Server, bindir};
use crate::snapshots::shape;

const EVENTS: &str = "CREATE TABLE t AS SELECT i, md5(i::text) v, i * 7919 % 5003 AS few, \
    point(random(), random()) p, ARRAY[i % 100, i % 9973] tags FROM generate_series(1, 250000) i; \
    ANALYZE t";

fn forecast(sandbox: &Sandbox, server: &Server, version: &str, arguments: &str) -> Ran {
    let (url, bindir) = (server.url(), bindir(version).unwrap());
    sandbox.run(&format!(
        "forecast --from '{url}' --server {bindir} {arguments}"
    ))
}

/// What a build needs besides time. The command chooses its samples by the clock, and these are the
/// same on every machine.
fn projected(server: &Server, statement: &str, settings: &[String]) -> Value {
    let config = ForecastConfig::new(
        &server.url(),
        Some(statement),
        None,
        settings,
        Charset::default(),
    );
    let context = RunContext {
        stop: Stop::default(),
        ui: &SilentUi,
    };
    let forecaster = Forecaster::new(&config.unwrap(), bindir(NEWEST).as_deref(), &context);
    let mut bench = forecaster.unwrap().sample_server(0, &context).unwrap();
    let [empty, samples @ ..] =
        [0.0, 1.0 / 64.0, 1.0 / 8.0].map(|share| bench.build(share, &context).unwrap());
    serde_json::json!(project_needs(bench.stats(), &empty, &samples))
}

#[track_caller]
fn assert_holds(estimate: &Value, truth: &str, what: &str) {
    let range = number(&estimate["low"])..=number(&estimate["high"]);
    assert!(
        range.contains(&truth.parse().unwrap()),
        "{what}: {truth} and {estimate}"
    );
    assert!(range.end() / range.start() <= 4.0, "{what}: {estimate}");
}

#[test]
fn a_small_table_is_built_whole_and_the_folder_can_be_shown() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run("CREATE TABLE t AS SELECT generate_series(1, 2000) i; CREATE INDEX t_i ON t (i)");
    let sandbox = Sandbox::new();
    let found = forecast(&sandbox, &server, NEWEST, "--like-index t_i --out f --json").json();
    assert_eq!(found["rows"], 2000);
    assert_eq!(
        number(&found["index_bytes"]["value"]).to_string(),
        server.value("SELECT pg_relation_size('t_i')")
    );
    insta::assert_snapshot!("json-forecast", shape(&found));
    assert_eq!(
        sandbox.listing("f"),
        ["forecast.json", "forecast.md", "forecast.svg"]
    );
    roxmltree::Document::parse(&sandbox.read("f/forecast.svg")).unwrap();
    sandbox
        .run("show f")
        .exits(0)
        .says("The build will take about")
        .says("That time is for the machine");
    sandbox.assert_clean();
}

#[test]
#[ignore = "slow"]
fn the_range_holds_the_size_for_every_built_in_method() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run(EVENTS);
    for index in [
        "btree (v)",
        "btree (few)",
        "hash (v)",
        "gin (tags)",
        "gin ((ARRAY[i / 4]))",
        "gist (p)",
        "spgist (p)",
        "brin (i, v) WITH (pages_per_range = 1)",
    ] {
        let statement = format!("CREATE INDEX real ON t USING {index}");
        let size = projected(&server, &statement, &[])["index_bytes"].take();
        server.run(&statement);
        assert_holds(
            &size,
            &server.value("SELECT pg_relation_size('real')"),
            index,
        );
        server.run("DROP INDEX real");
    }
}

#[test]
#[ignore = "slow"]
fn a_sample_whose_sort_only_just_fits_gives_the_size_of_its_rows() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    // An eighth has a little over 65,536 rows, and 4MB has no room to double their array.
    server.run("CREATE TABLE t AS SELECT int8range(i, i + 9) v FROM generate_series(1, 560000) i; ANALYZE t");
    let settings = ["maintenance_work_mem=16MB".into()];
    let found = projected(&server, "CREATE INDEX ON t USING gist (v)", &settings);
    let bytes_a_row = number(&found["temp_bytes"]["value"]) / 560_000.0;
    // On disk, a row has its tuple of 32 bytes and its length.
    assert!((28.0..40.0).contains(&bytes_a_row), "{found}");
}

#[test]
#[ignore = "slow"]
fn summaries_that_workers_will_not_merge_have_their_full_size() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run(
        "CREATE TABLE t WITH (fillfactor = 25) AS SELECT random() v FROM generate_series(1, 480000); ANALYZE t",
    );
    let statement =
        "CREATE INDEX real ON t USING brin (v float8_minmax_multi_ops) WITH (pages_per_range = 4)";
    let found = projected(&server, statement, &[]);
    assert_eq!(found["workers"], 1);
    server.run(statement);
    assert_holds(
        &found["index_bytes"],
        &server.value("SELECT pg_relation_size('real')"),
        "size",
    );
}

#[test]
#[ignore = "slow"]
fn small_partitions_of_gin_take_more_for_a_row_than_the_largest() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run(
        "CREATE TABLE t (part int, tags int[]) PARTITION BY LIST (part);
         CREATE TABLE large PARTITION OF t DEFAULT;
         DO $$ BEGIN FOR d IN 0..39 LOOP
           EXECUTE format('CREATE TABLE t%s PARTITION OF t FOR VALUES IN (%s)', d, d); END LOOP; END $$;
         INSERT INTO t SELECT i % 100, ARRAY[(random() * 5000)::int, (random() * 5000)::int]
           FROM generate_series(1, 400000) i; ANALYZE t",
    );
    let statement = "CREATE INDEX real ON t USING gin (tags)";
    let size = projected(&server, statement, &[])["index_bytes"].take();
    server.run(statement);
    let real = server.value("SELECT sum(pg_relation_size(relid)) FROM pg_partition_tree('real')");
    assert_holds(&size, &real, "size");
}

#[test]
#[ignore = "slow"]
fn the_range_holds_the_temporary_files_of_gin_with_workers() {
    let Some((mut server, bindir)) = Server::start(NEWEST).zip(bindir(NEWEST)) else {
        return;
    };
    server.run(EVENTS);
    server.run("ALTER TABLE t SET (parallel_workers = 1)");
    // With the smaller memory, each process also sorts in a file of its own.
    for (key, memory) in [
        ("tags", "1GB"),
        ("(ARRAY[i / 4, -i / 2])", "1GB"),
        ("to_tsvector('simple', v)", "4MB"),
    ] {
        let statement = format!("CREATE INDEX ON t USING gin ({key})");
        let setting = format!("maintenance_work_mem={memory}");
        let real = format!(
            "build --index \"{statement}\" --from '{}' --server {bindir} --runs 1 --no-profile \
             --set {setting} --json",
            server.url()
        );
        let real = Sandbox::new().run(&real).json()["variants"][0].take();
        let found = projected(&server, &statement, &[setting]);
        assert_eq!(found["workers"], 1);
        assert_holds(&found["temp_bytes"], &real["temp_bytes"].to_string(), key);
    }
}

#[test]
#[ignore = "slow"]
fn workers_temporary_files_and_memory_are_those_of_the_real_build() {
    let Some((mut server, bindir)) = Server::start(DEBIAN).zip(bindir(DEBIAN)) else {
        return;
    };
    server.run(EVENTS);
    let (sandbox, statement) = (Sandbox::new(), "'CREATE INDEX ON t (v)'");
    let both = |memory: &str| {
        let set = format!("--set maintenance_work_mem={memory} --json");
        let real = format!(
            "build --index {statement} --from '{}' --server {bindir} --runs 1 --no-profile {set}",
            server.url()
        );
        (
            forecast(&sandbox, &server, DEBIAN, &format!("{statement} {set}")).json(),
            sandbox.run(&real).json()["variants"][0].take(),
        )
    };
    let (found, real) = both("4MB");
    assert_eq!(found["workers"], 0);
    assert_holds(
        &found["temp_bytes"],
        &real["temp_bytes"].to_string(),
        "temporary files",
    );
    assert_holds(&found["wal_bytes"], &real["wal_bytes"].to_string(), "WAL");
    named(&found["diagnoses"], "kind", "spill");

    let (enough, real) = both(&format!("{}B", found["memory_bytes"]));
    assert_eq!(
        [
            number(&enough["temp_bytes"]["value"]),
            number(&real["temp_bytes"])
        ],
        [0.0; 2]
    );

    let (parallel, real) = both("1GB");
    assert_eq!(parallel["workers"], real["workers"]["requested"]);
    assert_eq!(parallel["workers"], 2);
}

#[test]
fn the_memory_for_partitions_and_for_a_partial_index_is_enough_and_not_far_more() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run(&format!(
        "{EVENTS}; CREATE TABLE p (LIKE t) PARTITION BY HASH (i);
         CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (modulus 4, remainder 3);
         CREATE TABLE p1 PARTITION OF p FOR VALUES WITH (modulus 4, remainder 1);
         CREATE TABLE p2 PARTITION OF p FOR VALUES WITH (modulus 2, remainder 0);
         INSERT INTO p SELECT * FROM t; ANALYZE p"
    ));
    for index in ["ON p (v)", "ON t (v) WHERE i % 4 = 0"] {
        let serial = ["max_parallel_maintenance_workers=0".into()];
        let found = projected(&server, &format!("CREATE INDEX {index}"), &serial);
        let kilobytes = number(&found["memory_bytes"]) as u64 / 1024;
        let mut stays_in_memory = |kilobytes: u64| {
            let built = server.session.rolled_back(|session| {
                session.execute(&format!(
                    "SET max_parallel_maintenance_workers = 0; SET temp_file_limit = 0;
                     SET maintenance_work_mem = {kilobytes}; CREATE INDEX {index}"
                ))
            });
            built.is_ok()
        };
        assert!(stays_in_memory(kilobytes), "{index}: {found}");
        assert!(!stays_in_memory(kilobytes / 2), "{index}: {found}");
    }
}

#[test]
fn a_graph_that_will_outgrow_its_memory_is_foreseen_with_a_value_that_holds_it() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run(
        "CREATE EXTENSION vector; CREATE TABLE t AS
         SELECT ARRAY[random(), random(), random()]::vector(3) v FROM generate_series(1, 12000)",
    );
    let statement = "CREATE INDEX ON t USING hnsw (v vector_l2_ops)";
    let arguments = format!("'{statement}' --set maintenance_work_mem=2MB --json");
    let found = forecast(&Sandbox::new(), &server, NEWEST, &arguments).json();
    named(&found["diagnoses"], "kind", "memory-cliff");
    let enough = format!(
        "build --index '{statement}' --from '{}' --server {} --runs 1 --no-profile --json \
         --set maintenance_work_mem={}B",
        server.url(),
        bindir(NEWEST).unwrap(),
        found["memory_bytes"]
    );
    let run = Sandbox::new().run(&enough).json();
    assert!(!run.to_string().contains("no longer fits"), "{run}");
}

#[test]
fn what_a_sample_cannot_show_is_said() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run(
        "CREATE EXTENSION vector; CREATE TABLE t AS
         SELECT i, ARRAY[random(), random()]::vector(2) v FROM generate_series(1, 200000) i; ANALYZE t",
    );
    let of = |statement: &str| {
        let arguments = format!("'{statement}' --budget 0.001 --json");
        forecast(&Sandbox::new(), &server, NEWEST, &arguments).json()
    };
    let unique = of("CREATE UNIQUE INDEX ON t (i)");
    assert!(mentions(&unique["warnings"], "one duplicate fails"));
    let clustered = of("CREATE INDEX ON t USING ivfflat (v) WITH (lists = 480)");
    let unknown = named(&clustered["unknown"], "figure", "seconds");
    assert!(mentions(&unknown["why"], "IVFFlat first clusters"));
    assert_eq!(clustered["time_is_lower_bound"], true);
    let buffered =
        of("SET effective_cache_size = 100; CREATE INDEX ON t USING gist (box(point(i, i)))");
    named(&buffered["unknown"], "figure", "temp_bytes");
}

#[test]
fn many_partitions_have_the_size_of_all_and_the_temporary_files_of_one() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run(
        "CREATE TABLE p (d int, k text) PARTITION BY LIST (d);
         DO $$ BEGIN FOR d IN 0..19 LOOP
           EXECUTE format('CREATE TABLE p%s PARTITION OF p FOR VALUES IN (%s)', d, d); END LOOP; END $$;
         INSERT INTO p SELECT i % 20, md5(i::text) FROM generate_series(1, 600000) i; ANALYZE p",
    );
    let statement = "CREATE INDEX real ON p (k)";
    let found = projected(&server, statement, &["maintenance_work_mem=1MB".into()]);
    server.run(statement);
    let size = "SELECT sum(pg_relation_size(relid)) FROM pg_partition_tree('real')";
    assert_holds(&found["index_bytes"], &server.value(size), "size");
    // A sort writes each key with its header and its length.
    let one_partition = 30_000.0 * (48.0 + 4.0);
    let in_partitions = number(&found["temp_bytes"]["value"]) / one_partition;
    assert!((0.75..1.33).contains(&in_partitions), "{found}");
}

#[test]
fn an_inlined_function_takes_no_worker_away_and_null_vectors_no_memory() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run(
        "CREATE EXTENSION vector; CREATE TABLE t WITH (parallel_workers = 1) AS
         SELECT i, (CASE WHEN i % 100 = 0 THEN ARRAY[i, 1] END)::vector(2) v FROM generate_series(1, 100000) i;
         CREATE FUNCTION inlined(int) RETURNS int IMMUTABLE RETURN $1 + 1;
         CREATE FUNCTION called(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
         CREATE FUNCTION calling(int) RETURNS int IMMUTABLE PARALLEL SAFE RETURN called($1)",
    );
    for (function, workers) in [("inlined", 1), ("called", 0), ("calling", 0)] {
        let found = projected(&server, &format!("CREATE INDEX ON t ({function}(i))"), &[]);
        assert_eq!(found["workers"], workers, "{function}");
    }
    let graph = projected(
        &server,
        "CREATE INDEX ON t USING hnsw (v vector_l2_ops)",
        &[],
    );
    assert!(number(&graph["memory_bytes"]) < 8e6, "{graph}");
}

#[test]
fn ivfflat_fails_for_the_memory_that_its_server_asks_for_and_has_its_size() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run(
        "CREATE EXTENSION vector; CREATE TABLE t AS SELECT
         ARRAY(SELECT sin(i * j * 1.37) FROM generate_series(1, 16) j)::vector(16) v FROM generate_series(1, 15000) i;
         ANALYZE t; SET maintenance_work_mem = '4MB'",
    );
    let statement = "CREATE INDEX real ON t USING ivfflat (v) WITH (lists = 150)";
    let arguments = format!("'{statement}' --set maintenance_work_mem=4MB --budget 0.001 --out f");
    let sandbox = Sandbox::new();
    forecast(&sandbox, &server, NEWEST, &arguments)
        .exits(1)
        .says("to cluster its rows");
    let found = sandbox.json("f/forecast.json");
    let megabytes = number(&found["memory_bytes"]) as u64 >> 20;
    let refusal = server.session.execute(statement).unwrap_err().to_string();
    assert!(
        refusal.contains(&format!("required is {megabytes} MB")),
        "{refusal}: {found}"
    );
    server.run(found["settings"][0].as_str().unwrap());
    server.run(statement);
    assert_holds(
        &found["index_bytes"],
        &server.value("SELECT pg_relation_size('real')"),
        "size",
    );
}

#[test]
fn the_wal_follows_the_sources_level_and_its_hint_bits() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    for (table, settings) in [
        ("hinted", &["wal_log_hints=on"][..]),
        (
            "minimal",
            &[
                "wal_log_hints=off",
                "wal_level=minimal",
                "max_wal_senders=0",
            ],
        ),
    ] {
        (server.cluster.settings).extend(settings.iter().map(ToString::to_string));
        server.restart();
        server.run(&format!(
            "CREATE TABLE {table} WITH (fillfactor = 20) AS SELECT i, repeat('x', 60) FROM generate_series(1, 300000) i"
        ));
        server.run("CHECKPOINT");
        let statement = format!("CREATE INDEX ON {table} (i)");
        let arguments = format!("'{statement}' --budget 0.001 --json");
        let wal = forecast(&Sandbox::new(), &server, NEWEST, &arguments).json()["wal_bytes"].take();
        let before = server.value("SELECT pg_current_wal_insert_lsn()");
        server.run(&statement);
        let truth = server.value(&format!("SELECT pg_current_wal_insert_lsn() - '{before}'"));
        match table {
            "hinted" => assert_holds(&wal, &truth, table),
            _ => assert!(
                number(&wal["high"]).max(truth.parse().unwrap()) < 1e6,
                "{wal} {truth}"
            ),
        }
    }
}

#[test]
fn across_major_versions_a_live_index_is_not_called_bloated() {
    const OLD: &str = "9.6.3";
    let Some(mut server) = Server::start(OLD) else {
        return;
    };
    server.run(
        "CREATE TABLE t AS SELECT i % 10 k FROM generate_series(1, 200000) i;
         CREATE INDEX t_k ON t (k); ANALYZE t",
    );
    for (version, is_other) in [(OLD, false), (NEWEST, true)] {
        let found = forecast(&Sandbox::new(), &server, version, "--like-index t_k --json").json();
        assert_eq!(found["diagnoses"], serde_json::json!([]), "{version}");
        assert_eq!(mentions(&found["warnings"], "another major"), is_other);
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let Some(mut server) = Server::start(DEBIAN) else {
        return;
    };
    server.run("CREATE TABLE t AS SELECT 1 i");
    let sandbox = Sandbox::new();
    for (arguments, cause) in [
        ("'DROP TABLE t'", "CREATE INDEX"),
        ("missing.sql", "cannot read missing.sql"),
        ("'CREATE INDEX ON missing (i)'", "no table called missing"),
        ("'CREATE INDEX ON t (i, j)'", "\"j\" does not exist"),
        (
            "'CREATE INDEX ON t USING gist (i)'",
            "no default operator class",
        ),
        (
            "'CREATE INDEX ON t (nope)'",
            "(nope) names no stored column",
        ),
        ("--like-index missing", "missing"),
        ("'CREATE INDEX ON t (i)' --set no_such=1", "no_such"),
    ] {
        forecast(&sandbox, &server, DEBIAN, arguments)
            .exits(2)
            .says(cause);
    }
    assert_eq!(server.value("SELECT count(*) FROM t"), "1");
    assert_eq!(sandbox.listing("reports"), [""; 0]);
    sandbox.assert_clean();
}

#[test]
fn scale_takes_sql_by_its_first_rows_or_by_a_variable() {
    let Some((mut server, bindir)) = Server::start(NEWEST).zip(bindir(NEWEST)) else {
        return;
    };
    let workload = |rows: &str| {
        format!(
            "CREATE TABLE t AS SELECT md5(i::text)::uuid k FROM generate_series(1, {rows}) i;
             CREATE INDEX t_k ON t (k)"
        )
    };
    server.run(&workload("200000"));
    let size = server.value("SELECT pg_relation_size('t_k')");
    for rows in ["40000", ":rows"] {
        let command = format!(
            "scale w.sql --rows 10k,20k,40k --forecast 200k --runs 1 --server {bindir} --json"
        );
        let scaled = Sandbox::new()
            .write("w.sql", workload(rows))
            .run(&command)
            .json();
        assert_holds(
            &scaled["variants"][0]["forecast"]["index_bytes"],
            &size,
            rows,
        );
    }
}

const VECTORS: &str = "CREATE EXTENSION vector; CREATE TABLE t WITH (parallel_workers = 2) AS
    SELECT ARRAY[random(), random(), random()]::vector(3) v FROM generate_series(1, 200000)";
const HNSW: &str = "'CREATE INDEX ON t USING hnsw (v vector_l2_ops)' --budget 1";

#[test]
fn samples_of_a_parallel_graph_that_outgrows_the_memory_do_not_crash_their_server() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run(VECTORS);
    let arguments = format!("{HNSW} --timeout 100 --json");
    let found = forecast(&Sandbox::new(), &server, NEWEST, &arguments).json();
    assert_eq!(found["workers"], 2);
    assert!(found["time_is_lower_bound"].is_null(), "{found}");
}

#[test]
fn a_running_server_builds_samples_with_the_announced_settings_and_no_others() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run(&VECTORS.replace("WITH (parallel_workers = 2)", ""));
    server.cluster.settings.push("log_statement=all".into());
    server.restart();
    let url = server.url();
    Sandbox::new()
        .run(&format!(
            "forecast {HNSW} --from '{url}' --server '{url}' -y"
        ))
        .exits(0)
        .says("maintenance_work_mem=64MB")
        .says("The samples cannot tell the time");
    let log = std::fs::read_to_string(server.cluster.home().join("log")).unwrap();
    let memory = regex::Regex::new(r"set_config\(E?'maintenance_work_mem', E?'(\w+)'").unwrap();
    let values: Vec<&str> = memory
        .captures_iter(&log)
        .map(|found| found.get(1).unwrap().as_str())
        .collect();
    assert!(!values.is_empty() && values.iter().all(|value| *value == "64MB"));
    assert!(!log.contains("SET (parallel_workers"));
}

#[test]
fn a_view_that_was_never_filled_gets_an_empty_index() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run(
        "CREATE MATERIALIZED VIEW v AS SELECT 1 k WITH NO DATA; CREATE UNIQUE INDEX v_k ON v (k)",
    );
    let found = forecast(&Sandbox::new(), &server, NEWEST, "--like-index v_k --json").json();
    assert_eq!(found["index_bytes"]["value"], 8192.0);
    assert!(mentions(&found["warnings"], "public.v is empty"));
}
