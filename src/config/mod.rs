//! What the flags ask for, with the folders, addresses, commits and toggles that they name.
//! Making a `RunConfig` reads files and asks git, but starts no server and writes nothing.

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
mod shard;
mod source_server;
mod suite_file;
mod sweep;
pub mod toggles;
mod variant;
mod workload;

pub use bisect::{BisectConfig, BisectRange};
pub use digest::digest_of;
pub use forecast::ForecastConfig;
pub use hunt::HuntConfig;
pub use indexes::IndexChoice;
pub use inputs::{digest_of_file, digest_with_inputs};
pub use rows::row_count;
pub use run::RunConfig;
pub use scale::{ROWS_VARIABLE, ScaleConfig};
pub use servers::{CompileFlags, ServerArgument, server_variants};
pub use shard::Shard;
pub use source_server::only_running_server;
pub use suite_file::{BenchmarkEntries, Entry, EntryValue, SuiteFile};
pub use sweep::{CellConfig, SweepConfig};
pub use variant::{EngineVariant, ServerSource, ServerVariant, VariantConfig};
pub use workload::{WorkloadConfig, WorkloadInputs};
