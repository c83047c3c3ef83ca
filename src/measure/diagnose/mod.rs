//! Says why a build is slow, where the facts show it. A healthy build gets nothing.
//!
//! Each finding is one file. It may ask for a `Remedy` to be tried, and then judges the `Case`.

mod advice;
mod bloat;
mod blocked;
mod case;
mod collation;
mod few_distinct;
mod function;
mod lossy;
mod memory_cliff;
mod remedy;
mod row_order;
mod spill;
#[cfg(test)]
mod tests;
mod workers;

pub use advice::advise_once;
pub use case::{Case, Standpoint};
pub use remedy::Remedy;
use remedy::WorkerChange;

use super::outcome::Cures;
use crate::record::{Diagnosis, DiagnosisKind, TriedCure};

/// What a finding says, if it holds.
struct Finding {
    evidence: String,
    advice: String,
    sql: Option<String>,
}

struct Check {
    kind: DiagnosisKind,
    remedy: fn(&Case) -> Option<Remedy>,
    judge: fn(&Case, Option<&TriedCure>) -> Option<Finding>,
}

/// Those that can cost most come first.
const CHECKS: [Check; 10] = [
    blocked::CHECK,
    row_order::CHECK,
    few_distinct::CHECK,
    memory_cliff::CHECK,
    function::CHECK,
    collation::CHECK,
    workers::CHECK,
    spill::CHECK,
    bloat::CHECK,
    lossy::CHECK,
];

impl Case<'_> {
    /// Those that are worth a build, to prove a suspicion or to measure a gain.
    pub fn remedies(&self) -> Vec<(DiagnosisKind, Remedy)> {
        let wanted = |check: &Check| Some((check.kind, (check.remedy)(self)?));
        CHECKS.iter().filter_map(wanted).collect()
    }

    pub fn diagnoses(&self, cures: &Cures) -> Vec<Diagnosis> {
        let diagnosis = |check: &Check| {
            let tried = cures.get(&check.kind);
            let finding = (check.judge)(self, tried)?;
            Some(Diagnosis {
                kind: Some(check.kind),
                finding: finding.evidence,
                advice: finding.advice,
                sql: finding.sql,
                tried: tried.copied(),
            })
        };
        advise_once(CHECKS.iter().filter_map(diagnosis).collect())
    }
}
