//! The run folder: `run.json`'s types, and reading and writing it. Reports and gates know a run
//! only through this module. Keys may be added; none is ever renamed or removed.

pub mod bisection;
mod comparison;
pub mod counters;
mod diagnosis;
pub mod folder;
pub mod forecast;
pub mod hunt;
mod index;
mod lines;
mod opened;
mod provenance;
mod rebuilds;
mod run;
pub mod scaling;
mod shape;
mod shown_times;
pub mod sweep;
mod sweep_cell;
mod timeline;
mod watch;

pub use comparison::*;
pub use diagnosis::*;
pub use index::*;
pub use lines::*;
pub use opened::Opened;
pub use provenance::*;
pub use rebuilds::IndexIdentity;
pub use run::*;
pub use shape::*;
pub use timeline::*;
pub use watch::*;
