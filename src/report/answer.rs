//! The sentence that a report leads with.

use crate::record::{Comparison, Interval, Metric, Queries, Role, Run, Variant, Verdict};
use crate::stats::spread::{RebuildDifference, compare_rebuilds};
use crate::units::{self, three_digits};

/// From this factor on, "4 times faster" is easier to grasp than "75% faster".
const SAID_AS_FACTOR: f64 = 3.0;

/// The variant that the run is about. In a series it is the last. Otherwise it is a new algorithm,
/// or `all`, or the fastest, and a control or probe only if there is nothing else.
pub fn subject(run: &Run) -> Option<&Variant> {
    let others = &run.variants[1..];
    if !run.steps.is_empty() {
        return others.last();
    }
    let rank = |variant: &Variant| match variant.role {
        Role::Control => 5,
        Role::Probe => 4,
        _ if variant.error.is_some() || run.time_comparison(&variant.name).is_none() => 3,
        Role::Algorithm => 0,
        _ if variant.name == "all" => 1,
        _ => 2,
    };
    let ratio = |variant: &Variant| {
        let comparison = run.time_comparison(&variant.name);
        comparison.map_or(1.0, |comparison| comparison.ratio)
    };
    others
        .iter()
        .min_by(|a, b| rank(a).cmp(&rank(b)).then(ratio(a).total_cmp(&ratio(b))))
}

pub fn interval(interval: Interval) -> String {
    let low = units::change(interval.low);
    format!("{low} to {}", units::change(interval.high))
}

pub fn sentence(run: &Run) -> String {
    let failed: Vec<&str> = run
        .variants
        .iter()
        .filter(|variant| variant.error.is_some())
        .map(|variant| variant.name.as_str())
        .collect();
    let result = result(run);
    if failed.is_empty() {
        return result;
    }
    let failed = failed.join(", ");
    if run.baseline().error.is_some() && run.comparisons.is_empty() && run.variants.len() > 1 {
        return format!("{failed} failed, so there is no baseline to compare with. {result}");
    }
    format!("{failed} failed. {result}")
}

fn result(run: &Run) -> String {
    if let Some(variant) = subject(run)
        && let Some(comparison) = run.time_comparison(&variant.name)
    {
        let index = about_index(run.baseline(), variant).map(|text| format!("; {text}"));
        return format!("{}{}.", verdict(run, comparison), index.unwrap_or_default());
    }
    for variant in &run.variants {
        if let Some(seconds) = variant.seconds
            && !variant.samples.is_empty()
        {
            let time = units::seconds(seconds);
            let rounds = units::plural(variant.samples.len(), "round");
            return format!("{} takes {time} (median of {rounds}).", variant.name);
        }
    }
    "No round finished, so there is no time to report.".into()
}

fn verdict(run: &Run, comparison: &Comparison) -> String {
    let (variant, against) = (&comparison.variant, &comparison.against);
    let unclear = format!("It is unclear whether {variant} differs from {against}");
    let Some(bounds) = comparison.interval else {
        let has_failure = run.variants.iter().any(|variant| variant.error.is_some());
        if has_failure || run.stopped.is_some() {
            return format!("{unclear}: too few rounds finished for an interval");
        }
        return format!(
            "{unclear}: there is too little work for an interval, so raise --rows or --runs"
        );
    };
    let range = format!("95% interval {}", interval(bounds));
    match comparison.verdict {
        Verdict::Faster | Verdict::Slower => difference(comparison, bounds),
        Verdict::Same => format!("{variant} takes the same time as {against} ({range})"),
        Verdict::Unclear => {
            let change = units::change(comparison.ratio);
            let more = match (comparison.layouts_to_settle, comparison.rounds_to_settle) {
                (Some(layouts), _) => units::plural(layouts, "layout"),
                (None, Some(rounds)) => units::plural(rounds, "round"),
                (None, None) => return format!("{unclear} ({change}, {range})"),
            };
            format!("{unclear} ({change}, {range}); about {more} would settle it")
        }
    }
}

fn difference(comparison: &Comparison, bounds: Interval) -> String {
    let is_faster = comparison.verdict == Verdict::Faster;
    let as_factor = comparison.ratio.max(1.0 / comparison.ratio) >= SAID_AS_FACTOR;
    let size = |ratio: f64| match (is_faster, as_factor) {
        (true, true) => 1.0 / ratio,
        (true, false) => 100.0 * (1.0 - ratio),
        (false, true) => ratio,
        (false, false) => 100.0 * (ratio - 1.0),
    };
    let unit = if as_factor { " times" } else { "%" };
    let ends = [size(bounds.low), size(bounds.high)];
    format!(
        "{} is {}{unit} {} than {} (95% interval {} to {}{unit})",
        comparison.variant,
        three_digits(size(comparison.ratio)),
        comparison.verdict.name(),
        comparison.against,
        three_digits(ends[0].min(ends[1])),
        three_digits(ends[0].max(ends[1]))
    )
}

fn about_index(baseline: &Variant, variant: &Variant) -> Option<String> {
    if baseline.digest().is_some() && baseline.digest() == variant.digest() {
        return Some("the indexes are identical".into());
    }
    let size = match size_difference(baseline, variant)? {
        RebuildDifference::Unknown => None,
        RebuildDifference::WithinSpread => {
            Some("its index's size does not differ beyond the spread between rebuilds".into())
        }
        RebuildDifference::Ratio(1.0) => Some("its index has the same size".into()),
        RebuildDifference::Ratio(ratio) => {
            let word = if ratio < 1.0 { "smaller" } else { "larger" };
            let percent = three_digits(100.0 * (ratio - 1.0).abs());
            Some(format!("its index is {percent}% {word}"))
        }
    };
    let reads = match reads_difference(baseline, variant) {
        None | Some(RebuildDifference::Unknown | RebuildDifference::Ratio(1.0)) => None,
        Some(RebuildDifference::WithinSpread) => {
            Some("the pages that queries read stay within the rebuilds' spread".into())
        }
        Some(RebuildDifference::Ratio(ratio)) => {
            let factor = three_digits(ratio);
            Some(format!("queries read {factor} times as many pages"))
        }
    };
    match (size, reads) {
        (Some(size), Some(reads)) => Some(format!("{size}, and {reads}")),
        (size, reads) => size.or(reads),
    }
}

/// The engine's builds repeat exactly, so one of them tells all. A server's need not.
fn repeats_exactly(variant: &Variant) -> bool {
    variant.server.is_none() && variant.role != Role::Server
}

fn size_difference(baseline: &Variant, variant: &Variant) -> Option<RebuildDifference> {
    let (before, after) = (baseline.index.as_ref()?, variant.index.as_ref()?);
    if before.pages == 0 {
        return None;
    }
    Some(if repeats_exactly(variant) {
        RebuildDifference::Ratio(after.pages as f64 / before.pages as f64)
    } else {
        compare_rebuilds(&before.rebuilt_pages, &after.rebuilt_pages)
    })
}

fn reads_difference(baseline: &Variant, variant: &Variant) -> Option<RebuildDifference> {
    let (before, after) = (baseline.queries.as_ref()?, variant.queries.as_ref()?);
    // An index that fewer queries use would seem cheaper.
    let used = queries_using_index(before);
    if used == 0 || used != queries_using_index(after) || before.pages_read == 0 {
        return None;
    }
    Some(if repeats_exactly(variant) {
        RebuildDifference::Ratio(after.pages_read as f64 / before.pages_read as f64)
    } else {
        compare_rebuilds(&before.rebuilt_pages_read, &after.rebuilt_pages_read)
    })
}

pub(super) fn queries_using_index(queries: &Queries) -> u64 {
    queries.count.saturating_sub(queries.unused.unwrap_or(0))
}

pub fn clock_name(metric: Metric) -> &'static str {
    match metric {
        Metric::Cpu => "CPU time",
        Metric::Wall => "wall time",
        Metric::Instructions => "instructions",
    }
}
