//! A parallel build that sets aside more shared memory than `/dev/shm` has.

use super::{Basis, Check, DiagnosisInput, Finding};
use crate::record::{DiagnosisKind, TriedFix};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::SharedMemory,
    fix: |_| None,
    judge,
};

fn judge(input: &DiagnosisInput, _: Option<&TriedFix>) -> Option<Finding> {
    let stats = input.stats?;
    let (needed, free) = (stats.shared_memory_bytes(), stats.free_shared_memory?);
    let has_built = input.basis != Basis::Forecast && input.seconds.is_some();
    if !stats.lacks_shared_memory() || has_built {
        return None;
    }
    Some(Finding {
        evidence: format!(
            "A parallel HNSW build takes all of its maintenance_work_mem from /dev/shm at the start. \
             For {} that is {}, and /dev/shm has {} free, so it {}.",
            input.name,
            units::bytes(needed),
            units::bytes(free),
            input.tense("failed", "will fail")
        ),
        advice:
            "Enlarge /dev/shm, as with Docker's shm_size, lower the setting, or use no workers."
                .into(),
        sql: Some("SET max_parallel_maintenance_workers = 0;".into()),
    })
}
