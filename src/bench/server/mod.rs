//! Real servers as a bench. Each variant gets a `Workspace` of its own, is built once to see what
//! it makes, and is then timed in rounds.

mod bench;
mod blanks;
mod build;
mod code;
mod consent;
mod contender;
mod count;
mod cpu;
mod examine;
mod guard;
mod load;
mod messages;
mod phases;
mod querying;
mod readiness;
mod recorded;
mod rehearsal;
mod rounds;
mod same_rows;
mod undo;
mod watcher;
mod workspace;
mod writes;

pub use bench::ServerBench;
pub use blanks::BlankClusters;
pub use readiness::{agree_to_runs, get_ready};
