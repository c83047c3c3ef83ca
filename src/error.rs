//! The error every command ends with, and the exit code that goes with it.

use std::fmt::Display;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error, serde::Serialize, serde::Deserialize)]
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
}

impl Error {
    pub fn exit_code(&self) -> u8 {
        match self {
            Error::Failure(_) | Error::Refused { .. } | Error::Stopped(_) => 1,
            Error::Input(_) => 2,
        }
    }

    pub fn is_stop(&self) -> bool {
        matches!(self, Error::Stopped(_))
    }

    /// Whether the disk or the memory ran out, which says nothing about the code that was running.
    pub fn is_lack_of_room(&self) -> bool {
        let causes = ["Cannot allocate memory", "Killed signal terminated program"];
        let is_servers = self.sqlstate().is_some_and(|state| state.starts_with("53"));
        is_servers || self.is_lack_of_disk() || self.names_any(&causes)
    }

    pub fn is_lack_of_disk(&self) -> bool {
        self.names_any(&["No space left on device", "Disk quota exceeded"])
    }

    fn names_any(&self, causes: &[&str]) -> bool {
        let message = self.to_string();
        causes.iter().any(|cause| message.contains(cause))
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
    fn or_fail(self, what: impl Display) -> Result<T>;
    fn or_unreadable(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn or_fail(self, what: impl Display) -> Result<T> {
        self.map_err(|cause| failure!("{what}: {cause}"))
    }

    fn or_unreadable(self, path: &Path) -> Result<T> {
        self.map_err(|cause| bad_input!("cannot read {}: {cause}", path.display()))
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
