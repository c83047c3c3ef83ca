//! From a `Spec` to a `Run`: `measure` drives a `Bench` and collects an `Outcome`, and `analyse`
//! turns that into the record. Nothing here names a bench, starts a process or writes a file.

mod analyse;
mod bench;
pub mod bisect;
mod diagnose;
mod driver;
pub mod forecast;
pub mod growth;
mod host;
pub mod hunt;
mod outcome;
mod pace;
mod plan;
#[cfg(test)]
mod scripted;
mod survey;
#[cfg(test)]
mod tests;

pub use analyse::{Occasion, analyse};
pub use bench::{Bench, Halt};
pub use diagnose::Remedy;
pub use driver::measure;
pub use host::{Host, Ui};
pub use outcome::*;
pub use pace::{Pace, WorkDone};
pub use plan::{COUNTING_SLOWDOWN, MOST_DEFAULT_ROUNDS, plan_whole_builds};
pub use survey::*;
