//! Runs on servers that are stopped, or in which something fails: what is kept, and what is left.

use std::process::Child;

use nix::sys::signal::Signal;
use regex::Regex;
use spgbench::testing::os::Process;

use crate::common::{Ran, Sandbox, number, share, variant, wait_until};
use crate::postgres::{NEWEST, Server, bindir};
use crate::running::QUICK;

const STALLED: &str = "FROM pg_stat_activity WHERE application_name = 'stalled'";

/// Its builds are quick until `after` of them have run, and then endless.
fn stalling_workload(after: u32) -> String {
    format!(
        "CREATE SEQUENCE builds; CREATE TABLE t AS SELECT 1 AS v;
         CREATE FUNCTION slow(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
           IF current_query() NOT LIKE 'CREATE%' THEN RETURN $1; END IF;
           IF nextval('public.builds') > {after} THEN
             PERFORM set_config('application_name', 'stalled', false);
             RAISE LOG 'stalled in process %.', pg_backend_pid(); PERFORM pg_sleep(600);
           END IF; RETURN $1; END $$;
         CREATE INDEX ON t (slow(v));"
    )
}

/// The trial and two rounds finish.
fn start_stalling(sandbox: &Sandbox, server: &str, options: &str) -> Child {
    sandbox.write("w.sql", stalling_workload(3));
    sandbox.start(&format!(
        "build w.sql --server 'pg={server}' --runs 9 --out run {options}"
    ))
}

/// The backend that says in its temporary cluster's log that it is in the endless build.
fn stalled_backend(sandbox: &Sandbox) -> Process {
    let line = Regex::new(r"stalled in process (\d+)\.").unwrap();
    let mut backend = None;
    wait_until("a build stalls", || {
        backend = sandbox.listing("tmp").iter().find_map(|scratch| {
            let log =
                std::fs::read_to_string(sandbox.path(&format!("tmp/{scratch}/pg/log"))).ok()?;
            Some(Process(line.captures(&log)?[1].parse().unwrap()))
        });
        backend.is_some()
    });
    backend.unwrap()
}

#[track_caller]
fn assert_two_rounds_kept(child: Child, sandbox: &Sandbox, cause: &str) {
    Ran::from(child.wait_with_output().unwrap())
        .exits(1)
        .says("variant pg")
        .says(cause);
    let run = sandbox.json("run/run.json");
    assert_eq!(variant(&run, "pg")["samples"].as_array().unwrap().len(), 2);
    sandbox.assert_clean();
}

#[test]
fn ctrl_c_keeps_the_finished_rounds_and_removes_the_cluster() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let child = start_stalling(&sandbox, &bindir, "");
    stalled_backend(&sandbox);
    Process::from(&child).signal(Signal::SIGINT);
    assert_two_rounds_kept(child, &sandbox, "interrupted");
}

#[test]
fn a_killed_backend_keeps_the_finished_rounds() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let child = start_stalling(&sandbox, &bindir, "");
    stalled_backend(&sandbox).signal(Signal::SIGKILL);
    assert_two_rounds_kept(child, &sandbox, "killed");
}

#[test]
fn ctrl_c_or_a_terminated_backend_leaves_nothing_on_a_running_server() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    for cause in ["interrupted", "terminat"] {
        let sandbox = Sandbox::new();
        let child = start_stalling(&sandbox, &server.url(), "");
        wait_until("a build stalls", || {
            server.value(&format!("SELECT count(*) {STALLED}")) == "1"
        });
        if cause == "interrupted" {
            Process::from(&child).signal(Signal::SIGINT);
        } else {
            server.run(&format!("SELECT pg_terminate_backend(pid) {STALLED}"));
        }
        assert_two_rounds_kept(child, &sandbox, cause);
        assert_eq!(server.leftovers(), 0);
    }
}

#[test]
fn a_stopped_run_does_not_replace_an_earlier_one() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!("build --rows 300 {QUICK} --out run"))
        .exits(0);
    let earlier = (sandbox.read("run/run.json"), sandbox.listing("run"));
    let child = start_stalling(&sandbox, &bindir, "--overwrite");
    stalled_backend(&sandbox);
    Process::from(&child).signal(Signal::SIGINT);
    Ran::from(child.wait_with_output().unwrap())
        .exits(1)
        .says("is kept in run-unfinished");
    assert_eq!(
        (sandbox.read("run/run.json"), sandbox.listing("run")),
        earlier
    );
    assert!(sandbox.json("run-unfinished/run.json")["stopped"].is_string());
}

#[test]
fn a_stop_in_the_first_build_keeps_the_profile_and_says_how_far_it_came() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    sandbox.write(
        "w.sql",
        // A scan shows no progress on its first page, so a page has few rows.
        "CREATE TABLE t WITH (fillfactor = 10) AS SELECT generate_series(1, 20000) AS k, repeat('x', 400);
         CREATE INDEX ON t (md5(repeat(k::text, 2000000)))",
    );
    let child = sandbox.start(&format!("build w.sql --server pg={bindir} --out run"));
    // Samples and progress come with CPU time, however long a busy machine takes to give it.
    wait_until("the build has computed for a second", || {
        sandbox.processes().into_iter().any(|(pid, title)| {
            let time = Process(pid).scheduling();
            title.contains("CREATE INDEX") && time.is_some_and(|time| time.running > 1.0)
        })
    });
    Process::from(&child).signal(Signal::SIGTERM);
    Ran::from(child.wait_with_output().unwrap())
        .exits(1)
        .says("in the phase \"building index")
        .says("% of it done");
    let run = sandbox.json("run/run.json");
    assert!(variant(&run, "pg")["seconds"].is_null());
    assert!(share(variant(&run, "pg"), "repeat") > 0.0);
    sandbox.run("gate run --max-slowdown 1 --strict").exits(4);
}

#[test]
fn a_timeout_ends_a_build_that_never_would() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    sandbox.write("w.sql", stalling_workload(0));
    sandbox
        .run(&format!("build w.sql --server {bindir} --timeout 3"))
        .exits(1)
        .says("stopped by --timeout");
    sandbox.assert_clean();
}

#[test]
fn one_failing_variant_is_recorded_and_the_other_is_still_timed() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    sandbox.write(
        "w.sql",
        "CREATE TABLE t AS SELECT md5(i::text) k FROM generate_series(1, 50000) i;
         SET maintenance_work_mem = '1MB'; CREATE INDEX ON t (k)",
    );
    let limits = "--set tight:temp_file_limit=1MB --set roomy:temp_file_limit=1GB";
    sandbox
        .run(&format!(
            "build w.sql --server {bindir} {limits} {QUICK} --out run"
        ))
        .exits(1)
        .says("variant tight: temporary file size");
    let run = sandbox.json("run/run.json");
    assert!(
        variant(&run, "tight")["error"]
            .as_str()
            .unwrap()
            .contains("temp_file_limit")
    );
    assert!(number(&variant(&run, "roomy")["seconds"]) > 0.0);
    sandbox.run("gate run").exits(3);
}

#[test]
fn a_server_that_cannot_start_or_a_bad_setting_is_named() {
    let Some(bindir) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let with = |setting| {
        sandbox.run(&format!(
            "build --rows 10 --server {bindir} --set {setting}"
        ))
    };
    with("shared_preload_libraries=nothing")
        .exits(1)
        .says("did not start")
        .says("nothing");
    with("work_mem=much").exits(2).says("--set work_mem");
    sandbox.assert_clean();
}

#[test]
fn the_next_run_clears_away_what_a_killed_one_left() {
    let Some((bindir, mut server)) = bindir(NEWEST).zip(Server::start(NEWEST)) else {
        return;
    };
    let sandbox = Sandbox::new();
    let servers = format!("--server own={bindir} --server 'running={}'", server.url());
    let mut child = sandbox
        .write("w.sql", stalling_workload(0))
        .start(&format!("build w.sql {servers}"));
    stalled_backend(&sandbox);
    wait_until("the scratch database is made", || server.leftovers() == 1);
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until("the cluster has ended", || sandbox.processes().is_empty());
    assert_eq!((sandbox.listing("tmp").len(), server.leftovers()), (1, 1));
    sandbox
        .run(&format!("build count-scan --rows 10 {QUICK} {servers}"))
        .exits(0);
    assert_eq!(server.leftovers(), 0);
    sandbox.assert_clean();
}
