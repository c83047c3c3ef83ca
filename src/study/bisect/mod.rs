//! The search for the commits that changed a build's time. It compares only timings that were taken
//! together, and splits every range whose ends differ, so it finds several culprits.

mod command;
mod probe;
mod search;
#[cfg(test)]
mod tests;

pub use command::BisectStudy;
