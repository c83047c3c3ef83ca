//! The two things that can be measured: the engine, and real servers. `watch` follows a build
//! that someone else runs.

mod activity_log;
mod blockers;
mod callgrind;
mod disk_space;
pub mod engine;
mod index_pages;
mod migration;
mod parallel;
mod phases;
mod random;
mod recorder;
mod server;
mod stats;
pub mod stored;
pub mod watch;

use server::ServerBench;

use crate::config::RunConfig;
use crate::error::Result;
use crate::measure::{Bench, RunContext};
use crate::workload::Workload;
pub use disk_space::require_disk_space;
pub use server::{Forecaster, SharedImport, compiled_code, get_ready, import_for_runs};

/// The bench for a config's variants. It refuses a run that cannot finish, and has made nothing yet.
pub fn for_config<'a>(
    config: &'a RunConfig,
    workload: &'a Workload,
    import: Option<&SharedImport>,
    context: &RunContext,
) -> Result<Box<dyn Bench + 'a>> {
    if config.collect.instructions {
        callgrind::require()?;
    }
    match workload {
        Workload::Table(dataset) if config.servers().is_empty() => Ok(Box::new(
            engine::EngineBench::new(config, dataset, context)?,
        )),
        _ => Ok(Box::new(ServerBench::new(config, workload, import))),
    }
}

/// Makes the config's rows, unless a sample of them shows that the run is far too large.
pub fn load_workload(config: &RunConfig, context: &RunContext) -> Result<Workload> {
    if config.servers().is_empty() {
        engine::refuse_oversized(config, context)?;
    }
    require_disk_space(config)?;
    config.workload.load(config.overrides)
}
