//! The sentence that a report leads with.

use crate::record::{Comparison, Metric, Role, Run, Variant};
use crate::record::{Interval, Verdict};
use crate::units::{self, three_digits};

/// The variant that the run is about: `all`, else the fastest that is no control or probe.
pub fn subject(run: &Run) -> Option<&Variant> {
    let rank = |variant: &Variant| match variant.role {
        Role::Algorithm => 0,
        _ if variant.name == "all" => 1,
        Role::Probe => 3,
        Role::Control => 4,
        _ => 2,
    };
    let ratio = |variant: &Variant| {
        run.time_comparison(&variant.name)
            .map_or(1.0, |comparison| comparison.ratio)
    };
    run.variants[1..]
        .iter()
        .min_by(|a, b| rank(a).cmp(&rank(b)).then(ratio(a).total_cmp(&ratio(b))))
}

pub fn interval(interval: Interval) -> String {
    format!(
        "{} to {}",
        units::change(interval.low),
        units::change(interval.high)
    )
}

pub fn sentence(run: &Run) -> String {
    let Some((variant, comparison)) =
        subject(run).and_then(|variant| Some((variant, run.time_comparison(&variant.name)?)))
    else {
        let baseline = run.baseline();
        return format!(
            "{} takes {} (median of {}).",
            baseline.name,
            super::blocks::cell(baseline.seconds, units::seconds),
            units::plural(baseline.samples.len(), "round")
        );
    };
    format!(
        "{}{}.",
        verdict(comparison),
        about_index(run.baseline(), variant)
    )
}

fn verdict(comparison: &Comparison) -> String {
    let Comparison {
        variant,
        against,
        ratio,
        ..
    } = comparison;
    let Some(bounds @ Interval { low, high }) = comparison.interval else {
        return format!(
            "It is unclear whether {variant} differs from {against}: there is too little work for an interval, so raise --rows or --runs"
        );
    };
    let size = |unit: &str, word: &str, [own, low, high]: [f64; 3]| {
        format!(
            "{variant} is {}{unit} {word} than {against} (95% interval {} to {}{unit})",
            three_digits(own),
            three_digits(low),
            three_digits(high)
        )
    };
    match comparison.verdict {
        Verdict::Faster if *ratio <= 1.0 / 3.0 => size(
            " times",
            "faster",
            [ratio, &high, &low].map(|ratio| 1.0 / ratio),
        ),
        Verdict::Faster => size(
            "%",
            "faster",
            [ratio, &high, &low].map(|ratio| 100.0 * (1.0 - ratio)),
        ),
        Verdict::Slower if *ratio >= 3.0 => size(" times", "slower", [*ratio, low, high]),
        Verdict::Slower => size(
            "%",
            "slower",
            [*ratio, low, high].map(|ratio| 100.0 * (ratio - 1.0)),
        ),
        Verdict::Same => format!(
            "{variant} takes the same time as {against} (95% interval {})",
            interval(bounds)
        ),
        Verdict::Unclear => {
            let settle = comparison.rounds_to_settle.map_or(String::new(), |rounds| {
                format!("; about {} would settle it", units::plural(rounds, "round"))
            });
            format!(
                "It is unclear whether {variant} differs from {against} ({}, 95% interval {}){settle}",
                units::change(*ratio),
                interval(bounds)
            )
        }
    }
}

fn about_index(baseline: &Variant, variant: &Variant) -> String {
    let (Some(before), Some(after)) = (&baseline.index, &variant.index) else {
        return String::new();
    };
    if before.digest.is_some() && before.digest == after.digest {
        return "; the indexes are identical".into();
    }
    let size = match after.pages as f64 / before.pages.max(1) as f64 {
        1.0 => "has the same size".into(),
        ratio @ ..1.0 => format!("is {}% smaller", three_digits(100.0 * (1.0 - ratio))),
        ratio => format!("is {}% larger", three_digits(100.0 * (ratio - 1.0))),
    };
    let reads = baseline
        .queries
        .as_ref()
        .zip(variant.queries.as_ref())
        .filter(|(before, after)| before.pages_read > 0 && before.pages_read != after.pages_read);
    let reads = reads.map(|(before, after)| {
        format!(
            ", and queries read {} times as many pages",
            three_digits(after.pages_read as f64 / before.pages_read as f64)
        )
    });
    format!("; its index {size}{}", reads.unwrap_or_default())
}

pub fn clock_name(metric: Metric) -> &'static str {
    match metric {
        Metric::Cpu => "CPU time",
        Metric::Wall => "wall time",
        Metric::Instructions => "instructions",
    }
}
