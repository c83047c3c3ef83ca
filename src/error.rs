//! The error every command ends with, and the exit code that goes with it.

use std::any::Any;
use std::fmt::Display;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    /// The command line or a file the user gave is at fault.
    #[error("{0}")]
    Input(String),
    /// The work was started and went wrong.
    #[error("{0}")]
    Failure(String),
    /// A server refused a statement.
    #[error("{message}")]
    Refused { sqlstate: String, message: String },
    /// Ctrl-C or `--timeout` ended the work.
    #[error("{0}")]
    Stopped(String),
    /// The machine failed the work, which says nothing about the code that was running.
    #[error("{message}")]
    Machine {
        fault: MachineFault,
        message: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum MachineFault {
    /// A disk or a quota is used up. `is_named` says whether the message tells which.
    FullDisk {
        is_named: bool,
    },
    NoMemory,
    /// A limit on open files, connections or a file's size was reached.
    ResourceLimit,
    /// A device failed to read or write.
    Device,
    /// A signal from outside ended a process.
    Killed,
    /// A running server would not let us in, or let us read. Asking again would only add to its
    /// load.
    ServerUnavailable,
}

impl MachineFault {
    pub const FULL_DISK: MachineFault = MachineFault::FullDisk { is_named: false };

    /// Each with its number, and the text that the C library has for it.
    const OF_SYSTEM_ERRORS: [(i32, &str, MachineFault); 7] = [
        (libc::ENOSPC, "No space left on device", Self::FULL_DISK),
        (libc::EDQUOT, "Disk quota exceeded", Self::FULL_DISK),
        (libc::ENOMEM, "Cannot allocate memory", Self::NoMemory),
        (libc::EFBIG, "File too large", Self::ResourceLimit),
        (libc::EMFILE, "Too many open files", Self::ResourceLimit),
        (libc::ENFILE, "Too many open files", Self::ResourceLimit),
        (libc::EIO, "Input/output error", Self::Device),
    ];

    pub fn of_io(error: &io::Error) -> Option<MachineFault> {
        let mut known = Self::OF_SYSTEM_ERRORS.into_iter();
        match known.find(|(number, ..)| error.raw_os_error() == Some(*number)) {
            Some((.., fault)) => Some(fault),
            // A library that adds the path to an error keeps only its kind.
            None => match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Some(Self::FULL_DISK),
                _ => None,
            },
        }
    }

    /// For the signal that ended a process. One such as SIGSEGV or SIGABRT is its own doing.
    pub fn of_signal(signal: i32) -> Option<MachineFault> {
        match signal {
            libc::SIGKILL | libc::SIGTERM | libc::SIGINT | libc::SIGHUP | libc::SIGQUIT => {
                Some(MachineFault::Killed)
            }
            libc::SIGXFSZ | libc::SIGXCPU => Some(MachineFault::ResourceLimit),
            _ => None,
        }
    }

    /// For a complaint of another program in the C locale, whose error number reaches us only as
    /// text.
    pub fn reported_in(complaint: &str) -> Option<MachineFault> {
        let mut known = Self::OF_SYSTEM_ERRORS.into_iter();
        let (.., fault) = known.find(|(_, text, _)| complaint.contains(text))?;
        Some(fault)
    }

    pub fn error(self, message: impl Display) -> Error {
        Error::Machine {
            fault: self,
            message: message.to_string(),
        }
    }
}

impl Error {
    pub fn exit_code(&self) -> u8 {
        match self {
            Error::Input(_) => 2,
            _ => 1,
        }
    }

    pub fn is_stop(&self) -> bool {
        matches!(self, Error::Stopped(_))
    }

    pub fn machine_fault(&self) -> Option<MachineFault> {
        match self {
            Error::Machine { fault, .. } => Some(*fault),
            _ => None,
        }
    }

    /// Whether it is a stop or a fault of the machine. Neither is a variant's, so neither may
    /// become a variant's failure, or a note on it.
    pub fn ends_run(&self) -> bool {
        matches!(self, Error::Stopped(_) | Error::Machine { .. })
    }

    /// For a failure to use a running server, which is no variant's.
    pub fn of_unavailable_server(self) -> Error {
        match self {
            Error::Failure(message) | Error::Refused { message, .. } => {
                MachineFault::ServerUnavailable.error(message)
            }
            other => other,
        }
    }

    pub fn sqlstate(&self) -> Option<&str> {
        match self {
            Error::Refused { sqlstate, .. } => Some(sqlstate),
            _ => None,
        }
    }

    /// Puts the place in front of the cause.
    pub fn at(self, place: impl Display) -> Error {
        self.reword(|cause| format!("{place}: {cause}"))
    }

    /// Puts the way out after the cause.
    pub fn then(self, advice: &str) -> Error {
        self.reword(|cause| {
            format!(
                "{cause}{} {advice}",
                if cause.ends_with('?') { "" } else { ";" }
            )
        })
    }

    fn reword(self, reword: impl FnOnce(String) -> String) -> Error {
        match self {
            Error::Input(cause) => Error::Input(reword(cause)),
            Error::Failure(cause) => Error::Failure(reword(cause)),
            Error::Refused { sqlstate, message } => Error::Refused {
                sqlstate,
                message: reword(message),
            },
            Error::Stopped(cause) => Error::Stopped(reword(cause)),
            Error::Machine { fault, message } => fault.error(reword(message)),
        }
    }
}

macro_rules! bad_input {
    ($($arg:tt)*) => { $crate::error::Error::Input(format!($($arg)*)) };
}
macro_rules! failure {
    ($($arg:tt)*) => { $crate::error::Error::Failure(format!($($arg)*)) };
}
pub(crate) use {bad_input, failure};

/// Turns a library's error into ours.
pub trait Context<T> {
    /// A fault of the machine keeps its type.
    fn or_fail(self, what: impl Display) -> Result<T>;
    fn or_unreadable(self, path: &Path) -> Result<T>;
}

impl<T, E: Display + 'static> Context<T> for Result<T, E> {
    fn or_fail(self, what: impl Display) -> Result<T> {
        self.map_err(|cause| match machine_fault_of(&cause) {
            Some(fault) => fault.error(format_args!("{what}: {cause}")),
            None => failure!("{what}: {cause}"),
        })
    }

    fn or_unreadable(self, path: &Path) -> Result<T> {
        self.map_err(|cause| bad_input!("cannot read {}: {cause}", path.display()))
    }
}

fn machine_fault_of(cause: &dyn Any) -> Option<MachineFault> {
    if let Some(error) = cause.downcast_ref::<io::Error>() {
        MachineFault::of_io(error)
    } else if let Some(error) = cause.downcast_ref::<Error>() {
        error.machine_fault()
    } else {
        // Git, tar and their like fail with what they printed.
        MachineFault::reported_in(cause.downcast_ref::<String>()?)
    }
}

/// `no toggle is called "procinf"; did you mean "procinfo"?`, or else the list of known names.
pub fn unknown_name<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    const LISTED: usize = 12;
    let known: Vec<&str> = known.into_iter().collect();
    let likeness = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
    let closest = known
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let advice = match closest {
        Some(closest) if likeness(closest) > 0.85 => format!("; did you mean {closest:?}?"),
        Some(_) if known.len() <= LISTED => format!("; there are: {}", known.join(", ")),
        _ => String::new(),
    };
    bad_input!("no {kind} is called {name:?}{advice}")
}
