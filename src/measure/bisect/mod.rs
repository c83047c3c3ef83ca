//! The search for the commits that changed a build's time. It compares only timings that were taken
//! together, and splits every stretch whose ends differ, so it finds several culprits.

mod probe;
mod search;
#[cfg(test)]
mod tests;

pub use probe::{LookRequest, Prober, timed_look};
pub use search::{CommitName, SearchLimits, search};
