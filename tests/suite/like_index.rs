//! `--like-index --server URL`: one running server has the table, and builds on a copy of it.

use crate::common::{Ran, Sandbox, mentions, number, program, variant};
use crate::pooler::Pooler;
use crate::postgres::{DEBIAN, NEWEST, Server, bindir};
use crate::running::{GATED, QUICK};

const PAY: &str = "CREATE TABLE pay (id int PRIMARY KEY, v text); \
                   INSERT INTO pay SELECT i, md5(i::text) FROM generate_series(1, 20000) i";
const CHANGED_SETTINGS: &str = "SELECT count(*) FROM pg_settings \
                                WHERE source = 'session' AND name <> 'application_name'";

fn with_payments(version: &str) -> Option<Server> {
    let mut server = Server::start(version)?;
    server.run(PAY);
    server.run(&format!(
        "{GATED}; CREATE INDEX pay_gated ON pay (gated(id))"
    ));
    Some(server)
}

fn with_logical_wal(version: &str) -> Option<Server> {
    let mut server = with_payments(version)?;
    server.cluster.settings.push("wal_level=logical".into());
    server.restart();
    Some(server)
}

#[test]
fn it_asks_first_and_writes_nothing_without_a_yes() {
    let Some((mut server, _)) = with_payments(DEBIAN).zip(program("script")) else {
        return;
    };
    let sandbox = Sandbox::new();
    let command = format!(
        "{} {QUICK}",
        server.like_index("pay_pkey").replace(" --yes", "")
    );
    let next_transaction = "SELECT txid_snapshot_xmax(txid_current_snapshot())";
    let before = server.value(next_transaction);
    sandbox
        .run(&command)
        .exits(2)
        .says("copies \"id\" of public.pay (")
        .says("pass --yes");
    let on_terminal = |answer| {
        sandbox.sh(&format!(
            "echo {answer} | TERM=xterm script -qec \"spgbench {command}\" /dev/null"
        ))
    };
    let declined = on_terminal("n")
        .exits(1)
        .says("Go on? [y/N]")
        .says("nothing was copied");
    assert!(
        !declined.out.contains("% "),
        "a bar without a forecast: {declined:?}"
    );
    assert_eq!(server.value(next_transaction), before);
    on_terminal("y").exits(0).says("Report:");
}

#[test]
fn a_sweep_asks_once_for_all_its_cells_and_keeps_to_that() {
    let Some((server, _)) = with_payments(DEBIAN).zip(program("script")) else {
        return;
    };
    let sandbox = Sandbox::new();
    let sweep = server
        .like_index("pay_pkey")
        .replace("build", "sweep")
        .replace(" --yes", "");
    let command = format!("{sweep} --vary work_mem=5MB,6MB --budget 9999 --no-profile --out s");
    let ran = sandbox.sh(&format!(
        "echo y | TERM=dumb script -qec \"spgbench {command}\" /dev/null"
    ));
    let ran = ran.exits(0).says("up to 21 times").says("each of 2 runs");
    assert_eq!(ran.out.matches("Go on?").count(), 1);
    let cell = sandbox.json("s/sweep.json")["cells"][0]["run"].clone();
    let run = sandbox.json(&format!("s/{}/run.json", cell.as_str().unwrap()));
    assert_eq!(run["variants"][0]["samples"].as_array().unwrap().len(), 20);
}

#[test]
fn it_builds_the_users_index_and_leaves_the_database_as_it_was() {
    for version in ["9.5.4", DEBIAN] {
        let Some(mut server) = Server::start(version) else {
            return;
        };
        server.run(
            r#"CREATE TABLE "My USING t" AS
               SELECT i, md5(i::text) v FROM generate_series(1, 5000) i;
               CREATE UNIQUE INDEX "Mine" ON "My USING t" (v) WHERE i > 9"#,
        );
        let state = "SELECT string_agg(relname || relfilenode, ',' ORDER BY relname) FROM pg_class";
        let before = server.value(state);
        let memory = "--set maintenance_work_mem=1MB --set maintenance_work_mem=64MB";
        let run = Sandbox::new()
            .run(&format!(
                "{} {memory} {QUICK} --json",
                server.like_index("Mine")
            ))
            .json();
        let built = variant(&run, "maintenance_work_mem-1MB");
        assert_eq!(
            built["index"]["bytes"].to_string(),
            server.value("SELECT pg_relation_size('\"Mine\"')")
        );
        assert_eq!(built["server"]["settings"]["maintenance_work_mem"], "1MB");
        assert_eq!(server.value(state), before);
    }
}

#[test]
fn a_pooler_that_shares_connections_is_refused_and_the_application_loses_nothing() {
    for settings in [
        "pool_mode = transaction",
        "pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 4",
        "pool_mode = transaction\ndefault_pool_size = 1",
        "pool_mode = statement",
    ] {
        let Some(mut server) = with_payments(DEBIAN) else {
            return;
        };
        let Some(pooler) = Pooler::start(&server, settings) else {
            return;
        };
        let sandbox = Sandbox::new();
        let mut application = pooler.connect();
        let mut child = sandbox.start(&format!(
            "build --like-index pay_pkey --server '{}' --yes --set work_mem=9MB",
            pooler.url
        ));
        let mut written = 0;
        while child.try_wait().unwrap().is_none() {
            written += 1;
            application
                .execute(&format!("INSERT INTO pay VALUES (-{written}, 'app')"))
                .unwrap();
        }
        Ran::from(child.wait_with_output().unwrap())
            .exits(2)
            .says("is a pooler")
            .says("nothing was written");
        assert_eq!(
            server.value("SELECT count(*) FROM pay WHERE id < 0"),
            written.to_string()
        );
        assert_eq!(application.row::<String>("SHOW work_mem").unwrap(), "4MB");
    }
}

#[test]
fn no_setting_stays_on_a_connection_that_a_pooler_hands_on_without_a_reset() {
    let Some(mut server) = with_payments(DEBIAN) else {
        return;
    };
    let Some(pooler) = Pooler::start(&server, "pool_mode = session\nserver_reset_query =") else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        "q.sql",
        "SET work_mem = '7MB'; SELECT * FROM pay WHERE id = 5",
    );
    let settings = "--set maintenance_work_mem=9MB --queries q.sql";
    sandbox
        .run(&format!(
            "build --like-index pay_pkey --server '{}' --yes {settings} {QUICK}",
            pooler.url
        ))
        .exits(0);
    let pooled =
        server.value("SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = 'postgres'");
    let mut clients: Vec<_> = (0..pooled.parse().unwrap())
        .map(|_| pooler.connect())
        .collect();
    assert!(clients.len() > 1);
    for client in &mut clients {
        let changed: String = client
            .row::<String>(&format!("{CHANGED_SETTINGS} AND name <> 'client_encoding'"))
            .unwrap();
        assert_eq!(changed, "0");
    }
}

#[test]
fn a_slot_without_a_publication_is_not_sent_the_copy_either() {
    let Some(mut server) = with_logical_wal(DEBIAN) else {
        return;
    };
    server.run("SELECT pg_create_logical_replication_slot('stream', 'test_decoding')");
    Sandbox::new()
        .run(&format!("{} {QUICK}", server.like_index("pay_pkey")))
        .exits(0);
    let changes = "SELECT count(*) FROM pg_logical_slot_get_changes('stream', NULL, NULL)";
    assert_eq!(
        server.value(&format!("{changes} WHERE data ~ '^table'")),
        "0"
    );
}

#[test]
fn an_owner_from_whom_row_security_hides_rows_is_refused() {
    let Some(mut server) = with_payments(DEBIAN) else {
        return;
    };
    server.run(
        "CREATE ROLE keeper LOGIN CREATEDB;
         ALTER TABLE pay OWNER TO keeper, ENABLE ROW LEVEL SECURITY;
         CREATE POLICY tenth ON pay USING (id % 10 = 0)",
    );
    let command = format!(
        "build --like-index pay_pkey --server '{}' --yes {QUICK}",
        server.url_as("keeper")
    );
    assert_eq!(
        Sandbox::new().run(&format!("{command} --json")).json()["workload"]["rows"],
        20000
    );
    server.run("ALTER TABLE pay FORCE ROW LEVEL SECURITY");
    Sandbox::new()
        .run(&command)
        .exits(2)
        .says("row security hides rows")
        .says("BYPASSRLS");
}

#[test]
fn a_partitioned_table_is_announced_whole_and_built_partition_by_partition() {
    for mut server in Server::both() {
        server.run(
            "CREATE TABLE ev (id int, body text) PARTITION BY RANGE (id); CREATE SCHEMA old;
             CREATE TABLE old.part PARTITION OF ev FOR VALUES FROM (1) TO (3001);
             CREATE TABLE newer PARTITION OF ev DEFAULT PARTITION BY HASH (id);
             CREATE TABLE part PARTITION OF newer FOR VALUES WITH (MODULUS 2, REMAINDER 0);
             CREATE TABLE other PARTITION OF newer FOR VALUES WITH (MODULUS 2, REMAINDER 1);
             INSERT INTO ev SELECT i, md5(i::text) FROM generate_series(1, 9000) i;
             CREATE INDEX ev_body ON ev (body)",
        );
        let sum = |function, root| {
            format!("SELECT sum({function}(relid)) FROM pg_partition_tree('{root}')")
        };
        let run = Sandbox::new()
            .run(&format!(
                "{} --runs 2 --no-profile --json",
                server.like_index("ev_body")
            ))
            .says("of public.ev (about 9,000 rows, in ")
            .json();
        assert_eq!(run["workload"]["rows"], 9000);
        let built = variant(&run, "pg");
        assert_eq!(
            built["index"]["bytes"].to_string(),
            server.value(&sum("pg_relation_size", "ev_body"))
        );
        assert!(number(&built["queries"]["pages_read"]) > 0.0);
    }
}

#[test]
fn tables_that_only_inherit_are_not_copied() {
    let Some(mut server) = with_payments(DEBIAN) else {
        return;
    };
    server.run("CREATE TABLE archive () INHERITS (pay); INSERT INTO archive SELECT * FROM pay");
    let run = Sandbox::new()
        .run(&format!("{} {QUICK} --json", server.like_index("pay_pkey")))
        .json();
    assert_eq!(run["workload"]["rows"], 20000);
}

#[test]
fn all_variants_get_the_same_rows_of_a_table_that_is_in_use() {
    let Some(mut server) = with_payments(DEBIAN) else {
        return;
    };
    let sandbox = Sandbox::new();
    let mut child = sandbox.start(&format!(
        "{} --set work_mem=1MB --set work_mem=2MB {QUICK} --json",
        server.like_index("pay_pkey")
    ));
    while child.try_wait().unwrap().is_none() {
        server.run("INSERT INTO pay SELECT min(id) - 1, pg_sleep(0.005) FROM pay");
    }
    let run = Ran::from(child.wait_with_output().unwrap()).json();
    // A busy machine may add these two warnings.
    let of_load = ["in the queue for a core", "CPU time leaves out waiting"];
    for warning in run["warnings"].as_array().unwrap() {
        assert!(of_load.iter().any(|it| mentions(warning, it)), "{warning}");
    }
}

#[test]
fn a_locked_table_is_not_waited_for() {
    let Some(mut server) = with_payments(DEBIAN) else {
        return;
    };
    server.run("BEGIN; LOCK pay");
    Sandbox::new()
        .run(&server.like_index("pay_pkey"))
        .exits(1)
        .says("lock timeout");
    server.run("ROLLBACK");
    assert_eq!(server.leftovers(), 0);
}

#[test]
fn queries_read_the_copy_however_they_name_the_table() {
    let Some(server) = with_payments(DEBIAN) else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        "q.sql",
        "SELECT * FROM pay WHERE id = 5; SELECT public.pay.v FROM public.pay WHERE id = 6;
         SET search_path = public; SELECT * FROM \"public\".PAY WHERE id = 7; SELECT 1",
    );
    let run = sandbox
        .run(&format!(
            "{} --queries q.sql {QUICK} --json",
            server.like_index("pay_pkey")
        ))
        .json();
    let queries = &variant(&run, "pg")["queries"];
    assert_eq!([&queries["unused"], &queries["pages_read"]], [1, 6]);
}

#[test]
fn a_foreign_partition_is_refused() {
    let Some(mut server) = Server::start(DEBIAN) else {
        return;
    };
    server.run(
        "CREATE FOREIGN DATA WRAPPER inert; CREATE SERVER far FOREIGN DATA WRAPPER inert;
         CREATE TABLE ev (id int) PARTITION BY LIST (id); CREATE INDEX ev_id ON ev (id);
         CREATE FOREIGN TABLE rest PARTITION OF ev DEFAULT SERVER far",
    );
    Sandbox::new()
        .run(&server.like_index("ev_id"))
        .exits(2)
        .says("is a foreign table");
}

#[test]
fn a_query_that_acts_on_the_server_is_refused() {
    let Some(server) = with_payments(DEBIAN) else {
        return;
    };
    Sandbox::new()
        .write("q.sql", "TABLE pay;\nSELECT pg_terminate_backend(0)")
        .run(&server.like_index("pay_pkey --queries q.sql"))
        .exits(2)
        .says("q.sql, line 2: pg_terminate_backend()");
}

#[test]
fn a_serializable_application_is_not_aborted_by_the_copy() {
    let Some(mut server) = with_payments(DEBIAN) else {
        return;
    };
    server.run(
        "CREATE TABLE rate AS SELECT 1 AS r;
         ALTER ROLE postgres SET default_transaction_isolation = serializable",
    );
    let mut application = server.connect();
    application.execute("BEGIN; TABLE rate").unwrap();
    server.connect().execute("UPDATE rate SET r = 2").unwrap();
    let command = format!("{} {QUICK}", server.like_index("pay_pkey"));
    Sandbox::new().run(&command).exits(0);
    let write = "UPDATE pay SET v = '' WHERE id = 1; COMMIT";
    application.execute(write).unwrap();
}

#[test]
fn a_constraint_that_is_checked_by_a_scan_is_built_as_one() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run(
        "CREATE TABLE stay (id int4range, days int4range, note text);
         INSERT INTO stay SELECT int4range(i, i + 1), int4range(i, i + 1)
           FROM generate_series(1, 500) i;
         ALTER TABLE stay ADD CONSTRAINT apart EXCLUDE USING gist (days WITH &&),
           ADD CONSTRAINT timed PRIMARY KEY (id, days WITHOUT OVERLAPS),
           ADD CONSTRAINT later NOT NULL note NOT VALID",
    );
    let required = "SELECT count(*) FROM pg_attribute WHERE attnotnull";
    let before = server.value(required);
    for (index, words) in [("apart", "EXCLUDE USING"), ("timed", "WITHOUT OVERLAPS")] {
        let command = format!("{} --runs 2 --no-profile", server.like_index(index));
        Sandbox::new().run(&command).exits(0).says(words);
    }
    assert_eq!(server.value(required), before);
}

#[test]
fn a_query_whose_result_changes_is_not_called_wrong() {
    let Some(server) = with_payments(DEBIAN) else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox.write("q.sql", "SELECT v, now() FROM pay WHERE id = 5");
    let command = server.like_index("pay_pkey --queries q.sql --full --out run");
    let ran = sandbox.run(&format!("{command} {QUICK}")).exits(0);
    ran.says("1 of 1 results were not checked");
    sandbox.run("gate run").exits(0);
}

#[test]
fn the_users_database_gets_nothing_so_that_any_role_can_dump_it_during_the_run() {
    let Some((mut server, bindir)) = with_payments(DEBIAN).zip(bindir(DEBIAN)) else {
        return;
    };
    server.run(
        "CREATE ROLE backup LOGIN IN ROLE pg_read_all_data; CREATE ROLE reader LOGIN;
         CREATE TABLE audit (tag text);
         CREATE FUNCTION note() RETURNS event_trigger LANGUAGE plpgsql
             AS 'BEGIN INSERT INTO audit VALUES (tg_tag); END';
         CREATE EVENT TRIGGER noting ON ddl_command_start EXECUTE FUNCTION note()",
    );
    let sandbox = Sandbox::new();
    let command = format!("{} {QUICK}", server.like_index("pay_gated"));
    let held = server.start_held(&sandbox, &command);
    let url = server.url_as("backup");
    let dump = sandbox.sh(&format!("{bindir}/pg_dump '{url}'"));
    assert!(!dump.exits(0).out.contains("spgbench"));
    let may_connect = format!(
        "SELECT has_database_privilege('reader', '{}', 'CONNECT')",
        held.database
    );
    assert_eq!(server.value(&may_connect), "f");
    held.finish(&mut server).exits(0);
    assert_eq!(server.value("SELECT count(*) FROM audit"), "0");
    assert_eq!(server.leftovers(), 0);
}

#[test]
fn a_role_without_createdb_is_told_to_build_locally() {
    let Some(mut server) = with_payments(DEBIAN) else {
        return;
    };
    server.run(
        "CREATE ROLE ann LOGIN; GRANT SELECT ON pay TO ann; GRANT CREATE ON DATABASE postgres TO ann",
    );
    let url = server.url_as("ann");
    Sandbox::new()
        .run(&format!("build --like-index pay_pkey --server '{url}' -y"))
        .exits(2)
        .says("lacks CREATEDB")
        .says("--server BINDIR, and read the table with --from URL");
}

#[test]
fn rows_go_to_another_server_only_with_from() {
    let command = "build --like-index pay_pkey --yes --server 'a=postgresql:///shop?host=/none' \
                   --server 'b=postgresql:///staging?host=/none'";
    Sandbox::new()
        .run(command)
        .exits(2)
        .says("needs --from URL");
}

#[test]
fn a_virtual_column_is_not_written_out() {
    let Some(mut server) = with_payments(NEWEST) else {
        return;
    };
    server.run("ALTER TABLE pay ADD wide text GENERATED ALWAYS AS (repeat(v, 50)) VIRTUAL");
    let table_bytes = server.value("SELECT pg_table_size('pay')");
    let sandbox = Sandbox::new();
    sandbox.write("q.sql", "SELECT wide FROM pay WHERE id = 5");
    let command = format!("{} {QUICK} --queries q.sql", server.like_index("pay_gated"));
    let held = server.start_held(&sandbox, &command);
    let growth = server.value(&format!(
        "SELECT (pg_database_size('{}') - pg_database_size('template0')) / {table_bytes}.0",
        held.database
    ));
    assert!(growth.parse::<f64>().unwrap() < 2.0, "{growth}");
    held.finish(&mut server).exits(0);
}

#[test]
fn the_announced_wal_is_what_a_copy_writes_even_with_a_default_that_the_table_stores_once() {
    let Some(mut server) = with_payments(DEBIAN) else {
        return;
    };
    server.run(
        "ALTER TABLE pay ADD terms text DEFAULT repeat('words ', 100);
         CREATE INDEX pay_terms ON pay USING brin (length(terms))",
    );
    let start = server.value("SELECT pg_current_wal_insert_lsn()");
    let command = format!("{} {QUICK}", server.like_index("pay_terms"));
    let ran = Sandbox::new().run(&command).exits(0);
    // The rest is the new database itself.
    let written = server.value(&format!(
        "SELECT (pg_current_wal_insert_lsn() - '{start}') / 1048576 - 4"
    ));
    let (before, _) = ran.err.split_once(" MB of WAL").unwrap();
    let announced: f64 = before.rsplit(' ').next().unwrap().parse().unwrap();
    let ratio = announced / written.parse::<f64>().unwrap();
    assert!((0.85..1.3).contains(&ratio), "{announced} and {written}");
    ran.says("maintenance_work_mem=64MB");
}
