//! The two things that can be measured: the engine, and real servers. `watch` follows a build
//! that someone else runs.

mod activity_log;
mod blockers;
mod callgrind;
mod disk_space;
pub mod engine;
mod index_pages;
mod observer;
mod phases;
mod random;
mod server;
pub mod stored;
mod survey;
pub mod watch;

use crate::error::Result;
use crate::measure::{Bench, Host};
use crate::spec::Spec;
use crate::workload::Workload;
pub use disk_space::require_disk_space;
pub use server::{
    BlankClusters, Carrier, SampleServer, ServerBench, get_ready, import_for_runs, local_server,
};

/// The bench for a spec's variants. It refuses a run that cannot finish, and has made nothing yet.
pub fn for_spec<'a>(
    spec: &'a Spec,
    workload: &'a Workload,
    host: &Host,
) -> Result<Box<dyn Bench + 'a>> {
    if spec.collect.instructions {
        callgrind::require()?;
    }
    match workload {
        Workload::Table(dataset) if spec.servers().is_empty() => {
            Ok(Box::new(engine::EngineBench::new(spec, dataset, host)?))
        }
        _ => Ok(Box::new(ServerBench::new(spec, workload))),
    }
}

/// Makes the spec's rows, unless a sample of them shows that the run is far too large.
pub fn load_workload(spec: &Spec, host: &Host) -> Result<Workload> {
    if spec.servers().is_empty() {
        engine::refuse_oversized(spec, host)?;
    }
    require_disk_space(spec)?;
    spec.workload.load(spec.overrides)
}
