//! `--max-slowdown` and `--require-speedup`: a variant against the baseline of its own run.

use super::limits::{describe, for_each_variant};
use super::rules::{Bound, COUNTS_MISS_WORKERS};
use crate::error::{Result, bad_input};
use crate::record::judgement::{Line, Status};
use crate::record::{Clock, Quantity, Run, Variant};

pub fn slowdowns(run: &Run, percent: f64) -> Vec<Line> {
    let rule = format!("max-slowdown {percent}%");
    for_each_variant(run, &rule, |variant| {
        at_most(run, variant, percent / 100.0, &rule)
    })
}

pub fn speedup(run: &Run, Bound { name, percent }: &Bound) -> Result<Line> {
    let variant = run.variant(name)?;
    if *name == run.baseline().name {
        return Err(bad_input!(
            "--require-speedup: {name} is the baseline itself"
        ));
    }
    let rule = format!("require-speedup {percent}%");
    Ok(at_most(run, variant, -percent / 100.0, &rule))
}

/// Judges the variant's time, and its instruction count where that describes the same build.
fn at_most(run: &Run, variant: &Variant, limit: f64, rule: &str) -> Line {
    let time = run.time_comparison(&variant.name);
    let had_workers = variant.had_workers() || run.baseline().had_workers();
    let mut status = time.map_or(Status::Inconclusive, |time| time.status_within(limit));
    let mut evidence = vec![match time {
        Some(time) => describe("time", time),
        None => "no round finished on both sides".to_string(),
    }];
    if had_workers && time.is_some_and(|time| time.clock == Some(Clock::Cpu)) {
        status = status.max(Status::Inconclusive);
        evidence.push("CPU time cannot judge a parallel build, so use --schedule in-turn".into());
    }
    match run.comparisons.of(Quantity::Instructions, &variant.name) {
        None => {}
        Some(_) if had_workers => evidence.push(COUNTS_MISS_WORKERS.into()),
        Some(counts) => {
            evidence.push(describe("instructions", counts));
            let by_counts = counts.status_within(limit);
            let by_both = status.with_counts(time, counts, limit);
            evidence.extend(match (status, by_counts, by_both) {
                (Status::Pass, Status::Inconclusive, _) => {
                    Some("time settles what the counts leave open".into())
                }
                (Status::Inconclusive, Status::Pass, Status::Pass) => {
                    Some("the counts settle what time leaves open".into())
                }
                (Status::Inconclusive, Status::Pass, _) => {
                    Some("counts cannot vouch for this time, so raise --runs".into())
                }
                _ => None,
            });
            status = by_both;
        }
    }
    Line::against_baseline(status, rule, run, variant, &evidence)
}
