//! Real servers as a bench. Each variant gets a `Workspace` of its own, is built once to see what
//! it makes, and is then timed in rounds.

mod anatomy;
mod bench;
mod blanks;
mod build;
mod carrier;
mod code;
mod consent;
mod contender;
mod count;
mod cpu;
mod digests;
mod examine;
mod gin_pages;
mod ground;
mod guard;
mod import_consent;
mod import_schema;
mod load;
mod measured;
mod messages;
mod querying;
mod readiness;
mod recorded;
mod rehearsal;
mod remedy;
mod rounds;
mod same_rows;
mod samples;
mod undo;
mod watcher;
mod workspace;
mod writes;

pub use bench::ServerBench;
pub use blanks::BlankClusters;
pub use carrier::Carrier;
pub use readiness::{get_ready, import_for_runs};
pub use samples::{SampleServer, local_server};
