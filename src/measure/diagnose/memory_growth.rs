//! A build whose memory `maintenance_work_mem` does not bound.

use super::{Check, DiagnosisInput, Finding};
use crate::measure::stats::MEGABYTE;
use crate::record::{DiagnosisKind, TriedFix};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::MemoryGrowth,
    fix: |_| None,
    judge,
};

/// The setting counts no allocator's waste, and a backend has its caches and modules besides.
const TIMES_THE_SETTING: u64 = 2;
const BESIDES: u64 = 64 * MEGABYTE;

fn judge(input: &DiagnosisInput, _: Option<&TriedFix>) -> Option<Finding> {
    let (stats, used) = (input.stats?, input.private_memory_bytes?);
    let allowed = stats
        .memory_bytes
        .max(stats.clustering_bytes().unwrap_or(0));
    if used <= TIMES_THE_SETTING * allowed + BESIDES {
        return None;
    }
    let own = stats.functions.iter().filter(|it| !it.is_built_in);
    let suspects = Vec::from_iter(own.map(|it| format!("{}()", it.name)));
    let suspect = match suspects.is_empty() {
        true => "the index method or its operator class".into(),
        false => units::list(suspects, "or"),
    };
    Some(Finding {
        evidence: format!(
            "The memory of {} {} {} with {}, so that setting does not bound it.",
            input.name,
            input.tense("grew to", "will grow to about"),
            units::bytes(used),
            input.memory_setting(stats)
        ),
        advice: format!(
            "On more rows it may exhaust the machine. Look in {suspect} for memory that is kept for \
             each row."
        ),
        sql: None,
    })
}
