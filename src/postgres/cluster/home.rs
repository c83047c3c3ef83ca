//! A temporary cluster's folder, and running the server's programs in it.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::Signal;
use nix::unistd::{User, geteuid};

use crate::error::{Context, Result, failure};
use crate::os::process::{self, Process};
use crate::os::scratch::Scratch;

pub struct Home {
    path: PathBuf,
    opened: File,
    /// Who runs the server when we are root, whom it refuses.
    account: Option<User>,
    _scratch: Scratch,
}

impl Home {
    pub fn create() -> Result<Home> {
        let scratch = Scratch::new()?;
        let account = server_account()?;
        let prepare = || {
            // The kernel gives a process's working folder without links, and we compare with it.
            let path = scratch.path().canonicalize()?.join("pg");
            fs::create_dir(&path)?;
            fs::set_permissions(&path, Permissions::from_mode(0o700))?;
            if let Some(user) = &account {
                fs::set_permissions(scratch.path(), Permissions::from_mode(0o711))?;
                chown(&path, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
            }
            Ok::<_, std::io::Error>((File::open(&path)?, path))
        };
        let (opened, path) = prepare().or_fail("cannot make a folder for the cluster in TMPDIR")?;
        Ok(Home {
            path,
            opened,
            account,
            _scratch: scratch,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Another name for the folder, valid in this process alone. A socket's path may have only
    /// 107 bytes and, for libpq, no comma, whereas TMPDIR can be anything.
    pub fn short_path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.opened.as_raw_fd()).into()
    }

    pub fn data(&self) -> PathBuf {
        self.path.join("data")
    }

    /// The server that holds the data's lock file. One that exits by itself removes the file.
    pub fn lock_holder(&self) -> Option<Process> {
        let file = fs::read(self.data().join("postmaster.pid")).ok()?;
        let number: i32 = String::from_utf8_lossy(&file)
            .lines()
            .next()?
            .parse()
            .ok()?;
        // A server in single-user mode writes its number with a minus.
        Some(Process(number.abs()))
    }

    /// Backends leave their postmaster's process group, but all of them work in the data folder.
    pub fn server_processes(&self) -> Vec<Process> {
        let mut processes = Process::working_in(&self.data());
        processes.retain(|process| process.name().as_deref() == Some("postgres"));
        processes
    }

    /// Its output replaces the log.
    pub fn command(&self, wrapper: &[OsString], program: PathBuf) -> Result<Command> {
        let failed = "cannot write the server's log in TMPDIR";
        let log = File::create(self.log()).or_fail(failed)?;
        let mut command = process::wrapped(wrapper, program);
        command
            .current_dir(&self.path)
            .stdin(Stdio::null())
            .stdout(log.try_clone().or_fail(failed)?)
            .stderr(log);
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"PG") {
                command.env_remove(name);
            }
        }
        command
            .env("PGDATA", self.data())
            .env("LC_ALL", "C")
            .env("TMPDIR", &self.path);
        if let Some(user) = &self.account {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        // SIGQUIT makes a postmaster end its children and exit.
        process::end_with_parent(&mut command, Signal::SIGQUIT);
        Ok(command)
    }

    pub fn spawn(&self, mut command: Command) -> Result<Child> {
        let what = format!("cannot run {}", command.get_program().display());
        command.spawn().or_fail(what).map_err(|error| {
            if self.account.is_none() || error.ends_run() {
                return error;
            }
            error.then(
                "under root the server runs as \"nobody\", \
                 who must be able to reach it and TMPDIR",
            )
        })
    }

    /// What the program that was started last has printed.
    pub fn log(&self) -> PathBuf {
        self.path.join("log")
    }
}

fn server_account() -> Result<Option<User>> {
    if !geteuid().is_root() {
        return Ok(None);
    }
    match User::from_name("nobody") {
        Ok(Some(user)) => Ok(Some(user)),
        _ => Err(failure!("there is no user \"nobody\" to run the server as")),
    }
}
