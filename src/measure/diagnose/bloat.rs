//! A live index that is much larger than its rebuild.

use super::{Check, DiagnosisInput, Finding};
use crate::measure::stats::MEGABYTE;
use crate::record::{DiagnosisKind, TriedFix};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::Bloat,
    fix: |_| None,
    judge,
};

/// Inserts alone leave an index about half as large again as a rebuild.
const SMALLEST_RATIO: u64 = 2;

fn judge(input: &DiagnosisInput, _: Option<&TriedFix>) -> Option<Finding> {
    let stats = input.stats?;
    let (live, rebuilt) = (stats.live_index.as_ref()?, input.index?.bytes);
    let at_most = input.most_index_bytes.unwrap_or(rebuilt);
    if live.bytes < SMALLEST_RATIO * at_most || live.bytes < at_most + MEGABYTE {
        return None;
    }
    let concurrently = if stats.version >= 120_000 {
        "CONCURRENTLY "
    } else {
        ""
    };
    Some(Finding {
        evidence: format!(
            "The live index {} takes {}, which is {}{} times the {} of a rebuilt one.",
            live.name,
            units::bytes(live.bytes),
            input.tense("", "about "),
            units::three_digits(live.bytes as f64 / rebuilt as f64),
            units::bytes(rebuilt)
        ),
        advice: format!(
            "A rebuild would win back about {}.",
            units::bytes(live.bytes - rebuilt)
        ),
        sql: Some(format!("REINDEX INDEX {concurrently}{};", live.name)),
    })
}
