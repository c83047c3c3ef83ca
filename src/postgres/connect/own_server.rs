//! Why a server that we started has ended a connection: by its own fault, or by the machine's.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use crate::error::{Error, MachineFault};
use crate::os::disk::WorkFolder;
use crate::os::process::Process;

/// The postmaster learns of a backend's end a moment after we do.
const TIME_TO_LOG: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(2);
const LOG_LINES_SHOWN: usize = 4;

#[derive(Clone)]
pub struct OwnServer {
    /// What the program that was started last has printed, in the C locale.
    pub log: PathBuf,
    pub postmaster: Option<Process>,
}

impl OwnServer {
    /// For an error that a lost or refused connection has caused.
    pub fn explain_lost(&self, error: Error) -> Error {
        self.wait_for_cause();
        self.explain(error)
    }

    /// Makes a failure the machine's, if the log or the disk shows that it was.
    pub fn explain(&self, error: Error) -> Error {
        let signal = self.signal();
        // A server that cannot write its WAL aborts, so that signal alone proves nothing.
        let is_own_crash = signal.is_some_and(|signal| signal != Signal::SIGABRT);
        let temporary = WorkFolder::temporary();
        let error = if let Some(kill) = self.outside_kill() {
            kill.at(error)
        } else if is_own_crash {
            error
        } else if let Some((fault, line)) = self.logged_fault() {
            let error = fault.error(error);
            if error.to_string().contains(&line) {
                error
            } else {
                error.then(&format!("the server's log says: {line}"))
            }
        } else if temporary.is_full() {
            MachineFault::FULL_DISK.error(error)
        } else {
            error
        };
        temporary.name_if_full(error)
    }

    /// `Some` if a process of the server was ended from outside since it started.
    pub fn outside_kill(&self) -> Option<Error> {
        if self.was_shut_down() {
            return Some(MachineFault::Killed.error("the server was shut down from outside"));
        }
        let signal = self.signal()?;
        let cause = match signal {
            Signal::SIGKILL => ", as the kernel does when memory runs out",
            _ => "",
        };
        Some(MachineFault::of_signal(signal as i32)?.error(format_args!(
            "a process of the server was killed from outside, by signal {} ({signal}){cause}",
            signal as i32
        )))
    }

    /// The signal that has just ended a backend, as in `signal 11: Segmentation fault`.
    pub fn fatal_signal(&self) -> Option<String> {
        self.wait_for_cause();
        Some(format!("signal {}", self.logged_signal()?))
    }

    /// Whether a signal has ended one of its processes since it started.
    pub fn has_crashed(&self) -> bool {
        self.signal().is_some()
    }

    pub fn end_of_log(&self) -> String {
        let log = self.read_log();
        let lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).collect();
        lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join(" | ")
    }

    fn wait_for_cause(&self) {
        let started = Instant::now();
        while self.signal().is_none() && !self.was_shut_down() && started.elapsed() < TIME_TO_LOG {
            std::thread::sleep(POLL);
        }
    }

    /// The signal that ended the postmaster, or else one of its children.
    fn signal(&self) -> Option<Signal> {
        if let Some(signal) = self.postmaster.and_then(Process::fatal_signal) {
            return Some(signal);
        }
        let number: i32 = self.logged_signal()?.split(':').next()?.parse().ok()?;
        Signal::try_from(number).ok()
    }

    /// As in `11: Segmentation fault`.
    fn logged_signal(&self) -> Option<String> {
        let log = self.read_log();
        let mut own_lines = log
            .lines()
            .filter(|line| severity(line) == Some("LOG") || line.starts_with("child process"));
        own_lines.find_map(|line| Some(line.split_once("was terminated by signal ")?.1.into()))
    }

    /// We forget a postmaster when we shut it down ourselves.
    fn was_shut_down(&self) -> bool {
        let is_request =
            |line: &str| severity(line) == Some("LOG") && line.ends_with(" shutdown request");
        self.postmaster.is_some() && self.read_log().lines().any(is_request)
    }

    /// The first line in which a process gives up for lack of something.
    fn logged_fault(&self) -> Option<(MachineFault, String)> {
        let log = self.read_log();
        let mut last_words = log.lines().filter(|line| {
            let is_of_tool = line.starts_with("initdb: ") || line.starts_with("cp: ");
            is_of_tool || matches!(severity(line), Some("FATAL" | "PANIC"))
        });
        last_words.find_map(|line| {
            let fault = MachineFault::reported_in(line)?;
            // The kernel reports a lack of these with the error number of a full disk.
            let is_of_kernel = line.contains("shared memory") || line.contains("semaphores");
            if fault == MachineFault::FULL_DISK && is_of_kernel {
                return Some((MachineFault::ResourceLimit, line.into()));
            }
            Some((fault, line.into()))
        })
    }

    fn read_log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned()
    }
}

/// `LOG` in `12:00:00 UTC [7] LOG:  text`. A statement's further lines are indented, and have none.
fn severity(line: &str) -> Option<&str> {
    let (prefix, _) = line.split_once(":  ").filter(|_| !line.starts_with('\t'))?;
    prefix.rsplit(' ').next()
}
