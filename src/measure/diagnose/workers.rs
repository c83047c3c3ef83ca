//! Parallel workers that were requested and did not start.

use crate::record::{Diagnosis, Variant, Workers};
use crate::units;

pub fn diagnose(variant: &Variant) -> Option<Diagnosis> {
    let Workers { requested, started } = variant.workers?;
    if started >= requested {
        return None;
    }
    let asked = units::plural(requested, "parallel worker");
    Some(Diagnosis {
        finding: format!("{} asked for {asked} and {started} started.", variant.name),
        advice: "Workers come from a pool that max_parallel_workers and max_worker_processes \
                 limit; the second needs a restart."
            .into(),
        sql: Some(format!("SET max_parallel_workers = {};", requested.max(8))),
    })
}
