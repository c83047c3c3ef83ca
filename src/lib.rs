//! The inside of the `spgbench` command, exposed for its own tests and fuzzers. It is not an API:
//! what stays stable is the command line, the workload files and the run folder.
#![doc(hidden)]

pub mod app;
pub mod bench;
pub mod cli;
pub mod engine;
pub mod error;
pub mod gate;
pub mod limits;
pub mod measure;
pub mod os;
pub mod postgres;
pub mod profile;
pub mod record;
pub mod report;
pub mod spec;
pub mod stats;
pub mod text;
pub mod units;
pub mod workload;
