//! What to measure, as plain data without secrets, and the grammars of the flags that say it.
//! Making a `Spec` reads files and asks git, but starts no server and writes nothing.

mod bisect;
mod digest;
mod forecast;
mod hunt;
mod indexes;
mod inputs;
mod label;
mod rows;
mod run;
mod scale;
mod servers;
mod settings;
pub mod shape;
mod source_server;
mod sweep;
pub mod toggles;
mod variant;
mod workload;

pub use bisect::{BisectRange, BisectSpec};
pub use forecast::ForecastSpec;
pub use hunt::HuntSpec;
pub use indexes::IndexChoice;
pub use rows::row_count;
pub use run::{Collect, Spec};
pub use scale::ScaleSpec;
pub use servers::{CompileFlags, ServerArgument, server_variants};
pub use source_server::only_running_server;
pub use sweep::{CellSpec, Shard, SweepSpec};
pub use variant::{EngineVariant, GitSource, ServerSource, ServerVariant, VariantSpec};
pub use workload::{WorkloadInputs, WorkloadSpec};
