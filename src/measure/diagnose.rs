//! Says why a build is slow, where measured facts show it. A healthy build gets nothing.

use crate::record::{Diagnosis, Index, Variant};
use crate::units;

/// Shuffling must gain this much to be worth advising.
const WORTHWHILE: f64 = 2.0;

/// The levels that halving down to single pages takes.
fn depth_needed(index: &Index) -> Option<f64> {
    Some(
        (index.shape.as_ref()?.leaf_pages as f64)
            .log2()
            .ceil()
            .max(0.0)
            + 1.0,
    )
}

/// Whether it is worth building the rows shuffled, to see if their order is the cause.
pub fn is_too_deep(variant: &Variant) -> bool {
    let excess = |index: &Index| Some(index.shape.as_ref()?.mean_depth / depth_needed(index)?);
    variant
        .index
        .as_ref()
        .and_then(excess)
        .is_some_and(|excess| excess > 4.0)
}

/// `table` is the name to use in the advice.
pub fn row_order(variant: &Variant, shuffled_seconds: f64, table: &str) -> Option<Diagnosis> {
    let index = variant.index.as_ref()?;
    let gain = variant.wall_seconds.or(variant.seconds)? / shuffled_seconds;
    let finding = format!(
        "The tree of {} is {} levels deep where a balanced one needs about {}: rows in this order make it a chain, so the work \
         grows with the square of the rows. Shuffled, the same rows built in {}, about {gain:.0} times faster.",
        variant.name,
        units::count(index.depth?.into()),
        depth_needed(index)?,
        units::seconds(shuffled_seconds),
    );
    (gain >= WORTHWHILE).then(|| Diagnosis {
        finding,
        advice: "Load the table in random order, and index that.".into(),
        sql: Some(format!(
            "CREATE TABLE shuffled AS SELECT * FROM {table} ORDER BY random();"
        )),
    })
}

pub fn spill(variant: &Variant, sorted_on_disk: bool) -> Option<Diagnosis> {
    let bytes = variant
        .temp_bytes
        .filter(|bytes| *bytes > 0 && sorted_on_disk)?;
    let memory = variant
        .server
        .as_ref()?
        .settings
        .get("maintenance_work_mem")?;
    // In memory each tuple has a slot and a chunk header as well.
    let megabytes = (4 * bytes).div_ceil(1 << 20).next_power_of_two();
    Some(Diagnosis {
        finding: format!(
            "A sort of {} spilled {} to disk with maintenance_work_mem at {memory}.",
            variant.name,
            units::bytes(bytes)
        ),
        advice: "Give it more memory, and compare both values with --set: a larger sort is not always faster.".into(),
        sql: Some(format!("SET maintenance_work_mem = '{megabytes}MB';")),
    })
}

pub fn missing_workers(variant: &Variant) -> Option<Diagnosis> {
    let workers = variant
        .workers
        .filter(|workers| workers.started < workers.requested)?;
    Some(Diagnosis {
        finding: format!("{} asked for {} and {} started.", variant.name, units::plural(workers.requested, "parallel worker"), workers.started),
        advice: "Workers come from a pool that max_parallel_workers and max_worker_processes limit; the second needs a restart.".into(),
        sql: Some(format!("SET max_parallel_workers = {};", workers.requested.max(8))),
    })
}
