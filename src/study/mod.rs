//! The commands that make many runs. Each is a `Study`, and one `Runner` gives them all their
//! budget, their resuming and their saving.

mod bisect;
mod check;
mod hunt;
mod journal;
mod run_folders;
mod runner;
mod scale;
mod sweep;

pub use bisect::BisectStudy;
pub use check::{BenchmarkConfig, CheckStudy};
pub use hunt::HuntStudy;
pub use runner::StudyRequest;
pub use scale::ScaleStudy;
pub use sweep::SweepStudy;
