//! The rules that limit a loss against the baseline, for every quantity that has one.

use super::rules::Limit;
use crate::record::judgement::{Line, Status};
use crate::record::{Comparison, Interval, Run, Test, Variant};
use crate::units;

pub fn check(run: &Run, limits: &[Limit]) -> Vec<Line> {
    let rule_of = |limit: &Limit| limit.quantity.definition().rule;
    let flag_of = |limit: &Limit| rule_of(limit).map(|rule| rule.flag);
    let mut lines = Vec::new();
    // One flag may limit several quantities.
    for of_flag in limits.chunk_by(|a, b| flag_of(a) == flag_of(b)) {
        let Some(rule) = rule_of(&of_flag[0]) else {
            continue;
        };
        let name = format!("{} {}%", rule.flag, of_flag[0].percent);
        lines.extend(for_each_variant(run, &name, |variant| {
            let (mut statuses, mut evidence) = (Vec::new(), Vec::new());
            for limit in of_flag {
                if let Some(comparison) = run.comparisons.of(limit.quantity, &variant.name) {
                    statuses.push(comparison.status_within(limit.percent / 100.0));
                    evidence.push(describe(limit.quantity.name(), comparison));
                }
            }
            if evidence.is_empty() {
                evidence.push(rule.if_missing.into());
            }
            let status = statuses.into_iter().max().unwrap_or(Status::Inconclusive);
            Line::against_baseline(status, &name, run, variant, &evidence)
        }));
    }
    lines
}

/// At least one line.
pub fn for_each_variant(run: &Run, rule: &str, judge: impl Fn(&Variant) -> Line) -> Vec<Line> {
    let judged = run.variants[1..]
        .iter()
        .filter(|variant| variant.is_judged());
    let mut lines: Vec<Line> = judged.map(judge).collect();
    if lines.is_empty() {
        let evidence = "the run has no variant to judge against its baseline";
        lines.push(Line::new(Status::Inconclusive, rule, evidence));
    }
    lines
}

pub fn describe(what: &str, comparison: &Comparison) -> String {
    let change = units::change(comparison.ratio);
    let is_by_rebuilds = matches!(comparison.quantity.definition().test, Test::Rebuilds { .. });
    let mut certainty = match comparison.interval {
        Some(Interval { low, high }) if low == high && is_by_rebuilds => {
            return format!("{what} {change}");
        }
        Some(Interval { low, high }) => units::change_interval(low, high),
        None if is_by_rebuilds => "too few builds to know their spread".to_string(),
        None => "too little work for an interval".to_string(),
    };
    if let Some(allowance) = comparison.layout_allowance {
        let percent = 100.0 * allowance;
        certainty += &format!(", with an allowance of {percent:.1}% for code layout");
    }
    if let Some(share) = comparison.extra_waiting {
        certainty += &format!(", with {} from waiting", units::change(1.0 + share));
    }
    format!("{what} {change} ({certainty})")
}
