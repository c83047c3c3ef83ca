//! The rules that need one run only.

use super::{Bound, Line, Status};
use crate::error::{Result, bad_input, unknown_name};
use crate::profile::names::{clean, match_key};
use crate::record::{Metric, Opened, Role, Run, Variant};
use crate::stats::share_interval;
use crate::units;

/// The control and the probes are there to explain, not to be judged.
pub fn is_judged(variant: &Variant) -> bool {
    !matches!(variant.role, Role::Control | Role::Probe)
}

/// What always holds, whichever rules were asked for.
pub fn correctness(run: &Run) -> Vec<Line> {
    let line = |rule: &str, faults: Vec<String>, fine: &str| Line {
        status: if faults.is_empty() {
            Status::Pass
        } else {
            Status::Fail
        },
        rule: rule.into(),
        evidence: if faults.is_empty() {
            fine.into()
        } else {
            faults.join("; ")
        },
    };
    let digest = |variant: &Variant| variant.digest().unwrap_or("none").to_string();
    let changed = run.changed_indexes().map(|variant| {
        format!(
            "{} has digest {}, the baseline {}",
            variant.name,
            digest(variant),
            digest(run.baseline())
        )
    });
    let wrong = run.variants.iter().filter_map(|variant| {
        Some(format!(
            "{} differs from a scan on {}",
            variant.name,
            variant.queries.as_ref()?.wrong.first()?
        ))
    });
    let has_digests = run.baseline().digest().is_some() && run.baseline().server.is_none();
    let has_queries = run.variants.iter().any(|variant| variant.queries.is_some());
    let lines = [
        has_digests.then(|| {
            line(
                "index unchanged",
                changed.collect(),
                "no micro-optimization changes the baseline's pages",
            )
        }),
        has_queries.then(|| {
            line(
                "query results",
                wrong.collect(),
                "they equal a sequential scan's",
            )
        }),
        run.stopped.as_ref().map(|why| Line {
            status: Status::Inconclusive,
            rule: "run finished".into(),
            evidence: why.clone(),
        }),
    ];
    lines.into_iter().flatten().collect()
}

/// By instruction counts where the run has them, since those hold on a shared machine.
fn at_most(run: &Run, variant: &str, ceiling: f64, rule: String) -> Option<Line> {
    let comparison = run
        .instruction_comparison(variant)
        .or_else(|| run.time_comparison(variant))?;
    let what = if comparison.metric == Metric::Instructions {
        "instructions"
    } else {
        "time"
    };
    let interval =
        comparison
            .interval
            .map_or("too little work for an interval".into(), |interval| {
                format!(
                    "{} to {}",
                    units::change(interval.low),
                    units::change(interval.high)
                )
            });
    let evidence = format!(
        "{variant} against {}: {what} {} ({interval})",
        comparison.against,
        units::change(comparison.ratio)
    );
    Some(Line {
        status: Status::of_ceiling(comparison.interval, ceiling),
        rule,
        evidence,
    })
}

pub fn slowdowns(run: &Run, percent: f64) -> Vec<Line> {
    let rule = format!("max-slowdown {percent}%");
    let judged = run.variants.iter().filter(|variant| is_judged(variant));
    let lines: Vec<Line> = judged
        .filter_map(|variant| at_most(run, &variant.name, 1.0 + percent / 100.0, rule.clone()))
        .collect();
    if lines.is_empty() {
        return vec![Line {
            status: Status::Inconclusive,
            rule,
            evidence: "the run has no variant to judge against its baseline".into(),
        }];
    }
    lines
}

pub fn speedup(run: &Run, Bound { name, percent }: &Bound) -> Result<Line> {
    run.variant(name)?;
    at_most(
        run,
        name,
        1.0 - percent / 100.0,
        format!("require-speedup {percent}%"),
    )
    .ok_or_else(|| bad_input!("--require-speedup: {name} is the baseline itself"))
}

pub fn shares(opened: &Opened, Bound { name, percent }: &Bound) -> Result<Vec<Line>> {
    if opened.profiles.is_empty() {
        return Err(bad_input!(
            "--max-share: the run has no profiles; build again without --no-profile"
        ));
    }
    let symbols = || {
        opened
            .profiles
            .iter()
            .flat_map(|profile| &profile.functions)
            .map(|function| function.symbol.as_str())
    };
    let wanted = clean(name);
    let is_exact = symbols().any(|symbol| symbol == wanted);
    let is_wanted = |symbol: &str| {
        if is_exact {
            symbol == wanted
        } else {
            match_key(symbol) == match_key(&wanted)
        }
    };
    if !symbols().any(is_wanted) {
        return Err(unknown_name(
            "function in this run's profiles",
            name,
            symbols(),
        ));
    }
    let line = |profile: &crate::profile::Profile| {
        let share = profile
            .functions
            .iter()
            .filter(|function| is_wanted(&function.symbol))
            .fold(0.0, |sum, function| sum + function.self_percent);
        let interval =
            crate::record::Interval::from(share_interval(share, profile.samples.unwrap_or(1)));
        Line {
            status: Status::of_ceiling(Some(interval), *percent),
            rule: format!("max-share {percent}%"),
            evidence: format!(
                "{wanted} in {}: {share:.2}% ({:.2}% to {:.2}%)",
                profile.title, interval.low, interval.high
            ),
        }
    };
    Ok(opened.profiles.iter().map(line).collect())
}
