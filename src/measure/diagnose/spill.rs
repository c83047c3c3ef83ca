//! A sort that did not fit into `maintenance_work_mem`.

use crate::measure::outcome::VariantOutcome;
use crate::record::{Diagnosis, Variant};
use crate::units;

pub fn diagnose(variant: &Variant, outcome: &VariantOutcome) -> Option<Diagnosis> {
    let usage = outcome.trial.as_ref()?.timing.server.as_ref()?;
    let bytes = variant.temp_bytes?;
    if !usage.sorted_on_disk || bytes == 0 {
        return None;
    }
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
        advice: "Give it more memory, and compare both values with --set: \
                 a larger sort is not always faster."
            .into(),
        sql: Some(format!("SET maintenance_work_mem = '{megabytes}MB';")),
    })
}
