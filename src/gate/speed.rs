//! `--max-slowdown` and `--require-speedup`: a variant against the baseline of its own run.

use super::limits::{describe, for_each_variant};
use super::rules::{Bound, COUNTS_MISS_WORKERS};
use crate::error::{Result, bad_input};
use crate::record::judgement::{Line, Status};
use crate::record::{Clock, Comparison, Quantity, Run, Variant, Verdict};

/// Counts miss waiting and I/O. So they cannot vouch for a build whose measured time is more than
/// this factor past the rule, however uncertain that time is.
const FAR_PAST_THE_RULE: f64 = 1.1;

pub fn slowdowns(run: &Run, percent: f64) -> Vec<Line> {
    let rule = format!("max-slowdown {percent}%");
    for_each_variant(run, &rule, |variant| {
        at_most(run, variant, 1.0 + percent / 100.0, &rule)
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
    Ok(at_most(run, variant, 1.0 - percent / 100.0, &rule))
}

/// Judges the variant's time, and its instruction count where that describes the same build. A
/// clear pass by one of them stands unless the other fails.
fn at_most(run: &Run, variant: &Variant, ceiling: f64, rule: &str) -> Line {
    let time = run.time_comparison(&variant.name);
    let had_workers = variant.had_workers() || run.baseline().had_workers();
    let mut status = time.map_or(Status::Inconclusive, |time| {
        time.status_within(ceiling - 1.0)
    });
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
            match (status, Status::of_ceiling(counts.interval, ceiling)) {
                (Status::Pass, Status::Inconclusive) => {
                    evidence.push("time settles what the counts leave open".into());
                }
                (Status::Inconclusive, Status::Pass) => {
                    if time.is_some_and(|time| can_vouch(counts, time, ceiling)) {
                        status = Status::Pass;
                        evidence.push("the counts settle what time leaves open".into());
                    } else {
                        evidence.push("counts cannot vouch for this time, so raise --runs".into());
                    }
                }
                (_, by_counts) => status = status.max(by_counts),
            }
        }
    }
    Line::against_baseline(status, rule, run, variant, &evidence)
}

/// Whether counts that pass the rule may settle a time that is inconclusive.
fn can_vouch(counts: &Comparison, time: &Comparison, ceiling: f64) -> bool {
    let is_seen_past_the_rule = time.verdict == Verdict::Slower && time.ratio > ceiling;
    let with_waiting = counts.ratio + time.extra_waiting.unwrap_or(0.0);
    time.ratio <= ceiling * FAR_PAST_THE_RULE && !is_seen_past_the_rule && with_waiting <= ceiling
}
