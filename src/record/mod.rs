//! The folders of results: their types, and reading and writing them. Reports and gates know a result
//! only through this module. Keys may be added; none is ever renamed or removed.

pub mod bisection;
pub mod check;
pub mod choice;
mod comparison;
mod comparisons;
pub mod counters;
mod diagnosis;
mod document;
pub mod folder;
pub mod forecast;
pub mod hunt;
mod index;
pub mod judgement;
mod lines;
mod migration;
mod opened;
mod provenance;
mod quantity;
mod rebuilds;
mod run;
pub mod scaling;
mod shape;
mod shown_times;
pub mod sweep;
mod sweep_cell;
mod timeline;
mod warning;
mod watch;

pub use comparison::*;
pub use comparisons::Comparisons;
pub use diagnosis::*;
pub use document::{Document, FORMAT, Kind, Machine, Metadata, Record, TOOL};
pub use index::*;
pub use lines::*;
pub use opened::{DetailedProfile, LoadedRun};
pub use provenance::*;
pub use quantity::{Definition, GateRule, Quantity, Test};
pub use rebuilds::IndexIdentity;
pub use run::*;
pub use shape::*;
pub use timeline::*;
pub use warning::{Warning, without_repeats};
pub use watch::*;
