//! One file for each command. A command takes a request and returns what is to be printed.

pub mod bisect;
pub mod build;
pub mod cache;
pub mod compare;
mod compared_runs;
pub mod forecast;
pub mod gate;
pub mod hunt;
pub mod inspect;
pub mod list;
mod occasion;
pub mod once;
mod reply;
mod results_folder;
mod room;
pub mod scale;
mod scout;
pub mod show;
mod show_lines;
mod shown;
pub mod sweep;
mod sweep_folder;
pub mod watch;

pub use reply::{Ending, Reply};
pub use results_folder::Destination;

/// The hidden command that the engine's processes are started with, and what it runs.
pub use crate::bench::engine::worker::{COMMAND as WORKER_COMMAND, serve as serve_worker};
