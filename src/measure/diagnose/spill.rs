//! A sort that does not fit into `maintenance_work_mem`.

use super::input::set_memory;
use super::{Check, DiagnosisInput, Finding, Fix};
use crate::measure::stats::MEGABYTE;
use crate::record::{DiagnosisKind, TriedFix};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::Spill,
    fix,
    judge,
};

/// The memory that would hold the sort, if it spills.
fn memory_needed(input: &DiagnosisInput) -> Option<u64> {
    let spilled_bytes = input.spilled_bytes?;
    // In memory each item has a slot and a header as well.
    let roughly = (4 * spilled_bytes).next_multiple_of(MEGABYTE);
    let needed = input.memory_needed.unwrap_or(roughly);
    // It did spill, whatever the estimate says.
    let has = input.stats?.memory_bytes;
    Some(if needed > has { needed } else { 2 * has })
}

fn fix(input: &DiagnosisInput) -> Option<Fix> {
    memory_needed(input).map(|bytes| Fix::Memory { bytes })
}

fn judge(input: &DiagnosisInput, tried: Option<&TriedFix>) -> Option<Finding> {
    let needed = memory_needed(input)?;
    let evidence = format!(
        "A sort of {} {} {} to disk with {}. To stay in memory it needs {} {}.{}",
        input.name,
        input.tense("spilled", "will spill about"),
        units::bytes(input.spilled_bytes?),
        input.memory_setting(input.stats?),
        if input.is_watched() {
            "at least"
        } else {
            "about"
        },
        units::bytes(needed),
        input.gain("In memory", tried)
    );
    // A larger sort is often no faster, so only a trial can recommend one.
    let finding = match tried {
        Some(_) => Finding {
            evidence,
            advice: "Give it that much memory.".into(),
            sql: Some(set_memory(needed)),
        },
        None => Finding {
            evidence,
            advice: "More memory was not tried, and a larger sort is not always faster: compare \
                     both values with build --set."
                .into(),
            sql: None,
        },
    };
    Some(finding.unless_disproved(tried))
}
