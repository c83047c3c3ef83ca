//! Making, starting and stopping a temporary cluster.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use super::home::Home;
use super::installation::Installation;
use crate::error::{Context, Error, Result, bad_input};
use crate::os::process::{self, Process};
use crate::os::stop::Stop;
use crate::postgres::Version;
use crate::postgres::connect::{APPLICATION, Address, OnStop, OwnServer, Session};
use crate::postgres::locale::Locale;

const SUPERUSER: &str = "postgres";
const POLL: Duration = Duration::from_millis(2);
const TIME_TO_START: Duration = Duration::from_secs(60);
/// Long, because cutting the last checkpoint short would empty the unlogged tables.
const TIME_TO_STOP: Duration = Duration::from_secs(600);
/// A postmaster that is told to quit gives its children five seconds.
const TIME_TO_QUIT: Duration = Duration::from_secs(10);

/// Defaults that differ between versions, and background work that would disturb a build, each
/// with the version that brought the setting.
const SETTINGS: &[(Version, &str)] = &[
    (0, "listen_addresses="),
    (0, "port=5432"),
    (0, "shared_buffers=256MB"),
    (0, "wal_level=hot_standby"),
    (0, "max_wal_size=8GB"),
    (0, "checkpoint_timeout=1h"),
    (0, "fsync=off"),
    (0, "autovacuum=off"),
    (0, "bgwriter_lru_maxpages=0"),
    (0, "synchronize_seqscans=off"),
    (0, "log_min_messages=warning"),
    (90600, "max_parallel_workers_per_gather=0"),
    (110_000, "jit=off"),
];

pub struct Cluster {
    /// The binaries, from the next start on.
    pub installation: Installation,
    /// `NAME=VALUE`, from the next start on.
    pub settings: Vec<String>,
    postmaster: Option<Child>,
    stop: Stop,
    home: Home,
}

impl Cluster {
    fn without_data(installation: &Installation, stop: Stop) -> Result<Cluster> {
        let settings = SETTINGS
            .iter()
            .filter(|(since, _)| installation.version >= *since)
            .map(|(_, setting)| setting.to_string())
            .collect();
        Ok(Cluster {
            installation: installation.clone(),
            settings,
            postmaster: None,
            stop,
            home: Home::create()?,
        })
    }

    /// Runs `initdb`, and starts no server yet.
    pub fn create(installation: &Installation, stop: Stop) -> Result<Cluster> {
        let cluster = Cluster::without_data(installation, stop)?;
        let program = installation.bindir().join("initdb");
        let mut initdb = cluster.home.command(&[], program)?;
        initdb.args(["-U", SUPERUSER, "-A", "trust", "-E", "UTF8", "--locale=C"]);
        // No syncing. No cleaning up after a failure either, so that a full disk still shows.
        initdb.args(["-N", "-n"]);
        if installation.version >= 180_000 {
            initdb.arg("--no-data-checksums");
        }
        cluster.run_to_end(initdb, "initdb failed")?;
        Ok(cluster)
    }

    /// With a copy of the `data` that another cluster of the same code and user has left.
    pub fn from_data(data: &Path, installation: &Installation, stop: Stop) -> Result<Cluster> {
        let cluster = Cluster::without_data(installation, stop)?;
        copy_with_owner(data, &cluster.data()).or_fail("cannot copy a cluster")?;
        Ok(cluster)
    }

    /// The server must not be running.
    pub fn copy_data_to(&self, folder: &Path) -> io::Result<()> {
        copy_with_owner(&self.data(), folder)
    }

    /// Replaces the database, which must still be empty.
    pub fn use_locale(&mut self, locale: &Locale) -> Result<()> {
        if *locale == Locale::default() {
            return Ok(());
        }
        self.restart()?;
        let outside = self.address().in_database("template1");
        let mut session = Session::connect(&outside, APPLICATION, OnStop::Cancel(self.stop))?;
        let options = locale.options(session.version);
        session.execute("DROP DATABASE postgres")?;
        session.execute(&format!("CREATE DATABASE postgres {options}"))
    }

    /// A folder that the server's user can write to. The socket is in it.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// The signal that has just ended a backend, as in `signal 11: Segmentation fault`.
    pub fn fatal_signal(&self) -> Option<String> {
        self.own_server().fatal_signal()
    }

    fn own_server(&self) -> OwnServer {
        OwnServer {
            log: self.home.log(),
            postmaster: self.postmaster(),
        }
    }

    pub fn data(&self) -> PathBuf {
        self.home.data()
    }

    /// Valid in this process, while the cluster exists.
    pub fn address(&self) -> Address {
        self.socket().of_own_server(self.own_server())
    }

    fn socket(&self) -> Address {
        let port = self
            .settings
            .iter()
            .rev()
            .find_map(|setting| setting.strip_prefix("port=")?.parse().ok());
        Address::private(&self.home.short_path(), port, SUPERUSER)
    }

    pub fn postmaster(&self) -> Option<Process> {
        self.postmaster.as_ref().map(Process::from)
    }

    /// Starts a new postmaster, which gets new addresses for its code and memory. Fails once if the
    /// old one was killed, since recovery empties the unlogged tables.
    pub fn restart(&mut self) -> Result<()> {
        self.begin_restart()?;
        self.wait_until_ready()
    }

    /// The first half of `restart`, so that several servers can start at once.
    pub fn begin_restart(&mut self) -> Result<()> {
        let kill = self
            .postmaster()
            .and_then(|_| self.own_server().outside_kill());
        self.stop();
        self.stop.check()?;
        if let Some(kill) = kill {
            return Err(kill);
        }
        self.postmaster = Some(self.start_postmaster()?);
        Ok(())
    }

    pub fn wait_until_ready(&mut self) -> Result<()> {
        let address = self.socket();
        let started = Instant::now();
        while Session::connect(&address, APPLICATION, OnStop::Cancel(self.stop)).is_err() {
            self.stop.check()?;
            let status = self.postmaster.as_mut().and_then(exit_status);
            if status.is_some() || started.elapsed() > TIME_TO_START {
                let error = self.failure("the server did not start", status);
                self.quit();
                return Err(error);
            }
            std::thread::sleep(POLL);
        }
        Ok(())
    }

    /// Says why the last program failed. `status` is `None` if it has not ended.
    fn failure(&self, what: &str, status: Option<ExitStatus>) -> Error {
        let server = self.own_server();
        let said = server.end_of_log();
        server.explain(match status {
            Some(status) if status.code().is_none() => {
                process::ended_badly(status, format!("{what} ({status}): {said}"))
            }
            _ => Error::Failure(format!("{what}: {said}")),
        })
    }

    /// A fast shutdown, which leaves the data clean unless the run is stopped meanwhile.
    pub fn stop(&mut self) {
        // A server that is recovering from a crash may miss the request, and has no clean data.
        let has_crashed = self.own_server().has_crashed();
        if let Some(postmaster) = &mut self.postmaster
            && !has_ended(postmaster)
            && !has_crashed
        {
            Process::from(&*postmaster).signal(Signal::SIGINT);
            let stop = self.stop;
            wait_until(TIME_TO_STOP, || {
                has_ended(postmaster) || stop.check().is_err()
            });
        }
        self.quit();
    }

    /// Stops the server and runs one statement in a single process of it, under `wrapper`.
    /// `settings` are `NAME=VALUE`, and win over the cluster's own.
    pub fn run_single_user(
        &mut self,
        wrapper: &[OsString],
        settings: &[String],
        statement: &str,
    ) -> Result<()> {
        let statement = statement.trim_end();
        self.check_single_user_can_read(statement)?;
        self.stop();
        let file = self.home().join("single.sql");
        let input = fs::write(&file, statement)
            .and_then(|()| File::open(&file))
            .or_fail("cannot write a statement for the server in TMPDIR")?;
        // Without -j, a newline would end the statement.
        let mut command = self.postgres(wrapper, &["--single", "-j"])?;
        for setting in settings {
            command.args(["-c", setting]);
        }
        command.args(["-c", "exit_on_error=on", "postgres"]);
        command.stdin(input);
        self.run_to_end(command, "the server failed in single-user mode")
    }

    fn check_single_user_can_read(&self, statement: &str) -> Result<()> {
        if statement.contains('\0') {
            return Err(bad_input!("the statement holds a zero byte; remove it"));
        }
        if self.installation.version >= 90600 && statement.contains(";\n\n") {
            return Err(bad_input!(
                "the statement has an empty line after a semicolon, \
                 where a server in single-user mode would cut it; remove that line"
            ));
        }
        Ok(())
    }

    fn postgres(&self, wrapper: &[OsString], mode: &[&str]) -> Result<Command> {
        let program = self.installation.bindir().join("postgres");
        let mut command = self.home.command(wrapper, program)?;
        command.args(mode);
        for setting in &self.settings {
            command.args(["-c", setting]);
        }
        Ok(command)
    }

    fn start_postmaster(&self) -> Result<Child> {
        // Seen from the data folder, this is the home, in a form that no TMPDIR can make too long.
        self.home.spawn(self.postgres(&[], &["-k", ".."])?)
    }

    fn run_to_end(&self, command: Command, failed: &str) -> Result<()> {
        let mut child = self.home.spawn(command)?;
        let stop = self.stop;
        wait_until(Duration::MAX, || {
            has_ended(&mut child) || stop.check().is_err()
        });
        let outcome = match exit_status(&mut child) {
            Some(status) if status.success() => Ok(()),
            status => stop.check().and(Err(self.failure(failed, status))),
        };
        // On this signal a lone backend frees its shared memory, and initdb ends after its current
        // step. The backend that initdb bootstraps with would die of it, and leave that memory.
        end(child, Signal::SIGTERM);
        self.clear_up_after_kill();
        outcome
    }

    /// An immediate shutdown.
    fn quit(&mut self) {
        if let Some(postmaster) = self.postmaster.take() {
            end(postmaster, Signal::SIGQUIT);
            self.clear_up_after_kill();
        }
    }

    /// A killed server leaves its lock file, its backends and its shared memory. A new postmaster
    /// on the same data frees that memory as it starts, provided that no process still uses it.
    fn clear_up_after_kill(&self) {
        if self.home.lock_holder().is_none() {
            return;
        }
        wait_until(TIME_TO_QUIT, || {
            let orphans = self.home.server_processes();
            for orphan in &orphans {
                orphan.signal(Signal::SIGKILL);
            }
            orphans.is_empty()
        });
        let Ok(mut heir) = self.start_postmaster() else {
            return;
        };
        // Once it holds the lock, it puts signals off until it has replaced the shared memory.
        wait_until(TIME_TO_QUIT, || {
            self.home.lock_holder() == Some(Process::from(&heir)) || has_ended(&mut heir)
        });
        end(heir, Signal::SIGQUIT);
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.quit();
    }
}

fn copy_with_owner(from: &Path, to: &Path) -> io::Result<()> {
    let copied = Command::new("cp").arg("-a").args([from, to]).output()?;
    if copied.status.success() {
        return Ok(());
    }
    Err(io::Error::other(String::from_utf8_lossy(&copied.stderr)))
}

fn has_ended(child: &mut Child) -> bool {
    !matches!(child.try_wait(), Ok(None))
}

fn exit_status(child: &mut Child) -> Option<ExitStatus> {
    child.try_wait().ok()?
}

/// Asks the child alone to end by `signal`, and kills its process group if it does not.
fn end(mut child: Child, signal: Signal) {
    if !has_ended(&mut child) {
        Process::from(&child).signal(signal);
        let _ = process::wait(&mut child, Stop::only_after(TIME_TO_QUIT));
    }
}

/// Returns after `at_most` in any case.
fn wait_until(at_most: Duration, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() && started.elapsed() < at_most {
        std::thread::sleep(POLL);
    }
}
