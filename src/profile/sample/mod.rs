//! Samplers: pprof inside our own process, perf events for a server's.

mod address_space;
mod binary;
pub mod counted;
mod debug_files;
mod followed;
mod line_table;
pub mod own;
mod own_lines;
mod rate;
mod registers;
pub mod remote;
mod rings;
pub mod roots;
mod timed;

pub use binary::BinaryCache;
pub use own_lines::OwnLines;
pub use rate::{ENGINE_HZ, ENOUGH_SAMPLES, GENTLE_HZ, PROFILED_BUILDS, SERVER_HZ, server_hz_for};
pub use timed::TimedSamples;
