//! `watch` on builds that another connection runs.

use std::io::{BufRead, BufReader};
use std::process::Child;
use std::thread::JoinHandle;

use nix::sys::signal::Signal;
use serde_json::Value;
use spgbench::testing::error::Result;
use spgbench::testing::os::Process;

use crate::common::{Ran, Sandbox, named, number, wait_until};
use crate::postgres::{DEBIAN, NEWEST, Server};

/// Waits at the value 1 while another connection holds the advisory lock 7.
const GATED: &str = "CREATE FUNCTION gated(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ \
     BEGIN PERFORM pg_advisory_xact_lock_shared(7) WHERE $1 = 1; RETURN $1; END $$";

struct Build {
    pid: String,
    thread: JoinHandle<Result<()>>,
}

/// Returns once the server shows the statement.
fn start_build(server: &mut Server, settings: &str, statement: &'static str) -> Build {
    let mut session = server.connect();
    session.execute(settings).unwrap();
    let pid = session.row::<String>("SELECT pg_backend_pid()").unwrap();
    let thread = std::thread::spawn(move || session.execute(statement));
    let active =
        format!("SELECT count(*) FROM pg_stat_activity WHERE pid = {pid} AND state = 'active'");
    wait_until("the build has begun", || server.value(&active) == "1");
    Build { pid, thread }
}

/// Its last row waits at the gate, which is closed.
fn with_gated_table(version: &str) -> Option<Server> {
    let mut server = Server::start(version)?;
    server.run(&format!(
        "{GATED}; CREATE TABLE t AS SELECT generate_series(60000, 1, -1) i; ANALYZE t;
         SELECT pg_advisory_lock(7)"
    ));
    Some(server)
}

/// Returns once it has said `words`.
fn watch_until(sandbox: &Sandbox, server: &Server, words: &str) -> Child {
    watch_with(sandbox, server, "", words)
}

fn watch_with(sandbox: &Sandbox, server: &Server, flags: &str, words: &str) -> Child {
    let url = server.url();
    let mut child = sandbox.start(&format!("watch '{url}' --out run --timeout 120 {flags}"));
    hear(&mut child, words);
    child
}

/// Until the watcher has polled this many more times.
fn wait_for_polls(server: &mut Server, polls: usize) {
    let last = "SELECT max(query_start) FROM pg_stat_activity WHERE application_name = 'spgbench'";
    for _ in 0..polls {
        std::thread::sleep(std::time::Duration::from_millis(300));
        let before = server.value(last);
        wait_until("it has polled", || server.value(last) != before);
    }
}

fn ended(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}

fn interrupted(child: Child) -> Ran {
    Process::from(&child).signal(Signal::SIGINT);
    ended(child).exits(1)
}

fn cancel(server: &mut Server, build: Build) {
    server.run(&format!("SELECT pg_cancel_backend({})", build.pid));
    build.thread.join().unwrap().unwrap_err();
}

#[test]
fn with_no_build_it_says_so_and_lists_the_invalid_indexes() {
    for mut server in Server::both() {
        server.run("CREATE TABLE t AS SELECT 1 i FROM generate_series(1, 2)");
        server
            .session
            .execute("CREATE UNIQUE INDEX CONCURRENTLY failed ON t (i)")
            .unwrap_err();
        let (sandbox, command) = (Sandbox::new(), format!("watch '{}'", server.url()));
        sandbox
            .run(&command)
            .exits(0)
            .says("No index is being built")
            .says("DROP INDEX CONCURRENTLY public.failed;");
        let idle = sandbox.run(&format!("{command} --json")).json();
        assert_eq!(idle["is_building"], false);
        assert_eq!(idle["invalid_indexes"][0]["name"], "public.failed");
        assert_eq!(sandbox.listing("reports"), [""; 0]);
    }
}

#[test]
fn on_a_standby_it_advises_no_drop() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run("CREATE TABLE t AS SELECT 1 i FROM generate_series(1, 2)");
    let failing = "CREATE UNIQUE INDEX CONCURRENTLY unfinished ON t (i)";
    server.session.execute(failing).unwrap_err();
    server.become_standby();
    let ran = Sandbox::new()
        .run(&format!("watch '{}'", server.url()))
        .exits(0)
        .says("Watch its primary")
        .says("public.unfinished");
    assert!(!ran.out.contains("DROP"), "{}", ran.out);
}

#[test]
fn the_index_of_another_build_is_not_taken_for_its_own() {
    for (statement, state) in [
        ("CREATE INDEX own ON t (gated(i))", "no-index"),
        ("CREATE INDEX ON t (gated(i))", "ended"),
    ] {
        let Some(mut server) = with_gated_table(NEWEST) else {
            return;
        };
        server.run("SELECT pg_advisory_lock(8)");
        server.run(&GATED.replace("gated", "also_gated").replace('7', "8"));
        let own = start_build(&mut server, "SELECT", statement);
        let other = start_build(&mut server, "SELECT", "CREATE INDEX ON t (also_gated(i))");
        let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted";
        wait_until("both are at their gates", || server.value(waiting) == "2");
        let sandbox = Sandbox::new();
        let child = watch_with(&sandbox, &server, &format!("--pid {}", own.pid), "waiting");
        server.run("SELECT pg_advisory_unlock(8)");
        other.thread.join().unwrap().unwrap();
        cancel(&mut server, own);
        ended(child);
        assert_eq!(sandbox.json("run/run.json")["watched"]["state"], state);
    }
}

#[test]
fn the_progress_of_a_partitioned_table_names_the_partition() {
    let Some(mut server) = with_gated_table(NEWEST) else {
        return;
    };
    server.run(
        "CREATE TABLE p (i int) PARTITION BY RANGE (i);
         CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (-9) TO (0);
         ALTER TABLE p ATTACH PARTITION t FOR VALUES FROM (0) TO (70000);
         CREATE TABLE p3 PARTITION OF p FOR VALUES FROM (70000) TO (80000)",
    );
    let build = start_build(&mut server, "SELECT", "CREATE INDEX ON p (gated(i))");
    let sandbox = Sandbox::new();
    let child = watch_until(&sandbox, &server, "at partition 2 of 3");
    server.run("SELECT pg_advisory_unlock(7)");
    build.thread.join().unwrap().unwrap();
    ended(child).exits(0).says("finished after");
}

#[test]
fn it_follows_a_build_to_its_end_with_its_phases_and_temporary_files() {
    let Some(mut server) = with_gated_table(NEWEST) else {
        return;
    };
    let build = start_build(
        &mut server,
        "SET maintenance_work_mem = '1MB'",
        "CREATE INDEX ON t (gated(i))",
    );
    let sandbox = Sandbox::new();
    let child = watch_until(&sandbox, &server, "of temporary files; waiting");
    server.run("SELECT pg_advisory_unlock(7)");
    build.thread.join().unwrap().unwrap();
    ended(child).exits(0).says("finished after");

    let run = sandbox.json("run/run.json");
    assert_eq!(run["watched"]["state"], "built");
    assert_eq!(run["comparisons"], serde_json::json!([]));
    let [variant] = &run["variants"].as_array().unwrap()[..] else {
        panic!("{run}")
    };
    named(&variant["phases"], "name", "waiting for a lock");
    assert_eq!(run["workload"]["rows"], 60000);
    assert!(number(&variant["peak_memory_bytes"]) > 0.0);
    named(&variant["waits"], "event", "Lock: advisory");
    assert!(number(&variant["temp_bytes"]) > 0.0);
    sandbox.run("show run").exits(0).says("finished after");
}

#[test]
fn a_later_statement_of_the_same_query_is_not_taken_for_the_build() {
    let Some(mut server) = with_gated_table(NEWEST) else {
        return;
    };
    let both = "CREATE INDEX ON t (gated(i)); SELECT pg_sleep(600)";
    let build = start_build(&mut server, "SELECT", both);
    let sandbox = Sandbox::new();
    let child = watch_until(&sandbox, &server, "; waiting");
    server.run("SELECT pg_advisory_unlock(7)");
    ended(child).exits(0).says("sent together with other");
    assert_eq!(sandbox.json("run/run.json")["watched"]["state"], "ended");
    cancel(&mut server, build);
}

#[test]
fn it_names_who_blocks_the_build_and_ctrl_c_leaves_a_folder_and_the_build() {
    for version in ["9.5.4", DEBIAN, NEWEST] {
        let Some(mut server) = Server::start(version) else {
            return;
        };
        server.run("CREATE TABLE t (i int)");
        let mut writer = server.connect();
        writer.execute("BEGIN; INSERT INTO t VALUES (1)").unwrap();
        let holder = writer
            .row::<String>("SELECT pg_backend_pid()")
            .unwrap()
            .to_string();
        let build = start_build(&mut server, "SELECT", "CREATE INDEX CONCURRENTLY ON t (i)");
        let sandbox = Sandbox::new();
        let child = watch_until(&sandbox, &server, "which is idle in transaction");
        // A wait is diagnosed once it has been seen for a second.
        std::thread::sleep(std::time::Duration::from_millis(1200));
        wait_for_polls(&mut server, 2);
        interrupted(child).says("idle in transaction");

        let run = sandbox.json("run/run.json");
        assert_eq!(run["watched"]["state"], "running");
        assert_eq!(run["watched"]["blockers"][0]["pid"].to_string(), holder);
        assert_eq!(run["diagnoses"][0]["kind"], "blocked");
        writer.execute("COMMIT").unwrap();
        build.thread.join().unwrap().unwrap();
    }
}

#[test]
fn a_falling_rate_is_not_extrapolated_and_the_profile_shows_the_cause() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run("CREATE TABLE t AS SELECT point(i, i) p FROM generate_series(1, 3000000) i");
    let build = start_build(&mut server, "SELECT", "CREATE INDEX ON t USING spgist (p)");
    let sandbox = Sandbox::new();
    interrupted(watch_until(
        &sandbox,
        &server,
        "the time left cannot be told",
    ));
    cancel(&mut server, build);
    assert!(sandbox.json("run/run.json")["watched"]["progress"]["percent"].is_number());
    let folded = sandbox
        .listing("run")
        .into_iter()
        .find(|name| name.ends_with(".folded"));
    assert!(
        sandbox
            .read(&format!("run/{}", folded.unwrap()))
            .contains("spgdoinsert")
    );
}

#[test]
fn workers_that_are_already_running_are_counted_and_sampled() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run(
        "CREATE FUNCTION slow(int) RETURNS int IMMUTABLE PARALLEL SAFE LANGUAGE plpgsql
             AS 'BEGIN FOR n IN 1..1000000 LOOP END LOOP; RETURN $1; END';
         CREATE TABLE t WITH (parallel_workers = 1) AS SELECT generate_series(1, 100000) i",
    );
    let build = start_build(&mut server, "SELECT", "CREATE INDEX ON t (slow(i))");
    let sandbox = Sandbox::new();
    let child = watch_until(&sandbox, &server, "1 worker");
    let used = || {
        Process(build.pid.parse().unwrap())
            .scheduling()
            .unwrap()
            .running
    };
    let before = used();
    wait_until("there are samples enough", || used() > before + 1.5);
    interrupted(child).says("goes into slow()");
    let folded = sandbox.read(&format!("run/pid-{}.folded", build.pid));
    cancel(&mut server, build);
    assert!(
        folded
            .lines()
            .any(|line| line.starts_with("parallel worker;")),
        "{folded}"
    );
    assert_eq!(
        sandbox.json("run/run.json")["variants"][0]["workers"]["started"],
        1
    );
}

/// Each index with its state.
fn builds(sandbox: &Sandbox) -> Vec<String> {
    let run = sandbox.json("run/run.json");
    let line = |it: &Value| format!("{} {}", it["index"], it["state"]).replace('"', "");
    let mut all = Vec::from_iter(run["builds"].as_array().unwrap().iter().map(line));
    all.sort();
    all
}

#[test]
fn several_builds_are_watched_at_once_and_one_that_fails_gives_exit_code_1() {
    let Some(mut server) = with_gated_table(DEBIAN) else {
        return;
    };
    let [first, second] = [
        "CREATE INDEX first ON t (gated(i))",
        "CREATE INDEX second ON t (gated(i))",
    ]
    .map(|statement| start_build(&mut server, "SELECT", statement));
    let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted";
    wait_until("both are at the gate", || server.value(waiting) == "2");
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!("watch '{}' --pid 1", server.url()))
        .exits(2)
        .says("is building no index")
        .says(&second.pid);
    server.run("CREATE ROLE stranger LOGIN");
    sandbox
        .run(&format!("watch '{}'", server.url_as("stranger")))
        .exits(2)
        .says("pg_monitor");

    let child = watch_until(&sandbox, &server, "");
    wait_for_polls(&mut server, 2);
    cancel(&mut server, first);
    server.run("SELECT pg_advisory_unlock(7)");
    second.thread.join().unwrap().unwrap();
    ended(child)
        .exits(1)
        .says("the build of first left no new valid index");
    assert_eq!(builds(&sandbox), ["first no-index", "second built"]);
}

/// Reads what it says up to the `words`.
fn hear(child: &mut Child, words: &str) {
    let mut lines = BufReader::with_capacity(1, child.stderr.as_mut().unwrap()).lines();
    assert!(
        lines.any(|line| line.unwrap().contains(words)),
        "it never said {words:?}"
    );
}

/// The statement rebuilds the indexes `one` and `two`, of which the second waits for the advisory lock 8.
fn watch_up_to_second_index(
    sandbox: &Sandbox,
    server: &mut Server,
    statement: &'static str,
) -> (Build, Child) {
    server.run(&GATED.replace("gated", "also_gated").replace('7', "8"));
    server.run(
        "CREATE INDEX one ON t (gated(i)); CREATE INDEX two ON t (also_gated(i));
         SELECT pg_advisory_lock(8)",
    );
    let build = start_build(server, "SELECT", statement);
    let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted";
    wait_until("it is at the gate", || server.value(waiting) == "1");
    let mut child = watch_with(sandbox, server, "--no-profile", "one: after");
    server.run("SELECT pg_advisory_unlock(7)");
    hear(&mut child, "two: after");
    (build, child)
}

#[test]
fn each_index_of_a_rebuild_is_named() {
    for (version, statement) in [
        (DEBIAN, "REINDEX TABLE t"),
        (NEWEST, "REINDEX TABLE CONCURRENTLY t"),
        (DEBIAN, "VACUUM FULL t"),
        (NEWEST, "VACUUM FULL t"),
    ] {
        let Some(mut server) = with_gated_table(version) else {
            return;
        };
        let sandbox = Sandbox::new();
        let (build, child) = watch_up_to_second_index(&sandbox, &mut server, statement);
        server.run("SELECT pg_advisory_unlock(8)");
        build.thread.join().unwrap().unwrap();
        ended(child).exits(0).says("Of 2 builds seen, 2 finished");
        assert_eq!(builds(&sandbox), ["one built", "two built"], "{statement}");
    }
}

#[test]
fn a_rebuild_that_fails_loses_the_earlier_indexes_of_its_table() {
    let Some(mut server) = with_gated_table(NEWEST) else {
        return;
    };
    let sandbox = Sandbox::new();
    let (build, child) = watch_up_to_second_index(&sandbox, &mut server, "REINDEX TABLE t");
    cancel(&mut server, build);
    ended(child).exits(1);
    assert_eq!(builds(&sandbox), ["one no-index", "two no-index"]);
}

#[test]
fn it_follows_a_job_from_before_its_first_build_and_says_who_is_queued() {
    let Some(mut server) = with_gated_table(NEWEST) else {
        return;
    };
    let sandbox = Sandbox::new();
    let mut child = watch_with(
        &sandbox,
        &server,
        "--follow --no-profile",
        "waiting for a build",
    );
    let first = start_build(&mut server, "SELECT", "CREATE INDEX first ON t (gated(i))");
    hear(&mut child, "first: after");
    let writer = start_build(&mut server, "SELECT", "INSERT INTO t VALUES (0)");
    hear(
        &mut child,
        &format!("it blocks 1 connection, of which process {}", writer.pid),
    );
    cancel(&mut server, writer);
    // Its transaction stays open, so no other connection can see the index.
    let second = "CREATE INDEX second ON t (gated(i))";
    let mut session = server.connect();
    session.execute("BEGIN").unwrap();
    let open = std::thread::spawn(move || session.execute(second).map(|()| session));
    hear(&mut child, "second: after");
    server.run("SELECT pg_advisory_unlock(7)");
    first.thread.join().unwrap().unwrap();
    let session = open.join().unwrap().unwrap();
    wait_for_polls(&mut server, 3);
    drop(session);
    ended(child).exits(0);
    assert_eq!(builds(&sandbox), ["first built", "second ended"]);
    named(
        &sandbox.json("run/run.json")["diagnoses"],
        "kind",
        "blocking",
    );
}
