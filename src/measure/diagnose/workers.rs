//! Fewer parallel workers than were allowed.

use super::case::set_memory;
use super::{Case, Check, Finding, Remedy};
use crate::measure::survey::{MEMORY_A_PARTICIPANT, PAGE_BYTES, Survey, WorkerLimit};
use crate::record::Workers;
use crate::record::{DiagnosisKind, TriedCure};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::Workers,
    remedy,
    judge,
};

/// Nobody misses the default number of workers in a shorter build.
const LONG_BUILD_SECONDS: f64 = 10.0;

enum Shortfall {
    /// They were planned, and the server had none free.
    Pool(Workers),
    Planned {
        allowed: u32,
        limits: Vec<WorkerLimit>,
    },
}

fn shortfall(case: &Case) -> Option<Shortfall> {
    let workers = case.usage?.workers;
    if workers.started < workers.requested {
        return Some(Shortfall::Pool(workers));
    }
    let survey = case.survey?;
    let parallelism = survey.parallelism.as_ref()?;
    let limits = survey.worker_limits();
    let is_long = case.seconds? >= LONG_BUILD_SECONDS && *limits.first()? != WorkerLimit::Method;
    // Where the server did otherwise, our reasons are not its reasons.
    let is_explained =
        limits.first()?.workers() == workers.started && survey.method_is_parallel().is_some();
    let allowed = parallelism.allowed;
    (is_explained && (parallelism.is_raised || is_long))
        .then_some(Shortfall::Planned { allowed, limits })
}

fn remedy(case: &Case) -> Option<Remedy> {
    let count = match shortfall(case)? {
        Shortfall::Pool(workers) => workers.requested,
        Shortfall::Planned { limits, .. } if limits[0] == WorkerLimit::Method => return None,
        Shortfall::Planned { allowed, .. } => allowed,
    };
    let unsafe_functions = case.survey?.unsafe_functions();
    Some(Remedy::Workers {
        count,
        declared_safe: unsafe_functions
            .map(|function| function.signature.clone())
            .collect(),
    })
}

fn judge(case: &Case, tried: Option<&TriedCure>) -> Option<Finding> {
    let gain = case.gain("With all of them", tried);
    match shortfall(case)? {
        Shortfall::Pool(Workers { requested, started }) => Some(Finding {
            evidence: format!(
                "{} asked for {} and {started} started.{gain}",
                case.name,
                units::plural(requested, "parallel worker")
            ),
            advice: "Workers come from a pool that max_parallel_workers and max_worker_processes \
                     limit; the second needs a restart."
                .into(),
            sql: Some(format!("SET max_parallel_workers = {};", requested.max(8))),
        }),
        Shortfall::Planned { allowed, limits } => {
            let survey = case.survey?;
            let reasons: Vec<String> = limits
                .iter()
                .map(|limit| reason(*limit, case, survey))
                .collect();
            let cures: Vec<String> = limits
                .iter()
                .flat_map(|limit| cure(*limit, allowed, survey))
                .collect();
            Some(Finding {
                evidence: format!(
                    "Of the {} allowed, {} {} {}: {}.{gain}",
                    units::plural(allowed, "parallel worker"),
                    case.name,
                    case.tense("got", "will get"),
                    limits[0].workers(),
                    reasons.join("; and ")
                ),
                advice: advice(&limits, tried).into(),
                sql: Some(cures.join("\n")).filter(|sql| !sql.is_empty()),
            })
        }
    }
}

fn reason(limit: WorkerLimit, case: &Case, survey: &Survey) -> String {
    match limit {
        WorkerLimit::Method => format!(
            "this version cannot build a {} index in parallel",
            survey.method
        ),
        WorkerLimit::UnsafeFunction => {
            let names = survey
                .unsafe_functions()
                .map(|function| format!("{}()", function.name));
            format!(
                "{} is not declared PARALLEL SAFE",
                names.collect::<Vec<_>>().join(" or ")
            )
        }
        WorkerLimit::TableOption(workers) => format!("the table has parallel_workers = {workers}"),
        WorkerLimit::TableSize(workers) => format!(
            "a table of {} is large enough for {workers}",
            units::bytes(survey.largest_part_pages * PAGE_BYTES)
        ),
        WorkerLimit::Memory(workers) => format!(
            "the leader and each worker need 32MB, so {} is enough for {workers}",
            case.memory_setting(survey)
        ),
    }
}

fn cure(limit: WorkerLimit, allowed: u32, survey: &Survey) -> Vec<String> {
    match limit {
        WorkerLimit::Method => Vec::new(),
        WorkerLimit::UnsafeFunction => survey
            .unsafe_functions()
            .map(|function| format!("ALTER FUNCTION {} PARALLEL SAFE;", function.signature))
            .collect(),
        WorkerLimit::TableOption(_) => {
            vec![format!(
                "ALTER TABLE {} SET (parallel_workers = {allowed});",
                survey.table
            )]
        }
        WorkerLimit::TableSize(_) => vec!["SET min_parallel_table_scan_size = 0;".into()],
        WorkerLimit::Memory(_) => vec![set_memory(u64::from(allowed + 1) * MEMORY_A_PARTICIPANT)],
    }
}

fn advice(limits: &[WorkerLimit], tried: Option<&TriedCure>) -> &'static str {
    if limits[0] == WorkerLimit::Method {
        "No setting changes that."
    } else if tried.is_some_and(|tried| tried.speedup() < 1.1) {
        "More workers gained little or nothing on this machine, but may on one with more cores."
    } else if limits.contains(&WorkerLimit::UnsafeFunction) {
        "Declare a function safe only if it writes nothing and keeps no state."
    } else {
        "They help only as far as there are idle cores."
    }
}
