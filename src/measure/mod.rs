//! From a `Spec` to a `Run`: `measure` drives a `Bench` and collects an `Outcome`, and `analyse`
//! turns that into the record. Nothing here names a bench, starts a process or writes a file.

mod analyse;
mod bench;
mod budget;
mod context;
mod diagnose;
mod driver;
pub mod forecast;
mod loss_limits;
mod outcome;
mod plan;
mod progress;
#[cfg(test)]
mod scripted;
mod stats;
mod stopping;
#[cfg(test)]
mod tests;

pub use analyse::{WatchOutcome, analyse, analyse_watch};
pub use bench::{Bench, Profiled, TimingError};
pub use budget::AfterTiming;
pub use context::{RunContext, SilentUi, Ui};
pub use diagnose::Fix;
pub use driver::measure;
pub use outcome::*;
pub use plan::{
    COUNTING_SLOWDOWN, DEFAULT_LOOKS, FIRST_LOOK, MOST_DEFAULT_ROUNDS, may_have_stalled,
    open_ended_seconds, plan_whole_builds,
};
pub use stats::*;
pub use stopping::{against_threshold, replay};
