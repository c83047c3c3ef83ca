//! From a `Spec` to a `Run`: `measure` drives a `Bench` and collects an `Outcome`, and `analyse`
//! turns that into the record. Nothing here names a bench, starts a process or writes a file.

mod analyse;
mod bench;
mod context;
mod diagnose;
mod driver;
pub mod forecast;
mod outcome;
mod plan;
#[cfg(test)]
mod scripted;
mod stats;
#[cfg(test)]
mod tests;

pub use analyse::{WatchOutcome, analyse, analyse_watch};
pub use bench::{Bench, TimingError};
pub use context::{RunContext, SilentUi, Ui};
pub use diagnose::Fix;
pub use driver::measure;
pub use outcome::*;
pub use plan::{COUNTING_SLOWDOWN, MOST_DEFAULT_ROUNDS, plan_whole_builds};
pub use stats::*;
