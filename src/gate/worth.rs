//! The rules about the index itself: its queries, its writes, its size and its recall.

use super::line::{Line, Status};
use super::rules::WorthRules;
use super::speed::describe;
use crate::record::{Comparison, Interval, Run, Variant};
use crate::stats::spread::{mean, ratio_interval};
use crate::units;

/// What one rule makes of one variant.
struct Ruling {
    status: Status,
    evidence: String,
}

impl Ruling {
    fn inconclusive(evidence: &str) -> Ruling {
        Ruling {
            status: Status::Inconclusive,
            evidence: evidence.into(),
        }
    }
}

pub fn check(run: &Run, rules: WorthRules) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(percent) = rules.max_query_slowdown {
        lines.extend(against_baseline(
            run,
            "max-query-slowdown",
            percent,
            queries,
        ));
    }
    if let Some(percent) = rules.max_write_slowdown {
        lines.extend(against_baseline(run, "max-write-slowdown", percent, writes));
    }
    if let Some(percent) = rules.max_growth {
        lines.extend(against_baseline(run, "max-growth", percent, growth));
    }
    if let Some(percent) = rules.min_recall {
        // The baseline is only the yardstick, unless there is nothing else.
        let first = usize::from(run.variants.len() > 1);
        for variant in run.variants[first..]
            .iter()
            .filter(|found| found.is_judged())
        {
            let Ruling { status, evidence } = recall(variant, percent / 100.0);
            let evidence = format!("{}: {evidence}", variant.name);
            lines.push(Line::new(
                status,
                &format!("min-recall {percent}%"),
                evidence,
            ));
        }
    }
    lines
}

/// `judge` gets the largest ratio that passes.
fn against_baseline(
    run: &Run,
    name: &str,
    percent: f64,
    judge: fn(&Run, &Variant, f64) -> Ruling,
) -> Vec<Line> {
    let rule = format!("{name} {percent}%");
    let mut lines = Vec::new();
    for variant in run.variants[1..].iter().filter(|found| found.is_judged()) {
        let Ruling { status, evidence } = judge(run, variant, 1.0 + percent / 100.0);
        let sides = format!("{} against {}", variant.name, run.baseline().name);
        lines.push(Line::new(status, &rule, format!("{sides}: {evidence}")));
    }
    if lines.is_empty() {
        let evidence = "the run has no variant to judge against its baseline";
        lines.push(Line::new(Status::Inconclusive, &rule, evidence));
    }
    lines
}

fn by_time(what: &str, comparison: &Comparison, ceiling: f64) -> Ruling {
    Ruling {
        status: Status::of_ceiling(comparison.interval, ceiling),
        evidence: describe(what, comparison),
    }
}

fn queries(run: &Run, variant: &Variant, ceiling: f64) -> Ruling {
    match run.query_comparison(&variant.name) {
        Some(comparison) => by_time("query time", comparison, ceiling),
        None => Ruling::inconclusive("no query through the indexes was timed on both sides"),
    }
}

fn writes(run: &Run, variant: &Variant, ceiling: f64) -> Ruling {
    match run.write_comparison(&variant.name) {
        Some(comparison) => by_time("write time", comparison, ceiling),
        None => Ruling::inconclusive("no writes were timed on both sides; build with --writes"),
    }
}

/// The index's size as built, and after the writes if there were any.
fn growth(run: &Run, variant: &Variant, ceiling: f64) -> Ruling {
    let baseline = run.baseline();
    let (Some(before), Some(after)) = (sizes(baseline), sizes(variant)) else {
        return Ruling::inconclusive("the size of an index is not known");
    };
    let is_exact = variant.compares_exactly_with(baseline);
    let mut ruling = by_size("index size", &before, &after, is_exact, ceiling);
    if let (Some(before), Some(after)) = (sizes_after_writes(baseline), sizes_after_writes(variant))
    {
        let is_exact = variant.repeats_exactly();
        let later = by_size("after the writes", &before, &after, is_exact, ceiling);
        ruling.status = ruling.status.max(later.status);
        ruling.evidence += &format!("; {}", later.evidence);
    }
    ruling
}

/// In pages, for each build that was looked at.
fn sizes(variant: &Variant) -> Option<Vec<u64>> {
    let index = variant.index.as_ref().filter(|index| index.pages > 0)?;
    if index.rebuilt_pages.is_empty() {
        return Some(vec![index.pages]);
    }
    Some(index.rebuilt_pages.clone())
}

fn sizes_after_writes(variant: &Variant) -> Option<Vec<u64>> {
    let index = variant.index.as_ref()?;
    let page_bytes = index.bytes.checked_div(index.pages)?;
    let after = &variant.writes.as_ref()?.bytes_after;
    let pages = after.iter().map(|bytes| bytes.checked_div(page_bytes));
    pages.collect()
}

fn by_size(what: &str, before: &[u64], after: &[u64], is_exact: bool, ceiling: f64) -> Ruling {
    let ratio = mean(after) / mean(before);
    let never_varies =
        |sizes: &[u64]| sizes.len() > 2 && sizes.iter().all(|size| *size == sizes[0]);
    let mut evidence = format!("{what} {}", units::change(ratio));
    let mut interval = Some(Interval::from(ratio..=ratio));
    let is_certain = is_exact || (never_varies(before) && never_varies(after));
    if !is_certain {
        interval = ratio_interval(before, after).map(Interval::from);
        evidence += &match interval {
            Some(Interval { low, high }) => {
                format!(" ({})", units::change_interval(low, high))
            }
            None => " (too few builds to know their spread)".into(),
        };
    }
    Ruling {
        status: Status::of_ceiling(interval, ceiling),
        evidence,
    }
}

/// A build makes random choices, so the rule passes or fails only if every build does.
fn recall(variant: &Variant, floor: f64) -> Ruling {
    let Some(queries) = variant
        .queries
        .as_ref()
        .filter(|queries| queries.recall.is_some())
    else {
        return Ruling::inconclusive("no query asked its index for nearest neighbours");
    };
    let recalls = || queries.rebuilt_recall.iter().copied().chain(queries.recall);
    let (least, most) = (recalls().fold(1.0, f64::min), recalls().fold(0.0, f64::max));
    let status = if least >= floor {
        Status::Pass
    } else if most < floor {
        Status::Fail
    } else {
        Status::Inconclusive
    };
    Ruling {
        status,
        evidence: format!(
            "recall from {} to {} in {}",
            units::share(least),
            units::share(most),
            units::plural(queries.rebuilt_recall.len(), "build")
        ),
    }
}
