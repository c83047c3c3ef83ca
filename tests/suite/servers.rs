//! `spgbench build` on real servers.

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use spgbench::os::process::Process;

use crate::common::{Ran, Sandbox, in_project, named, number, program, share, variant, wait_until};
use crate::postgres::{DEBIAN, NEWEST, Server, bindir};

const LEFTOVERS: &str = "SELECT (SELECT count(*) FROM pg_database WHERE datname ~ '^spgbench') + (SELECT count(*) FROM pg_namespace WHERE nspname ~ '^spgbench')";

/// Its builds are quick until `after` of them have run, and then endless.
fn stalling_workload(after: u32) -> String {
    format!(
        "CREATE SEQUENCE builds; CREATE TABLE t AS SELECT 1 AS v;
         CREATE FUNCTION slow(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
           IF nextval('public.builds') > {after} THEN PERFORM set_config('application_name', 'stalled', false); PERFORM pg_sleep(600); END IF; RETURN $1; END $$;
         CREATE INDEX ON t (slow(v));"
    )
}

fn texts(list: &Value) -> String {
    list.to_string()
}

#[test]
fn old_servers_show_the_tid_sort_in_phases_and_profiles() {
    let Some((old, new)) = bindir("9.5.4").zip(bindir("9.6.3")) else {
        return;
    };
    let sandbox = Sandbox::new();
    let run = sandbox.run(&format!("build int-concurrently --rows 200000 --runs 2 --schedule paired --server old={old} --server new={new} --json")).json();
    let (old, new) = (variant(&run, "old"), variant(&run, "new"));
    assert_eq!(
        [&run["schedule"], &run["comparisons"][0]["metric"]],
        ["paired", "cpu"]
    );
    assert!(share(old, "ItemPointerCompare") > 1.0 + share(new, "ItemPointerCompare"));
    assert!(
        number(&named(&old["phases"], "name", "index validation: sorting tuples")["seconds"]) > 0.0
    );
    assert_eq!(old["index"], new["index"]);
    for figure in [
        "wall_seconds",
        "cpu_seconds",
        "peak_memory_bytes",
        "wal_bytes",
    ] {
        assert!(number(&new[figure]) > 0.0, "{figure}");
    }
    sandbox.assert_clean();
}

#[test]
fn a_sorted_gist_build_is_smaller_reads_more_and_its_stacks_line_up() {
    let Some((old, new)) = bindir("13.23").zip(bindir("14.23")) else {
        return;
    };
    let sandbox = Sandbox::new();
    let workload = in_project("workloads/examples/gist-points.toml");
    sandbox
        .run(&format!(
            "build {} --rows 60000 --runs 2 --server old={old} --server new={new} --out run",
            workload.display()
        ))
        .exits(0)
        .says("smaller, and queries read");
    let run = sandbox.json("run/run.json");
    assert!(
        number(&variant(&run, "new")["queries"]["pages_read"])
            > number(&variant(&run, "old")["queries"]["pages_read"])
    );
    for name in ["old", "new"] {
        let folded = sandbox.read(&format!("run/{name}.folded"));
        let weight = |line: &str| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap();
        let rooted: f64 = folded
            .lines()
            .filter(|line| {
                line.starts_with("statement;DefineIndex;index_create;index_build;gistbuild")
            })
            .map(weight)
            .sum();
        assert!(
            rooted > 0.85 * folded.lines().map(weight).sum::<f64>(),
            "{folded}"
        );
    }
}

#[test]
fn parallel_workers_are_counted_and_sampled_and_missing_ones_diagnosed() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    sandbox.write("p.sql", "CREATE TABLE t WITH (parallel_workers = 2) AS SELECT md5(i::text) v FROM generate_series(1, 200000) i; SET maintenance_work_mem = '128MB'; CREATE INDEX ON t (v)");
    let settings = "--set none:max_parallel_workers=0 --set spills:maintenance_work_mem=1MB --set spills:max_parallel_maintenance_workers=0 --set pg:work_mem=4MB";
    let run = sandbox
        .run(&format!(
            "build p.sql --server pg={bindir} {settings} --runs 1 --out run --json"
        ))
        .json();
    assert_eq!(
        [
            &variant(&run, "pg")["workers"],
            &variant(&run, "none")["workers"]
        ],
        [
            &json!({"requested": 2, "started": 2}),
            &json!({"requested": 2, "started": 0})
        ]
    );
    assert!(
        sandbox
            .read("run/pg.folded")
            .contains("parallel worker;_bt_parallel_build_main")
            && number(&variant(&run, "spills")["temp_bytes"]) > 0.0
    );
    let findings: Vec<&str> = run["diagnoses"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["finding"].as_str().unwrap())
        .collect();
    assert!(
        findings.len() == 2
            && findings[0].starts_with("none asked for 2")
            && findings[1].starts_with("A sort of spills spilled"),
        "{findings:?}"
    );
    assert!(texts(&variant(&run, "pg")["phases"]).contains("building index"));
}

#[test]
fn unlike_servers_get_warnings_equal_rows_and_honest_unknowns() {
    let Some((debian, old)) = bindir(DEBIAN).zip(bindir("13.23")) else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox.write("r.sql", "CREATE TABLE t AS SELECT int4range(i, i + 1 + (random() * 9)::int) v FROM generate_series(1, 12000) i; CREATE INDEX ON t USING spgist (v)");
    let run = sandbox
        .run(&format!(
            "build r.sql --server a={debian} --server b={old} --runs 1 --json"
        ))
        .json();
    assert!(
        texts(&run["warnings"]).contains("differ in compiler")
            && texts(&run["warnings"]).contains("other rows"),
        "{}",
        run["warnings"]
    );
    assert!(
        share(variant(&run, "a"), "[unknown in postgres]") > 0.0
            && texts(&run["diagnoses"]).contains("make it a chain")
    );
}

#[test]
fn an_extensions_build_shows_its_functions_and_its_notices() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let table = "CREATE TABLE t AS SELECT ARRAY[i % 97, i % 89, i % 83]::vector(3) v FROM generate_series(1, 2500) i";
    sandbox.write("h.sql", format!("\\timing\nCREATE EXTENSION vector; {table}; SET maintenance_work_mem = '1MB';\nCREATE INDEX ON t USING hnsw (v vector_l2_ops);"));
    sandbox.write("q.sql", "SELECT v FROM t ORDER BY v <-> '[5,5,5]' LIMIT 1;");
    let run = sandbox
        .run(&format!(
            "build h.sql --server pg={bindir} --queries q.sql --runs 1 --json"
        ))
        .json();
    let built = variant(&run, "pg");
    assert!(share(built, "HnswSearchLayer") > 0.0 && number(&built["queries"]["pages_read"]) > 0.0);
    assert!(texts(&built["notices"]).contains("no longer fits into maintenance_work_mem"));
}

#[test]
fn scripts_of_every_kind_build_on_a_running_server_and_leave_nothing() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    let sandbox = Sandbox::new();
    let url = server.url();
    let build = |script: &str| {
        sandbox.write("w.sql", script).run(&format!(
            "build w.sql --server 'pg={url}' --runs 2 --no-profile"
        ))
    };
    server.run("CREATE TABLE t AS SELECT 42 AS mine");
    build("DROP TABLE IF EXISTS t; CREATE TABLE t (v text);\nCOPY t FROM stdin;\na;b\n\\.\nCREATE INDEX i ON t (v); REINDEX INDEX CONCURRENTLY i; SELECT 1").exits(0).says("left out 1 statement");
    build("BEGIN; CREATE TEMP TABLE t AS SELECT point(1, 2) v; SET LOCAL work_mem = '1MB'; CREATE INDEX ON t USING spgist (v); COMMIT").exits(0);
    build("CREATE TABLE t (v int) PARTITION BY HASH (v); CREATE TABLE p PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0); CREATE INDEX ON t (v)").exits(0);
    build("CREATE TABLE t AS VALUES (1), (1); CREATE UNIQUE INDEX CONCURRENTLY ON t (column1)")
        .exits(1)
        .says("variant pg: could not create unique index")
        .says("23505");
    build("SELECT 1;\nSELEC 2; CREATE INDEX ON t (v)")
        .exits(1)
        .says("w.sql, line 2: syntax error");
    build("DROP DATABASE postgres; CREATE INDEX ON t (v)")
        .exits(2)
        .says("outside the scratch database");
    assert_eq!(
        [server.value(LEFTOVERS), server.value("SELECT mine FROM t")],
        ["0", "42"]
    );

    // The collection of real builds is kept outside the project.
    for file in std::fs::read_dir(in_project("../shared/cases/builds"))
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
    {
        let fails = file.to_string_lossy().ends_with("_fails.sql");
        sandbox
            .run(&format!(
                "build {} --server '{url}' --runs 1 --no-profile",
                file.display()
            ))
            .exits(fails.into());
    }
    assert_eq!(server.value(LEFTOVERS), "0");
}

#[test]
fn like_index_asks_first_and_only_reads_the_users_table() {
    let Some(mut server) = Server::start(DEBIAN) else {
        return;
    };
    let sandbox = Sandbox::new();
    server.run(r#"CREATE TABLE "My USING t" AS SELECT i, md5(i::text) v FROM generate_series(1, 5000) i; CREATE UNIQUE INDEX "Mine" ON "My USING t" (v) WHERE i > 9"#);
    let state = "SELECT string_agg(relname || relfilenode, ',' ORDER BY relname) FROM pg_class WHERE relnamespace = 'public'::regnamespace";
    let before = server.value(state);
    let command = format!(
        "build --like-index Mine --server '{}' --set maintenance_work_mem=1MB --set maintenance_work_mem=64MB --runs 2 --no-profile",
        server.url()
    );
    sandbox
        .run(&command)
        .exits(2)
        .says("copies public.\"My USING t\" (")
        .says("--yes");
    if program("script").is_some() {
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
        on_terminal("y").exits(0).says(" left ").says("Report:");
    }
    sandbox.write(
        "q.sql",
        r#"SELECT v FROM "My USING t" WHERE v < '1' AND i > 9"#,
    );
    let run = sandbox
        .run(&format!("{command} --yes --queries q.sql --json"))
        .json();
    let built = variant(&run, "maintenance_work_mem-1MB");
    assert_eq!(
        built["index"]["bytes"].to_string(),
        server.value("SELECT pg_relation_size('\"Mine\"')")
    );
    assert!(
        built["server"]["settings"]["maintenance_work_mem"] == "1MB"
            && number(&built["queries"]["pages_read"]) > 0.0
    );
    assert_eq!(
        [server.value(state), server.value(LEFTOVERS)],
        [before, "0".into()]
    );
}

#[test]
fn a_connection_that_holds_up_a_concurrent_build_is_named() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    let sandbox = Sandbox::new();
    // Set-up waits until the other connection has its snapshot.
    sandbox.write("w.sql", "CREATE TABLE t (v int); DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory') LOOP PERFORM pg_sleep(0.02); END LOOP; END $$; CREATE INDEX CONCURRENTLY ON t (v)");
    let child = sandbox.start(&format!(
        "build w.sql --server '{}' --runs 1 --no-profile",
        server.url()
    ));
    wait_until("set-up runs", || {
        server.value("SELECT count(*) FROM pg_stat_activity WHERE query ~ '^DO'") == "1"
    });
    let scratch = server
        .cluster
        .address()
        .in_database(&server.value("SELECT datname FROM pg_database WHERE datname ~ '^spgbench'"));
    let mut other = spgbench::postgres::connect::Session::connect(
        &scratch,
        "slow report",
        spgbench::postgres::connect::OnStop::CarryOn,
    )
    .unwrap();
    other
        .execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_advisory_xact_lock(1)")
        .unwrap();
    wait_until("the watcher looked", || {
        server.value(
            "SELECT count(*) FROM pg_stat_activity WHERE query ~ '^CREATE INDEX' AND now() - query_start > '2 s'",
        ) == "1"
    });
    drop(other);
    Ran::from(child.wait_with_output().unwrap())
        .exits(0)
        .says("waited for process")
        .says("slow report");
}

#[test]
fn every_way_of_stopping_cleans_up_and_keeps_finished_rounds() {
    let Some((bindir, mut server)) = bindir(NEWEST).zip(Server::start(NEWEST)) else {
        return;
    };
    for (on_own_cluster, ending) in [
        (true, "interrupted"),
        (true, "killed"),
        (false, "interrupted"),
        (false, "terminated"),
    ] {
        let sandbox = Sandbox::new();
        let target = if on_own_cluster {
            bindir.clone()
        } else {
            server.url()
        };
        let child = sandbox.write("w.sql", stalling_workload(3)).start(&format!(
            "build w.sql --server 'pg={target}' --runs 9 --out run"
        ));
        // A backend that has been in one build for a second is in the endless one.
        let building = || {
            sandbox
                .processes()
                .into_iter()
                .find(|(_, title)| title.contains("CREATE INDEX"))
                .map(|(pid, _)| pid)
        };
        let stays = |pid| {
            (
                std::thread::sleep(std::time::Duration::from_secs(1)),
                building() == Some(pid),
            )
                .1
        };
        let stalled = "FROM pg_stat_activity WHERE application_name = 'stalled'";
        wait_until("a build stalls", || {
            if on_own_cluster {
                building().is_some_and(stays)
            } else {
                server.value(&format!("SELECT count(*) {stalled}")) == "1"
            }
        });
        match ending {
            "interrupted" => Process::from(&child).signal(Signal::SIGINT),
            "killed" => Process(building().unwrap()).signal(Signal::SIGKILL),
            _ => server.run(&format!("SELECT pg_terminate_backend(pid) {stalled}")),
        }
        let ran = Ran::from(child.wait_with_output().unwrap())
            .exits(1)
            .says("variant pg");
        // The client library may see the connection close before it hands over the server's last words.
        assert!(
            ran.err.contains(ending)
                || (ending == "terminated" && ran.err.contains("terminating connection")),
            "{ran:?}"
        );
        assert_eq!(
            sandbox.json("run/run.json")["variants"][0]["samples"]
                .as_array()
                .unwrap()
                .len(),
            2
        );
        assert_eq!(server.value(LEFTOVERS), "0");
        sandbox.assert_clean();
    }
    let sandbox = Sandbox::new();
    sandbox
        .write("w.sql", stalling_workload(0))
        .run(&format!("build w.sql --server {bindir} --timeout 3"))
        .exits(1)
        .says("--timeout");
    sandbox
        .run(&format!(
            "build w.sql --server {bindir} --set shared_preload_libraries=nothing"
        ))
        .exits(1)
        .says("did not start")
        .says("nothing");
    sandbox
        .run(&format!(
            "build w.sql --server {bindir} --set work_mem=much"
        ))
        .exits(2)
        .says("--set work_mem");
    sandbox.assert_clean();
}

#[test]
fn the_next_run_clears_away_what_a_killed_one_left() {
    let Some((bindir, mut server)) = bindir(NEWEST).zip(Server::start(NEWEST)) else {
        return;
    };
    let sandbox = Sandbox::new();
    let targets = format!("--server own={bindir} --server 'running={}'", server.url());
    let mut child = sandbox
        .write("w.sql", stalling_workload(0))
        .start(&format!("build w.sql {targets}"));
    wait_until("the first build runs", || {
        sandbox
            .processes()
            .iter()
            .any(|(_, title)| title.contains("CREATE INDEX"))
    });
    child.kill().and_then(|()| child.wait()).unwrap();
    wait_until("the cluster has ended", || sandbox.processes().is_empty());
    assert_eq!(
        (sandbox.listing("tmp").len(), server.value(LEFTOVERS)),
        (1, "1".into())
    );
    sandbox
        .run(&format!(
            "build count-scan --rows 10 --runs 1 --no-profile {targets}"
        ))
        .exits(0);
    assert_eq!(server.value(LEFTOVERS), "0");
    sandbox.assert_clean();
}

#[test]
fn tls_and_passwords_follow_libpq_and_no_password_is_shown() {
    let Some((_, mut server)) = program("openssl").zip(Server::start(NEWEST)) else {
        return;
    };
    let (sandbox, data) = (Sandbox::new(), server.cluster.data());
    let certify = |stem: &str| {
        format!(
            "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost -keyout {stem}.key -out {stem}.crt"
        )
    };
    let data = data.display();
    sandbox
        .sh(&format!(
            "{} && {} && cp server.* {data} && chown --reference={data} {data}/server.*",
            certify("server"),
            certify("stranger")
        ))
        .exits(0);
    sandbox.write(
        &format!("{data}/pg_hba.conf"),
        "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n",
    );
    server.run("CREATE ROLE ann LOGIN CREATEDB PASSWORD 's3:cr@et'");
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    server.cluster.settings.extend([
        "listen_addresses=127.0.0.1".into(),
        "ssl=on".into(),
        format!("port={port}"),
    ]);
    server.restart();
    sandbox
        .write(
            "pgpass",
            format!("localhost:{port}:postgres:ann:s3\\:cr@et\n"),
        )
        .sh("chmod 600 pgpass")
        .exits(0);
    let (open, with_password) = (
        format!("postgresql://ann@localhost:{port}/postgres"),
        format!("postgresql://ann:s3%3Acr%40et@localhost:{port}/postgres"),
    );
    for (environment, target, code) in [
        ("", format!("{with_password}?sslmode=require"), 0),
        (
            "PGPASSFILE=pgpass",
            format!("{open}?sslmode=verify-full&sslrootcert=server.crt"),
            0,
        ),
        (
            &*format!("PGPASSWORD=s3:cr@et PGUSER=ann PGPORT={port}"),
            "host=localhost dbname=postgres".into(),
            0,
        ),
        (
            "",
            format!("{with_password}?sslmode=verify-ca&sslrootcert=stranger.crt"),
            1,
        ),
        ("PGSSLMODE=disable", with_password.clone(), 1),
        ("", format!("{open}?password=s3wrong"), 1),
        (
            "",
            format!("{with_password}' '{with_password}' '{with_password}"),
            2,
        ),
    ] {
        let ran = sandbox.sh(&format!("{environment} spgbench build --rows 300 --runs 1 --no-profile --out run --overwrite --server '{target}'")).exits(code);
        let everything = ran.out + &ran.err + &sandbox.sh("cat run/*").out;
        assert!(
            ["s3%", "s3:", "s3w", "cr%40", "cr@"]
                .iter()
                .all(|part| !everything.contains(part)),
            "{everything}"
        );
    }
}

#[test]
fn instructions_are_counted_in_a_temporary_cluster() {
    let Some((_, bindir)) = program("valgrind").zip(bindir(DEBIAN)) else {
        return;
    };
    let run = Sandbox::new().run(&format!("build --rows 2000 --server a={bindir} --server b={bindir} --runs 1 --no-profile --count-instructions --json")).json();
    assert!(number(&variant(&run, "a")["instructions"]) > 1e6);
    assert_eq!(
        named(&run["comparisons"], "metric", "instructions")["verdict"],
        "same"
    );
}
