//! The engine as a bench. It plans the work from a short pilot build, and runs every piece of it in
//! a fresh process.

mod bench;
mod build;
mod describe;
mod files;
mod job;
mod legs;
mod parallel;
mod pilot;
mod plan;
mod queries;
mod source;
pub mod worker;

pub use bench::{EngineBench, refuse_oversized};
pub use build::{Task, build_once};
