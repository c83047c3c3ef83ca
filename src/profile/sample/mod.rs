//! Samplers: pprof inside our own process, perf events for a server's.

mod address_space;
mod binary;
pub mod own;
mod rate;
mod registers;
pub mod remote;
mod rings;

pub use rate::{ENOUGH_SAMPLES, GENTLE_HZ, HZ};
