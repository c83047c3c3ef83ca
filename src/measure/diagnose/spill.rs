//! A sort that does not fit into `maintenance_work_mem`.

use super::case::set_memory;
use super::{Case, Check, Finding, Remedy};
use crate::measure::survey::MEGABYTE;
use crate::record::{DiagnosisKind, TriedCure};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::Spill,
    remedy,
    judge,
};

/// The memory that would hold the sort, if it spills.
fn memory_needed(case: &Case) -> Option<u64> {
    let usage = case.usage?;
    if !usage.sorted_on_disk || usage.temp_bytes == 0 {
        return None;
    }
    // In memory each item has a slot and a header as well.
    let roughly = (4 * usage.temp_bytes).next_multiple_of(MEGABYTE);
    let needed = case.memory_needed.unwrap_or(roughly);
    // It did spill, whatever the estimate says.
    let has = case.survey?.memory_bytes;
    Some(if needed > has { needed } else { 2 * has })
}

fn remedy(case: &Case) -> Option<Remedy> {
    memory_needed(case).map(|bytes| Remedy::Memory { bytes })
}

fn judge(case: &Case, tried: Option<&TriedCure>) -> Option<Finding> {
    let needed = memory_needed(case)?;
    let evidence = format!(
        "A sort of {} {} {} to disk with {}. To stay in memory it needs {} {}.{}",
        case.name,
        case.tense("spilled", "will spill about"),
        units::bytes(case.usage?.temp_bytes),
        case.memory_setting(case.survey?),
        if case.is_watched() {
            "at least"
        } else {
            "about"
        },
        units::bytes(needed),
        case.gain("In memory", tried)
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
