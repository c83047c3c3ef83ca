//! Says why a build is slow, where measured facts show it. A healthy build gets nothing.

pub mod row_order;
mod spill;
mod workers;

use super::outcome::VariantOutcome;
use crate::record::{Diagnosis, Variant};

pub fn diagnose(variant: &Variant, outcome: &VariantOutcome) -> Vec<Diagnosis> {
    let findings = [
        spill::diagnose(variant, outcome),
        workers::diagnose(variant),
        row_order::diagnose(variant, outcome),
    ];
    findings.into_iter().flatten().collect()
}
