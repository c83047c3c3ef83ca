//! Fewer parallel workers than were allowed.

use super::{Check, DiagnosisInput, Finding, Fix, WorkerChange};
use crate::measure::stats::{MEMORY_A_PARTICIPANT, PAGE_BYTES, TableStats, WorkerLimit};
use crate::record::{DiagnosisKind, TriedFix, Workers};
use crate::units;

pub const CHECK: Check = Check {
    kind: DiagnosisKind::Workers,
    fix,
    judge,
};

/// Nobody misses the default number of workers in a shorter build.
const LONG_BUILD_SECONDS: f64 = 10.0;

/// The default of `max_parallel_workers`, which queries draw on too.
const DEFAULT_POOL: u32 = 8;

enum Shortfall {
    /// They were planned, and the server had none free.
    Pool(Workers),
    Planned {
        allowed: u32,
        limits: Vec<WorkerLimit>,
    },
}

fn shortfall(input: &DiagnosisInput) -> Option<Shortfall> {
    let workers = input.workers?;
    if workers.started < workers.requested {
        return Some(Shortfall::Pool(workers));
    }
    let stats = input.stats?;
    let parallelism = stats.parallelism.as_ref()?;
    let limits = stats.worker_limits();
    let is_long = input.seconds? >= LONG_BUILD_SECONDS && *limits.first()? != WorkerLimit::Method;
    // Where the server did otherwise, our reasons are not its reasons.
    let is_explained =
        limits.first()?.workers() == workers.started && stats.method_is_parallel().is_some();
    let allowed = parallelism.allowed;
    (is_explained && (parallelism.is_raised || is_long))
        .then_some(Shortfall::Planned { allowed, limits })
}

fn fix(input: &DiagnosisInput) -> Option<Fix> {
    let (count, changes) = match shortfall(input)? {
        Shortfall::Pool(Workers { requested, .. }) => {
            let workers = requested.max(DEFAULT_POOL);
            (requested, vec![WorkerChange::Pool { workers }])
        }
        Shortfall::Planned { limits, .. } if limits[0] == WorkerLimit::Method => return None,
        Shortfall::Planned { allowed, limits } => {
            let stats = input.stats?;
            let of_limit = |limit: &WorkerLimit| changes(*limit, allowed, stats);
            (allowed, limits.iter().flat_map(of_limit).collect())
        }
    };
    Some(Fix::Workers { count, changes })
}

fn judge(input: &DiagnosisInput, tried: Option<&TriedFix>) -> Option<Finding> {
    let evidence = match shortfall(input)? {
        Shortfall::Pool(Workers { requested, started }) => format!(
            "{} asked for {} and {started} started. They come from a pool that \
             max_parallel_workers and max_worker_processes limit.",
            input.name,
            units::plural(requested, "parallel worker")
        ),
        Shortfall::Planned { allowed, limits } => {
            let stats = input.stats?;
            let reasons: Vec<String> = limits
                .iter()
                .map(|limit| reason(*limit, input, stats))
                .collect();
            format!(
                "Of the {} allowed, {} {} {}: {}.",
                units::plural(allowed, "parallel worker"),
                input.name,
                input.tense("got", "will get"),
                limits[0].workers(),
                reasons.join("; and ")
            )
        }
    };
    let (advice, sql) = advice(input, tried);
    let finding = Finding {
        evidence: evidence + &input.gain("With all of them", tried),
        advice: advice.into(),
        sql,
    };
    Some(finding.unless_disproved(tried))
}

fn reason(limit: WorkerLimit, input: &DiagnosisInput, stats: &TableStats) -> String {
    match limit {
        WorkerLimit::Method => format!(
            "this version cannot build a {} index in parallel",
            stats.method
        ),
        WorkerLimit::UnsafeFunction => {
            let names = stats
                .unsafe_functions()
                .map(|function| format!("{}()", function.name));
            format!(
                "{} is not declared PARALLEL SAFE",
                names.collect::<Vec<_>>().join(" or ")
            )
        }
        WorkerLimit::TableOption(workers) => format!("the table has parallel_workers = {workers}"),
        WorkerLimit::TableSize(workers) => {
            let mut reason = format!(
                "a table of {} is large enough for {workers}",
                units::bytes(stats.largest_part_pages * PAGE_BYTES)
            );
            if stats.toast_pages > stats.pages {
                reason += &format!(
                    ", since the {} of its values in TOAST do not count",
                    units::bytes(stats.toast_pages * PAGE_BYTES)
                );
            }
            reason
        }
        WorkerLimit::Memory(workers) => format!(
            "the leader and each worker need 32MB, so {} is enough for {workers}",
            input.memory_setting(stats)
        ),
    }
}

fn changes(limit: WorkerLimit, allowed: u32, stats: &TableStats) -> Vec<WorkerChange> {
    match limit {
        WorkerLimit::Method => Vec::new(),
        WorkerLimit::UnsafeFunction => stats
            .unsafe_functions()
            .map(|function| WorkerChange::ParallelSafe {
                signature: function.signature.clone(),
            })
            .collect(),
        WorkerLimit::TableOption(_) => (stats.parallelism.iter())
            .flat_map(|parallelism| &parallelism.tables_with_option)
            .map(|table| WorkerChange::TableOption {
                table: table.clone(),
                workers: allowed,
            })
            .collect(),
        WorkerLimit::TableSize(_) => vec![WorkerChange::AnyTableSize],
        WorkerLimit::Memory(_) => vec![WorkerChange::Memory {
            bytes: u64::from(allowed + 1) * MEMORY_A_PARTICIPANT,
        }],
    }
}

/// With its SQL. Workers can also slow a build down, so only a trial can recommend them.
fn advice(input: &DiagnosisInput, tried: Option<&TriedFix>) -> (&'static str, Option<String>) {
    let Some(fix @ Fix::Workers { changes, .. }) = &fix(input) else {
        return ("No setting changes that.", None);
    };
    if input.stats.is_some_and(|stats| fix.may_crash(stats)) {
        let advice = "More workers were not tried, because with this maintenance_work_mem they \
                      crash pgvector 0.6.0 to 0.8.1. Raise it to 4MB or more first.";
        return (advice, None);
    }
    if tried.is_none() {
        let advice = "More workers were not tried, and are not always faster: compare with \
                      build --set.";
        return (advice, None);
    }
    let declares_safe = |change| matches!(change, &WorkerChange::ParallelSafe { .. });
    let advice = if changes.iter().any(declares_safe) {
        "Declare a function safe only if it writes nothing and keeps no state."
    } else {
        "They help only as far as there are idle cores."
    };
    let statements: Vec<String> = changes.iter().map(WorkerChange::sql).collect();
    (advice, Some(statements.join("\n")))
}
