//! The run folder: `run.json`'s types, and reading and writing it. Reports and gates know a run
//! only through this module. Keys may be added; none is ever renamed or removed.

pub mod folder;
mod opened;
mod run;
pub mod scaling;

pub use opened::Opened;
pub use run::*;
