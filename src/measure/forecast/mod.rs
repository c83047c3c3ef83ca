//! EXPLAIN for CREATE INDEX: builds on ever larger samples, and projects the whole from them.
//!
//! A sample is a small model of the real build. It has the rows in their order and the same workers,
//! and its memory and shared buffers shrink with it. What does not shrink in step is worked out here.

mod gin_size;
mod needs;
mod sample;
mod sampling;
mod size;
#[cfg(test)]
mod tests;
mod time;

pub use needs::project_needs;
pub use sample::{GinKeyStats, IndexPageStats, KeyStats, SampleBuild};
pub use sampling::{Projection, SampleBench, Sampling, sample};
