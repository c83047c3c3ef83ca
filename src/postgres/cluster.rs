//! A temporary cluster on a private socket, run from the user's own binaries.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use nix::unistd::User;

use super::Version;
use super::connect::Address;
use super::connect::{APPLICATION, OnStop, Session};
use crate::error::{Context, Error, Result, bad_input, failure};
use crate::os::process::{self, Process};
use crate::os::scratch::Scratch;
use crate::os::stop::Stop;

const OLDEST: Version = 90500;
const SUPERUSER: &str = "postgres";
const PATIENCE: Duration = Duration::from_secs(60);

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

#[derive(Debug, Clone)]
pub struct Installation {
    pub bindir: PathBuf,
    pub version: Version,
    pub version_text: String,
}

impl Installation {
    /// Takes the folder of `postgres` and `initdb`, or the one above it.
    pub fn find(path: &Path) -> Result<Installation> {
        let has_binaries = |folder: &PathBuf| {
            ["postgres", "initdb"]
                .iter()
                .all(|name| folder.join(name).is_file())
        };
        let Some(bindir) = [path.to_path_buf(), path.join("bin")]
            .into_iter()
            .find(has_binaries)
        else {
            return Err(bad_input!(
                "--server {}: this is neither a URL nor a folder that holds postgres and initdb",
                path.display()
            ));
        };
        let bindir = std::path::absolute(&bindir).or_unreadable(&bindir)?;
        let output = Command::new(bindir.join("postgres"))
            .arg("--version")
            .output()
            .or_unreadable(&bindir.join("postgres"))?;
        let banner = String::from_utf8_lossy(&output.stdout);
        let version_text = banner
            .split_whitespace()
            .nth(2)
            .unwrap_or_default()
            .to_string();
        let mut numbers = version_text
            .split(|c: char| !c.is_ascii_digit())
            .map(|number| number.parse::<Version>().unwrap_or(0).min(9999));
        let (major, minor) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
        let version = major * 10_000 + if major < 10 { minor * 100 } else { 0 };
        if version < OLDEST {
            let said = [
                banner.trim(),
                String::from_utf8_lossy(&output.stderr).trim(),
            ]
            .concat();
            return Err(bad_input!(
                "--server {}: PostgreSQL 9.5 or later is needed, and `postgres --version` says {said:?}",
                path.display()
            ));
        }
        Ok(Installation {
            bindir,
            version,
            version_text,
        })
    }

    /// The flags that the server was compiled with, if its `pg_config` is there to say.
    pub fn compiler_flags(&self) -> Option<String> {
        let output = Command::new(self.bindir.join("pg_config"))
            .arg("--cflags")
            .output()
            .ok()
            .filter(|output| output.status.success())?;
        // Warnings and paths do not change the code.
        let matters = |flag: &&str| {
            ["-O", "-f", "-m", "-D"]
                .iter()
                .any(|kind| flag.starts_with(kind))
                && !flag.contains('/')
        };
        Some(
            String::from_utf8_lossy(&output.stdout)
                .split_whitespace()
                .filter(matters)
                .collect::<Vec<_>>()
                .join(" "),
        )
    }
}

pub struct Cluster {
    pub installation: Installation,
    /// `NAME=VALUE`, from the next start on.
    pub settings: Vec<String>,
    postmaster: Option<Child>,
    /// Who runs the server when we are root, whom it refuses.
    account: Option<User>,
    stop: Stop,
    home: PathBuf,
    _scratch: Scratch,
}

impl Cluster {
    pub fn create(installation: &Installation, stop: Stop) -> Result<Cluster> {
        let scratch = Scratch::new()?;
        let unprivileged = || {
            User::from_name("nobody")
                .ok()
                .flatten()
                .ok_or_else(|| failure!("there is no user \"nobody\" to run the server as"))
        };
        let account = nix::unistd::geteuid()
            .is_root()
            .then(unprivileged)
            .transpose()?;
        let home = scratch.path().join("pg");
        let prepare = || {
            fs::create_dir(&home)?;
            fs::set_permissions(&home, Permissions::from_mode(0o700))?;
            account.iter().try_for_each(|user| {
                fs::set_permissions(scratch.path(), Permissions::from_mode(0o711))?;
                chown(&home, Some(user.uid.as_raw()), Some(user.gid.as_raw()))
            })
        };
        prepare().or_fail("cannot make a folder for the cluster")?;
        let settings = SETTINGS
            .iter()
            .filter(|(since, _)| installation.version >= *since)
            .map(|(_, setting)| setting.to_string())
            .collect();
        let cluster = Cluster {
            installation: installation.clone(),
            settings,
            postmaster: None,
            account,
            stop,
            home,
            _scratch: scratch,
        };

        let mut initdb = cluster.command(&[], "initdb")?;
        initdb.args([
            "-U",
            SUPERUSER,
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--locale=C",
            "-N",
        ]);
        initdb.args((installation.version >= 180_000).then_some("--no-data-checksums"));
        cluster.run_to_end(initdb, "initdb failed")?;
        Ok(cluster)
    }

    /// A folder that the server's user can write to.
    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn data(&self) -> PathBuf {
        self.home.join("data")
    }

    pub fn address(&self) -> Address {
        let port = self
            .settings
            .iter()
            .rev()
            .find_map(|setting| setting.strip_prefix("port=")?.parse().ok());
        Address::private(&self.home, port, SUPERUSER)
    }

    /// Its output replaces the log.
    fn command(&self, wrapper: &[OsString], program: &str) -> Result<Command> {
        let log = File::create(self.home.join("log")).or_fail("cannot write the server's log")?;
        let mut command = process::wrapped(wrapper, self.installation.bindir.join(program));
        command.current_dir(&self.home).stdin(Stdio::null());
        command
            .stdout(log.try_clone().or_fail("cannot write the server's log")?)
            .stderr(log);
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PG"))
        {
            command.env_remove(name);
        }
        command
            .env("PGDATA", self.data())
            .env("LC_ALL", "C")
            .env("TMPDIR", &self.home);
        if let Some(user) = &self.account {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        // SIGQUIT makes a postmaster end its children and exit.
        process::tether(&mut command, Signal::SIGQUIT);
        Ok(command)
    }

    fn spawn(&self, mut command: Command) -> Result<Child> {
        command.spawn().map_err(|cause| {
            let advice = self
                .account
                .as_ref()
                .map_or("", |_| "; under root the server runs as \"nobody\", who must be able to reach it and TMPDIR");
            failure!("cannot run {}: {cause}{advice}", command.get_program().display())
        })
    }

    fn run_to_end(&self, command: Command, failed: &str) -> Result<()> {
        let status = process::wait(&mut self.spawn(command)?, self.stop)?;
        if status.success() {
            Ok(())
        } else {
            Err(self.failure(failed))
        }
    }

    fn failure(&self, what: &str) -> Error {
        let log = String::from_utf8_lossy(&fs::read(self.home.join("log")).unwrap_or_default())
            .into_owned();
        let last: Vec<&str> = log
            .lines()
            .rev()
            .filter(|line| !line.trim().is_empty())
            .take(4)
            .collect();
        failure!(
            "{what}: {}",
            last.into_iter().rev().collect::<Vec<_>>().join(" | ")
        )
    }

    fn setting_arguments(&self) -> impl Iterator<Item = &str> {
        self.settings
            .iter()
            .flat_map(|setting| ["-c", setting.as_str()])
    }

    /// Starts a new postmaster, which gets new addresses for its code and memory.
    pub fn restart(&mut self) -> Result<()> {
        self.shut_down(Signal::SIGINT);
        let mut command = self.command(&[], "postgres")?;
        command
            .arg("-k")
            .arg(&self.home)
            .args(self.setting_arguments());
        self.postmaster = Some(self.spawn(command)?);
        let started = Instant::now();
        while Session::connect(&self.address(), APPLICATION, OnStop::CarryOn).is_err() {
            self.stop.check()?;
            if self
                .postmaster
                .take_if(|child| !matches!(child.try_wait(), Ok(None)))
                .is_some()
                || started.elapsed() > PATIENCE
            {
                return Err(self.failure("the server did not start"));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(())
    }

    fn shut_down(&mut self, signal: Signal) {
        if let Some(mut child) = self.postmaster.take() {
            Process::from(&child).signal(signal);
            // Past the deadline, `wait` kills it.
            let _ = process::wait(
                &mut child,
                Stop::only_after(if signal == Signal::SIGINT {
                    PATIENCE
                } else {
                    PATIENCE / 6
                }),
            );
        }
    }

    /// Stops the server and runs statements in one process of it, under `wrapper`.
    pub fn run_single_user(&mut self, wrapper: &[OsString], statements: &[String]) -> Result<()> {
        self.shut_down(Signal::SIGINT);
        // In this mode a newline ends a statement, unless a backslash comes before it.
        let script: String = statements
            .iter()
            .map(|statement| statement.replace('\n', "\\\n") + "\n")
            .collect();
        let input = self.home.join("single.sql");
        let input = fs::write(&input, script)
            .and_then(|()| File::open(&input))
            .or_fail("cannot write a script for the server")?;
        let mut command = self.command(wrapper, "postgres")?;
        command
            .arg("--single")
            .args(self.setting_arguments())
            .args(["-c", "exit_on_error=on", "postgres"])
            .stdin(input);
        self.run_to_end(command, "the server failed in single-user mode")
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.shut_down(Signal::SIGQUIT);
    }
}
