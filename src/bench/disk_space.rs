//! Refuses a shape that cannot fit on the disk. Its rows are made by the server, so no check of
//! memory has seen them.

use crate::config::{RunConfig, ServerSource, ServerVariant, WorkloadConfig};
use crate::error::{Result, bad_input};
use crate::os::disk::WorkFolder;
use crate::units;

pub fn require_disk_space(config: &RunConfig) -> Result<()> {
    let WorkloadConfig::Shape(workload) = &config.workload else {
        return Ok(());
    };
    let is_own = |variant: &&ServerVariant| !matches!(variant.source, ServerSource::Running(_));
    let clusters = config.servers().into_iter().filter(is_own).count();
    let folder = WorkFolder::temporary();
    let Some(free) = folder.free_space().filter(|_| clusters > 0) else {
        return Ok(());
    };
    let shape = workload.shape.overridden(config.overrides);
    // The last table is filled from a sort of its rows, which takes as much room again.
    let needed = shape.least_table_bytes() * (clusters as u64 + 1);
    if needed > free {
        return Err(bad_input!(
            "the shape {shape} needs at least {} of disk for {}, and {folder} has {} free; take \
             fewer rows, or set TMPDIR to a larger disk",
            units::bytes(needed),
            units::plural(clusters, "variant"),
            units::bytes(free)
        ));
    }
    Ok(())
}
