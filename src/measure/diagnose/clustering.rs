//! An IVFFlat build without the memory to cluster its rows, which it has no other way to do.

use super::input::set_memory;
use super::{Basis, Check, DiagnosisInput, Finding};
use crate::measure::stats::MEGABYTE;
use crate::record::{DiagnosisKind, TriedFix};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::WillFail,
    fix: |_| None,
    judge,
};

/// A build that has run into this says so itself.
fn judge(input: &DiagnosisInput, _: Option<&TriedFix>) -> Option<Finding> {
    let stats = input.stats.filter(|_| input.basis == Basis::Forecast)?;
    let needed = stats
        .clustering_bytes()
        .filter(|it| *it > stats.memory_bytes)?;
    Some(Finding {
        evidence: format!(
            "With {}, {} will fail: it needs {} to cluster its rows.",
            input.memory_setting(stats),
            input.name,
            units::bytes(needed)
        ),
        advice: "Give it that much memory, or fewer lists.".into(),
        sql: Some(set_memory(needed.next_multiple_of(MEGABYTE) + MEGABYTE)),
    })
}
