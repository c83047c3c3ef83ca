//! The engine as a bench. It plans the work from a short warm-up build, and runs every piece of it in
//! a fresh process.

mod bench;
mod build;
mod describe;
mod files;
mod job;
mod legs;
mod plan;
mod profiling;
mod queries;
mod source;
mod warmup;
pub mod worker;

pub use bench::{EngineBench, refuse_oversized};
pub use build::{Task, build_once};
