//! EXPLAIN for CREATE INDEX: builds on ever larger samples, and projects the whole from them.
//!
//! A sample is a small model of the real build. It has the rows in their order and the same workers,
//! and its memory and shared buffers shrink with it. What does not shrink in step is worked out here.

mod failures;
mod gin_keys;
mod gin_size;
mod gin_temp_files;
mod memory;
mod needs;
mod plan;
mod projection;
mod sample;
mod sampling;
mod size;
mod summary;
#[cfg(test)]
mod tests;
mod time;

pub use needs::project_needs;
pub use plan::{BuildTerms, ForecastBuild, Limits};
pub use projection::{WalLogging, add_hint_wal};
pub use sample::{GinKeyStats, IndexPageStats, KeyStats, SampleBuild};
pub use sampling::{SampleBench, sample};
pub use summary::summarise;
