//! A build that spends its time fetching and decompressing large values.

use super::{Check, DiagnosisInput, Finding, Fix};
use crate::record::{DiagnosisKind, TriedFix};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::Toast,
    fix,
    judge,
};

const SMALLEST_SHARE: f64 = 0.5;
/// The inner ones count where a stack is cut short.
const DETOASTING: [&str; 5] = [
    "detoast_attr",
    "heap_tuple_untoast_attr",
    "pglz_decompress",
    "toast_decompress_datum",
    "toast_fetch_datum",
];

/// Its share of the samples, if that is most of them.
pub(super) fn share_in_profile(input: &DiagnosisInput) -> Option<f64> {
    let share = input.share_under(|frame| DETOASTING.contains(&frame));
    share.filter(|share| *share >= SMALLEST_SHARE)
}

/// Without a profile, a function that the key calls may as well be what is slow.
fn is_suspected(input: &DiagnosisInput) -> bool {
    let has_no_other_cause = || {
        input
            .stats
            .is_some_and(|it| it.computes_from_large_values && it.functions.is_empty())
    };
    share_in_profile(input).is_some() || (input.stacks.is_none() && has_no_other_cause())
}

fn fix(input: &DiagnosisInput) -> Option<Fix> {
    is_suspected(input).then_some(Fix::StoredKeys)
}

fn judge(input: &DiagnosisInput, tried: Option<&TriedFix>) -> Option<Finding> {
    let stats = input.stats.filter(|_| is_suspected(input))?;
    let share = share_in_profile(input).or_else(|| input.share_of_cause(tried, |_| false))?;
    if share < SMALLEST_SHARE {
        return None;
    }
    let advice = if stats.computes_from_large_values {
        "More memory will not help. Store the key in a column of its own, and index that."
    } else {
        "More memory will not help. Values that are compressed with lz4 decompress faster."
    };
    Some(Finding {
        evidence: format!(
            "{} of the time of {} goes into decompressing or fetching the large values behind {}.{}",
            units::share(share),
            input.name,
            stats.keys.join(", "),
            input.gain("With the keys stored beforehand", tried)
        ),
        advice: advice.into(),
        sql: None,
    })
}
