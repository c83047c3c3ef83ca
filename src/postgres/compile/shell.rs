//! Running a build's commands in a workspace: their environment, progress and errors.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use regex::Regex;

use super::environment::BuildEnvironment;
use super::files;
use super::workspace::BuildWorkspace;
use crate::error::{Context, Error, MachineFault, Result};
use crate::os::process;
use crate::os::stop::Stop;
use crate::units;

const ERROR_LINES: usize = 8;
/// The build's TMPDIR, in its workspace.
const TEMPORARY: &str = "tmp";
const SUPERVISOR: &str = include_str!("supervisor.sh");

pub struct BuildShell<'a> {
    pub workspace: &'a BuildWorkspace,
    /// Folders to search before those of the user's PATH.
    pub path: Vec<PathBuf>,
    pub variables: Vec<(&'static str, OsString)>,
    environment: &'a BuildEnvironment,
    stop: Stop,
    progress: &'a dyn Fn(&str),
    files_before: usize,
    began: Instant,
}

impl<'a> BuildShell<'a> {
    pub fn new(
        workspace: &'a BuildWorkspace,
        environment: &'a BuildEnvironment,
        stop: Stop,
        progress: &'a dyn Fn(&str),
    ) -> BuildShell<'a> {
        BuildShell {
            workspace,
            path: vec![workspace.path("tools")],
            variables: Vec::new(),
            environment,
            stop,
            progress,
            files_before: workspace.journal().lines().count(),
            began: Instant::now(),
        }
    }

    /// Runs a shell command. `doing` names the step in the progress line.
    pub fn run(&self, doing: &str, folder: &Path, line: &str) -> Result<()> {
        self.stop.check()?;
        (self.progress)(&self.progress_line(doing));
        let mut log = self.workspace.log();
        writeln!(log, "$ {line}").or_fail("cannot write the log")?;
        let log_start = log.metadata().map_or(0, |log| log.len() as usize);
        let temporary = self.workspace.path(TEMPORARY);
        files::make_empty(&temporary).or_fail("cannot prepare the workspace")?;
        let mut child = self
            .command(folder, line)?
            .spawn()
            .or_fail("cannot run sh")?;
        let status = self.wait(&mut child, doing);
        // What cannot go now goes before the next command.
        let _ = files::make_empty(&temporary);
        let status = status?;
        if status.success() {
            return Ok(());
        }
        let log = fs::read(self.workspace.path("log")).unwrap_or_default();
        let said = String::from_utf8_lossy(log.get(log_start..).unwrap_or_default());
        Err(failure_of(doing, status, &said))
    }

    fn command(&self, folder: &Path, line: &str) -> Result<Command> {
        let users_path = std::env::var_os("PATH").unwrap_or_default();
        let folders = self.path.iter().cloned();
        let path = std::env::join_paths(folders.chain(std::env::split_paths(&users_path)));
        let log = || {
            self.workspace
                .log()
                .try_clone()
                .or_fail("cannot write the log")
        };

        let mut shell = Command::new("sh");
        shell
            .env_clear()
            .envs(self.environment.variables())
            .args(["-c", SUPERVISOR, "sh", line])
            .current_dir(folder)
            .env("PWD", folder)
            .env("PATH", path.or_fail("cannot put the cache on PATH")?)
            .env("LC_ALL", "C")
            .env("TMPDIR", self.workspace.path(TEMPORARY))
            .env("GIT_CEILING_DIRECTORIES", &self.workspace.folder)
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::null())
            .stdout(log()?)
            .stderr(log()?);
        process::end_with_parent(&mut shell, Signal::SIGTERM);
        Ok(shell)
    }

    fn wait(&self, child: &mut Child, doing: &str) -> Result<ExitStatus> {
        let (sender, ended) = mpsc::channel();
        let stop = self.stop;
        std::thread::scope(|scope| {
            scope.spawn(move || sender.send(process::wait_or_end(child, stop, Signal::SIGTERM)));
            loop {
                match ended.recv_timeout(Duration::from_millis(500)) {
                    Err(RecvTimeoutError::Timeout) => (self.progress)(&self.progress_line(doing)),
                    status => return status.or_fail("cannot wait for the build")?,
                }
            }
        })
    }

    fn progress_line(&self, doing: &str) -> String {
        let journal = self.workspace.journal();
        let compiled: Vec<&str> = journal.lines().skip(self.files_before).collect();
        match compiled.last().and_then(|line| line.split_once('\t')) {
            Some((file, _)) => {
                format!("{doing}: {}, {file}", units::plural(compiled.len(), "file"))
            }
            None => format!("{doing}: {} s", self.began.elapsed().as_secs()),
        }
    }
}

/// The option that has make use every core.
pub fn jobs() -> String {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("-j{cores}")
}

/// The error of a command that has failed, from its status and what it `said`.
fn failure_of(doing: &str, status: ExitStatus, said: &str) -> Error {
    let mut lines = said.lines();
    if let Some((fault, line)) = lines.find_map(|line| Some((machine_fault_in(line)?, line))) {
        return fault.error(format_args!("{doing} failed ({status}): {line}"));
    }
    let lines = error_lines(said).join("\n  ");
    let message = format!("{doing} failed ({status}):\n  {lines}");
    // A shell exits with 128 and the number of the signal that ended its command.
    let signal = status.code().map(|code| code - 128);
    match signal.and_then(MachineFault::of_signal) {
        Some(fault) => fault.error(message),
        None => process::ended_badly(status, message),
    }
}

/// A build's tools are not our children, so only their words tell how they ended.
fn machine_fault_in(line: &str) -> Option<MachineFault> {
    static KILLED: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?x)
            (Killed|Terminated) \ signal \ terminated \ program    # gcc
          | terminated \ with \ signal \ (9|15)\b                  # gcc's linker
          | unable \ to \ execute \ command: \ (Killed|Terminated) # clang
          | \(signal: \ (9|15),                                    # cargo
          | ^make.*\] \ (Killed|Terminated|Error\ (137|143))$";
        Regex::new(pattern).expect("a valid pattern")
    });
    // A compiler indents the source that it quotes, and begins an error in it with the place.
    static ABOUT_SOURCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(\s|\d+ \||\S+:\d+:\d+: (error|warning|note):)").expect("a valid pattern")
    });
    if KILLED.is_match(line) {
        Some(MachineFault::Killed)
    } else if ABOUT_SOURCE.is_match(line) {
        None
    } else if line.contains("File size limit exceeded") {
        Some(MachineFault::ResourceLimit)
    } else if line.contains(": out of memory allocating ") {
        Some(MachineFault::NoMemory)
    } else {
        MachineFault::reported_in(line)
    }
}

/// The first lines that report an error, or else the last lines.
fn error_lines(said: &str) -> Vec<&str> {
    let marks = ["error:", "error[", "ERROR:", "undefined reference", " --> "];
    let lines: Vec<&str> = said.lines().filter(|l| !l.trim().is_empty()).collect();
    let reports_error = |line: &&str| marks.iter().any(|mark| line.contains(mark));
    let errors = lines.iter().copied().filter(reports_error);
    let errors: Vec<&str> = errors.take(ERROR_LINES).collect();
    if errors.is_empty() {
        lines[lines.len().saturating_sub(ERROR_LINES)..].to_vec()
    } else {
        errors
    }
}
