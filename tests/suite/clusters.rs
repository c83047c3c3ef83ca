//! Temporary clusters: where they can live, and what they leave behind.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::signal::Signal;
use spgbench::testing::error::{MachineFault, Result};
use spgbench::testing::os::{Process, Stop};
use spgbench::testing::postgres::{Cluster, Installation, OnStop, Session};

use crate::common::{Ran, Sandbox, skip, wait_until};
use crate::postgres::{DEBIAN, NEWEST, Server, bindir, is_child, this_test};

const OLDEST: &str = "9.5.4";

/// What a running server holds outside its folder.
struct SharedMemory {
    system_v_id: String,
    files: Vec<PathBuf>,
}

impl SharedMemory {
    fn of(cluster: &Cluster) -> SharedMemory {
        let lock = fs::read_to_string(cluster.data().join("postmaster.pid")).unwrap();
        let key_and_id = lock.lines().nth(6).unwrap();
        let postmaster = cluster.postmaster().unwrap();
        let maps = fs::read_to_string(format!("/proc/{}/maps", postmaster.0)).unwrap();
        let files = maps.split_whitespace().map(PathBuf::from);
        let memory = SharedMemory {
            system_v_id: key_and_id.split_whitespace().nth(1).unwrap().into(),
            files: files.filter(|file| file.starts_with("/dev/shm")).collect(),
        };
        assert!(memory.has_segment() && !memory.files.is_empty());
        memory
    }

    fn has_segment(&self) -> bool {
        let segments = fs::read_to_string("/proc/sysvipc/shm").unwrap();
        let mut ids = segments.lines().map(|line| line.split_whitespace().nth(1));
        ids.any(|id| id == Some(&self.system_v_id))
    }

    fn is_freed(&self) -> bool {
        !self.has_segment() && !self.files.iter().any(|file| file.exists())
    }
}

/// Kills the postmaster, and returns a backend that will not notice.
fn kill_postmaster(server: &Server) -> Process {
    let backend = Process(server.session.pid);
    backend.signal(Signal::SIGSTOP);
    server.cluster.postmaster().unwrap().signal(Signal::SIGKILL);
    backend
}

#[test]
fn a_killed_postmaster_leaves_no_memory_and_no_backend() {
    for server in Server::both() {
        let memory = SharedMemory::of(&server.cluster);
        let backend = kill_postmaster(&server);
        drop(server);
        assert!(memory.is_freed());
        assert_eq!(backend.resident_memory(), None);
    }
}

#[test]
fn a_cluster_whose_postmaster_was_killed_says_so_and_then_restarts() {
    for mut server in [OLDEST, NEWEST].into_iter().filter_map(Server::start) {
        server.run("CREATE TABLE t AS SELECT 7");
        kill_postmaster(&server);
        let postmaster = server.cluster.postmaster().unwrap();
        wait_until("the postmaster is dead", || {
            postmaster.fatal_signal().is_some()
        });
        let fault = server.cluster.restart().unwrap_err().machine_fault();
        assert_eq!(fault, Some(MachineFault::Killed));
        server.restart();
        assert_eq!(server.value("TABLE t"), "7");
    }
}

#[test]
fn stopping_is_clean() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.run("CREATE UNLOGGED TABLE t AS SELECT 7");
    server.cluster.stop();
    assert_eq!(server.cluster.postmaster(), None);
    server.restart();
    assert_eq!(server.value("TABLE t"), "7");
}

#[test]
fn a_server_that_does_not_start_says_why() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    server.cluster.settings.push("work_mem=plenty".into());
    let error = server.cluster.restart().unwrap_err().to_string();
    assert!(error.starts_with("the server did not start"), "{error}");
    assert!(error.contains("plenty"), "{error}");
}

fn start_and_ask(bindir: &str) -> Result<String> {
    let mut cluster = Cluster::create(&Installation::find(bindir.as_ref())?, Stop::default())?;
    cluster.restart()?;
    let mut session = Session::connect(&cluster.address(), "test", OnStop::CarryOn)?;
    session.row("SELECT 'it answers'")
}

#[test]
fn tmpdir_may_be_long_and_hold_commas_spaces_and_quotes() {
    if is_child(start_and_ask) {
        return;
    }
    let sandbox = Sandbox::new();
    let folder = sandbox.path(&format!("a, \"b' {}", "c".repeat(200)));
    fs::create_dir(&folder).unwrap();
    for bindir in [OLDEST, NEWEST].into_iter().filter_map(bindir) {
        let mut child = this_test();
        child.env("CHILD_INPUT", bindir).env("TMPDIR", &folder);
        Ran::from(child.output().unwrap()).says("it answers");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }
}

#[test]
fn a_full_tmpdir_is_named() {
    if is_child(start_and_ask) {
        return;
    }
    let sandbox = Sandbox::new();
    let mount = r#"mount -t tmpfs -o size=24m none "$TMPDIR""#;
    let may_mount = sandbox.sh(&format!("unshare -m {mount}")).code == Some(0);
    if !may_mount {
        skip::<()>("the right to mount a small file system");
        return;
    }
    let Some(bindir) = bindir(NEWEST) else {
        return;
    };
    let test = this_test();
    let mut child = Command::new("unshare");
    child.args(["-m", "sh", "-c", &format!(r#"{mount} && exec "$0" "$@""#)]);
    child.arg(test.get_program()).args(test.get_args());
    child.env("CHILD_INPUT", bindir);
    child.env("TMPDIR", sandbox.path("tmp"));
    let ran = Ran::from(child.output().unwrap());
    ran.says("is full").says("set TMPDIR");
}

#[test]
fn a_version_may_carry_any_suffix() {
    for (banner, version, text) in [
        ("(PostgreSQL) 19devel-fix/sort", 190_000, "19devel-fix/sort"),
        ("(PostgreSQL) 17.2 my build/3", 170_000, "17.2"),
        ("(PostgreSQL) 9.6beta1", 90600, "9.6beta1"),
        ("(Some Other Name) 16.4 (x/y)", 160_000, "16.4"),
    ] {
        let sandbox = Sandbox::new();
        let script = format!("printf '#!/bin/sh\\necho \"postgres {banner}\"' > postgres");
        sandbox.sh(&(script + " && chmod +x postgres")).exits(0);
        symlink("postgres", sandbox.path("initdb")).unwrap();
        let found = Installation::find(&sandbox.path("")).unwrap();
        assert_eq!((found.version, &*found.version_text), (version, text));
    }
}

#[test]
fn a_statement_reaches_a_single_user_server_exactly() {
    let text = "one;\ntwo\\\n\nthree \u{e9}";
    let statement = format!(
        "CREATE TABLE t AS -- a comment\nSELECT $${text}$$::text, current_setting('work_mem')\n\
         -- another;\n\n"
    );
    let versions = [OLDEST, "9.6.3", NEWEST];
    for mut server in versions.into_iter().filter_map(Server::start) {
        server.cluster.settings.push("work_mem=66kB".into());
        let settings = ["work_mem=77kB".into()];
        let cluster = &mut server.cluster;
        cluster.run_single_user(&[], &settings, &statement).unwrap();
        server.restart();
        let row = server.value("SELECT a || '|' || b FROM t stored (a, b)");
        assert_eq!(row, format!("{text}|77kB"));
    }
}

#[test]
fn a_single_user_server_reports_what_it_cannot_run() {
    let Some(mut server) = Server::start(NEWEST) else {
        return;
    };
    for (statement, cause) in [
        ("SELECT 'a;\n\nb'", "an empty line after a semicolon"),
        ("SELECT 1 / 0", "division by zero"),
    ] {
        let outcome = server.cluster.run_single_user(&[], &[], statement);
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_backend_is_described_from_outside() {
    let Some(mut server) = Server::start(DEBIAN) else {
        return;
    };
    server.run("LOAD 'plpgsql'");
    let backend = Process(server.session.pid);
    let postmaster = server.cluster.postmaster().unwrap();
    assert_eq!(backend.parent(), Some(postmaster));
    assert!(postmaster.children().contains(&backend));
    assert!(backend.title().unwrap().starts_with("postgres: postgres"));
    let resident = backend.resident_memory().unwrap();
    assert!(resident > 1 << 20 && backend.peak_memory().unwrap() > resident / 2);
    let files = backend.executable_files();
    assert_eq!(
        files[0],
        Path::new(&bindir(DEBIAN).unwrap()).join("postgres")
    );
    assert!(files.iter().any(|file| file.ends_with("plpgsql.so")));
}
