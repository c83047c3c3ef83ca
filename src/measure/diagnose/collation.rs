//! What sorting text by the rules of a language costs, against comparing its bytes.

use super::{Check, DiagnosisInput, Finding, Fix};
use crate::record::{DiagnosisKind, TriedFix};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::Collation,
    fix,
    judge,
};

const SMALLEST_SHARE: f64 = 1.0 / 3.0;
/// Parts of the names of the server's, libc's and ICU's functions that collate.
const COLLATING: [&str; 5] = [
    "varstrfastcmp_locale",
    "strcoll",
    "strncoll",
    "ucol_",
    "strxfrm",
];

fn fix(input: &DiagnosisInput) -> Option<Fix> {
    input.stats?.collation.as_ref().map(|_| Fix::CCollation)
}

fn judge(input: &DiagnosisInput, tried: Option<&TriedFix>) -> Option<Finding> {
    let collation = input.stats?.collation.as_ref()?;
    let collates = |frame: &str| COLLATING.iter().any(|part| frame.contains(part));
    let share = input
        .share_of_cause(tried, collates)
        .filter(|share| *share >= SMALLEST_SHARE)?;
    Some(Finding {
        evidence: format!(
            "{} of the time of {} goes into sorting by the collation {collation:?}.{}",
            units::share(share),
            input.name,
            input.gain("In the collation \"C\"", tried)
        ),
        advice: "If the order of bytes will do, as for codes and hashes, give the column \
                 COLLATE \"C\". An index that has it alone serves only queries that name it too."
            .into(),
        sql: None,
    })
}
