//! The run folder: `run.json`'s types, and reading and writing it. Reports and gates know a run
//! only through this module. Keys may be added; none is ever renamed or removed.

pub mod bisection;
mod comparison;
pub mod counters;
pub mod folder;
mod opened;
mod provenance;
mod run;
pub mod scaling;
mod shape;

pub use comparison::*;
pub use opened::Opened;
pub use provenance::*;
pub use run::*;
pub use shape::*;
