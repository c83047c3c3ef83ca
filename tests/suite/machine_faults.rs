//! A full disk or a kill from outside is no variant's fault, and a signal leaves nothing behind.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use nix::sys::signal::Signal;
use serde_json::json;
use spgbench::testing::config::{ShapeWorkload, TableShape};
use spgbench::testing::error::{Error, MachineFault};
use spgbench::testing::os::{Process, Stop};
use spgbench::testing::postgres::{Cluster, Installation};

use crate::common::{Ran, Sandbox, skip, variant, wait_until};
use crate::from_git::Project;
use crate::postgres::{NEWEST, Server, bindir};
use crate::running::QUICK;

/// Runs `line` with a file system of this size on `folder`, which no other process sees.
fn on_small_disk(sandbox: &Sandbox, folder: &str, size: &str, line: &str) -> Option<Ran> {
    let mount = format!("mkdir -p {folder} && mount -t tmpfs -o size={size} none {folder}");
    if sandbox.sh(&format!("unshare -m sh -c '{mount}'")).code != Some(0) {
        return skip("the right to mount a small file system");
    }
    sandbox.write("line.sh", format!("{mount} || exit 99\n{line}"));
    Some(sandbox.sh("unshare -m bash line.sh"))
}

/// `running(x)` is `x`, and in each build of an index on it the backend runs `command` once.
fn function_running(command: &str) -> String {
    format!(
        "CREATE FUNCTION run() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
           IF current_setting('test.has_run', true) IS DISTINCT FROM 'yes' THEN
             PERFORM set_config('test.has_run', 'yes', false);
             COPY (SELECT WHERE false) TO PROGRAM '{command}';
           END IF; END $$;
         CREATE FUNCTION running(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
           IF current_query() LIKE 'CREATE INDEX%' THEN PERFORM public.run(); END IF;
           RETURN $1; END $$;\n"
    )
}

const TWO_INDEXES: &str =
    "--index 'a=CREATE INDEX ON t (k)' --index 'b=CREATE INDEX ON t (running(k))'";
const TABLE: &str = "CREATE TABLE t AS SELECT generate_series(1, 500) AS k;";

#[test]
fn a_kill_is_the_machines_and_a_crash_is_the_servers_own() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    let killed = Some(MachineFault::Killed);
    for (signal, fault) in [
        (Signal::SIGSEGV, None),
        (Signal::SIGABRT, None),
        (Signal::SIGTERM, killed),
        (Signal::SIGKILL, killed),
    ] {
        server.restart();
        Process(server.session.pid).signal(signal);
        let error = server.session.execute("SELECT pg_sleep(60)").unwrap_err();
        assert_eq!(error.machine_fault(), fault, "{signal}: {error}");
    }
}

#[test]
fn what_a_function_raises_is_no_fault_of_the_machine() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    let mut raise = |what: &str| {
        let block = format!("DO $$ BEGIN RAISE {what}; END $$");
        server.session.execute(&block).unwrap_err()
    };
    assert_eq!(raise("'No space left on device'").sqlstate(), Some("P0001"));
    assert_eq!(
        raise("configuration_limit_exceeded").sqlstate(),
        Some("53400")
    );
    assert!(!raise("out_of_memory").ends_run() && !raise("disk_full").ends_run());
}

#[test]
fn a_killed_backend_fails_no_variant_and_a_crashed_one_does() {
    let Some(server) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    for (signal, is_variants, gate) in [("KILL", false, 4), ("SEGV", true, 3)] {
        let function = function_running(&format!("kill -{signal} $PPID"));
        sandbox.write("w.sql", function + TABLE);
        let line = format!("build w.sql --server {server} {TWO_INDEXES} {QUICK} --out {signal}");
        sandbox.run(&line).exits(1).says("variant b");
        let run = sandbox.json(&format!("{signal}/run.json"));
        assert_eq!(variant(&run, "b")["error"].is_string(), is_variants);
        assert_eq!(run["stopped"].is_string(), !is_variants);
        sandbox.run(&format!("gate {signal} --strict")).exits(gate);
    }
}

#[test]
fn a_cell_whose_backend_was_killed_is_missing_and_not_failed() {
    let Some(server) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let sql = "CREATE TABLE t (k int); COPY t FROM PROGRAM :'cell'; CREATE INDEX ON t (k)";
    sandbox.write("w.sql", sql);
    let axis = "--vary 'cell=echo 1,kill -KILL $PPID,echo 3'";
    sandbox
        .run(&format!(
            "sweep w.sql --server {server} {axis} {QUICK} --out s"
        ))
        .exits(1)
        .says("killed from outside");
    let missing = json!([{"values": {"cell": "kill -KILL $PPID"}}]);
    assert_eq!(sandbox.json("s/sweep.json")["missing"], missing);
    sandbox.run("gate s --strict").exits(4);
}

#[test]
fn a_hunt_takes_a_full_tmpdir_for_no_loss_and_names_it() {
    let Some(server) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    // So a server ends that cannot write its WAL, nor its log.
    let fill = "head -c 250M /dev/zero >filler; kill -ABRT $PPID";
    sandbox.write("setup.sql", function_running(fill));
    let line = format!(
        "spgbench hunt --type integer --rows 500 --setup setup.sql --server {server} \
         {TWO_INDEXES} --budget 1 --out hunt"
    );
    let Some(ran) = on_small_disk(&sandbox, "tmp", "200m", &line) else {
        return;
    };
    let folder = format!("TMPDIR ({}) is full", sandbox.path("tmp").display());
    ran.exits(1).says("variant b").says(&folder);
    assert!(!sandbox.path("hunt/loss-1.sql").exists());
}

#[test]
fn a_full_dev_shm_is_named_and_tmpdir_is_not() {
    let Some(server) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let shape = "shape:type=vector+rows=500+workers=1+memory=64MB";
    let index = "--index 'CREATE INDEX ON t USING hnsw (k vector_l2_ops)'";
    let line = format!("spgbench build {shape} {index} --server {server} {QUICK} --out run");
    let Some(ran) = on_small_disk(&sandbox, "/dev/shm", "16m", &line) else {
        return;
    };
    let ran = ran.exits(1).says("/dev/shm is full");
    assert!(!ran.err.contains("TMPDIR"), "{}", ran.err);
    sandbox.write(
        "w.sql",
        "CREATE EXTENSION vector; CREATE TABLE t WITH (parallel_workers = 1) AS
         SELECT '[1]'::vector(1) k; CREATE INDEX ON t USING hnsw (k vector_l2_ops)",
    );
    let line = format!("spgbench build w.sql --server {server} {QUICK} --out run");
    on_small_disk(&sandbox, "/dev/shm", "16m", &line)
        .unwrap()
        .exits(1);
    let diagnoses = &sandbox.json("run/run.json")["diagnoses"];
    assert_eq!(diagnoses[0]["kind"], "shared-memory", "{diagnoses}");
}

#[test]
fn a_shape_that_cannot_fit_is_refused_before_it_is_loaded() {
    let Some(server) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    let shape = format!("shape:type=text+width=1900 --server {server}");
    for command in [
        format!("build {shape} --rows 500M"),
        format!("sweep {shape} --vary rows=10,500M"),
    ] {
        let line = format!("spgbench {command} --out run");
        let Some(ran) = on_small_disk(&sandbox, "tmp", "100m", &line) else {
            return;
        };
        let ran = ran.exits(2).says("needs at least 1.75 TB of disk");
        assert!(!ran.says("has 100 MB free").err.contains("cell 1 of"));
    }
}

#[test]
fn a_shapes_table_is_no_smaller_than_estimated_and_not_much_larger() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    let types = "integer bigint uuid timestamp int4range tstzrange point box inet jsonb vector";
    let mut shapes: Vec<String> = types.split(' ').map(String::from).collect();
    for key_type in ["text", "integer[]", "text[]", "jsonb", "tsvector", "vector"] {
        for more in ["width=100 nulls=0.5", "width=2000", "width=900 prefix=2000"] {
            shapes.push(format!("{key_type} {more}"));
        }
    }
    for words in shapes {
        let rows = if words.contains("000") { 30 } else { 1000 };
        let workload = ShapeWorkload {
            shape: TableShape::parse(&format!("type={words} rows={rows}")).unwrap(),
            setup: None,
            build: None,
        };
        server.run("BEGIN");
        let statements = workload.script().unwrap().statements;
        for statement in statements.iter().filter(|it| !it.builds_index()) {
            server.run(&statement.text);
        }
        let real: u64 = server.value("SELECT pg_table_size('t')").parse().unwrap();
        server.run("ROLLBACK");
        let least = workload.shape.least_table_bytes();
        assert!(
            (least..20 * least).contains(&real),
            "{words}: {least}, {real}"
        );
    }
}

fn start(project: &Project, command: &str, options: &str) -> Child {
    let mut shell = project.sandbox.shell(&project.line(command, options));
    let shell = shell.stdout(Stdio::piped()).stderr(Stdio::piped());
    shell.spawn().unwrap()
}

#[test]
fn a_killed_backend_stops_bisect_which_goes_on_only_with_the_same_rows() {
    let Some(project) = Project::new() else {
        return;
    };
    let sandbox = &project.sandbox;
    project.commit_steps(110, "Mix a little more");
    project.commit_steps(4000, "Mix more");
    let [flag, rows] = ["kill", "rows"].map(|name| sandbox.path(name).display().to_string());
    let function = function_running(&format!("test ! -e {flag} || kill -KILL $PPID"));
    sandbox.write("rows", "1\n".repeat(5000)).write(
        "w.sql",
        format!(
            "{function} CREATE EXTENSION busywork; CREATE TABLE t (k int); COPY t FROM '{rows}';
             CREATE INDEX ON t (running(busywork(k)))"
        ),
    );
    let options = "--good HEAD~2 --bad HEAD --layouts 8 --out search";
    let child = start(&project, "bisect", options);
    let progress = sandbox.path("search/bisect-progress.json");
    wait_until("a batch is saved", || progress.exists());
    sandbox.write("kill", "");
    Ran::from(child.wait_with_output().unwrap())
        .exits(1)
        .says("killed from outside")
        .says("the same command goes on");
    assert_eq!(sandbox.json("search/bisect.json")["skipped"], json!([]));

    let again = || sandbox.sh(&project.line("bisect", options));
    again().says("going on with the bisect");
    sandbox.write("rows", "2\n".repeat(5000));
    again().exits(2).says("other options, binaries or rows");
}

/// Starts a build whose compiler waits for ever to read a header, and returns that compiler.
fn start_endless_compile(project: &Project) -> (Child, Process) {
    let sandbox = &project.sandbox;
    sandbox.sh("mkfifo endless.h").exits(0);
    let include = format!(
        "#include \"{}\"\n/* Each",
        sandbox.path("endless.h").display()
    );
    project.commit_code("/* Each", &include, "Wait");
    let child = start(project, "build", "--git HEAD --out run");
    let mut compiler = None;
    wait_until("the compiler runs", || {
        let mut processes = sandbox.processes().into_iter();
        compiler = processes.find(|(_, title)| title.contains("cc1\0") && title.contains("mix.c"));
        compiler.is_some()
    });
    (child, Process(compiler.unwrap().0))
}

#[test]
fn a_signal_during_a_compile_leaves_no_compiler_and_none_of_its_files() {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let Some(project) = Project::new() else {
            return;
        };
        let sandbox = &project.sandbox;
        let (mut child, _) = start_endless_compile(&project);
        Process::from(&child).signal(signal);
        child.wait().unwrap();
        wait_until("no process is left", || sandbox.processes().is_empty());
        assert_eq!(sandbox.sh("find . -name 'cc*.s'").exits(0).out, "");
    }
}

#[test]
fn a_killed_compiler_is_no_fault_of_the_commit() {
    let Some(project) = Project::new() else {
        return;
    };
    let (child, compiler) = start_endless_compile(&project);
    compiler.signal(Signal::SIGKILL);
    let ran = Ran::from(child.wait_with_output().unwrap()).exits(1);
    // Only a commit that does not compile has its log kept.
    assert!(!ran.says("Killed signal").err.contains("the whole log"));
}

#[test]
fn a_full_cache_is_named_and_a_compile_error_that_speaks_of_disks_is_the_commits() {
    let Some(project) = Project::new() else {
        return;
    };
    let sandbox = &project.sandbox;
    let line = project.line("build", "--git HEAD --out run");
    let Some(ran) = on_small_disk(sandbox, "cache", "2m", &line) else {
        return;
    };
    let folder = format!(
        "SPGBENCH_CACHE ({}) is full",
        sandbox.path("cache").display()
    );
    ran.exits(1).says(&folder);

    project.commit_code(
        "/* Each",
        "#error No space left on device\n/* Each",
        "Break it",
    );
    sandbox.sh(&line).exits(1).says("the whole log");
}

#[test]
fn a_signal_during_initdb_leaves_no_shared_memory() {
    let Some(server) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    // An empty cache has no blank cluster.
    let build = format!("exec spgbench build --rows 100 --server {server} {QUICK}");
    let mut command = sandbox.shell(&format!("SPGBENCH_CACHE=$PWD/cache {build}"));
    let piped = std::process::Stdio::piped;
    let child = command.stdout(piped()).stderr(piped()).spawn().unwrap();
    let mut bootstrap = None;
    wait_until("initdb's first backend has its memory", || {
        let mut processes = sandbox.processes().into_iter();
        let found = processes.find(|(_, title)| title.contains("postgres\0--boot"));
        bootstrap = found.and_then(|(pid, _)| {
            let maps = fs::read_to_string(format!("/proc/{pid}/maps")).ok()?;
            let file = maps
                .split_whitespace()
                .find(|word| word.starts_with("/dev/shm/"))?;
            Some((pid.to_string(), file.to_string()))
        });
        bootstrap.is_some()
    });
    Process::from(&child).signal(Signal::SIGINT);
    Ran::from(child.wait_with_output().unwrap())
        .exits(1)
        .says("interrupted");

    let (pid, file) = bootstrap.unwrap();
    assert!(!fs::exists(file).unwrap());
    let segments = fs::read_to_string("/proc/sysvipc/shm").unwrap();
    let mut creators = segments.lines().map(|line| line.split_whitespace().nth(4));
    assert!(!creators.any(|creator| creator == Some(&pid)));
    sandbox.assert_clean();
}

#[test]
fn a_killed_initdb_is_the_machines_fault_and_a_failed_one_is_not() {
    let Some(server) = bindir(NEWEST) else { return };
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(format!("{server}/postgres"), sandbox.path("postgres")).unwrap();
    let create = |script: &str| {
        sandbox.write("initdb", format!("#!/bin/sh\n{script}"));
        fs::set_permissions(sandbox.path("initdb"), PermissionsExt::from_mode(0o755)).unwrap();
        let installation = Installation::find(&sandbox.path("")).unwrap();
        Cluster::create(&installation, Stop::default()).map(drop)
    };
    let killed = create("kill -KILL $$").unwrap_err().machine_fault();
    assert_eq!(killed, Some(MachineFault::Killed));
    assert!(matches!(create("kill -SEGV $$"), Err(Error::Failure(_))));
}
