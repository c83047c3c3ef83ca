//! One file for each command that is no study. A command takes a request and returns what is to be printed.

pub mod build;
pub mod cache;
pub mod compare;
mod compared_runs;
pub mod drill_down;
pub mod forecast;
pub mod gate;
pub mod inspect;
pub mod list;
mod memory_limit;
pub mod metadata;
pub mod once;
mod reply;
pub mod results_folder;
pub mod run_folder;
pub mod show;
mod shown;
pub mod watch;

pub use reply::{Ending, Reply};
pub use results_folder::Destination;

/// The hidden command that the engine's processes are started with, and what it runs.
pub use crate::bench::engine::worker::{COMMAND as WORKER_COMMAND, serve as serve_worker};
