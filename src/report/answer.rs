//! The sentence that a report leads with.

use super::watch;
use super::worth::{self, Leaning};
use crate::record::{Comparison, Interval, Metric, Role, Run, Variant, Verdict};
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
    units::change_interval(interval.low, interval.high)
}

pub fn sentence(run: &Run) -> String {
    if let Some(watched) = &run.watched {
        return watch::sentence(watched);
    }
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
        return build_and_index(run, variant, comparison);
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

/// What runs against the build's own verdict comes straight after it.
fn build_and_index(run: &Run, variant: &Variant, comparison: &Comparison) -> String {
    let contrary = match comparison.verdict {
        Verdict::Slower => Leaning::Better,
        _ => Leaning::Worse,
    };
    let mut trade_offs = Vec::new();
    let mut others = Vec::new();
    for clause in worth::clauses(run, variant) {
        if clause.leaning == contrary {
            trade_offs.push(clause.text);
        } else {
            others.push(clause.text);
        }
    }
    let mut sentence = if trade_offs.is_empty() {
        verdict(run, comparison, "is")
    } else {
        let verdict = verdict(run, comparison, "builds");
        format!("{verdict}, but {}", trade_offs.join(", and "))
    };
    if !others.is_empty() {
        sentence += &format!("; {}", others.join(", and "));
    }
    sentence + "."
}

/// The verdict on one pair's time, as a sentence.
pub fn of_comparison(run: &Run, comparison: &Comparison) -> String {
    verdict(run, comparison, "is") + "."
}

fn verdict(run: &Run, comparison: &Comparison, verb: &str) -> String {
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
        Verdict::Faster | Verdict::Slower => {
            let Difference { size, range } = difference(comparison.ratio, bounds, SAID_AS_FACTOR);
            format!("{variant} {verb} {size} than {against} (95% interval {range})")
        }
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

/// A change of time in words.
pub struct Difference {
    /// `12.0% faster`, or `4.00 times slower`.
    pub size: String,
    /// In the same unit.
    pub range: String,
}

/// It is said as a factor from `factor_from` on.
pub fn difference(ratio: f64, bounds: Interval, factor_from: f64) -> Difference {
    let is_faster = bounds.high < 1.0;
    let as_factor = ratio.max(1.0 / ratio) >= factor_from;
    let size = |ratio: f64| match (is_faster, as_factor) {
        (true, true) => 1.0 / ratio,
        (true, false) => 100.0 * (1.0 - ratio),
        (false, true) => ratio,
        (false, false) => 100.0 * (ratio - 1.0),
    };
    let unit = if as_factor { " times" } else { "%" };
    let word = if is_faster { "faster" } else { "slower" };
    let ends = [size(bounds.low), size(bounds.high)];
    Difference {
        size: format!("{}{unit} {word}", three_digits(size(ratio))),
        range: format!(
            "{} to {}{unit}",
            three_digits(ends[0].min(ends[1])),
            three_digits(ends[0].max(ends[1]))
        ),
    }
}

pub fn clock_name(metric: Metric) -> &'static str {
    match metric {
        Metric::Cpu => "CPU time",
        Metric::Wall => "wall time",
        Metric::Instructions => "instructions",
    }
}
