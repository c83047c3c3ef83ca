//! The inside of the `spgbench` command. It is not an API:
//! what stays stable is the command line, the workload files and the run folder.
#![doc(hidden)]

mod app;
mod bench;
mod cli;
mod config;
mod engine;
mod error;
mod gate;
mod limits;
mod measure;
mod os;
mod postgres;
mod profile;
mod record;
mod report;
mod spec;
mod stats;
mod study;
pub mod testing;
mod text;
mod units;
mod workload;

pub use cli::main;
