//! A build's processes across time, and whom the sampler follows.

use serde_json::Value;

use crate::common::{BINARY, Sandbox, mentions, named, number, variant};
use crate::postgres::{NEWEST, Server, bindir};

/// One worker joins the scan, which computes. The second half of the statement only sleeps.
pub const PARALLEL_THEN_ASLEEP: &str = "
    CREATE TABLE t (k int) PARTITION BY RANGE (k);
    CREATE TABLE wide PARTITION OF t FOR VALUES FROM (1) TO (1000000) WITH (parallel_workers = 1);
    CREATE TABLE last PARTITION OF t DEFAULT;
    INSERT INTO t SELECT generate_series(0, 150000);
    CREATE FUNCTION slow(k int) RETURNS text IMMUTABLE PARALLEL SAFE LANGUAGE plpgsql AS $$
        BEGIN
            IF k = 0 THEN PERFORM pg_sleep(1); END IF;
            RETURN md5(repeat(k::text, 200));
        END $$;
    CREATE INDEX ON t (slow(k));";

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The kernel's CPU time, its time in the queue and the server's waits are measured apart. So
/// together they must explain most of the wall time, and leave little to `other_seconds`.
#[track_caller]
fn assert_is_explained(breakdown: &Value) {
    let parts = ["cpu_seconds", "queued_seconds"].map(|key| &breakdown[key]);
    let waits = items(&breakdown["waits"]).map(|wait| &wait["seconds"]);
    let measured: f64 = parts.into_iter().chain(waits).map(number).sum();
    let share = measured / number(&breakdown["seconds"]);
    assert!((0.5..1.001).contains(&share), "{breakdown}");
    assert!(number(&breakdown["cpu_seconds"]) > 0.0, "{breakdown}");
}

fn worker_share(folded: &str) -> f64 {
    let samples = |line: &str| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap();
    let is_workers = |line: &&str| line.starts_with("parallel worker;") && !line.contains("[not ");
    let of_workers: f64 = folded.lines().filter(is_workers).map(samples).sum();
    of_workers / folded.lines().map(samples).sum::<f64>()
}

#[test]
#[ignore = "slow"]
fn the_wall_time_is_explained_and_a_sleeping_leader_is_serial() {
    let Some(bindir) = bindir(NEWEST) else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox.write("w.sql", PARALLEL_THEN_ASLEEP);
    let ran = sandbox.run(&format!(
        "build w.sql --server pg={bindir} --runs 1 --full --out run"
    ));
    ran.exits(0)
        .says("had no worker beside it")
        .says("Timeout: PgSleep");

    let run = sandbox.json("run/run.json");
    let summary = &variant(&run, "pg")["timeline"];
    assert_is_explained(&summary["leader"]);
    assert_is_explained(&summary["workers"]);
    let asleep = named(&variant(&run, "pg")["waits"], "event", "Timeout: PgSleep");
    // The sleep takes a second, and a busy machine can only lengthen it or delay the polls.
    assert!(number(&asleep["seconds"]) > 0.3, "{asleep}");
    let wall = number(&summary["leader"]["seconds"]);
    let serial = wall * number(&summary["serial_share"]);
    let gain = number(&summary["most_gain_seconds"]);
    assert!(serial > 0.9, "{summary}");
    let of_the_worker = number(&summary["workers"]["seconds"]);
    assert!((gain - of_the_worker).abs() < 1e-6, "{summary}");

    let timeline = sandbox.json("run/pg.timeline.json");
    let worker = named(&timeline["processes"], "name", "worker 1");
    let export = sandbox.json("run/firefox-profile.json");
    let thread = named(&export["threads"], "name", "pg: worker 1");
    assert_eq!(thread["pid"], worker["pid"].to_string());
    assert_eq!(
        thread["samples"]["length"],
        items(&worker["samples"]).count()
    );
    let first_at = number(&thread["samples"]["timeDeltas"][0]) / 1000.0;
    assert!((first_at - number(&worker["samples"][0]["at"])).abs() < 1e-3);
    assert!(first_at >= number(&worker["spans"][0]["from"]));
    let leader = named(&export["threads"], "name", "pg: leader");
    for marker in ["building index: scanning table", "Timeout: PgSleep"] {
        assert!(mentions(leader, marker), "{marker}");
    }

    sandbox.write("run/pg.timeline.json", "{}");
    sandbox
        .run("show run --full")
        .exits(0)
        .says("a timeline is lost");
}

#[test]
#[ignore = "slow"]
fn a_parallel_build_is_profiled_with_little_locked_memory() {
    let Some(bindir) = bindir(NEWEST) else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox.write("w.sql", PARALLEL_THEN_ASLEEP);
    // Root may lock as much as it likes. This user is not shared with another test's samplers.
    let unprivileged = match nix::unistd::geteuid().is_root() {
        true => "setpriv --reuid=daemon --regid=daemon --clear-groups",
        false => "",
    };
    let build = format!("./copy build w.sql --server pg={bindir} --runs 1 --out run");
    let ready = format!("cp {BINARY} copy && chmod 777 . tmp && ulimit -l 64");
    sandbox
        .sh(&format!("{ready} && {unprivileged} {build}"))
        .exits(0);
    let folded = sandbox.read("run/pg.folded");
    assert!(worker_share(&folded) > 0.1, "{folded}");
}

#[test]
#[ignore = "slow"]
fn the_workers_of_another_connection_are_not_sampled() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run("CREATE TABLE done ()");
    let mut neighbour = server.connect();
    let busy = std::thread::spawn(move || {
        let in_a_worker = "SET debug_parallel_query = on; SET max_parallel_workers_per_gather = 1";
        neighbour.execute(in_a_worker).unwrap();
        let work = "SELECT count(sha512(repeat('x', i)::bytea)) FROM generate_series(1, 5000) i";
        let plan = neighbour
            .rows::<String>(&format!("EXPLAIN ANALYZE {work}"))
            .unwrap();
        assert!(plan.iter().any(|row| row.contains("Workers Launched: 1")));
        while !neighbour.has_rows("SELECT FROM done").unwrap() {
            neighbour.execute(work).unwrap();
        }
    });
    let sandbox = Sandbox::new();
    sandbox.write("w.sql", PARALLEL_THEN_ASLEEP);
    let url = server.url();
    let ran = sandbox.run(&format!(
        "build w.sql --server 'pg={url}' --yes --runs 1 --out run"
    ));
    server.run("INSERT INTO done DEFAULT VALUES");
    busy.join().unwrap();
    ran.exits(0);
    let folded = sandbox.read("run/pg.folded");
    assert!(
        worker_share(&folded) > 0.1 && !folded.contains("sha512"),
        "{folded}"
    );
    assert_eq!(
        items(&sandbox.json("run/pg.timeline.json")["processes"]).count(),
        2
    );
}
