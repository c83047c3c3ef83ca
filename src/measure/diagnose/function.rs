//! A build that spends its time computing the keys.

use super::{Check, DiagnosisInput, Finding, Fix, toast};
use crate::measure::stats::CalledFunction;
use crate::record::{DiagnosisKind, TriedFix};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::Function,
    fix,
    judge,
};

const SMALLEST_SHARE: f64 = 0.5;
/// Frames under which an expression is computed. The inner ones count where a stack is cut short.
const COMPUTING: [&str; 5] = [
    "FormIndexDatum",
    "ExecInterpExpr",
    "fmgr_sql",
    "plpgsql_exec_function",
    "standard_ExecutorRun",
];

fn fix(input: &DiagnosisInput) -> Option<Fix> {
    let is_other_cause = toast::share_in_profile(input).is_some();
    (!input.stats?.functions.is_empty() && !is_other_cause).then_some(Fix::StoredKeys)
}

/// Beside a function that someone wrote, a built-in one is rarely the slow one.
fn suspects(all: &[CalledFunction]) -> Vec<&CalledFunction> {
    let are_all_built_in = all.iter().all(|function| function.is_built_in);
    all.iter()
        .filter(|function| are_all_built_in || !function.is_built_in)
        .collect()
}

fn judge(input: &DiagnosisInput, tried: Option<&TriedFix>) -> Option<Finding> {
    let suspects = suspects(&input.stats?.functions);
    let share = input.share_of_cause(tried, |frame| COMPUTING.contains(&frame))?;
    if fix(input).is_none() || share < SMALLEST_SHARE {
        return None;
    }
    let names: Vec<String> = suspects
        .iter()
        .map(|function| format!("{}()", function.name))
        .collect();
    let tables: Vec<&str> = suspects
        .iter()
        .flat_map(|function| &function.reads)
        .map(String::as_str)
        .collect();
    let mut evidence = format!(
        "{} of the time of {} goes into {}",
        units::share(share),
        input.name,
        names.join(" and ")
    );
    let mut advice = "More memory will not help. Make the function cheaper, or store its value in \
                      a column and index that."
        .to_string();
    if !tables.is_empty() {
        evidence += &format!(", which reads {} once for each row", tables.join(" and "));
        advice += " An index on what it looks up would make it cheaper, but your index goes wrong \
                   as soon as that table changes.";
    }
    Some(Finding {
        evidence: format!(
            "{evidence}.{}",
            input.gain("With the values stored beforehand", tried)
        ),
        advice,
        sql: None,
    })
}
