//! Says why a build is slow, where the facts show it. A healthy build gets nothing.
//!
//! Each finding is one file. It may ask for a `Fix` to be tried, and then judges the `DiagnosisInput`.

mod advice;
mod bloat;
mod blocked;
mod blocking;
mod clustering;
mod collation;
mod few_distinct;
mod fix;
mod function;
mod input;
mod lossy;
mod measured_gain;
mod memory_cliff;
mod memory_growth;
mod row_order;
mod shared_memory;
mod spill;
#[cfg(test)]
mod tests;
mod toast;
mod workers;

pub use advice::advise_once;
pub use fix::Fix;
use fix::WorkerChange;
pub use input::{Basis, DiagnosisInput};
pub use measured_gain::defer_to_variants;

use super::outcome::TriedFixes;
use crate::record::{Diagnosis, DiagnosisKind, TriedFix};

/// What a finding says, if it holds.
struct Finding {
    evidence: String,
    advice: String,
    sql: Option<String>,
}

struct Check {
    kind: DiagnosisKind,
    fix: fn(&DiagnosisInput) -> Option<Fix>,
    judge: fn(&DiagnosisInput, Option<&TriedFix>) -> Option<Finding>,
}

/// The causes that can cost most come first.
const CHECKS: [Check; 15] = [
    clustering::CHECK,
    shared_memory::CHECK,
    blocked::CHECK,
    blocking::CHECK,
    memory_growth::CHECK,
    row_order::CHECK,
    few_distinct::CHECK,
    memory_cliff::CHECK,
    toast::CHECK,
    function::CHECK,
    collation::CHECK,
    workers::CHECK,
    spill::CHECK,
    bloat::CHECK,
    lossy::CHECK,
];

impl DiagnosisInput<'_> {
    /// The fixes that are worth a build, to prove a suspicion or to measure a gain.
    pub fn fixes(&self) -> Vec<(DiagnosisKind, Fix)> {
        let wanted = |check: &Check| Some((check.kind, (check.fix)(self)?));
        CHECKS.iter().filter_map(wanted).collect()
    }

    pub fn diagnoses(&self, tried_fixes: &TriedFixes) -> Vec<Diagnosis> {
        let diagnosis = |check: &Check| {
            let tried = tried_fixes.get(&check.kind);
            let finding = (check.judge)(self, tried)?;
            Some(Diagnosis {
                kind: check.kind,
                finding: finding.evidence,
                advice: finding.advice,
                sql: finding.sql,
                tried: tried.copied(),
            })
        };
        advise_once(CHECKS.iter().filter_map(diagnosis).collect())
    }
}
